"""Filling scores into the LMS's own file, and leaving every other byte of it as it was."""

import re

from logitlab.errors import LogitlabError
from logitlab.lms.roster import Roster
from logitlab.lms.table import Row, heading

_CANVAS_ASSIGNMENT = re.compile(r"(.*) \(\d+\)")


class GradeColumn:
    """The column of a Canvas gradebook or a Moodle worksheet that takes one assignment's grades."""

    def __init__(self, roster: Roster, assignments: list[str], title: str | None) -> None:
        """`assignments` names the course's assignments, this one first."""
        self._table = table = roster.table
        self._points_row: Row | None = None
        if roster.kind == "canvas":
            self._column = self._canvas_column(assignments, title)
            rows = (row for row in table.rows if "pointspossible" in map(heading, row.cells))
            self._points_row = next(rows, None)
            if self._points_row is None:
                raise LogitlabError(
                    f'{table.path} has lost its "Points Possible" row. Export it again.'
                )
        elif roster.kind == "moodle" and (column := table.column("grade")) is not None:
            self._column = column
            if table.column("maximumgrade") is None:
                raise LogitlabError(
                    f'{table.path} has no "Maximum grade" column. Grade this assignment in points, '
                    "not on a scale."
                )
        else:
            raise LogitlabError(
                f"{table.path} is neither a Canvas gradebook nor a Moodle worksheet."
            )

    def fill(self, row: Row, share: float) -> str:
        """Enter this share of the maximum. Returns why it could not be entered, or ""."""
        table = self._table
        if (old := table.cell(row, self._column).upper()) in ("EX", "N/A"):
            return f"Canvas has {old} for this student"
        if table.get(row, "gradecanbechanged").casefold() == "no":
            return "the grade is locked in Moodle"
        if self._points_row:
            source, text = self._points_row, table.cell(self._points_row, self._column)
        else:  # Moodle skips a grade above the maximum, which extra credit could give.
            source, text, share = row, table.get(row, "maximumgrade"), min(share, 1)
        if not re.fullmatch(r"\d+([.,](\d{1,2}|\d{4,}))?", text) or not text.strip("0.,"):
            raise table.error(source, f"gives the maximum as {text!r}; it must be like 15 or 15.00")
        value = f"{share * float(text.replace(',', '.')):.2f}"
        has_comma = "," in text or (table.separator == ";" and "." not in text)
        table.set(row, self._column, value.replace(".", ",") if has_comma else value)
        return ""

    def _canvas_column(self, assignments: list[str], title: str | None) -> int:
        header = self._table.header
        titles = {i: m[1] for i, h in enumerate(header) if (m := _CANVAS_ASSIGNMENT.fullmatch(h))}

        def naming(assignment: str) -> list[int]:
            words = r"[\W_]*".join(re.findall(r"[^\W\d_]+|\d+", assignment))
            return [i for i, t in titles.items() if re.search(rf"(?i)(?<!\w){words}(?![\w.])", t)]

        if title:
            found = [
                i
                for i, h in enumerate(header)
                if heading(title) in map(heading, (h, titles.get(i, h)))
            ]
        else:
            found = naming(assignments[0])
            if len(titles) == 1 and not any(map(naming, assignments)):
                found = list(titles)
        if len(found) != 1:
            choices = "; ".join(header[i] for i in titles) or "it has none"
            raise LogitlabError(
                f"{self._table.path}: it is not clear which column is {assignments[0]}. "
                f"Name one with --column: {choices}."
            )
        return found[0]
