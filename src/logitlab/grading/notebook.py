"""Grading one notebook: its runs, its scores, and what its student may be shown."""

import contextlib
from collections.abc import Callable

from logitlab.grading.compose import compose
from logitlab.grading.execute import Run, execute
from logitlab.grading.judge import Judge
from logitlab.grading.outputs import Outputs
from logitlab.grading.pictures import Painter
from logitlab.grading.process import Exhausted, StudentProcess
from logitlab.grading.rigging import Controls
from logitlab.grading.scores import plain_finding, score_of
from logitlab.model.assignment import Role, Slot, Template, has_code
from logitlab.model.results import GradedNotebook, Obstacle, Remarks
from logitlab.repair.code import needs, squeezed
from logitlab.repair.rebuild import Placed, Rebuilt

Start = Callable[[], StudentProcess]

_RIGGED = (
    "The test `{}` passed, but so did a copy of it that must fail. Something in this notebook "
    "changes how results are compared or how tests run, so a marker will look."
)
_TAMPERED = "This notebook's code interfered with the grader, so a marker will look."
_REFUSED = (
    "The cell `{}` tried to use the network, another program or a file outside the assignment, "
    "which grading does not allow. A marker will look."
)
_RIVALS = (
    "`{}` is defined more than once, and the versions score differently. "
    "The last one was used until a marker decides."
)


class NotebookGrader:
    def __init__(self, template: Template, painter: Painter) -> None:
        self._template, self._painter = template, painter
        self._controls = Controls(template)
        self._may_complain: set[str] = set()
        """The tests that write to standard error even with the key."""
        self.modules: list[str] = []
        """What the key had imported by its end."""

    @property
    def needs_the_key(self) -> bool:
        """Whether it has plain tests, whose behaviour has to be learnt from the key."""
        return bool(self._controls)

    def grade(
        self, rebuilt: Rebuilt, start: Start, is_key: bool, is_tainted: bool
    ) -> tuple[GradedNotebook, dict[str, bytes]]:
        """Also returns the files that the run left, if `start` asks for them to be kept.

        With `is_tainted`, a process starts with files from one that met a hidden test.
        """
        cells = rebuilt.cells
        with contextlib.closing(start()) as process:
            judge = Judge(self._template, process)
            run = self._execute(cells, judge)
            files = process.files_left()
            if is_key:
                tests = self._tests(cells, run)
                self._may_complain = {slot.grade_id for slot, out in tests if out.complained}
                self.modules = process.modules()
            scores = self._scores(cells, run)
            remarks = self._remarks(rebuilt, run, scores)
            if is_key and self._controls:
                self._controls.calibrate(cells, process, start)
            elif passed := [name for name, score in scores.items() if score]:
                rigged = self._controls.rigged(cells, passed, process, start)
                remarks.doubts |= {name: _RIGGED.format(name) for name in sorted(rigged)}
            process.forget_secrets()
            judge.explain()
        remarks.findings[:0] = run.findings
        remarks.doubts |= self._rivals(rebuilt, scores, start)
        shown = self._shown(cells, run, start, is_tainted)
        return compose(rebuilt, run.outputs, scores, shown, remarks, self._painter), files

    def _execute(self, cells: list[Placed], judge: Judge) -> Run:
        return execute(cells, [cell.source for cell in cells], judge, self._template.answer_names)

    def _tests(self, cells: list[Placed], run: Run) -> list[tuple[Slot, Outputs]]:
        pairs = zip(cells, run.outputs, strict=True)
        return [(cell.slot, outputs) for cell, outputs in pairs if cell.slot and cell.slot.is_test]

    def _scores(self, cells: list[Placed], run: Run) -> dict[str, float]:
        return {
            slot.grade_id: score_of(slot, outputs, slot.grade_id in self._may_complain)
            for slot, outputs in self._tests(cells, run)
        }

    def _remarks(self, rebuilt: Rebuilt, run: Run, scores: dict[str, float]) -> Remarks:
        remarks = Remarks(list(rebuilt.repairs), doubts=dict(rebuilt.doubts))
        refused: dict[str, str] = {}
        for number, (cell, outputs) in enumerate(zip(rebuilt.cells, run.outputs, strict=True), 1):
            label = cell.slot.grade_id if cell.slot and cell.slot.grade_id else f"number {number}"
            if outputs.obstacle:
                remarks.obstacles[label] = outputs.obstacle
            if outputs.obstacle is Obstacle.SANDBOX and cell.slot and cell.slot.role is Role.ANSWER:
                refused |= dict.fromkeys(cell.slot.names, label)
        for slot, outputs in self._tests(rebuilt.cells, run):
            name = slot.grade_id
            if slot.is_judged or not slot.points:
                continue
            if scores[name] and Obstacle.TAMPERING in remarks.obstacles.values():
                remarks.doubts[name] = _TAMPERED
            if scores[name] < slot.points:
                finding = plain_finding(self._template.question_of(name), slot, outputs)
                remarks.findings += [finding] if finding else []
                causes = [refused[n] for n in sorted(needs(slot.cell["source"]) & refused.keys())]
                for cause in [name] * (outputs.obstacle is Obstacle.SANDBOX) + causes:
                    remarks.doubts[name] = _REFUSED.format(cause)
        return remarks

    def _rivals(self, rebuilt: Rebuilt, scores: dict[str, float], start: Start) -> dict[str, str]:
        """The tests that score differently when another definition of an answer is used."""
        doubts: dict[str, str] = {}
        for name, cells in rebuilt.other_readings:
            with contextlib.suppress(Exhausted), contextlib.closing(start()) as process:
                other = self._scores(cells, self._execute(cells, Judge(self._template, process)))
                doubts |= {t: _RIVALS.format(name) for t in scores if other[t] != scores[t]}
        return doubts

    def _shown(
        self, cells: list[Placed], run: Run, start: Start, is_tainted: bool
    ) -> dict[int, Outputs]:
        """The outputs that come from a process that had met no hidden test, by position.

        For the other cells the page has the outputs that were handed in. Those cannot explain a
        failure, so if there was one, the notebook is run that far again without its hidden tests.
        """
        hidden = (i for i, cell in enumerate(cells) if cell.slot and cell.slot.is_hidden)
        first = 0 if is_tainted else next(hidden, len(cells))
        shown = dict(enumerate(run.outputs[:first]))
        failures = [i for i in range(first, len(cells)) if _failed_openly(cells[i], run.outputs[i])]
        if failures:
            sources = [cell.released for cell in cells[: failures[-1] + 1]]
            with contextlib.suppress(Exhausted), contextlib.closing(start()) as process:
                process.forget_secrets()
                again = execute(
                    cells, sources, Judge(self._template, process), self._template.answer_names
                )
                shown |= {index: again.outputs[index] for index in failures}
        return shown


def _failed_openly(cell: Placed, outputs: Outputs) -> bool:
    """Whether a cell failed, and not in a part that was hidden below all its released code."""
    if outputs.reached_end or not has_code(cell.released):
        return False
    above = cell.source.lstrip("\n").split("\n")[: max(outputs.failed_line - 1, 0)]
    return squeezed(cell.released) not in squeezed("".join(above))
