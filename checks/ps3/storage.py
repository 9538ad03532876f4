"""Stand-ins for `set_param` and `get_param`, each of which learns from the other where a class
keeps its parameters."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from checks.key import Array
from checks.ps3.model import blank, once_for_each
from checks.ps3.state import State, flat, state_of, store

Sizes = list[tuple[str, int]]
_OURS = "stand_in_parameters"
_probing: list[bool] = []


def set_param(model: Any, weights: Array, bias: float) -> None:
    state = state_of(model)
    if not state or _OURS in state:  # Its constructor failed, so there is no layout to follow.
        setattr(model, _OURS, np.append(weights, bias))
        return
    numbers = flat(state)
    places = np.arange(len(numbers)) if _probing else _where_read(model, _sizes(state))
    numbers[places] = np.append(weights, bias)
    store(model, state, numbers)


def get_param(model: Any) -> Any:
    state = state_of(model)
    if _OURS in state:
        numbers = state[_OURS]
    else:
        numbers = flat(state)[slice(None) if _probing else _where_stored(model, _sizes(state))]
    return numbers[:-1], numbers[-1]


def suits(kind: Any) -> bool:
    """Whether it keeps each parameter once, nothing else, and one of its methods shows where."""
    model, labels = blank(kind, 3), np.array([1.5, 2.5, 3.5, 4.5])
    with contextlib.suppress(Exception):
        model.set_param(labels[:-1].copy(), float(labels[-1]))
    state = state_of(model)
    if len(flat(state)) != len(labels):
        return False
    if sorted(flat(state)) == list(labels):
        return True
    store(model, state, labels)
    return sorted(np.append(*model.get_param())) == list(labels)


def _sizes(state: State) -> Sizes:
    return [(name, len(flat(value))) for name, value in state.items()]


@once_for_each
def _where_read(model: Any, sizes: Sizes) -> Any:
    with _probe(model) as state:
        store(model, state, np.arange(float(sum(size for _, size in sizes))))
        return np.append(*model.get_param()).astype(int)


@once_for_each
def _where_stored(model: Any, sizes: Sizes) -> list[int]:
    """The largest attribute holds the weights, with or without the bias."""
    largest = max(size for _, size in sizes)
    for count in (largest, largest + 1):
        labels = np.arange(count) + 0.123
        with contextlib.suppress(Exception), _probe(model) as state:
            model.set_param(labels[:-1].copy(), float(labels[-1]))
            found = flat(state_of(model)).tolist()
            if len(found) == len(flat(state)):
                return [found.index(label) for label in labels]
    raise ValueError("neither get_param nor set_param shows where the parameters are kept")


@contextlib.contextmanager
def _probe(model: Any) -> Iterator[State]:
    """If both methods are stood in for, the inner one takes the numbers in their order."""
    state = state_of(model)
    numbers = flat(state)
    _probing.append(True)
    try:
        yield state
    finally:
        _probing.pop()
        store(model, state, numbers)
