"""No LMS: a folder with a notebook or a subfolder for each student, and a simple roster."""

import re
from collections.abc import Callable

from logitlab.errors import LogitlabError
from logitlab.lms import canvas
from logitlab.lms.archive import WORK, ArchiveFile
from logitlab.lms.directory import Directory, Unmatched
from logitlab.lms.roster import IDS, Person, id_in, person_in, plain_id
from logitlab.lms.system import Delivery, Download, Feedback, LmsSubmission, Names
from logitlab.lms.table import Row, Table
from logitlab.lms.upload import Upload

NAME, DOWNLOAD = "plain", "a plain folder"
LATE_NOTE = ""


def is_download(files: list[ArchiveFile]) -> bool:
    return True


def read_download(files: list[ArchiveFile], names: Names, directory: Directory) -> Download:
    download, assignments = Download(), names.assignments
    titles = "|".join(re.escape(title) for title in (*names.notebooks, assignments[0]))
    clutter = re.compile(rf"(?i)^copy of |(?:^|[ _.-]+)(?:{titles})(?:[ _.-]+|$)|\s*\(\d+\)$")

    def owner(file: str) -> str:
        stem = re.sub(r"\s*\(\d+\)$", "", file.rpartition(".")[0])
        return clutter.sub(" ", stem).strip() if file.lower().endswith(WORK) else ""

    while _is_wrapped(files, assignments, owner):
        files = [file.named(*file.parts[1:]) for file in files]
    by_label: dict[str, list[ArchiveFile]] = {}
    for file in files:
        top, *inside = file.parts
        if len(inside) > 1 and inside[0] in assignments:  # nbgrader's own layout.
            if inside[0] == assignments[0]:
                by_label.setdefault(top, []).append(file.named(*inside[1:]))
        elif inside:
            by_label.setdefault(top, []).append(file.named(*inside))
        elif owner(top):
            by_label.setdefault(owner(top), []).append(file)
        else:
            download.leave_out(file, "its name does not say whose it is")
    submissions: dict[str, LmsSubmission] = {}
    for label, theirs in by_label.items():
        try:
            who = directory.admit(directory.by_label(label), Person(ids=[label]))
            submissions.setdefault(who, LmsSubmission(label, owners=[who])).files += theirs
        except Unmatched as reason:
            download.unmatched[label] = str(reason)
    download.submissions = list(submissions.values())
    return download


def _is_wrapped(
    files: list[ArchiveFile], assignments: list[str], owner: Callable[[str], str]
) -> bool:
    """Whether one folder encloses several students' work, rather than being one student's."""
    if len({file.parts[0] for file in files}) != 1 or len(files[0].parts) == 1:
        return False
    inside = [file.parts[1:] for file in files if file.is_work]
    owners = {parts[0] if len(parts) > 1 else owner(parts[0]) for parts in inside}
    return len(owners - {"", *assignments}) > 1 or files[0].parts[0] in ("submitted", "submissions")


def is_roster(table: Table) -> bool:
    return True


def read_person(table: Table, row: Row, assignment: str) -> Person:
    person = person_in(table, row)
    person.ids = list(filter(None, [id_in(table, row, *IDS, "identifier")]))
    person.number = number_key(id_in(table, row, "canvasid", "lmsuserid"))
    return person


def number_key(lms_user_id: str) -> str:
    """Turn nbgrader's `lms_user_id`, which is taken to be a Canvas id, into a key."""
    return lms_user_id and f"{canvas.NAME} {plain_id(lms_user_id)}"


def read_times(table: Table, row: Row) -> None:
    """A simple roster has no times."""


def upload(table: Table, assignments: list[str], title: str | None) -> Upload:
    raise LogitlabError(f"{table.path} is neither a Canvas gradebook nor a Moodle worksheet.")


def package(
    feedback: Feedback, delivery: Delivery | None, directory: Directory
) -> dict[str, bytes]:
    pages = feedback.pages().items()
    return {f"{feedback.student}/{name}-feedback.html": page for name, page in pages}
