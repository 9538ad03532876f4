"""Merging a student's cells into the instructor's notebook, and removing what is left of stubs."""

import ast
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from logitlab.model.assignment import Role, Template
from logitlab.pysource.names import definitions, without
from logitlab.pysource.parsing import parse
from logitlab.repair.elsewhere import doubts_in_notebook
from logitlab.repair.identify import Matches, identify
from logitlab.repair.merged import MergedCell, MergedNotebook
from logitlab.repair.placing import Placement, place, real_definitions
from logitlab.repair.reading import SubmittedCell

_RESET = re.compile(r"(?m)^[ \t]*%reset\b")
_STUB_LINES = ("raise NotImplementedError()", "raise NotImplementedError")


def rebuild(template: Template, submitted: list[SubmittedCell]) -> MergedNotebook:
    repairs: list[str] = []
    positions = identify(template, submitted, repairs)
    as_written = list(_as_written(template, positions))
    placement = place(template, positions, repairs)
    cells = _arrange(placement)
    copies = {id(template.cells[i]): cell for cell, i in positions.items() if i is not None}
    for cell in cells:
        origin = cell.submitted or copies.get(id(cell.original))
        cell.handed_in = origin.outputs if origin else []
    _claim_other_versions(placement, cells)
    repairs += _drop_stale_stubs(template, cells)
    repairs += _drop_leftover_raises(cells)
    if any(cell.is_own and cell.is_code and _RESET.search(cell.source) for cell in cells):
        repairs.append("`%reset` would have deleted every name, and was skipped.")
    present = {index for index in positions.values() if index is not None}
    doubts = doubts_in_notebook(placement, present)
    return MergedNotebook(template, cells, list(dict.fromkeys(repairs)), as_written, doubts)


def _as_written(template: Template, positions: Matches) -> Iterator[MergedCell]:
    """Stock nbgrader restores the last cell that has a locked cell's id, and changes no other."""
    last_with_id = {index: cell for cell, index in positions.items() if cell.grade_id}
    for cell, index in positions.items():
        original = None if index is None else template.cells[index]
        if original is None or original.role in (Role.ANSWER, Role.FREE):
            yield MergedCell(original, replace(cell))
        elif last_with_id.get(index) is cell:
            yield MergedCell(original, None)
        else:
            yield MergedCell(None, replace(cell))


def _arrange(placement: Placement) -> list[MergedCell]:
    """Put the instructor's cells in their order, and each added cell below the one it followed."""
    originals = placement.template.cells
    home_of = {cell: index for index, cell in placement.homes.items()}
    below: dict[int, list[MergedCell]] = {}
    seen, anchor, above = set(), -1, -1
    blanks_above = _blanks_above(placement)
    for cell in placement.own:
        if placement.after[cell] != above:
            anchor = above = placement.after[cell]
        if cell in home_of:
            seen.add(home_of[cell])
            if home_of[cell] > above:  # An answer that has to be moved up takes no cell with it.
                anchor = home_of[cell]
        elif (index := placement.claims[cell]) is not None:
            part = MergedCell(None, cell, part_of=originals[index])
            below.setdefault(index if index in seen else index - 1, []).append(part)
        elif cell in blanks_above:
            anchor = blanks_above[cell]
            below.setdefault(anchor, []).append(MergedCell(None, cell, part_of=originals[anchor]))
        else:
            below.setdefault(anchor, []).append(MergedCell(None, cell))
    cells = list(below.get(-1, []))
    for index, original in enumerate(originals):
        cells.append(MergedCell(original, placement.homes.get(index)))
        cells += below.get(index, [])
    return cells


def _blanks_above(placement: Placement) -> dict[SubmittedCell, int]:
    """Return, for each cell just below an answer that was left blank, that answer's position."""
    blanks = {
        index
        for index, original in enumerate(placement.template.cells)
        if original.role is Role.ANSWER and index not in placement.homes
    }
    pairs = itertools.pairwise(placement.claims.items())
    return {cell: index for (_, index), (cell, _) in pairs if index in blanks}


def _claim_other_versions(placement: Placement, cells: list[MergedCell]) -> None:
    """Where no cell has an answer's id, each cell that defines it has as good a claim to be it."""
    template = placement.template
    added = [cell for cell in cells if cell.is_code and not cell.home]
    for index, home in placement.homes.items():
        if placement.claims.get(home) == index:
            continue
        for name in template.cells[index].names:
            for cell in added:
                if cell.submitted and real_definitions(cell.submitted, name, template):
                    cell.part_of = template.cells[index]


def _drop_stale_stubs(template: Template, cells: list[MergedCell]) -> Iterator[str]:
    """Comment out each unanswered copy of a stub, which would replace the answer."""
    answered, stubs = set[str](), []
    for cell in cells:
        if not (cell.submitted and cell.is_code):
            continue
        is_the_teachers = cell.original and cell.original.role is Role.FREE
        for name in sorted(definitions(cell.source).keys() & template.answer_names):
            real = set(real_definitions(cell.submitted, name, template))
            copies = [each for each in definitions(cell.source)[name] if each not in real]
            if real:
                answered.add(name)
            if copies and not is_the_teachers:
                stubs.append((cell.submitted, name, copies))
    for submitted, name, copies in stubs:
        if name in answered:
            submitted.source = without(submitted.source, copies)
            yield f"An unanswered copy of `{name}` was commented out."


def _drop_leftover_raises(cells: list[MergedCell]) -> Iterator[str]:
    """Comment out a stub's `raise` that keeps the student's code below it from ever running."""
    for cell in cells:
        if not (cell.submitted and cell.is_code and "NotImplementedError" in cell.source):
            continue
        lines = cell.source.split("\n")
        nodes = ast.walk(ast.Module(list(parse(cell.source).body), []))
        for function in [node for node in nodes if isinstance(node, ast.FunctionDef)]:
            for statement in function.body[:-1]:
                code = lines[statement.lineno - 1].partition("#")[0].strip()
                if code in _STUB_LINES:
                    cell.submitted.source = without(cell.source, [statement])
                    yield (
                        f"`raise NotImplementedError()` had been left above the code of "
                        f"`{function.name}`, and was commented out."
                    )
