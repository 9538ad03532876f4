"""`cost_reg`: its cases and known mistakes."""

from typing import Any

import numpy as np

from checks import key
from checks.cases import PENALISED_EXAMPLES, TOLERANCE, penalised, without_intercept
from checks.key import Array
from checks.shares import GAP, SLIP
from logitlab.questions import Question

question = Question(
    key.cost_reg,
    examples=PENALISED_EXAMPLES,
    cases={"penalty": without_intercept(penalised(105)), "hidden": penalised(106)},
    compare=TOLERANCE,
    terms={
        "the cross-entropy": lambda theta, X, y, lam: key.cost(theta, X, y),
        "the penalty": lambda theta, X, y, lam: key.penalty(theta, len(y), lam),
    },
    slip_share=SLIP,
)


def _with_sum(total: Any, theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.cost(theta, X, y) + lam * total / (2 * len(y))


@question.mistake(
    "The difference is exactly the penalty on `theta[0]`. Which parameters should be regularised?",
    share=SLIP,
)
def intercept_penalised(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return _with_sum(theta @ theta, theta, X, y, lam)


@question.mistake(
    "A negative weight lowers your penalty, but any large weight should raise it. What is done "
    "to each weight before the sum?",
    share=GAP,
)
def weights_not_squared(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return _with_sum(np.sum(theta[1:]), theta, X, y, lam)


@question.mistake(
    "You square the sum of the weights. Which comes first, the square or the sum?", share=SLIP
)
def sum_squared(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return _with_sum(np.sum(theta[1:]) ** 2, theta, X, y, lam)


@question.mistake(
    "You add up all the squares and then take away `theta[0]`. What did the intercept add to "
    "that sum?",
    share=SLIP,
)
def intercept_subtracted_unsquared(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return _with_sum(theta @ theta - theta[0], theta, X, y, lam)


@question.mistake("`theta[1]` escapes the penalty as well. Python counts from 0.", share=SLIP)
def first_weight_skipped(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return _with_sum(theta[2:] @ theta[2:], theta, X, y, lam)


@question.mistake(
    "The last parameter escapes the penalty, and `theta[0]` pays it. Which end is the intercept?",
    share=SLIP,
)
def wrong_end_skipped(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return _with_sum(theta[:-1] @ theta[:-1], theta, X, y, lam)


@question.mistake(
    "Your penalty takes the mean of the squared weights. The formula has their sum.", share=SLIP
)
def squares_averaged(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return _with_sum(np.mean(theta[1:] ** 2), theta, X, y, lam)


@question.mistake(
    "Your penalty adds up the sizes of the weights. The formula squares them.", share=GAP
)
def absolute_values(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return _with_sum(np.sum(np.abs(theta[1:])), theta, X, y, lam)


@question.mistake(
    "Your penalty is twice what it should be. Look at the factor in front of it.", share=SLIP
)
def half_missing(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.cost_reg(theta, X, y, 2 * lam)


@question.mistake(
    "Your penalty is m times too large. Look at the factor in front of it.", share=SLIP
)
def m_missing(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.cost_reg(theta, X, y, lam * len(y))


@question.mistake(
    "Your penalty is multiplied by m instead of divided by it. Python reads `a / 2 * m` as "
    "`(a / 2) * m`.",
    share=SLIP,
)
def multiplied_by_m(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.cost_reg(theta, X, y, lam * len(y) ** 2)


@question.mistake("Your penalty is the same whatever `lam` is. Where do you use it?", share=SLIP)
def lambda_ignored(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.cost_reg(theta, X, y, 1)


@question.mistake(
    "This is the plain cost, whatever `lam` is. Is the penalty added?", "lambda ignored"
)
def no_penalty(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.cost(theta, X, y)


@question.mistake(
    "Large weights lower your cost. Should the penalty be added or taken away?", share=SLIP
)
def penalty_subtracted(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.cost_reg(theta, X, y, -lam)


@question.mistake(
    "The penalty is right, but the cross-entropy is halved. Only the penalty has 2m below it.",
    share=SLIP,
)
def halved(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.cost_reg(theta, X, y, 2 * lam) / 2


@question.mistake("The last weight escapes the penalty. Where does your slice stop?", share=SLIP)
def last_weight_skipped(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return _with_sum(theta[1:-1] @ theta[1:-1], theta, X, y, lam)
