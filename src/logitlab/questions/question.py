"""A question: its key, its cases and the mistakes that it knows."""

import contextlib
import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from logitlab.grading.judge.proxies import CallableProxy, call_each
from logitlab.questions import tables
from logitlab.questions.compare import Close
from logitlab.questions.faults import Fault, Mismatch

Case = Mapping[str, Any]
"""The arguments of one call, in order, under the names that feedback shows."""
AnyAnswer = TypeVar("AnyAnswer", bound=Callable[..., Any])


@dataclass(frozen=True)
class Result:
    """What an answer did with one case."""

    value: Any = None
    error: Exception | None = None
    changed: tuple[str, ...] = ()
    """The arguments that the call altered."""

    def part(self, position: int) -> "Result":
        """The same result with one item of its tuple, or with nothing if there is no such item."""
        has_it = isinstance(self.value, tuple | list) and position < len(self.value)
        return Result(self.value[position] if has_it else None, self.error)


@dataclass(frozen=True)
class Diagnosis:
    name: str
    hint: str
    share: float = 0
    """Of the points of each test that the answer fails."""


@dataclass(frozen=True)
class Mistake:
    diagnosis: Diagnosis
    answer: Callable[..., Any]

    @property
    def name(self) -> str:
        return self.diagnosis.name

    @property
    def hint(self) -> str:
        return self.diagnosis.hint


def _call(answer: Any, /, **case: Any) -> Any:
    return answer(*case.values())


class Question:
    """One thing that the student writes, judged by what it does on cases.

    Args:
        key: A right answer: a function or a class.
        examples: Small cases that feedback may show. They earn no points.
        cases: The hidden cases, or a dict of them for each aspect that has its own test cell.
        name: The question's name. By default, that of `key`.
        answer: The name that the student defines. By default, that of `key`.
        use: `use(answer, **case)` gives the result to compare, when one plain call will not do.
            It is applied alike to the key, to each known mistake and to the student's answer.
        compare: `compare(actual, expected)` raises `Mismatch` if the result is wrong.
        stand_in: What replaces a wrong answer to this question while later ones are judged, as
            `{"name": function}` or `{"Class.method": function}`. By default a function's key.
        stand_in_suits: `stand_in_suits(answer)` says whether the stand-in is sure to work with the
            rest of this answer. If not, a later question that fails goes to a marker.
        is_exact: An accepted answer is exactly right, so it never needs the stand-in.
        advice: The hint for wrong values that match no known mistake.
        describe: Says in words what `use` does, for feedback: "After `set_param`, `get_param`".
        terms: The parts whose sum is the result, as `{"the penalty": function}`. A wrong factor in
            any of them is then recognised.
        slip_share: The share of the points that a right formula with a wrong factor keeps.
    """

    def __init__(
        self,
        key: Callable[..., Any],
        *,
        examples: Sequence[Case],
        cases: Sequence[Case] | Mapping[str, Sequence[Case]],
        name: str = "",
        answer: str = "",
        use: Callable[..., Any] = _call,
        compare: Callable[[Any, Any], None] | None = None,
        stand_in: Mapping[str, Callable[..., Any]] | None = None,
        stand_in_suits: Callable[[Any], bool] | None = None,
        is_exact: bool = False,
        advice: str = "Work through the formula one term at a time.",
        describe: str = "",
        terms: Mapping[str, Callable[..., Any]] | None = None,
        slip_share: float = 0,
    ) -> None:
        self.terms, self.slip_share = dict(terms or {}), _checked_share(slip_share)
        self.is_plain_call, self.is_exact = use is _call, is_exact
        self.key, self.use, self.compare = key, use, compare or Close()
        self.name, self.answer = name or key.__name__, answer or key.__name__
        self.advice, self.describe = advice, describe
        self.examples = list(examples)
        self.cases: list[Case] = []
        self.aspects: dict[str, range] = {}
        for aspect, group in (cases if isinstance(cases, Mapping) else {"hidden": cases}).items():
            self.aspects[aspect] = range(len(self.cases), len(self.cases) + len(group))
            self.cases += group
        if not (self.examples and all(self.aspects.values())):
            raise ValueError(f"{self.name} needs an example, and a case for each aspect")
        default = {} if inspect.isclass(key) else {self.answer: key}
        self.stand_in = dict(default if stand_in is None else stand_in)
        self.stand_in_suits = stand_in_suits
        self.mistakes: list[Mistake] = []
        self._behaviours: dict[Any, list[Result]] = {}

    def mistake(
        self, hint: str, name: str = "", *, share: float = 0
    ) -> Callable[[AnyAnswer], AnyAnswer]:
        """Register a wrong answer, with the hint for students whose answer behaves like it.

        They keep this `share` of the points of each test that they fail.
        """

        def register(answer: AnyAnswer) -> AnyAnswer:
            label = name or answer.__name__.replace("_", " ")
            self.mistakes.append(Mistake(Diagnosis(label, hint, _checked_share(share)), answer))
            return answer

        return register

    def attempt(self, answer: Any, case: Case) -> Result:
        """Try an answer on its own copy of a case."""
        arguments = _copied(case)
        try:
            value, error = self.use(answer, **arguments), None
        except Exception as raised:
            value, error = None, raised
        return Result(value, error, _changed(case, arguments))

    def attempts(self, answer: Any, cases: Sequence[Case]) -> list[Result]:
        """An answer in another process gets the cases together, unless one of them fails."""
        is_uniform = len(cases) > 1 and len(set(map(len, cases))) == 1 and cases[0]
        if self.is_plain_call and is_uniform and isinstance(answer, CallableProxy):
            copies = list(map(_copied, cases))
            with contextlib.suppress(Exception):
                values = call_each(answer, [list(each.values()) for each in copies])
                triples = zip(values, cases, copies, strict=True)
                return [Result(value, None, _changed(*pair)) for value, *pair in triples]
        return [self.attempt(answer, case) for case in cases]

    def behaviour(self, answer: Callable[..., Any]) -> list[Result]:
        """The results of the key or of a known mistake on every hidden case."""
        if answer not in self._behaviours:
            self._behaviours[answer] = [self.attempt(answer, case) for case in self.cases]
        return self._behaviours[answer]

    @cached_property
    def expected(self) -> list[Result]:
        results = self.behaviour(self.key)
        for result in results:
            if result.error:
                raise RuntimeError(f"the key for {self.name} raised {result.error!r}")
        return results

    def is_clear(self, case: Case, expected: Result) -> bool:
        """Whether a made-up case is fit to show: no tie, on which a right answer might differ."""
        for nudge in (1 + 1e-9, 1 - 1e-9):
            for name, value in case.items():
                if _are_measurements(value):
                    steps = nudge ** np.arange(1, value.size + 1).reshape(value.shape)
                    if self.fault(self.attempt(self.key, {**case, name: value * steps}), expected):
                        return False
        return True

    def mismatch(self, actual: Result, expected: Result) -> Mismatch | None:
        if actual.error or expected.error:
            return None if actual.error and expected.error else Mismatch(Fault.RAISED)
        try:
            self.compare(actual.value, expected.value)
        except Mismatch as mismatch:
            return mismatch
        except Exception:  # The result was too strange even to compare.
            return Mismatch(Fault.TYPE)
        return None

    def fault(self, actual: Result, expected: Result) -> Fault | None:
        mismatch = self.mismatch(actual, expected)
        return mismatch.fault if mismatch else None


class Variable(Question):
    """A value that the student computes, such as a table or a number. Feedback never shows it.

    A known mistake is a function of no arguments that returns the wrong value.
    """

    def __init__(
        self,
        name: str,
        value: Any,
        *,
        compare: Callable[[Any, Any], None] | None = None,
        advice: str = "Check it against each sentence of the task.",
    ) -> None:
        super().__init__(
            lambda: value,
            examples=[{}],
            cases=[{}],
            name=name,
            answer=name,
            use=lambda answer: answer() if inspect.isfunction(answer) else answer,
            compare=compare,
            stand_in={},
            advice=advice,
        )


def _checked_share(share: float) -> float:
    if not 0 <= share < 1:
        raise ValueError(f"a mistake's share must be at least 0 and less than 1, not {share}")
    return share


def _are_measurements(value: Any) -> bool:
    """An array of floats that are not just labels."""
    is_floats = isinstance(value, np.ndarray) and value.dtype == float
    return is_floats and not np.isin(value, (-1, 0, 1)).all()


def _copied(case: Case) -> dict[str, Any]:
    return {n: v.copy() if isinstance(v, np.ndarray) else copy.deepcopy(v) for n, v in case.items()}


def _changed(case: Case, arguments: Case) -> tuple[str, ...]:
    return tuple(name for name in case if _differs(case[name], arguments[name]))


def _differs(before: Any, after: Any) -> bool:
    if isinstance(before, np.ndarray):
        if before.shape != after.shape or before.tobytes() == after.tobytes():
            return bool(before.shape != after.shape)
        # Adding a step and taking it away again may leave a rounding error.
        return before.dtype.kind != "f" or not np.allclose(before, after, rtol=1e-12, atol=1e-15)
    if tables.is_sparse(before):
        return before.shape != after.shape or bool((before != after).nnz)
    if tables.is_table(before):
        return not before.equals(after)
    if isinstance(before, list | tuple):
        return len(before) != len(after) or any(map(_differs, before, after))
    if isinstance(before, dict):
        return before.keys() != after.keys() or any(
            _differs(v, after[k]) for k, v in before.items()
        )
    if isinstance(before, str | int | set):
        return not isinstance(after, type(before)) or bool(before != after)
    return isinstance(before, float) and repr(before) != repr(after)
