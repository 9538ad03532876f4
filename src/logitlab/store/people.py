"""Students, the ids that they go by, and how their work was delivered."""

import re
from collections.abc import Iterable

import sqlalchemy as sql

from logitlab.lms.directory import Directory, Student
from logitlab.lms.plain import number_key
from logitlab.lms.roster import Person
from logitlab.lms.system import Delivery
from logitlab.store import tables as t
from logitlab.store.database import Connection, dump, find_or_add, load, put, remove, rows_of


def read_names(db: Connection, student: str | None = None) -> dict[str, str]:
    query = sql.select(t.student.c.id, t.student.c.first_name, t.student.c.last_name)
    rows = db.execute(query.filter_by(id=student) if student else query)
    return {who: " ".join(filter(None, name)) for who, *name in rows}


def read_directory(db: Connection, assignment: str) -> Directory:
    """The students of earlier imports, and those that nbgrader's own commands added."""
    known: dict[str, set[str]] = {}
    for who, key in db.execute(sql.select(t.identity)):
        known.setdefault(who, set()).add(key)
    students = {}
    for row in db.execute(sql.select(t.student)):
        email, number = row.email or "", number_key(row.lms_user_id or "")
        keys = known.get(row.id) or Person(ids=[row.id], number=number).keys()
        keys |= Person(email=email).keys()
        students[row.id] = Student(row.first_name or "", row.last_name or "", email, sorted(keys))
    return Directory(students, assignment)


def save_directory(db: Connection, directory: Directory) -> None:
    stored = read_directory(db, directory.assignment).students
    for who, student in directory.students.items():
        if stored.get(who) != student:
            _save_student(db, who, student)


def _save_student(db: Connection, who: str, student: Student) -> None:
    find_or_add(db, t.student, id=who)
    # The formgrader puts names into its pages without escaping them.
    values = {
        name: re.sub(r'[<>"\0]', "", getattr(student, name))[:128] or None
        for name in ("first_name", "last_name", "email")
    }
    db.execute(sql.update(t.student).filter_by(id=who), values)
    save_keys(db, who, student.keys)


def save_keys(db: Connection, who: str, keys: list[str]) -> None:
    db.execute(sql.delete(t.identity).filter_by(student_id=who))
    if keys:
        db.execute(sql.insert(t.identity), [{"student_id": who, "key": key} for key in keys])


def read_deliveries(
    db: Connection, assignment_id: str, student: str | None = None
) -> dict[str, Delivery]:
    rows = rows_of(db, t.delivery, assignment_id=assignment_id, student_id=student)
    return {row.student_id: load(row.details, Delivery) for row in rows}


def save_delivery(db: Connection, assignment_id: str, student: str, delivery: Delivery) -> None:
    put(db, t.delivery, assignment_id=assignment_id, student_id=student, details=dump(delivery))


def read_samples(db: Connection) -> set[str]:
    """The students that `demo` made. A real student is never taken for one, whatever their id."""
    return set(db.scalars(sql.select(t.sample.c.student_id)))


def add_samples(db: Connection, students: Iterable[str]) -> None:
    for student in students:
        put(db, t.sample, student_id=student)


def remove_samples(db: Connection, students: Iterable[str]) -> None:
    ordered = sorted(students)
    for start in range(0, len(ordered), 500):  # A statement takes only so many values.
        some = ordered[start : start + 500]
        remove(db, t.student, t.student.c.id.in_(some))
        for table in (t.sample, t.promise):
            remove(db, table, table.c.student_id.in_(some))
