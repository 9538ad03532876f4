"""Reading and writing marks in nbgrader's tables, with one transaction for each submission.

nbgrader's own methods commit after every row, so these statements go to its tables directly.
"""

import contextlib
import sqlite3
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from nbgrader import api, dbutil
from sqlalchemy import bindparam, delete, insert, select, update

from logitlab.course.folder import Course
from logitlab.errors import LogitlabError
from logitlab.files import replacing
from logitlab.model.standing import Entry, Mark, Sheet

_tables = api.Base.metadata.tables
_assignment, _notebook, _cell = (_tables[n] for n in ("assignment", "notebook", "base_cell"))
_submission, _sheet = _tables["submitted_assignment"], _tables["submitted_notebook"]
_student, _grade, _comment = (_tables[n] for n in ("student", "grade", "comment"))

_SHEETS = (
    select(_submission.c.student_id, _notebook.c.name)
    .select_from(_assignment)
    .join(_submission, _submission.c.assignment_id == _assignment.c.id)
    .join(_notebook, _notebook.c.assignment_id == _assignment.c.id)
    .join(
        _sheet,
        (_sheet.c.assignment_id == _submission.c.id) & (_sheet.c.notebook_id == _notebook.c.id),
    )
    .where(_assignment.c.name == bindparam("assignment"))
)


def _per_cell(table: sql.Table, *columns: str) -> Any:
    # nbgrader's only index on these tables starts with the cell, so the join must name it.
    return (
        _SHEETS.add_columns(_cell.c.name, *(table.c[column] for column in columns))
        .join(_cell, _cell.c.notebook_id == _notebook.c.id)
        .join(table, (table.c.cell_id == _cell.c.id) & (table.c.notebook_id == _sheet.c.id))
    )


_FOR_ALL = (
    _SHEETS.add_columns(
        _submission.c.timestamp, _submission.c.extension, _sheet.c.late_submission_penalty
    ),
    _per_cell(_grade, "auto_score", "manual_score", "extra_credit", "needs_manual_grade"),
    _per_cell(_comment, "manual_comment"),
)
_FOR_ONE = tuple(query.where(_submission.c.student_id == bindparam("who")) for query in _FOR_ALL)


@dataclass(frozen=True)
class AutoMark:
    """What grading says about one cell."""

    score: float | None
    review: bool = False
    """A person should look again, even if they have marked this cell before."""
    doubtful: bool = False
    """A person should look, unless they have already."""


def database_file(course: Course) -> Path | None:
    url = sql.make_url(course.directory.db_url)
    return course.root / url.database if url.drivername == "sqlite" and url.database else None


@contextlib.contextmanager
def open_gradebook(course: Course) -> Iterator["Gradebook"]:
    url, course_id = course.directory.db_url, course.directory.course_id
    try:
        if path := database_file(course):
            url = f"sqlite:///{path}?timeout=60"  # A formgrader may be writing.
            if not path.exists():
                _create(path)
        with api.Gradebook(url, course_id) as book:
            yield Gradebook(book)
    except (sql.exc.DatabaseError, sqlite3.DatabaseError) as error:
        raise LogitlabError(
            f"The gradebook could not be used: {getattr(error, 'orig', error)}. "
            "Every grade saved so far is kept; mend the cause and run the command again."
        ) from error


def _create(path: Path) -> None:
    """nbgrader's own way takes seconds, in several steps that a kill could part."""
    from alembic.runtime.migration import MigrationContext  # Slow to import, and needed once.
    from alembic.script import ScriptDirectory

    with replacing(path) as part:
        part.unlink(missing_ok=True)
        with sql.create_engine(f"sqlite:///{part}", poolclass=sql.NullPool).begin() as db:
            api.Base.metadata.create_all(db)
            MigrationContext.configure(db).stamp(ScriptDirectory(dbutil.ALEMBIC_DIR), "head")


class Gradebook:
    def __init__(self, book: api.Gradebook) -> None:
        self.api = book
        """nbgrader's own interface, for whatever need not be fast."""
        self._ids: dict[str, Any] = {}

    def names(self) -> dict[str, str]:
        """Every student's name, by id."""
        query = select(_student.c.id, _student.c.first_name, _student.c.last_name)
        with self.api.engine.connect() as db:
            return {who: " ".join(filter(None, name)) for who, *name in db.execute(query)}

    def entries(self, assignment: str, student: str | None = None) -> dict[str, Entry]:
        with self.api.engine.connect() as db:
            return self._read(db, assignment, student)

    def _read(self, db: sql.Connection, assignment: str, student: str | None) -> dict[str, Entry]:
        values = {"assignment": assignment, "who": student}
        queries = _FOR_ALL if student is None else _FOR_ONE
        found: dict[str, Entry] = {}
        for who, notebook, timestamp, extension, penalty in db.execute(queries[0], values):
            entry = found.setdefault(who, Entry(timestamp, extension))
            entry.sheets[notebook] = Sheet(penalty=penalty or 0.0)
        if found:
            for who, notebook, cell, *mark in db.execute(queries[1], values):
                if who in found:
                    found[who].sheets[notebook].marks[sys.intern(cell)] = Mark(*mark)
            for who, notebook, cell, text in db.execute(queries[2], values):
                if text and who in found:
                    found[who].sheets[notebook].comments[cell] = text
        return found

    def save(
        self,
        assignment: str,
        student: str,
        timestamp: datetime | None,
        marks: Mapping[str, Mapping[str, AutoMark]],
        blank: Mapping[str, list[str]],
    ) -> Entry:
        """Store a submission's scores, by notebook and cell, leaving manual marks as they are."""
        assignment_id, notebooks = self._structure(assignment)
        with self.api.engine.begin() as db:
            _find_or_add(db, _student, id=student)
            submission, _ = _find_or_add(
                db, _submission, assignment_id=assignment_id, student_id=student
            )
            db.execute(_SET_TIMESTAMP, {"row": submission, "timestamp": timestamp})
            for name, (notebook_id, graded, commented) in notebooks.items():
                sheet, is_new = _find_or_add(
                    db, _sheet, assignment_id=submission, notebook_id=notebook_id
                )
                notes = [
                    {
                        "cell": cell,
                        "sheet": sheet,
                        "note": "No response." if n in blank[name] else None,
                    }
                    for n, cell in commented.items()
                ]
                scores = [
                    {"cell": cell, "sheet": sheet, **_flags(marks[name][n])}
                    for n, cell in graded.items()
                ]
                for statement, rows in zip(
                    (_ADD_GRADE, _ADD_COMMENT) if is_new else (_SET_GRADE, _SET_COMMENT),
                    (scores, notes),
                    strict=True,
                ):
                    if rows:
                        db.execute(statement, rows)
            return self._read(db, assignment, student)[student]

    def save_lateness(self, assignment: str, student: str, entry: Entry) -> None:
        submission = self.api.find_submission(assignment, student)
        submission.extension = entry.extension
        for notebook in submission.notebooks:
            notebook.late_submission_penalty = entry.sheets[notebook.name].penalty or None
        self.api.db.commit()

    def remove_students(self, students: set[str]) -> None:
        submissions = select(_submission.c.id).where(_submission.c.student_id.in_(students))
        sheets = select(_sheet.c.id).where(_sheet.c.assignment_id.in_(submissions))
        with self.api.engine.begin() as db:
            for table in (_grade, _comment):
                db.execute(delete(table).where(table.c.notebook_id.in_(sheets)))
            db.execute(delete(_sheet).where(_sheet.c.assignment_id.in_(submissions)))
            db.execute(delete(_submission).where(_submission.c.student_id.in_(students)))
            db.execute(delete(_student).where(_student.c.id.in_(students)))

    def _structure(self, assignment: str) -> Any:
        if assignment not in self._ids:
            row = self.api.find_assignment(assignment)
            self._ids[assignment] = (
                row.id,
                {
                    notebook.name: (
                        notebook.id,
                        {c.name: c.id for c in (*notebook.grade_cells, *notebook.task_cells)},
                        {c.name: c.id for c in (*notebook.solution_cells, *notebook.task_cells)},
                    )
                    for notebook in row.notebooks
                },
            )
            self.api.db.commit()
        return self._ids[assignment]


def _flags(mark: AutoMark) -> dict[str, Any]:
    unmarked = mark.score is None or mark.doubtful
    return {"score": mark.score, "if_unmarked": unmarked, "review": mark.review}


def _find_or_add(db: sql.Connection, table: sql.Table, **key: str) -> tuple[str, bool]:
    if (found := db.scalar(select(table.c.id).filter_by(**key))) is not None:
        return found, False
    return db.execute(insert(table), key).inserted_primary_key[0], True  # type: ignore[index]


def _at_cell(table: sql.Table) -> Any:
    return update(table).where(
        table.c.cell_id == bindparam("cell"), table.c.notebook_id == bindparam("sheet")
    )


_PLACE: dict[str, Any] = {"cell_id": bindparam("cell"), "notebook_id": bindparam("sheet")}
_IF_UNMARKED = bindparam("if_unmarked", type_=sql.Boolean)
_SET_TIMESTAMP = update(_submission).where(_submission.c.id == bindparam("row"))
_ADD_COMMENT = insert(_comment).values(**_PLACE, auto_comment=bindparam("note"))
_SET_COMMENT = _at_cell(_comment).values(auto_comment=bindparam("note"))
_ADD_GRADE = insert(_grade).values(
    **_PLACE, auto_score=bindparam("score"), needs_manual_grade=_IF_UNMARKED
)
_SET_GRADE = _at_cell(_grade).values(
    auto_score=bindparam("score"),
    needs_manual_grade=sql.case(
        (_grade.c.manual_score.is_(None), _IF_UNMARKED),
        else_=_grade.c.needs_manual_grade | bindparam("review", type_=sql.Boolean),
    ),
)
