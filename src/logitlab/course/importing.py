"""`logitlab import`: an LMS download into `submitted/`."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from logitlab.course.folder import Course
from logitlab.course.ledger import open_ledger
from logitlab.course.people import load_directory, save_directory
from logitlab.course.staging import staging_area
from logitlab.errors import LogitlabError
from logitlab.lms.archive import open_archive
from logitlab.lms.directory import Unmatched
from logitlab.lms.layouts import Parcel, sort_files
from logitlab.lms.roster import Person, Roster
from logitlab.lms.times import parse_time


@dataclass
class Imported:
    layout: str
    matched: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each student, the name in the download, and "new", "replaced" or "unchanged"."""
    unmatched: dict[str, str] = field(default_factory=dict)
    """Work that was not imported, each with the reason."""
    ignored: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def import_download(course: Course, name: str, archive: Path, roster_path: Path | None) -> Imported:
    """Everything is read and checked before the first thing is written."""
    roster = Roster(roster_path) if roster_path else None
    with course.locked(), open_archive(archive) as entries, open_ledger(course, name) as ledger:
        directory = load_directory(course, ledger.book, name)
        enrolled = directory.enrol(roster) if roster else None
        notebooks = [template.name for template in ledger.assignment.templates]
        assignments = [name, *course.assignments()]
        download = sort_files(entries, assignments, notebooks, directory.canvas_names())
        if not download.parcels and not download.strays:
            raise LogitlabError(f"{archive} holds no files.")
        result = Imported(download.layout)
        for stray, reason in download.strays.items():
            is_work = stray.lower().endswith((".ipynb", ".zip"))
            (result.unmatched if is_work else result.ignored)[stray] = reason
        parcels: dict[str, Parcel] = {}
        for parcel in download.parcels.values():
            try:
                who = directory.credit(download, parcel, enrolled)
            except Unmatched as reason:
                result.unmatched[f"{parcel.label} {parcel.number}".strip()] = str(reason)
                continue
            if parcels.setdefault(who, parcel) is not parcel:
                parcels[who].files += parcel.files
        facts = course.read_state(f"{name}/imported")
        times = {}
        for who, parcel in parcels.items():
            facts[who] = {**facts.get(who, {}), **_facts(download.layout, parcel)}
            if roster and enrolled and who in enrolled and roster.kind == "moodle":
                times[who], facts[who]["due"] = _moodle_times(course, roster, enrolled[who], result)
        with staging_area(course, name, notebooks) as staging:
            for who, parcel in parcels.items():
                result.unmatched |= staging.unpack(who, parcel.files)
            save_directory(course, ledger.book, directory, {*parcels, *(enrolled or ())})
            course.write_state(f"{name}/imported", facts)
            for who, parcel in parcels.items():
                result.matched[who] = parcel.label, staging.place(who, times.get(who))
        result.missing = sorted(set(enrolled or ledger.book.names()) - set(course.submitters(name)))
        result.notes = list(dict.fromkeys(result.notes))
        return result


def _facts(layout: str, parcel: Parcel) -> dict[str, Any]:
    """What export and the deadlines will need to know."""
    return {"layout": layout} | {
        k: getattr(parcel, k) for k in ("label", "number", "late", "uploads")
    }


def _moodle_times(
    course: Course, roster: Roster, person: Person, result: Imported
) -> tuple[datetime | None, str | None]:
    """When the student last submitted, and any deadline of their own that Moodle gave them."""
    table, row, zone = roster.table, person.row, course.settings.timezone
    assert row is not None
    status = table.get(row, "status")
    if "draft" in status.casefold():
        result.notes.append(f"{person.name}'s work is still a draft in Moodle; it was imported.")
    if not zone and not course.settings.late_percent_per_day:
        result.notes.append("The worksheet's times were not read: c.Logitlab.timezone is not set.")
        return None, None
    extension = re.search(r"(?i)extension granted until:?\s*(.*?\d:\d\d(?:\s*[AP]M)?)", status)
    texts = (
        table.get(row, "lastmodifiedsubmission"),
        extension[1] if extension else table.get(row, "duedate"),
    )
    try:
        handed_in, due = (
            parse_time(t, zone, earliest=True) if t.strip("-") else None for t in texts
        )
    except LogitlabError as error:
        raise LogitlabError(f"{table.path}, line {row.line}: {error}") from error
    return handed_in, due.isoformat() if due else None
