"""`total_loss`: its cases and known mistakes."""

from typing import Any

import numpy as np

from checks import key
from checks.cases import EXAMPLES, SHAPES, TOLERANCE, Case, problems, with_ones
from checks.key import Array
from checks.shares import GAP, SLIP
from logitlab.questions import Question


def total_loss(v: Array, X: Array, y: Array) -> Any:
    return key.cost(np.roll(v, 1), with_ones(X), y) * len(y)


def _bias_last(case: Case) -> Case:
    return {"v": np.roll(case["theta"], -1), "X": case["X"][:, 1:], "y": case["y"]}


question = Question(
    total_loss,
    examples=[_bias_last(example) for example in EXAMPLES],
    cases=[_bias_last(case) for case in problems(207, [*SHAPES[:5], (3, 4), (50, 3), (50, 3)])],
    compare=TOLERANCE,
    slip_share=SLIP,
)


@question.mistake("This is the mean loss. In this part it is summed.", share=SLIP)
def averaged(v: Array, X: Array, y: Array) -> Any:
    return total_loss(v, X, y) / len(y)


@question.mistake(
    "You take the first entry of `v` as the bias. Where is it in this part?", share=SLIP
)
def bias_first(v: Array, X: Array, y: Array) -> Any:
    return total_loss(np.roll(v, -1), X, y)


@question.mistake(
    "The last entry of `v` makes no difference to your loss. Is the bias added?", share=GAP
)
def bias_left_out(v: Array, X: Array, y: Array) -> Any:
    return total_loss(np.append(v[:-1], 0), X, y)


@question.mistake("The size is right but the sign is not. A loss is positive.", share=SLIP)
def negated(v: Array, X: Array, y: Array) -> Any:
    return -total_loss(v, X, y)
