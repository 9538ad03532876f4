"""The numbers that a student's model holds, however it names or nests them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from checks.key import Array

State = dict[str, Any]


def state_of(model: Any) -> State:
    """The attributes that could hold parameters, in `__dict__` or in slots."""
    found = model.__getstate__()
    parts = found if isinstance(found, tuple) else [found]
    attributes = {name: value for part in parts for name, value in (part or {}).items()}
    return {name: value for name, value in attributes.items() if len(flat(value))}


def flat(value: Any) -> Array:
    return np.concatenate([[], *map(np.ravel, _leaves(value))])


def store(model: Any, state: State, numbers: Array) -> None:
    """Give the model these numbers, in the places that `flat` took them from."""
    for name, value in _refilled(state, iter(numbers)).items():
        setattr(model, name, value)


def _is_leaf(value: Any) -> bool:
    """A whole number other than 0 is a size."""
    if isinstance(value, np.ndarray | np.floating):
        return value.dtype.kind in "iuf"
    return isinstance(value, float) or (type(value) is int and value == 0)


def _leaves(value: Any) -> Iterator[Any]:
    if _is_leaf(value):
        yield value
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _leaves(part)


def _refilled(value: Any, numbers: Iterator[float]) -> Any:
    if _is_leaf(value):
        new = np.fromiter(numbers, float, np.size(value)).reshape(np.shape(value))
        return new if isinstance(value, np.ndarray) else new[()]
    if isinstance(value, dict):
        return {name: _refilled(part, numbers) for name, part in value.items()}
    if isinstance(value, list | tuple):
        parts = [_refilled(part, numbers) for part in value]
        return getattr(value, "_make", type(value))(parts)
    return value
