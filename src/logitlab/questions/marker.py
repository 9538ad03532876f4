"""The calls that a hidden test cell makes."""

import functools
import re
from types import ModuleType
from typing import Any

import numpy as np

from logitlab.grading.judge.cells import JUDGE_NAME
from logitlab.model.results import Finding, Obstacle
from logitlab.questions.hosts import Kernel, TestHost, quietly
from logitlab.questions.loading import load_checks, questions_in
from logitlab.questions.question import Diagnosis, Question, Result
from logitlab.questions.reporting import CHANGES_ITS_ARGUMENT, NOT_JUDGED, Reporter
from logitlab.questions.trials import Trials
from logitlab.questions.visible_checks import rehearse

_KEPT_AS = "__marker__"
_BEYOND_THE_SANDBOX = {
    ImportError: (
        Obstacle.LIBRARY,
        "needs a library or a file of code that the grader does not have",
    ),
    PermissionError: (
        Obstacle.SANDBOX,
        "tried to use the network, another program or a file outside the assignment",
    ),
}


class Marker:
    """Judges one student's answers.

    A check raises `AssertionError` if it earns no points. Once one has found a mistake that keeps a
    share of them, it and the cell's later checks return what the cell has earned. nbgrader takes
    that as partial credit, so the cell must end with a check.
    """

    def __init__(self, checks: ModuleType, host: TestHost) -> None:
        self.checks = checks
        """The assignment's module under `checks/`, for a test cell to take inputs from."""
        self._questions, self._host = questions_in(checks), host
        self._trials = Trials(self._questions, host)
        self._reporter = Reporter(self._trials)
        self._earning: set[str] = set()

    def agrees_with_key(
        self, name: str, aspect: str = "hidden", part: int | None = None
    ) -> float | None:
        """The answer gives the key's result on every hidden case of this aspect.

        Where the result is a tuple, `part` is the position of the one item to judge.
        """
        question = self._questions[name]
        with quietly():
            finding = None if self._passes(question, aspect, part) else self._wrong(question)
        if finding is None:
            self._earning.add(name)
        return self._earned(finding)

    def gives(self, name: str, expected: Any, /, **case: Any) -> float | None:
        """The answer gives this reference value on this case."""
        question, finding = self._questions[name], None
        with quietly():
            judged = self._trials.of(question)
            trial = self._trials.attempt(question, judged.stand_ins, [case], [Result(expected)])
            stale, got = self._host.cell.stale, next(iter(trial.results), None)
            if trial.faults != [None] and stale is not None and got and not got.error:
                old, new = _as_code(expected), _as_code(got.value)
                stale.append(f"the reference value for `{name}` is {old}, but it is now {new}")
            elif trial.faults != [None]:
                missed = Diagnosis("", f"`{name}` misses a reference value.")
                is_right_so_far = judged.results and not any(judged.faults)
                finding = self._reporter.report(question, missed) if is_right_so_far else None
                finding = finding or self._wrong(question)
        return self._earned(finding)

    def leaves_arguments_alone(self, name: str) -> float | None:
        """The answer earns some other points, and changes none of its arguments."""
        question = self._questions[name]
        with quietly():
            if changed := self._trials.of(question).changed:
                hint = (
                    f"`{name}` changes its argument `{changed[0]}`, and so the caller's copy too. "
                    "A plain `=` gives an array a second name; it does not copy it."
                )
                finding = self._reporter.report(question, Diagnosis(CHANGES_ITS_ARGUMENT, hint))
            elif name in self._earning or any(self._passes(question, a) for a in question.aspects):
                return self._earned(None)
            else:
                finding = self._wrong(question)
        return self._earned(None if finding.share else finding)

    def _passes(self, question: Question, aspect: str, part: int | None = None) -> bool:
        trial = self._trials.of(question)
        if not trial.results:
            return False
        wrong = [i for i in question.aspects[aspect] if trial.faults[i]]
        return all(
            part is not None
            and not question.fault(trial.results[i].part(part), question.expected[i].part(part))
            for i in wrong
        )

    def _wrong(self, question: Question) -> Finding:
        for kind, (obstacle, cause) in _BEYOND_THE_SANDBOX.items():
            if any(isinstance(result.error, kind) for result in self._trials.of(question).results):
                self._host.cell.doubt = f"`{question.name}` {cause}. A marker will look."
                self._host.cell.obstacle = obstacle
        for stop in self._trials.of(question).stops[:1]:
            self._host.cell.obstacle = stop.obstacle
        finding = self._reporter.wrong(question)
        if finding.mistake == NOT_JUDGED:
            self._host.cell.doubt = finding.hint
        return finding

    def _earned(self, finding: Finding | None) -> float | None:
        cell = self._host.cell
        if finding:
            cell.share = min(cell.share, finding.share)
            if not (cell.share and cell.points and cell.ends_with(_CHECKS)):
                raise AssertionError(f"{finding.hint}\n{finding.example}".strip())
        return None if cell.share == 1 else round(cell.share * cell.points, 2)


_CHECKS = ("agrees_with_key", "gives", "leaves_arguments_alone")


def _as_code(value: Any) -> str:
    text = repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)
    return re.sub(r"\d+\.\d{7,}(?![\de])", lambda match: f"{float(match[0]):.6f}", text)


def marker(assignment: str, namespace: dict[str, Any]) -> Marker:
    """The marker for this notebook. Call it as `marker("ps1", globals())`."""
    judge = namespace.get(JUDGE_NAME)
    if judge:
        state = judge.cells_run
    else:
        state = [id(value) for value in namespace.values() if _is_from_notebook(value)]
    kept = namespace.get(_KEPT_AS)
    # Results are kept from one test cell to the next, unless the answers may have changed.
    if kept is None or kept[0] != state:
        checks = load_checks(assignment, fresh=judge is None)
        alive = [value for value in namespace.values() if _is_from_notebook(value)]
        kept = namespace[_KEPT_AS] = state, Marker(checks, judge or Kernel(namespace)), alive
        if judge:
            judge.rehearse = functools.partial(rehearse, questions_in(checks))
    found: Marker = kept[1]
    return found


def _is_from_notebook(value: Any) -> bool:
    return callable(value) and getattr(value, "__module__", None) == "__main__"
