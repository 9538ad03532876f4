"""Opening a course's database, which brings one of an earlier format up to date."""

import contextlib
from collections.abc import Iterator
from datetime import datetime

from logitlab.course.due import note_agreed_dates
from logitlab.course.folder import Course, database_url
from logitlab.course.submissions import read_submission
from logitlab.errors import LogitlabError
from logitlab.files import digest, digest_tree
from logitlab.store import backups, format1, tables
from logitlab.store.database import Database, create_tables, stored_format
from logitlab.store.outline import is_built


@contextlib.contextmanager
def open_database(course: Course) -> Iterator[Database]:
    """The caller holds the course's lock."""
    database = Database(database_url(course.directory), course.directory.course_id)
    with contextlib.closing(database):
        found = None
        if database.file is None or database.file.exists():
            with database.reading() as db:
                found = stored_format(db)
        if found and found > tables.FORMAT:
            raise LogitlabError("The gradebook is from a newer logitlab. Upgrade this one.")
        _require_not_lost(course, database, is_empty=found is None)
        if found != tables.FORMAT:
            _upgrade(course, database, found)
        if format1.old_files(course.state):
            format1.put_away(course.state, course.backups / f"format-1-{datetime.now():%Y-%m-%d}")
        yield database


def back_up(course: Course, database: Database, occasion: str) -> None:
    path = backups.back_up(database, course.backups, occasion)
    course.announce(f"The gradebook was backed up to {course.show(path)}.")


def back_up_marking(course: Course, database: Database) -> None:
    if path := backups.back_up_marking(database, course.backups):
        course.announce(f"The new marks were backed up to {course.show(path)}.")


def _upgrade(course: Course, database: Database, found: int | None) -> None:
    def rehash(assignment: str, student: str, old: str) -> str:
        submission = read_submission(course, assignment, student)
        is_unchanged = old == digest(digest_tree(submission.files), submission.problem)
        return submission.digest if is_unchanged else old

    if found:
        back_up(course, database, "before-upgrade")
    with database.writing() as db:
        create_tables(db)
        format1.migrate(db, course.state, rehash)
        note_agreed_dates(course, db)
    if format1.old_files(course.state):
        course.announce("The course was upgraded to format 2. Run `logitlab build` to finish.")


def _require_not_lost(course: Course, database: Database, is_empty: bool) -> None:
    """A gradebook that lacks work which we graded is not the one that held its marks."""
    for name in course.assignments():
        folders = (
            course.path("autograded", name, s) for s in course.students_in("autograded", name)
        )
        graded = next((path for folder in folders for path in folder.glob("*.ipynb")), None)
        if graded is None or b'"logitlab"' not in graded.read_bytes():
            continue
        if not is_empty and _knows(database, name):
            continue
        place = course.show(database.file) if database.file else "The gradebook"
        kept = [course.show(path) for path in backups.backups_in(course.backups)]
        advice = f"Put it back, or a copy of it; there is none in {course.show(course.backups)}."
        if kept:
            advice = (
                f"Put it back, or restore the latest of the backups: {', '.join(kept[:-4:-1])}."
            )
        raise LogitlabError(
            f"{place} is missing or has nothing on {name}, although {course.show(graded)} was "
            f"graded. It held the marks and comments, so nothing was changed.\n{advice}\n"
            f"To start {name} again without them, delete every "
            f"{course.show(course.path('autograded', name, '*'))}."
        )


def _knows(database: Database, assignment: str) -> bool:
    with database.reading() as db:
        return is_built(db, assignment)
