"""The people in a Canvas gradebook, a Moodle worksheet or a simple CSV file."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from logitlab.lms.table import Row, Table, heading

_IDS = ("studentid", "id", "username", "login", "loginid", "userid", "netid", "studentnumber")
_EMAILS = ("email", "emailaddress", "mail")
_NAMES = ("name", "fullname", "studentname", "student")
_FIRST, _LAST = ("firstname", "givenname", "first"), ("lastname", "surname", "familyname", "last")
_NOBODY = re.compile(r"(?i)student, test|test student")


@dataclass(eq=False)
class Person:
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    ids: list[str] = field(default_factory=list)
    """The institution's ids for this person, the most readable first."""
    canvas_id: str = ""
    participant: str = ""
    """Moodle's number for this person in one assignment."""
    row: Row | None = None

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip()

    def keys(self, assignment: str) -> set[str]:
        """Everything that identifies this person. A name does not."""
        keys = {f"id {plain_id(value)}" for value in self.ids}
        kinds = {
            "email": self.email.casefold(),
            "canvas": plain_id(self.canvas_id),
            f"moodle:{assignment}": plain_id(self.participant),
        }
        return keys | {f"{kind} {value}" for kind, value in kinds.items() if value}


def plain_id(value: str) -> str:
    """An id as it compares: a spreadsheet may have dropped its leading zeros."""
    return value.lstrip("0") or "0" if value.isdigit() else value.casefold()


def letters(name: str) -> str:
    """A name as it compares: its letters and digits, in lower case."""
    return heading(unicodedata.normalize("NFKC", name))


def name_forms(first: str, last: str) -> set[str]:
    """The name's letters, with the family name last and with it first."""
    words = f"{first} {last}".split()
    splits = [len(first.split())] if first and last else range(len(words))
    return {letters("".join(words))} | {letters("".join(words[i:] + words[:i])) for i in splits}


class Roster:
    def __init__(self, path: Path) -> None:
        wanted = (
            "its students: `ID` (Canvas), `Identifier` (Moodle, in English), or `id` or `email`"
        )
        self.table = table = Table(
            path, lambda row: bool(row & {"identifier", *_IDS, *_EMAILS}), wanted
        )
        has = {heading(cell) for cell in table.header}
        self.kind = "simple"
        if {"identifier", "grade"} <= has or {"identifier", "fullname"} <= has:
            self.kind = "moodle"
        elif "id" in has and (has & {"sisloginid", "sisuserid"} or {"student", "section"} <= has):
            self.kind = "canvas"
        self.people: list[Person] = []
        owners: dict[str, Row] = {}
        for row in table.rows:
            person = self._person(row)
            keys = person.keys("")
            if _NOBODY.fullmatch(table.get(row, "student")) or (not keys and self.kind == "canvas"):
                continue
            if not keys:
                if sum(map(bool, row.cells)) == 1 and row is table.rows[-1]:
                    continue  # A total or a note under the table.
                raise table.error(row, "has no id")
            if clash := next((owners[key] for key in sorted(keys) if key in owners), None):
                if clash.cells == row.cells:
                    continue
                raise table.error(row, f"has the same id or email address as line {clash.line}")
            owners |= dict.fromkeys(keys, row)
            self.people.append(person)

    def _person(self, row: Row) -> Person:
        table = self.table
        first, last = table.get(row, *_FIRST), table.get(row, *_LAST)
        if not (first or last):
            last, comma, first = (part.strip() for part in table.get(row, *_NAMES).partition(","))
            if not comma:
                first, _, last = " ".join(last.split()).rpartition(" ")
        first, last = " ".join(first.split()), " ".join(last.split())
        person = Person(first, last, table.get(row, *_EMAILS), row=row)
        if self.kind == "canvas":
            person.canvas_id = self._id(row, "id")
            ids = [self._id(row, "sisloginid"), self._id(row, "sisuserid")]
        elif self.kind == "moodle":
            person.participant = "".join(re.findall(r"\d+$", table.get(row, "identifier")))
            ids = [self._id(row, "username"), self._id(row, "idnumber")]
        else:
            person.canvas_id = self._id(row, "canvasid", "lmsuserid")
            ids = [self._id(row, *_IDS, "identifier")]
        person.ids = [value for value in ids if value]
        return person

    def _id(self, row: Row, *columns: str) -> str:
        value = self.table.get(row, *columns)
        if re.fullmatch(r"\d([.,]\d+)?E\+\d+", value, re.IGNORECASE):
            raise self.table.error(
                row, f"has the id {value}, which a spreadsheet has rounded. Download the file again"
            )
        # How spreadsheets write a number, and how people stop them from doing so.
        return re.sub(r"^(?:(\d+)[.,]0+|'(\d+)|=\"(.*)\")$", lambda m: m[m.lastindex or 0], value)
