"""Telling which of the instructor's cells each submitted cell once was."""

import ast
import itertools
import re
from dataclasses import replace

from rapidfuzz import fuzz

from logitlab.model.assignment import MADE_UP_ID, Role, Template
from logitlab.pysource.names import binds, definitions, is_stub, squeezed, unfenced
from logitlab.pysource.parsing import Import, parse
from logitlab.repair.reading import SubmittedCell

Claims = dict[SubmittedCell, int | None]
"""Submitted cells in their order, each with the position of its slot if it has one."""

_MAX_FRAGMENTS = 12
_FRAGMENT_LENGTH = 20
_SIMILAR = 85


def identify(template: Template, cells: list[SubmittedCell], repairs: list[str]) -> Claims:
    """Match cells by id, then by text. Cells that were retyped or cut in two are mended first."""
    by_cell_id = {original.stored["id"]: i for i, original in enumerate(template.cells)}
    by_grade_id = {name: by_cell_id[s.stored["id"]] for name, s in template.by_grade_id.items()}
    claims = {p: by_grade_id.get(p.grade_id, by_cell_id.get(p.cell_id)) for p in cells}
    for cell in cells:  # Jupyter's own id outlasts a renumbering; one that we made up does not.
        if cell.cell_id in by_cell_id and not cell.cell_id.startswith(MADE_UP_ID):
            is_ours = bool(template.cells[by_cell_id[cell.cell_id]].grade_id)
            claims[cell] = by_cell_id[cell.cell_id] if is_ours else claims[cell]
    has_ids = {claims[p] for p in cells if p.grade_id}
    if any(
        i is not None and template.cells[i].grade_id and i not in has_ids for i in claims.values()
    ):
        repairs.append("Some cells had lost their nbgrader metadata, which was put back.")
    _match_text(template, claims, repairs)
    _retype(template, claims, repairs)
    return _join(claims, repairs)


def _match_text(template: Template, claims: Claims, repairs: list[str]) -> None:
    strays = [cell for cell, original in claims.items() if original is None and cell.source.strip()]
    if not strays:
        return
    texts = [squeezed(original.released) for original in template.cells]
    fixed = [i for i, original in enumerate(template.cells) if original.role is not Role.ANSWER]
    taken, found = set(claims.values()), False
    for cell in strays:
        text = squeezed(cell.source)
        same = [i for i, other in enumerate(texts) if other == text]
        free = [i for i in fixed if i not in taken and len(texts[i]) >= _FRAGMENT_LENGTH]
        match: int | None
        if same:
            match = next((i for i in same if i not in taken), same[0])
        else:
            like = (
                i
                for i in free
                if texts[i] in text or fuzz.ratio(text, texts[i], score_cutoff=_SIMILAR)
            )
            part_of = (
                i
                for i in fixed
                if len(text) >= _FRAGMENT_LENGTH and not template.cells[i].is_code
                if text in texts[i]
            )
            match = next(like, next(part_of, None))
        if match is not None:
            found |= match not in taken and bool(template.cells[match].grade_id)
            claims[cell] = match
            taken.add(match)
    _match_statements(template, claims)
    if found:
        repairs.append("Some cells had lost their ids and were recognised by their text.")


def _match_statements(template: Template, claims: Claims) -> None:
    """An unlocked cell that was edited is known by its place and by a statement that it kept."""
    cells = list(claims)
    for index, original in enumerate(template.cells):
        if original.role is not Role.FREE or not original.is_code or index in claims.values():
            continue
        # Blank answers are all alike, so they say nothing of where a cell stands.
        above = {i for i in range(index) if template.cells[i].role is not Role.ANSWER}
        start = max((n + 1 for n, p in enumerate(cells) if claims[p] in above), default=0)
        foreign = set(template.answer_names) - binds(original.released)
        below = set(range(index, len(template.cells)))
        for cell in (p for p in cells[start:] if claims[p] is None or claims[p] in below):
            if claims[cell] is not None:
                break
            is_alike = _outlines(cell.source) & _outlines(original.released)
            if cell.kind == "code" and is_alike and not binds(cell.source) & foreign:
                claims[cell] = index
                break


def _outlines(source: str) -> set[str]:
    """A cell's statements without their docstrings, and without its imports."""
    statements = (s for s in parse(source).body if not isinstance(s, Import))
    return {re.sub(r'(?s)\s*""".*?"""', "", ast.unparse(statement)) for statement in statements}


def _retype(template: Template, claims: Claims, repairs: list[str]) -> None:
    """Give cells their right type, but not an old draft that was turned into text on purpose."""
    defined = set().union(*(_answered(p.source) for p in claims if p.kind == "code"))
    wanted = set(template.answer_names) - defined
    _retype_fragments(list(claims), wanted)
    for cell, index in claims.items():
        original = template.cells[index] if index is not None else None
        if original and not original.is_code:
            kind = "markdown"
        elif cell.kind == "code" or not (original or any(name in cell.source for name in wanted)):
            continue
        else:
            code = unfenced(cell.source)
            names = _answered(code) & set(template.answer_names)
            if not (names & wanted or (original and not names)):
                claims[cell] = None
                continue
            kind, cell.source = "code", code
        if cell.kind != kind:
            cell.kind = kind
            label = (
                f"The cell `{original.grade_id}`"
                if original and original.grade_id
                else _label(cell)
            )
            repairs.append(f"{label} had the wrong type and was made a {kind} cell.")


def _retype_fragments(cells: list[SubmittedCell], wanted: set[str]) -> None:
    """Make code of the parts of an answer that was both cut up and turned into text."""
    for start, cell in enumerate(cells):
        if any(name in cell.source for name in wanted):
            following = cells[start + 1 : start + _MAX_FRAGMENTS]
            group = [cell, *itertools.takewhile(lambda p: _continues(p.source), following)]
            if len(group) > 1 and _answered("\n".join(part.source for part in group)) & wanted:
                for part in group:
                    part.kind = "code"


def _label(cell: SubmittedCell) -> str:
    first = next((line.strip() for line in cell.source.split("\n") if line.strip()), "")
    return f"The cell that begins `{first[:40].replace('`', '')}`"


def _answered(source: str) -> set[str]:
    return {name for name, nodes in definitions(source).items() if not all(map(is_stub, nodes))}


def _join(claims: Claims, repairs: list[str]) -> Claims:
    """Join code cells that are Python together but not apart."""
    cells = list(claims)
    joined: Claims = {}
    start = 0
    while start < len(cells):
        group = _longest_whole(cells[start : start + _MAX_FRAGMENTS])
        cell = group[0]
        if len(group) > 1:
            cell = replace(cell, source="\n".join(part.source for part in group))
            label = _label(cell)
            repairs.append(f"{label} had been split into {len(group)}, and was joined again.")
        joined[cell] = next((claims[p] for p in group if claims[p] is not None), None)
        start += len(group)
    return joined


def _longest_whole(cells: list[SubmittedCell]) -> list[SubmittedCell]:
    best, text = 1, ""
    is_whole = False
    for count, cell in enumerate(cells, start=1):
        if cell.kind != "code" or (is_whole and not _continues(cell.source)):
            break
        text += ("\n" if count > 1 else "") + cell.source
        if is_whole := not parse(text).errors:
            best = count
    return cells[:best]


def _continues(source: str) -> bool:
    """Whether a cell begins in the middle of a statement."""
    lines = (line for line in source.split("\n") if line.strip())
    first = next((line for line in lines if not line.startswith("#")), "")
    if first.lstrip().startswith(("def ", "class ")) and "(self" not in first:
        # An indented function may stand by itself, unless its outer function's `return` follows.
        indent = first.removesuffix(first.lstrip())
        return bool(indent) and f"\n{indent}return " in source
    return first[:1].isspace() or first.startswith(("else", "elif ", "except", "finally"))
