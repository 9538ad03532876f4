"""Grading one notebook: its scored plan, then any alternatives, and last its public plan."""

import contextlib
import functools
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from logitlab.grading.alternatives import Alternatives, was_repaired
from logitlab.grading.compose import compose
from logitlab.grading.controls.run import Controls
from logitlab.grading.pictures import PlotRenderer
from logitlab.grading.plan import NotebookFacts, Plan
from logitlab.grading.process import Stopped
from logitlab.grading.public import shown_outputs
from logitlab.grading.results import Results, results_of
from logitlab.grading.run import Run, Runner
from logitlab.kernel.cells import Change
from logitlab.model.assignment import Role, Template
from logitlab.model.results import Outcome, Remarks, Task
from logitlab.pysource.names import definitions
from logitlab.repair.merged import MergedNotebook


@dataclass
class Folder:
    """The files with which a submission's next notebook starts."""

    files: Mapping[str, bytes]
    """As under stock nbgrader, these include what the notebooks before it wrote."""
    public: Mapping[str, bytes]
    """These leave out whatever was written by a process that met a hidden test."""
    changed: Mapping[str, bytes] = field(default_factory=dict)
    """These are the student's own versions of supplied files."""
    as_written: Callable[[], Mapping[str, bytes]] | None = None
    """This gives the files that stock nbgrader would have, if an earlier notebook was repaired."""
    is_passed_on: bool = False


class NotebookGrader:
    def __init__(
        self, template: Template, renderer: PlotRenderer, editable: Collection[str]
    ) -> None:
        self.facts, self._renderer = NotebookFacts(template), renderer
        self._controls = Controls(self.facts, editable)
        self.modules: list[str] = []
        """The key had imported these by its end."""

    @property
    def needs_the_key(self) -> bool:
        """Tell whether it has plain tests or variables, whose ways only the key can show."""
        answers = [cell for cell in self.facts.template.cells if cell.role is Role.ANSWER]
        has_variables = any(set(cell.names) - definitions(cell.key).keys() for cell in answers)
        return has_variables or bool(self._controls)

    def grade(
        self, runner: Runner, merged: MergedNotebook, folder: Folder, is_key: bool, outcome: Outcome
    ) -> None:
        """Add the graded notebook to `outcome`, and leave `folder` as the next is to find it."""
        public_files = folder.public
        with runner.run(Plan(merged.cells, folder.files)) as scored:
            if is_key:
                self._learn_from_key(scored)
            results = results_of(scored, self.facts)
            if runner.task is Task.REHEARSE:
                outcome.rehearsal += scored.judge.rehearse(merged.template, scored.judge.run_with)
            if folder.is_passed_on:
                _pass_on(scored, folder)
            if is_key:
                self._controls.calibrate(runner, scored, results)
            else:
                self._controls.check(runner, scored, results)
        alternatives = Alternatives(
            self.facts, scored, results, functools.partial(self._score, runner)
        )
        if not is_key:
            alternatives.settle(merged, folder.changed, _as_written(runner, merged, scored, folder))
        results = alternatives.results
        shown = shown_outputs(runner, scored, alternatives.plan, results, public_files)
        remarks = _remarks(merged, scored, alternatives)
        outcome.notebooks.append(compose(merged, scored, results, shown, remarks, self._renderer))

    def _score(self, runner: Runner, plan: Plan, to_beat: Results) -> Results:
        with runner.run(plan) as run:
            results = results_of(run, self.facts)
            raised = {
                n: r for n, r in results.items() if n in to_beat and r.score > to_beat[n].score
            }
            self._controls.check(runner, run, raised)
        return results

    def _learn_from_key(self, run: Run) -> None:
        for cell, outputs in run.outputs.items():
            name = cell.grade_id
            changes = outputs.reply.changes
            self.facts.key_changes[name] = {n for n in changes if changes[n] is Change.CONTESTED}
            if outputs.reply.complained:
                self.facts.may_complain.add(name)
        with contextlib.suppress(Exception, Stopped):
            self.modules = [str(name) for name in run.process.request("modules")]


def _pass_on(run: Run, folder: Folder) -> None:
    is_tainted = folder.public != folder.files or any(cell.is_secret for cell in run.plan.cells)
    folder.files = run.process.files()
    if not is_tainted:
        folder.public = folder.files


def _as_written(
    runner: Runner, merged: MergedNotebook, scored: Run, folder: Folder
) -> Callable[[], Plan] | None:
    """Return what makes the plan that stock nbgrader follows, unless that is the scored plan.

    The files that it would leave are passed on, but are made only if a later notebook needs them.
    """
    earlier_files = folder.as_written
    if not (earlier_files or was_repaired(merged, scored)):
        return None

    def make_plan() -> Plan:
        files = earlier_files() if earlier_files else scored.plan.files
        return Plan(merged.as_written, files, goes_on=False)

    @functools.cache
    def files_left() -> Mapping[str, bytes]:
        with runner.run(make_plan()) as run:
            return run.process.files()

    folder.as_written = files_left
    return make_plan


def _remarks(merged: MergedNotebook, scored: Run, alternatives: Alternatives) -> Remarks:
    remarks = Remarks([*merged.repairs, *alternatives.notes], doubts=dict(merged.doubts))
    cautions = filter(None, [*merged.doubts.values(), *alternatives.cautions])
    remarks.cautions = list(dict.fromkeys(cautions))
    remarks.is_missing = merged.is_missing
    for number, cell in enumerate(merged.cells, start=1):
        name = cell.grade_id
        result = alternatives.results.get(name)
        if obstacle := (result.outputs if result else scored.outputs[cell]).obstacle:
            remarks.obstacles[name or f"number {number}"] = obstacle
    for name, result in alternatives.results.items():
        remarks.findings += result.findings
        if result.doubt:
            remarks.doubts[name] = result.doubt
    return remarks
