"""Comparing `source/` with what was built, and planning the way from one to the other."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import nbformat

from logitlab.course.folder import Course
from logitlab.errors import LogitlabError, listed
from logitlab.files import digest, read_tree
from logitlab.model.assignment import Assignment, Role, SourceCell
from logitlab.pysource.names import squeezed
from logitlab.repair.choose import version_of
from logitlab.store.database import Connection
from logitlab.store.outline import BuiltCell, BuiltNotebook, History, Outline, read_outline

Part = TypeVar("Part", BuiltCell, BuiltNotebook)
_MAX_LISTED = 8
_HIDDEN = "BEGIN HIDDEN TESTS"


@dataclass
class Plan:
    outline: Outline
    """The structure of `source/`, with each part's history carried over."""
    changes: list[str] = field(default_factory=list)
    """How its notebooks, graded cells and points differ from those that were built."""
    reused: list[str] = field(default_factory=list)
    """Grade ids that students know as another cell's."""


def plan(course: Course, db: Connection, assignment: Assignment) -> Plan:
    """What was built is in the gradebook or, as in a fresh clone, only in `release/`."""
    old = read_outline(db, assignment.name) or _released_outline(course, assignment.name)
    new = {t.name: _outline(t.cells, t.metadata) for t in assignment.templates}
    files = _files_handed_out(course, assignment, old)
    for notebook in new.values():
        notebook.history.files = files
    if not old:
        return Plan(new)
    origins = _origins(old, new, _is_same_notebook)
    changes = list(_changes("the notebook {}.ipynb", old, new, origins))
    _carry_history(old, new, origins, is_late=bool(course.submitters(assignment.name)))
    reused = []
    for name, origin in origins.items():
        before, after = old[origin].cells, new[name].cells
        reused += [f"in {name}.ipynb, {clash}" for clash in _reused_ids(before, after)]
        cell_origins = _origins(before, after, _is_same_cell)
        _carry_history(before, after, cell_origins, is_late=True)
        changes += (f"in {name}.ipynb, {c}" for c in _cell_changes(before, after, cell_origins))
    return Plan(new, changes + reused, reused)


def require_built(course: Course, name: str, planned: Plan) -> None:
    if planned.changes:
        raise LogitlabError(
            f"{course.show(course.path('source', name))} is not as it was built, so nothing was "
            f"done:{listed(planned.changes, _MAX_LISTED)}\n"
            f"Undo that, or run `logitlab build {name}` if it is meant."
        )


def with_history(assignment: Assignment, outline: Outline) -> Assignment:
    """The same assignment, able to recognise work that began from an earlier release."""
    templates = []
    for template in assignment.templates:
        built = outline[template.name]
        cells = list(template.cells)
        for position, cell in enumerate(cells):
            if cell.is_recorded:
                past = built.cells[cell.grade_id].history
                former = tuple(past.former_names)
                cells[position] = replace(cell, former_ids=former, added_late=past.added_late)
        former, is_late = tuple(built.history.former_names), built.history.added_late
        templates.append(
            replace(template, cells=tuple(cells), former_names=former, added_late=is_late)
        )
    files = frozenset(file for built in outline.values() for file in built.history.files)
    return replace(assignment, templates=tuple(templates), former_files=files)


def _files_handed_out(course: Course, assignment: Assignment, old: Outline) -> list[str]:
    """Return the hashes by which an outdated copy of a file is told from one that was edited."""
    versions = {version for built in old.values() for version in built.history.files}
    if not versions:
        released = read_tree(course.path("release", assignment.name), ["*.ipynb"])
        versions.update(map(version_of, released.values()))
    return sorted(versions.union(map(version_of, assignment.support.values())))


def _outline(originals: tuple[SourceCell, ...], metadata: Mapping[str, Any]) -> BuiltNotebook:
    cells, above = {}, ""
    for cell in originals:
        if cell.is_recorded:
            clues = [cell.stored.get("id", ""), squeezed(cell.key), squeezed(above)]
            cells[cell.grade_id] = BuiltCell(
                cell.stored["cell_type"],
                cell.points,
                is_answer=cell.role is Role.ANSWER,
                is_task=cell.is_task,
                locked=cell.role is not Role.ANSWER
                and bool(cell.options.get("grade") or cell.options.get("locked")),
                source=cell.source,
                checksum=cell.options.get("checksum"),
                history=History(clues=[digest(clue)[:12] if clue else "" for clue in clues]),
            )
        above = cell.released
    return BuiltNotebook(cells, dict(metadata.get("kernelspec", {})))


def _released_outline(course: Course, name: str) -> Outline:
    outline = {}
    for path in course.notebooks("release", name):
        try:
            cells = nbformat.read(path, as_version=4).cells
            originals = tuple(SourceCell(cell, cell.source, key="") for cell in cells)
            outline[path.stem] = _outline(originals, {})
        except (ValueError, LookupError, AttributeError, nbformat.ValidationError):
            return {}  # It is damaged, and so tells nothing.
    return outline


def _origins(
    old: Mapping[str, Part], new: Mapping[str, Part], is_same: Callable[[Part, Part], bool]
) -> dict[str, str]:
    """The old name of each new part. A renamed one has one only where the match is plain."""
    gone, come = old.keys() - new.keys(), new.keys() - old.keys()
    pairs = [(name, origin) for name in come for origin in gone if is_same(old[origin], new[name])]
    names, origins = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    renamed = {n: o for n, o in pairs if names.count(n) == origins.count(o) == 1}
    return {name: renamed.get(name, name) for name in new if name in old or name in renamed}


def _is_same_notebook(old: BuiltNotebook, new: BuiltNotebook) -> bool:
    shared = _origins(old.cells, new.cells, _is_same_cell)
    return 2 * len(shared) > max(len(old.cells), len(new.cells))


def _is_same_cell(old: BuiltCell, new: BuiltCell) -> bool:
    """Two of three must agree: Jupyter's own id for it, its text, and the text above it."""
    clues = zip(old.history.clues, new.history.clues, strict=False)
    agreed = sum(bool(before) and before == after for before, after in clues)
    return agreed >= 2 and (old.cell_type, old.kinds) == (new.cell_type, new.kinds)


def _reused_ids(old: Mapping[str, BuiltCell], new: Mapping[str, BuiltCell]) -> Iterator[str]:
    """As after renumbering, which would put answers and marks under the wrong questions."""
    formers = {former: name for name, cell in old.items() for former in cell.history.former_names}
    for name, cell in new.items():
        if not cell.kinds or (name in old and _is_same_cell(old[name], cell)):
            continue
        matches = [other for other in old if _is_same_cell(old[other], cell)]
        if matches and (name in old or matches[0] in new):
            if not (matches[0] in new and _is_same_cell(old[matches[0]], new[matches[0]])):
                yield f"the cell that was `{matches[0]}` is now `{name}`"
        elif name in formers and formers[name] not in matches:
            yield f"`{name}` was once the id of the cell that is now `{formers[name]}`"


def _carry_history(
    old: Mapping[str, Part], new: Mapping[str, Part], origins: Mapping[str, str], is_late: bool
) -> None:
    for name, part in new.items():
        if name not in origins:
            part.history.added_late = is_late
            continue
        past: History = old[origins[name]].history
        part.history.added_late = past.added_late
        part.history.former_names = [n for n in (*past.former_names, origins[name]) if n not in new]


def _changes(
    label: str, old: Mapping[str, Part], new: Mapping[str, Part], origins: Mapping[str, str]
) -> Iterator[str]:
    for name in new:
        if name not in origins:
            yield f"{label.format(name)} is new"
        elif origins[name] != name:
            yield f"{label.format(origins[name])} is now named {name}"
    yield from (f"{label.format(name)} is gone" for name in old if name not in origins.values())


def _cell_changes(
    old: Mapping[str, BuiltCell], new: Mapping[str, BuiltCell], origins: Mapping[str, str]
) -> Iterator[str]:
    """A locked cell that carries no points may come and go."""
    old, new = ({n: c for n, c in cells.items() if c.kinds} for cells in (old, new))
    origins = {name: origin for name, origin in origins.items() if name in new and origin in old}
    yield from _changes("the cell `{}`", old, new, origins)
    for name, origin in origins.items():
        before, after = old[origin], new[name]
        if (before.cell_type, before.kinds) != (after.cell_type, after.kinds):
            yield f"the cell `{name}` is now of another kind"
        elif before.points != after.points:
            yield f"the cell `{name}` is now worth {after.points:g} points, not {before.points:g}"
        if _HIDDEN in before.source and _HIDDEN not in after.source:
            yield f"the cell `{name}` has lost its hidden tests"
