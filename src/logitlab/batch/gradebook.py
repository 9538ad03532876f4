"""One assignment's class: the store's standings, checked against the files on disk."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from logitlab.course import due, structure
from logitlab.course.database import back_up_marking, open_database
from logitlab.course.folder import Course
from logitlab.course.source import load_assignment
from logitlab.course.submissions import read_submission
from logitlab.files import digest
from logitlab.lms.directory import Directory
from logitlab.model.assignment import Assignment, Notebook
from logitlab.model.groups import with_groups
from logitlab.model.standing import Standing, Status
from logitlab.store.attempts import Attempt, read_attempts
from logitlab.store.database import Connection, Database
from logitlab.store.outline import Outline, add_assignment, find_assignment, is_built, write_outline
from logitlab.store.people import read_directory
from logitlab.store.standings import LatePolicy, read_standings


@contextlib.contextmanager
def open_gradebook(course: Course, name: str, *, writes: bool = False) -> Iterator["Gradebook"]:
    """Hold the course, with an assignment whose source is as it was built.

    Only for a command that `writes` does the gradebook take a new due date from the settings.
    """
    assignment = load_assignment(course, name)
    with course.locked(), open_database(course) as database:
        book = read_gradebook(course, database, assignment, writes)
        back_up_marking(course, database)
        yield book


def read_gradebook(
    course: Course, database: Database, assignment: Assignment, writes: bool = False
) -> "Gradebook":
    name = assignment.name
    with database.writing() if writes else database.reading() as db:
        planned = structure.plan(course, db, assignment)
        structure.require_built(course, name, planned)
        if writes:
            add_assignment(db, name, database.course_id)
            due.take_due_date(course, db, name)
        else:
            due.require_due_date_taken(course, db, name)
        assignment_id = find_assignment(db, name)
    assignment = structure.with_history(assignment, planned.outline)
    return Gradebook(course, database, assignment, assignment_id, planned.outline)


@dataclass
class Gradebook:
    course: Course
    database: Database
    assignment: Assignment
    id: str
    """The assignment's id in the database."""
    outline: Outline
    groups: dict[str, list[str]] | None = None
    """Each student's group, as it was last read from the database."""

    @cached_property
    def policy(self) -> LatePolicy:
        return self.course.settings.late_policy()

    @cached_property
    def grader(self) -> str:
        return version("logitlab")

    def notebook_path(self, student: str, notebook: str) -> Path:
        return self.course.path("autograded", self.assignment.name, student) / f"{notebook}.ipynb"

    def graded_notebook(self, student: str, notebook: str) -> Notebook | None:
        """Load a student's graded notebook, or return None if it is missing or damaged."""
        try:
            found = json.loads(self.notebook_path(student, notebook).read_bytes())
            is_whole = all({"cell_type", "metadata", "source"} <= c.keys() for c in found["cells"])
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None
        return found if is_whole else None

    def build_if_new(self) -> None:
        """Save the assignment's structure if the gradebook lacks it, as in a fresh clone."""
        with self.database.writing() as db:
            if not is_built(db, self.assignment.name):
                write_outline(db, self.id, self.outline)

    def attempts(self) -> dict[str, Attempt]:
        with self.database.reading() as db:
            return read_attempts(db, self.id)

    def directory(self) -> Directory:
        with self.database.reading() as db:
            return read_directory(db, self.assignment.name)

    def standing(self, db: Connection, student: str) -> Standing:
        """Read a standing from the database alone, ignoring the files and any partner's work."""
        if self.groups is None:
            self.groups = read_directory(db, self.assignment.name).groups()
        found = read_standings(db, self.id, self.outline, self.policy, self.groups, student)
        return found.get(student) or Standing(student)

    def standings(self) -> dict[str, Standing]:
        """Where every student stands, in the order of their ids."""
        directory = self.directory()
        self.groups = directory.groups()
        with self.database.reading() as db:
            found = read_standings(db, self.id, self.outline, self.policy, self.groups)
            attempts = read_attempts(db, self.id)
        submitters = set(self.course.submitters(self.assignment.name))
        standings = {}
        for student in sorted({*found, *submitters}):
            standing = standings[student] = found.get(student) or Standing(student)
            attempt = attempts.get(student)
            if attempt and (standing.marks or student in submitters):
                standing.problem = attempt.problem
            if student in submitters:
                standing.is_outdated = not (attempt and self._is_current(standing, attempt))
            if (known := directory.students.get(student)) and known.is_placeholder:
                standing.is_placeholder, standing.is_team = not known.is_team, known.is_team
                if standing.status is Status.MISSING and not directory.takes_part(known):
                    del standings[student]
        return with_groups(standings, self.groups)

    def _is_current(self, standing: Standing, attempt: Attempt) -> bool:
        submission = read_submission(self.course, self.assignment.name, standing.student)
        if attempt.assignment_digest != self.assignment.digest:
            return False
        if attempt.problem:
            return attempt.files_digest in (submission.digest, "")
        if attempt.files_digest != submission.digest:
            return False
        found = {}
        for name in standing.marks:
            path = self.notebook_path(standing.student, name)
            found[name] = digest(path.read_bytes()) if path.is_file() else ""
        return found == {name: attempt.notebook_digests.get(name) for name in self.outline}
