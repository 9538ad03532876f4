"""Reading one of the instructor's notebooks, through nbgrader's own release steps."""

import ast
import contextlib
import copy
import dataclasses
import json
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
from logitlab.model.assignment import MADE_UP_ID, Role, SourceCell, Template, has_code
from logitlab.pysource.names import assigned, binds, definitions, imports, needs
from logitlab.pysource.parsing import Import, bound_names, parse

_JUDGES_OWN = {"logitlab", "checks"}


def read_template(course: Course, assignment: str, path: Path) -> Template:
    try:
        with contextlib.chdir(course.root):
            key, graded, released = _release_stages(course, assignment, path)
    except Exception as error:
        cause = getattr(error.__context__ or error, "message", error.__context__ or error)
        raise LogitlabError(f"{course.show(path)} cannot be released: {cause}") from error
    _give_ids(graded)
    cells = []
    for solved, cell, given in zip(key, graded, released.cells, strict=True):
        checksum = given.metadata.get("nbgrader", {}).get("checksum", "")
        original = SourceCell(cell, given.source, solved["source"], checksum=checksum)
        if original.is_recorded and cell["cell_type"] == "raw":
            raise LogitlabError(
                f"{course.show(path)}: the cell `{original.grade_id}` is a raw cell, which "
                "nbgrader's gradebook cannot hold. Make it a Markdown or a code cell."
            )
        cells.append(dataclasses.replace(original, names=_asked_for(original)))
    tests = [(s, solved) for s, solved in zip(cells, key, strict=True) if s.is_test and s.points]
    if any(not has_code(s.key) and "checksum" in c["metadata"]["nbgrader"] for s, c in tests):
        raise LogitlabError(
            f"{course.show(path)} is a student's version: it has no hidden tests where it should. "
            "Put your own copy back."
        )
    _settle_ids(released)
    release = f"{nbformat.writes(released)}\n".encode()
    beside = {file.stem for file in path.parent.iterdir()}
    return Template(path.stem, _with_judged(cells, beside), _plain(released.metadata), release)


def _settle_ids(notebook: Any) -> None:
    """A header may bring cells with ids into a notebook without them, or the other way round."""
    if notebook.nbformat_minor >= 5 or any("id" in cell for cell in notebook.cells):
        notebook.nbformat_minor = max(notebook.nbformat_minor, 5)
        _give_ids(notebook.cells)


def _give_ids(cells: list[dict[str, Any]]) -> None:
    seen = set()
    for number, cell in enumerate(cells):
        if cell.get("id") in seen or "id" not in cell:
            cell["id"] = f"{MADE_UP_ID}{number}"
        seen.add(cell["id"])


def _with_judged(cells: list[SourceCell], released: set[str]) -> tuple[SourceCell, ...]:
    """Find the tests that import ours, or that use a name which only such a test has set."""
    in_judge, in_notebook = set[str](), set[str]()
    for number, cell in enumerate(cells):
        source = cell.source if cell.is_test else cell.key if cell.is_code else ""
        packages = {name.partition(".")[0] for name in imports(source)} - released
        if cell.is_test and (packages & _JUDGES_OWN or needs(source) & in_judge):
            cells[number] = dataclasses.replace(cell, is_judged=True)
            in_judge |= (binds(source) - in_notebook) | (binds(source) & {"marker"})
            in_judge |= assigned(source) if "marker(" in source else set()
        else:
            in_notebook |= binds(source)
            in_judge -= binds(source) if cell.is_test else set()
    return tuple(cells)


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


def _asked_for(cell: SourceCell) -> tuple[str, ...]:
    """The stub's definitions or, if it has none and no person marks it, whatever the key sets."""
    if cell.role is not Role.ANSWER or not cell.is_code:
        return ()
    if stubs := definitions(cell.released):
        return tuple(stubs)
    if cell.points is not None:
        return ()
    given = {ast.dump(statement) for statement in parse(cell.released).body}
    new = [
        s for s in parse(cell.key).body if ast.dump(s) not in given and not isinstance(s, Import)
    ]
    return tuple(dict.fromkeys(name for statement in new for name in bound_names(statement)))
