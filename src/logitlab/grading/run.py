"""The one way to run a notebook."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from logitlab.grading.budget import TimeBudget
from logitlab.grading.hidden_files import HiddenFiles
from logitlab.grading.judge.cells import Judge
from logitlab.grading.outputs import Outputs, Room
from logitlab.grading.plan import NotebookFacts, Plan, Shortening
from logitlab.grading.process import Stopped, StudentProcess
from logitlab.kernel.cells import CellRequest
from logitlab.model.results import Task
from logitlab.pysource.names import words_of
from logitlab.repair.merged import MergedCell
from logitlab.sandbox.fork_server import ForkServer

_MAX_SKIPPED = 3
"""A student's cell goes on past this many statements that hang or crash."""
_TIME_FOR_A_CONTROL = 3
"""A control repeats each comparison of its test, and so gets this many times the time limits."""


@dataclass
class Runner:
    """Runs the plans for one notebook of one submission, one plan at a time."""

    facts: NotebookFacts
    fork_server: ForkServer
    scratch: Path
    hidden_files: HiddenFiles
    budget: TimeBudget
    task: Task = Task.GRADE

    @contextlib.contextmanager
    def run(self, plan: Plan) -> Iterator["Run"]:
        """Run a plan from top to bottom. Its process stays alive for the length of the block."""
        run = Run(self, plan)
        with contextlib.closing(run.process):
            run.add(plan.cells)
            yield run


class Run:
    """One plan as it is carried out. After a hang or a crash, a new process catches up."""

    def __init__(self, runner: Runner, plan: Plan) -> None:
        self.plan, self._runner = plan, runner
        self.process = StudentProcess(
            runner.fork_server, runner.scratch, plan.files, runner.budget, self._catch_up
        )
        self.judge = Judge(runner.facts.template, self.process, runner.task)
        self.outputs: dict[MergedCell, Outputs] = {}
        self.public_shortenings: dict[MergedCell, Shortening] = {}
        """What had to be left out before any hidden test, and so can tell nothing about one."""
        self._shortenings = dict(plan.shortenings)
        self._done: dict[MergedCell, CellRequest] = {}
        self._has_met_a_secret = False
        self._room = Room()

    def add(self, cells: list[MergedCell]) -> None:
        """Run these cells below those that have run."""
        requests = self._runner.facts.requests(replace(self.plan, cells=cells))
        for cell in cells:
            self.outputs[cell] = Outputs(self.process.limits.output_kb * 1024, self._room)
            if cell in requests:
                self.judge.cells_run += not (cell.original and cell.original.is_judged)
                self._run_cell(cell, requests[cell], self.outputs[cell])
            self.outputs[cell].is_unfinished = self.process.was_cut_short

    def _catch_up(self) -> None:
        process = self.process
        present = process.outputs, process.answers
        done, self._done = self._done, {}
        for cell, request in done.items():
            self._run_cell(cell, request, Outputs(0, Room()))
        process.outputs, process.answers = present

    def _run_cell(self, cell: MergedCell, request: CellRequest, outputs: Outputs) -> None:
        process, original = self.process, cell.original
        is_secret = self.plan.has_hidden_tests and cell.is_secret
        self._has_met_a_secret |= is_secret
        process.outputs = outputs
        process.answers = self._runner.facts.answers & words_of(request.source)
        if is_secret and original and original.is_judged:
            self.judge.run(request.source, original.points or 0)
            return
        while not self._try(cell, request, is_secret):
            if not self._shorten(cell, request.goes_on):
                return
            if self._shortenings[cell].ends_at:
                break
        self._done[cell] = request

    def _try(self, cell: MergedCell, request: CellRequest, is_secret: bool) -> bool:
        """Run what is left of a cell, and tell whether it ended without being stopped."""
        process, outputs = self.process, self.process.outputs
        shortening = self._shortenings.get(cell, Shortening())
        request.skipped, request.ends_at = list(shortening.skipped), shortening.ends_at
        try:
            process.statement = 0
            process.renew(_TIME_FOR_A_CONTROL if request.control else 1)
            with self._runner.hidden_files.present(process, is_secret):
                outputs.ended(process.run(request))
        except Stopped as stop:
            process.excuse(stop)
            outputs.stopped(stop.obstacle, str(stop))
            return False
        return True

    def _shorten(self, cell: MergedCell, goes_on: bool) -> bool:
        """Leave out from now on the statement that was stopped. Tell whether that can be done."""
        line, so_far = self.process.statement, self._shortenings.get(cell, Shortening())
        if so_far.ends_at or line in (0, *so_far.skipped):
            return False
        if goes_on and len(so_far.skipped) < _MAX_SKIPPED:
            self._shortenings[cell] = Shortening((*so_far.skipped, line))
        else:
            self._shortenings[cell] = Shortening(so_far.skipped, ends_at=line)
        if not self._has_met_a_secret:
            self.public_shortenings[cell] = self._shortenings[cell]
        return True
