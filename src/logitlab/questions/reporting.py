"""Turning a wrong answer into a finding: its cause, and an example on which it goes wrong."""

import difflib
import functools
import itertools
from collections.abc import Iterator

from logitlab.model.results import NOT_ANSWERED, Finding, Obstacle
from logitlab.questions.diagnose import diagnose, facts, signature
from logitlab.questions.errors import meaning
from logitlab.questions.examples import error_text, example_text
from logitlab.questions.hosts import quietly
from logitlab.questions.question import Case, Diagnosis, Question, Result, Variable
from logitlab.questions.sizes import sizes_of, variations
from logitlab.questions.trials import Trial, Trials
from logitlab.wire.failures import describe

CHANGES_ITS_ARGUMENT = "changes its argument"
NOT_JUDGED = "not judged"
_MAX_SEARCH = 60


class Reporter:
    def __init__(self, trials: Trials) -> None:
        self._trials, self._host = trials, trials.host
        self._wrong: dict[str, Finding] = {}
        self._reported: dict[tuple[str, str], Finding] = {}

    def wrong(self, question: Question) -> Finding:
        """The finding for an answer that fails a hidden case."""
        if question.name not in self._wrong:
            trial, behaviour = self._trials.of(question), ""
            diagnosis = Diagnosis("", f"`{question.name}` returned something unusable.")
            if trial.stops:
                hint = str(stop := trial.stops[0])
                if stop.obstacle is Obstacle.TIME:
                    hint += f" Does every loop in `{question.name}` come to an end?"
                diagnosis = Diagnosis("did not finish", hint)
            elif trial.absence:
                diagnosis = Diagnosis("not defined", f"`{question.answer}` is not defined.")
            else:
                with self._host.trying({}, []):  # A result may be an object of the student's.
                    behaviour = signature(trial.results)
                    diagnosis = diagnose(
                        question, trial.results, lambda c: self._retry(question, c)
                    )
            if diagnosis.name != NOT_ANSWERED and (other := self._trials.obscured_by(question)):
                hint = f"`{question.name}` cannot be tested while `{other.name}` is wrong."
                diagnosis, behaviour = Diagnosis(NOT_JUDGED, f"{hint} A marker will look."), ""
            self._wrong[question.name] = self.report(question, diagnosis, behaviour)
        return self._wrong[question.name]

    def _retry(self, question: Question, cases: list[Case]) -> list[Result]:
        stand_ins = self._trials.of(question).stand_ins
        return self._trials.attempt(question, stand_ins, cases, []).results

    def report(self, question: Question, diagnosis: Diagnosis, behaviour: str = "") -> Finding:
        if (question.name, diagnosis.name) not in self._reported:
            finding = Finding(question.name, diagnosis.name, diagnosis.hint, "", behaviour)
            finding.share = diagnosis.share
            if self._host.wants_cases:
                finding.cases = list(self._failing_cases(question, finding))
            self._reported[question.name, diagnosis.name] = finding
            if diagnosis.name == NOT_ANSWERED:
                with quietly():
                    finding.example = example_text(question, *next(_small_inputs(question)), None)
            add_example = functools.partial(self._illustrate, question, finding)
            is_worth_running = diagnosis.name not in (NOT_ANSWERED, NOT_JUDGED)
            self._host.report(finding, add_example if is_worth_running else None)
        return self._reported[question.name, diagnosis.name]

    def _failing_cases(self, question: Question, finding: Finding) -> Iterator[str]:
        """For staff only."""
        trial = self._trials.of(question)
        for aspect, positions in question.aspects.items() if trial.results else ():
            for at in positions:
                if _shows(finding, trial, at):
                    case, expected = question.cases[at], question.expected[at]
                    text = example_text(question, case, expected, trial.results[at], in_full=True)
                    yield f"Case {at + 1} of {len(question.cases)} ({aspect})\n{text}"

    def _illustrate(self, question: Question, finding: Finding) -> None:
        """Add the first small input on which the answer goes wrong, and what its error means."""
        judged = self._trials.of(question)
        with quietly():
            for case, expected in itertools.islice(_small_inputs(question), _MAX_SEARCH):
                trial = self._trials.attempt(question, judged.stand_ins, [case], [expected])
                if trial.results and not _shows(finding, trial, 0):
                    continue
                with self._host.trying({}, []):
                    self._describe(question, finding, trial, case, expected)
                return

    def _describe(
        self, question: Question, finding: Finding, trial: Trial, case: Case, expected: Result
    ) -> None:
        actual = trial.results[0] if trial.results else None
        error = actual.error if actual else trial.absence
        finding.example = example_text(question, case, expected, actual)
        if isinstance(trial.absence, SyntaxError):
            finding.example, finding.mistake, finding.hint = error_text(trial.absence), "", ""
        elif trial.absence:
            self._suggest_name(question, finding)
            return
        is_unnamed = finding.behaviour and not finding.mistake
        if actual and trial.faults[0] and is_unnamed and not isinstance(question, Variable):
            finding.hint = facts(question, trial.faults[0])  # The words must fit the example.
        if error and not finding.mistake:
            kind, _, message, frames = describe(error)
            is_theirs = frames or hasattr(error, "notebook_frames")
            cause, text = meaning(kind, message) if is_theirs else ("", "")
            if cause:
                finding.mistake, finding.hint = cause, f"`{question.name}` fails. {text}"

    def _suggest_name(self, question: Question, finding: Finding) -> None:
        asked = {other.answer for other in self._trials.questions.values()}
        names = {n.lower(): n for n in self._host.names() if n not in asked and len(n) < 80}
        wanted = question.answer.lower()
        longer = [name for name in names if all(word in name for word in wanted.split("_"))]
        if close := difflib.get_close_matches(wanted, names, 1, 0.7) or longer:
            finding.mistake = "misspelt name"
            finding.hint += f" You defined `{names[close[0]]}`: the name must match exactly."


def _shows(finding: Finding, trial: Trial, at: int) -> bool:
    is_about_arguments = finding.mistake == CHANGES_ITS_ARGUMENT
    return bool(trial.results[at].changed if is_about_arguments else trial.faults[at])


def _small_inputs(question: Question) -> Iterator[tuple[Case, Result]]:
    """The listed examples, and then variations on them that the key can answer."""
    for case in question.examples:
        yield case, question.attempt(question.key, case)
    for case in variations(question.examples, sizes_of(question.cases)):
        expected = question.attempt(question.key, case)
        if not expected.error and question.is_clear(case, expected):
            yield case, expected
