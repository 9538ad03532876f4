"""The calls that a hidden test cell makes."""

import difflib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from logitlab.grading.judge import JUDGE_NAME
from logitlab.model.results import Finding
from logitlab.questions.diagnose import diagnose, signature
from logitlab.questions.explain import example_text
from logitlab.questions.faults import Fault
from logitlab.questions.forms import in_their_form
from logitlab.questions.loading import load_checks, questions_in
from logitlab.questions.question import Case, Question, Result
from logitlab.questions.venue import Kernel, Venue, quietly

StandIns = dict[str, Callable[..., Any]]
_KEPT_AS = "__marker__"


@dataclass
class _Trial:
    """An answer's results on some cases. There are none if it is missing or had to be stopped."""

    stand_ins: StandIns
    results: list[Result] = field(default_factory=list)
    faults: list[Fault | None] = field(default_factory=list)
    stops: list[str] = field(default_factory=list)

    @property
    def changed(self) -> list[str]:
        return list(dict.fromkeys(name for result in self.results for name in result.changed))

    @property
    def merit(self) -> tuple[int, bool]:
        return self.faults.count(None), not self.changed

    @property
    def is_right(self) -> bool:
        return bool(self.results) and not any(self.faults) and not self.changed


class Marker:
    """Judges one student's answers. Each check raises `AssertionError` if it earns no points."""

    def __init__(self, checks: ModuleType, venue: Venue) -> None:
        self.checks = checks
        """The assignment's module under `checks/`, for a test cell to take inputs from."""
        self._questions, self._venue = questions_in(checks), venue
        self._trials: dict[str, _Trial] = {}
        self._earning: set[str] = set()
        self._reported: dict[tuple[str, str], Finding] = {}

    def agrees_with_key(self, name: str, aspect: str = "hidden", part: int | None = None) -> None:
        """The answer gives the key's result on every hidden case of this aspect.

        Where the result is a tuple, `part` is the position of the one item to judge.
        """
        question = self._questions[name]
        with quietly():
            if self._passes(question, aspect, part):
                self._earning.add(name)
                return
            finding = self._report_wrong(question)
        raise _failure(finding)

    def gives(self, name: str, expected: Any, /, **case: Any) -> None:
        """The answer gives this reference value on this case."""
        question = self._questions[name]
        with quietly():
            stand_ins = self._trial(question).stand_ins
            trial = self._try(question, stand_ins, [case], [Result(expected)])
            if trial.faults == [None]:
                return
            finding = self._report(question, "", f"`{name}` misses a reference value.")
        raise _failure(finding)

    def leaves_arguments_alone(self, name: str) -> None:
        """The answer earns points for some aspect, and changes none of its arguments."""
        question = self._questions[name]
        with quietly():
            if changed := self._trial(question).changed:
                hint = (
                    f"`{name}` changes its argument `{changed[0]}`, and so the caller's copy too. "
                    "A plain `=` gives an array a second name; it does not copy it."
                )
                finding = self._report(question, "changes its argument", hint)
            elif name in self._earning or any(self._passes(question, a) for a in question.aspects):
                return
            else:
                finding = self._report_wrong(question)
        raise _failure(finding)

    def _passes(self, question: Question, aspect: str, part: int | None = None) -> bool:
        trial = self._trial(question)
        if not trial.results:
            return False
        wrong = [i for i in question.aspects[aspect] if trial.faults[i]]
        return all(
            part is not None
            and not question.fault(trial.results[i].part(part), question.expected[i].part(part))
            for i in wrong
        )

    def _trial(self, question: Question) -> _Trial:
        """Judge an answer as if the earlier ones were right, or as they are if that does better."""
        if question.name not in self._trials:
            names = list(self._questions)
            earlier = [self._questions[name] for name in names[: names.index(question.name)]]
            wrong = [q for q in earlier if q.stand_in and not self._trial(q).is_right]
            stand_ins = {name: f for q in wrong for name, f in q.stand_in.items()}
            for name in (question.answer, *question.stand_in):
                stand_ins.pop(name, None)
            trial = self._try(question, stand_ins, question.cases, question.expected)
            for other in self._other_stand_ins(stand_ins, wrong):
                if not (trial.is_right or trial.stops):
                    again = self._try(question, other, question.cases, question.expected)
                    trial = max(trial, again, key=lambda t: t.merit)
            self._trials[question.name] = trial
        return self._trials[question.name]

    def _other_stand_ins(self, stand_ins: StandIns, wrong: list[Question]) -> Iterator[StandIns]:
        """The same ones in the student's own forms, and then none, unless an answer hangs."""
        reformed = {
            q.answer: in_their_form(q.key, self._trial(q).results, q.expected)
            for q in wrong
            if stand_ins.get(q.answer) is q.key
        }
        if any(function is not stand_ins[name] for name, function in reformed.items()):
            yield stand_ins | reformed
        if stand_ins and not any(self._trial(q).stops for q in wrong):
            yield {}

    def _try(
        self, question: Question, stand_ins: StandIns, cases: list[Case], expected: list[Result]
    ) -> _Trial:
        trial = _Trial(stand_ins)
        with self._venue.trying(stand_ins, trial.stops):
            try:
                answer = self._venue.lookup(question.answer)
            except Exception:
                return trial
            results = [question.attempt(answer, case) for case in cases]
            trial.faults = list(map(question.fault, results, expected))
            trial.results = results
        return _Trial(stand_ins, stops=trial.stops) if trial.stops else trial

    def _report_wrong(self, question: Question) -> Finding:
        trial = self._trial(question)
        if trial.stops:
            hint = f"{trial.stops[0]} Does every loop in `{question.name}` come to an end?"
            return self._report(question, "did not finish", hint)
        if not trial.results:
            return self._report(question, "not defined", f"`{question.answer}` is not defined.")
        mistake, hint, behaviour = "", f"`{question.name}` returned something unusable.", ""
        with self._venue.trying({}, []):  # A result may be an object in the student's process.
            mistake, hint = diagnose(question, trial.results, trial.faults)
            behaviour = signature(trial.results)
        return self._report(question, mistake, hint, behaviour)

    def _report(self, question: Question, mistake: str, hint: str, behaviour: str = "") -> Finding:
        if (question.name, mistake) not in self._reported:
            finding = Finding(question.name, mistake, hint, behaviour=behaviour)
            self._reported[question.name, mistake] = finding
            self._venue.findings.append(finding)
            self._venue.when_safe(lambda: self._explain(question, finding))
        return self._reported[question.name, mistake]

    def _explain(self, question: Question, finding: Finding) -> None:
        """Add the first example on which the answer goes wrong."""
        judged = self._trial(question)
        with quietly():
            expected = [question.attempt(question.key, case) for case in question.examples]
            finding.example = example_text(question, question.examples[0], expected[0], None)
            if judged.stops:
                return
            trial = self._try(question, judged.stand_ins, question.examples, expected)
            with self._venue.trying({}, []):
                if finding.mistake == "not defined":
                    self._suggest_name(question, finding)
                if not trial.results:
                    return
                is_about_arguments = finding.mistake == "changes its argument"
                signs: list[Any] = (
                    [r.changed for r in trial.results] if is_about_arguments else trial.faults
                )
                at = next((i for i, sign in enumerate(signs) if sign), 0)
                case, actual = question.examples[at], trial.results[at]
                finding.example = example_text(question, case, expected[at], actual)
                if not signs[at]:
                    finding.example += "\nThis one is right, but some of the hidden cases are not."

    def _suggest_name(self, question: Question, finding: Finding) -> None:
        asked = {q.answer for q in self._questions.values()}
        names = {n.lower(): n for n in self._venue.names() if n not in asked and len(n) < 80}
        wanted = question.answer.lower()
        longer = [name for name in names if all(word in name for word in wanted.split("_"))]
        if close := difflib.get_close_matches(wanted, names, 1, 0.7) or longer:
            finding.mistake = "misspelt name"
            finding.hint += f" You defined `{names[close[0]]}`: the name must match exactly."


def _failure(finding: Finding) -> AssertionError:
    return AssertionError(f"{finding.hint}\n{finding.example}".strip())


def marker(assignment: str, namespace: dict[str, Any]) -> Marker:
    """The marker for this notebook. Call it as `marker("ps1", globals())`."""
    judge = namespace.get(JUDGE_NAME)
    state = (
        judge.process.cells_run
        if judge
        else [value for value in namespace.values() if callable(value) and _is_from_notebook(value)]
    )
    kept = namespace.get(_KEPT_AS)
    # Results are kept from one test cell to the next, unless the answers may have changed.
    if kept is None or kept[0] != state:
        checks = load_checks(assignment, fresh=judge is None)
        kept = namespace[_KEPT_AS] = state, Marker(checks, judge or Kernel(namespace))
    found: Marker = kept[1]
    return found


def _is_from_notebook(value: Any) -> bool:
    return getattr(value, "__module__", None) == "__main__"
