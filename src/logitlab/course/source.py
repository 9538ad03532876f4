"""Reading an assignment from `source/`, with all that its grading needs."""

import dataclasses
import fnmatch
import json
import posixpath
import re
from collections.abc import Collection
from pathlib import Path

from logitlab.course.folder import Course
from logitlab.course.templates import read_template
from logitlab.errors import LogitlabError
from logitlab.files import digest, digest_tree, followed, read_linked_tree, walk
from logitlab.grading.supplies import named_in_release
from logitlab.model.assignment import Assignment, Template
from logitlab.model.limits import Limits
from logitlab.pysource.names import imports
from logitlab.repair.choose import landmarks, marks_of_file

# These serve the instructor's own commands and play no part in a grade.
_NOT_FOR_GRADING = ("samples.toml", "equivalent_mutants.toml", "*.md", ".*")
_NAME_OF_A_COPY = re.compile(r"(?i)(?<![a-z])(copy|backup|bak|old|untitled)(?![a-z])|\(\d+\)")


def load_assignment(course: Course, name: str, *, is_for_release: bool = False) -> Assignment:
    """Read an assignment. A file that is out already counts as handed out, except for a release."""
    if name not in (names := course.assignments()):
        known = ", ".join(names) or "none"
        raise LogitlabError(f"source/ has no assignment {name!r}. The assignments are: {known}.")
    folder = course.path("source", name)
    templates = tuple(read_template(course, name, p) for p in course.notebooks("source", name))
    _require_no_copy(course, name, templates)
    files = read_linked_tree(folder, [*course.directory.ignore, "*.ipynb"])
    others = [other for other in names if other != name]
    private = _private_files(course, name, others)
    limits = course.limits()
    editable = tuple(course.config.Autograde.get("exclude_overwriting", {}).get(name, ()))
    kept_back = _matching(files, course.settings.keep_back.get(name, []))
    listed = _matching(files, course.settings.hand_out.get(name, []))
    out = (named_in_release(templates, files) | listed | set(editable)) - kept_back
    if not is_for_release:
        out.update(file for file, _ in walk(course.path("release", name), links=True))
    support = {file: content for file, content in files.items() if file in out}
    solved = frozenset().union(
        *(marks_of_file(p.read_bytes()) for p in course.notebooks("source", name))
    )
    solved -= frozenset().union(*map(landmarks, templates))
    return Assignment(
        name,
        templates,
        support,
        private,
        limits,
        _digest(templates, editable, limits, files, private),
        unlisted={file: content for file, content in files.items() if file not in out},
        kept_back=frozenset(kept_back),
        editable=editable,
        imports=_imports(templates, support),
        others={
            f"{other} ({path.name})": marks_of_file(path.read_bytes()) - solved
            for other in others
            for path in course.notebooks("source", other)
        },
    )


def _matching(files: Collection[str], entries: list[str]) -> set[str]:
    """Return the files that a setting lists, by name, by pattern or by folder."""
    found: set[str] = set()
    for entry in entries:
        pattern = posixpath.normpath(entry)
        found.update(fnmatch.filter(files, pattern), fnmatch.filter(files, f"{pattern}/*"))
        found.update(file for file in files if file == pattern)
    return found


def _digest(
    templates: tuple[Template, ...],
    editable: tuple[str, ...],
    limits: Limits,
    *trees: dict[str, bytes],
) -> str:
    """Gradebooks hold this hash, so to change its recipe would make every grade out of date."""
    content = [[t.name, [[s.stored, s.released, s.key] for s in t.cells]] for t in templates]
    return digest(
        "0.1.0",
        json.dumps([content, editable], sort_keys=True),
        repr(dataclasses.replace(limits, hidden=(), sandbox=True)),
        *map(digest_tree, trees),
        *map(repr, limits.environment),
    )


def _imports(templates: tuple[Template, ...], support: dict[str, bytes]) -> tuple[str, ...]:
    sources = [cell.released for t in templates for cell in t.cells if cell.is_code]
    sources += [data.decode(errors="replace") for n, data in support.items() if n.endswith(".py")]
    local = {name.split("/")[0].removesuffix(".py") for name in support}
    names = dict.fromkeys(name for source in sources for name in imports(source))
    return tuple(name for name in names if name.partition(".")[0] not in local)


def _require_no_copy(course: Course, name: str, templates: tuple[Template, ...]) -> None:
    """A stray copy would count as a second notebook, which nobody hands in."""
    for template in sorted(templates, key=lambda t: -len(t.name)):
        for other in templates:
            shared = template.by_grade_id.keys() & other.by_grade_id.keys()
            is_alike = other is not template and 2 * len(shared) > len(template.by_grade_id)
            if is_alike and _NAME_OF_A_COPY.search(template.name):
                path = course.show(course.path("source", name) / f"{template.name}.ipynb")
                raise LogitlabError(
                    f"{path} looks like a stray copy of {other.name}.ipynb, so nothing was done. "
                    "Move it out of that folder, or rename it if students are to get both."
                )


def _private_files(course: Course, name: str, others: list[str]) -> dict[str, bytes]:
    """`checks/` and `data/`, without the parts that belong to other assignments."""
    ignore = [*course.directory.ignore, *_NOT_FOR_GRADING]

    def linked(assignment: str) -> set[Path]:
        files = walk(course.path("source", assignment), ignore, links=True)
        return {followed(path).resolve() for _, path in files}

    theirs = set().union(*map(linked, others)) - linked(name)
    files = {}
    for top in ("checks", "data"):
        for relative, path in walk(course.root / top, ignore, links=True):
            owner = relative.split("/")[0].removesuffix(".py")
            if owner not in others and path.resolve() not in theirs:
                files[f"{top}/{relative}"] = path.read_bytes()
    return files
