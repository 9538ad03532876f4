"""An assignment's structure as it was built: its notebooks, their cells and their points."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sql

from logitlab.store import tables as t
from logitlab.store.database import Connection, add, dump, find_id, find_or_add, load, put, remove


@dataclass
class History:
    """What logitlab knows about the past of a notebook or a cell, and nbgrader does not."""

    former_names: list[str] = field(default_factory=list)
    added_late: bool = False
    clues: list[str] = field(default_factory=list)
    """Texts by which a cell can be recognised after its grade id has changed."""
    files: list[str] = field(default_factory=list)
    """A hash of each version of each file that has been handed out with a notebook."""


@dataclass
class BuiltCell:
    cell_type: str
    points: float | None = None
    is_answer: bool = False
    is_task: bool = False
    locked: bool = False
    source: str = ""
    checksum: str | None = None
    history: History = field(default_factory=History)

    @property
    def is_test(self) -> bool:
        is_automatic = self.points is not None and not (self.is_answer or self.is_task)
        return is_automatic and self.cell_type == "code"

    @property
    def kinds(self) -> list[str]:
        """The rows that nbgrader keeps for it in `base_cell`."""
        scored = [] if self.points is None else ["TaskCell" if self.is_task else "GradeCell"]
        return [*scored, "SolutionCell"] if self.is_answer else scored


@dataclass
class BuiltNotebook:
    cells: dict[str, BuiltCell] = field(default_factory=dict)
    kernelspec: dict[str, Any] = field(default_factory=dict)
    history: History = field(default_factory=History)


Outline = dict[str, BuiltNotebook]

_KINDS = {"GradeCell": t.grade_cell, "TaskCell": t.task_cell, "SolutionCell": t.solution_cell}
ROWS_FOR = {"GradeCell": [t.grade], "SolutionCell": [t.comment], "TaskCell": [t.grade, t.comment]}
"""The tables in which each submitted notebook has a row for a cell of each kind."""


def points_of(outline: Outline) -> float:
    return sum(cell.points or 0 for built in outline.values() for cell in built.cells.values())


def find_assignment(db: Connection, name: str) -> str:
    """Return the assignment's id, or "" if the gradebook does not know it."""
    return find_id(db, t.assignment, name=name) or ""


def add_assignment(db: Connection, name: str, course_id: str) -> str:
    """Return the assignment's id, adding it with no notebooks if it is new."""
    return find_assignment(db, name) or add(
        db, t.assignment, name=name, course_id=find_or_add(db, t.course, id=course_id)
    )


def assignment_names(db: Connection) -> list[str]:
    return list(db.scalars(sql.select(t.assignment.c.name)))


def is_built(db: Connection, assignment: str) -> bool:
    return find_id(db, t.notebook, assignment_id=find_assignment(db, assignment)) is not None


def has_submissions(db: Connection, assignment_id: str) -> bool:
    return find_id(db, t.submission, assignment_id=assignment_id) is not None


def read_outline(db: Connection, assignment: str) -> Outline:
    """Read an assignment's structure, which is empty if it was never built."""
    notebooks = sql.select(t.notebook, t.notebook_history.c.history).outerjoin(t.notebook_history)
    notebooks = notebooks.where(t.notebook.c.assignment_id == find_assignment(db, assignment))
    return {
        row.name: BuiltNotebook(_read_cells(db, row.id), history=_history(row.history))
        for row in db.execute(notebooks).all()
    }


def _history(text: str | None) -> History:
    return load(text, History) if text else History()


def _read_cells(db: Connection, notebook_id: str) -> dict[str, BuiltCell]:
    sources = sql.select(t.source_cell, t.cell_history.c.history).outerjoin(t.cell_history)
    cells = {
        row.name: BuiltCell(row.cell_type, source=row.source or "", history=_history(row.history))
        for row in db.execute(sources.where(t.source_cell.c.notebook_id == notebook_id))
    }
    points = sql.func.coalesce(t.grade_cell.c.max_score, t.task_cell.c.max_score)
    kinds = sql.select(t.cell.c.name, t.cell.c.type, points).select_from(t.cell)
    kinds = kinds.outerjoin(t.grade_cell).outerjoin(t.task_cell)
    for name, kind, max_score in db.execute(kinds.where(t.cell.c.notebook_id == notebook_id)):
        cell = cells.setdefault(name, BuiltCell("code"))
        cell.is_answer |= kind == "SolutionCell"
        cell.is_task |= kind == "TaskCell"
        cell.points = cell.points if max_score is None else max_score
    return cells


def write_outline(db: Connection, assignment_id: str, outline: Outline) -> dict[str, Counter[str]]:
    """Make the gradebook's structure this one. What is renamed keeps its rows, and so its marks.

    Returns the marks and comments that went with the cells that are gone, counted for each cell.
    """
    lost: dict[str, Counter[str]] = {}
    stored = _ids(db, t.notebook, assignment_id=assignment_id)
    submissions = sql.select(t.submission.c.id).filter_by(assignment_id=assignment_id)
    for name, built in outline.items():
        notebook_id = _pop_id(stored, name, built.history)
        if notebook_id is None:
            notebook_id = add(db, t.notebook, name=name, assignment_id=assignment_id)
            for submission_id in db.scalars(submissions).all():
                add(db, t.submitted_notebook, assignment_id=submission_id, notebook_id=notebook_id)
        _update(db, t.notebook, notebook_id, name=name, kernelspec=json.dumps(built.kernelspec))
        put(db, t.notebook_history, notebook_id=notebook_id, history=dump(built.history))
        _write_sources(db, notebook_id, built.cells)
        lost |= _write_cells(db, notebook_id, name, built.cells)
    for name, notebook_id in stored.items():
        lost |= _write_cells(db, notebook_id, name, {})
        remove(db, t.notebook, t.notebook.c.id == notebook_id)
    return lost


def _ids(db: Connection, table: sql.Table, **key: str) -> dict[str, str]:
    rows = db.execute(sql.select(table.c.name, table.c.id).filter_by(**key))
    return {row.name: row.id for row in rows}


def _pop_id(stored: dict[str, str], name: str, history: History) -> str | None:
    """Take out of `stored` the id of the row that has this name, or had it last."""
    names = (name, *history.former_names[-1:])
    return next((stored.pop(each) for each in names if each in stored), None)


def _update(db: Connection, table: sql.Table, row_id: str, **values: Any) -> None:
    db.execute(sql.update(table).filter_by(id=row_id), values)


def _write_sources(db: Connection, notebook_id: str, cells: dict[str, BuiltCell]) -> None:
    remove(db, t.source_cell, t.source_cell.c.notebook_id == notebook_id)
    for name, cell in cells.items():
        fields = {key: getattr(cell, key) for key in ("cell_type", "locked", "source", "checksum")}
        row_id = add(db, t.source_cell, name=name, notebook_id=notebook_id, **fields)
        add(db, t.cell_history, source_cell_id=row_id, history=dump(cell.history))


def _write_cells(
    db: Connection, notebook_id: str, notebook: str, cells: dict[str, BuiltCell]
) -> dict[str, Counter[str]]:
    lost: dict[str, Counter[str]] = {}
    sheet_ids = db.scalars(
        sql.select(t.submitted_notebook.c.id).filter_by(notebook_id=notebook_id)
    ).all()
    for kind, table in _KINDS.items():
        stored = _ids(db, t.cell, notebook_id=notebook_id, type=kind)
        for name, cell in cells.items():
            if kind not in cell.kinds:
                continue
            cell_id = _pop_id(stored, name, cell.history)
            if cell_id is None:
                cell_id = add(db, t.cell, name=name, notebook_id=notebook_id, type=kind)
                add_rows(db, [(cell_id, kind)], sheet_ids)
            _update(db, t.cell, cell_id, name=name)
            scored = {"max_score": cell.points, "cell_type": cell.cell_type}
            put(db, table, id=cell_id, **(scored if "max_score" in table.c else {}))
        for name, cell_id in stored.items():
            if marking := count_marking(db, [cell_id]):
                lost.setdefault(f"`{name}` in {notebook}.ipynb", Counter()).update(marking)
            remove(db, t.cell, t.cell.c.id == cell_id)
    return lost


def add_rows(db: Connection, cells: list[tuple[str, str]], sheet_ids: Sequence[str]) -> None:
    """Give submitted notebooks their empty grades and comments for these cells' ids and kinds."""
    for table in (t.grade, t.comment):
        wanted = [cell for cell, kind in cells if table in ROWS_FOR[kind]]
        rows = [
            {"cell_id": cell, "notebook_id": sheet_id} for cell in wanted for sheet_id in sheet_ids
        ]
        if rows:
            db.execute(sql.insert(table), rows)


def count_marking(db: Connection, cell_ids: Any) -> Counter[str]:
    """How many marks and comments people have given to these cells."""
    counts = Counter[str]()
    for what, table, is_given in (
        ("mark", t.grade, t.grade.c.manual_score.is_not(None) | (t.grade.c.extra_credit != 0)),
        ("comment", t.comment, t.comment.c.manual_comment != ""),
        ("earlier mark", t.earlier_mark, sql.true()),
    ):
        rows = sql.select(table.c.cell_id).where(table.c.cell_id.in_(cell_ids), is_given)
        counts[what] = len(db.execute(rows).all())
    return +counts
