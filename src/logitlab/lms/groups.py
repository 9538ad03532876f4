"""A file that says who works with whom: a row for each student, with their group."""

import unicodedata
from pathlib import Path

from logitlab.lms.directory import Directory, Unmatched
from logitlab.lms.roster import EMAILS, IDS, NAMES, Person, id_in, kind_of, letters, person_in
from logitlab.lms.table import Row, Table

_GROUPS = ("group", "groupname", "team", "teamname", "pair")
_IN_NO_GROUP = ("", "-", "none", "n/a", "no group")


def apply_groups(path: Path, directory: Directory) -> list[str]:
    """Replace the groups of any earlier file with these. Return the students who were not known."""
    table = Table(
        path,
        lambda names: bool(names & {*_GROUPS} and names & {*IDS, *EMAILS, *NAMES}),
        "a `group`, and an `id`, `email` or `name`",
    )
    kind, known = directory.kind("group"), set(directory.students)
    for who in known:
        directory.forget(who, kind)
    for row in table.rows:
        name = unicodedata.normalize("NFKC", id_in(table, row, *_GROUPS))
        group = " ".join(name.casefold().split()).rstrip(".")
        if group not in _IN_NO_GROUP:
            who = _member(table, row, directory)
            if directory.students[who].values(kind) not in ([], [group]):
                raise table.error(row, f"puts {who} into a second group")
            directory.remember(who, {f"{kind} {group}"})
    _join_teams(directory)
    return sorted(directory.students.keys() - known)


def _join_teams(directory: Directory) -> None:
    """Work that came under a group's name is that group's, whichever member it came through."""
    kind, students = directory.kind("group"), directory.students
    names = {group for student in students.values() for group in student.values(kind)}
    for who, student in students.items():
        labels = set(map(letters, student.values(directory.kind("work"))))
        groups = [group for group in names if letters(group) in labels]
        if len(groups) == 1:
            for key in student.keys:
                for member in directory.with_key(key):
                    if students[member].values(kind) not in ([], groups):
                        directory.forget(member, kind_of(key))
            directory.remember(who, {f"{kind} {groups[0]}"})


def _member(table: Table, row: Row, directory: Directory) -> str:
    person = person_in(table, row, *IDS)
    try:
        who = directory.find(person)
        for label in [*person.ids, person.email] if person.keys() else [person.name]:
            who = who or (directory.by_label(label) if label else None)
        if who is None and not person.keys():
            raise Unmatched("nobody has this name")
        return directory.admit(who, person if who is None else Person())
    except Unmatched as problem:
        raise table.error(row, f"is not certain to be one student: {problem}") from None
