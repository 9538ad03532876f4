"""Finding out which of the plain tests that a submission has passed were rigged."""

import contextlib
import dataclasses
from collections.abc import Callable, Collection, Iterator

from logitlab.grading.controls import runtime
from logitlab.grading.controls.helpers import Helpers
from logitlab.grading.controls.writing import Control, Visits
from logitlab.grading.outputs import Outputs
from logitlab.grading.process import Exhausted, Stopped, StudentProcess
from logitlab.grading.scores import score_of
from logitlab.kernel.cells import OWN, CellRequest
from logitlab.model.assignment import Role, SourceCell, Template
from logitlab.model.results import Obstacle
from logitlab.pysource.names import assigned
from logitlab.repair.rebuild import MergedCell

Start = Callable[[], StudentProcess]
Tests = list[tuple[SourceCell, Outputs]]


class Controls:
    """The controls of one notebook.

    They run after its last cell, where they can change no score. If the variables have moved on
    by then, so that a control cannot get as far as it should, the notebook is run once more with
    the controls in the places of their tests. So it is if a test passed while one of its helpers
    had been replaced, and then it must pass with the real one too.
    """

    def __init__(self, template: Template, editable: Collection[str]) -> None:
        answers = (cell for cell in template.cells if cell.role is Role.ANSWER and cell.is_code)
        names = frozenset().union(*(assigned(cell.key) for cell in answers))
        tests = [s for s in template.scored if s.is_test and s.points and not s.is_judged]
        self._helpers = {cell.grade_id: Helpers(template, cell, editable) for cell in tests}
        self._controls = {
            cell.grade_id: Control(cell.source, names, self._helpers[cell.grade_id].reads)
            for cell in tests
        }
        self.watched = {name: helpers.called for name, helpers in self._helpers.items()}
        self._origins: dict[str, dict[str, str]] = {}
        """For each test, where its helpers come from when the key is run."""

    def __bool__(self) -> bool:
        return bool(self._helpers)

    def calibrate(
        self, cells: list[MergedCell], tests: Tests, process: StudentProcess, start: Start
    ) -> None:
        """`process` has just run the key."""
        for original, outputs in tests:
            self._origins[original.grade_id] = {
                name: origin for name, origin in outputs.origins.items() if origin not in ("", OWN)
            }
        with contextlib.suppress(Exhausted):
            at_end = {name: self._run(name, process) for name in self._controls}
            in_place = {
                cell.original.grade_id: self._run(cell.original.grade_id, again)
                for cell, again in _rerun(cells, set(self._controls), process, start)
                if cell.original
            }
            for name, control in list(self._controls.items()):
                control.calibrate(at_end[name] or set(), in_place[name] or set())
                if None in (at_end[name], in_place[name]):
                    del self._controls[name]

    def rigged(
        self, cells: list[MergedCell], tests: Tests, process: StudentProcess, start: Start
    ) -> set[str]:
        """`process` has just run the notebook, and passed these tests."""
        found: set[str] = set()
        doubtful = {s.grade_id: outputs for s, outputs in tests if self._replaced(s, outputs)}
        names = {
            original.grade_id for original, _ in tests
        } & self._controls.keys() - doubtful.keys()
        with contextlib.suppress(Exhausted):
            visits = {name: self._run(name, process) for name in self._controls if name in names}
            found = {name for name in visits if self._is_caught(name, visits[name])}
            unsure = {
                n for n in names - found if not self._controls[n].is_complete(visits[n] or set())
            }
            for cell, again in _rerun(cells, unsure | doubtful.keys(), process, start):
                name = cell.original.grade_id if cell.original else ""
                first = doubtful.get(name)
                fails = first and not self._passes_as_written(cell, first, again)
                has_control = name in self._controls
                if fails or (has_control and self._is_caught(name, self._run(name, again))):
                    found.add(name)
        return found

    def _replaced(self, test: SourceCell, outputs: Outputs) -> list[str]:
        origins = self._origins.get(test.grade_id, {})
        return [name for name, origin in origins.items() if outputs.origins.get(name) != origin]

    def _passes_as_written(self, cell: MergedCell, first: Outputs, process: StudentProcess) -> bool:
        assert cell.original is not None
        helpers = self._helpers[cell.original.grade_id]
        process.run(CellRequest(helpers.restoring(self._replaced(cell.original, first))))
        outputs = process.new_outputs()
        process.run(dataclasses.replace(cell.request(cell.source), watched=helpers.called))
        before, now = (
            score_of(cell.original, each, may_complain=True) for each in (first, outputs)
        )
        return now >= before and not self._replaced(cell.original, outputs)

    def _is_caught(self, name: str, visits: Visits | None) -> bool:
        return visits is None or self._controls[name].is_rigged(visits)

    def _run(self, name: str, process: StudentProcess) -> Visits | None:
        """What the control found, or None if it was not run as it was written."""
        outputs = process.new_outputs()
        process.run(CellRequest(self._controls[name].source, is_test=True))
        if outputs.reached_end or outputs.obstacle is Obstacle.TAMPERING:
            return None
        if outputs.obstacle not in (None, Obstacle.SANDBOX):
            return set()
        try:
            found = process.request("take", runtime.NAME, "visits")
            return {(int(number), tuple(map(int, verdicts))) for number, verdicts in found}
        except (Exception, Stopped):
            process.unexcused.clear()
            return None


def _rerun(
    cells: list[MergedCell], names: set[str], spent: StudentProcess, start: Start
) -> Iterator[tuple[MergedCell, StudentProcess]]:
    """Run the notebook again in a new process, leaving each of these tests to the caller."""
    places = [
        i for i, cell in enumerate(cells) if cell.original and cell.original.grade_id in names
    ]
    if not places:
        return
    spent.close()
    with contextlib.closing(start()) as process:
        for index, cell in enumerate(cells[: places[-1] + 1]):
            process.new_outputs()
            if index in places:
                yield cell, process
            elif cell.is_code and not (cell.original and cell.original.is_judged):
                process.run(cell.request(cell.source))
