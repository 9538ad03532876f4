"""`predict`: its cases and known mistakes."""

from typing import Any

import numpy as np

from checks import key
from checks.cases import arrays, problems, with_ones
from checks.key import Array
from checks.shares import GAP, SLIP
from logitlab.questions import Question

# Scores on both sides of zero and close to it. None is zero: a tie may go either way.
_SCORES = np.array([0.004, -0.004, 0.31, -0.27, 0.46, 0.58, -0.61, 9.0, -9.0])
_NEAR_BOUNDARY = {"theta": np.array([1.3, -0.8]), "X": with_ones((1.3 - _SCORES) / 0.8)}

question = Question(
    key.predict,
    examples=[
        arrays(theta=[-2, 1], X=[[1, 0.5], [1, 2.25], [1, 4]]),
        arrays(theta=[1, -1, 2], X=[[1, 3, 0.5]]),
        arrays(theta=[-2, 1], X=[[1, 1.999], [1, 2.001]]),
    ],
    cases=[*({"theta": c["theta"], "X": c["X"]} for c in problems(104)), _NEAR_BOUNDARY],
)


@question.mistake(
    "Rows just on the positive side of the boundary get 0. Is it the score that you compare with "
    "0.5, or the probability?",
    share=SLIP,
)
def score_compared_with_half(theta: Array, X: Array) -> Any:
    return X @ theta >= 0.5


@question.mistake(
    "These are the probabilities. One more step turns each into a label, 0 or 1.", share=GAP
)
def probabilities_returned(theta: Array, X: Array) -> Any:
    return key.sigmoid(X @ theta)


@question.mistake(
    "Every label is the opposite of the right one. Which way does your comparison go?", share=SLIP
)
def labels_reversed(theta: Array, X: Array) -> Any:
    return 1 - key.predict(theta, X)


@question.mistake("Your labels are -1 and 1. This notebook calls the negative class 0.", share=SLIP)
def signs_returned(theta: Array, X: Array) -> Any:
    return np.sign(X @ theta)
