"""Moodle: its three download layouts, its offline grading worksheet, and its feedback zip."""

import re
from collections import Counter

from logitlab.errors import LogitlabError
from logitlab.lms.archive import ArchiveFile
from logitlab.lms.directory import Directory, Unmatched, scoped
from logitlab.lms.roster import Person, letters, person_in, plain_id
from logitlab.lms.system import Delivery, Download, Feedback, LmsSubmission, Names, Times
from logitlab.lms.table import Row, Table, heading
from logitlab.lms.upload import Upload

NAME, DOWNLOAD = "moodle", "a Moodle download"
LATE_NOTE = ""

_ENTRY = re.compile(r"(.*?)(?:_(\d+))?_assignsubmission_([a-z0-9]+)(?:_(.*))?")
_NOT_IN_A_FILE_NAME = re.compile(r"""[&<>"`|':\\/]""")
_HIDDEN_NAME = re.compile(r"(participant|hiddenuser)\d*")
_LEFT_AS_THEY_ARE = ("feedbackcomments", "onlinetext", "markingworkflowstate", "marker")


def is_download(files: list[ArchiveFile]) -> bool:
    work = [file for file in files if file.is_work] or files
    return 0 < len(work) <= 2 * sum(any(map(_ENTRY.fullmatch, file.parts)) for file in work)


def read_download(files: list[ArchiveFile], names: Names, directory: Directory) -> Download:
    download, submissions = Download(), dict[tuple[str, str], LmsSubmission]()
    for file in files:
        matches = ((depth, _ENTRY.fullmatch(part)) for depth, part in enumerate(file.parts))
        depth, match = next(((d, m) for d, m in matches if m), (0, None))
        inside = [part for part in (match and match[4], *file.parts[depth + 1 :]) if part]
        if not match or not inside or inside[0] in (".", ".."):
            download.leave_out(file, "it is not named as Moodle names a submission")
        elif match[3] != "file":
            download.leave_out(file, "it is not an uploaded file")
        else:
            name = match[1], match[2] or ""
            submission = submissions.setdefault(name, LmsSubmission(*name))
            submission.files.append(file.named(*inside))
    owners = _Owners(directory, list(submissions.values()))
    for submission in submissions.values():
        try:
            owners.credit(submission)
            download.submissions.append(submission)
        except Unmatched as reason:
            download.unmatched[f"{submission.label} {submission.number}".strip()] = str(reason)
    if download.submissions and not owners.met_a_team:
        # The worksheet's groups did not work together.
        for who in directory.students:
            directory.forget(who, directory.kind("team"))
    return download


class _Owners:
    """Finds the students whom each submission in a download belongs to.

    From Moodle 4.1 a team's work has the team's name and number, which may be a person's too.
    Before that, each member has a copy, with the team's name in front of their own.
    """

    def __init__(self, directory: Directory, submissions: list[LmsSubmission]) -> None:
        self._directory, self._kind, self.met_a_team = directory, directory.kind("team"), False
        self._namesakes = Counter(letters(submission.label) for submission in submissions)
        self._labels = Counter(submission.label for submission in submissions)
        self._teams: dict[str, set[str]] = {}
        for student in directory.students.values():
            for team in student.values(self._kind):
                self._teams.setdefault(letters(team), set()).add(team)

    def credit(self, submission: LmsSubmission) -> None:
        directory, label = self._directory, submission.label
        if teams := self._teams.get(letters(label)):
            teams = {team for team in teams if _as_label(team) == _as_label(label)} or teams
            if len(teams) > 1 or self._labels[label] > 1:
                raise Unmatched("several groups have this name; rename one in Moodle")
            self._give_to_team(submission, min(teams))
            submission.owners = directory.with_key(f"{self._kind} {min(teams)}")
            submission.is_personal = False
            return
        if not submission.number:
            raise Unmatched("it is a team's; pass the worksheet as --roster")
        number = f"{directory.kind(NAME)} {plain_id(submission.number)}"
        students = (directory.students[who] for who in directory.with_key(number))
        teams = {team for student in students for team in student.values(self._kind)}
        for team in teams:
            if label.startswith(prefix := f"{_as_label(team)}-"):
                self._give_to_team(submission, team)
                label = label.removeprefix(prefix)
        first, _, last = ("" if _HIDDEN_NAME.fullmatch(letters(label)) else label).rpartition(" ")
        person = Person(first, last, number=number)
        submission.owners = [directory.identify(person, self._namesakes[letters(submission.label)])]

    def _give_to_team(self, submission: LmsSubmission, team: str) -> None:
        self.met_a_team = True
        submission.team = self._directory.team(team, {f"{self._kind} {team}"})


def _as_label(name: str) -> str:
    return " ".join(_NOT_IN_A_FILE_NAME.sub("", name).replace("_", " ").split())


def is_roster(table: Table) -> bool:
    has = set(map(heading, table.header))
    if "identifier" in has and has & {"grade", "fullname"}:
        return True
    # In any language, two columns are called something like "Last modified (...)".
    stems = Counter(m[1] for h in table.header if (m := re.fullmatch(r"(.+?) ?\(\D+\)", h)))
    is_numbered = all(re.fullmatch(r"\D+\d+", row.cells[0]) for row in table.rows)
    if is_numbered and 2 in stems.values() and len(table.header) > 6:
        raise LogitlabError(
            f"{table.path} looks like a Moodle worksheet in another language. Switch Moodle to "
            "English while you download it and upload it."
        )
    return False


def read_person(table: Table, row: Row, assignment: str) -> Person:
    person = person_in(table, row, "username", "idnumber")
    if _HIDDEN_NAME.fullmatch(letters(person.name)):
        person.first_name = person.last_name = ""
    if number := re.search(r"\d+$", table.get(row, "identifier")):
        person.number = f"{scoped(NAME, assignment)} {plain_id(number[0])}"
    person.team = table.get(row, "group")
    return person


def read_times(table: Table, row: Row) -> Times:
    status = table.get(row, "status")
    extension = re.search(r"(?i)extension granted until:?\s*(.*?\d:\d\d(?:\s*[AP]M)?)", status)
    handed_in = table.get(row, "lastmodifiedsubmission")
    deadline = extension[1] if extension else table.get(row, "duedate")
    return Times(handed_in.strip("-"), deadline.strip("-"), "draft" in status.casefold())


def upload(table: Table, assignments: list[str], title: str | None) -> Upload:
    column = table.column("grade")
    if column is None or table.column("maximumgrade") is None:
        raise LogitlabError(
            f'{table.path} has no "Grade" or no "Maximum grade" column. Grade this assignment in '
            "points, not on a scale."
        )

    def refusal(row: Row) -> str:
        is_locked = table.get(row, "gradecanbechanged").casefold() == "no"
        return "the grade is locked in Moodle" if is_locked else ""

    kept = [n for n, name in enumerate(table.header) if heading(name) not in _LEFT_AS_THEY_ARE]
    return Upload(table, kept, column, lambda row: table.get(row, "maximumgrade"), refusal, True)


def package(
    feedback: Feedback, delivery: Delivery | None, directory: Directory
) -> dict[str, bytes]:
    """Name feedback with the number that the work came with, which for a team is the team's."""
    student = directory.students[feedback.student]
    if delivery is None:
        for number in student.values(directory.kind(NAME)):
            delivery = Delivery(NAME, student.name or "Participant", number)
    if not (delivery and delivery.number):
        return {}
    folder = f"{_as_label(delivery.label).lstrip('.~')}_{delivery.number}_assignsubmission_file"
    return {f"{folder}/{name}-feedback.html": page for name, page in feedback.pages().items()}
