"""Finding out which of the plain tests that a submission has passed were rigged."""

from collections.abc import Collection
from dataclasses import replace

from logitlab.grading.controls.helpers import Helpers
from logitlab.grading.controls.writing import Control
from logitlab.grading.outputs import Outputs
from logitlab.grading.plan import NotebookFacts
from logitlab.grading.results import Results, TestResult
from logitlab.grading.run import Run, Runner
from logitlab.grading.scores import score_of
from logitlab.kernel.cells import OWN
from logitlab.model.assignment import Role, SourceCell
from logitlab.model.results import Obstacle
from logitlab.pysource.names import assigned
from logitlab.repair.merged import MergedCell

_RIGGED = (
    "The test `{}` passed, but something in this notebook changes how it compares results or how "
    "it runs, so a marker will look."
)
_UNCHECKED = (
    "The test `{}` passed, but the check that it was passed fairly could not be finished within "
    "the limits. A marker will look."
)


class Controls:
    """The controls of one notebook.

    They run after its last cell, where they can change no score. If the variables have moved on
    by then, so that a control cannot get as far as it should, an alternative plan has it in the
    place of its test. That plan also repeats, with the real helpers, any test that passed while
    one of its helpers had been replaced.
    """

    def __init__(self, facts: NotebookFacts, editable: Collection[str]) -> None:
        template = facts.template
        answers = (cell for cell in template.cells if cell.role is Role.ANSWER and cell.is_code)
        students_names = frozenset[str]().union(*(assigned(cell.key) for cell in answers))
        tests = [t for t in template.scored if t.is_test and t.points and not t.is_judged]
        self._helpers = {test.grade_id: Helpers(template, test, editable) for test in tests}
        self._controls = {
            test.grade_id: Control(
                number, test.source, students_names, self._helpers[test.grade_id]
            )
            for number, test in enumerate(tests)
        }
        self._origins: dict[str, dict[str, str]] = {}
        """For each test, this says where its helpers come from when the key is run."""
        facts.helpers = {name: helpers.called for name, helpers in self._helpers.items()}

    def __bool__(self) -> bool:
        return bool(self._helpers)

    def calibrate(self, runner: Runner, run: Run, results: Results) -> None:
        """Learn from a run of the key. A control that the key cannot get through is dropped."""
        for name, result in results.items():
            origins = result.outputs.reply.origins
            self._origins[name] = {n: o for n, o in origins.items() if o not in ("", OWN)}
        tests = [results[name].test for name in self._controls]
        at_end = self._at_end(run, tests)
        in_place = _in_place(runner, run, {test.grade_id: [self._cell(test)] for test in tests})
        for name, control in list(self._controls.items()):
            control.calibrate(at_end[name].visits, in_place[name][0].visits)
            if any(_is_forged(each) or each.stop_text for each in (at_end[name], *in_place[name])):
                del self._controls[name]

    def check(self, runner: Runner, run: Run, results: Results) -> None:
        """Raise a doubt on each of these results of a run that was not seen to be earned fairly."""
        passed = {n: r for n, r in results.items() if r.score and n in self._helpers}
        suspect = {n for n, r in passed.items() if self._replaced(n, r.outputs)}
        usual = [r.test for n, r in passed.items() if n in self._controls and n not in suspect]
        again = {}
        for name, outputs in self._at_end(run, usual).items():
            if self._is_caught(name, outputs):
                passed[name].doubt = _RIGGED.format(name)
            elif outputs.stop_text or not self._controls[name].is_complete(outputs.visits):
                again[name] = [self._cell(passed[name].test)]
        for name in suspect:
            again[name] = self._with_real_helpers(passed[name])
        for name, outputs_of_cells in _in_place(runner, run, again).items():
            result = passed[name]
            if any(outputs.stop_text for outputs in outputs_of_cells):
                result.doubt = _UNCHECKED.format(name)
                continue
            needs_false_helper = name in suspect and not self._passes(result, outputs_of_cells[1])
            is_caught = name in self._controls and self._is_caught(name, outputs_of_cells[-1])
            if needs_false_helper or is_caught:
                result.doubt = _RIGGED.format(name)

    def _at_end(self, run: Run, tests: list[SourceCell]) -> dict[str, Outputs]:
        cells = {test.grade_id: self._cell(test) for test in tests}
        run.add(list(cells.values()))
        return {name: run.outputs.pop(cell) for name, cell in cells.items()}

    def _cell(self, test: SourceCell) -> MergedCell:
        control = self._controls[test.grade_id]
        return _instead_of(test, control.source, control.name)

    def _with_real_helpers(self, result: TestResult) -> list[MergedCell]:
        """Return a cell that restores a test's helpers, the test itself, and its control."""
        test, name = result.test, result.test.grade_id
        restoring = self._helpers[name].restoring(self._replaced(name, result.outputs))
        cells = [_instead_of(test, restoring), MergedCell(test, None)]
        return [*cells, self._cell(test)] if name in self._controls else cells

    def _replaced(self, test: str, outputs: Outputs) -> list[str]:
        origins = self._origins.get(test, {})
        return [name for name in origins if outputs.reply.origins.get(name) != origins[name]]

    def _passes(self, first: TestResult, again: Outputs) -> bool:
        score = score_of(first.test, again, may_complain=True)
        return score >= first.score and not self._replaced(first.test.grade_id, again)

    def _is_caught(self, name: str, outputs: Outputs) -> bool:
        return _is_forged(outputs) or self._controls[name].is_rigged(outputs.visits)


def _is_forged(outputs: Outputs) -> bool:
    """Tell whether a control was not run as it was written, which ends in an error."""
    if outputs.stop_text:
        return outputs.obstacle is Obstacle.TAMPERING
    return outputs.reached_end or outputs.reply.visits is None


def _instead_of(test: SourceCell, source: str, control: str = "") -> MergedCell:
    stored = {**test.stored, "source": source}
    return MergedCell(replace(test, stored=stored, released="", control=control), None)


def _in_place(
    runner: Runner, run: Run, instead: dict[str, list[MergedCell]]
) -> dict[str, list[Outputs]]:
    """Run the same plan as far as these tests, with other cells in their places."""
    if not instead:
        return {}
    cells: list[MergedCell] = []
    waiting = dict(instead)
    for cell in run.plan.cells:
        if waiting and not (cell.original and cell.original.is_judged):
            cells += waiting.pop(cell.grade_id, [cell])
    run.process.close()
    with runner.run(replace(run.plan, cells=cells, shortenings=run.public_shortenings)) as again:
        return {name: [again.outputs[cell] for cell in instead[name]] for name in instead}
