"""The course's database: its transactions, and the plumbing that the other modules share."""

import contextlib
import functools
import json
import sqlite3
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import sqlalchemy as sql
from nbgrader import dbutil

from logitlab.errors import LogitlabError
from logitlab.store import tables

Connection = sql.Connection
Stored = TypeVar("Stored")
_WAIT_SECONDS = 60


class Database:
    """nbgrader's database. The formgrader may write to it at any time, without our lock."""

    def __init__(self, url: sql.URL, course_id: str) -> None:
        self.course_id = course_id
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.file = Path(url.database) if self.is_sqlite and url.database else None
        # Left to itself, Python's driver would begin no transaction for a read or a new table.
        options = {"timeout": _WAIT_SECONDS, "isolation_level": None} if self.is_sqlite else {}
        try:
            self.engine = sql.create_engine(url, connect_args=options)
        except (ImportError, sql.exc.NoSuchModuleError) as error:
            raise LogitlabError(f"db_url needs a driver that is not installed: {error}") from error

    @contextlib.contextmanager
    def reading(self) -> Iterator[Connection]:
        """Open a transaction that sees one state of the whole database, and saves nothing."""
        with self._connection() as db:
            if self.is_sqlite:
                db.exec_driver_sql("BEGIN")
            else:
                db.execution_options(isolation_level="REPEATABLE READ")
            yield db

    @contextlib.contextmanager
    def writing(self) -> Iterator[Connection]:
        """Open a transaction that is saved whole or not at all."""
        with self._connection() as db:
            if self.is_sqlite:
                db.exec_driver_sql("BEGIN IMMEDIATE")
            yield db
            db.commit()

    @contextlib.contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as db:
                yield db
        except (sql.exc.DatabaseError, sqlite3.DatabaseError) as error:
            raise LogitlabError(
                f"The gradebook could not be used: {getattr(error, 'orig', error)}. "
                "Fix the cause and run the command again; what was saved is kept. If the file "
                "itself is damaged, restore the latest copy in .logitlab/backups."
            ) from error

    def close(self) -> None:
        self.engine.dispose()


def stored_format(db: Connection) -> int | None:
    """Return the format's number: 1 if there are only nbgrader's tables, None if there are none."""
    names = sql.inspect(db).get_table_names()
    if tables.version.name not in names:
        return 1 if names else None
    return int(db.scalar(sql.select(tables.version.c.format)) or 1)


def create_tables(db: Connection) -> None:
    """Add any missing tables. nbgrader's own way takes seconds, and can be killed halfway."""
    if stored_format(db) is None:
        from alembic.runtime.migration import MigrationContext  # Slow to import, and needed once.
        from alembic.script import ScriptDirectory

        tables.theirs.create_all(db)
        MigrationContext.configure(db).stamp(ScriptDirectory(dbutil.ALEMBIC_DIR), "head")
    tables.ours.create_all(db)
    db.execute(sql.delete(tables.version))
    db.execute(sql.insert(tables.version), {"format": tables.FORMAT})


@functools.cache
def _statement(verb: Callable[[Any], Any], subject: Any, *columns: str) -> Any:
    """Build a statement once, which is slower than running it. Each column is a parameter."""
    return verb(subject).filter_by(**{name: sql.bindparam(name) for name in columns})


def find_id(db: Connection, table: sql.Table, **key: str) -> str | None:
    found: str | None = db.scalar(_statement(sql.select, table.c.id, *key), key)
    return found


def find_or_add(db: Connection, table: sql.Table, **key: str) -> str:
    """Return the id of the row that has these values, adding one if there is none."""
    found = find_id(db, table, **key)
    return add(db, table, **key) if found is None else found


def add(db: Connection, table: sql.Table, **values: Any) -> str:
    return str(db.execute(sql.insert(table), values).inserted_primary_key[0])  # type: ignore[index]


def rows_of(db: Connection, table: sql.Table, **key: str | None) -> sql.CursorResult[Any]:
    """Select the rows that have these values. A value of None matches anything."""
    given = {name: value for name, value in key.items() if value is not None}
    return db.execute(_statement(sql.select, table, *given), given)


def put(db: Connection, table: sql.Table, **values: Any) -> None:
    """Insert a row in place of any with the same primary key."""
    key = {column.name: values[column.name] for column in table.primary_key}
    db.execute(_statement(sql.delete, table, *key), key)
    db.execute(sql.insert(table), values)


def remove(db: Connection, table: sql.Table, condition: Any) -> None:
    """Delete rows with all that refers to them, which neither SQLite nor nbgrader would do."""
    for other in (*tables.theirs.tables.values(), *tables.ours.tables.values()):
        for link in other.foreign_keys:
            if link.column.table is table:
                remove(db, other, link.parent.in_(sql.select(link.column).where(condition)))
    db.execute(sql.delete(table).where(condition))


def now() -> datetime:
    """Return the time in UTC without a zone, as nbgrader stores times."""
    return datetime.now(UTC).replace(tzinfo=None)


def dump(value: object) -> str:
    """Encode a value as ASCII JSON, since a student's text may hold what a database refuses."""
    return json.dumps(msgspec.to_builtins(value), sort_keys=True)


def load(text: str | bytes, kind: type[Stored], place: str = "The gradebook") -> Stored:
    try:
        return msgspec.convert(json.loads(text), kind)
    except (ValueError, msgspec.ValidationError) as error:
        raise LogitlabError(f"{place} is damaged ({error}). Restore it from a backup.") from error
