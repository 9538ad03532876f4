"""Grading a submission. Every command and every kind of worker comes through here."""

import contextlib
import difflib
import importlib.util
import itertools
import json
import os
import py_compile
import sys
from collections.abc import Mapping
from pathlib import Path

from logitlab.files import write_tree
from logitlab.grading.budget import TimeBudget
from logitlab.grading.hidden_files import HiddenFiles
from logitlab.grading.notebook import Folder, NotebookGrader
from logitlab.grading.pictures import PlotRenderer
from logitlab.grading.plan import Plan
from logitlab.grading.process import Stopped
from logitlab.grading.run import Runner
from logitlab.grading.supplies import sort_files
from logitlab.kernel.opening import FileWatch
from logitlab.model.assignment import Assignment
from logitlab.model.results import NotGraded, Outcome, Supplies, Task
from logitlab.repair.choose import changed_files, choose, own_files
from logitlab.repair.merged import MergedCell, MergedNotebook
from logitlab.repair.reading import SubmittedCell
from logitlab.sandbox.fork_server import ForkServer

_COMPARED_BYTES = 20_000


class Grader:
    """Grades submissions of one assignment, one at a time. It takes over the calling process."""

    def __init__(self, assignment: Assignment, fork_server: ForkServer, home: Path) -> None:
        self._assignment, self._fork_server, self._home = assignment, fork_server, home
        # The judge works in a copy of the course's own layout, as a stock kernel would.
        folder = home / "course" / "source" / assignment.name
        folder.mkdir(parents=True)
        write_tree(home / "course", {**assignment.private, "nbgrader_config.py": b""})
        write_tree(folder, assignment.support | assignment.unlisted)
        os.chdir(folder)
        sys.path.insert(0, str(folder))
        renderer = PlotRenderer(fork_server, home / "renderer", assignment)
        self._notebooks = {
            t.name: NotebookGrader(t, renderer, assignment.editable) for t in assignment.templates
        }
        self._supplies = self._sort_files() if assignment.unlisted else Supplies()
        hidden = self._supplies.hidden
        self._hidden = HiddenFiles(
            {name: assignment.unlisted[name] for name in hidden},
            [name for name, is_for_answers in hidden.items() if not is_for_answers],
            [*assignment.support, *assignment.unlisted],
        )
        needed = {name: assignment.unlisted[name] for name in self._supplies.handed_out}
        self._given = assignment.support | needed | _bytecode(assignment)
        code = (cell.source for t in assignment.templates for cell in t.cells if cell.is_code)
        self._reads_notebooks = any("ipynb" in source or "nbimporter" in source for source in code)
        self._key: Outcome | None = None

    def grade(self, files: Mapping[str, bytes], task: Task = Task.GRADE) -> Outcome:
        """Grade a submission, after the key if this worker has yet to learn from that."""
        is_key = files == self._assignment.key
        if self._key is None and any(n.needs_the_key for n in self._notebooks.values()):
            self._key = self._grade(self._assignment.key, task if is_key else Task.GRADE, True)
            self._fork_server.load([name for n in self._notebooks.values() for name in n.modules])
            if is_key:
                return self._key
        return self._grade(files, task, is_key=False)

    def _grade(self, files: Mapping[str, bytes], task: Task, is_key: bool) -> Outcome:
        try:
            chosen = choose(self._assignment, files)
        except NotGraded as problem:
            return Outcome(problem=str(problem))
        given = self._given | own_files(self._assignment, files)
        if self._reads_notebooks:
            given |= _as_files(chosen)
        folder = Folder(given, given, changed_files(self._assignment, files))
        for merged in chosen:
            merged.cells[:0] = [_difference(n, given[n], new) for n, new in folder.changed.items()]
        outcome = Outcome(supplies=self._supplies)
        budget = TimeBudget(self._assignment.limits.total_seconds)
        for merged in chosen:
            folder.is_passed_on = merged is not chosen[-1]
            runner = self._runner(merged, self._hidden, budget, task)
            self._notebooks[merged.template.name].grade(runner, merged, folder, is_key, outcome)
        return outcome

    def _sort_files(self) -> Supplies:
        """Run the key with every file, without its hidden tests and then with them."""
        files = self._assignment.support | self._assignment.unlisted
        watch = HiddenFiles(supplied=list(files), is_watched=True)
        public, tested = dict[str, bool](), FileWatch(os.getcwd(), files).opened
        for opened in (public, tested):
            budget = TimeBudget(self._assignment.limits.total_seconds)
            for merged in choose(self._assignment, self._assignment.key):
                plan = Plan(merged.cells, files, has_hidden_tests=opened is tested)
                with (
                    self._runner(merged, watch, budget, Task.GRADE).run(plan) as run,
                    contextlib.suppress(Stopped),
                ):
                    opened |= run.process.request("opened_files")
        return sort_files(self._assignment, set(public), tested)

    def _runner(
        self, merged: MergedNotebook, hidden: HiddenFiles, budget: TimeBudget, task: Task
    ) -> Runner:
        facts = self._notebooks[merged.template.name].facts
        return Runner(facts, self._fork_server, self._home / "scratch", hidden, budget, task)


def _difference(name: str, supplied: bytes, changed: bytes) -> MergedCell:
    """Return a cell that shows a marker how a student's copy of a file differs, near its start."""
    old, new = (data[:_COMPARED_BYTES].decode(errors="replace") for data in (supplied, changed))
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), n=0, lineterm="")
    shown = [f"    {line[:200]}" for line in itertools.islice(lines, 2, 42)]
    text = f"From the grader: the copy of `{name}` that was handed in has these changes."
    return MergedCell(None, SubmittedCell("\n".join([text, "", *shown]), "markdown"))


def _as_files(notebooks: list[MergedNotebook]) -> dict[str, bytes]:
    """Return the notebooks without their hidden tests, for code that reads or imports them."""
    return {
        f"{merged.template.name}.ipynb": json.dumps(merged.without_hidden_tests()).encode()
        for merged in notebooks
    }


def _bytecode(assignment: Assignment) -> dict[str, bytes]:
    """The released modules, compiled once here rather than in every student's process."""
    compiled = {}
    for name in assignment.support.keys() - set(assignment.editable):
        if name.endswith(".py"):
            cache = importlib.util.cache_from_source(name)
            mode = py_compile.PycInvalidationMode.CHECKED_HASH
            if py_compile.compile(name, cache, invalidation_mode=mode, quiet=2):
                compiled[cache] = Path(cache).read_bytes()
    return compiled
