"""`map_feature`: its cases and known mistakes."""

import itertools
from typing import Any

import numpy as np

from checks import key
from checks.cases import arrays
from checks.key import Array
from checks.shares import GAP, SLIP
from logitlab.questions import Question

_rng = np.random.default_rng(401)

question = Question(
    key.map_feature,
    examples=[arrays(x1=[2, -1], x2=[5, 3], degree=2)],
    cases=[
        {"x1": _rng.uniform(-1.5, 1.5, m), "x2": _rng.uniform(-1.5, 1.5, m), "degree": degree}
        for m, degree in [(5, 6), (1, 3), (3, 1), (6, 2), (118, 6), (118, 4), (4, 8)]
    ],
    slip_share=SLIP,
)

_ORDER = (
    "All the columns are there, but in another order. Go by total degree first and, within one "
    "degree, from the highest power of `x1` to the highest power of `x2`."
)


def _pairs(degree: int) -> list[tuple[int, int]]:
    return list(itertools.product(range(degree + 1), range(degree + 1)))


@question.mistake(
    "There are too many columns: each variable goes up to the degree on its own. The limit is on "
    "the sum of the two powers.",
    share=GAP,
)
def degree_per_variable(x1: Array, x2: Array, degree: int) -> Any:
    return key.monomials(x1, x2, _pairs(degree))


question.mistake(question.mistakes[-1].hint, "degree per variable", share=GAP)(
    lambda x1, x2, degree: degree_per_variable(x2, x1, degree)
)


@question.mistake("The first column is missing. What is the only monomial of degree 0?", share=SLIP)
def ones_missing(x1: Array, x2: Array, degree: int) -> Any:
    return key.map_feature(x1, x2, degree)[:, 1:]


@question.mistake(_ORDER, "another order", share=SLIP)
def x2_first(x1: Array, x2: Array, degree: int) -> Any:
    return key.map_feature(x2, x1, degree)


@question.mistake(_ORDER, "another order", share=SLIP)
def by_power_of_x1(x1: Array, x2: Array, degree: int) -> Any:
    return key.monomials(x1, x2, [pair for pair in _pairs(degree) if sum(pair) <= degree])


@question.mistake(_ORDER, "another order", share=SLIP)
def by_power_of_x2(x1: Array, x2: Array, degree: int) -> Any:
    return by_power_of_x1(x2, x1, degree)


@question.mistake("The highest degree is missing. Where does `range` stop?", share=SLIP)
def one_degree_short(x1: Array, x2: Array, degree: int) -> Any:
    return key.map_feature(x1, x2, degree - 1)


@question.mistake("You always go to degree 6, whatever `degree` is.", share=SLIP)
def degree_ignored(x1: Array, x2: Array, degree: int) -> Any:
    return key.map_feature(x1, x2)


@question.mistake("Each monomial is a row of your result. It should be a column.", share=SLIP)
def transposed(x1: Array, x2: Array, degree: int) -> Any:
    return key.map_feature(x1, x2, degree).T
