"""Naming a mistake by how an answer behaves. A cause is named only when it has been tested.

The hints that come from here are fixed texts, so they carry nothing of the hidden cases.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from logitlab.files import digest
from logitlab.model.results import NOT_ANSWERED
from logitlab.questions import tables
from logitlab.questions.compare import as_numbers
from logitlab.questions.faults import Fault
from logitlab.questions.question import Case, Diagnosis, Question, Result, Variable
from logitlab.questions.sizes import Size, other_value, sizes_of
from logitlab.questions.slips import find_slips

Retry = Callable[[list[Case]], list[Result]]
"""Tries the same answer on other cases. It gives no results if the answer had to be stopped."""

_FACTS = {
    Fault.RAISED: "`{}` raised an error.",
    Fault.TYPE: "`{}` returned the wrong type of value.",
    Fault.SHAPE: "`{}` returned a result of the wrong shape.",
    Fault.VALUES: "`{}` returned the wrong values. {}",
}
_NEVER_A_KNOWN_MISTAKE = (NameError, SyntaxError, ImportError, NotImplementedError)


def diagnose(question: Question, results: list[Result], retry: Retry) -> Diagnosis:
    """Name the mistake behind wrong results or, if none fits, state the plain facts."""
    name, faults = question.name, list(map(question.fault, results, question.expected))
    if all(isinstance(result.error, NotImplementedError) for result in results):
        hint = f"`{name}` still raises `NotImplementedError`. Replace that line with your answer."
        return Diagnosis(NOT_ANSWERED, hint)
    for mistake in question.mistakes:
        if _behaves_like(question, results, question.behaviour(mistake.answer)):
            return mistake.diagnosis
    fault = next((fault for fault in Fault if fault in faults), Fault.VALUES)
    if isinstance(question, Variable):
        advice = f" {question.advice}" if fault is Fault.VALUES else ""
        return Diagnosis("", f"`{name}` has the wrong {fault}.{advice}")
    if found := _does_no_work(question, results, retry) or _needs_one_size(question, faults, retry):
        return found
    slip = find_slips(question, results)
    if ignored := _ignores_an_argument(question, results, retry):
        return dataclasses.replace(ignored, share=slip.share if slip else 0)
    return slip or _loses_fractions(question, results) or Diagnosis("", facts(question, fault))


def facts(question: Question, fault: Fault) -> str:
    return _FACTS[fault].format(question.name, question.advice)


def _loses_fractions(question: Question, results: list[Result]) -> Diagnosis | None:
    wanted = [as_numbers(result.value) for result in question.expected]
    if any(array is None for array in wanted):
        return None
    cut = [Result(np.trunc(array)) for array in wanted]
    if any(map(question.fault, results, cut)) or sum(np.count_nonzero(c.value) for c in cut) < 2:
        return None
    hint = (
        f"`{question.name}` gives the right values without their fractions. Are they stored in an "
        "array of integers?"
    )
    return Diagnosis("integer array", hint, question.slip_share)


def _behaves_like(question: Question, results: list[Result], known: list[Result]) -> bool:
    """Whether the results match a known mistake's. If it always raises, the errors must match."""
    if any(isinstance(result.error, _NEVER_A_KNOWN_MISTAKE) for result in results):
        return False
    if all(result.error for result in known):
        pairs = zip(results, known, strict=True)
        return all(isinstance(ours.error, type(theirs.error)) for ours, theirs in pairs)
    return not any(map(question.fault, results, known))


def _does_no_work(question: Question, results: list[Result], retry: Retry) -> Diagnosis | None:
    def all_alike(group: list[Result]) -> bool:
        return not any(r.error or question.fault(r, group[0]) for r in group)

    name = question.name
    if any(result.error for result in results):
        return None
    if all(result.value is None for result in results):
        return Diagnosis(
            "nothing returned",
            f"`{name}` returns nothing. Does it end with a `return`, indented as part of it?",
        )
    numbers = [as_numbers(result.value) for result in results]
    if all(array is not None and not array.any() for array in numbers):
        shown = [as_numbers(result.value) for result in retry(question.examples)]
        if not any(array is None or array.any() for array in shown):
            return Diagnosis("always zero", f"`{name}` returns only zeros, on every case tried.")
        return None
    is_finite = numbers[0] is None or np.isfinite(numbers[0]).all()
    is_constant = question.is_plain_call and is_finite and all_alike(results)
    if is_constant and not all_alike(question.expected):
        hint = (
            f"`{name}` returns the same thing, or very nearly, whatever it is given. Compute it "
            "from the arguments."
        )
        return Diagnosis("typed-in value", hint)
    return None


def _needs_one_size(
    question: Question, faults: list[Fault | None], retry: Retry
) -> Diagnosis | None:
    """Detect a fixed size: wrong cases come right at that size, and right ones fail at another."""
    passed = [position for position, fault in enumerate(faults) if not fault]
    for size in sizes_of(question.cases):
        suspects = {size.values[position] for position in passed}
        # Many a wrong formula is right when a size is 1, so that size says nothing.
        if len(suspects - {1}) != 1:
            continue
        suspect = max(suspects)
        others = [i for i, fault in enumerate(faults) if fault and size.values[i] > 1]
        theirs = [i for i in passed if size.values[i] == suspect]
        at_it = _verdicts(question, size, dict.fromkeys(others, suspect), retry)
        beside_it = _verdicts(question, size, dict.fromkeys(theirs, suspect + 1), retry)
        if at_it and all(at_it) and beside_it and not any(beside_it):
            hint = (
                f"`{question.name}` is right only when {size.words} has one particular value. Is "
                "that number written into it, or taken from a variable outside it?"
            )
            return Diagnosis("fixed size", hint, question.slip_share / 2)
    return None


def _verdicts(question: Question, size: Size, wanted: dict[int, int], retry: Retry) -> list[bool]:
    """Whether the answer is right on each of these cases, once it has been given this size."""
    cases = [size.changed(question.cases[i], value - size.values[i]) for i, value in wanted.items()]
    solved = [(case, question.attempt(question.key, case)) for case in cases]
    solved = [(case, expected) for case, expected in solved if not expected.error]
    results = retry([case for case, _ in solved])
    pairs = zip(results, solved, strict=False)
    return [not question.fault(result, expected) for result, (_, expected) in pairs]


def _ignores_an_argument(
    question: Question, results: list[Result], retry: Retry
) -> Diagnosis | None:
    """Detect an argument that changes the key's result on several cases, and never the answer's."""
    if not question.is_plain_call or any(result.error for result in results):
        return None
    for name in question.cases[0]:
        changed: list[tuple[Case, Result]] = []
        for case, result, expected in zip(question.cases, results, question.expected, strict=True):
            if (value := other_value(case.get(name))) is not None:
                new = question.attempt(question.key, {**case, name: value})
                if not new.error and question.fault(new, expected):
                    changed.append(({**case, name: value}, result))
        again = retry([case for case, _ in changed]) if len(changed) >= 3 else []
        is_finite = all(_is_finite(result.value) for result in again)
        if again and is_finite and not any(map(question.fault, again, (r for _, r in changed))):
            hint = (
                f"`{question.name}` gives the same result when `{name}` is changed. Does it use "
                "that argument, or a variable from outside in its place?"
            )
            return Diagnosis(f"{name} ignored", hint)
    return None


def _is_finite(value: Any) -> bool:
    numbers = as_numbers(value)
    return numbers is None or bool(np.isfinite(numbers).all())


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
