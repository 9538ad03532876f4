"""`standardize`: its cases and known mistakes."""

from typing import Any

import numpy as np

from checks.cases import TOLERANCE, arrays
from checks.key import Array
from checks.shares import GAP, SLIP
from logitlab.questions import Question


def _scaled(features: Array, centre: Any, scale: Any) -> Any:
    return (features - centre) / scale, centre, scale


def standardize(features: Array) -> Any:
    return _scaled(features, np.mean(features, 0), np.std(features, 0))


_rng = np.random.default_rng(205)

question = Question(
    standardize,
    examples=[arrays(features=[[1, 20], [2, 50], [6, 20]])],
    cases=[
        {"features": _rng.normal(_rng.uniform(-30, 70, d), _rng.uniform(0.2, 15, d), (m, d))}
        for m, d in [(5, 3), (4, 4), (7, 1), (3, 6), (100, 2), (100, 2)]
    ],
    compare=TOLERANCE,
    slip_share=SLIP,
)


@question.mistake(
    "You use one mean and one deviation for the whole table. Each column needs its own: look at "
    "the `axis` argument.",
    share=GAP,
)
def whole_table(features: Array) -> Any:
    return _scaled(features, features.mean(), features.std())


@question.mistake(
    "You divide by the variance. What is its relation to the standard deviation?", share=SLIP
)
def variance(features: Array) -> Any:
    return _scaled(features, features.mean(0), features.var(0))


@question.mistake("Your deviation divides by m - 1. This notebook divides by m.", share=SLIP)
def sample_deviation(features: Array) -> Any:
    return _scaled(features, features.mean(0), features.std(0, ddof=1))


@question.mistake(
    "Only the mean is divided by the deviation. Python divides before it subtracts.", share=SLIP
)
def missing_brackets(features: Array) -> Any:
    _, means, deviations = standardize(features)
    return features - means / deviations, means, deviations


@question.mistake(
    "You return the new array alone. The means and the deviations go with it.", share=GAP
)
def array_only(features: Array) -> Any:
    return standardize(features)[0]


@question.mistake(
    "Your means are 0 and your deviations 1. Return those of the original features.", share=SLIP
)
def statistics_of_the_result(features: Array) -> Any:
    return standardize(standardize(features)[0])
