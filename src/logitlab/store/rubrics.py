"""The rubrics that marking has begun with. Before the first mark, the source notebook's counts."""

from dataclasses import dataclass

import sqlalchemy as sql

from logitlab.model.rubric import Rubric
from logitlab.store import tables as t
from logitlab.store.database import Connection, dump, load, put


@dataclass
class Adopted:
    rubric: Rubric
    written: str
    """The version that the source notebook had when this one was last saved."""


def read_rubric(db: Connection, cell_id: str) -> Adopted | None:
    text = db.scalar(sql.select(t.rubric.c.details).filter_by(cell_id=cell_id))
    return load(text, Adopted) if text else None


def read_rubrics(db: Connection, assignment_id: str) -> dict[tuple[str, str], Rubric]:
    """Read an assignment's rubrics, keyed by the names of the notebook and the cell."""
    query = sql.select(t.notebook.c.name, t.cell.c.name, t.rubric.c.details).select_from(t.rubric)
    query = query.join(t.cell).join(t.notebook).where(t.notebook.c.assignment_id == assignment_id)
    return {(book, cell): load(text, Adopted).rubric for book, cell, text in db.execute(query)}


def save_rubric(db: Connection, cell_id: str, adopted: Adopted) -> None:
    put(db, t.rubric, cell_id=cell_id, details=dump(adopted))
