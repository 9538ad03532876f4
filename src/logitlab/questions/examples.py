"""Putting one example into words: the input, the expected value and the actual one."""

import functools
import reprlib
from typing import Any

import numpy as np

from logitlab.grading.judge.proxies import Proxy
from logitlab.questions import tables
from logitlab.questions.compare import as_numbers
from logitlab.questions.faults import Fault
from logitlab.questions.question import Case, Question, Result, Variable
from logitlab.wire.failures import describe

_MAX_NUMBERS, _MAX_FOR_STAFF = 40, 120
_REPR = reprlib.Repr()
_REPR.maxstring = 80


def show(value: Any, depth: int = 0, limit: int = _MAX_NUMBERS) -> str:
    """A value as short, readable text."""
    if isinstance(value, Proxy):
        return f"an object of type {value._kind}"
    if tables.is_frame(value) or tables.is_series(value):
        return tables.show_table(value)
    if tables.is_sparse(value):
        is_small = np.prod(value.shape) <= _MAX_NUMBERS
        return f"a sparse {show(value.toarray()) if is_small else f'matrix of shape {value.shape}'}"
    if callable(value):
        return str(value.__doc__ or getattr(value, "__name__", "a function")).strip()
    if isinstance(value, dict) and depth < 3:
        pairs = list(value.items())[:12]
        return "{" + ", ".join(f"{show(k, 3)}: {show(v, depth + 1, limit)}" for k, v in pairs) + "}"
    has_tables = isinstance(value, list) and any(map(tables.is_table, value))
    numbers = None if isinstance(value, tuple) or has_tables else as_numbers(value)
    if numbers is None and isinstance(value, tuple | list) and depth < 3:
        inside = ", ".join(show(part, depth + 1, limit) for part in value[:12])
        return f"({inside})" if isinstance(value, tuple) else f"[{inside}]"
    if numbers is None or isinstance(value, bool | np.bool_):
        return str(value) if isinstance(value, np.bool_) else _REPR.repr(value)
    if numbers.size > limit or 0 in numbers.shape:
        start = f", starting {show(numbers.ravel()[:4])}" if numbers.size else ""
        return f"an array of shape {numbers.shape}{start}"
    if numbers.ndim == 0:
        return f"{numbers + 0.0:.{15 if numbers % 1 == 0 else 6}g}"
    return "[" + ", ".join(show(row, 0, limit) for row in numbers) + "]"


def error_text(error: Exception, in_full: bool = False) -> str:
    kind, _, message, frames = describe(error)
    lines = [f"{kind}: {message if in_full else message[:300]}".rstrip(": ")]
    shown = frames if in_full else frames[-1:]
    for where, line, text in shown:
        function = "" if where == "<module>" else f", in {where}"
        lines.append(f"at line {line}{function}: {text}")
    return "\n".join(lines)


def example_text(
    question: Question, case: Case, expected: Result, actual: Result | None, in_full: bool = False
) -> str:
    """Describe one case. `actual` is None if the answer could not run. `in_full` is for staff."""
    shown = functools.partial(show, limit=_MAX_FOR_STAFF if in_full else _MAX_NUMBERS)
    lines = [f"{question.describe}:"] if question.describe else []
    lines += [f"{name} = {shown(value)}" for name, value in case.items()]
    if in_full or not isinstance(question, Variable):
        lines.append(f"expected: {shown(expected.value)}")
    if actual is None:
        return "\n".join([*lines, "got:      no result"])
    got = shown(actual.value)
    if actual.error:
        got = error_text(actual.error, in_full).replace("\n", "\n" + " " * 10)
    lines.append(f"got:      {got}")
    mismatch = question.mismatch(actual, expected)
    if mismatch and mismatch.detail:
        lines.append(mismatch.detail.replace("`", "'"))
    elif mismatch and mismatch.fault is Fault.SHAPE:
        shapes = [as_numbers(result.value) for result in (actual, expected)]
        if shapes[0] is not None and shapes[1] is not None:
            lines.append(f"          which is {_kind(shapes[0])}, not {_kind(shapes[1])}")
    lines += [f"After the call, {name} no longer has the value above." for name in actual.changed]
    return "\n".join(lines)


def _kind(numbers: Any) -> str:
    return f"an array of shape {numbers.shape}" if numbers.ndim else "one number"
