"""Reporting that a call changed its arguments, and making the same change on the caller's side."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from logitlab.wire.values import encode, is_custom


def _state(value: Any) -> tuple[bytes, bytes]:
    return encode(value, lambda other: [id(other)])


def watch_arguments(arguments: Sequence[Any]) -> Callable[[], list[list[Any]]]:
    """Note the arguments now. The result lists, by position, those that have since changed."""
    before = [
        (position, _state(value))
        for position, value in enumerate(arguments)
        if isinstance(value, np.ndarray | list | dict | set) and not is_custom(value)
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
    elif isinstance(target, list):
        target[:] = new
    else:
        target.clear()
        target.update(new)
