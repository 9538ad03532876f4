"""Due dates and extensions, which live in nbgrader's columns whoever sets them.

nbgrader keeps an extension as a length, on a submission. So that one can be given before there is
a submission, and as a date that outlasts a change of the due date, we note the date that was
promised. The note counts only while the column holds what we wrote there.
"""

from datetime import datetime, timedelta

import sqlalchemy as sql

from logitlab.store import tables as t
from logitlab.store.database import Connection, put, rows_of


def read_due(db: Connection, assignment_id: str) -> datetime | None:
    return next((row.duedate for row in rows_of(db, t.assignment, id=assignment_id).all()), None)


def read_configured_due(db: Connection, assignment_id: str) -> datetime | None:
    query = sql.select(t.configured.c.due).filter_by(assignment_id=assignment_id)
    due: datetime | None = db.scalar(query)
    return due


def save_configured_due(db: Connection, assignment_id: str, due: datetime) -> None:
    db.execute(sql.update(t.assignment).filter_by(id=assignment_id), {"duedate": due})
    put(db, t.configured, assignment_id=assignment_id, due=due)


def read_extensions(
    db: Connection, assignment_id: str, student: str | None = None
) -> dict[str, datetime]:
    """The deadline of each student who has one of their own."""
    due, lengths = read_due(db, assignment_id), _lengths(db, assignment_id, student)
    deadlines = {who: due + length for who, length in lengths.items() if due and length}
    for row in rows_of(db, t.promise, assignment_id=assignment_id, student_id=student):
        if row.student_id not in lengths or row.written == lengths[row.student_id]:
            deadlines[row.student_id] = max(row.until, due or row.until)
    return deadlines


def extend(db: Connection, assignment_id: str, student: str, until: datetime | None) -> None:
    """Give a student their own deadline, or take it away."""
    key = {"assignment_id": assignment_id, "student_id": student}
    db.execute(sql.update(t.submission).filter_by(**key), {"extension": None})
    db.execute(sql.delete(t.promise).filter_by(**key))
    if until:
        put(db, t.promise, **key, until=until, written=None)
        keep_promises(db, assignment_id, student)


def follow_lms(
    db: Connection, assignment_id: str, student: str, before: datetime | None, now: datetime | None
) -> None:
    """Follow a change to a student's deadline in the LMS, but never shorten one a person gave."""
    present = read_extensions(db, assignment_id, student).get(student)
    due = read_due(db, assignment_id)
    is_the_lms_own = before is not None and present == max(before, due or before)
    if present is None or is_the_lms_own or (now and now > present):
        extend(db, assignment_id, student, now)


def keep_promises(db: Connection, assignment_id: str, student: str | None = None) -> None:
    """Write each promised date into nbgrader's column, or drop it if somebody else wrote there."""
    promises = rows_of(db, t.promise, assignment_id=assignment_id, student_id=student).all()
    if not promises:
        return
    due, lengths = read_due(db, assignment_id), _lengths(db, assignment_id, student)
    for row in promises:
        key = {"assignment_id": assignment_id, "student_id": row.student_id}
        written = None
        if row.student_id in lengths:
            if lengths[row.student_id] != row.written:
                db.execute(sql.delete(t.promise).filter_by(**key))
                continue
            written = length_until(row.until, due)
        if written != row.written:
            db.execute(sql.update(t.submission).filter_by(**key), {"extension": written})
            db.execute(sql.update(t.promise).filter_by(**key), {"written": written})


def length_until(until: datetime, due: datetime | None) -> timedelta | None:
    return until - due if due and until > due else None


def _lengths(
    db: Connection, assignment_id: str, student: str | None
) -> dict[str, timedelta | None]:
    rows = rows_of(db, t.submission, assignment_id=assignment_id, student_id=student)
    return {row.student_id: row.extension for row in rows}
