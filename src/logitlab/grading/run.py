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
from logitlab.grading.reads import words_of
from logitlab.kernel.cells import CellRequest
from logitlab.model.results import Task
from logitlab.repair.merged import MergedCell
from logitlab.sandbox.fork_server import ForkServer

_MAX_SKIPPED = 3
"""A student's cell goes on past this many statements that hang or crash."""
_TIME_FOR_A_CONTROL = 5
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
        if cell not in self.outputs or self.outputs[cell] is outputs:
            self.judge.cells_run += 1
        while True:
            shortening = self._shortenings.get(cell, Shortening())
            request = replace(request, skipped=list(shortening.skipped), ends_at=shortening.ends_at)
            try:
                process.statement = 0
                process.renew(_TIME_FOR_A_CONTROL if request.control else 1)
                with self._runner.hidden_files.present(process, is_secret):
                    outputs.ended(process.run(request))
            except Stopped as stop:
                process.excuse(stop)
                outputs.stopped(stop.obstacle, str(stop))
                if not self._shorten(cell, request, process.statement):
                    return
                if not self._shortenings[cell].ends_at:
                    continue
            self._done[cell] = request
            return

    def _shorten(self, cell: MergedCell, request: CellRequest, line: int) -> bool:
        """Leave out from now on the statement that was stopped. Tell whether that can be done."""
        is_new = line and line not in request.skipped and line != request.ends_at
        if not is_new or request.ends_at:
            return False
        if request.goes_on and len(request.skipped) < _MAX_SKIPPED:
            self._shortenings[cell] = Shortening((*request.skipped, line))
        else:
            self._shortenings[cell] = Shortening(tuple(request.skipped), ends_at=line)
        if not self._has_met_a_secret:
            self.public_shortenings[cell] = self._shortenings[cell]
        return True
