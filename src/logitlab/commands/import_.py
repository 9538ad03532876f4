"""`logitlab import`: an LMS download into `submitted/`."""

import contextlib
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from logitlab.batch.gradebook import Gradebook, open_gradebook
from logitlab.course.folder import Course
from logitlab.course.staging import Change, staging_area
from logitlab.course.submissions import remove_empty_timestamps
from logitlab.errors import LogitlabError
from logitlab.lms.archive import open_archive
from logitlab.lms.directory import Directory
from logitlab.lms.groups import apply_groups
from logitlab.lms.roster import Person
from logitlab.lms.system import Delivery, Download, LmsSubmission, Names, System
from logitlab.lms.systems import Roster, read_roster, system_of
from logitlab.lms.times import parse_time
from logitlab.store import deadlines, people

_Moments = tuple[datetime | None, datetime | None]
"""When a student last submitted, and any deadline of their own."""


@dataclass
class Imported:
    kind: str
    matched: dict[str, tuple[str, Change]] = field(default_factory=dict)
    """For each student, the name in the download, and what became of their folder."""
    unmatched: dict[str, str] = field(default_factory=dict)
    """Work that was not imported, each with the reason."""
    ignored: dict[str, str] = field(default_factory=dict)
    groups: list[list[str]] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def import_download(
    course: Course,
    name: str,
    archive: Path | None,
    roster_path: Path | None,
    groups: Path | None = None,
    lms: str | None = None,
) -> Imported:
    """Import a download. All of it is checked before the first student's work is written."""
    roster = read_roster(roster_path, name) if roster_path else None
    with contextlib.ExitStack() as stack:
        files = stack.enter_context(open_archive(archive)) if archive else []
        book = stack.enter_context(open_gradebook(course, name, writes=True))
        if archive and not files:
            raise LogitlabError(f"{archive} holds no files.")
        directory = book.directory()
        if roster:
            directory.enrol(roster.table, roster.people)
        system, files = system_of(files, lms)
        notebooks = [template.name for template in book.assignment.templates]
        names = Names([name, *course.assignments()], notebooks)
        download = system.read_download(files, names, directory) if files else Download()
        if roster and download.unmatched and not download.submissions:
            label, reason = min(download.unmatched.items())
            raise LogitlabError(
                f"No work in {archive} matches {roster_path}, so nothing was imported. Are both "
                f"of this assignment? The first is {label}: {reason}."
            )
        added = apply_groups(groups, directory) if groups else []
        result = Imported(system.DOWNLOAD if files else "", {}, download.unmatched)
        result.ignored, result.notes = download.ignored, download.notes
        result.notes += [f"{who} is only in the groups file. Is that id right?" for who in added]
        moments = _moments(course, roster, directory, download, result) if roster else {}
        with book.database.reading() as db:
            earlier = people.read_deliveries(db, book.id)
        places = _places(download, set(course.submitters(name)))
        for who, submission in list(places.items()):
            if who in earlier and submission.attempt in earlier[who].attempts[:-1]:
                result.matched[who] = places.pop(who).label, Change.OLDER
        kept = {submission.keeper for submission in places.values()}
        download.submissions = [each for each in download.submissions if each.keeper in kept]
        with staging_area(course, name, notebooks) as staging:
            for who, submission in list(places.items()):
                try:
                    result.unmatched |= staging.unpack(who, submission.files)
                except LogitlabError as error:  # One student's files must not hold up the class.
                    result.unmatched[f"{who} <- {places.pop(who).label}"] = str(error).rstrip(".")
                staging.require_room()
            _save(book, directory, system, download, moments, earlier)
            for who, submission in places.items():
                times = (moments[owner][0] for owner in submission.owners if owner in moments)
                handed_in = max(filter(None, times), default=None)
                result.matched[who] = submission.label, staging.place(who, handed_in)
        remove_empty_timestamps(course, name)
        _sum_up(result, directory, set(course.submitters(name)))
        return result


def _places(download: Download, submitters: set[str]) -> dict[str, LmsSubmission]:
    """Map each folder to its new work. A member's own folder is included, to replace old work."""
    places: dict[str, LmsSubmission] = {}
    for submission in download.submissions:
        for who in [submission.keeper, *submitters.intersection(submission.owners)]:
            places[who] = submission
    return places


def _save(
    book: Gradebook,
    directory: Directory,
    system: System,
    download: Download,
    moments: dict[str, _Moments],
    earlier: dict[str, Delivery],
) -> None:
    with book.database.writing() as db:
        people.save_directory(db, directory)
        for submission in download.submissions:
            own = [moments[who][1] for who in submission.owners if who in moments]
            sender = submission.owners[0] if submission.is_personal and submission.owners else ""
            for who in filter(None, [submission.team, sender]):
                old = earlier.get(who, Delivery(system.NAME))
                deadline = max(filter(None, own), default=None) if own else old.deadline
                if deadline != old.deadline:
                    deadlines.follow_lms(db, book.id, who, old.deadline, deadline)
                attempts = [each for each in old.attempts if each != submission.attempt]
                if submission.attempt:
                    attempts.append(submission.attempt)
                sent = submission.label, submission.number, submission.late, submission.uploads
                delivery = Delivery(system.NAME, *sent, deadline, attempts)
                people.save_delivery(db, book.id, who, delivery)


def _moments(
    course: Course, roster: Roster, directory: Directory, download: Download, result: Imported
) -> dict[str, _Moments]:
    zone, found = course.settings.timezone, dict[str, _Moments]()
    for who in (who for submission in download.submissions for who in submission.owners):
        row = (directory.enrolled or {}).get(who, Person()).row
        times = roster.system.read_times(roster.table, row) if row else None
        if not (row and times):
            continue
        if times.is_draft:
            result.notes.append(f"{who}'s work is still a draft; it was imported.")
        if not zone and not course.settings.late_percent_per_day:
            result.notes.append("The roster's times were not read: c.Logitlab.timezone is not set.")
            continue
        try:
            handed_in, due = (
                parse_time(text, zone, earliest=True) if text else None
                for text in (times.handed_in, times.deadline)
            )
        except LogitlabError as error:
            raise LogitlabError(f"{roster.table.path}, line {row.line}: {error}") from error
        found[who] = handed_in, due
    return found


def _sum_up(result: Imported, directory: Directory, submitters: set[str]) -> None:
    groups, students = directory.groups(), directory.students
    for members in sorted(set(map(tuple, groups.values()))):
        teams = [who for who in members if students[who].is_team]
        named = [who for who in members if not students[who].is_placeholder]
        persons = named or [who for who in members if who not in teams]
        if len(persons) > 1:
            result.groups.append(persons)
        is_named_by_lms = teams and students[teams[0]].values(directory.kind("team"))
        if teams and len(persons) == 1 and not is_named_by_lms:
            result.notes.append(
                f"{teams[0]} has only {persons[0]} in it. If it is a group, name the others with "
                "--groups: the download does not."
            )
        authors = sorted(submitters.intersection(members))
        if len(authors) > 1:
            result.notes.append(
                f"{' and '.join(authors)} are in one group, but each has work of their own, and "
                "gets the grade for that."
            )
    covered = {member for who in submitters for member in groups.get(who, [who])}
    expected = directory.enrolled or [who for who in students if not students[who].is_placeholder]
    is_anonymous = any(
        all(students[member].is_placeholder for member in groups.get(who, [who]))
        for who in result.matched
    )
    missing = sorted(set(expected) - covered)
    result.missing = [who for who in missing if students[who].is_placeholder or not is_anonymous]
    result.notes = list(dict.fromkeys(result.notes))
