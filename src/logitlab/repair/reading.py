"""Reading the cells out of a notebook file, as students' tools really save it."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from logitlab.model import inert
from logitlab.model.assignment import FILES_CELL
from logitlab.model.limits import MEGABYTE
from logitlab.model.results import NotGraded

MAX_NOTEBOOK_BYTES = 200 * MEGABYTE
MAX_CELLS = 2000
MAX_TEXT_BYTES = 20 * MEGABYTE
MAX_CODE_BYTES = 2 * MEGABYTE
MAX_JSON_CONTAINERS = 2_000_000
_UNPACKING = re.compile(rf"(?s){re.escape(FILES_CELL)}.{{,2000}}?\n_unpack\(\s*.[\w+/=]+.\s*\)")
_INDENT = re.compile(r"(?m)^[ \xa0]+")


@dataclass(eq=False)
class SubmittedCell:
    """One submitted cell. Nothing in it is trusted; its ids are only hints about where it goes."""

    source: str
    kind: str = "code"
    grade_id: str = ""
    cell_id: str = ""
    checksum: str = ""
    attachments: dict[str, dict[str, str]] = field(default_factory=dict)
    outputs: list[Any] = field(default_factory=list)
    """The outputs are as they were handed in, unchecked."""


def read_cells(name: str, content: bytes) -> list[SubmittedCell]:
    """Return the cells of a notebook, or raise `NotGraded` with the cause."""
    if not content.strip():
        raise NotGraded(f"{name} is empty")
    if len(content) > MAX_NOTEBOOK_BYTES:
        raise NotGraded(f"{name} is larger than the limit of {MAX_NOTEBOOK_BYTES // MEGABYTE} MB")
    if content.count(b"[") + content.count(b"{") > MAX_JSON_CONTAINERS:
        raise NotGraded(
            f"{name} has more than {MAX_JSON_CONTAINERS:,} brackets, which is the limit"
        )
    try:
        notebook = json.loads(content, strict=False)
    except json.JSONDecodeError as error:
        if not error.doc.lstrip().startswith("{"):
            raise NotGraded(f"{name} is not a notebook, whatever its name") from error
        cut = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
        damage = "cut off" if cut else "damaged"
        raise NotGraded(f"{name} is {damage} at line {error.lineno}") from error
    except ValueError as error:
        raise NotGraded(f"{name} is not a notebook: it cannot be read as Unicode text") from error
    except RecursionError as error:
        raise NotGraded(f"{name} is nested more deeply than any notebook") from error
    cells = _mapping(notebook).get("cells", _cells_of_format_3(_mapping(notebook)))
    if not isinstance(cells, list):
        raise NotGraded(f"{name} is not a notebook: it has no list of cells")
    if len(cells) > MAX_CELLS:
        raise NotGraded(f"{name} has {len(cells):,} cells; the limit is {MAX_CELLS:,}")
    submitted = [_read_cell(cell) for cell in cells if isinstance(cell, dict)]
    for what, limit, sizes in (
        ("code", MAX_CODE_BYTES, (len(cell.source) for cell in submitted if cell.kind == "code")),
        ("text", MAX_TEXT_BYTES, (len(cell.source) for cell in submitted)),
    ):
        if sum(sizes) > limit:
            raise NotGraded(f"{name} has more than the limit of {limit // MEGABYTE} MB of {what}")
    return submitted


def _cells_of_format_3(notebook: dict[str, Any]) -> list[Any] | None:
    sheets = [_mapping(sheet) for sheet in _list(notebook.get("worksheets"))]
    cells = [_mapping(cell) for sheet in sheets for cell in _list(sheet.get("cells"))]
    return [{"source": cell.get("input"), **cell, "outputs": []} for cell in cells] or None


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: Any) -> str:
    parts = value if isinstance(value, list) else [value]
    text = "".join(part for part in parts if isinstance(part, str))
    text = text.replace("\r\n", "\n").replace("\r", "\n")  # Python ends a line at either.
    return text.encode(errors="replace").decode()


def _read_cell(cell: dict[str, Any]) -> SubmittedCell:
    metadata = _mapping(cell.get("metadata"))
    options = _mapping(metadata.get("nbgrader"))
    # The grader has the files already. Whatever a student wrote around their unpacking is kept.
    source, unpacks = _UNPACKING.subn("", _text(cell.get("source")))
    if "\xa0" in source:  # Code pasted from a web page is often indented with no-break spaces.
        source = _INDENT.sub(lambda indent: " " * len(indent[0]), source)
    return SubmittedCell(
        source=source.strip("\n") if unpacks else source,
        kind="code" if cell.get("cell_type") == "code" else "markdown",
        grade_id=_text(options.get("grade_id")),
        checksum=_text(options.get("checksum")),
        cell_id=_text(cell.get("id") or metadata.get("id")),
        outputs=[] if unpacks else _list(cell.get("outputs"))[:500],
        attachments={
            _text(name): inert.images({k: _text(v) for k, v in _mapping(bundle).items()})
            for name, bundle in _mapping(cell.get("attachments")).items()
        },
    )
