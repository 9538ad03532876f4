"""`sigmoid`, which ps1 and ps3 both ask for."""

import math
from typing import Any

import numpy as np

from checks import key
from checks.cases import TOLERANCE, arrays
from checks.shares import GAP, SLIP
from logitlab.questions import Question

_rng = np.random.default_rng(101)

question = Question(
    key.sigmoid,
    examples=[arrays(z=[-1, 0, 2]), arrays(z=2.0), arrays(z=[[0, 1], [-3, 2]])],
    cases={
        "hidden": [
            *({"z": _rng.normal(0, 3, shape)} for shape in [(5,), (100,), (3, 3), (2, 7), (6, 2)]),
            arrays(z=[-31.5, -12.25, 14.75, 33.5]),
        ],
        "numbers": [{"z": z} for z in (0, 3, -7, 0.37, -2.84, 11.6)],
    },
    compare=TOLERANCE,
    slip_share=SLIP,
)


@question.mistake(
    "Your curve falls where the sigmoid rises. Look at the sign in the exponent.", share=SLIP
)
def sign_of_z(z: Any) -> Any:
    return key.sigmoid(-z)


@question.mistake(
    "Your result is 2 at zero, and a probability cannot pass 1. Python divides before it adds: "
    "what belongs under the fraction bar?",
    share=SLIP,
)
def missing_brackets(z: Any) -> Any:
    return 1 + np.exp(-z)


@question.mistake("The denominator has a minus where the formula has a plus.", share=SLIP)
def minus_in_the_denominator(z: Any) -> Any:
    return 1 / (1 - np.exp(-z))


@question.mistake(
    "It is right for a number but fails on an array. `math.exp` and `if` take one number at a "
    "time; NumPy's functions work on every element.",
    share=GAP,
)
def numbers_only(z: Any) -> Any:
    return key.sigmoid(math.fsum([z]))


@question.mistake(
    "It is right for an array but fails on a plain number, which has no `shape` and no `len`. "
    "Do you need either?",
    share=SLIP,
)
def arrays_only(z: Any) -> Any:
    return key.sigmoid(z).reshape(z.shape)


@question.mistake(
    "It is right for a vector but fails on a matrix and on a number. NumPy's functions need no "
    "loop, whatever the shape.",
    share=GAP,
)
def vectors_only(z: Any) -> Any:
    return [numbers_only(element) for element in z]
