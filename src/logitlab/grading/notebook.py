"""Grading one notebook: its runs, its scores, and what its student may be shown."""

import contextlib
import functools
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from logitlab.grading.compose import compose
from logitlab.grading.controls.run import Controls, Start
from logitlab.grading.execute import Run, execute
from logitlab.grading.judge.cells import Judge
from logitlab.grading.outputs import Outputs
from logitlab.grading.pictures import PlotRenderer
from logitlab.grading.process import Exhausted, StudentProcess
from logitlab.grading.scores import plain_finding, score_of
from logitlab.kernel.cells import Pinning
from logitlab.model.assignment import Role, SourceCell, Template, has_code
from logitlab.model.results import CheckedMistake, GradedNotebook, Obstacle, Remarks, Task
from logitlab.pysource.names import needs, squeezed
from logitlab.repair.names import is_disturbed, takes_a_given_name, without_alterations
from logitlab.repair.rebuild import MergedCell, MergedNotebook

_RIGGED = (
    "The test `{}` passed, but something in this notebook changes how it compares results or how "
    "it runs, so a marker will look."
)
_TAMPERED = "This notebook's code interfered with the grader, so a marker will look."
_REFUSED = (
    "The cell `{}` tried to use the network, another program or a file outside the assignment, "
    "which grading does not allow. A marker will look."
)
_RIVALS = (
    "`{}` is defined more than once, and the versions score differently. "
    "A marker will decide which counts."
)
_TWICE = "`{}` is defined more than once. Delete the version that you do not mean."
_AS_IT_STOOD = (
    "Another cell changes something that `{}` uses, so it was judged as it stood in its own cell."
)
_LACKING = "The test `{}` failed for want of a library or a file of code. A marker will look."


@dataclass
class Reading:
    """One run of a notebook, and what it comes to."""

    run: Run
    scores: dict[str, float]
    remarks: Remarks
    files: dict[str, bytes]
    """What the code wrote, if there is a later notebook to find it."""
    rehearsal: list[CheckedMistake] = field(default_factory=list)


def _pinned(start: Start, pinning: Pinning) -> StudentProcess:
    process = start()
    process.pinning = pinning
    return process


class NotebookGrader:
    def __init__(
        self, template: Template, renderer: PlotRenderer, editable: Collection[str]
    ) -> None:
        self._template, self._renderer = template, renderer
        self._controls = Controls(template, editable)
        self._may_complain: set[str] = set()
        """The tests that write to standard error even with the key."""
        self.modules: list[str] = []
        """What the key had imported by its end."""

    @property
    def needs_the_key(self) -> bool:
        """Whether it has plain tests, whose behaviour has to be learnt from the key."""
        return bool(self._controls)

    def grade(
        self, merged: MergedNotebook, start: Start, task: Task, is_key: bool, is_tainted: bool
    ) -> tuple[GradedNotebook, Reading]:
        """With `is_tainted`, a process starts with files from one that met a hidden test."""
        cells = merged.cells
        reading = self._read(merged, start, task, is_key)
        rivals = self._rivals(merged, reading.scores, start)
        shown = self._shown(cells, reading.run, start, is_tainted)
        for other, pinning in () if is_key else self._other_readings(merged, reading):
            with contextlib.suppress(Exhausted):
                again = functools.partial(_pinned, start, pinning)
                self._take_the_better(cells, reading, self._read(other, again, task, is_key=False))
        reading.remarks.doubts |= rivals
        outputs, scores = reading.run.outputs, reading.scores
        return compose(merged, outputs, scores, shown, reading.remarks, self._renderer), reading

    def _other_readings(
        self, merged: MergedNotebook, reading: Reading
    ) -> Iterator[tuple[MergedNotebook, Pinning]]:
        """While points are lost: each way to run the answers as they stood that may differ."""

        def has_lost() -> bool:
            return any(reading.scores[s.grade_id] < (s.points or 0) for s in self._slots())

        cells, answers = merged.cells, self._template.answer_names
        if has_lost() and is_disturbed(cells, answers):
            yield merged, Pinning.SHARED
        if has_lost() and takes_a_given_name(cells, answers):
            yield merged, Pinning.PRIVATE
        if has_lost() and (unaltered := without_alterations(cells, answers)):
            yield replace(merged, cells=unaltered), Pinning.SHARED

    def _read(self, merged: MergedNotebook, start: Start, task: Task, is_key: bool) -> Reading:
        cells = merged.cells
        with contextlib.closing(start()) as process:
            judge = Judge(self._template, process, task)
            run = self._execute(cells, judge)
            if is_key:
                tests = self._tests(cells, run)
                self._may_complain = {cell.grade_id for cell, out in tests if out.complained}
                self.modules = process.modules()
            scores = self._scores(cells, run)
            reading = Reading(run, scores, self._remarks(merged, run, scores), process.files_left())
            if task is Task.REHEARSE:
                reading.rehearsal = judge.rehearse(self._template, judge.run_with)
            if is_key and self._controls:
                self._controls.calibrate(cells, self._tests(cells, run), process, start)
            elif passed := [test for test in self._tests(cells, run) if scores[test[0].grade_id]]:
                rigged = self._controls.rigged(cells, passed, process, start)
                reading.remarks.doubts |= {name: _RIGGED.format(name) for name in sorted(rigged)}
            process.forget_secrets()
            judge.explain()
        reading.remarks.findings[:0] = run.findings
        return reading

    def _take_the_better(self, cells: list[MergedCell], first: Reading, pinned: Reading) -> None:
        """Give `first` each question on which the answers, as they stood, do at least as well."""
        for question, originals in self._template.questions.items():
            names = [original.grade_id for original in originals if original.is_test]
            before, after = (sum(r.scores[name] for name in names) for r in (first, pinned))
            if after < before or (after == before and not any(s.is_judged for s in originals)):
                continue
            for index, cell in enumerate(cells):
                if cell.original and cell.original.grade_id in names:
                    first.run.outputs[index] = pinned.run.outputs[index]
            for name in names:
                first.scores[name] = pinned.scores[name]
                first.remarks.doubts.pop(name, None)
            first.remarks.doubts |= {n: d for n, d in pinned.remarks.doubts.items() if n in names}
            kept = [f for f in first.remarks.findings if f.question != question]
            first.remarks.findings = kept + [
                f for f in pinned.remarks.findings if f.question == question
            ]
            if after > before:
                first.remarks.repairs.append(_AS_IT_STOOD.format(question))

    def _slots(self) -> list[SourceCell]:
        return [cell for cell in self._template.scored if cell.is_test]

    def _execute(self, cells: list[MergedCell], judge: Judge) -> Run:
        sources = [cell.source for cell in cells]
        return execute(cells, sources, judge, self._template.answer_names, self._controls.watched)

    def _tests(self, cells: list[MergedCell], run: Run) -> list[tuple[SourceCell, Outputs]]:
        pairs = zip(cells, run.outputs, strict=True)
        return [
            (cell.original, outputs)
            for cell, outputs in pairs
            if cell.original and cell.original.is_test
        ]

    def _scores(self, cells: list[MergedCell], run: Run) -> dict[str, float]:
        return {
            cell.grade_id: score_of(cell, outputs, cell.grade_id in self._may_complain)
            for cell, outputs in self._tests(cells, run)
        }

    def _remarks(self, merged: MergedNotebook, run: Run, scores: dict[str, float]) -> Remarks:
        remarks = Remarks(list(merged.repairs), doubts=dict(merged.doubts))
        twice = (_TWICE.format(name) for name, _ in merged.other_readings)
        remarks.cautions = list(dict.fromkeys(filter(None, [*merged.doubts.values(), *twice])))
        remarks.is_missing = merged.is_missing
        refused: dict[str, str] = {}
        for number, (cell, outputs) in enumerate(zip(merged.cells, run.outputs, strict=True), 1):
            label = (
                cell.original.grade_id
                if cell.original and cell.original.grade_id
                else f"number {number}"
            )
            if outputs.obstacle:
                remarks.obstacles[label] = outputs.obstacle
            if (
                outputs.obstacle is Obstacle.SANDBOX
                and cell.original
                and cell.original.role is Role.ANSWER
            ):
                refused |= dict.fromkeys(cell.original.names, label)
        for original, outputs in self._tests(merged.cells, run):
            name = original.grade_id
            if outputs.doubt and original.points:
                remarks.doubts[name] = outputs.doubt
            if original.is_judged or not original.points:
                continue
            if scores[name] and Obstacle.TAMPERING in remarks.obstacles.values():
                remarks.doubts[name] = _TAMPERED
            if scores[name] < original.points:
                finding = plain_finding(self._template.question_of(name), original, outputs)
                remarks.findings += [finding] if finding else []
                if outputs.obstacle is Obstacle.LIBRARY:
                    remarks.doubts[name] = _LACKING.format(name)
                causes = [refused[n] for n in sorted(needs(original.source) & refused.keys())]
                if causes or outputs.obstacle is Obstacle.SANDBOX:
                    remarks.doubts[name] = _REFUSED.format(causes[-1] if causes else name)
        return remarks

    def _rivals(
        self, merged: MergedNotebook, scores: dict[str, float], start: Start
    ) -> dict[str, str]:
        """The tests that score differently when another definition of an answer is used."""
        doubts: dict[str, str] = {}
        for name, cells in merged.other_readings:
            with contextlib.suppress(Exhausted), contextlib.closing(start()) as process:
                other = self._scores(cells, self._execute(cells, Judge(self._template, process)))
                doubts |= {t: _RIVALS.format(name) for t in scores if other[t] != scores[t]}
        return doubts

    def _shown(
        self, cells: list[MergedCell], run: Run, start: Start, is_tainted: bool
    ) -> dict[int, Outputs]:
        """The outputs that come from a process that had met no hidden test, by position.

        For the other cells the page has the outputs that were handed in. Those cannot explain a
        failure, so if there was one, the notebook is run that far again without its hidden tests.
        """
        hidden = (i for i, cell in enumerate(cells) if cell.original and cell.original.is_hidden)
        first = 0 if is_tainted else next(hidden, len(cells))
        shown = dict(enumerate(run.outputs[:first]))
        failures = [i for i in range(first, len(cells)) if _failed_openly(cells[i], run.outputs[i])]
        if failures:
            sources = [cell.released for cell in cells[: failures[-1] + 1]]
            with contextlib.suppress(Exhausted), contextlib.closing(start()) as process:
                process.forget_secrets()
                again = execute(
                    cells, sources, Judge(self._template, process), self._template.answer_names, {}
                )
                shown |= {index: again.outputs[index] for index in failures}
        return shown


def _failed_openly(cell: MergedCell, outputs: Outputs) -> bool:
    """Whether a cell failed, and not in a part that was hidden below all its released code."""
    if outputs.reached_end or not has_code(cell.released):
        return False
    above = cell.source.lstrip("\n").split("\n")[: max(outputs.failed_line - 1, 0)]
    return squeezed(cell.released) not in squeezed("".join(above))
