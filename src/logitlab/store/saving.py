"""Saving what the grader found. The caller makes one transaction of each submission."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import sqlalchemy as sql
from nbgrader.api import new_uuid

from logitlab.model.assignment import Template
from logitlab.model.results import GradedNotebook
from logitlab.store import deadlines
from logitlab.store import tables as t
from logitlab.store.database import Connection, add, dump, find_id, find_or_add, load, put, rows_of
from logitlab.store.digests import answer_digests
from logitlab.store.outline import add_rows
from logitlab.store.records import Record, move_comment
from logitlab.store.scoring import blank_answers, scores_of
from logitlab.store.standings import Penalty

_BY_ID: Any = sql.bindparam("row")
_ROWS = {
    table: sql.select(table)
    .where(table.c.cell_id.in_(sql.bindparam("cells")))
    .where(table.c.notebook_id == sql.bindparam("sheet_id"))
    .with_for_update()
    for table in (t.grade, t.comment)
}
_OF_NOTEBOOK = t.submitted_notebook.c.notebook_id == t.notebook.c.id


def save_submission(
    db: Connection, assignment_id: str, student: str, handed_in: datetime | None
) -> str:
    """Record when a student handed in, and return the submission's id."""
    key = {"assignment_id": assignment_id, "student_id": student}
    submission_id = find_id(db, t.submission, **key)
    if submission_id is None:
        find_or_add(db, t.student, id=student)
        submission_id = add(db, t.submission, **key)
        db.execute(sql.update(t.promise).filter_by(**key), {"written": None})
    db.execute(sql.update(t.submission).filter_by(id=submission_id), {"timestamp": handed_in})
    deadlines.keep_promises(db, assignment_id, student)
    return submission_id


def save_penalties(db: Connection, penalties: list[Penalty]) -> None:
    """Copy penalties into nbgrader's column, which only shows what the standings say."""
    rows = [{"row": p.sheet_id, "late_submission_penalty": p.current or None} for p in penalties]
    _update(db, t.submitted_notebook, rows)


def without_answers(db: Connection, assignment_id: str) -> list[tuple[str, str, str]]:
    """List (student, submission id, notebook) for each that was graded with no answer hashes."""
    query = sql.select(t.submission.c.student_id, t.submission.c.id, t.notebook.c.name)
    query = query.select_from(t.submitted_notebook).join(t.submission)
    query = query.join(t.notebook, _OF_NOTEBOOK)
    is_known = sql.exists().where(t.answer.c.sheet_id == t.submitted_notebook.c.id)
    rows = db.execute(query.where(t.submission.c.assignment_id == assignment_id, ~is_known))
    return [(student, submission_id, notebook) for student, submission_id, notebook in rows]


class NotebookRows:
    """The rows of one submitted notebook, which are made if need be."""

    def __init__(
        self, db: Connection, assignment_id: str, submission_id: str, template: Template
    ) -> None:
        self._db, self._template = db, template
        notebook_id = find_id(db, t.notebook, assignment_id=assignment_id, name=template.name)
        assert notebook_id is not None
        cells = rows_of(db, t.cell, notebook_id=notebook_id).all()
        self._names = {cell.id: cell.name for cell in cells}
        key = {"assignment_id": submission_id, "notebook_id": notebook_id}
        self.id = find_id(db, t.submitted_notebook, **key) or ""
        self._is_new = not self.id
        if self._is_new:
            self.id = add(db, t.submitted_notebook, **key)
            add_rows(db, [(cell.id, cell.type) for cell in cells], [self.id])
        self._grades, self._comments = self._rows(t.grade), self._rows(t.comment)
        answers = rows_of(db, t.answer, sheet_id=self.id)
        self._answers = {self._names[row.cell_id]: row.digest for row in answers}

    def _rows(self, table: sql.Table) -> dict[str, dict[str, Any]]:
        rows = self._db.execute(_ROWS[table], {"cells": [*self._names], "sheet_id": self.id})
        return {self._names[row["cell_id"]]: {**row, "row": row["id"]} for row in rows.mappings()}

    def save_answers(self, digests: Mapping[str, str]) -> None:
        self._db.execute(sql.delete(t.answer).filter_by(sheet_id=self.id))
        rows = [
            {"sheet_id": self.id, "cell_id": grade["cell_id"], "digest": digests[name]}
            for name, grade in self._grades.items()
        ]
        if rows:
            self._db.execute(sql.insert(t.answer), rows)

    def save(self, graded: GradedNotebook, is_new_work: bool) -> None:
        """Store the scores. Each manual mark stays with the answer that it was given to."""
        scores, blank = scores_of(graded.notebook), blank_answers(graded.notebook)
        digests = answer_digests(self._template, graded.notebook)
        earlier_marks = self._earlier_marks()
        for name, grade in self._grades.items():
            earlier = earlier_marks.setdefault(name, {})
            if is_new_work and not self._is_new and self._answers.get(name) != digests[name]:
                self._change_answer(name, earlier, digests[name])
            grade["auto_score"] = scores[name]
            if grade["manual_score"] is None:
                was_marked = any(row["manual_score"] is not None for row in earlier.values())
                is_open = scores[name] is None or name in graded.remarks.doubts
                grade["needs_manual_grade"] = is_open or was_marked
        for name, comment in self._comments.items():
            comment["auto_comment"] = _note(name in blank, earlier_marks.get(name, {}))
        _update(self._db, t.grade, list(self._grades.values()))
        _update(self._db, t.comment, list(self._comments.values()))
        self.save_answers(digests)
        put(self._db, t.remarks, sheet_id=self.id, remarks=dump(graded.remarks))

    def _earlier_marks(self) -> dict[str, dict[str, dict[str, Any]]]:
        """Read the marks on each cell's earlier answers, by their hashes, the latest last."""
        earlier_marks: dict[str, dict[str, dict[str, Any]]] = {}
        rows = rows_of(self._db, t.earlier_mark, sheet_id=self.id).mappings()
        for row in sorted(rows, key=lambda row: row["position"]):
            earlier_marks.setdefault(self._names[row["cell_id"]], {})[row["digest"]] = dict(row)
        return earlier_marks

    def _change_answer(self, name: str, earlier: dict[str, dict[str, Any]], digest: str) -> None:
        """Put the present mark aside, and bring back any that this answer had before."""
        grade, comment = self._grades[name], self._comments.get(name, {})
        key = {"sheet_id": self.id, "cell_id": grade["cell_id"]}
        rows = self._db.execute(sql.select(t.record).filter_by(**key))
        records = {row.digest: load(row.details, Record) for row in rows}
        move_comment(self._comments, records.get(self._answers.get(name, "")), records.get(digest))
        given = {column: grade[column] for column in ("manual_score", "extra_credit")}
        given["manual_comment"] = comment.get("manual_comment") or None
        if any(value is not None for value in given.values()):
            position = 1 + max((row["position"] for row in earlier.values()), default=0)
            is_unsettled = grade["needs_manual_grade"] and grade["manual_score"] is not None
            old = (not is_unsettled and self._answers.get(name)) or f"unknown {position}"
            earlier.pop(old, None)
            earlier[old] = {**key, **given, "digest": old, "position": position}
            put(self._db, t.earlier_mark, **earlier[old])
        restored = earlier.pop(digest, {})
        if restored:
            self._db.execute(sql.delete(t.earlier_mark).filter_by(**key, digest=digest))
        # With new ids, a formgrader page that still shows the old answer cannot mark the new one.
        grade.update(id=new_uuid(), needs_manual_grade=False)
        grade.update({column: restored.get(column) for column in ("manual_score", "extra_credit")})
        if comment:
            comment.update(id=new_uuid(), manual_comment=restored.get("manual_comment"))


def _note(is_blank: bool, earlier: dict[str, dict[str, Any]]) -> str | None:
    """Write the note that the formgrader shows in an empty comment box."""
    notes = ["No response."] if is_blank else []
    if earlier:
        row = list(earlier.values())[-1]
        mark = "no mark" if row["manual_score"] is None else f"the mark {row['manual_score']:g}"
        comment = f" and the comment: {row['manual_comment']}" if row["manual_comment"] else "."
        notes.append(f"The answer has changed. The earlier one had {mark}{comment}")
    return " ".join(notes) or None


def _update(db: Connection, table: sql.Table, rows: list[dict[str, Any]]) -> None:
    if rows:
        db.execute(sql.update(table).where(table.c.id == _BY_ID), rows)
