"""Finding out how a class lays out its gradient, so that either choice is graded alike."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from checks.key import Array
from checks.ps3.model import LogisticReg, once_for_each

# While one method is being probed, a stand-in for it must not probe the other in turn.
_probing: list[bool] = []


@contextlib.contextmanager
def _probe(model: Any) -> Iterator[int]:
    """Zero the model for a while, and give its number of features."""
    weights, bias = model.get_param()
    weights, bias = np.array(weights, float).ravel(), float(np.ravel(bias)[0])
    _probing.append(True)
    try:
        model.set_param(np.zeros(len(weights)), 0.0)
        yield len(weights)
    finally:
        _probing.pop()
        model.set_param(weights, bias)


def bias_last(model: Any, grad: Any) -> Array:
    """One of this model's gradients, flat and with the bias last."""
    flat = np.asarray(grad, float).ravel()
    return np.roll(flat, -1) if not _probing and _has_bias_first(model) else flat


@once_for_each
def _has_bias_first(model: Any) -> bool:
    with contextlib.suppress(Exception), _probe(model) as d:
        # With every feature zero, only the bias has a slope.
        slopes = np.ravel(model.compute_grad(np.zeros((2, d)), np.ones(2)))
        return bool(slopes[0] and not slopes[-1])
    return False


@once_for_each
def _what_update_wants(model: Any) -> tuple[int, tuple[int, ...]]:
    """How far to roll a gradient that has the bias last, and its shape."""
    for shape in ((-1,), (-1, 1)):
        with contextlib.suppress(Exception), _probe(model) as d:
            model.update(np.eye(d + 1)[0].reshape(shape), 1.0)
            moved = np.append(*model.get_param())
            if len(moved) == d + 1 and np.count_nonzero(moved) == 1:
                return 1 if moved[-1] else 0, shape
    return 0, (-1,)


def compute_grad(model: Any, X: Array, t: Array) -> Any:
    """A right `compute_grad` that suits the model's own `update`."""
    grad = LogisticReg.compute_grad(model, X, t)
    shift, shape = (0, (-1,)) if _probing else _what_update_wants(model)
    return np.roll(grad, shift).reshape(shape)


def update(model: Any, grad: Any, lr: float = 0.001) -> None:
    """A right `update` that suits the model's own `compute_grad`."""
    LogisticReg.update(model, bias_last(model, grad), lr)
