"""Trying a student's answers, each as if the earlier ones were right."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from logitlab.grading.process import Stopped
from logitlab.questions.faults import Fault
from logitlab.questions.forms import in_their_form
from logitlab.questions.hosts import TestHost
from logitlab.questions.question import Case, Question, Result

StandIns = dict[str, Callable[..., Any]]


@dataclass
class Trial:
    """An answer's results on some cases. There are none if it is missing or had to be stopped."""

    stand_ins: StandIns
    results: list[Result] = field(default_factory=list)
    faults: list[Fault | None] = field(default_factory=list)
    stops: list[Stopped] = field(default_factory=list)
    absence: Exception | None = None
    """Why there is no such answer: a `NameError`, or the `SyntaxError` that spoilt it."""

    @property
    def changed(self) -> list[str]:
        return list(dict.fromkeys(name for result in self.results for name in result.changed))

    @property
    def merit(self) -> tuple[int, bool]:
        return self.faults.count(None), not self.changed

    @property
    def is_right(self) -> bool:
        return bool(self.results) and not any(self.faults) and not self.changed

    def is_stub_of(self, question: Question) -> bool:
        """Whether each case ends in the answer's own `raise NotImplementedError`."""
        errors = [result.error for result in self.results]
        if not all(isinstance(error, NotImplementedError) for error in errors):
            return False
        frames = [getattr(error, "notebook_frames", None) for error in errors]
        return all(each and each[-1][0] == question.name for each in frames)


class Trials:
    def __init__(self, questions: dict[str, Question], host: TestHost) -> None:
        self.questions, self.host = questions, host
        self._trials: dict[str, Trial] = {}
        self._suited: dict[tuple[object, str], bool] = {}

    def of(self, question: Question) -> Trial:
        """The answer on the hidden cases, with whichever stand-ins suit it best."""
        if question.name not in self._trials:
            best: Trial | None = None
            for stand_ins in self._choices(question):
                trial = self.attempt(question, stand_ins, question.cases, question.expected)
                best = trial if best is None or trial.merit > best.merit else best
                if best.is_right or best.stops or best.absence or best.is_stub_of(question):
                    break
            assert best is not None
            self._trials[question.name] = best
        return self._trials[question.name]

    def obscured_by(self, question: Question) -> Question | None:
        """A wrong earlier answer whose stand-in may be what this one fails on."""
        for other in self._earlier(question):
            if self.of(question).results and not (self.of(other).is_right or self._suits(other)):
                return other
        return None

    def _suits(self, question: Question) -> bool:
        """Asked once, however many later questions fail."""
        key = question.stand_in_suits, question.answer
        if question.stand_in_suits and key not in self._suited:
            self._suited[key] = False
            with self.host.trying({}, []), contextlib.suppress(Exception):
                self._suited[key] = question.stand_in_suits(self.host.lookup(question.answer))
        return self._suited.get(key, True)

    def _earlier(self, question: Question) -> list[Question]:
        """Those that have a stand-in."""
        everything = list(self.questions.values())
        return [other for other in everything[: everything.index(question)] if other.stand_in]

    def _choices(self, question: Question) -> Iterator[StandIns]:
        """Keys for the wrong earlier answers; those in the student's own forms; none; and all.

        The last is for an earlier answer that was accepted, but is not exact or not always right.
        """
        earlier = self._earlier(question)
        wrong = [other for other in earlier if not self.of(other).is_right]
        usual = self._stand_ins(question, wrong, in_own_forms=False)
        yield usual
        reformed = self._stand_ins(question, wrong, in_own_forms=True)
        if any(function is not usual[name] for name, function in reformed.items()):
            yield reformed
        if usual and not any(self.of(other).stops for other in wrong):
            yield {}
        suspects = [other for other in earlier if other in wrong or not other.is_exact]
        everything = self._stand_ins(question, suspects, in_own_forms=True)
        if everything.keys() != usual.keys() and self.host.may_call(question.answer, everything):
            yield everything
            plain = self._stand_ins(question, suspects, in_own_forms=False)
            if any(function is not everything[name] for name, function in plain.items()):
                yield plain

    def _stand_ins(
        self, question: Question, others: list[Question], in_own_forms: bool
    ) -> StandIns:
        found = {name: f for other in others for name, f in other.stand_in.items()}
        for other in others if in_own_forms else ():
            if found.get(other.answer) is other.key:
                found[other.answer] = in_their_form(
                    other.key, self.of(other).results, other.expected
                )
        return {
            n: f for n, f in found.items() if n != question.answer and n not in question.stand_in
        }

    def attempt(
        self, question: Question, stand_ins: StandIns, cases: list[Case], expected: list[Result]
    ) -> Trial:
        for _ in range(2):  # A stop before the first call is not this answer's doing.
            trial, is_called = Trial(stand_ins), False
            with self.host.trying(stand_ins, trial.stops):
                try:
                    answer = self.host.lookup(question.answer)
                except Exception as error:
                    trial.absence = error
                    return trial
                is_called = True
                results = question.attempts(answer, cases)
                trial.faults = list(map(question.fault, results, expected))
                trial.results = results
            if is_called:
                break
        return Trial(stand_ins, stops=trial.stops) if trial.stops else trial
