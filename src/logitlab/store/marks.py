"""Reading and writing what people give to one part of an assignment."""

import functools
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

import sqlalchemy as sql

from logitlab.files import digest
from logitlab.model.marking import Marking, Part
from logitlab.model.results import Finding, Remarks
from logitlab.model.rubric import Rubric
from logitlab.model.standing import Mark
from logitlab.store import tables as t
from logitlab.store.database import Connection, add, dump, find_id, load, now, put
from logitlab.store.outline import Outline, points_of
from logitlab.store.records import SCORES, Record, Surroundings, settle, with_paragraph


@dataclass
class Entry:
    """One student's answer to one part, as the gradebook has it."""

    sheet_id: str
    student: str
    digests: list[str] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    record: Record | None = None
    findings: list[Finding] = field(default_factory=list)
    is_doubted: bool = False
    comment: str = ""
    """The whole comment on the answer cell, which several questions may share."""
    marking: Marking = field(default_factory=Marking)

    @property
    def version(self) -> str:
        """A hash that changes when the answer does, or the score that the tests give it."""
        return digest(*self.digests, *(repr(mark.auto) for mark in self.marks))[:16]

    @property
    def is_pending(self) -> bool:
        return any(mark.pending for mark in self.marks)

    @property
    def automatic(self) -> float:
        return round(sum(mark.auto or 0 for mark in self.marks), 6)


class Marks:
    """Reads and writes every student's mark and comment for one part."""

    def __init__(self, db: Connection, assignment_id: str, outline: Outline, part: Part) -> None:
        self._part, self._total = part, points_of(outline)
        self._built = outline[part.template.name].cells
        notebook_id = find_id(db, t.notebook, assignment_id=assignment_id, name=part.template.name)
        cells = db.execute(sql.select(t.cell).filter_by(notebook_id=notebook_id)).all()
        graded = {cell.name: cell.id for cell in cells if cell.type != "SolutionCell"}
        commented = {cell.name: cell.id for cell in cells if cell.type != "GradeCell"}
        self._names = {graded[original.grade_id]: original.grade_id for original in part.cells}
        self.cell_id: str = graded[part.id]
        self._answer_id = commented.get(part.answer_cell.grade_id) if part.answer_cell else None
        self._prefix = f"`{part.name}`: " if part.shares_answer_cell else ""

    def read(
        self, db: Connection, rubric: Rubric, sheet_ids: Collection[str] | None = None
    ) -> dict[str, Entry]:
        """Read the entries of these submitted notebooks, or of all, keyed by sheet id."""

        def rows(query: Any, column: Any) -> Any:
            return db.execute(query if sheet_ids is None else query.where(column.in_(sheet_ids)))

        comments = sql.select(t.comment.c.notebook_id, t.comment.c.manual_comment)
        comments = comments.filter_by(cell_id=self._answer_id).where(
            t.comment.c.manual_comment != ""
        )
        texts = dict(rows(comments, t.comment.c.notebook_id).all())
        replaced = sql.select(t.earlier_mark).where(t.earlier_mark.c.cell_id.in_(self._names))
        replaced = replaced.where(t.earlier_mark.c.manual_score.is_not(None)).order_by("position")
        earlier = {
            (row.sheet_id, row.cell_id): row.manual_score
            for row in rows(replaced, t.earlier_mark.c.sheet_id)
        }
        found: dict[str, Entry] = {}
        for cell_id, name in self._names.items():
            grades = rows(_GRADES.where(t.grade.c.cell_id == cell_id), t.submitted_notebook.c.id)
            for sheet_id, student, flagged, answer, details, text, *scores in grades:
                remarks = _remarks(text or "{}")
                record = load(details, Record) if details else None
                if sheet_id not in found:
                    mine = [f for f in remarks.findings if f.question == self._part.name]
                    found[sheet_id] = Entry(sheet_id, student, record=record, findings=mine)
                    found[sheet_id].comment = texts.get(sheet_id, "")
                entry, doubt = found[sheet_id], remarks.doubts.get(name)
                before = earlier.get((sheet_id, cell_id))
                around = Surroundings(
                    self._total, doubt, before, record, entry.comment, flagged, rubric
                )
                entry.digests.append(answer)
                entry.marks.append(settle(name, self._built[name], scores, around))
                entry.is_doubted |= doubt is not None
        for entry in found.values():
            entry.marking = self._marking(entry)
        return found

    def _marking(self, entry: Entry) -> Marking:
        record, first = entry.record or Record(), entry.marks[0]
        comment = entry.comment
        if self._prefix:
            comment = record.marking.comment if record.paragraph in comment else ""
        extra = sum(mark.extra or 0 for mark in entry.marks)
        found = Marking(extra=extra, comment=comment, flag=first.flag)
        given = [(mark.auto or 0) if mark.manual is None else mark.manual for mark in entry.marks]
        is_open = any(mark.pending and mark.manual is None for mark in entry.marks)
        has_manual = any(mark.manual is not None for mark in entry.marks)
        is_as_recorded = entry.record is not None and record.manual == first.manual
        if is_as_recorded and not (self._part.is_tested and record.marking.is_marked):
            return replace(record.marking, extra=extra, comment=comment, flag=first.flag)
        if has_manual or is_as_recorded:
            return replace(found, is_marked=not is_open, points=round(sum(given), 6))
        return found

    def write(
        self, db: Connection, entry: Entry, marking: Marking, rubric: Rubric, who: str
    ) -> None:
        """Save a marking. A score that no longer fits the part's points is brought within them."""
        part, when = self._part, now().isoformat()
        score = min(max(marking.score(rubric, part.points), 0), part.points)
        manuals = _shared_out(score, entry) if marking.is_marked else [None] * len(entry.marks)
        paragraph = marking.comment and self._prefix + marking.comment
        for position, cell_id in enumerate(self._names):
            mark, manual = entry.marks[position], manuals[position]
            extra = mark.extra
            if marking.extra != entry.marking.extra:  # It all goes to the first cell.
                extra = marking.extra if position == 0 and marking.extra else None
            is_open = manual is None and (mark.auto is None or entry.is_doubted)
            values = {"manual_score": manual, "extra_credit": extra, "needs_manual_grade": is_open}
            grade = sql.update(t.grade).filter_by(cell_id=cell_id, notebook_id=entry.sheet_id)
            db.execute(grade, values)
            record = Record(who, when, Marking(extra=extra or 0), manual, mark.auto)
            if not position:
                record.marking = replace(marking, extra=extra or 0)
                if part.is_tested and part.answer_cell:
                    record.home, record.paragraph = part.answer_cell.grade_id, paragraph
            key = {"sheet_id": entry.sheet_id, "cell_id": cell_id}
            put(db, t.record, **key, digest=entry.digests[position], details=dump(record))
        old = entry.comment
        if self._prefix:
            old = entry.record.paragraph if entry.record else ""
        comment = sql.update(t.comment).filter_by(
            cell_id=self._answer_id, notebook_id=entry.sheet_id
        )
        db.execute(comment, {"manual_comment": with_paragraph(entry.comment, old, paragraph)})
        if bool(marking.flag) != bool(entry.marking.flag):
            _update_flag(db, entry.sheet_id)
        what = f"gave {score:g}" if marking.is_marked else "left it unmarked"
        if marking.comment:
            what += f", with the comment: {marking.comment}"
        if marking.flag:
            what += f" (flagged: {marking.flag})"
        self.log(db, entry.sheet_id, who, what)

    def log(self, db: Connection, sheet_id: str | None, who: str, what: str) -> None:
        add(db, t.change, cell_id=self.cell_id, sheet_id=sheet_id, who=who, at=now(), what=what)

    def history(self, db: Connection, sheet_id: str) -> list[tuple[str, datetime, str]]:
        """List who changed an answer's mark, when and how, the latest change first."""
        query = sql.select(t.change).filter_by(cell_id=self.cell_id, sheet_id=sheet_id)
        return [(row.who, row.at, row.what) for row in db.execute(query.order_by(sql.desc("id")))]

    def earlier(self, db: Connection, sheet_id: str) -> Marking | None:
        """Return the last marking of an answer that the student has since replaced."""
        key = {"sheet_id": sheet_id, "cell_id": self.cell_id}
        query = sql.select(t.earlier_mark).filter_by(**key).order_by(sql.desc("position"))
        if not (row := db.execute(query).first()) or row.manual_score is None:
            return None
        details = db.scalar(sql.select(t.record.c.details).filter_by(**key, digest=row.digest))
        if details and (record := load(details, Record)).manual == row.manual_score:
            return replace(record.marking, comment=row.manual_comment or "")
        return Marking(True, points=row.manual_score, comment=row.manual_comment or "")

    def hold(self, db: Connection, sheet_ids: Collection[str]) -> None:
        """Keep the grader and the formgrader off these rows, where a database has row locks."""
        query = sql.select(t.grade.c.id).where(t.grade.c.cell_id.in_(self._names))
        db.execute(query.where(t.grade.c.notebook_id.in_(sheet_ids)).with_for_update())


_GRADES = (
    sql.select(t.submitted_notebook.c.id, t.submission.c.student_id, t.submitted_notebook.c.flagged)
    .add_columns(t.answer.c.digest, t.record.c.details, t.remarks.c.remarks, *SCORES)
    .select_from(t.grade)
    .join(t.submitted_notebook, t.submitted_notebook.c.id == t.grade.c.notebook_id)
    .join(t.submission, t.submission.c.id == t.submitted_notebook.c.assignment_id)
    .join(t.answer, t.ANSWER_OF_GRADE)
    .outerjoin(t.record, t.RECORD_OF_ANSWER)
    .outerjoin(t.remarks, t.remarks.c.sheet_id == t.submitted_notebook.c.id)
)


@functools.lru_cache(maxsize=4096)
def _remarks(text: str) -> Remarks:
    return load(text, Remarks)


def _shared_out(score: float, entry: Entry) -> list[float | None]:
    """Spread a question's mark over its cells. A test that keeps its score gets no manual one."""
    change = score - entry.automatic
    found: list[float | None] = []
    for mark in entry.marks:
        auto = mark.auto or 0
        step = min(max(change, -auto), mark.points - auto)
        change -= step
        is_open = mark.auto is None or entry.is_doubted or mark.earlier is not None
        found.append(round(auto + step, 6) if abs(step) > 1e-9 or is_open else None)
    return found


def _update_flag(db: Connection, sheet_id: str) -> None:
    """Set nbgrader's one flag for the whole notebook if any of its answers is flagged."""
    query = sql.select(t.record.c.details).join(t.answer, t.RECORD_OF_ANSWER)
    details = db.scalars(query.where(t.record.c.sheet_id == sheet_id))
    is_flagged = any(load(text, Record).marking.flag for text in details)
    db.execute(sql.update(t.submitted_notebook).filter_by(id=sheet_id), {"flagged": is_flagged})
