"""`stable_cost`: its cases and known mistakes."""

import functools
import math
from typing import Any

import numpy as np

from checks import key
from checks.cases import EXAMPLES, TOLERANCE, Case, arrays, problems
from checks.key import Array
from checks.shares import GAP, SLIP
from logitlab.questions import Question


def _extreme(case: Case, largest: float) -> Case:
    """Each row twice, once with each label, scaled up and mirrored."""
    X, theta = np.vstack([case["X"], -case["X"]] * 2), case["theta"]
    X[:, 0] = 1
    y = np.repeat([0.0, 1.0], len(X) // 2)
    theta = np.append(theta[0], theta[1:] * (largest - 3) / np.abs(X[:, 1:] @ theta[1:]).max())
    return {"theta": theta, "X": np.vstack([X, X[:1]]), "y": np.append(y, 1.0)}


question = Question(
    key.cost,
    name="stable_cost",
    answer="stable_cost",
    examples=[EXAMPLES[0], arrays(theta=[0, 900], X=[[1, 1], [1, -1], [1, 1]], y=[0, 1, 1])],
    cases={
        "ordinary": problems(201),
        "hidden": [
            *map(_extreme, problems(202), [1000, 800, 950, 1000, 870]),
            # Its huge scores cost nothing, so its ordinary ones must be right too.
            arrays(theta=[0.4, 1], X=[[1, 930], [1, -1.3], [1, -860], [1, 0.2]], y=[1, 1, 0, 0]),
        ],
    },
    compare=TOLERANCE,
    slip_share=SLIP,
)

_OVERFLOW = (
    "It is right for ordinary scores but breaks down for huge ones. At no point may you form "
    "`exp` of a large number, or the logarithm of a probability that has rounded to 0."
)
_CLIPPED = (
    "It stays finite, but a huge score costs far too little, because the probability is kept "
    "away from 0 and 1. A wrong score of 1000 should cost 1000. Work from the scores."
)


def _from_probabilities(h: Array, y: Array, epsilon: float = 0) -> Any:
    return -np.mean(y * np.log(h + epsilon) + (1 - y) * np.log(1 - h + epsilon))


@question.mistake(_OVERFLOW, "overflow")
def gives_nan(theta: Array, X: Array, y: Array) -> Any:
    return _from_probabilities(key.sigmoid(X @ theta), y)


@question.mistake(_OVERFLOW, "overflow")
def gives_infinity(theta: Array, X: Array, y: Array) -> Any:
    return np.mean(np.log(1 + np.exp(X @ theta)) - y * (X @ theta))


@question.mistake(_OVERFLOW, "overflow")
def raises_an_error(theta: Array, X: Array, y: Array) -> Any:
    return np.mean([math.log(1 + math.exp(z)) for z in X @ theta] - y * (X @ theta))


def padded(epsilon: float, theta: Array, X: Array, y: Array) -> Any:
    return _from_probabilities(1 / (1 + np.exp(-X @ theta)), y, epsilon)


def clipped(epsilon: float, theta: Array, X: Array, y: Array) -> Any:
    return _from_probabilities(np.clip(key.sigmoid(X @ theta), epsilon, 1 - epsilon), y)


for _power in range(5, 17):
    for _way in (padded, clipped):
        question.mistake(_CLIPPED, "clipped")(functools.partial(_way, 10.0**-_power))


@question.mistake(
    "Your cost grows with the number of examples. Is it their sum or their mean?", share=SLIP
)
def summed(theta: Array, X: Array, y: Array) -> Any:
    return key.cost(theta, X, y) * len(y)


@question.mistake("The labels are never used. What is subtracted from the logarithm?", share=GAP)
def labels_ignored(theta: Array, X: Array, y: Array) -> Any:
    return key.cost(theta, X, 0 * y)


@question.mistake(
    "`np.logaddexp(a, b)` is log(exp(a) + exp(b)). Which `a` makes exp(a) equal 1?", share=SLIP
)
def one_for_zero(theta: Array, X: Array, y: Array) -> Any:
    return np.mean(np.logaddexp(1, X @ theta) - y * (X @ theta))
