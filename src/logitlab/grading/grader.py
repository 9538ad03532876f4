"""Grading a submission. Every command and every kind of worker comes through here."""

import ast
import contextlib
import functools
import importlib.util
import json
import os
import py_compile
import sys
from collections.abc import Mapping
from pathlib import Path

from logitlab.files import write_tree
from logitlab.grading.execute import execute
from logitlab.grading.judge.cells import Judge
from logitlab.grading.notebook import NotebookGrader
from logitlab.grading.pictures import PlotRenderer
from logitlab.grading.process import Exhausted, HiddenFiles, StudentProcess
from logitlab.grading.supplies import sort_files
from logitlab.kernel.opening import FileWatch
from logitlab.model.assignment import Assignment, Template
from logitlab.model.results import NotGraded, Outcome, Supplies, Task
from logitlab.pysource.parsing import parse
from logitlab.repair.choose import choose, own_files
from logitlab.repair.rebuild import MergedNotebook
from logitlab.sandbox.fork_server import ForkServer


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
        self._classes = {t.name: _classes(t) for t in assignment.templates}
        self._supplies = self._sort_files() if assignment.unlisted else Supplies()
        hidden = self._supplies.hidden
        self._hidden = HiddenFiles(
            {name: assignment.unlisted[name] for name in hidden},
            [name for name, is_for_answers in hidden.items() if not is_for_answers],
            [*assignment.support, *assignment.unlisted],
        )
        needed = {name: assignment.unlisted[name] for name in self._supplies.handed_out}
        self._given = assignment.support | needed | _bytecode(assignment)
        renderer = PlotRenderer(fork_server, home / "painter", assignment)
        self._notebooks = {
            t.name: NotebookGrader(t, renderer, assignment.editable) for t in assignment.templates
        }
        code = (s.source for t in assignment.templates for s in t.cells if s.is_code)
        self._reads_notebooks = any("ipynb" in source or "nbimporter" in source for source in code)
        self._key: Outcome | None = None

    def _sort_files(self) -> Supplies:
        """Run the key with every file, without its hidden tests and then with them."""
        files = self._assignment.support | self._assignment.unlisted
        public, tested = dict[str, bool](), FileWatch(os.getcwd(), files).opened
        for opened in (public, tested):
            for merged in choose(self._assignment, self._assignment.key):
                cells, template = merged.cells, merged.template
                sources = [c.released if opened is public else c.source for c in cells]
                process = StudentProcess(self._fork_server, self._home / "scratch", files)
                with contextlib.closing(process):
                    process.request("watch_files", list(files), [])
                    execute(cells, sources, Judge(template, process), [], {})
                    opened |= process.request("opened_files")
        return sort_files(self._assignment, set(public), tested)

    def grade(self, files: Mapping[str, bytes], task: Task = Task.GRADE) -> Outcome:
        """Before any plain test can be trusted, each worker has to see what the key does to it."""
        is_key = files == self._assignment.key
        if self._key is None and any(n.needs_the_key for n in self._notebooks.values()):
            self._key = self._grade(self._assignment.key, task if is_key else Task.GRADE, True)
            self._fork_server.load([name for n in self._notebooks.values() for name in n.modules])
            if is_key:
                return self._key
        return self._grade(files, task, is_key=False)

    def _grade(self, files: Mapping[str, bytes], task: Task, is_key: bool) -> Outcome:
        """As under stock nbgrader, a notebook finds the files that the ones before it wrote."""
        try:
            chosen = choose(self._assignment, files)
            given = self._given | own_files(self._assignment, files)
            given |= _as_files(chosen) if self._reads_notebooks else {}
            outcome, scratch = Outcome(supplies=self._supplies), self._home / "scratch"
            left: dict[str, bytes] | None = {} if len(chosen) > 1 else None
            for merged in chosen:
                name = merged.template.name
                start = functools.partial(
                    StudentProcess,
                    self._fork_server,
                    scratch,
                    given,
                    self._classes[name],
                    left,
                    self._hidden,
                )
                grader = self._notebooks[name]
                graded, reading = grader.grade(merged, start, task, is_key, is_tainted=bool(left))
                left = reading.files
                outcome.rehearsal += reading.rehearsal
                outcome.notebooks.append(graded)
        except (NotGraded, Exhausted) as problem:
            return Outcome(problem=str(problem))
        return outcome


def _as_files(notebooks: list[MergedNotebook]) -> dict[str, bytes]:
    """The mended notebooks without their hidden tests, for code that reads or imports them."""
    return {
        f"{merged.template.name}.ipynb": json.dumps(merged.as_handed_in()).encode()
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


def _classes(template: Template) -> dict[str, frozenset[str]]:
    """The classes in the instructor's notebook, each with its methods and those it inherits."""
    found: dict[str, frozenset[str]] = {}
    for cell in template.cells:
        for node in parse(cell.key).body if cell.is_code else ():
            if isinstance(node, ast.ClassDef):
                methods = {inner.name for inner in node.body if isinstance(inner, ast.FunctionDef)}
                inherited = (found.get(ast.unparse(base), ()) for base in node.bases)
                found[node.name] = frozenset(methods.union(*inherited))
    return found
