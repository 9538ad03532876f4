"""Grading a submission. Every command and every kind of worker comes through here."""

import ast
import contextlib
import importlib.util
import os
import py_compile
import sys
from collections.abc import Mapping
from pathlib import Path

from logitlab.files import write_tree
from logitlab.grading.compose import compose, doubts
from logitlab.grading.execute import Run, execute
from logitlab.grading.judge import Judge
from logitlab.grading.pictures import Painter
from logitlab.grading.process import Exhausted, StudentProcess
from logitlab.model.assignment import Assignment, Template
from logitlab.model.results import GradedNotebook, NotGraded, Outcome
from logitlab.repair.choose import choose, own_files
from logitlab.repair.rebuild import Placed, Rebuilt
from logitlab.sandbox.nursery import Nursery
from logitlab.sandbox.statements import parse


class Grader:
    """Grades submissions of one assignment, one at a time. It takes over the calling process."""

    def __init__(self, assignment: Assignment, nursery: Nursery, home: Path) -> None:
        self._assignment, self._nursery, self._home = assignment, nursery, home
        # The judge works in a copy of the course's own layout, as a stock kernel would.
        folder = home / "course" / "source" / assignment.name
        folder.mkdir(parents=True)
        write_tree(home / "course", {**assignment.private, "nbgrader_config.py": b""})
        write_tree(folder, assignment.support)
        os.chdir(folder)
        sys.path.insert(0, str(folder))
        self._given = assignment.support | _bytecode(assignment)
        self._painter = Painter(nursery, home / "painter", assignment)
        self._classes = {t.name: _classes(t) for t in assignment.templates}

    def grade(self, files: Mapping[str, bytes]) -> Outcome:
        try:
            chosen = choose(self._assignment, files)
            own = own_files(self._assignment, files)
            return Outcome([self._grade_notebook(rebuilt, own) for rebuilt in chosen])
        except (NotGraded, Exhausted) as problem:
            return Outcome(problem=str(problem))

    def _grade_notebook(self, rebuilt: Rebuilt, own: dict[str, bytes]) -> GradedNotebook:
        run = self._execute(rebuilt.template, rebuilt.cells, own)
        graded = compose(rebuilt, run, self._painter)
        for name, cells in rebuilt.other_readings:
            with contextlib.suppress(Exhausted):
                other = self._execute(rebuilt.template, cells, own)
                graded.remarks.doubts |= doubts(name, rebuilt.cells, run, other)
        return graded

    def _execute(self, template: Template, cells: list[Placed], own: dict[str, bytes]) -> Run:
        files = self._given | own
        modules = {name.split("/")[0].removesuffix(".py") for name in self._assignment.editable}

        def start() -> Judge:
            scratch = self._home / "scratch"
            student = StudentProcess(self._nursery, scratch, files, self._classes[template.name])
            return Judge(template, student, modules, self._assignment.limits.cpu_seconds)

        return execute(cells, start, template.answer_names)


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
    for slot in template.slots:
        for node in parse(slot.key).body if slot.is_code else ():
            if isinstance(node, ast.ClassDef):
                methods = {inner.name for inner in node.body if isinstance(inner, ast.FunctionDef)}
                inherited = (found.get(ast.unparse(base), ()) for base in node.bases)
                found[node.name] = frozenset(methods.union(*inherited))
    return found
