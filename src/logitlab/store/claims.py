"""Which marker has which answers for now, so that no two get the same. No grade depends on it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sql

from logitlab.store import tables as t
from logitlab.store.database import Connection, now


@dataclass(frozen=True)
class Borrower:
    id: str
    """One for each open page, and for each spreadsheet."""
    name: str


def read_loans(db: Connection, cell_id: str) -> dict[str, Borrower]:
    query = sql.select(t.loan).filter_by(cell_id=cell_id).where(t.loan.c.until > now())
    return {row.key: Borrower(row.borrower, row.name) for row in db.execute(query)}


def lend(
    db: Connection, cell_id: str, borrower: Borrower, keys: Collection[str], time: timedelta
) -> None:
    """From now on the borrower has just these, but for any that another has."""
    take_back(db, cell_id, borrower.id)
    lent = set(db.scalars(sql.select(t.loan.c.key).filter_by(cell_id=cell_id)))
    shared = {"cell_id": cell_id, "borrower": borrower.id, "name": borrower.name}
    if rows := [{**shared, "key": key, "until": now() + time} for key in set(keys) - lent]:
        db.execute(sql.insert(t.loan), rows)


def take_back(db: Connection, cell_id: str, borrower_id: str) -> None:
    is_over = (t.loan.c.borrower == borrower_id) | (t.loan.c.until <= now())
    db.execute(sql.delete(t.loan).filter_by(cell_id=cell_id).where(is_over))
