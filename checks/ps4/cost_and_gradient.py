"""`cost_and_gradient`: its cases and known mistakes."""

from typing import Any

from checks import key
from checks.cases import COST_TOLERANCE, PENALISED_EXAMPLES, penalised
from checks.key import Array
from logitlab.questions import Question


def cost_and_gradient(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.cost_reg(theta, X, y, lam), key.gradient_reg(theta, X, y, lam)


question = Question(
    cost_and_gradient, examples=PENALISED_EXAMPLES, cases=penalised(402), compare=COST_TOLERANCE
)

_WHICH = "Which parameters should be regularised?"


@question.mistake(f"Both results carry a penalty on `theta[0]`. {_WHICH}")
def intercept_penalised(theta: Array, X: Array, y: Array, lam: float) -> Any:
    cost = key.cost(theta, X, y) + lam * theta @ theta / (2 * len(y))
    return cost, key.gradient(theta, X, y) + lam * theta / len(y)


@question.mistake(f"The gradient is right, but the cost penalises `theta[0]`. {_WHICH}")
def intercept_penalised_in_the_cost(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return intercept_penalised(theta, X, y, lam)[0], key.gradient_reg(theta, X, y, lam)


@question.mistake(f"The cost is right, but the gradient penalises `theta[0]`. {_WHICH}")
def intercept_penalised_in_the_gradient(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.cost_reg(theta, X, y, lam), intercept_penalised(theta, X, y, lam)[1]


@question.mistake("The gradient is right, but the cost's penalty is twice what it should be.")
def half_missing(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.cost_reg(theta, X, y, 2 * lam), key.gradient_reg(theta, X, y, lam)


@question.mistake("The cost is right, but the gradient has no penalty term.")
def gradient_not_penalised(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.cost_reg(theta, X, y, lam), key.gradient(theta, X, y)


@question.mistake("Both penalties are m times too large. Look at the factors in front of them.")
def m_missing(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return cost_and_gradient(theta, X, y, lam * len(y))


@question.mistake("Both results are right, but in the wrong order. The cost comes first.")
def pair_reversed(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return cost_and_gradient(theta, X, y, lam)[::-1]
