"""`numerical_gradient`: its cases and known mistakes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from checks.cases import arrays
from checks.key import Array
from checks.shares import GAP, SLIP
from logitlab.questions import Close, Mismatch, Question

Function = Callable[[Array], Any]
_STEP = 1e-5


def _differences(f: Function, theta: Array, ahead: float, behind: float) -> Any:
    unit = np.eye(np.size(theta))
    return np.array([f(theta + ahead * e) - f(theta - behind * e) for e in unit]) / (ahead + behind)


def numerical_gradient(f: Function, theta: Array) -> Any:
    return _differences(f, theta, _STEP, _STEP)


def _cubic(t: Array) -> Any:
    """t[0] ** 3 + t[0] * t[1]"""
    return np.ravel(t)[0] ** 3 + np.prod(t)


def _bowl(t: Array) -> Any:
    """1000 * sum(t ** 2)"""
    return 1000 * np.sum(np.square(t))


def _wavy(t: Array) -> Any:
    return np.sin(np.ravel(t) @ np.linspace(1, 2, np.size(t))) + np.sum(np.exp(t))


def _steep(t: Array) -> Any:
    """So curved, for its slope, that a one-sided difference is visibly off."""
    return 400 * np.sum(np.ravel(t) - 0.31) ** 2


def _compare(actual: Any, expected: Any) -> None:
    """Exact zeros are not the same as tiny numbers, which come from another mistake."""
    Close(rtol=1e-5, atol=1e-6)(actual, expected)
    if np.any(actual) != np.any(expected):
        raise Mismatch("values")


_rng = np.random.default_rng(203)

question = Question(
    numerical_gradient,
    examples=[arrays(f=_cubic, theta=[2, -1]), arrays(f=_bowl, theta=[0, 0.001])],
    cases=[
        *({"f": _wavy, "theta": _rng.normal(size=n)} for n in (1, 2, 3, 3, 6)),
        arrays(f=_steep, theta=[0.3, 0.33, 0.302, 0.309]),
    ],
    compare=_compare,
    slip_share=SLIP,
)

_ONE_SIDED = (
    "Your estimate is close, but it looks to one side only, which is far less accurate where the "
    "function curves. Nudge both ways."
)


@question.mistake(_ONE_SIDED, "one-sided", share=GAP)
def forward(f: Function, theta: Array) -> Any:
    return _differences(f, theta, _STEP, 0)


@question.mistake(_ONE_SIDED, "one-sided", share=GAP)
def backward(f: Function, theta: Array) -> Any:
    return _differences(f, theta, 0, _STEP)


@question.mistake("Every entry is twice too large. How far apart are your two points?", share=SLIP)
def two_missing(f: Function, theta: Array) -> Any:
    return 2 * numerical_gradient(f, theta)


@question.mistake(
    "Every entry has the wrong sign. Which value is subtracted from which?", share=SLIP
)
def sign_reversed(f: Function, theta: Array) -> Any:
    return -numerical_gradient(f, theta)


@question.mistake(
    "Every entry is the same, because all the parameters are nudged together. Nudge one at a time.",
    share=GAP,
)
def all_nudged_at_once(f: Function, theta: Array) -> Any:
    return np.full(len(theta), numerical_gradient(f, theta).sum())


@question.mistake(
    "Every entry is almost zero. Python reads `a / 2 * epsilon` as `(a / 2) * epsilon`.", share=SLIP
)
def multiplied_by_epsilon(f: Function, theta: Array) -> Any:
    return numerical_gradient(f, theta) * _STEP**2


@question.mistake(
    "Every entry is exactly zero. Are your two nudged arrays copies, or two names for one array?"
)
def no_difference(f: Function, theta: Array) -> Any:
    return np.zeros(len(theta))
