"""The classes through which nbgrader's own commands and buttons do what ours do.

We lean on this much of nbgrader's converters. `start` lists the folders to convert in
`assignments`, and then makes its exporter. Ours does the whole job there and empties the list, so
nbgrader deletes and writes nothing itself.
"""

import contextlib
import fnmatch
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbgrader.converters.base import NbGraderException
from nbgrader.plugins import ExportPlugin
from nbgrader.preprocessors import NbGraderPreprocessor

from logitlab.batch.gradebook import open_gradebook
from logitlab.batch.grading import grade_batch
from logitlab.batch.pages import Pages
from logitlab.batch.scores import score_table
from logitlab.course.folder import Course
from logitlab.course.release import prove, release, side_effects, write_release
from logitlab.errors import LogitlabError
from logitlab.files import replace_file

_NOT_CONFIGURED = (
    "nbgrader_config.py did not run as far as `plugins.configure(c)`, so nothing was done. Run "
    "`logitlab build`: it updates a file from logitlab 0.1, and names any other error in it. Then "
    "try again, after restarting Jupyter if you use the formgrader."
)


@contextlib.contextmanager
def _course_of(owner: Any) -> Iterator[Course]:
    """`owner` is a converter or an app. Messages and errors go to its log."""
    try:
        if not owner.config.LogitlabPlugins.get("is_configured"):
            raise LogitlabError(_NOT_CONFIGURED)
        course = Course(owner.config, owner.coursedir)
        course.announce = lambda text: owner.log.warning("%s", text)
        yield course
    except (LogitlabError, OSError) as error:
        owner.log.error("%s", error)
        raise NbGraderException(str(error)) from None


def _chosen(names: list[str], pattern: str) -> list[str]:
    return [pattern] if pattern in names else fnmatch.filter(names, pattern)


def _assignments(course: Course) -> list[str]:
    """With no match, the name as given, which the next step refuses in its own words."""
    pattern = course.directory.assignment_id
    return _chosen(course.assignments(), pattern) or [pattern]


class _Takeover(NotebookExporter):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)  # type: ignore[no-untyped-call]
        converter: Any = self.parent
        converter.assignments = {}
        with _course_of(converter) as course:
            for name in _assignments(course):
                converter.run_pre_convert_hook()
                self.run(converter, course, name)
                converter.run_post_convert_hook()

    def run(self, converter: Any, course: Course, name: str) -> None:
        raise NotImplementedError


class Build(_Takeover):
    """`nbgrader generate_assignment` as `logitlab build`."""

    def run(self, converter: Any, course: Course, name: str) -> None:
        proven = prove(course, name)
        if converter.no_database:
            write_release(course, proven)
        else:
            release(course, proven)
        for note in (*proven.warnings, *proven.changes, *side_effects(course, [name])):
            converter.log.warning("%s", note)
        converter.log.info("Wrote %s", course.path("release", name))


class Grade(_Takeover):
    """`nbgrader autograde` as `logitlab grade`."""

    def run(self, converter: Any, course: Course, name: str) -> None:
        with open_gradebook(course, name, writes=True) as book:
            students = _chosen(course.submitters(name), course.directory.student_id)
            batch = grade_batch(book, students, force=converter.force)
        for student in batch.graded:
            standing = batch.standings[student]
            converter.log.info("%s/%s: %s", student, name, standing.status)
            notes = [*standing.flags, *standing.repairs, *standing.overrides, *standing.reopened]
            for note in notes + standing.limits_passed:
                converter.log.warning("%s/%s: %s", student, name, note)
        for student, (before, after) in batch.changed.items():
            converter.log.warning(
                "%s/%s: the score went from %g to %g", student, name, before, after
            )
        unchanged = len(students) - len(batch.graded)
        converter.log.info("%s: %d looked at, %d unchanged", name, len(batch.graded), unchanged)
        if failed := [student for student in batch.graded if batch.standings[student].problem]:
            raise LogitlabError(f"{name} was not graded for {', '.join(failed)}.")


class WriteFeedback(_Takeover):
    """`nbgrader generate_feedback`: the pages that `logitlab grade` writes."""

    def run(self, converter: Any, course: Course, name: str) -> None:
        with open_gradebook(course, name) as book:
            standings = book.standings()
            students = _chosen(list(standings), course.directory.student_id)
            Pages(book).refresh({student: standings[student] for student in students})
        converter.log.info("The feedback on %s is up to date", name)


class ExportScores(ExportPlugin):  # type: ignore[misc]
    """`nbgrader export`, with its usual columns, and no score where the grade is not final."""

    def export(self, gradebook: Any) -> None:
        path = Path(self.to or "grades.csv")
        try:
            with _course_of(self.parent) as course:
                chosen = (
                    [str(name) for name in names] for names in (self.assignment, self.student)
                )
                replace_file(path, score_table(course, *chosen))
        except NbGraderException:
            sys.exit(1)
        self.log.info("Exported grades to %s", path)


class Guard(NbGraderPreprocessor):  # type: ignore[misc]
    """If nbgrader ever gets as far as a student's notebook, it must not run it unconfined."""

    def preprocess(self, nb: Any, resources: Any) -> Any:
        raise NbGraderException(
            "logitlab did not take over. End nbgrader_config.py with configure."
        )
