"""`gradient_reg`: its cases and known mistakes."""

from typing import Any

from checks import key
from checks.cases import PENALISED_EXAMPLES, TOLERANCE, penalised, without_intercept
from checks.key import Array
from checks.shares import GAP, SLIP
from logitlab.questions import Question

question = Question(
    key.gradient_reg,
    examples=PENALISED_EXAMPLES,
    cases={"penalty": without_intercept(penalised(107)), "hidden": penalised(108)},
    terms={
        "the plain gradient": lambda theta, X, y, lam: key.gradient(theta, X, y),
        "the penalty term": lambda theta, X, y, lam: lam * key.weights_only(theta) / len(y),
    },
    compare=TOLERANCE,
    slip_share=SLIP,
)


@question.mistake(
    "Only the first entry is wrong, by exactly the penalty term. Which parameters should be "
    "regularised?",
    share=SLIP,
)
def intercept_penalised(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.gradient(theta, X, y) + lam * theta / len(y)


@question.mistake(
    "The penalty term is m times too large. Look at the factor in front of it.", share=SLIP
)
def m_missing(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.gradient_reg(theta, X, y, lam * len(y))


@question.mistake(
    "The penalty term is half of what it should be. What happens to the 2 below λ when a square "
    "is differentiated?",
    share=SLIP,
)
def stray_half(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.gradient_reg(theta, X, y, lam / 2)


@question.mistake(
    "The penalty term is twice what it should be. Differentiating the square gives a 2: what "
    "does it cancel?",
    share=SLIP,
)
def stray_two(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.gradient_reg(theta, X, y, lam * 2)


@question.mistake("This is the plain gradient, whatever `lam` is. Is the penalty term added?")
def lambda_ignored(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.gradient(theta, X, y)


@question.mistake(
    "The penalty term has the wrong sign: descent would make the weights grow.", share=SLIP
)
def penalty_subtracted(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.gradient_reg(theta, X, y, -lam)


@question.mistake(
    "The intercept is set to zero before the scores are computed, so every entry is off. Leave it "
    "out of the penalty only, and work on a copy.",
    share=GAP,
)
def intercept_zeroed_too_soon(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.gradient_reg(key.weights_only(theta), X, y, lam)


@question.mistake("The first entry is zero. Only its penalty term should be.", share=SLIP)
def first_entry_zeroed(theta: Array, X: Array, y: Array, lam: float) -> Any:
    return key.weights_only(key.gradient_reg(theta, X, y, lam))
