"""nbgrader's tables, and ours beside them.

nbgrader's methods commit after every row, so the store writes to its tables directly. Rows of ours
go when the row of nbgrader's that they describe goes.
"""

from typing import Any

import sqlalchemy as sql
from nbgrader import api

FORMAT = 2

theirs: sql.MetaData = api.Base.metadata
course, assignment, notebook = (theirs.tables[n] for n in ("course", "assignment", "notebook"))
cell, source_cell = theirs.tables["base_cell"], theirs.tables["source_cell"]
grade_cell, task_cell = theirs.tables["grade_cells"], theirs.tables["task_cells"]
solution_cell = theirs.tables["solution_cells"]
student, grade, comment = (theirs.tables[n] for n in ("student", "grade", "comment"))
submission = theirs.tables["submitted_assignment"]
submitted_notebook = theirs.tables["submitted_notebook"]
"""A row's id is called a `sheet_id` here, and a `notebook_id` in nbgrader's grades and comments."""

ours = sql.MetaData()


def _table(name: str, *columns: sql.Column[Any]) -> sql.Table:
    return sql.Table(f"logitlab_{name}", ours, *columns)


def _key(name: str, owner: sql.Table) -> sql.Column[Any]:
    return sql.Column(name, sql.ForeignKey(owner.c.id, ondelete="CASCADE"), primary_key=True)


def _text(name: str, **options: Any) -> sql.Column[Any]:
    return sql.Column(name, sql.Text, nullable=False, **options)


version = _table("format", sql.Column("format", sql.Integer, primary_key=True))

configured = _table(
    "configured", _key("assignment_id", assignment), sql.Column("due", sql.DateTime)
)
"""The date that `c.Logitlab.due` last gave, to tell its changes from the formgrader's."""

notebook_history = _table("notebook", _key("notebook_id", notebook), _text("history"))
cell_history = _table("cell", _key("source_cell_id", source_cell), _text("history"))

identity = _table("identity", _key("student_id", student), _text("key", primary_key=True))
"""The ids and addresses by which a download or a roster may refer to a student."""

sample = _table("sample", _text("student_id", primary_key=True))
"""The synthetic students that `demo` made."""

delivery = _table(
    "delivery", _key("assignment_id", assignment), _key("student_id", student), _text("details")
)
"""How a student's work came from the LMS."""

promise = _table(
    "promise",
    _key("assignment_id", assignment),
    _text("student_id", primary_key=True),
    sql.Column("until", sql.DateTime, nullable=False),
    sql.Column("written", sql.Interval),
)
"""The date that a student was promised, and the extension that we wrote to express it."""

attempt = _table(
    "attempt", _key("assignment_id", assignment), _key("student_id", student), _text("details")
)
"""What the grader last looked at, and why it could not be graded, if so."""

remarks = _table("remarks", _key("sheet_id", submitted_notebook), _text("remarks"))

answer = _table(
    "answer", _key("sheet_id", submitted_notebook), _key("cell_id", cell), _text("digest")
)
"""The answer to which the mark and comment in nbgrader's tables belong."""

earlier_mark = _table(
    "earlier_mark",
    _key("sheet_id", submitted_notebook),
    _key("cell_id", cell),
    _text("digest", primary_key=True),
    sql.Column("position", sql.Integer, nullable=False),
    sql.Column("manual_score", sql.Float),
    sql.Column("extra_credit", sql.Float),
    sql.Column("manual_comment", sql.Text),
)
"""Marks and comments on answers that have been replaced. They come back if the answer does."""

record = _table(
    "record",
    _key("sheet_id", submitted_notebook),
    _key("cell_id", cell),
    _text("digest", primary_key=True),
    _text("details"),
)
"""How the mark on one version of an answer came about."""

ANSWER_OF_GRADE = (answer.c.sheet_id == grade.c.notebook_id) & (answer.c.cell_id == grade.c.cell_id)
RECORD_OF_ANSWER = sql.and_(*(record.c[column.name] == column for column in answer.c))

rubric = _table("rubric", _key("cell_id", cell), _text("details"))

change = _table(
    "change",
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("cell_id", sql.ForeignKey(cell.c.id, ondelete="CASCADE"), nullable=False),
    sql.Column("sheet_id", sql.ForeignKey(submitted_notebook.c.id, ondelete="CASCADE"), index=True),
    _text("who"),
    sql.Column("at", sql.DateTime, nullable=False),
    _text("what"),
)
"""Every change that a marker made to a mark or, with no `sheet_id`, to a rubric."""

claim = _table(
    "loan",
    _key("cell_id", cell),
    _text("key", primary_key=True),
    _text("borrower"),
    _text("name"),
    sql.Column("until", sql.DateTime, nullable=False),
)
