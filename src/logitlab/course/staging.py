"""Unpacking each student's files to one side, and then moving them into `submitted/` whole."""

import contextlib
import enum
import itertools
import secrets
import shutil
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path, PurePosixPath

from logitlab.course.folder import Course
from logitlab.course.submissions import (
    MAX_BYTES,
    MAX_FILES,
    SECRET,
    TIMESTAMP,
    Submission,
    read_folder,
)
from logitlab.errors import LogitlabError
from logitlab.files import digest, replace_file, write_tree
from logitlab.lms.archive import MAX_TOTAL_BYTES, ArchiveFile, unpack

_MAX_ZIP_DEPTH = 3


class Change(enum.StrEnum):
    NEW = "new"
    REPLACED = "replaced"
    UNCHANGED = "unchanged"
    OLDER = "left out, as older than what is there"


@contextlib.contextmanager
def staging_area(course: Course, assignment: str, notebooks: list[str]) -> Iterator["Staging"]:
    folder = course.state / "incoming"
    shutil.rmtree(folder, ignore_errors=True)
    try:
        yield Staging(course, assignment, notebooks, folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


class Staging:
    def __init__(self, course: Course, assignment: str, notebooks: list[str], folder: Path) -> None:
        self._course, self._assignment = course, assignment
        self._notebooks, self._folder = notebooks, folder
        self._total = 0

    def unpack(self, student: str, entries: list[ArchiveFile]) -> dict[str, str]:
        """Returns the student's zips that were left packed, each with the reason."""
        files: dict[str, bytes] = {}
        problems = {}
        for entry in entries:
            try:
                files = with_entry(files, entry)
            except LogitlabError as error:  # One student's bad zip must not hold up the class.
                files = with_entry(files, entry, 0)
                problems[f"{student}'s {entry.name}"] = f"it was not unpacked: {error}".rstrip(".")
        self._total += sum(map(len, files.values()))
        found = [name for name in files if name.lower().endswith(".ipynb")]
        if len(found) == len(self._notebooks) == 1:  # Under this name stock nbgrader finds it too.
            content, inside = files.pop(found[0]), found[0].removesuffix(Path(found[0]).name)
            files = {name.removeprefix(inside): data for name, data in files.items()}
            files[f"{self._notebooks[0]}.ipynb"] = content
        folders = {str(parent) for name in files for parent in PurePosixPath(name).parents}
        (self._folder / student).mkdir(parents=True)
        write_tree(
            self._folder / student,
            {
                # A student's own timestamp must not pass for the time of submission.
                f"own-{name}"
                if name.split("/")[0] in (TIMESTAMP, SECRET)
                else f"{name}.file"
                if name in folders
                else name: content
                for name, content in files.items()
            },
        )
        return problems

    def require_room(self) -> None:
        if self._total > MAX_TOTAL_BYTES:
            raise LogitlabError(f"Unpacked, it passes the limit of {MAX_TOTAL_BYTES >> 30} GB.")

    def place(self, student: str, handed_in: datetime | None) -> Change:
        """A replaced attempt is kept."""
        course, staged = self._course, self._folder / student
        folder = course.path("submitted", self._assignment, student)
        stamp = f"{handed_in:%Y-%m-%d %H:%M:%S} UTC".encode() if handed_in else b""
        old = read_folder(course, student, folder) if folder.is_dir() else None
        if old and _without_stamps(old) == _without_stamps(read_folder(course, student, staged)):
            if handed_in and handed_in != old.timestamp:
                replace_file(folder / TIMESTAMP, stamp)
            return Change.UNCHANGED
        if old and old.timestamp and handed_in and handed_in < old.timestamp:
            return Change.OLDER
        write_tree(staged, {SECRET: secrets.token_hex(32).encode()})  # `release_feedback` needs it.
        if handed_in:
            write_tree(staged, {TIMESTAMP: stamp})
        if old:
            shelf = course.state / self._assignment / "replaced" / student
            shelf.mkdir(parents=True, exist_ok=True)
            places = (shelf / str(number) for number in itertools.count(1))
            shutil.move(folder, next(place for place in places if not place.exists()))
        folder.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(staged, folder)
        return Change.REPLACED if old else Change.NEW


def _without_stamps(submission: Submission) -> dict[str, bytes]:
    stamps = (f"own-{TIMESTAMP}", f"own-{SECRET}")
    return {name: data for name, data in submission.work.items() if name not in stamps}


def with_entry(
    files: dict[str, bytes], entry: ArchiveFile, depth: int = _MAX_ZIP_DEPTH
) -> dict[str, bytes]:
    """`files` and this entry, or what is inside it if it is a zip."""
    if entry.is_zip and depth:
        for member in unpack(entry):
            files = with_entry(files, member, depth - 1)
        return files
    if len(files) >= MAX_FILES or sum(map(len, files.values())) + entry.size > MAX_BYTES:
        limit = f"{MAX_FILES:,} files or {MAX_BYTES >> 20} MB"
        raise LogitlabError(f"{entry.name} takes one submission past the limit of {limit}.")
    content = entry.read()
    path = PurePosixPath(*(p if len(p.encode()) < 150 else p[-35:] for p in entry.parts))
    if files.get(str(path), content) != content:
        path = path.with_stem(f"{path.stem}-{digest(content)[:6]}")
    return files | {str(path): content}
