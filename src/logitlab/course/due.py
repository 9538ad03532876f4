"""Carrying `c.Logitlab.due` into the gradebook, which owns the due dates."""

import contextlib
from datetime import datetime

from logitlab.course.folder import CONFIG_FILE, Course
from logitlab.errors import LogitlabError
from logitlab.lms.times import parse_time, show_time
from logitlab.store import deadlines
from logitlab.store.database import Connection
from logitlab.store.outline import find_assignment, has_submissions


def take_due_date(course: Course, db: Connection, name: str) -> None:
    """Save a date that is new in the settings, and bring the extensions into line."""
    assignment_id = find_assignment(db, name)
    if due := _agreed(course, db, name):
        if has_submissions(db, assignment_id) and _is_new(course, db, name):
            course.announce(f"{name} is now due on {_shown(course, due)}, as {CONFIG_FILE} says.")
        deadlines.save_configured_due(db, assignment_id, due)
    deadlines.keep_promises(db, assignment_id)


def require_due_date_taken(course: Course, db: Connection, name: str) -> None:
    """For a command that only reads, and so cannot take a new date."""
    due = _agreed(course, db, name)
    if due and find_assignment(db, name) and _is_new(course, db, name):
        raise LogitlabError(
            f"{CONFIG_FILE} gives {name} a due date that the gradebook does not have yet, "
            f"{_shown(course, due)}. Run `logitlab grade {name}` first."
        )


def note_agreed_dates(course: Course, db: Connection) -> None:
    """On an upgrade: a date that the settings and the gradebook share came from the settings."""
    for name in course.settings.due:
        with contextlib.suppress(LogitlabError):  # The command that needs the date will say why.
            if not _is_new(course, db, name):
                take_due_date(course, db, name)


def _is_new(course: Course, db: Connection, name: str) -> bool:
    return _configured(course, name) != deadlines.read_due(db, find_assignment(db, name))


def _configured(course: Course, name: str) -> datetime | None:
    for unknown in course.settings.due.keys() - set(course.assignments()):
        raise LogitlabError(f"{CONFIG_FILE}: c.Logitlab.due names {unknown!r}, not an assignment.")
    text = course.settings.due.get(name)
    try:
        return parse_time(text, course.settings.timezone) if text else None
    except LogitlabError as error:
        raise LogitlabError(f"{CONFIG_FILE}, due date of {name}: {error}") from error


def _agreed(course: Course, db: Connection, name: str) -> datetime | None:
    """The date in the settings, unless somebody has put another one into the gradebook."""
    assignment_id, wanted = find_assignment(db, name), _configured(course, name)
    stored = deadlines.read_due(db, assignment_id)
    if (
        wanted
        and stored
        and stored not in (wanted, deadlines.read_configured_due(db, assignment_id))
    ):
        raise LogitlabError(
            f"{name} has two due dates, so nothing was done: {_shown(course, stored)} in the "
            f"gradebook (set in the formgrader or by nbgrader), and {_shown(course, wanted)} in "
            f"{CONFIG_FILE}.\nTo keep the first, take {name} out of c.Logitlab.due. To keep the "
            "second, clear the date in the formgrader."
        )
    return wanted


def _shown(course: Course, moment: datetime) -> str:
    return show_time(moment, course.settings.timezone)
