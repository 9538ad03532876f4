"""Reading and replacing files so that an interruption never leaves half of one."""

import contextlib
import fnmatch
import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

CACHES = ("__pycache__", ".ipynb_checkpoints")
CLUTTER = ("__MACOSX", ".DS_Store", ".git", ".venv", "venv")
"""What a submission's hash leaves out, so a change here would have work graded again."""


@contextlib.contextmanager
def replacing(path: Path, part: Path | None = None) -> Iterator[Path]:
    """A file to write that then becomes `path`. A killed run's leftover is reused."""
    path.parent.mkdir(parents=True, exist_ok=True)
    part = part or path.with_name(f".{path.name[:50]}.part")
    try:
        yield part
        part.replace(path)
    except BaseException:
        part.unlink(missing_ok=True)
        raise


def replace_file(path: Path, content: bytes) -> None:
    with replacing(path) as part:
        part.write_bytes(content)


def mirror(folder: Path, files: Mapping[str, bytes]) -> None:
    """Make `folder` hold exactly these files, replacing each atomically."""
    for parent, folders, names in os.walk(folder, topdown=False):
        for name in names:
            if (path := Path(parent, name)).relative_to(folder).as_posix() not in files:
                path.unlink()
        for name in folders:
            with contextlib.suppress(OSError):
                os.rmdir(Path(parent, name))
    spare = folder / f".{digest(*files)}.part"  # No name can hold a hash of itself.
    for name, content in files.items():
        with replacing(folder / name, spare) as part:
            part.write_bytes(content)


def write_tree(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write files, named by relative path, into a private folder."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def walk(folder: Path, ignore: Iterable[str] = (), *, links: bool) -> Iterator[tuple[str, Path]]:
    """Each regular file under `folder` with its relative name, following links only if asked."""
    patterns = list(ignore)
    for parent, folders, names in os.walk(folder, followlinks=links):
        for entries in (folders, names):
            entries[:] = sorted(
                name for name in entries if not any(fnmatch.fnmatch(name, p) for p in patterns)
            )
        for name in names:
            path = Path(parent, name)
            if path.is_file() and (links or not path.is_symlink()):
                yield path.relative_to(folder).as_posix(), path


def followed(path: Path) -> Path:
    """Return the file that one of the instructor's files stands for.

    Where git cannot make links, it checks one out as a file that holds the target's path. Never
    call this on anything that a student supplied.
    """
    text = path.read_bytes() if path.stat().st_size < 200 else b""
    is_a_link = re.fullmatch(rb"(\.\./)+[^\0\n]+", text.strip())
    target = path.parent / os.fsdecode(text.strip()) if is_a_link else path
    return target if target.is_file() else path


def read_tree(folder: Path, ignore: Iterable[str] = ()) -> dict[str, bytes]:
    """Return the bytes of each regular file in a folder. No link of any kind is followed."""
    return {name: path.read_bytes() for name, path in walk(folder, ignore, links=False)}


def read_linked_tree(folder: Path, ignore: Iterable[str] = ()) -> dict[str, bytes]:
    """Return the contents of one of the instructor's folders, with its links followed."""
    return {name: followed(path).read_bytes() for name, path in walk(folder, ignore, links=True)}


def digest(*parts: bytes | str) -> str:
    """A short hash of a sequence of values."""
    total = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="replace") if isinstance(part, str) else part
        total.update(len(data).to_bytes(8))
        total.update(data)
    return total.hexdigest()[:32]


def digest_tree(files: Mapping[str, bytes]) -> str:
    return digest(*(part for name in sorted(files) for part in (name, files[name])))
