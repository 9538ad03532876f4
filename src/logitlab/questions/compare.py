"""Comparing a result with the expected one: first its type, then its shape, then its values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from logitlab.questions import tables
from logitlab.questions.faults import Fault, Mismatch


@dataclass(frozen=True)
class Close:
    """The usual comparison. Raises `Mismatch` unless `actual` is as good as `expected`.

    A number may come in any one-element array, and a vector as a list, a row or a column, unless
    `exact_shape` is set. An expected tuple or dict is compared part by part, and text exactly.
    So are expected integers, unless `rtol` is raised.
    A DataFrame's columns may come in any order, and its rows too if `any_order` is set.
    """

    rtol: float = 1e-6
    atol: float = 1e-9
    exact_shape: bool = False
    any_order: bool = False

    def __call__(self, actual: Any, expected: Any) -> None:
        if _are_floats(actual) and _are_floats(expected):  # The commonest case, the short way.
            self._compare_numbers(actual, expected)
        elif isinstance(expected, tuple):
            self._compare_parts(actual, expected)
        elif isinstance(expected, dict):
            self._compare_entries(actual, expected)
        elif tables.is_frame(expected) or tables.is_series(expected):
            tables.compare_tables(actual, expected, self, self.any_order)
        elif tables.is_sparse(expected):
            tables.compare_sparse(actual, expected, self)
        elif isinstance(expected, list) and any(map(tables.is_table, expected)):
            self(actual, tuple(expected))
        elif (wanted := as_numbers(expected)) is not None:
            self._compare_numbers(as_numbers(actual), wanted)
            if self.rtol <= Close.rtol and _are_whole(expected):
                _compare_whole(actual, expected, self.atol)
        else:
            _compare_exactly(actual, expected)

    def _compare_parts(self, actual: Any, expected: tuple[Any, ...]) -> None:
        is_sequence = isinstance(actual, tuple | list) or np.ndim(as_numbers(actual)) > 0
        if not is_sequence or len(actual) != len(expected):
            raise Mismatch(Fault.TYPE)
        for part, wanted in zip(actual, expected, strict=True):
            self(part, wanted)

    def _compare_entries(self, actual: Any, expected: dict[Any, Any]) -> None:
        if not isinstance(actual, dict):
            raise Mismatch(Fault.TYPE)
        if actual.keys() != expected.keys():
            raise Mismatch(Fault.SHAPE, "It does not have the right keys.")
        for name, wanted in expected.items():
            self(actual[name], wanted)

    def _compare_numbers(self, actual: Any, expected: Any) -> None:
        if actual is None:
            raise Mismatch(Fault.TYPE)
        if actual.shape != expected.shape:
            is_flat = actual.size == expected.size == max(actual.shape, default=1)
            if self.exact_shape or expected.ndim > 1 or not is_flat:
                raise Mismatch(Fault.SHAPE)
            actual = actual.reshape(expected.shape)
        near = abs(actual - expected) <= self.atol + self.rtol * abs(expected)
        if not (near & np.isfinite(expected)).all():
            same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
            if not (same | (near & np.isfinite(expected))).all():
                raise Mismatch(Fault.VALUES)


def _compare_exactly(actual: Any, expected: Any) -> None:
    if isinstance(expected, set | frozenset):
        if not isinstance(actual, set | frozenset):
            raise Mismatch(Fault.TYPE)
        if actual != expected:
            raise Mismatch(Fault.VALUES)
    elif not (isinstance(actual, type(expected)) or _are_sequences(actual, expected)):
        raise Mismatch(Fault.TYPE)
    elif not np.array_equal(np.array(actual, object), np.array(expected, object)):
        raise Mismatch(Fault.VALUES)


def _are_floats(value: Any) -> bool:
    return type(value) in (np.ndarray, np.float64) and value.dtype == float


def _are_whole(value: Any) -> bool:
    array = np.asarray(tables.dense(value))
    if array.dtype == object:
        return all(isinstance(item, int | np.integer) for item in array.flat)
    return array.dtype.kind in "iu"


def _compare_whole(actual: Any, expected: Any, atol: float) -> None:
    """A count is wrong if it is off by one, however large it is."""
    if _are_whole(actual):
        sides = [np.ravel(np.asarray(tables.dense(v))).astype(object) for v in (actual, expected)]
        room: Any = atol
    else:
        sides = [as_numbers(value).ravel() for value in (actual, expected)]
        room = np.maximum(max(atol, 0.25), 1e-14 * abs(sides[1]))
    if (abs(sides[0] - sides[1]) > room).any():
        raise Mismatch(Fault.VALUES)


def _are_sequences(actual: Any, expected: Any) -> bool:
    """Whether both are flat sequences. Names may come as a list, an array, a Series or an Index."""
    return all(isinstance(v, list) or getattr(v, "ndim", 0) == 1 for v in (actual, expected))


def as_numbers(value: Any) -> Any:
    """`value` as an array of floats, or None if it is not made of real numbers."""
    if isinstance(value, range) and len(value[: 10**6 + 1]) > 10**6:
        return None
    try:
        array = np.asarray(tables.dense(value))
        if array.dtype == object and not any(isinstance(x, str | bytes | None) for x in array.flat):
            array = array.astype(float)
    except (TypeError, ValueError, OverflowError):
        return None
    return array.astype(float) if array.dtype.kind in "biuf" else None
