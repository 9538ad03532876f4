"""Grades as spreadsheets."""

import csv
import io
from collections.abc import Iterable, Mapping

from logitlab.feedback.markup import number
from logitlab.model.assignment import Assignment
from logitlab.model.groups import has_anonymous_work
from logitlab.model.standing import Standing, Status


class Figure(str):
    """A formatted number, which is written as it is even if it starts with a minus sign."""


def as_csv(rows: Iterable[Iterable[object]], for_excel: bool = True) -> bytes:
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\r\n" if for_excel else "\n")
    writer.writerows([_as_text(value) for value in row] for row in rows)
    return file.getvalue().encode("utf-8-sig" if for_excel else "utf-8", errors="replace")


def _as_text(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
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
        for mark in cells:
            shown = "pending" if mark.pending else figure(mark.score)
            row.append(shown if standing.marks else "")
        notes = [*standing.flags, *standing.reopened, *standing.overrides, *standing.repairs]
        if standing.partners:
            notes.append(f"In a group with {', '.join(standing.partners)}.")
        rows.append([*row, " ".join(filter(None, [*notes, standing.lateness]))])
    return as_csv(rows)


def totals_table(assignments: Mapping[str, tuple[float, Mapping[str, Standing]]]) -> bytes:
    """Tabulate each assignment's points and standings. A total waits for all of its grades."""
    names = {
        who: standing.name
        for _, standings in assignments.values()
        for who, standing in standings.items()
        if not standing.is_placeholder
    }
    anonymous = {name for name in assignments if has_anonymous_work(assignments[name][1])}
    out_of = figure(sum(points for points, _ in assignments.values()))
    rows: list[list[object]] = [["student", "name", *assignments, "total", "max_total"]]
    for who in sorted(names):
        cells, total, is_settled = list[str](), 0.0, True
        for name, (_, standings) in assignments.items():
            standing = standings.get(who) or Standing(who)
            is_unknown = standing.status is Status.MISSING and name in anonymous
            status = "anonymous" if is_unknown else standing.status
            cells.append(figure(standing.score) if standing.is_final else status)
            total += standing.score or 0
            is_settled &= standing.is_final or status is Status.MISSING
        rows.append([who, names[who], *cells, figure(total if is_settled else None), out_of])
    return as_csv(rows)
