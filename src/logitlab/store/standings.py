"""Working out where students stand. This only reads."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sql

from logitlab.lms.systems import SYSTEMS
from logitlab.lms.times import show_time
from logitlab.model.results import Remarks
from logitlab.model.standing import Standing
from logitlab.store import deadlines, people
from logitlab.store import tables as t
from logitlab.store.database import Connection, load
from logitlab.store.outline import Outline, points_of
from logitlab.store.records import SCORES, Record, Surroundings, settle
from logitlab.store.rubrics import read_rubrics


@dataclass(frozen=True)
class LatePolicy:
    timezone: str
    penalty: Callable[[str, float, float], float]
    """Gives the points lost, from the student, their points in a notebook and the seconds late."""


_NOTEBOOKS = (
    sql.select(t.submission.c.student_id, t.notebook.c.name)
    .select_from(t.submission)
    .join(t.notebook, t.notebook.c.assignment_id == t.submission.c.assignment_id)
    .join(
        t.submitted_notebook,
        (t.submitted_notebook.c.assignment_id == t.submission.c.id)
        & (t.submitted_notebook.c.notebook_id == t.notebook.c.id),
    )
    .where(t.submission.c.assignment_id == sql.bindparam("assignment"))
)


def _per_cell(sheet_id: sql.ColumnElement[str], *columns: Any) -> Any:
    """Select the columns for each cell of each submitted notebook, from `sheet_id`'s table."""
    # nbgrader's only index on its tables starts with the cell, so the join must name it.
    table = sheet_id.table
    is_its_row = (table.c.cell_id == t.cell.c.id) & (sheet_id == t.submitted_notebook.c.id)
    query = _NOTEBOOKS.add_columns(t.cell.c.name, *columns)
    return query.join(t.cell, t.cell.c.notebook_id == t.notebook.c.id).join(table, is_its_row)


_FOR_ALL = {
    "notebooks": _NOTEBOOKS.add_columns(
        t.submission.c.timestamp, t.submitted_notebook.c.flagged, t.remarks.c.remarks
    ).outerjoin(t.remarks, t.remarks.c.sheet_id == t.submitted_notebook.c.id),
    "grades": _per_cell(t.grade.c.notebook_id, *SCORES),
    "comments": _per_cell(t.comment.c.notebook_id, t.comment.c.manual_comment).where(
        t.comment.c.manual_comment != ""
    ),
    "records": _per_cell(t.answer.c.sheet_id)
    .join(t.record, t.RECORD_OF_ANSWER)
    .add_columns(t.record.c.details),
    "earlier": _per_cell(t.earlier_mark.c.sheet_id, t.earlier_mark.c.manual_score)
    .where(t.earlier_mark.c.manual_score.is_not(None))
    .order_by(t.earlier_mark.c.position),
}
_FOR_ONE = {
    name: query.where(t.submission.c.student_id == sql.bindparam("who"))
    for name, query in _FOR_ALL.items()
}


def read_standings(
    db: Connection,
    assignment_id: str,
    outline: Outline,
    policy: LatePolicy,
    groups: Mapping[str, list[str]],
    student: str | None = None,
) -> dict[str, Standing]:
    """The standing of one student, or of all that the gradebook knows, for their own work.

    A group has the latest of its members' deadlines.
    """
    queries = _FOR_ONE if student else _FOR_ALL

    def rows(name: str) -> Any:
        return db.execute(queries[name], {"assignment": assignment_id, "who": student})

    found = {who: Standing(who, name) for who, name in people.read_names(db, student).items()}
    flagged = {}
    for who, notebook, handed_in, is_flagged, remarks in rows("notebooks"):
        flagged[who, notebook] = is_flagged
        standing = found.setdefault(who, Standing(who))
        standing.handed_in, standing.marks[notebook] = handed_in, {}
        standing.remarks[notebook] = load(remarks, Remarks) if remarks else Remarks()
        standing.is_flagged |= bool(is_flagged)
    for who, notebook, cell, text in rows("comments"):
        found[who].comments.setdefault(notebook, {})[cell] = text
    earlier = {(who, notebook, cell): score for who, notebook, cell, score in rows("earlier")}
    records = {(who, notebook, cell): text for who, notebook, cell, text in rows("records")}
    rubrics = read_rubrics(db, assignment_id) if records else {}
    total = points_of(outline)
    for who, notebook, cell, *scores in rows("grades"):
        standing = found[who]
        doubt = standing.remarks[notebook].doubts.get(cell)
        around = Surroundings(total, doubt, earlier.get((who, notebook, cell)))
        if text := records.get((who, notebook, cell)):
            around.record, around.is_flagged = load(text, Record), flagged[who, notebook]
            around.comment = standing.comments.get(notebook, {}).get(cell, "")
            around.rubric = rubrics.get((notebook, cell), around.rubric)
        mark = settle(cell, outline[notebook].cells[cell], scores, around)
        standing.marks[notebook][sys.intern(cell)] = mark
    due = deadlines.read_due(db, assignment_id)
    extensions = deadlines.read_extensions(db, assignment_id, student)
    for partner in groups.get(student or "", ()):
        extensions |= deadlines.read_extensions(db, assignment_id, partner)
    deliveries = people.read_deliveries(db, assignment_id, student)
    for who, standing in found.items():
        if standing.handed_in and due:
            deadline = max(extensions.get(member, due) for member in groups.get(who, [who]))
            _charge_lateness(standing, standing.handed_in, deadline, policy)
        elif standing.marks and not standing.handed_in and who in deliveries:
            standing.lateness = SYSTEMS[deliveries[who].system].LATE_NOTE * deliveries[who].late
    return found


def _charge_lateness(
    standing: Standing, handed_in: datetime, deadline: datetime, policy: LatePolicy
) -> None:
    """Work out any late penalty from the marks as they are now."""
    seconds = (handed_in - deadline).total_seconds()
    if seconds <= 0:
        return
    for notebook in standing.marks:
        earned = standing.earned(notebook)
        penalty = round(policy.penalty(standing.student, earned, seconds), 2)
        standing.penalties[notebook] = max(0.0, min(penalty, earned))
    times = [show_time(moment, policy.timezone) for moment in (handed_in, deadline)]
    standing.lateness = f"Handed in on {times[0]}, after the deadline of {times[1]}."


class Penalty(NamedTuple):
    sheet_id: str
    student: str
    stored: float
    current: float


def stale_penalties(
    db: Connection, assignment_id: str, standings: dict[str, Standing]
) -> list[Penalty]:
    """List the penalties in nbgrader's column that differ from those in the standings."""
    only = next(iter(standings)) if len(standings) == 1 else None
    query = _NOTEBOOKS.add_columns(*t.submitted_notebook.c["id", "late_submission_penalty"])
    query = query.where(t.submission.c.student_id == only) if only else query
    found = (
        Penalty(sheet_id, who, stored or 0, standings[who].penalties.get(notebook, 0))
        for who, notebook, sheet_id, stored in db.execute(query, {"assignment": assignment_id})
        if who in standings
    )
    return [penalty for penalty in found if penalty.stored != penalty.current]
