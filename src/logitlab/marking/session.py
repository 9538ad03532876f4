"""A course that stays open for as long as marking takes, without holding the course's lock."""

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
def open_session(course: Course) -> Iterator["MarkingSession"]:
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
    """Back up the marks, unless another command holds the course and so makes the backup itself."""
    with contextlib.suppress(LogitlabError), course.locked():
        back_up_marking(course, database)


class MarkingSession:
    def __init__(self, course: Course, database: Database) -> None:
        self.course, self.database = course, database
        self._open: dict[str, tuple[object, QuestionQueues]] = {}

    def queues(self, name: str) -> QuestionQueues:
        """Return an assignment's queues, made anew if its source notebooks have been edited."""
        paths = self.course.notebooks("source", name) if name in self.course.assignments() else []
        stamp = [(path, path.stat().st_mtime_ns) for path in paths]
        old_stamp, queues = self._open.get(name, (None, None))
        if queues is None or old_stamp != stamp or not queues.book.id:
            assignment = load_assignment(self.course, name)
            queues = QuestionQueues(read_gradebook(self.course, self.database, assignment))
            self._open[name] = stamp, queues
        return queues

    def queue(self, name: str, notebook: str, cell: str) -> QuestionQueue:
        queues = self.queues(name)
        for part in queues.parts:
            if queues.book.id and part.template.name == notebook and part.id == cell:
                return queues.of(part)
        raise LogitlabError(f"{name} has no graded cell {cell!r} in {notebook}.ipynb.")
