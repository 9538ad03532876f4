"""Grades as spreadsheets."""

import csv
import io
from collections.abc import Iterable

from logitlab.feedback.markup import number
from logitlab.model.assignment import Assignment
from logitlab.model.standing import Standing


class Figure(str):
    """A number as it is to be shown, which needs no guarding."""


def as_csv(rows: Iterable[Iterable[object]], for_excel: bool = True) -> bytes:
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\r\n" if for_excel else "\n")
    writer.writerows([_as_text(value) for value in row] for row in rows)
    return file.getvalue().encode("utf-8-sig" if for_excel else "utf-8", errors="replace")


def _as_text(value: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    is_text = isinstance(value, str) and not isinstance(value, Figure)
    return f"'{value}" if is_text and str(value).lstrip().startswith(tuple("=+-@")) else value


def figure(value: float | None) -> Figure:
    return Figure("" if value is None else number(value))


def grades_table(assignment: Assignment, standings: Iterable[Standing]) -> bytes:
    questions = [(t, name) for t in assignment.templates for name in t.questions]
    has_several = len(assignment.templates) > 1
    titles = [f"{t.name}: {name}" if has_several else name for t, name in questions]
    rows = [["student", "name", "status", "score", "max_score", "late_penalty", *titles, "notes"]]
    for standing in standings:
        marks = {t: standing.questions(t) for t in assignment.templates}
        cells = [marks[template][name] for template, name in questions]
        # After a failed resubmission, the earlier grade is still shown, beside its flag.
        is_settled = not (standing.is_outdated or any(m.pending for _, m in standing.cells()))
        row = [standing.student, standing.name, standing.status]
        row += [figure(standing.score if is_settled else None), figure(assignment.points)]
        row += [figure(standing.penalty if standing.marks else None)]
        row += [
            "" if not standing.marks else "pending" if m.pending else figure(m.score) for m in cells
        ]
        notes = [*standing.flags, *standing.reopened, *standing.overrides, *standing.repairs]
        rows.append([*row, " ".join(filter(None, [*notes, standing.lateness]))])
    return as_csv(rows)
