"""Reading a student's folder under `submitted/`, which grading never alters."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path

from logitlab.course.folder import Course
from logitlab.errors import LogitlabError
from logitlab.files import CLUTTER, digest, digest_tree, walk
from logitlab.lms.times import parse_time
from logitlab.model.limits import MEGABYTE

MAX_FILES = 2000
MAX_BYTES = 500 * MEGABYTE
TIMESTAMP, SECRET = "timestamp.txt", "submission_secret.txt"


@dataclass
class Submission:
    student: str
    files: dict[str, bytes] = field(default_factory=dict)
    timestamp: datetime | None = None
    problem: str = ""

    @cached_property
    def digest(self) -> str:
        """An empty timestamp file counts as none."""
        files = {name: data for name, data in self.files.items() if data or name != TIMESTAMP}
        return digest(digest_tree(files), self.problem)

    @property
    def receipts(self) -> dict[str, bytes]:
        """The files by which nbgrader's exchange finds the way back to the student."""
        found = {name: self.files[name] for name in (TIMESTAMP, SECRET) if name in self.files}
        # `release_feedback` fails for the whole class unless each student has both.
        return {TIMESTAMP: b"", SECRET: digest(self.student, self.digest).encode()} | found

    @property
    def work(self) -> dict[str, bytes]:
        return {name: data for name, data in self.files.items() if name not in (TIMESTAMP, SECRET)}


def read_submission(course: Course, assignment: str, student: str) -> Submission:
    return read_folder(course, student, course.path("submitted", assignment, student))


def read_folder(course: Course, student: str, folder: Path) -> Submission:
    """Links are left out: one could point at the key, or at a classmate's work."""
    submission, size = Submission(student), 0
    try:
        for name, path in walk(folder, [*course.directory.ignore, *CLUTTER], links=False):
            size += path.stat().st_size
            if size > MAX_BYTES or len(submission.files) >= MAX_FILES:
                limit = f"{MAX_FILES:,} files or {MAX_BYTES // MEGABYTE} MB"
                return Submission(student, problem=f"the submission passes the limit of {limit}")
            submission.files[name] = path.read_bytes()
    except OSError as error:
        return Submission(student, problem=f"one of its files cannot be read ({error.strerror})")
    if text := submission.files.get(TIMESTAMP, b"").decode("utf-8-sig", "replace").strip():
        try:  # nbgrader reads a timestamp without a zone as UTC.
            submission.timestamp = parse_time(text, _stamping_zone(course), default_zone="UTC")
        except LogitlabError as error:
            submission.problem = f"{TIMESTAMP} cannot be used: {str(error).rstrip('.')}"
    return submission


def _stamping_zone(course: Course) -> str:
    """The exchange stamps work with an abbreviation, such as CST, of a zone of its own."""
    zones = (course.config[section].get("timezone") for section in ("ExchangeSubmit", "Exchange"))
    named = (zone for zone in zones if isinstance(zone, str) and "/" in zone)
    return next(named, course.settings.timezone)


def remove_empty_timestamps(course: Course, assignment: str) -> None:
    """One would keep the formgrader's list of submissions from loading."""
    for student in course.submitters(assignment):
        path = course.path("submitted", assignment, student) / TIMESTAMP
        if path.is_file() and not path.stat().st_size:
            path.unlink()
