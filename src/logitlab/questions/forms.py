"""Making a stand-in return its result in the form that the student's own function used.

Their later answers may count on a column or a list, which is no mistake.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from logitlab.questions.question import Result


def in_their_form(
    key: Callable[..., Any], actual: list[Result], expected: list[Result]
) -> Callable[..., Any]:
    pairs = [(a.value, e.value) for a, e in zip(actual, expected, strict=False) if not a.error]
    # A result with one element would not tell a row from a column.
    telling = [pair for pair in pairs if not _is_single(pair[1])] or pairs
    if not telling:
        return key
    return lambda *args, **kwargs: _reformed(key(*args, **kwargs), *telling[0])


def _is_single(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.size == 1


def _reformed(value: Any, theirs: Any, ours: Any) -> Any:
    """`value`, changed as `ours` would have to be changed to look like `theirs`."""
    if isinstance(ours, tuple):
        is_alike = isinstance(theirs, tuple | list) and len(theirs) == len(ours)
        return tuple(map(_reformed, value, theirs, ours)) if is_alike else value
    if isinstance(theirs, list) and isinstance(value, np.ndarray):
        return value.tolist()
    if not (isinstance(theirs, np.ndarray) and isinstance(ours, np.ndarray | list | float)):
        return value
    if np.ndim(ours) < min(theirs.ndim, 2) and theirs.size == max(theirs.shape):
        value = np.reshape(value, [1 if size == 1 else -1 for size in theirs.shape])
    return np.asmatrix(value) if isinstance(theirs, np.matrix) else np.asarray(value)
