"""`logitlab init`: a new course, from the copy that ships in the package."""

import os
from pathlib import Path

from logitlab.course import shared
from logitlab.errors import LogitlabError
from logitlab.files import CACHES, read_linked_tree, write_tree

_PACKAGE = Path(__file__).parent.parent
_FOLDERS = ("source", "release", "data", "checks")
_FILES = ("nbgrader_config.py", "autograded/README.md", "feedback/README.md")
_IGNORE = """# Students' work and grades.
/submitted/
/autograded/*
/feedback/*
!README.md
/exports/
/handouts/
/gradebook.db*
/.logitlab/

.ipynb_checkpoints/
__pycache__/
"""
_README = """# Logistic regression

An nbgrader course, graded by logitlab. Keep it private: `source/` and `checks/` hold the answers.

    logitlab demo             # try it on a synthetic class
    logitlab demo --remove    # take that class out again
    logitlab build            # prove each assignment, and write handouts/ for students
    logitlab --help           # the other commands

Limits and deadlines are set in `nbgrader_config.py`. The manual is in `docs/` of logitlab's own
repository.
"""


def starter() -> Path:
    """Find the course that ships with logitlab: inside a wheel, or else the checkout itself."""
    return _PACKAGE / "starter" if (_PACKAGE / "starter").is_dir() else _PACKAGE.parent.parent


def init(folder: Path) -> None:
    origin = starter()
    files = {name: (origin / name).read_bytes() for name in _FILES}
    files |= {".gitignore": _IGNORE.encode(), "README.md": _README.encode()}
    for top in _FOLDERS:
        found = read_linked_tree(origin / top, CACHES)
        files |= {f"{top}/{name}": data for name, data in found.items()}
    require_room(folder, sorted({name.split("/")[0] for name in files}))
    write_tree(folder, files)
    _link_shared_files(folder, files)
    shared.note_as_sound(folder)


def require_room(folder: Path, tops: list[str]) -> None:
    clash = [top for top in tops if (folder / top).exists()]
    if folder.is_file() or clash:
        cause = "is a file" if folder.is_file() else f"already has {', '.join(clash)}"
        raise LogitlabError(f"{folder} {cause}, so nothing was written. Choose a new folder.")


def _link_shared_files(folder: Path, files: dict[str, bytes]) -> None:
    """A wheel holds no links, so put back the ones from each assignment to its shared originals."""
    for name, content in files.items():
        if name.startswith("source/") and name.count("/") > 1 and os.name == "posix":
            inside = name.split("/", 2)[2]
            for original in (inside, f"source/{inside}"):
                if files.get(original) == content:
                    link = folder / name
                    link.unlink()
                    link.symlink_to(os.path.relpath(folder / original, link.parent))
