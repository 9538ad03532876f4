"""Copies of the database, each one SQLite file whatever the database is."""

import contextlib
import sqlite3
from datetime import datetime
from pathlib import Path

import sqlalchemy as sql

from logitlab.files import digest, replacing
from logitlab.store import tables
from logitlab.store.database import Connection, Database

_KEPT_AFTER_MARKING = 10


def backups_in(folder: Path) -> list[Path]:
    """List the backups in a folder, the oldest first."""
    return sorted(folder.glob("gradebook-*.db"), key=lambda path: path.stat().st_mtime)


def back_up(database: Database, folder: Path, occasion: str) -> Path:
    path = folder / f"gradebook-{datetime.now():%Y-%m-%d-%H%M%S-%f}-{occasion}.db"
    with replacing(path, folder / ".backup.part") as part, database.reading() as db:
        part.unlink(missing_ok=True)
        if database.is_sqlite:
            _copy_pages(db, part)
        else:
            _copy_rows(db, part)
    return path


def back_up_marking(database: Database, folder: Path) -> Path | None:
    """Make a backup if people have marked since the last one. Only the latest few are kept."""
    grade, comment = tables.grade.c, tables.comment.c
    marks = sql.select(grade.id, grade.manual_score, grade.extra_credit).order_by(grade.id)
    marks = marks.where(grade.manual_score.is_not(None) | grade.extra_credit.is_not(None))
    comments = sql.select(comment.id, comment.manual_comment).order_by(comment.id)
    with database.reading() as db:
        rows = [*db.execute(marks), *db.execute(comments.where(comment.manual_comment != ""))]
    occasion = f"marking-{digest(*map(repr, rows))[:8]}"
    earlier = [path for path in backups_in(folder) if path.match("*-marking-????????.db")]
    if not rows or (earlier and earlier[-1].stem.endswith(occasion)):
        return None
    path = back_up(database, folder, occasion)
    for old in earlier[: 1 - _KEPT_AFTER_MARKING]:
        old.unlink()
    return path


def _copy_pages(db: Connection, path: Path) -> None:
    source = db.connection.driver_connection
    assert isinstance(source, sqlite3.Connection)
    with contextlib.closing(sqlite3.connect(path)) as copy:
        source.backup(copy)


def _copy_rows(db: Connection, path: Path) -> None:
    present = set(sql.inspect(db).get_table_names())
    known = [*tables.theirs.sorted_tables, *tables.ours.sorted_tables]
    known.append(sql.Table("alembic_version", sql.MetaData(), sql.Column("version_num", sql.Text)))
    url = sql.URL.create("sqlite", database=str(path))
    with sql.create_engine(url, poolclass=sql.NullPool).begin() as copy:
        for table in known:
            if table.name in present:
                table.create(copy)
                for rows in db.execute(sql.select(table)).mappings().partitions(5000):
                    copy.execute(sql.insert(table), [dict(row) for row in rows])
