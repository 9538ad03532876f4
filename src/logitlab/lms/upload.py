"""The file that takes grades to an LMS.

A download is stale by the time it goes back, so this holds one assignment's grades and no others.
"""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from logitlab.lms.table import Row, Table


@dataclass
class Upload:
    table: Table
    columns: list[int]
    """The positions of the table's columns that go back to the LMS."""
    grade_column: int
    maximum: Callable[[Row], str]
    refusal: Callable[[Row], str]
    """Why the LMS would take no grade in this row, or ""."""
    is_capped: bool = False
    """The LMS skips a grade above the maximum, which extra credit could give."""
    rows: list[list[str]] = field(default_factory=list)
    notes: set[str] = field(default_factory=set)

    def add(self, row: Row, grade: str | None = None) -> None:
        reader = csv.reader(io.StringIO(row.text, newline=""), delimiter=self.table.separator)
        as_found = dict(enumerate(next(reader)))
        if grade:
            as_found[self.grade_column] = grade
        self.rows.append([as_found.get(column, "") for column in dict.fromkeys(self.columns)])

    def fill(self, row: Row, score: float, out_of: float) -> str:
        """Enter a score, scaled to the row's maximum. Return why that was refused, or ""."""
        if refusal := self.refusal(row):
            return refusal
        text = self.maximum(row)
        if not re.fullmatch(r"\d+([.,]\d+)?", text) or not text.strip("0.,"):
            raise self.table.error(row, f"has the maximum {text!r}; it must be like 15 or 15.00")
        maximum = float(text.replace(",", "."))
        if maximum != out_of:
            self.notes.add(f"Scores out of {out_of:g} were scaled to the column's {maximum:g}.")
        if self.is_capped and score > out_of:
            self.notes.add("Scores above the maximum were cut to it, or they would be skipped.")
            score = out_of
        grade = f"{score * maximum / (out_of or 1):.2f}"
        has_comma = "," in text or (self.table.separator == ";" and "." not in text)
        self.add(row, grade.replace(".", ",") if has_comma else grade)
        return ""

    def content(self) -> bytes:
        file = io.StringIO()
        header = [self.table.header[column] for column in self.columns]
        csv.writer(file, delimiter=self.table.separator).writerows([header, *self.rows])
        return self.table.bom + file.getvalue().encode()
