"""Keeping the directory of students in step with nbgrader's gradebook."""

import re
from dataclasses import asdict

from nbgrader import api

from logitlab.course.folder import Course
from logitlab.course.gradebook import Gradebook
from logitlab.lms.directory import Directory, Student
from logitlab.lms.roster import Person


def load_directory(course: Course, book: Gradebook, assignment: str) -> Directory:
    """The students of earlier imports, and those that nbgrader's own commands added."""
    students = {who: Student(**data) for who, data in course.read_state("people").items()}
    for row in book.api.students:
        if row.id not in students:
            person = Person(email=row.email or "", ids=[row.id], canvas_id=row.lms_user_id or "")
            keys = sorted(person.keys(assignment))
            students[row.id] = Student(
                row.first_name or "", row.last_name or "", person.email, keys
            )
    book.api.db.commit()
    return Directory(students, assignment)


def save_directory(course: Course, book: Gradebook, directory: Directory, active: set[str]) -> None:
    """Store everyone, and put the `active` students into the gradebook."""
    course.write_state("people", {who: asdict(s) for who, s in directory.students.items()})
    rows = {row.id: row for row in book.api.students}
    for who in active:
        if (row := rows.get(who)) is None:
            book.api.db.add(row := api.Student(id=who))
        for field in ("first_name", "last_name", "email"):
            # The formgrader puts names into its pages without escaping them.
            value = re.sub(r'[<>"]', "", getattr(directory.students[who], field))
            setattr(row, field, value or getattr(row, field))
    book.api.db.commit()
