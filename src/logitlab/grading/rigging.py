"""Running the controls of the plain tests that a submission has passed."""

import contextlib
from collections.abc import Callable

from logitlab.grading.controls import Control, Visits
from logitlab.grading.process import Exhausted, Stopped, StudentProcess
from logitlab.model.assignment import Role, Template
from logitlab.model.results import Obstacle
from logitlab.repair.code import assigned
from logitlab.repair.rebuild import Placed
from logitlab.sandbox import probes
from logitlab.sandbox.cells import CellRequest


class Controls:
    """The controls of one notebook.

    They run after its last cell, where they can change no score. If the variables have moved on
    by then, so that a control cannot get as far as it should, the notebook is run once more with
    the controls in the places of their tests.
    """

    def __init__(self, template: Template) -> None:
        answers = (slot for slot in template.slots if slot.role is Role.ANSWER and slot.is_code)
        names = frozenset().union(*(assigned(slot.key) for slot in answers))
        self._controls = {
            slot.grade_id: Control(slot.cell["source"], names)
            for slot in template.scored
            if slot.is_test and slot.points and not slot.is_judged
        }

    def __bool__(self) -> bool:
        return bool(self._controls)

    def calibrate(
        self, cells: list[Placed], process: StudentProcess, start: Callable[[], StudentProcess]
    ) -> None:
        """`process` has just run the key."""
        with contextlib.suppress(Exhausted):
            at_end = {name: self._run(name, process) for name in self._controls}
            in_place = self._run_in_place(cells, set(self._controls), process, start)
            for name, control in list(self._controls.items()):
                control.calibrate(at_end[name] or set(), in_place[name] or set())
                if None in (at_end[name], in_place[name]):
                    del self._controls[name]

    def rigged(
        self,
        cells: list[Placed],
        passed: list[str],
        process: StudentProcess,
        start: Callable[[], StudentProcess],
    ) -> set[str]:
        """Those of the `passed` tests that were rigged. `process` has just run the notebook."""
        found: set[str] = set()
        with contextlib.suppress(Exhausted):
            visits = {name: self._run(name, process) for name in passed if name in self._controls}
            found = self._caught(visits)
            unsure = {
                name
                for name in visits.keys() - found
                if not self._controls[name].is_complete(visits[name] or set())
            }
            if unsure:
                found |= self._caught(self._run_in_place(cells, unsure, process, start))
        return found

    def _caught(self, visits: dict[str, Visits | None]) -> set[str]:
        return {n for n, v in visits.items() if v is None or self._controls[n].is_rigged(v)}

    def _run_in_place(
        self,
        cells: list[Placed],
        names: set[str],
        spent: StudentProcess,
        start: Callable[[], StudentProcess],
    ) -> dict[str, Visits | None]:
        spent.close()
        visits: dict[str, Visits | None] = {}
        with contextlib.closing(start()) as process:
            for cell in cells:
                if len(visits) == len(names):
                    break
                process.new_outputs()
                if cell.slot and cell.slot.grade_id in names:
                    visits[cell.slot.grade_id] = self._run(cell.slot.grade_id, process)
                elif cell.is_code and not (cell.slot and cell.slot.is_judged):
                    process.run(cell.request(cell.source))
        return visits

    def _run(self, name: str, process: StudentProcess) -> Visits | None:
        """What the control found, or None if it was not run as it was written."""
        outputs = process.new_outputs()
        process.run(CellRequest(self._controls[name].source))
        if outputs.reached_end or outputs.obstacle is Obstacle.TAMPERING:
            return None
        if outputs.obstacle not in (None, Obstacle.SANDBOX):
            return set()
        try:
            found = process.request("take", probes.NAME, "visits")
            return {(int(number), tuple(map(int, verdicts))) for number, verdicts in found}
        except (Exception, Stopped):
            process.unexcused.clear()
            return None
