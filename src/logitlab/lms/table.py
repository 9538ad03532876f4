"""A CSV file as a spreadsheet saves it."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from logitlab.errors import LogitlabError

MAX_BYTES = 50 << 20
_HEADER_WITHIN = 20


def heading(text: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", text.casefold())


@dataclass
class Row:
    line: int
    cells: list[str]
    text: str
    """The row exactly as it stands in the file."""


class Table:
    """A CSV file. Its header is the row that `is_header` accepts, under any usual separator."""

    def __init__(self, path: Path, is_header: Callable[[set[str]], bool], wanted: str) -> None:
        self.path = path
        content = _read(path)
        self.bom = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise LogitlabError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
        found = [
            (len(row.cells), -position, separator)
            for separator in ",;\t|"
            for position, row in zip(range(_HEADER_WITHIN), _rows(text, separator), strict=False)
            if is_header({heading(cell) for cell in row.cells})
        ]
        if not found:
            raise LogitlabError(f"{path} has no header row that names {wanted}.")
        _, position, self.separator = max(found)
        rows = list(_rows(text, self.separator))
        self.header = rows[-position].cells
        self.rows = [row for row in rows[1 - position :] if any(row.cells)]
        self.rows = [row for row in self.rows if row.cells != self.header]
        self._headings = [heading(cell) for cell in self.header]
        for row in self.rows:
            if any(row.cells[len(self.header) :]):
                raise self.error(
                    row, "has more cells than the header; is a quotation mark missing?"
                )
            if row.text.count('"') % 2 and "\n" in row.text.strip():
                raise self.error(row, "opens a quotation mark that is never closed")

    def column(self, *names: str) -> int | None:
        """The position of the first of these columns that the file has."""
        return next((self._headings.index(n) for n in names if n in self._headings), None)

    def get(self, row: Row, *names: str) -> str:
        return self.cell(row, self.column(*names))

    def cell(self, row: Row, column: int | None) -> str:
        return row.cells[column] if column is not None and column < len(row.cells) else ""

    def error(self, row: Row, problem: str) -> LogitlabError:
        return LogitlabError(f"{self.path}, line {row.line} {problem}.".replace("?.", "?"))


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise LogitlabError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise LogitlabError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB.")
    return path.read_bytes()


def _rows(text: str, separator: str) -> Iterator[Row]:
    csv.field_size_limit(MAX_BYTES)
    lines = io.StringIO(text, newline="").readlines()
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    for cells in reader:
        yield Row(start + 1, [c.strip() for c in cells], "".join(lines[start : reader.line_num]))
        start = reader.line_num
