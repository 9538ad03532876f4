"""`precision_recall`: its cases and known mistakes."""

from typing import Any

import numpy as np

from checks.cases import TOLERANCE, Case, arrays
from checks.key import Array
from checks.shares import GAP, SLIP
from logitlab.questions import Question


def precision_recall(y: Array, predicted: Array) -> Any:
    y, predicted = np.ravel(y), np.ravel(predicted)
    groups = y[predicted == 1], predicted[y == 1]
    return tuple(group.mean() if group.size else 0.0 for group in groups)


def _case(hits: int, false_alarms: int, misses: int, rest: int) -> Case:
    rows = np.repeat([[1.0, 1], [0, 1], [1, 0], [0, 0]], [hits, false_alarms, misses, rest], axis=0)
    y, predicted = np.random.default_rng(407).permutation(rows).T.copy()
    return {"y": y, "predicted": predicted}


question = Question(
    precision_recall,
    examples=[
        arrays(y=[1, 1, 1, 0, 0, 0], predicted=[1, 0, 0, 1, 0, 0]),
        arrays(y=[1, 0], predicted=[0, 0]),
        arrays(y=[0, 0], predicted=[0, 1]),
    ],
    cases={
        "hidden": [_case(*n) for n in [(3, 2, 5, 9), (41, 7, 13, 57), (1, 0, 6, 0), (0, 2, 3, 4)]],
        "empty": [_case(*n) for n in [(0, 0, 4, 3), (0, 5, 0, 3), (0, 0, 0, 6), (2, 1, 4, 2)]],
    },
    compare=TOLERANCE,
    advice="Check each count, and what each measure is when its own denominator is zero.",
    slip_share=SLIP,
)

_EMPTY = "It is right except where a denominator is zero. What does the task ask for then?"


@question.mistake(
    "The two measures are exchanged. Precision divides by what was predicted 1.", share=SLIP
)
def exchanged(y: Array, predicted: Array) -> Any:
    return precision_recall(predicted, y)


@question.mistake(_EMPTY, "division by zero")
def gives_nan(y: Array, predicted: Array) -> Any:
    return y @ predicted / predicted.sum(), y @ predicted / y.sum()


@question.mistake(_EMPTY, "division by zero")
def raises_an_error(y: Array, predicted: Array) -> Any:
    return int(y @ predicted) / int(predicted.sum()), int(y @ predicted) / int(y.sum())


@question.mistake("These are the measures for the class 0. The positive class is 1.", share=GAP)
def wrong_class(y: Array, predicted: Array) -> Any:
    return precision_recall(1 - y, 1 - predicted)


@question.mistake("These are percentages. Return shares between 0 and 1.", share=SLIP)
def percentages(y: Array, predicted: Array) -> Any:
    return tuple(100 * share for share in precision_recall(y, predicted))


@question.mistake(
    "The two measures are exchanged, and a zero denominator is not handled.", share=GAP
)
def exchanged_and_unguarded(y: Array, predicted: Array) -> Any:
    return gives_nan(predicted, y)
