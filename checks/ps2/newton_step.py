"""`newton_step`: its cases and known mistakes."""

from typing import Any

import numpy as np

from checks import key
from checks.cases import EXAMPLES, problems
from checks.key import Array
from checks.shares import GAP, SLIP
from logitlab.questions import Close, Question


def _hessian(theta: Array, X: Array) -> Any:
    h = key.sigmoid(X @ theta)
    return np.einsum("i,ij,ik->jk", h * (1 - h), X, X) / len(X)


def _step(theta: Array, X: Array, y: Array) -> Any:
    return np.linalg.solve(_hessian(theta, X), key.gradient(theta, X, y))


def newton_step(theta: Array, X: Array, y: Array) -> Any:
    return theta - _step(theta, X, y)


question = Question(
    newton_step,
    examples=EXAMPLES[:1],
    cases=problems(206, [(9, 3), (2, 2), (12, 2), (30, 6), (100, 3), (100, 3)]),
    compare=Close(rtol=1e-4, atol=1e-5),
    terms={"the step": lambda theta, X, y: -_step(theta, X, y)},
    slip_share=SLIP,
)


@question.mistake(
    "Your step has the right size but goes uphill. Is it added or subtracted?", share=SLIP
)
def sign_reversed(theta: Array, X: Array, y: Array) -> Any:
    return theta + _step(theta, X, y)


@question.mistake(
    "Your step is m times too short. The gradient is a mean over the examples: is your Hessian?",
    share=SLIP,
)
def hessian_not_divided_by_m(theta: Array, X: Array, y: Array) -> Any:
    return theta - _step(theta, X, y) / len(y)


@question.mistake(
    "Your Hessian does not depend on `theta`. Where does h(1 - h) come in?", share=GAP
)
def weights_left_out(theta: Array, X: Array, y: Array) -> Any:
    return theta - np.linalg.solve(X.T @ X / len(y), key.gradient(theta, X, y))


@question.mistake(
    "You multiply the gradient by the Hessian. The formula has its inverse.", share=GAP
)
def not_inverted(theta: Array, X: Array, y: Array) -> Any:
    return theta - _hessian(theta, X) @ key.gradient(theta, X, y)


@question.mistake("You return the step. The question asks for the parameters after it.", share=SLIP)
def step_returned(theta: Array, X: Array, y: Array) -> Any:
    return _step(theta, X, y)
