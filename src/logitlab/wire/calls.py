"""Reporting that a call changed its arguments, and making the same change on the caller's side."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from logitlab.wire.values import encode, is_custom

CALLS = ("call", "call_each", "call_method")
"""The requests whose fields are what to call, a list of arguments, and a dict of others."""
_CONTAINERS = (np.ndarray, list, dict, set)


def _state(value: Any) -> tuple[object, bytes]:
    if type(value) is np.ndarray and value.dtype != object:
        return (value.dtype, value.shape), value.tobytes()
    return encode(value, lambda other: [id(other)])


def _can_change(value: Any) -> bool:
    if type(value) is np.ndarray:
        return True
    is_table = type(value).__module__.startswith(("pandas", "scipy.sparse"))
    return is_table or (isinstance(value, _CONTAINERS) and not is_custom(value))


def watch_arguments(arguments: Sequence[Any]) -> Callable[[], list[list[Any]]]:
    """Note the arguments now. The result lists, by position, those that have since changed."""
    before = [
        (position, _state(value)) for position, value in enumerate(arguments) if _can_change(value)
    ]
    return lambda: [[i, arguments[i]] for i, state in before if _state(arguments[i]) != state]


def write_back(target: Any, new: Any) -> None:
    """Change `target` in place to equal `new`."""
    if isinstance(target, np.ndarray):
        if not isinstance(new, np.ndarray) or new.size != target.size:
            raise TypeError("an array cannot change its size")
        if new.shape != target.shape:
            target.shape = new.shape
        target[...] = new
    elif not isinstance(target, type(new)):
        raise TypeError("an argument cannot change its type")
    elif not isinstance(target, list | dict | set):  # A table keeps all its state in attributes.
        vars(target).update(vars(new))
    elif isinstance(target, list):
        target[:] = new
    else:
        target.clear()
        target.update(new)
