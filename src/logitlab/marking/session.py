"""A course held open for marking, without its lock, for as long as that takes."""

import contextlib
from collections.abc import Iterator

from logitlab.batch.gradebook import read_gradebook
from logitlab.course.database import back_up_marking, open_database
from logitlab.course.folder import Course, database_url
from logitlab.course.source import load_assignment
from logitlab.errors import LogitlabError
from logitlab.marking.queue import QuestionQueue, QuestionQueues
from logitlab.store import tables
from logitlab.store.database import Database, stored_format


@contextlib.contextmanager
def open_office(course: Course) -> Iterator["MarkingSession"]:
    database = Database(database_url(course.directory), course.directory.course_id)
    with contextlib.closing(database):
        if not _is_current(database):
            with course.locked(), open_database(course):
                pass  # Opening it in the usual way upgrades it, or says what is wrong.
        _back_up(course, database)
        yield MarkingSession(course, database)
        _back_up(course, database)


def _is_current(database: Database) -> bool:
    if database.file and not database.file.exists():
        return False
    with database.reading() as db:
        return stored_format(db) == tables.FORMAT


def _back_up(course: Course, database: Database) -> None:
    """If another command holds the course, that one makes the backup."""
    with contextlib.suppress(LogitlabError), course.locked():
        back_up_marking(course, database)


class MarkingSession:
    def __init__(self, course: Course, database: Database) -> None:
        self.course, self.database = course, database
        self._open: dict[str, tuple[object, QuestionQueues]] = {}

    def desks(self, name: str) -> QuestionQueues:
        """They are made anew once the source notebooks have been edited."""
        paths = self.course.notebooks("source", name) if name in self.course.assignments() else []
        stamp = [(path, path.stat().st_mtime_ns) for path in paths]
        if (
            name not in self._open
            or self._open[name][0] != stamp
            or not self._open[name][1].book.id
        ):
            assignment = load_assignment(self.course, name)
            self._open[name] = (
                stamp,
                QuestionQueues(read_gradebook(self.course, self.database, assignment)),
            )
        return self._open[name][1]

    def desk(self, name: str, notebook: str, cell: str) -> QuestionQueue:
        desks = self.desks(name)
        for part in desks.parts if desks.book.id else ():
            if part.template.name == notebook and part.id == cell:
                return desks.of(part)
        raise LogitlabError(f"{name} has no graded cell {cell!r} in {notebook}.ipynb.")
