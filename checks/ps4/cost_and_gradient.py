"""`cost_and_gradient`: its cases and known mistakes."""

from typing import Any

from checks import key
from checks.cases import PENALISED_EXAMPLES, TOLERANCE, penalised
from checks.key import Array
from checks.shares import GAP, SLIP
from logitlab.questions import Question


def cost_and_gradient(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.cost_reg(theta, X, y, lam), key.gradient_reg(theta, X, y, lam)


def _term(position: int, is_penalty: bool) -> Any:
    """The part of one result that does, or does not, depend on `lam`, with zeros for the other."""

    def term(theta: Array, X: Array, y: Array, lam: float) -> Any:
        plain, whole = (cost_and_gradient(theta, X, y, each) for each in (0, lam))
        parts = [b - a if is_penalty else a for a, b in zip(plain, whole, strict=True)]
        return tuple(part * (place == position) for place, part in enumerate(parts))

    return term


question = Question(
    cost_and_gradient,
    examples=PENALISED_EXAMPLES,
    cases=penalised(402),
    compare=TOLERANCE,
    terms={
        "the cross-entropy": _term(0, is_penalty=False),
        "the cost's penalty": _term(0, is_penalty=True),
        "the plain gradient": _term(1, is_penalty=False),
        "the gradient's penalty term": _term(1, is_penalty=True),
    },
    slip_share=SLIP,
)

_WHICH = "Which parameters should be regularised?"


@question.mistake(f"Both results carry a penalty on `theta[0]`. {_WHICH}", share=SLIP)
def intercept_penalised(theta: Array, X: Array, y: Array, lam: float) -> Any:
    cost = key.cost(theta, X, y) + lam * theta @ theta / (2 * len(y))
    return cost, key.gradient(theta, X, y) + lam * theta / len(y)


@question.mistake(f"The gradient is right, but the cost penalises `theta[0]`. {_WHICH}", share=SLIP)
def intercept_penalised_in_the_cost(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return intercept_penalised(theta, X, y, lam)[0], key.gradient_reg(theta, X, y, lam)


@question.mistake(f"The cost is right, but the gradient penalises `theta[0]`. {_WHICH}", share=SLIP)
def intercept_penalised_in_the_gradient(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.cost_reg(theta, X, y, lam), intercept_penalised(theta, X, y, lam)[1]


@question.mistake(
    "The gradient is right, but the cost's penalty is twice what it should be.", share=SLIP
)
def half_missing(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.cost_reg(theta, X, y, 2 * lam), key.gradient_reg(theta, X, y, lam)


@question.mistake("The cost is right, but the gradient has no penalty term.", share=GAP)
def gradient_not_penalised(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.cost_reg(theta, X, y, lam), key.gradient(theta, X, y)


@question.mistake(
    "Both penalties are m times too large. Look at the factors in front of them.", share=SLIP
)
def m_missing(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return cost_and_gradient(theta, X, y, lam * len(y))


@question.mistake(
    "Both results are right, but in the wrong order. The cost comes first.", share=SLIP
)
def pair_reversed(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return cost_and_gradient(theta, X, y, lam)[::-1]
