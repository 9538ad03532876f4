"""Putting one example into words: the input, the expected value and the actual one."""

import reprlib
from typing import Any

import numpy as np

from logitlab.grading.proxies import Proxy
from logitlab.questions import tables
from logitlab.questions.compare import as_numbers
from logitlab.questions.faults import Fault
from logitlab.questions.question import Case, Question, Result, Variable
from logitlab.wire.failures import describe

_MAX_NUMBERS = 40


def show(value: Any, depth: int = 0) -> str:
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
        return "{" + ", ".join(f"{show(k, 3)}: {show(v, depth + 1)}" for k, v in pairs) + "}"
    has_tables = isinstance(value, list) and any(map(tables.is_table, value))
    numbers = None if isinstance(value, tuple) or has_tables else as_numbers(value)
    if numbers is None and isinstance(value, tuple | list) and depth < 3:
        inside = ", ".join(show(part, depth + 1) for part in value[:12])
        return f"({inside})" if isinstance(value, tuple) else f"[{inside}]"
    if numbers is None or isinstance(value, bool | np.bool_):
        return str(value) if isinstance(value, np.bool_) else reprlib.Repr().repr(value)
    if numbers.size > _MAX_NUMBERS or 0 in numbers.shape:
        return f"an array of shape {numbers.shape}"
    if numbers.ndim == 0:
        return f"{numbers + 0.0:.6g}"
    return "[" + ", ".join(show(row) for row in numbers) + "]"


def example_text(question: Question, case: Case, expected: Result, actual: Result | None) -> str:
    """With no `actual`, the answer could not be run."""
    lines = [f"{question.describe}:"] if question.describe else []
    lines += [f"{name} = {show(value)}" for name, value in case.items()]
    if not isinstance(question, Variable):
        lines.append(f"expected: {show(expected.value)}")
    if actual is None:
        return "\n".join([*lines, "got:      no result"])
    if actual.error:
        kind, _, message, frames = describe(actual.error)
        lines.append(f"got:      {kind}: {message[:300]}".rstrip(": "))
        lines += [f"          at line {n}, in {where}: {text}" for where, n, text in frames[-1:]]
    else:
        lines.append(f"got:      {show(actual.value)}")
    mismatch = question.mismatch(actual, expected)
    if mismatch and mismatch.detail:
        lines.append(mismatch.detail.replace("`", "'"))
    elif mismatch and mismatch.fault is Fault.SHAPE:
        shapes = [as_numbers(result.value) for result in (actual, expected)]
        if shapes[0] is not None and shapes[1] is not None:
            lines.append(f"          which has shape {shapes[0].shape}, not {shapes[1].shape}")
    lines += [f"After the call, {name} no longer has the value above." for name in actual.changed]
    return "\n".join(lines)
