"""What the grader last looked at for each student, which tells what is still to be graded."""

from dataclasses import dataclass, field

from logitlab.store import tables as t
from logitlab.store.database import Connection, dump, find_or_add, load, put, rows_of


@dataclass(slots=True)
class Attempt:
    files_digest: str = ""
    """A hash of the files, or "" if the grader was at fault, so that it tries again."""
    assignment_digest: str = ""
    grader: str = ""
    """The version of logitlab."""
    problem: str = ""
    graded_digest: str = ""
    """A hash of the last files that could be graded, which are those that the marks belong to."""
    notebook_digests: dict[str, str] = field(default_factory=dict)
    """A hash of each notebook that was then written to `autograded/`."""


def read_attempts(
    db: Connection, assignment_id: str, student: str | None = None
) -> dict[str, Attempt]:
    rows = rows_of(db, t.attempt, assignment_id=assignment_id, student_id=student)
    return {row.student_id: load(row.details, Attempt) for row in rows}


def save_attempt(db: Connection, assignment_id: str, student: str, attempt: Attempt) -> None:
    find_or_add(db, t.student, id=student)
    put(db, t.attempt, assignment_id=assignment_id, student_id=student, details=dump(attempt))
