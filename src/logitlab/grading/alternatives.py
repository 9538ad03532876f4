"""The other ways in which a notebook can be read, and the one rule that settles a difference.

A difference that is no fault of an answer's is settled in the student's favour. Where it is not
clear which version of an answer is meant, a marker decides.
"""

import itertools
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from logitlab.grading.plan import NotebookFacts, Plan
from logitlab.grading.results import UNFINISHED, Results
from logitlab.grading.run import Run
from logitlab.kernel.cells import Change
from logitlab.model.assignment import has_code
from logitlab.repair.merged import MergedCell, MergedNotebook
from logitlab.repair.moves import with_helpers_first, with_late_versions_first

_AS_IT_STOOD = (
    "Another cell rebinds, deletes or changes a name that {} relied on. Each answer was tested "
    "with the names that it had in its own cell."
)
_DATA_CHANGED = (
    "A cell changes data that later cells build on. `{test}` earns {first:g} with that change, and "
    "{second:g} without it. A marker will decide."
)
_MOVED_UP = "The cell that sets `{}` was moved above its first use."
_CHANGED_LATER = (
    "A later cell changes {names}, or defines it or its helper again. `{test}` earns {first:g} "
    "with the last version, and {second:g} with the first. A marker will decide."
)
_DEFINED_BELOW = (
    "A cell below the test gives {names} another value or definition. `{test}` earns {first:g} "
    "with the earlier version, and {second:g} with the later one. A marker will decide."
)
_CHANGED_FILES = (
    "The copy of {names} that was handed in has been changed. `{test}` earns {first:g} with the "
    "supplied file, and {second:g} with that copy. A marker will decide."
)
_TWICE = "`{}` is set more than once. Delete the version that you do not mean."
_FILE_REPLACED = "Your copy of `{}` differs from the one that was handed out, which was used."


class Alternatives:
    """Runs each alternative plan that a notebook calls for, and amends its results."""

    def __init__(
        self,
        facts: NotebookFacts,
        scored: Run,
        results: Results,
        score: Callable[[Plan, Results], Results],
    ) -> None:
        """`score` runs a plan. It checks for rigging each test that beats the given results."""
        self._facts, self._scored, self._score = facts, scored, score
        self.results = results
        self.plan = scored.plan
        """This plan shows the notebook at its best."""
        self.notes: list[str] = []
        self.cautions: list[str] = []
        self._doubts: dict[str, str] = {}
        self._without_changed_data: Results = {}

    def settle(
        self,
        merged: MergedNotebook,
        changed_files: Mapping[str, bytes],
        as_written: Callable[[], Plan] | None,
    ) -> None:
        """`as_written` makes the plan that stock nbgrader follows, unless it is the scored one."""
        self.cautions += map(_TWICE.format, sorted(self._contested_in_public()))
        self._with_names_kept()
        base = dict(self.results)
        self._with_late_versions(base)
        self._with_changed_files(base, changed_files)
        present = {cell.original.grade_id for cell in merged.as_written if cell.original}
        if as_written and self._lost() & present:
            self._take_the_better(self._score(as_written(), self.results))
        better = self._without_changed_data
        # The student's own order of cells may have given those points by now.
        unclear = [name for name in better if better[name].score > self.results[name].score]
        self._hold(unclear, self.results, better, _DATA_CHANGED, ())
        for name, doubt in self._doubts.items():
            self.results[name].doubt = doubt

    def _with_names_kept(self) -> None:
        contested, has_taken_a_name = self._changes()
        if not (contested or self._lost()):
            return
        cells, moved = with_helpers_first(self.plan.cells)
        is_disturbed = has_taken_a_name or bool(moved)
        if not (contested or is_disturbed):
            return
        plan = replace(self.plan, cells=cells, keeps_names=True)
        other = self._score(plan, self.results)
        # If nothing else can explain a difference, then a contested answer has caused it.
        held = self._depending_on(contested) if is_disturbed else set(self.results)
        self._hold(held if contested else (), self.results, other, _CHANGED_LATER, contested)
        for name in held & self._lost() if is_disturbed else ():
            # The later version has not been tried with the names that it had.
            self._doubts.setdefault(name, self._reason(_CHANGED_LATER, contested, name, other))
        if not is_disturbed:
            return
        for name in self._below_unclear_changes():
            if other[name].score > self.results[name].score:
                self._without_changed_data[name] = other[name]
        unsettled = held.union(self._without_changed_data)
        taken = self._take_the_better(other, but_not=unsettled, on_a_tie=True)
        if any(self.results[name].run.plan is plan for name in self.results):
            self.plan = plan
        if taken and moved:
            self.notes += map(_MOVED_UP.format, moved)
        if taken and has_taken_a_name:
            self.notes.append(_AS_IT_STOOD.format(_listed(taken)))

    def _with_late_versions(self, base: Results) -> None:
        notebook = self._facts.template, self.plan.cells, self._facts.reads
        self.cautions += map(_TWICE.format, sorted(with_late_versions_first(*notebook)[1]))
        cells, names = with_late_versions_first(*notebook, failed=self._lost())
        if names:
            other = self._score(replace(self.plan, cells=cells), {})
            self._hold(self._depending_on(names), base, other, _DEFINED_BELOW, names)

    def _with_changed_files(self, base: Results, changed: Mapping[str, bytes]) -> None:
        if changed:
            self.notes += map(_FILE_REPLACED.format, changed)
            other = self._score(replace(self.plan, files={**self.plan.files, **changed}), {})
            self._hold(base, base, other, _CHANGED_FILES, changed)

    def _changes(self) -> tuple[set[str], bool]:
        """Return the answers that were contested above a test, and whether any name was taken."""
        seen: dict[str, set[Change]] = {}
        above_a_test: dict[str, set[Change]] = {}
        for cell, outputs in self._scored.outputs.items():
            if cell.original and cell.original.grade_id in self._facts.reads:
                above_a_test = {name: set(changes) for name, changes in seen.items()}
            for name, change in outputs.reply.changes.items():
                # Any other text from a student's process might carry a hidden test with it.
                seen.setdefault(name if name in self._facts.answers else "", set()).add(change)
        contested = {n for n, changes in above_a_test.items() if n and Change.CONTESTED in changes}
        return contested, any(Change.HARMLESS in changes for changes in above_a_test.values())

    def _below_unclear_changes(self) -> list[str]:
        """Return the tests that stand below a cell which built on data that had been changed."""
        outputs = self._scored.outputs
        cells = itertools.dropwhile(
            lambda cell: Change.UNCLEAR not in outputs[cell].reply.changes.values(), outputs
        )
        return [cell.original.grade_id for cell in cells if cell.original and cell.original.is_test]

    def _contested_in_public(self) -> set[str]:
        """Return the answers that were contested before the process had met a hidden test."""
        found: set[str] = set()
        for cell in itertools.takewhile(lambda cell: not cell.is_secret, self._scored.outputs):
            changes = self._scored.outputs[cell].reply.changes
            found.update(name for name in changes if changes[name] is Change.CONTESTED)
        return found & self._facts.answers

    def _lost(self) -> set[str]:
        return {name for name, result in self.results.items() if result.has_lost}

    def _depending_on(self, answers: set[str]) -> set[str]:
        return {name for name, read in self._facts.depends_on.items() if read & answers}

    def _hold(
        self,
        tests: Collection[str],
        first: Results,
        second: Results,
        reason: str,
        names: Collection[str],
    ) -> None:
        """Send each of these tests to a marker, unless it is known to score the same both ways."""
        for test in tests:
            if second[test].has_lost and second[test].outputs.is_unfinished:
                self._doubts.setdefault(test, UNFINISHED.format(test))
            elif first[test].score != second[test].score:
                self._doubts.setdefault(test, self._reason(reason, names, test, second))

    def _reason(self, reason: str, names: Collection[str], test: str, second: Results) -> str:
        scores = {"first": self.results[test].score, "second": second[test].score}
        return reason.format(names=_listed(names), test=test, **scores)

    def _take_the_better(
        self, other: Results, but_not: Collection[str] = (), on_a_tie: bool = False
    ) -> list[str]:
        """Take the other results for each question that they raise, and return those questions.

        With `on_a_tie`, also take them where they score the same, for their truer feedback.
        """
        raised = []
        for question, cells in self._facts.template.questions.items():
            tests = [cell.grade_id for cell in cells if cell.grade_id in other]
            lost = self._lost().intersection(tests)
            if not lost or any(test in but_not for test in tests):
                continue
            gain = sum(other[test].score - self.results[test].score for test in tests)
            if gain > 0 or (gain == 0 and on_a_tie):
                self.results |= {test: other[test] for test in tests}
            if gain > 0:
                raised.append(question)
            for test in lost:
                if other[test].has_lost and other[test].outputs.is_unfinished:
                    self._doubts.setdefault(test, UNFINISHED.format(test))
        return raised


def _listed(names: Collection[str]) -> str:
    return " and ".join(f"`{name}`" for name in sorted(names))


def was_repaired(merged: MergedNotebook, scored: Run) -> bool:
    """Tell whether the scored plan ran anything other than what stock nbgrader would."""
    went_on = any(outputs.reply.went_on for outputs in scored.outputs.values())
    return went_on or _code_of(merged.as_written) != _code_of(merged.cells)


def _code_of(cells: list[MergedCell]) -> list[str]:
    return [cell.source for cell in cells if cell.is_code and has_code(cell.source)]
