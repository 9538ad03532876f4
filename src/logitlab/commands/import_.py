"""`logitlab import`: an LMS download into `submitted/`."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from logitlab.course.folder import Course
from logitlab.course.gradebook import Gradebook, open_gradebook
from logitlab.course.staging import Change, staging_area
from logitlab.course.submissions import remove_empty_timestamps
from logitlab.errors import LogitlabError
from logitlab.lms.archive import open_archive
from logitlab.lms.directory import Directory, Unmatched
from logitlab.lms.downloads import Download, Parcel, System, sort_files
from logitlab.lms.roster import Person, Roster
from logitlab.lms.times import parse_time
from logitlab.store import deadlines, people


@dataclass
class Imported:
    system: System
    matched: dict[str, tuple[str, Change]] = field(default_factory=dict)
    """For each student, the name in the download, and what became of their folder."""
    unmatched: dict[str, str] = field(default_factory=dict)
    """Work that was not imported, each with the reason."""
    ignored: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def import_download(course: Course, name: str, archive: Path, roster_path: Path | None) -> Imported:
    """Everything is read and checked before the first student's work is written."""
    roster = Roster(roster_path) if roster_path else None
    with open_archive(archive) as files, open_gradebook(course, name, writes=True) as book:
        with book.database.reading() as db:
            directory = people.read_directory(db, name)
        enrolled = directory.enrol(roster) if roster else None
        notebooks = [template.name for template in book.assignment.templates]
        assignments = [name, *course.assignments()]
        download = sort_files(files, assignments, notebooks, directory.canvas_names())
        if not download.parcels and not download.strays:
            raise LogitlabError(f"{archive} holds no files.")
        result = Imported(download.system)
        parcels = _credit(download, directory, enrolled, result)
        handed_in, extensions = {}, {}
        if roster and enrolled and roster.kind == "moodle":
            for who in parcels:
                handed_in[who], extensions[who] = _moodle_times(
                    course, roster, enrolled[who], result
                )
        with staging_area(course, name, notebooks) as staging:
            for who, parcel in parcels.items():
                result.unmatched |= staging.unpack(who, parcel.files)
            _save(book, directory, set(enrolled or ()), download.system, parcels, extensions)
            for who, parcel in parcels.items():
                result.matched[who] = parcel.label, staging.place(who, handed_in.get(who))
        remove_empty_timestamps(course, name)
        result.missing = sorted(set(enrolled or directory.students) - set(course.submitters(name)))
        result.notes = list(dict.fromkeys(result.notes))
        return result


def _credit(
    download: Download, directory: Directory, enrolled: dict[str, Person] | None, result: Imported
) -> dict[str, Parcel]:
    """Each student's parcel. What belongs to nobody goes into `result`."""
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
    return parcels


def _save(
    book: Gradebook,
    directory: Directory,
    enrolled: set[str],
    system: System,
    parcels: dict[str, Parcel],
    extensions: dict[str, datetime | None],
) -> None:
    with book.database.writing() as db:
        for who in {*parcels, *enrolled}:
            people.save_student(db, who, directory.students[who])
        earlier = people.read_deliveries(db, book.id)
        for who, parcel in parcels.items():
            before = earlier[who].deadline if who in earlier else None
            now = extensions.get(who, before)
            if now != before:
                deadlines.follow_lms(db, book.id, who, before, now)
            facts = parcel.label, parcel.number, parcel.late, parcel.uploads
            people.save_delivery(db, book.id, who, people.Delivery(system, *facts, now))


def _moodle_times(
    course: Course, roster: Roster, person: Person, result: Imported
) -> tuple[datetime | None, datetime | None]:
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
    return handed_in, due
