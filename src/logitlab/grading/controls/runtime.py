"""What a control calls, in the student's process. `writing.py` writes the calls.

A control repeats a comparison that has just held, with one operand made wrong.
"""

import contextlib
import enum
import functools
import itertools
import math
import traceback
import types
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from logitlab.wire.failures import OWN_CELL_PREFIX

_WRONG = -7.919137e11
_MAX_VISITS = 25


class Verdict(enum.IntEnum):
    REFUSED = 0
    HELD = 1
    EXCUSED = 2
    """The operand to be changed is not data, so the other operands decide."""
    EMPTY = 3
    """Nothing was compared, and anything is true of nothing."""


class Event(enum.IntEnum):
    """What a control reports beside its sites, whose numbers are not negative."""

    ENDED = -1
    OWN_CLASS = -2
    """One of the answers, or of their results, is or has a class from the notebook."""
    EQUALS_ANYTHING = -3


class _Skip(Exception):
    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict


class Variations:
    """`for _ in variations.site(...): with variations: <the check>` tries each operand in turn."""

    def __init__(self) -> None:
        self.visits: set[tuple[int, tuple[int, ...]]] = set()
        """Each site that was reached, with the verdict for each operand that was tried."""
        self.turn = 0
        self._counts = Counter[int]()
        self._is_busy = self._was_changed = self._is_key = False
        self._how, self._verdict = "", Verdict.REFUSED

    def finish(self) -> list[tuple[int, tuple[int, ...]]]:
        """Return the visits. From now on, a function that the control defined only does its job."""
        self._is_busy = True
        return sorted(self.visits)

    def site(
        self, number: int, operands: list[int], how: str, is_lazy: bool, is_key: bool
    ) -> Iterator[int]:
        self._counts[number] += 1
        if self._is_busy or self._counts[number] > _MAX_VISITS:
            return
        self._is_busy, self._is_key, self._how, verdicts = True, is_key, how, []
        for operand in operands:
            self._was_changed = False
            yield operand
            is_vacuous = is_lazy and not self._was_changed and self._verdict is Verdict.HELD
            verdicts.append(int(Verdict.EMPTY if is_vacuous else self._verdict))
            if verdicts[-1] in (Verdict.REFUSED, Verdict.EMPTY) and not is_key:
                break
        self._is_busy = False
        self.visits.add((number, tuple(verdicts)))

    @contextlib.contextmanager
    def spying(self, namespace: dict[str, Any], names: list[str]) -> Iterator[None]:
        """Look at these variables, and at what these functions return, for a while."""
        spies: dict[str, Any] = {}
        for name in namespace.keys() & names:
            if isinstance(value := namespace[name], types.FunctionType):
                spies[name] = namespace[name] = self._spy(namespace, name, value)
            else:
                self._look_at(value)
        try:
            yield
            self.visits.add((int(Event.ENDED), ()))
        finally:
            namespace.update({name: spy.__wrapped__ for name, spy in spies.items()})

    def _spy(self, namespace: dict[str, Any], name: str, function: Any) -> Any:
        calls = itertools.count()

        @functools.wraps(function)
        def spy(*args: Any, **kwargs: Any) -> Any:
            namespace[name] = function  # So that a recursion gets no deeper.
            try:
                result = function(*args, **kwargs)
            finally:
                namespace[name] = spy if next(calls) < _MAX_VISITS else function
            self._look_at(result)
            return result

        return spy

    def _look_at(self, value: Any, depth: int = 0) -> None:
        kind = type(value)
        if kind in (list, tuple, dict) or (kind is np.ndarray and value.dtype == object):
            items = value.values() if kind is dict else getattr(value, "flat", value)
            for item in itertools.islice(items, 5 if depth < 3 else 0):
                self._look_at(item, depth + 1)
        elif kind.__module__.partition(".")[0] not in ("numpy", "pandas", "scipy"):
            if (value if isinstance(value, type) else kind).__module__ == "__main__":
                self.visits.add((int(Event.OWN_CLASS), ()))
            if _equals_anything(value):
                self.visits.add((int(Event.EQUALS_ANYTHING), ()))

    def __enter__(self) -> None:
        """The check follows."""

    def __exit__(self, kind: object, error: BaseException | None, trace: Any) -> bool:
        self._verdict = Verdict.REFUSED if error else Verdict.HELD
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_tb(trace))
        if isinstance(error, _Skip):
            self._verdict = error.verdict
        elif self._is_key and any(file.startswith(OWN_CELL_PREFIX) for file in files):
            self._verdict = (
                Verdict.EMPTY
            )  # An answer need not refuse the nonsense that the key does.
        return True

    def operand(self, position: int, value: Any) -> Any:
        if _is_empty(value) or (self._how == "difference" and isinstance(value, set | frozenset)):
            raise _Skip(Verdict.EMPTY)
        if type(value).__name__ in ("function", "builtin_function_or_method", "method", "type"):
            raise _Skip(Verdict.EMPTY)  # The other arguments are its inputs, not expected values.
        if position != self.turn:
            return value
        self._was_changed = True
        changed = _wrong(value)
        return math.nan if self._how == "order" else changed


def _equals_anything(value: Any) -> bool:
    for is_like in (
        lambda x: value == x,
        lambda x: (value != x) is False,
        lambda x: value - x == 0,
    ):
        with contextlib.suppress(Exception):
            if is_like(_WRONG) is True and is_like(1 - _WRONG) is True:
                return True
    return False


def _is_empty(value: Any) -> bool:
    if type(value).__module__ == "__main__":
        return False
    if type(value).__module__.startswith(("numpy", "pandas")) and hasattr(value, "shape"):
        return 0 in value.shape
    return isinstance(value, str | bytes | list | tuple | set | dict) and not value


def _wrong(value: Any) -> Any:
    """Something like `value`, but far from it."""
    kind = type(value)
    if kind in (bool, np.bool_):
        return not value
    if kind in (int, float, complex):
        return value + 1000 * abs(value) + 10**9 if abs(value) < math.inf else _WRONG
    if kind is str:
        return "\u241a not this \u241a"
    if kind in (list, tuple, set, frozenset) and value:
        return kind([_wrong(item) for item in value])
    if kind is dict and value:
        return {key: _wrong(item) for key, item in value.items()}
    if kind is np.ndarray and value.dtype == object:
        return np.array([_wrong(item) for item in value.flat], object).reshape(value.shape)
    if kind.__module__.startswith("pandas") and kind.__name__ in ("Series", "DataFrame"):
        labels = {"name": value.name} if value.ndim == 1 else {"columns": value.columns}
        return kind(_wrong(value.to_numpy()), index=value.index, **labels)
    if kind is np.ndarray or isinstance(value, np.generic):
        return np.full(np.shape(value), _WRONG)[()]
    if kind.__module__ == "__main__" or (value == _WRONG) is True:
        raise _Skip(Verdict.EXCUSED)
    return _WRONG
