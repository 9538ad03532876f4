"""Reading an assignment from `source/`, through nbgrader's own release steps."""

import ast
import contextlib
import copy
import dataclasses
import json
import re
import warnings
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import nbformat
from nbgrader.converters import GenerateAssignment
from nbgrader.preprocessors import CheckCellMetadata, ClearSolutions, SaveCells
from traitlets.utils.importstring import import_item

from logitlab.authoring.points import follow_points
from logitlab.authoring.quotes import without_notes
from logitlab.course.folder import Course
from logitlab.errors import LogitlabError
from logitlab.files import digest, digest_tree, followed, walk
from logitlab.model.assignment import MADE_UP_ID, Assignment, Role, Slot, Template, has_code
from logitlab.repair.choose import landmarks, marks_of_file
from logitlab.repair.code import assigned, binds, definitions, imports, needs
from logitlab.sandbox.limits import Limits
from logitlab.sandbox.statements import Import, bound_names, parse

# These serve the instructor's own commands and play no part in a grade.
_NOT_FOR_GRADING = ("samples.toml", "equivalent_mutants.toml", "*.md", ".*")
_JUDGES_OWN = {"logitlab", "checks"}
_NAME_OF_A_COPY = re.compile(r"(?i)(?<![a-z])(copy|backup|bak|old|untitled)(?![a-z])|\(\d+\)")


def load_assignment(course: Course, name: str) -> Assignment:
    if name not in (names := course.assignments()):
        known = ", ".join(names) or "none"
        raise LogitlabError(f"source/ has no assignment {name!r}. The assignments are: {known}.")
    folder = course.path("source", name)
    templates = tuple(_template(course, name, path) for path in course.notebooks("source", name))
    _require_no_copy(course, name, templates)
    released = walk(folder, [*course.directory.ignore, "*.ipynb"], links=True)
    support = {file: followed(path).read_bytes() for file, path in released}
    others = [other for other in names if other != name]
    private = _private_files(course, name, others)
    limits = course.limits()
    editable = tuple(course.config.Autograde.get("exclude_overwriting", {}).get(name, ()))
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
        _digest(templates, editable, limits, support, private),
        editable,
        _imports(templates, support),
        others={
            f"{other} ({path.name})": marks_of_file(path.read_bytes()) - solved
            for other in others
            for path in course.notebooks("source", other)
        },
    )


def _digest(
    templates: tuple[Template, ...],
    editable: tuple[str, ...],
    limits: Limits,
    *trees: dict[str, bytes],
) -> str:
    """Gradebooks hold this hash, so to change its recipe would make every grade out of date."""
    content = [[t.name, [[s.cell, s.released, s.key] for s in t.slots]] for t in templates]
    return digest(
        "0.1.0",
        json.dumps([content, editable], sort_keys=True),
        repr(dataclasses.replace(limits, hidden=(), sandbox=True)),
        *map(digest_tree, trees),
    )


def _imports(templates: tuple[Template, ...], support: dict[str, bytes]) -> tuple[str, ...]:
    sources = [slot.released for t in templates for slot in t.slots if slot.is_code]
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


def _template(course: Course, assignment: str, path: Path) -> Template:
    try:
        with contextlib.chdir(course.root):
            key, graded, released = _release_stages(course, assignment, path)
    except Exception as error:
        cause = getattr(error.__context__ or error, "message", error.__context__ or error)
        raise LogitlabError(f"{course.show(path)} cannot be released: {cause}") from error
    slots, seen = [], set()
    for number, (solved, cell, given) in enumerate(zip(key, graded, released.cells, strict=True)):
        if cell.get("id") in seen or "id" not in cell:
            cell["id"] = f"{MADE_UP_ID}{number}"
        seen.add(cell["id"])
        checksum = given.metadata.get("nbgrader", {}).get("checksum", "")
        slot = Slot(cell, given.source, solved["source"], checksum=checksum)
        if slot.is_recorded and cell["cell_type"] == "raw":
            raise LogitlabError(
                f"{course.show(path)}: the cell `{slot.grade_id}` is a raw cell, which nbgrader's "
                "gradebook cannot hold. Make it a Markdown or a code cell."
            )
        slots.append(dataclasses.replace(slot, names=_asked_for(slot)))
    tests = [(s, solved) for s, solved in zip(slots, key, strict=True) if s.is_test and s.points]
    if any(not has_code(s.key) and "checksum" in c["metadata"]["nbgrader"] for s, c in tests):
        raise LogitlabError(
            f"{course.show(path)} is a student's version: it has no hidden tests where it should. "
            "Put your own copy back."
        )
    _settle_ids(released)
    release = f"{nbformat.writes(released)}\n".encode()
    beside = {file.stem for file in path.parent.iterdir()}
    return Template(path.stem, _with_judged(slots, beside), _plain(released.metadata), release)


def _settle_ids(notebook: Any) -> None:
    """A header may bring cells with ids into a notebook without them, or the other way round."""
    if notebook.nbformat_minor >= 5 or any("id" in cell for cell in notebook.cells):
        notebook.nbformat_minor = max(notebook.nbformat_minor, 5)
        seen = set()
        for number, cell in enumerate(notebook.cells):
            if cell.get("id") in seen or "id" not in cell:
                cell["id"] = f"{MADE_UP_ID}{number}"
            seen.add(cell["id"])


def _with_judged(slots: list[Slot], released: set[str]) -> tuple[Slot, ...]:
    """Find the tests that import ours, or that use a name which only such a test has set."""
    in_judge, in_notebook = set[str](), set[str]()
    for number, slot in enumerate(slots):
        source = slot.cell["source"] if slot.is_test else slot.key if slot.is_code else ""
        packages = {name.partition(".")[0] for name in imports(source)} - released
        if slot.is_test and (packages & _JUDGES_OWN or needs(source) & in_judge):
            slots[number] = dataclasses.replace(slot, is_judged=True)
            in_judge |= (binds(source) - in_notebook) | (binds(source) & {"marker"})
            in_judge |= assigned(source) if "marker(" in source else set()
        else:
            in_notebook |= binds(source)
            in_judge -= binds(source) if slot.is_test else set()
    return tuple(slots)


def _release_stages(course: Course, assignment: str, path: Path) -> tuple[Any, Any, Any]:
    """The cells with their solutions, the cells as the gradebook holds them, and the release."""
    text = path.read_text(encoding="utf-8-sig")
    with warnings.catch_warnings(action="ignore"):
        notebook = nbformat.reads(text, as_version=4)
    for cell in notebook.cells:  # nbformat makes up a different id each time for one that has none.
        if f'"{cell.get("id")}"' not in text:
            cell.pop("id", None)
    if notebook.metadata.get("kernelspec", {}).get("language", "python") != "python":
        raise ValueError("logitlab grades Python notebooks only")
    follow_points(notebook.cells)
    resources = {
        "nbgrader": {"assignment": assignment, "notebook": path.stem, "student": "."},
        "metadata": {"path": str(path.parent)},
    }
    converter = GenerateAssignment(coursedir=course.directory, config=copy.deepcopy(course.config))
    key = graded = None
    for kind in _steps(converter):
        if issubclass(kind, SaveCells):
            graded = _plain(notebook.cells)
            continue
        if issubclass(kind, ClearSolutions):
            key = _plain(notebook.cells)
            for cell in (cell for cell in notebook.cells if cell.cell_type == "markdown"):
                cell.source = without_notes(cell.source)
        notebook, resources = kind(parent=converter)(notebook, resources)
    for cells in (graded or [], notebook.cells):
        for cell, given in zip(cells, notebook.cells, strict=False):
            _keep_attachments(cell, unquote(given.source))
    return key, graded, notebook


def _steps(converter: GenerateAssignment) -> list[Any]:
    """nbgrader's slow check of the metadata is repeated only if somebody else's step has run."""
    steps = [import_item(s) if isinstance(s, str) else s for s in converter.preprocessors]
    are_stock = all(step.__module__.startswith("nbgrader.") for step in steps)
    if are_stock and steps.count(CheckCellMetadata) > 1 and steps[-1] is CheckCellMetadata:
        steps.pop()
    return steps


def _keep_attachments(cell: dict[str, Any], released: str) -> None:
    """nbgrader leaves a picture in place when it removes the answer that showed it."""
    for name in list(cell.get("attachments", {})):
        if f"attachment:{name}" not in released:
            del cell["attachments"][name]


def _plain(node: Any) -> Any:
    """A copy without nbformat's classes, so that a worker need not import them."""
    return json.loads(json.dumps(node))


def _asked_for(slot: Slot) -> tuple[str, ...]:
    """The stub's definitions or, if it has none and no person marks it, whatever the key sets."""
    if slot.role is not Role.ANSWER or not slot.is_code:
        return ()
    if stubs := definitions(slot.released):
        return tuple(stubs)
    if slot.points is not None:
        return ()
    given = {ast.dump(statement) for statement in parse(slot.released).body}
    new = [
        s for s in parse(slot.key).body if ast.dump(s) not in given and not isinstance(s, Import)
    ]
    return tuple(dict.fromkeys(name for statement in new for name in bound_names(statement)))
