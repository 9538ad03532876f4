"""Which marker has claimed which answers, so that no two get the same. No grade depends on it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sql

from logitlab.store import tables as t
from logitlab.store.database import Connection, now


@dataclass(frozen=True)
class Holder:
    id: str
    """Each open page has its own id, and so does each spreadsheet."""
    name: str


def read_claims(db: Connection, cell_id: str) -> dict[str, Holder]:
    query = sql.select(t.claim).filter_by(cell_id=cell_id).where(t.claim.c.until > now())
    return {row.key: Holder(row.borrower, row.name) for row in db.execute(query)}


def claim(
    db: Connection, cell_id: str, holder: Holder, keys: Collection[str], time: timedelta
) -> None:
    """Replace the holder's claims with these keys, except any that somebody else has claimed."""
    release(db, cell_id, holder.id)
    taken = set(db.scalars(sql.select(t.claim.c.key).filter_by(cell_id=cell_id)))
    shared = {"cell_id": cell_id, "borrower": holder.id, "name": holder.name}
    if rows := [{**shared, "key": key, "until": now() + time} for key in set(keys) - taken]:
        db.execute(sql.insert(t.claim), rows)


def release(db: Connection, cell_id: str, holder_id: str) -> None:
    is_over = (t.claim.c.borrower == holder_id) | (t.claim.c.until <= now())
    db.execute(sql.delete(t.claim).filter_by(cell_id=cell_id).where(is_over))
