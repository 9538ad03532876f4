"""The key's class, and the cases that its methods are tried on.

Its methods reach the parameters only through `get_param`, so they can stand in for a student's.
"""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from checks import cases, key
from checks.cases import Case
from checks.key import Array

Found = TypeVar("Found")

# Two of each number of features that an answer might have written into it.
_SHAPES = [(7, 4), (1, 5), (4, 4), (5, 6), (2, 2), (70, 3), (2, 3)]


def scores(model: Any, X: Array) -> Any:
    weights, bias = model.get_param()
    return X @ np.ravel(weights) + np.ravel(bias)[0]


class LogisticReg:
    def __init__(self, indim: int = 1) -> None:
        self.set_param(np.zeros(indim), 0.0)

    def set_param(self, weights: Array, bias: float) -> None:
        self.weights, self.bias = weights, bias

    def get_param(self) -> Any:
        return self.weights, self.bias

    def compute_loss(self, X: Array, t: Array) -> Any:
        return np.mean(key.losses(scores(self, X), (np.ravel(t) + 1) / 2))

    def compute_grad(self, X: Array, t: Array) -> Any:
        errors = key.sigmoid(scores(self, X)) - (np.ravel(t) + 1) / 2
        return np.append(errors @ X, errors.sum()) / len(X)

    def update(self, grad: Array, lr: float = 0.001) -> None:
        weights, bias = self.get_param()
        self.set_param(np.ravel(weights) - lr * grad[:-1], np.ravel(bias)[0] - lr * grad[-1])

    def fit(
        self, X: Array, t: Array, lr: float = 0.001, max_iters: int = 1000, eps: float = 1e-7
    ) -> Any:
        for _ in range(max_iters):
            before = self.compute_loss(X, t)
            self.update(self.compute_grad(X, t), lr)
            if self.has_settled(self.compute_loss(X, t) - before, eps):
                break
        return np.append(*self.get_param())[:, None]

    def has_settled(self, change: float, eps: float) -> bool:
        return abs(change) < eps

    def predict_prob(self, X: Array) -> Any:
        return key.sigmoid(scores(self, X))

    def predict(self, X: Array, threshold: float = 0.5) -> Any:
        return np.where(self.predict_prob(X) > threshold, 1, -1)


def new(kind: Any, indim: int) -> Any:
    """A model at zero, even if the constructor is at fault: `get_param` is charged for that."""
    with contextlib.suppress(Exception):
        model = kind(indim)
        if not np.append(*model.get_param()).any():
            return model
    return make(kind, np.zeros(indim), 0.0)


def blank(kind: Any, indim: int) -> Any:
    try:
        return kind(indim)
    except Exception:
        return kind.__new__(kind)


def make(kind: Any, weights: Array, bias: float) -> Any:
    model = blank(kind, len(weights))
    model.set_param(weights.copy(), bias)
    return model


def once_for_each(probe: Callable[..., Found]) -> Callable[..., Found]:
    """A stand-in is called at every step of a fit, but need probe that model only once."""
    latest: list[Any] = [None, None, None]

    def remembered(model: Any, *facts: Any) -> Found:
        if latest[0] is not model or latest[1] != facts:
            latest[:] = model, facts, probe(model, *facts)
        found: Found = latest[2]
        return found

    return remembered


def _signed(case: Case) -> Case:
    theta = case["theta"]
    rows = {"X": case["X"][:, 1:].copy(), "t": 2 * case["y"] - 1}
    return {"weights": theta[1:].copy(), "bias": float(theta[0]), **rows}


def problems(seed: int) -> list[Case]:
    return [_signed(case) for case in cases.problems(seed, _SHAPES)]


def only(names: str, group: list[Case]) -> list[Case]:
    return [{name: case[name] for name in names.split()} for case in group]


EXAMPLES = [_signed(example) for example in cases.EXAMPLES]
