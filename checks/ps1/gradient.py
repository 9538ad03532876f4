"""`gradient`: its cases and known mistakes."""

from typing import Any

import numpy as np

from checks import key
from checks.cases import EXAMPLES, TOLERANCE, problems
from checks.key import Array
from checks.shares import GAP, SLIP
from logitlab.questions import Question

question = Question(
    key.gradient, examples=EXAMPLES, cases=problems(103), compare=TOLERANCE, slip_share=SLIP
)

_ELEMENT_WISE = (
    "Your result has the shape of `X`, with one row for each example. The formula sums over the "
    "examples, which `*` alone does not do."
)


@question.mistake(
    "Every entry is m times too large. The cost is a mean, and so is its gradient.", share=SLIP
)
def not_divided_by_m(theta: Array, X: Array, y: Array) -> Any:
    return key.gradient(theta, X, y) * len(y)


@question.mistake(
    "Every entry is half of what it should be. Which factor is in front of the sum?", share=SLIP
)
def halved(theta: Array, X: Array, y: Array) -> Any:
    return key.gradient(theta, X, y) / 2


@question.mistake(
    "Every entry has the wrong sign. The gradient points uphill: which is subtracted from which "
    "in the error?",
    share=SLIP,
)
def sign_reversed(theta: Array, X: Array, y: Array) -> Any:
    return -key.gradient(theta, X, y)


@question.mistake(
    "This is the gradient of linear regression. Is the label compared with the score, or with "
    "the probability?",
    share=GAP,
)
def sigmoid_left_out(theta: Array, X: Array, y: Array) -> Any:
    return (X @ theta - y) @ X / len(y)


@question.mistake(_ELEMENT_WISE, "element-wise product", share=GAP)
def element_wise(theta: Array, X: Array, y: Array) -> Any:
    return (key.sigmoid(X @ theta) - y)[:, None] * X / len(y)


@question.mistake(
    _ELEMENT_WISE.replace("`X`", "`X.T`").replace("row", "column"),
    "element-wise product",
    share=GAP,
)
def element_wise_transposed(theta: Array, X: Array, y: Array) -> Any:
    return element_wise(theta, X, y).T


@question.mistake(
    "You return one number: the sum of all the partial derivatives. Sum over the examples only.",
    share=GAP,
)
def summed_over_everything(theta: Array, X: Array, y: Array) -> Any:
    return key.gradient(theta, X, y).sum()


@question.mistake(
    "You divide by the number of parameters. The mean is over the examples.", share=SLIP
)
def divided_by_n(theta: Array, X: Array, y: Array) -> Any:
    return not_divided_by_m(theta, X, y) / len(theta)


@question.mistake(
    "Only the first entry is filled in. Is the `return` indented so far that it ends the loop?",
    share=SLIP,
)
def returned_inside_the_loop(theta: Array, X: Array, y: Array) -> Any:
    return key.gradient(theta, X, y) * (np.arange(len(theta)) == 0)
