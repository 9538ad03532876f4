"""Taking over a course in format 1, which kept what only we know in JSON files under `.logitlab/`.

The files are read in the transaction that makes our tables, and moved to the backups after it. So
a run that is killed at any point leaves a course that the next run finishes.
"""

import contextlib
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Generic, TypeVar

import sqlalchemy as sql

from logitlab.errors import LogitlabError
from logitlab.lms.directory import Student, scoped
from logitlab.lms.system import Delivery
from logitlab.model.results import Remarks
from logitlab.store import deadlines, people
from logitlab.store import tables as t
from logitlab.store.attempts import Attempt, save_attempt
from logitlab.store.database import Connection, dump, find_id, load, put
from logitlab.store.outline import History

Data = TypeVar("Data")
Rehash = Callable[[str, str, str], str]
"""Turns format 1's hash of a student's files into today's, given the assignment and student."""

_FILES = ("people", "samples", "*/assignment", "*/imported", "*/extensions", "*/records/*")


@dataclass
class _File(Generic[Data]):
    format: int
    data: Data


@dataclass
class _Notebook:
    remarks: Remarks
    file_digest: str


@dataclass
class _Record:
    submission_digest: str
    assignment_digest: str
    problem: str
    notebooks: dict[str, _Notebook]


@dataclass
class _Import:
    layout: str
    label: str
    number: str
    late: bool
    uploads: list[str]
    due: datetime | None = None


@dataclass
class _Lists:
    students: list[str] = field(default_factory=list)
    added_late: list[str] = field(default_factory=list)


def old_files(state: Path) -> list[Path]:
    return [path for pattern in _FILES for path in sorted(state.glob(f"{pattern}.json"))]


def put_away(state: Path, folder: Path) -> None:
    for path in old_files(state):
        place = folder / path.relative_to(state)
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, place)
        with contextlib.suppress(OSError):
            os.removedirs(path.parent)


def migrate(db: Connection, state: Path, rehash: Rehash) -> None:
    students, names = people.read_names(db), db.scalars(sql.select(t.assignment.c.name)).all()
    for who, student in _read(state / "people.json", dict[str, Student], {}).items():
        if who in students:
            people.save_keys(db, who, [_respelt(key, names) for key in student.keys])
    people.add_samples(db, _read(state / "samples.json", _Lists, _Lists()).students)
    for assignment in db.execute(sql.select(t.assignment)).all():
        folder = state / assignment.name
        _note_late_cells(db, assignment.id, _read(folder / "assignment.json", _Lists, _Lists()))
        imports = _read(folder / "imported.json", dict[str, _Import], {})
        for who in imports.keys() & students.keys():
            old = imports[who]
            delivery = Delivery(old.layout, old.label, old.number, old.late, old.uploads, old.due)
            people.save_delivery(db, assignment.id, who, delivery)
        given = _read(folder / "extensions.json", dict[str, datetime | None], {})
        for who in {*given, *imports}:
            if until := given.get(who) or (imports[who].due if who in imports else None):
                _promise(db, assignment, who, until)
        for path in sorted(folder.glob("records/*.json")):
            record = _read(path, _Record, None)
            record.submission_digest = rehash(assignment.name, path.stem, record.submission_digest)
            if path.stem in students or record.problem:
                _take_record(db, assignment.id, path.stem, record)


def _respelt(key: str, assignments: Sequence[str]) -> str:
    """Escape an assignment's name in a key, since a key's kind now ends at its first space."""
    kind, _, rest = key.partition(":")
    names = [name for name in assignments if " " not in kind and rest.startswith(f"{name} ")]
    name = max(names, key=len, default="")
    return scoped(kind, name) + rest.removeprefix(name) if name else key


def _read(path: Path, kind: Any, default: Any) -> Any:
    if not path.is_file():
        return default
    content = load(path.read_bytes(), _File[kind], str(path))
    if content.format != 1:
        raise LogitlabError(f"{path} is in a format that this logitlab does not know.")
    return content.data


def _note_late_cells(db: Connection, assignment_id: str, lists: _Lists) -> None:
    cells = sql.select(t.notebook.c.name, t.source_cell.c.name, t.source_cell.c.id).join(t.notebook)
    for notebook, cell, row_id in db.execute(cells.filter_by(assignment_id=assignment_id)).all():
        if f"{notebook}/{cell}" in lists.added_late:
            put(db, t.cell_history, source_cell_id=row_id, history=dump(History(added_late=True)))


def _promise(db: Connection, assignment: Any, student: str, until: datetime) -> None:
    """Keep a promised date, unless somebody else has since written a different extension."""
    key = {"assignment_id": assignment.id, "student_id": student}
    present = db.scalar(sql.select(t.submission.c.extension).filter_by(**key))
    if present in (None, deadlines.length_until(until, assignment.duedate)):
        deadlines.extend(db, assignment.id, student, until)


def _take_record(db: Connection, assignment_id: str, student: str, record: _Record) -> None:
    attempt = Attempt(record.submission_digest, record.assignment_digest, "0.1.0", record.problem)
    attempt.graded_digest = "" if record.problem else record.submission_digest
    submission = find_id(db, t.submission, assignment_id=assignment_id, student_id=student)
    for name, kept in record.notebooks.items():
        notebook = find_id(db, t.notebook, assignment_id=assignment_id, name=name)
        sheet_id = find_id(
            db, t.submitted_notebook, assignment_id=submission or "", notebook_id=notebook or ""
        )
        if sheet_id is None:
            continue
        waiting = sql.select(t.cell.c.name).join(t.grade)
        waiting = waiting.where(t.grade.c.notebook_id == sheet_id, t.grade.c.needs_manual_grade)
        if kept.remarks.doubts:  # In format 1, the formgrader's flag alone settled a doubt.
            unsettled = set(db.scalars(waiting))
            doubts = kept.remarks.doubts.items()
            kept.remarks.doubts = {cell: why for cell, why in doubts if cell in unsettled}
        put(db, t.remarks, sheet_id=sheet_id, remarks=dump(kept.remarks))
        attempt.notebook_digests[name] = kept.file_digest
    save_attempt(db, assignment_id, student, attempt)
