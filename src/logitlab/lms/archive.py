"""The files in a zip or a folder, checked before any of them is read."""

import contextlib
import functools
import io
import itertools
import os
import re
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from logitlab.errors import LogitlabError
from logitlab.files import CACHES, CLUTTER

MAX_ENTRIES = 100_000
MAX_TOTAL_BYTES = 8 << 30
MAX_FILE_BYTES = 500 << 20
MAX_DEPTH = 20
WORK = (".ipynb", ".zip")
_CLUTTER = {*CACHES, *CLUTTER, "Thumbs.db", "desktop.ini", "site-packages", "node_modules"}


@dataclass(frozen=True)
class ArchiveFile:
    parts: tuple[str, ...]
    size: int
    read: Callable[[], bytes]

    @property
    def name(self) -> str:
        return "/".join(self.parts)

    @property
    def is_zip(self) -> bool:
        return self.parts[-1].lower().endswith(".zip")

    @property
    def is_work(self) -> bool:
        return self.name.lower().endswith(WORK)

    def named(self, *parts: str) -> "ArchiveFile":
        return ArchiveFile(parts, self.size, self.read)


@contextlib.contextmanager
def open_archive(path: Path) -> Iterator[list[ArchiveFile]]:
    if path.is_dir():
        yield _checked(str(path), _folder_entries(path))
    elif path.is_file():
        with path.open("rb") as file:
            yield _checked(str(path), _zip_entries(str(path), file))
    else:
        raise LogitlabError(f"There is no file or folder {path}.")


def unpack(entry: ArchiveFile) -> list[ArchiveFile]:
    """The entries of a zip inside the archive, which together count as one file."""
    inner = _zip_entries(entry.name, io.BytesIO(entry.read()))
    return _checked(entry.name, inner, MAX_FILE_BYTES)


def _checked(
    label: str, entries: Iterator[ArchiveFile], room: int = MAX_TOTAL_BYTES
) -> list[ArchiveFile]:
    kept, total = [], 0
    for count, entry in enumerate(entries, start=1):
        total += entry.size
        if count > MAX_ENTRIES or total > room:
            raise LogitlabError(
                f"{label} passes the limit of {MAX_ENTRIES:,} files or {room >> 20:,} MB."
            )
        if entry.size > MAX_FILE_BYTES:
            raise LogitlabError(
                f"{label}: {entry.name} passes the limit of {MAX_FILE_BYTES >> 20} MB."
            )
        kept.append(entry)
    return sorted(kept, key=lambda entry: entry.parts)


def _is_clutter(path: str) -> bool:
    parts = re.split(r"[/\\]", path)
    return bool(_CLUTTER.intersection(parts)) or parts[-1].startswith("._")


def _parts(label: str, name: str) -> tuple[str, ...]:
    path = unicodedata.normalize("NFC", name).replace("\\", "/")
    parts = tuple(part for part in path.split("/") if part not in ("", "."))
    if not parts or ".." in parts or re.match(r"/|[A-Za-z]:/", path):
        raise LogitlabError(f"{label} holds the unsafe path {name!r}.")
    if len(parts) > MAX_DEPTH:
        raise LogitlabError(f"{label} has folders nested more than {MAX_DEPTH} deep.")
    return parts


def _folder_entries(folder: Path) -> Iterator[ArchiveFile]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _is_clutter(name)]
        for name in (*folders, *itertools.filterfalse(_is_clutter, names)):
            path = Path(parent, name)
            status, relative = path.lstat(), path.relative_to(folder).as_posix()
            if stat.S_ISREG(status.st_mode):
                yield ArchiveFile(_parts(str(folder), relative), status.st_size, path.read_bytes)
            elif not stat.S_ISDIR(status.st_mode):
                raise LogitlabError(
                    f"{folder} holds a link, {relative}, which could lead anywhere."
                )


def _zip_entries(label: str, file: io.BufferedIOBase) -> Iterator[ArchiveFile]:
    with _zip_errors(label):
        archive = zipfile.ZipFile(file)
    for info in archive.infolist():
        if _is_clutter(info.filename):
            continue
        if stat.S_ISLNK(info.external_attr >> 16):
            raise LogitlabError(
                f"{label} holds a link, {info.filename}, which could lead anywhere."
            )
        if not info.filename.endswith(("/", "\\")):
            read = functools.partial(_extract, label, archive, info)
            yield ArchiveFile(_parts(label, info.filename), info.file_size, read)


def _extract(label: str, archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    # Only deflate is unpacked in bounded steps, and no more than the stated size is asked for.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise LogitlabError(f"{label} uses an unusual compression method. Zip it again.")
    with _zip_errors(label), archive.open(info) as file:
        return file.read(info.file_size + 1)


@contextlib.contextmanager
def _zip_errors(label: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise LogitlabError(f"{label} cannot be read as a zip file: {error}.") from error
