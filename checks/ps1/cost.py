"""`cost`: its cases and known mistakes."""

from typing import Any

import numpy as np

from checks import key
from checks.cases import EXAMPLES, TOLERANCE, arrays, problems
from checks.key import Array
from checks.shares import GAP, SLIP
from logitlab.questions import Question

# Its scores lie between 0 and 1, where their logarithm is a number and so can be recognised.
_SMALL_SCORES = arrays(theta=[0.45, -0.21], X=[[1, 0.8], [1, -1.7], [1, 1.3]], y=[0, 1, 1])

question = Question(
    key.cost,
    examples=EXAMPLES,
    cases=[*problems(102), _SMALL_SCORES],
    compare=TOLERANCE,
    terms={
        "the term for the label 1": lambda theta, X, y: y @ key.losses(X @ theta, y) / len(y),
        "the term for the label 0": lambda theta, X, y: (1 - y) @ key.losses(X @ theta, y) / len(y),
    },
    slip_share=SLIP,
)

_NOT_REDUCED = "You return one value for each example. The cost is a single number: their mean."
_SQUARED = "This is the squared error of linear regression. This cost is made of logarithms."
_BROADCAST = (
    "Every label is being paired with every probability: shapes (m,) and (m, 1) broadcast to "
    "(m, m), and the sum hides it. Print the shapes of the two things that you multiply."
)


@question.mistake(
    "Your cost is exactly half of the right one. Some handouts put 1/(2m) in front of the "
    "cross-entropy and quote 0.346 at zero, but that does not match its gradient. Which factor "
    "does this notebook use?",
    share=SLIP,
)
def halved(theta: Array, X: Array, y: Array) -> Any:
    return key.cost(theta, X, y) / 2


@question.mistake(
    "Your cost grows with the number of examples. Is it their sum or their mean?", share=SLIP
)
def summed(theta: Array, X: Array, y: Array) -> Any:
    return key.cost(theta, X, y) * len(y)


@question.mistake(
    "The size is right but the sign is not. The logarithm of a probability is negative, and a "
    "cost should be positive.",
    share=SLIP,
)
def negated(theta: Array, X: Array, y: Array) -> Any:
    return -key.cost(theta, X, y)


@question.mistake(
    "Your cost is low when the model is wrong. Which logarithm should count when the label is 1?",
    share=SLIP,
)
def labels_swapped(theta: Array, X: Array, y: Array) -> Any:
    return key.cost(theta, X, 1 - y)


@question.mistake(
    "The two terms have opposite signs. Does the minus in front apply to both of them?", share=SLIP
)
def sign_of_one_term(theta: Array, X: Array, y: Array) -> Any:
    return np.mean(key.losses(X @ theta, y) * (2 * y - 1))


@question.mistake(_NOT_REDUCED, share=GAP)
def not_reduced(theta: Array, X: Array, y: Array) -> Any:
    return key.losses(X @ theta, y)


@question.mistake(_NOT_REDUCED, "not reduced", share=SLIP)
def divided_but_not_reduced(theta: Array, X: Array, y: Array) -> Any:
    return key.losses(X @ theta, y) / len(y)


@question.mistake(_SQUARED)
def squared_error(theta: Array, X: Array, y: Array) -> Any:
    return np.mean((key.sigmoid(X @ theta) - y) ** 2)


@question.mistake(_SQUARED, "squared error")
def half_squared_error(theta: Array, X: Array, y: Array) -> Any:
    return squared_error(theta, X, y) / 2


@question.mistake(
    "You take the logarithm of the score, which can be negative and give `nan`. What turns a "
    "score into a probability?",
    share=GAP,
)
def logarithm_of_the_score(theta: Array, X: Array, y: Array) -> Any:
    return -np.mean(y * np.log(X @ theta) + (1 - y) * np.log(1 - X @ theta))


@question.mistake("Your logarithm is to base 10. The formula uses the natural one.", share=SLIP)
def common_logarithm(theta: Array, X: Array, y: Array) -> Any:
    return key.cost(theta, X, y) / np.log(10)


@question.mistake(_BROADCAST, share=GAP)
def broadcast(theta: Array, X: Array, y: Array) -> Any:
    return np.sum(key.losses((X @ theta)[:, None], y)) / len(y)


@question.mistake(_BROADCAST, "broadcast", share=GAP)
def mean_of_broadcast(theta: Array, X: Array, y: Array) -> Any:
    return broadcast(theta, X, y) / len(y)


@question.mistake(
    "You divide by the number of parameters. The mean is over the examples.", share=SLIP
)
def divided_by_n(theta: Array, X: Array, y: Array) -> Any:
    return summed(theta, X, y) / len(theta)


@question.mistake("The first example is left out of the sum. Python counts from 0.", share=SLIP)
def first_example_skipped(theta: Array, X: Array, y: Array) -> Any:
    return np.sum(key.losses(X @ theta, y)[1:]) / len(y)
