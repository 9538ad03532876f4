"""`decision_grid`: its cases and known mistakes."""

from typing import Any

import numpy as np

from checks import key
from checks.cases import arrays
from checks.key import Array
from checks.shares import SLIP
from logitlab.questions import Question


def decision_grid(theta: Array, u: Array, v: Array, degree: int = 6) -> Any:
    return np.array([key.map_feature(u, np.full(len(u), x2), degree) @ theta for x2 in v])


_rng = np.random.default_rng(403)

question = Question(
    decision_grid,
    examples=[arrays(theta=[1, 2, -3], u=[0, 1, 2], v=[1, 4], degree=1)],
    cases=[
        {
            "theta": _rng.normal(size=(degree + 1) * (degree + 2) // 2),
            "u": np.sort(_rng.uniform(-1.2, 1.2, across)),
            "v": np.sort(_rng.uniform(-1.2, 1.2, down)),
            "degree": degree,
        }
        for across, down, degree in [(4, 4, 6), (5, 3, 6), (2, 6, 2), (3, 2, 1), (3, 3, 3)]
    ],
    slip_share=SLIP,
)


@question.mistake(
    "Your grid is transposed, so the boundary would be mirrored. Which of `u` and `v` goes with "
    "the rows?",
    share=SLIP,
)
def transposed(theta: Array, u: Array, v: Array, degree: int) -> Any:
    return decision_grid(theta, u, v, degree).T


@question.mistake(
    "These are probabilities. The contour is drawn where the score is zero.", share=SLIP
)
def probabilities_returned(theta: Array, u: Array, v: Array, degree: int) -> Any:
    return key.sigmoid(decision_grid(theta, u, v, degree))


@question.mistake(
    "The values are right, but they come in one long row. Give them the grid's shape.", share=SLIP
)
def not_reshaped(theta: Array, u: Array, v: Array, degree: int) -> Any:
    return decision_grid(theta, u, v, degree).ravel()


@question.mistake("It works at degree 6 only. Pass `degree` on to `map_feature`.", share=SLIP)
def degree_ignored(theta: Array, u: Array, v: Array, degree: int) -> Any:
    return decision_grid(theta, u, v)


@question.mistake(
    "The values are right but out of place. Which of `u` and `v` varies along a row?", share=SLIP
)
def scrambled(theta: Array, u: Array, v: Array, degree: int) -> Any:
    return transposed(theta, u, v, degree).reshape(len(v), len(u))
