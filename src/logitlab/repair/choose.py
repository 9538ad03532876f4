"""Choosing, for each of an assignment's notebooks, the file that the student meant."""

import functools
import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from logitlab.files import digest
from logitlab.model.assignment import Assignment, Template
from logitlab.model.results import NotGraded
from logitlab.pysource.names import binds, definitions, squeezed
from logitlab.repair.elsewhere import doubts_from_files
from logitlab.repair.merged import MergedNotebook
from logitlab.repair.pictures import attach_pictures
from logitlab.repair.reading import SubmittedCell, read_cells
from logitlab.repair.rebuild import rebuild

MAX_NOTEBOOKS = 50
_DISTINCTIVE_LENGTH = 30
_NUMBERED = re.compile(r"(?<=[^/])(-\d{1,2}| ?\(\d{1,2}\))(?=\.\w+$)")


@dataclass
class _SortedFiles:
    """The files of a submission, sorted by the notebook that each is a copy of."""

    attempts: dict[str, dict[str, MergedNotebook]] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)
    foreign: list[str] = field(default_factory=list)


def is_notebook(name: str, content: bytes) -> bool:
    """Browsers and mail programs add endings such as `.txt` or `.json`, or drop the ending."""
    base = PurePosixPath(name).name.lower()
    if base.startswith("._"):
        return False
    start = content[:4096].removeprefix(b"\xef\xbb\xbf").lstrip()
    looks_like_one = start.startswith(b"{") and b'"cell_type"' in content and b'"cells"' in content
    return base.endswith(".ipynb") or looks_like_one


def own_files(assignment: Assignment, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The student's other files, but for any that would displace one of the instructor's."""
    taken = {*assignment.support, *assignment.unlisted} - set(assignment.editable)
    taken |= {f"{template.name}.ipynb" for template in assignment.templates}
    folders = {str(parent) for name in taken for parent in PurePosixPath(name).parents}
    return {
        name: content
        for name, content in _with_aliases(files).items()
        if name not in folders and not is_notebook(name, content)
        if not taken & {name, *map(str, PurePosixPath(name).parents)}
    }


def changed_files(assignment: Assignment, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the student's copies of supplied files that are unlike any that was handed out."""
    copies = _with_aliases(files)
    changed = {}
    for name in sorted(assignment.support.keys() & copies.keys() - set(assignment.editable)):
        versions = {version_of(assignment.support[name]), *assignment.former_files}
        if version_of(copies[name]) not in versions:
            changed[name] = copies[name]
    return changed


def version_of(content: bytes) -> str:
    """Return a hash of a file that does not depend on its line endings."""
    return digest(content.replace(b"\r\n", b"\n").rstrip(b"\n"))[:16]


def _with_aliases(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Each file also where the notebook expects it: beside it, and without an LMS's number."""
    found = dict(files)
    homes = {posixpath.dirname(name) for name, data in files.items() if is_notebook(name, data)}
    occupied = {str(parent) for name in files for parent in PurePosixPath(name).parents}
    for name in sorted(files, key=lambda name: (len(name), name), reverse=True):
        nearby = [name.removeprefix(f"{home}/") for home in sorted(homes)]
        for alias in (*nearby, *(_NUMBERED.sub("", each) for each in nearby)):
            is_free = not any(str(parent) in found for parent in PurePosixPath(alias).parents)
            if is_free and alias not in occupied:
                found.setdefault(alias, files[name])
                occupied.update(map(str, PurePosixPath(alias).parents))
    return found


@functools.lru_cache(maxsize=64)
def landmarks(template: Template) -> frozenset[str]:
    """What a copy of this notebook can be known by, whatever else has happened to it."""
    marks = {f"name {name}" for name in template.answer_names}
    marks |= {f"id {grade_id}" for grade_id in template.by_grade_id}
    for original in template.cells:
        marks |= _marks(SubmittedCell(original.released, "markdown", original.grade_id))
    return frozenset(marks)


def marks_of_file(content: bytes) -> frozenset[str]:
    """The landmarks of another assignment's notebook, if it can be read."""
    try:
        cells = read_cells("", content)
    except NotGraded:
        return frozenset()
    asked = {f"name {n}" for p in cells if p.kind == "code" for n in definitions(p.source)}
    return frozenset(asked.union(*(_marks(replace(p, kind="markdown")) for p in cells)))


def _marks(cell: SubmittedCell) -> set[str]:
    marks = {f"name {name}" for name in binds(cell.source)} if cell.kind == "code" else set()
    if cell.grade_id:
        marks.add(f"id {cell.grade_id}")
    if len(text := squeezed(cell.source)) >= _DISTINCTIVE_LENGTH:
        marks.add(f"text {digest(text)}")
    return marks


def choose(assignment: Assignment, files: Mapping[str, bytes]) -> list[MergedNotebook]:
    """Each of the assignment's notebooks, rebuilt from the right file."""
    found = _sort(assignment, files)
    problems = [*found.unreadable.values(), *found.foreign]
    if not found.attempts:
        raise NotGraded("; ".join(problems) or "there is no notebook among the files")
    chosen = []
    for template in assignment.templates:
        expected = f"{template.name}.ipynb"
        attempts = found.attempts.get(template.name, {})
        if not any(attempt.work for attempt in attempts.values()) and found.unreadable:
            raise NotGraded("; ".join(problems))
        if attempts:
            name = _fullest(attempts, expected)
            merged = attempts[name]
            notes = [f"{problem}, so it was set aside." for problem in problems]
            notes += [f"{other} adds nothing to {name}." for other in attempts if other != name]
            if name != expected and name.removesuffix(".ipynb") not in template.former_names:
                notes.append(f"{name} was graded as {expected}.")
            merged.repairs[:0] = notes
        else:
            merged = rebuild(template, [])
            merged.is_missing = True
            merged.repairs = [f"{expected} was not handed in, so it earns no points."]
            if template.added_late:
                reason = f"{expected} was added after work had been handed in, so a marker decides."
                merged.doubts = {
                    original.grade_id: reason for original in template.scored if original.points
                }
        merged.doubts |= doubts_from_files(template, merged.blank, _other_files(assignment, files))
        chosen.append(merged)
    return chosen


def _other_files(assignment: Assignment, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """What the student added to the release, other than notebooks."""
    given = set(assignment.support.values())
    found = own_files(assignment, files).items()
    return {
        n: data
        for n, data in found
        if n in files and data not in given and n not in assignment.editable
    }


def _sort(assignment: Assignment, files: Mapping[str, bytes]) -> _SortedFiles:
    notebooks = {name: data for name, data in files.items() if is_notebook(name, data)}
    if len(notebooks) > MAX_NOTEBOOKS:
        raise NotGraded(f"there are {len(notebooks)} notebooks; the limit is {MAX_NOTEBOOKS}")
    found, own = _SortedFiles(), own_files(assignment, files)
    for name, content in sorted(notebooks.items()):
        try:
            cells = read_cells(name, content)
        except NotGraded as problem:
            found.unreadable[name] = str(problem)
            continue
        marks = [_marks(cell) for cell in cells]
        for cell in cells:
            if cell.kind == "markdown":
                attach_pictures(cell, posixpath.dirname(name), own)

        def fit(known: frozenset[str], marks: list[set[str]] = marks) -> int:
            return sum(len(each & known) for each in marks)

        fits = {t.name: fit(landmarks(t)) for t in assignment.templates}
        best = max(assignment.templates, key=lambda t: (fits[t.name], f"{t.name}.ipynb" == name))
        rival = max(assignment.others, key=lambda other: fit(assignment.others[other]), default="")
        strangers = {f"id {p.grade_id}" for p in cells if p.grade_id}
        strangers -= landmarks(best)
        if rival and _is_theirs(fit, assignment.others[rival], landmarks(best)):
            found.foreign.append(f"{name} belongs to {rival}, not to {assignment.name}")
        elif (fits[best.name] == 0 and landmarks(best)) or len(strangers) > fits[best.name]:
            found.foreign.append(f"{name} is not a notebook of {assignment.name}")
        else:
            found.attempts.setdefault(best.name, {})[name] = rebuild(best, cells)
    return found


def _is_theirs(
    fit: Callable[[frozenset[str]], int], theirs: frozenset[str], ours: frozenset[str]
) -> bool:
    """Where one assignment is much like another, as a resit is, a few differences prove nothing."""
    return fit(theirs - ours) > fit(ours - theirs) + fit(ours & theirs) / 2


def _fullest(attempts: dict[str, MergedNotebook], expected: str) -> str:
    """The file that has every answer found in any of the others."""
    everything = set().union(*(attempt.work for attempt in attempts.values()))
    complete = [name for name, attempt in attempts.items() if attempt.work == everything]
    if not complete:
        names = " and ".join(name for name, attempt in attempts.items() if attempt.work)
        raise NotGraded(f"{names} are different attempts, and it is not clear which one counts")
    return max(complete, key=lambda name: (len(attempts[name].cells), name == expected))
