"""Canvas: its flat download, its gradebook, and feedback that answers an uploaded file."""

import io
import re
import statistics
import zipfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from logitlab.errors import LogitlabError
from logitlab.lms.archive import ArchiveFile
from logitlab.lms.directory import Directory, Unmatched
from logitlab.lms.roster import Person, id_in, letters, person_in, plain_id
from logitlab.lms.system import Delivery, Download, Feedback, LmsSubmission, Names
from logitlab.lms.table import Row, Table, heading
from logitlab.lms.upload import Upload

NAME, DOWNLOAD = "canvas", "a Canvas download"
LATE_NOTE = "Canvas marked this late. Any penalty is Canvas's to apply; none is taken here."

_ANONYMOUS = re.compile(r"(?i:(late_)?anon)_([A-Za-z0-9]+)_(\d+)_(.+)")
_IDS = re.compile(r"(?=(_(?i:late))?_([1-9]\d*)_([1-9]\d*)_(.+))")
_ASSIGNMENT = re.compile(r"(.*) \(\d+\)")
_IDENTITY = "student lastname firstname id sisuserid sisloginid integrationid rootaccount section"
_TEST_STUDENT = ("teststudent", "studenttest")


@dataclass(frozen=True)
class _Name:
    label: str
    user: str
    attachment: str
    file: str
    late: bool

    @property
    def for_feedback(self) -> str:
        """The name to upload feedback as. Canvas reads two ids from it, and skips "link"."""
        owner = self.user.replace("-", "_", 1)
        if not self.user.startswith("anon"):
            owner = f"{re.sub(r'[0-9_]|^anon', '', self.label) or 'student'}_{self.user}"
        return f"{owner}_{self.attachment}_{self.file.replace('_', '-')}"


def _parses(name: str) -> list[_Name]:
    """List every way to split a file name, since a student's name or file may hold numbers too."""
    if match := _ANONYMOUS.fullmatch(name):
        return [_Name("anon", f"anon-{match[2]}", match[3], match[4], bool(match[1]))]
    parses: dict[tuple[str, str], _Name] = {}
    for match in _IDS.finditer(name):
        label = name[: match.start()]
        late, user, attachment, file = match.groups()
        if label == label.lower() and not re.search(r"[\s.]", label) and file.strip("."):
            parses.setdefault((user, attachment), _Name(label, user, attachment, file, bool(late)))
    return list(parses.values())


def is_download(files: list[ArchiveFile]) -> bool:
    """Whether most names hold two numbers, of which one identifies a user and one a file."""
    work = [file for file in files if file.is_work] or files
    read = [(file, _parses(file.parts[-1])) for file in work if len(file.parts) < 3]
    clear = [(file, names[0]) for file, names in read if len(names) == 1]
    users = {(name.user, name.label) for _, name in clear}
    uploads = {(name.attachment, name.file, file.size) for file, name in clear}
    is_consistent = all(len(facts) == len({f[0] for f in facts}) for facts in (users, uploads))
    return is_consistent and 0 < len(work) <= 2 * sum(bool(names) for _, names in read)


def read_download(files: list[ArchiveFile], names: Names, directory: Directory) -> Download:
    download, submissions = Download(), dict[str, LmsSubmission]()
    attachments: dict[str, set[str]] = {}
    parses = [_parses(file.parts[-1]) for file in files]
    # One assignment's attachments were numbered at about the same time.
    usual = statistics.median([int(r[0].attachment) for r in parses if len(r) == 1] or [0])
    for file, options in zip(files, parses, strict=True):
        likely = [name for name in options if len(options) == 1 or _is_named(name, directory)]
        if not likely:
            likely = [name for name in options if usual / 2 < int(name.attachment) < usual * 2]
        if len(likely) == 1:
            name = likely[0]
            submission = submissions.setdefault(name.user, LmsSubmission(name.label, name.user))
            submission.late |= name.late
            submission.files.append(file.named(name.file))
            submission.uploads.append(name.for_feedback)
            attachments.setdefault(name.user, set()).add(name.attachment)
        elif options:
            download.leave_out(file, "its name holds several ids; pass --roster")
        else:
            download.leave_out(file, "it is not named as Canvas names an uploaded file")
    namesakes = Counter(letters(submission.label) for submission in submissions.values())
    for user, submission in submissions.items():
        if submission.label in _TEST_STUDENT and not directory.with_key(f"{NAME} {user}"):
            download.ignored[f"{submission.label} {user}"] = "it is Canvas's Test Student"
            continue
        try:
            person = _person(submission, directory)
            who = directory.identify(person, namesakes[letters(submission.label)])
        except Unmatched as reason:
            download.unmatched[f"{submission.label} {user}"] = str(reason)
            continue
        submission.owners, submission.attempt = [who], " ".join(sorted(attachments[user]))
        download.submissions.append(submission)
    _find_teams(download, directory)
    return download


def _find_teams(download: Download, directory: Directory) -> None:
    """Link those who share an attachment: a group, or anonymous work and its revealed author."""
    kind, students = directory.kind("attachment"), directory.students
    by_attempt: dict[str, list[LmsSubmission]] = {}
    for submission in download.submissions:
        by_attempt.setdefault(submission.attempt, []).append(submission)
    unclaimed = {who for who, student in students.items() if student.is_placeholder}
    unclaimed -= {submission.owners[0] for submission in download.submissions}

    def claim(numbers: Iterable[str]) -> str | None:
        found = unclaimed & {who for n in numbers for who in directory.with_key(f"{kind} {n}")}
        who = min(found, key=lambda who: (not students[who].is_team, who), default=None)
        unclaimed.difference_update(found)
        return who

    unchanged = {attempt: claim(attempt.split()) for attempt in by_attempt}
    for attempt, submissions in sorted(by_attempt.items(), key=lambda pair: -len(pair[1])):
        first, keys = submissions[0], {f"{kind} {number}" for number in attempt.split()}
        owners, student = [each.owners[0] for each in submissions], students[first.owners[0]]
        keeper = unchanged[attempt]
        if len(submissions) == 1 and student.name and not student.is_called(first.label):
            keeper, first.is_personal = directory.team(first.label, keys, keeper), False
            # The download names just one member, who may change.
            for former in {who for key in keys for who in directory.with_key(key)} - {keeper}:
                directory.forget(former, kind)
        else:
            keeper = keeper or claim(n for who in owners for n in students[who].values(kind))
            if len(submissions) > 1 or (keeper and students[keeper].is_team):
                keeper = directory.team(attempt, keys, keeper)
        for who in filter(None, [*owners, keeper]):
            directory.forget(who, kind)
            directory.remember(who, keys)
        for submission in submissions:
            submission.team = keeper or ""
    senders = [students[submission.owners[0]] for submission in download.submissions]
    if senders and not any(sender.is_placeholder for sender in senders):
        groups = directory.groups()
        for who in sorted(unclaimed - groups.keys()):
            if directory.takes_part(students[who]) and not students[who].is_team:
                directory.team(who, set(), who)
                download.notes.append(f"{who}'s work has been replaced, and is marked anew.")


def _is_named(name: _Name, directory: Directory) -> bool:
    owners = directory.with_key(f"{NAME} {name.user}")
    return any(directory.students[who].is_called(name.label) for who in owners)


def _person(submission: LmsSubmission, directory: Directory) -> Person:
    if submission.number.startswith("anon-"):
        return Person(number=f"{directory.kind('anonymous')} {submission.number}")
    return Person(last_name=submission.label, number=f"{NAME} {submission.number}")


def is_roster(table: Table) -> bool:
    has = set(map(heading, table.header))
    return "id" in has and bool(has & {"sisloginid", "sisuserid"} or {"student", "section"} <= has)


def read_person(table: Table, row: Row, assignment: str) -> Person | None:
    person, number = person_in(table, row, "sisloginid", "sisuserid"), id_in(table, row, "id")
    person.number = number and f"{NAME} {plain_id(number)}"
    has_made_up_login = re.fullmatch(r"[0-9a-f]{40}", table.get(row, "sisloginid"))
    is_test = letters(person.name) in _TEST_STUDENT or has_made_up_login
    return None if not person.keys() or (is_test and not table.get(row, "sisuserid")) else person


def read_times(table: Table, row: Row) -> None:
    """Canvas's gradebook has no times."""


def upload(table: Table, assignments: list[str], title: str | None) -> Upload:
    column = _column(table, assignments, title)
    points = next((row for row in table.rows if "pointspossible" in map(heading, row.cells)), None)
    if points is None:
        raise LogitlabError(f'{table.path} has lost its "Points Possible" row. Export it again.')
    # Canvas writes two decimals, so three digits after a separator are thousands.
    maximum = re.sub(r"[., ](?=\d{3}(?!\d))", "", table.cell(points, column))

    def refusal(row: Row) -> str:
        return {
            "EX": "Canvas has EX for this student",
            "N/A": "Canvas has N/A: the assignment is not theirs, or is still anonymous",
        }.get(table.cell(row, column).upper(), "")

    identity = [n for n, name in enumerate(table.header) if heading(name) in _IDENTITY.split()]
    found = Upload(table, [*identity, column], column, lambda row: maximum, refusal)
    found.add(points)
    found.notes.add(f"The upload's column is {table.header[column]}.")
    return found


def _column(table: Table, assignments: list[str], title: str | None) -> int:
    header = table.header
    titles = {i: match[1] for i, h in enumerate(header) if (match := _ASSIGNMENT.fullmatch(h))}

    def naming(assignment: str) -> list[int]:
        words = r"[\W_]*".join(re.findall(r"[^\W\d_]+|\d+", assignment))
        return [i for i, t in titles.items() if re.search(rf"(?i)(?<!\w){words}(?![\w.])", t)]

    if title:
        spellings = ({heading(h), heading(titles.get(i, h))} for i, h in enumerate(header))
        found = [i for i, names in enumerate(spellings) if heading(title) in names]
        found = [i for i in found if heading(header[i]) not in _IDENTITY.split()]
    elif len(titles) == 1 and not any(map(naming, assignments)):
        found = list(titles)
    else:
        found = naming(assignments[0])
    if len(found) != 1:
        choices = "; ".join(header[i] for i in titles) or "it has none"
        raise LogitlabError(
            f"{table.path}: it is not clear which column is {assignments[0]}. "
            f"Name one with --column: {choices}."
        )
    return found[0]


def package(
    feedback: Feedback, delivery: Delivery | None, directory: Directory
) -> dict[str, bytes]:
    """Name each file after the upload that it answers, in the same format, as Canvas needs."""
    uploads = delivery.uploads if delivery else []
    ipynbs = [name for name in uploads if ".ipynb" in name.lower()]
    zips = [name for name in uploads if name.lower().endswith(".zip")]
    if not (ipynbs or zips):
        return {name: b"\n".join(feedback.texts().values()) for name in uploads[:1]}
    notebooks = feedback.notebooks()
    if len(ipynbs) < len(notebooks) and zips:
        with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in notebooks.items():
                archive.writestr(f"{name}-feedback.ipynb", content)
        return {zips[0]: file.getvalue()}
    files: dict[str, bytes] = {}
    for name, content in notebooks.items():
        free = [upload for upload in ipynbs if upload not in files]
        named = [upload for upload in free if name.replace("_", "-") in upload]
        if free:
            files[(named or free)[0]] = content
    return files
