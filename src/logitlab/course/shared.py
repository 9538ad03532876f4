"""Noticing that an edit made for one assignment has reached another, through a file they share."""

import contextlib
import json
from pathlib import Path

from logitlab.files import digest, replace_file, walk

_RECORD = ".logitlab/shared.json"
_NOT_SHARED = ("__pycache__", ".*", "*.md")


def shared_files(root: Path) -> dict[str, str]:
    """A hash of the data, and of what lies at the top of `checks/` and `source/`."""
    paths = [path for _, path in walk(root / "data", _NOT_SHARED, links=True)]
    paths += [path for top in ("checks", "source") for path in (root / top).glob("[!.]*.*")]
    return {
        path.relative_to(root).as_posix(): digest(path.read_bytes())
        for path in paths
        if path.is_file() and not (root / "source" / path.stem).is_dir()
    }


def changed_files(root: Path) -> list[str]:
    """Since every assignment was last known to pass with them. With no record, that is all."""
    known = {}
    with contextlib.suppress(OSError, ValueError):
        known = json.loads((root / _RECORD).read_bytes())
    now = shared_files(root)
    return sorted(name for name in {*now, *known} if now.get(name) != known.get(name))


def note_as_sound(root: Path) -> None:
    replace_file(root / _RECORD, json.dumps(shared_files(root)).encode())
