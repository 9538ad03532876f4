"""Telling which of the instructor's cells each submitted cell once was."""

import itertools
import re
from dataclasses import replace

from rapidfuzz import fuzz

from logitlab.model.assignment import MADE_UP_ID, Role, Template
from logitlab.pysource.names import binds, definitions, dumped, is_stub, squeezed
from logitlab.pysource.parsing import Import, is_readable, parse
from logitlab.repair.reading import SubmittedCell

Matches = dict[SubmittedCell, int | None]
"""Submitted cells in their order, each with the index of the instructor's cell that it once was."""

_MAX_FRAGMENTS = 12
_DISTINCTIVE_LENGTH = 20
_SIMILAR_PERCENT = 85
_FENCED = re.compile(r"(?s)\A\s*```\w*\n(.*?)\n?```\s*\Z")
_DOCSTRING = re.compile(r'(?s)\n *""".*?"""')


def identify(template: Template, cells: list[SubmittedCell], repairs: list[str]) -> Matches:
    """Match cells by id, then by text, and fix those that were retyped or split."""
    matches = _match_by_id(template, cells, repairs)
    _match_by_text(template, matches, repairs)
    _match_by_statement(template, matches)
    _retype(template, matches, repairs)
    return _join(matches, repairs)


def _match_by_id(template: Template, cells: list[SubmittedCell], repairs: list[str]) -> Matches:
    by_cell_id = {original.stored["id"]: i for i, original in enumerate(template.cells)}
    by_grade_id = {name: by_cell_id[s.stored["id"]] for name, s in template.by_grade_id.items()}
    with_metadata = set(by_grade_id.values())
    matches: Matches = {}
    for cell in cells:
        index = by_cell_id.get(cell.cell_id)
        # Jupyter's own id outlasts a renumbering; one that we made up does not.
        is_certain = index in with_metadata and not cell.cell_id.startswith(MADE_UP_ID)
        matches[cell] = index if is_certain else by_grade_id.get(cell.grade_id, index)
    intact = {matches[cell] for cell in cells if cell.grade_id}
    if with_metadata.intersection(matches.values()) - intact:
        repairs.append("Some cells had lost their nbgrader metadata, which was put back.")
    return matches


def _match_by_text(template: Template, matches: Matches, repairs: list[str]) -> None:
    texts = [squeezed(original.released) for original in template.cells]
    by_id = set(matches.values())
    taken = set(by_id)
    for cell in matches:
        if matches[cell] is None and cell.source.strip():
            matches[cell] = _most_alike(squeezed(cell.source), texts, template, taken)
            taken.add(matches[cell])
    if any(index is not None and template.cells[index].grade_id for index in taken - by_id):
        repairs.append("Some cells had lost their ids and were recognised by their text.")


def _most_alike(
    text: str, texts: list[str], template: Template, taken: set[int | None]
) -> int | None:
    """Return the cell with this text, or an unmatched one much like it, or prose that holds it."""
    if same := [i for i, other in enumerate(texts) if other == text]:
        return next((i for i in same if i not in taken), same[0])
    given = [i for i, original in enumerate(template.cells) if original.role is not Role.ANSWER]
    free = (i for i in given if i not in taken and len(texts[i]) >= _DISTINCTIVE_LENGTH)
    for i in free:
        if texts[i] in text or fuzz.ratio(text, texts[i], score_cutoff=_SIMILAR_PERCENT):
            return i
    if len(text) < _DISTINCTIVE_LENGTH:
        return None
    return next((i for i in given if not template.cells[i].is_code and text in texts[i]), None)


def _match_by_statement(template: Template, matches: Matches) -> None:
    """Recognise an edited, unlocked cell by where it stands and by a statement that it kept."""
    cells = list(matches)
    for index, original in enumerate(template.cells):
        if original.role is not Role.FREE or not original.is_code or index in matches.values():
            continue
        # Blank answers are all alike, so they say nothing of where a cell stands.
        above = {i for i in range(index) if template.cells[i].role is not Role.ANSWER}
        start = max((n + 1 for n, cell in enumerate(cells) if matches[cell] in above), default=0)
        foreign = set(template.answer_names) - binds(original.released)
        statements = _statements(original.released)
        for cell in cells[start:]:
            if (matches[cell] or 0) > index:
                break
            is_free = matches[cell] is None and cell.kind == "code"
            is_alike = is_free and _statements(cell.source) & statements
            if is_alike and not binds(cell.source) & foreign:
                matches[cell] = index
                break


def _statements(source: str) -> set[str]:
    """Return a cell's statements without their docstrings, and without its imports."""
    statements = (s for s in parse(source).body if not isinstance(s, Import))
    return {_DOCSTRING.sub("", dumped(statement)) for statement in statements}


def _retype(template: Template, matches: Matches, repairs: list[str]) -> None:
    """Give cells their right type, but not an old draft that was turned into text on purpose."""
    defined = {name for cell in matches if cell.kind == "code" for name in _answered(cell.source)}
    wanted = set(template.answer_names) - defined
    _retype_fragments(list(matches), wanted)
    for cell, index in matches.items():
        original = template.cells[index] if index is not None else None
        if original and not original.is_code:
            kind = "markdown"
        elif cell.kind == "code" or not (original or any(name in cell.source for name in wanted)):
            continue
        else:
            code = _FENCED.sub(r"\1", cell.source)
            names = _answered(code) & set(template.answer_names)
            if not (names & wanted or (original and not names)):
                matches[cell] = None
                continue
            kind, cell.source = "code", code
        if cell.kind != kind:
            cell.kind = kind
            label = _label(cell, original.grade_id if original else "")
            repairs.append(f"{label} had the wrong type and was made a {kind} cell.")


def _retype_fragments(cells: list[SubmittedCell], wanted: set[str]) -> None:
    """Make code of the parts of an answer that was both split and turned into text."""
    for start, cell in enumerate(cells):
        if any(name in cell.source for name in wanted):
            following = cells[start + 1 : start + _MAX_FRAGMENTS]
            group = [cell, *itertools.takewhile(_continues, following)]
            if len(group) > 1 and _answered(_joined_source(group)) & wanted:
                for part in group:
                    part.kind = "code"


def _label(cell: SubmittedCell, grade_id: str = "") -> str:
    if grade_id:
        return f"The cell `{grade_id}`"
    first = cell.source.strip().partition("\n")[0].rstrip()
    return f"The cell that begins `{first[:40].replace('`', '')}`"


def _answered(source: str) -> set[str]:
    return {name for name, nodes in definitions(source).items() if not all(map(is_stub, nodes))}


def _joined_source(cells: list[SubmittedCell]) -> str:
    return "\n".join(cell.source for cell in cells)


def _join(matches: Matches, repairs: list[str]) -> Matches:
    """Join code cells that are Python together but not apart."""
    cells = list(matches)
    joined: Matches = {}
    start = 0
    while start < len(cells):
        group = _longest_readable(cells[start : start + _MAX_FRAGMENTS])
        cell = group[0]
        if len(group) > 1:
            cell = replace(cell, source=_joined_source(group))
            note = f"{_label(cell)} had been split into {len(group)}, and was joined again."
            repairs.append(note)
        joined[cell] = next((matches[part] for part in group if matches[part] is not None), None)
        start += len(group)
    return joined


def _longest_readable(cells: list[SubmittedCell]) -> list[SubmittedCell]:
    """Return the first cell, with those after it that continue it into readable Python."""
    group = cells[:1]
    if cells[0].kind != "code":
        return group
    is_whole = not parse(cells[0].source).errors
    for count, cell in enumerate(cells[1:], start=2):
        if cell.kind != "code" or (is_whole and not _continues(cell)):
            break
        is_whole = is_readable(_joined_source(cells[:count]))
        if is_whole:
            group = cells[:count]
    return group


def _continues(cell: SubmittedCell) -> bool:
    """Return whether a cell begins in the middle of a statement."""
    lines = (line for line in cell.source.split("\n") if line.strip())
    first = next((line for line in lines if not line.startswith("#")), "")
    if first.lstrip().startswith(("def ", "class ")) and "(self" not in first:
        # An indented function may stand by itself, unless its outer function's `return` follows.
        indent = first.removesuffix(first.lstrip())
        return bool(indent) and f"\n{indent}return " in cell.source
    return first[:1].isspace() or first.startswith(("else", "elif ", "except", "finally"))
