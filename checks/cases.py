"""Seeded inputs for the hidden tests, and the small ones that feedback shows."""

from pathlib import Path
from typing import Any

import numpy as np
from labkit import load

from checks.key import Array
from logitlab.questions import Close

Case = dict[str, Any]

# One row, two squares, more columns than rows, and twice each size that the notebooks use, so that
# an answer with that size written into it is recognised.
SHAPES = [(7, 3), (1, 4), (4, 4), (2, 2), (3, 6), (100, 3), (100, 3), (118, 28), (118, 28)]
LAMBDAS = [0.4, 3.0, 12.5, 100.0, 0.0, 1.0, 7.0, 0.9, 30.0]

TOLERANCE = Close(rtol=2e-4, atol=1e-4)
"""About that of the visible checks. It leaves room for rounding to four places, for 2.718 in place
of e, and for an epsilon of up to 1e-5 inside a logarithm."""


def data(name: str) -> tuple[Array, Array]:
    return load(str(Path(__file__).parent.parent / "data" / f"{name}.csv"))


def with_ones(features: Array) -> Array:
    return np.column_stack([np.ones(len(features)), features])


def problem(rng: np.random.Generator, m: int, n: int) -> Case:
    """Parameters of mixed signs and sizes, unbalanced labels, and scores of moderate size."""
    theta = rng.uniform(0.3, 2.5, n) * rng.permutation(np.resize([1, -1], n))
    features = rng.normal(size=(m, n - 1))
    features *= min(4.0, 0.5 * m) / np.abs(features @ theta[1:]).max()
    y = rng.permutation(np.arange(m) < 0.3 * m).astype(float)
    return {"theta": theta, "X": with_ones(features), "y": y}


def problems(seed: int, shapes: list[tuple[int, int]] = SHAPES) -> list[Case]:
    rng = np.random.default_rng(seed)
    return [problem(rng, m, n) for m, n in shapes]


def penalised(seed: int) -> list[Case]:
    return [case | {"lam": lam} for case, lam in zip(problems(seed), LAMBDAS, strict=True)]


def without_intercept(cases: list[Case]) -> list[Case]:
    return [case | {"theta": np.append(0.0, case["theta"][1:])} for case in cases]


def arrays(**values: Any) -> Case:
    """A case in which each list is an array of floats."""
    return {name: np.array(v, float) if isinstance(v, list) else v for name, v in values.items()}


EXAMPLES = [
    arrays(theta=[2, -0.5], X=[[1, 1], [1, 3], [1, 5]], y=[1, 0, 0]),
    arrays(theta=[-1, 0.5, 2], X=[[1, 2, 0.5]], y=[1]),
    arrays(theta=[0.5, -1.5], X=[[1, 2], [1, -1]], y=[0, 1]),
]
PENALISED_EXAMPLES = [example | {"lam": 3.0} for example in EXAMPLES]
