"""Stand-ins for `set_param` and `get_param`, each of which learns from the other where a class
keeps its parameters."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from checks.key import Array
from checks.ps3.model import once_for_each

State = dict[str, Any]
_probing: list[bool] = []


def set_param(model: Any, weights: Array, bias: float) -> None:
    if not _state(model):  # Its constructor failed.
        model.parameters = np.zeros(len(weights) + 1)
    state = _state(model)
    numbers = _flat(state)
    places = np.arange(len(numbers)) if _probing else _where_read(model, _sizes(state))
    numbers[places] = np.append(weights, bias)
    _store(model, state, numbers)


def get_param(model: Any) -> Any:
    state = _state(model)
    numbers = _flat(state)[slice(None) if _probing else _where_stored(model, _sizes(state))]
    return numbers[:-1], numbers[-1]


def _sizes(state: State) -> list[tuple[str, int]]:
    return [(name, np.size(value)) for name, value in state.items()]


@once_for_each
def _where_read(model: Any, sizes: list[tuple[str, int]]) -> Any:
    state = _state(model)
    with _probe(model, state):
        _store(model, state, np.arange(float(sum(size for _, size in sizes))))
        return np.append(*model.get_param()).astype(int)


@once_for_each
def _where_stored(model: Any, sizes: list[tuple[str, int]]) -> list[int]:
    """The largest array holds the weights, with or without the bias."""
    state, largest = _state(model), max(size for _, size in sizes)
    for count in (largest, largest + 1):
        labels = np.arange(count) + 0.123
        with contextlib.suppress(Exception), _probe(model, state):
            model.set_param(labels[:-1].copy(), float(labels[-1]))
            found = _flat(_state(model)).tolist()
            if len(found) == len(_flat(state)):
                return [found.index(label) for label in labels]
    raise ValueError("neither get_param nor set_param shows where the parameters are kept")


@contextlib.contextmanager
def _probe(model: Any, state: State) -> Iterator[None]:
    """If both methods are stood in for, the inner one takes the numbers in their order."""
    numbers = _flat(state)
    _probing.append(True)
    try:
        yield
    finally:
        _probing.pop()
        _store(model, state, numbers)


def _state(model: Any) -> State:
    """The attributes that could be parameters. A whole number other than 0 is a size."""
    return {
        name: value
        for name, value in model.__dict__.items()
        if isinstance(value, np.ndarray | float) or (isinstance(value, int) and value == 0)
    }


def _flat(state: State) -> Array:
    return np.concatenate([np.ravel(value) for value in state.values()]).astype(float)


def _store(model: Any, state: State, numbers: Array) -> None:
    pieces = np.split(numbers, np.cumsum([np.size(value) for value in state.values()]))
    for (name, old), piece in zip(state.items(), pieces, strict=False):
        setattr(model, name, piece.reshape(np.shape(old)).copy()[()])
