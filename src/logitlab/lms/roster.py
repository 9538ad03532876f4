"""The people in a roster, and how their ids and names compare."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

from logitlab.lms.table import Row, Table, heading

IDS = ("studentid", "id", "username", "login", "loginid", "userid", "netid", "studentnumber")
EMAILS = ("email", "emailaddress", "mail")
NAMES = ("name", "fullname", "studentname", "student")
_FIRST, _LAST = ("firstname", "givenname", "first"), ("lastname", "surname", "familyname", "last")


@dataclass(eq=False)
class Person:
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    ids: list[str] = field(default_factory=list)
    """The institution's ids for this person, the most readable first."""
    number: str = ""
    """The LMS's own id after its kind, as in `canvas 4101`. A kind such as `moodle:ps1` holds for
    one assignment only."""
    team: str = ""
    row: Row | None = None

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip()

    @property
    def is_anonymous(self) -> bool:
        return is_for_one_assignment(self.number) and not (self.name or self.ids or self.email)

    def keys(self) -> set[str]:
        """Everything that identifies this person. A name does not."""
        keys = {f"id {plain_id(value)}" for value in self.ids}
        return keys | ({self.email and f"email {self.email.casefold()}", self.number} - {""})


def kind_of(key: str) -> str:
    return key.partition(" ")[0]


def is_for_one_assignment(key: str) -> bool:
    return ":" in kind_of(key)


def plain_id(value: str) -> str:
    """Normalise an id for comparison. A spreadsheet may have dropped its leading zeros."""
    return (value.lstrip("0") or "0") if value.isdigit() else value.casefold()


def letters(name: str) -> str:
    """Normalise a name for comparison, to its letters and digits in lower case."""
    return heading(unicodedata.normalize("NFKC", name))


def name_forms(first: str, last: str) -> set[str]:
    """The name's letters, with the family name last and with it first."""
    words = f"{first} {last}".split()
    splits = [len(first.split())] if first and last else range(len(words))
    return {letters("".join(words))} | {letters("".join(words[i:] + words[:i])) for i in splits}


def person_in(table: Table, row: Row, *id_columns: str) -> Person:
    first, last = table.get(row, *_FIRST), table.get(row, *_LAST)
    if not (first or last):
        last, comma, first = (part.strip() for part in table.get(row, *NAMES).partition(","))
        if not comma:
            first, _, last = " ".join(last.split()).rpartition(" ")
    ids = list(filter(None, (id_in(table, row, column) for column in id_columns)))
    first, last = " ".join(first.split()), " ".join(last.split())
    return Person(first, last, table.get(row, *EMAILS), ids, row=row)


def id_in(table: Table, row: Row, *columns: str) -> str:
    value = table.get(row, *columns)
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", value, re.IGNORECASE):
        raise table.error(
            row, f"has the id {value}, which a spreadsheet has rounded. Download the file again"
        )
    # How spreadsheets write a number, and how people stop them from doing so.
    return re.sub(r"^(?:(\d+)[.,]0+|'(\d+)|=\"(.*)\")$", lambda m: m[m.lastindex or 0], value)


def distinct_people(table: Table, people: Iterable[Person]) -> list[Person]:
    found, owners = [], dict[str, Row]()
    for person in people:
        row, keys = person.row, person.keys()
        assert row is not None
        if not keys:
            if sum(map(bool, row.cells)) == 1 and row is table.rows[-1]:
                continue  # A total or a note under the table.
            raise table.error(row, "has no id")
        if clash := next((owners[key] for key in sorted(keys) if key in owners), None):
            if clash.cells == row.cells:
                continue
            raise table.error(row, f"has the same id or email address as line {clash.line}")
        owners |= dict.fromkeys(keys, row)
        found.append(person)
    return found
