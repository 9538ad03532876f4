"""`logitlab extend`: a deadline of one student's own."""

import difflib
import re
from datetime import UTC, datetime, timedelta

from logitlab.batch.gradebook import open_gradebook
from logitlab.batch.pages import Pages
from logitlab.course.folder import CONFIG_FILE, Course
from logitlab.errors import LogitlabError
from logitlab.lms.times import parse_time, show_time, zone_named
from logitlab.store import deadlines, people

_LENGTH = re.compile(r"(?i)\+?\s*(\d{1,4}(?:\.\d+)?)\s*(w|weeks?|d|days?|h|hours?|minutes?|mins?)")
_UNITS = {"w": "weeks", "d": "days", "h": "hours", "m": "minutes"}


def extend(course: Course, name: str, student: str, when: str) -> str:
    """Set the deadline to a date, a length such as `2 days`, or `none`, and return a message."""
    zone = course.settings.timezone
    with open_gradebook(course, name, writes=True) as book:
        if student not in course.submitters(name):
            student = book.directory().meant_by(student)
        with book.database.writing() as db:
            due = deadlines.read_due(db, book.id)
            if due is None:
                raise LogitlabError(
                    f"{name} has no due date to extend. Set c.Logitlab.due in {CONFIG_FILE}."
                )
            until = None if when.strip().lower() == "none" else _moment(when.strip(), due, zone)
            if until and until < due:
                raise LogitlabError(f"{when!r} is before the due date, {show_time(due, zone)}.")
            known = {*people.read_names(db), *course.submitters(name)}
            deadlines.extend(db, book.id, student, until)
        Pages(book).refresh(book.standings())
    message = f"{student}'s deadline for {name} is {show_time(until or due, zone)}."
    if student not in known:
        guess = "".join(f" Did you mean {m}?" for m in difflib.get_close_matches(student, known, 1))
        message += f"\nNo student has that id yet; it will apply when one does.{guess}"
    return message


def _moment(when: str, due: datetime, zone: str) -> datetime:
    if not (match := _LENGTH.fullmatch(when)):
        return parse_time(when, zone)
    unit = _UNITS[match[2][0].lower()]
    length = timedelta(**{unit: float(match[1])})
    if unit in ("hours", "minutes"):
        return due + length
    # Days are counted on the course's clocks, so 23:59 stays 23:59 when they change.
    local = due.replace(tzinfo=UTC).astimezone(zone_named(zone or "UTC"))
    return (local + length).astimezone(UTC).replace(tzinfo=None)
