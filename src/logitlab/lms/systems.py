"""Telling which system a download or a roster comes from."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from logitlab.errors import LogitlabError
from logitlab.lms import canvas, moodle, plain
from logitlab.lms.archive import ArchiveFile, unpack
from logitlab.lms.roster import EMAILS, IDS, Person, distinct_people
from logitlab.lms.system import System
from logitlab.lms.table import Table

_WITH_A_LAYOUT: list[System] = [moodle, canvas]
FALLBACK: System = plain
SYSTEMS = {system.NAME: system for system in (*_WITH_A_LAYOUT, FALLBACK)}


@dataclass
class Roster:
    system: System
    table: Table
    people: list[Person]


def read_roster(path: Path, assignment: str) -> Roster:
    wanted = "its students: `ID` (Canvas), `Identifier` (Moodle, in English), or `id` or `email`"
    table = Table(path, lambda row: bool(row & {"identifier", *IDS, *EMAILS}), wanted)
    system = next(system for system in SYSTEMS.values() if system.is_roster(table))
    people = (system.read_person(table, row, assignment) for row in table.rows)
    return Roster(system, table, distinct_people(table, filter(None, people)))


def is_a_class_list(path: Path) -> bool:
    """Whether this is an LMS's gradebook or worksheet."""
    with contextlib.suppress(LogitlabError):
        table = Table(path, lambda row: bool(row & {"identifier", "id"}), "")
        return any(system.is_roster(table) for system in _WITH_A_LAYOUT)
    return False


def system_of(files: list[ArchiveFile], name: str | None) -> tuple[System, list[ArchiveFile]]:
    """The named system or the one that the files show, and the files without a zip around them."""
    if name and name.lower() not in SYSTEMS:
        raise LogitlabError(f"--lms must be one of {', '.join(SYSTEMS)}.")
    candidates = [SYSTEMS[name.lower()]] if name else _WITH_A_LAYOUT
    found = [(system, files) for system in candidates if system.is_download(files)]
    if not found and len(files) == 1 and files[0].is_zip:
        inner = unpack(files[0])
        found = [(system, inner) for system in candidates if system.is_download(inner)]
    return found[0] if found else (candidates[0] if name else FALLBACK, files)
