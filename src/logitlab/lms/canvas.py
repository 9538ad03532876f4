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
from logitlab.lms.system import WORK, Delivery, Download, Feedback, LmsSubmission, Names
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
    def answer(self) -> str:
        """On the way back Canvas takes the first two numbers as the ids, and skips "link" files."""
        owner = self.user.replace("-", "_", 1)
        if not self.user.startswith("anon"):
            owner = f"{re.sub(r'[0-9_]|^anon', '', self.label) or 'student'}_{self.user}"
        return f"{owner}_{self.attachment}_{self.file.replace('_', '-')}"


def _readings(name: str) -> list[_Name]:
    """Every way to read a name: a student's own name or file name may hold numbers too."""
    if match := _ANONYMOUS.fullmatch(name):
        return [_Name("anon", f"anon-{match[2]}", match[3], match[4], bool(match[1]))]
    readings: dict[tuple[str, str], _Name] = {}
    for match in _IDS.finditer(name):
        label = name[: match.start()]
        if label == label.lower() and not re.search(r"[\s.]", label) and match[4].strip("."):
            reading = _Name(label, match[2], match[3], match[4], bool(match[1]))
            readings.setdefault((match[2], match[3]), reading)
    return list(readings.values())


def is_download(files: list[ArchiveFile]) -> bool:
    """Other names hold two numbers too. In Canvas's, one is always one user, and one one file."""
    work = [file for file in files if file.name.lower().endswith(WORK)] or files
    read = [(file, _readings(file.parts[-1])) for file in work if len(file.parts) < 3]
    clear = [(file, names[0]) for file, names in read if len(names) == 1]
    users = {(name.user, name.label) for _, name in clear}
    uploads = {(name.attachment, name.file, file.size) for file, name in clear}
    is_consistent = all(len(facts) == len({f[0] for f in facts}) for facts in (users, uploads))
    return is_consistent and 0 < len(work) <= 2 * sum(bool(names) for _, names in read)


def read_download(files: list[ArchiveFile], names: Names, directory: Directory) -> Download:
    download, parcels = Download(), dict[str, LmsSubmission]()
    attachments: dict[str, set[str]] = {}
    readings = [_readings(file.parts[-1]) for file in files]
    # One assignment's attachments were numbered at about the same time.
    usual = statistics.median([int(r[0].attachment) for r in readings if len(r) == 1] or [0])
    for file, options in zip(files, readings, strict=True):
        likely = [name for name in options if len(options) == 1 or _is_named(name, directory)]
        likely = likely or [
            name for name in options if usual / 2 < int(name.attachment) < usual * 2
        ]
        if len(likely) == 1:
            name = likely[0]
            parcel = parcels.setdefault(name.user, LmsSubmission(name.label, name.user))
            parcel.late |= name.late
            parcel.files.append(file.named(name.file))
            parcel.uploads.append(name.answer)
            attachments.setdefault(name.user, set()).add(name.attachment)
        elif options:
            download.leave_out(file, "its name holds several ids; pass --roster")
        else:
            download.leave_out(file, "it is not named as Canvas names an uploaded file")
    namesakes = Counter(letters(parcel.label) for parcel in parcels.values())
    for user, parcel in parcels.items():
        if parcel.label in _TEST_STUDENT and not directory.with_key(f"{NAME} {user}"):
            download.ignored[f"{parcel.label} {user}"] = "it is Canvas's Test Student"
            continue
        try:
            who = directory.identify(_person(parcel, directory), namesakes[letters(parcel.label)])
        except Unmatched as reason:
            download.unmatched[f"{parcel.label} {user}"] = str(reason)
            continue
        parcel.owners, parcel.attempt = [who], " ".join(sorted(attachments[user]))
        download.parcels.append(parcel)
    _find_teams(download, directory)
    return download


def _find_teams(download: Download, directory: Directory) -> None:
    """A group's members share an attachment. So do anonymous work and its revealed author."""
    kind, students = directory.kind("attachment"), directory.students
    by_attempt: dict[str, list[LmsSubmission]] = {}
    for parcel in download.parcels:
        by_attempt.setdefault(parcel.attempt, []).append(parcel)
    unclaimed = {who for who, student in students.items() if student.is_stand_in}
    unclaimed -= {parcel.owners[0] for parcel in download.parcels}

    def claim(numbers: Iterable[str]) -> str | None:
        found = unclaimed.intersection(
            w for n in numbers for w in directory.with_key(f"{kind} {n}")
        )
        who = min(found, key=lambda who: (not students[who].is_team, who), default=None)
        unclaimed.difference_update(found)
        return who

    unchanged = {attempt: claim(attempt.split()) for attempt in by_attempt}
    for attempt, parcels in sorted(by_attempt.items(), key=lambda pair: -len(pair[1])):
        first, keys = parcels[0], {f"{kind} {number}" for number in attempt.split()}
        owners, student = [p.owners[0] for p in parcels], students[first.owners[0]]
        keeper = unchanged[attempt]
        if len(parcels) == 1 and student.name and not student.is_called(first.label):
            keeper, first.is_personal = directory.team(first.label, keys, keeper), False
            for former in {who for key in keys for who in directory.with_key(key)} - {keeper}:
                directory.forget(
                    former, kind
                )  # The download names just one member, who may change.
        else:
            keeper = keeper or claim(n for who in owners for n in students[who].values(kind))
            if len(parcels) > 1 or (keeper and students[keeper].is_team):
                keeper = directory.team(attempt, keys, keeper)
        for who in filter(None, [*owners, keeper]):
            directory.forget(who, kind)
            directory.remember(who, keys)
        for parcel in parcels:
            parcel.team = keeper or ""
    if download.parcels and not any(students[p.owners[0]].is_stand_in for p in download.parcels):
        groups = directory.groups()
        for who in sorted(unclaimed - groups.keys()):
            if directory.takes_part(students[who]) and not students[who].is_team:
                directory.team(who, set(), who)
                download.notes.append(f"{who}'s work has been replaced, and is marked anew.")


def _is_named(name: _Name, directory: Directory) -> bool:
    owners = directory.with_key(f"{NAME} {name.user}")
    return any(directory.students[who].is_called(name.label) for who in owners)


def _person(parcel: LmsSubmission, directory: Directory) -> Person:
    if parcel.number.startswith("anon-"):
        return Person(number=f"{directory.kind('anonymous')} {parcel.number}")
    return Person(last_name=parcel.label, number=f"{NAME} {parcel.number}")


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
    """The gradebook has none."""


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
    """Canvas shows each file under the name of the upload it answers, so the types must agree."""
    uploads = delivery.uploads if delivery else []
    cells = [name for name in uploads if ".ipynb" in name.lower()]
    zips = [name for name in uploads if name.lower().endswith(".zip")]
    if not (cells or zips):
        return {name: b"\n".join(feedback.texts().values()) for name in uploads[:1]}
    notebooks = feedback.notebooks()
    if len(cells) < len(notebooks) and zips:
        with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in notebooks.items():
                archive.writestr(f"{name}-feedback.ipynb", content)
        return {zips[0]: file.getvalue()}
    files: dict[str, bytes] = {}
    for name, content in notebooks.items():
        free = [cell for cell in cells if cell not in files]
        named = [cell for cell in free if name.replace("_", "-") in cell]
        if free:
            files[(named or free)[0]] = content
    return files
