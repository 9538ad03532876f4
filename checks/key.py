"""The answer key's shared formulas, written apart from the notebooks' solutions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def sigmoid(z: Any) -> Any:
    return np.exp(-np.logaddexp(0, np.negative(z)))


def losses(scores: Array, y: Array) -> Array:
    """Each example's cross-entropy."""
    return np.logaddexp(0, np.where(y == 1, -scores, scores))


def cost(theta: Any, X: Any, y: Any) -> float:
    return float(np.mean(losses(_scores(theta, X), np.ravel(y))))


def gradient(theta: Any, X: Any, y: Any) -> Any:
    return (sigmoid(_scores(theta, X)) - np.ravel(y)) @ np.asarray(X) / len(X)


def predict(theta: Any, X: Any) -> Any:
    return (_scores(theta, X) >= 0).astype(int)


def weights_only(theta: Any) -> Array:
    """`theta` with its intercept set to zero."""
    return np.concatenate([[0.0], np.ravel(theta)[1:]])


def penalty(theta: Any, m: int, lam: float) -> float:
    return float(lam * np.sum(weights_only(theta) ** 2) / (2 * m))


def cost_reg(theta: Any, X: Any, y: Any, lam: float) -> float:
    return cost(theta, X, y) + penalty(theta, len(X), lam)


def gradient_reg(theta: Any, X: Any, y: Any, lam: float) -> Any:
    return gradient(theta, X, y) + lam * weights_only(theta) / len(X)


def map_feature(x1: Any, x2: Any, degree: int = 6) -> Array:
    powers = [(total - b, b) for total in range(degree + 1) for b in range(total + 1)]
    return monomials(x1, x2, powers)


def monomials(x1: Any, x2: Any, powers: list[tuple[int, int]]) -> Array:
    return np.column_stack([np.ravel(x1) ** a * np.ravel(x2) ** b for a, b in powers])


def _scores(theta: Any, X: Any) -> Any:
    """As stand-ins, these functions get whatever a student's later answer passes them."""
    return np.asarray(X) @ np.ravel(theta)
