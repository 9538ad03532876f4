"""Naming a mistake by how an answer behaves on every hidden case.

The hints that come from here are fixed texts, so they carry nothing of the cases.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from logitlab.files import digest
from logitlab.model.results import NOT_ANSWERED
from logitlab.questions import tables
from logitlab.questions.compare import as_numbers
from logitlab.questions.faults import Fault
from logitlab.questions.question import Case, Question, Result, Variable

_FACTS = {
    Fault.RAISED: "`{}` raised an error. Does it take all that it needs from its arguments?",
    Fault.TYPE: "`{}` returned the wrong type of value.",
    Fault.SHAPE: "`{}` returned a result of the wrong shape.",
    Fault.VALUES: "`{}` returned the wrong values. {}",
}


def diagnose(
    question: Question, results: list[Result], faults: list[Fault | None]
) -> tuple[str, str]:
    """The name of the mistake and its hint; or no name, and the plain facts."""
    name = question.name
    if all(isinstance(result.error, NotImplementedError) for result in results):
        return NOT_ANSWERED, (
            f"`{name}` still raises `NotImplementedError`. Replace that line with your answer."
        )
    for mistake in question.mistakes:
        known = question.behaviour(mistake.answer)
        if not any(map(question.fault, results, known)):
            return mistake.name, mistake.hint
    fault = next(fault for fault in Fault if fault in faults)
    if isinstance(question, Variable):
        advice = f" {question.advice}" if fault is Fault.VALUES else ""
        return "", f"`{name}` has the wrong {fault}.{advice}"
    if all(result.value is None and not result.error for result in results):
        return "nothing returned", f"`{name}` returns nothing. Does it end with a `return`?"
    if _is_constant(question, results):
        return "typed-in value", (
            f"`{name}` returns the same thing whatever it is given. Compute it from the arguments."
        )
    if _needs_one_size(question.cases, faults):
        return "fixed size", (
            f"`{name}` is right for inputs of one size only. Is a number of rows or columns "
            "written into it, or taken from a variable outside it?"
        )
    return "", _FACTS[fault].format(name, question.advice)


def _is_constant(question: Question, results: list[Result]) -> bool:
    def all_alike(group: list[Result]) -> bool:
        return not any(r.error or question.fault(r, group[0]) for r in group)

    numbers = as_numbers(results[0].value)
    is_broken = numbers is not None and not (np.isfinite(numbers).all() and numbers.any())
    return all_alike(results) and not is_broken and not all_alike(question.expected)


def _needs_one_size(cases: list[Case], faults: list[Fault | None]) -> bool:
    passed = {position for position, fault in enumerate(faults) if not fault}
    groups: dict[tuple[str, int, int], set[int]] = {}
    for position, case in enumerate(cases):
        for size in _sizes(case):
            groups.setdefault(size, set()).add(position)
    return len(passed) > 1 and passed in groups.values()


def _sizes(case: Case) -> Iterator[tuple[str, int, int]]:
    for name, value in case.items():
        if isinstance(value, np.ndarray):
            # Many a wrong formula is right when a size is 1, so that size says nothing.
            yield from ((name, axis, size) for axis, size in enumerate(value.shape) if size > 1)


def signature(results: list[Result]) -> str:
    """A hash that is equal for answers that behave alike."""
    return digest(*(type(r.error).__name__ if r.error else _rounded(r.value) for r in results))[:12]


def _rounded(value: Any) -> str:
    if (numbers := as_numbers(value)) is not None:
        return " ".join(f"{x + 0.0:.4g}" for x in numbers.ravel()[:500].round(9))
    if tables.is_frame(value) or tables.is_series(value):
        return tables.show_table(value)
    if isinstance(value, tuple | list | dict):
        parts = list(value.values() if isinstance(value, dict) else value)[:20]
        return "; ".join(map(_rounded, parts))
    return value[:500] if isinstance(value, str) else type(value).__name__
