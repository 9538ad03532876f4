"""`logitlab init --from`: a new term's course, with the assignments and none of the people."""

import ast
import re
import shutil
from pathlib import Path

from logitlab.commands.init import require_room
from logitlab.course.folder import CONFIG_FILE, Course, database_url
from logitlab.errors import LogitlabError
from logitlab.files import CACHES

_KEPT = ("checks", "data", "README.md", ".gitignore", CONFIG_FILE, "nbgrader_config.json")
_OF_ONE_TERM = re.compile(r"c\.(Logitlab\.due|CourseDirectory\.db_(url|students|assignments))\b")


def init_from(folder: Path, origin: Path) -> list[str]:
    """Copy a course for a new term, and return the settings that were turned into comments."""
    old = Course.find(origin)
    if folder.resolve().is_relative_to(old.root):
        raise LogitlabError(f"{folder} is inside {old.root}. Choose a folder beside it.")
    source = old.root / old.directory.source_directory
    if not source.resolve().is_relative_to(old.root):
        raise LogitlabError(f"{source} lies outside the course, so the two terms would share it.")
    tops = [t for t in (str(source.relative_to(old.root)), *_KEPT) if (old.root / t).exists()]
    require_room(folder, tops)
    folder.mkdir(parents=True, exist_ok=True)
    for top in tops:
        if (old.root / top).is_dir():
            clutter = shutil.ignore_patterns(*CACHES)
            shutil.copytree(old.root / top, folder / top, symlinks=True, ignore=clutter)
        else:
            shutil.copy(old.root / top, folder / top)
    dropped = _drop_settings(folder / CONFIG_FILE) if CONFIG_FILE in tops else []
    new = Course.find(folder)
    if new.root != folder.resolve() or database_url(new.directory) == database_url(old.directory):
        raise LogitlabError(
            f"{folder} was made, but its settings still point at last term's folder or gradebook. "
            "Change c.CourseDirectory.root and db_url there before you use it."
        )
    return dropped


def _drop_settings(path: Path) -> list[str]:
    """Comment out the due dates, the gradebook's address, a class list and a typed-in root."""
    text = path.read_text(encoding="utf-8-sig")
    lines, dropped = text.split("\n"), []
    for statement in ast.parse(text).body:
        code = ast.unparse(statement)
        if _OF_ONE_TERM.match(code) or re.match(r"c\.CourseDirectory\.root = '", code):
            span = slice(statement.lineno - 1, statement.end_lineno)
            name = re.split(r"[ \[(]", code)[0]
            lines[span] = [f"# {name} was last term's."] + [""] * (len(lines[span]) - 1)
            dropped.append(name)
    path.write_text("\n".join(lines), encoding="utf-8")
    return dropped
