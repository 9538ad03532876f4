"""The instructor's notebook, with the student's answers and extra cells placed into it."""

from dataclasses import dataclass, field, replace
from typing import Any

from logitlab.kernel.cells import CellRequest
from logitlab.model import inert
from logitlab.model.assignment import Cell, Notebook, Role, SourceCell, Template
from logitlab.pysource.names import binds, definitions, dumped, needs, squeezed, text_of, without
from logitlab.repair.elsewhere import doubts_in_notebook
from logitlab.repair.identify import identify
from logitlab.repair.placing import Placement, place, real_definitions
from logitlab.repair.reading import SubmittedCell

_MAX_READINGS = 6


@dataclass
class MergedCell:
    """A cell of the rebuilt notebook. It has a slot, a piece of the student's, or both."""

    original: SourceCell | None
    submitted: SubmittedCell | None
    handed_in: list[Any] = field(default_factory=list)
    """The outputs that it had in the student's file."""

    @property
    def is_own(self) -> bool:
        """Whether the student wrote it or changed it."""
        is_as_given = self.original and self.source.strip() == self.original.released.strip()
        return self.submitted is not None and not is_as_given

    @property
    def released(self) -> str:
        """Its text as the student knows it."""
        return self.original.released if self.original and not self.submitted else self.source

    @property
    def source(self) -> str:
        return (
            self.submitted.source
            if self.submitted
            else self.original.source
            if self.original
            else ""
        )

    @property
    def is_code(self) -> bool:
        return (
            self.original.is_code
            if self.original
            else bool(self.submitted and self.submitted.kind == "code")
        )

    def request(self, source: str) -> CellRequest:
        """To run this text in the cell's place."""
        is_test = bool(self.original and self.original.is_test)
        return CellRequest(
            source, self.is_own, is_test, list(self.original.names if self.original else ())
        )

    def as_cell(self, number: int) -> Cell:
        blank: Cell = {"cell_type": "markdown", "id": f"added-by-student-{number}", "metadata": {}}
        if self.is_code:
            blank |= {"cell_type": "code", "outputs": [], "execution_count": None}
        cell = {**(self.original.stored if self.original else blank), "source": self.source}
        if self.submitted and not self.is_code:
            cell["source"] = inert.markdown(self.source)
            if attachments := {k: v for k, v in self.submitted.attachments.items() if v}:
                cell["attachments"] = attachments
        return cell


@dataclass
class MergedNotebook:
    template: Template
    cells: list[MergedCell]
    repairs: list[str]
    other_readings: list[tuple[str, list[MergedCell]]] = field(default_factory=list)
    """Where a name has rival definitions: the name, and the cells with another rival chosen."""
    doubts: dict[str, str] = field(default_factory=dict)
    """Cells that a person must settle, each with the reason if the student need be told one."""
    is_missing: bool = False

    @property
    def blank(self) -> list[SourceCell]:
        originals = (cell.original for cell in self.cells if cell.original and not cell.submitted)
        return [original for original in originals if original.role is Role.ANSWER]

    def as_handed_in(self) -> Notebook:
        numbered = enumerate(self.cells, start=1)
        return self.template.notebook([c.as_cell(n) | {"source": c.released} for n, c in numbered])

    @property
    def work(self) -> set[tuple[str, str]]:
        """The student's answers and definitions, for comparing one attempt with another."""
        return {
            (cell.original.grade_id if cell.original else "", squeezed(cell.source))
            for cell in self.cells
            if cell.submitted
            and (cell.original.role is Role.ANSWER if cell.original else definitions(cell.source))
        }


def rebuild(template: Template, submitted_cells: list[SubmittedCell]) -> MergedNotebook:
    repairs: list[str] = []
    claims = identify(template, submitted_cells, repairs)
    placement = place(template, claims, repairs)
    cells = _hoist(_arrange(placement), repairs)
    given = {id(template.cells[i]): submitted for submitted, i in claims.items() if i is not None}
    for cell in cells:
        origin = cell.submitted or given.get(id(cell.original))
        cell.handed_in = origin.outputs if origin else []
    _drop_stale_stubs(template, cells, repairs)
    merged = MergedNotebook(template, cells, list(dict.fromkeys(repairs)))
    merged.other_readings = _other_readings(placement, cells)[:_MAX_READINGS]
    present = {index for index in claims.values() if index is not None}
    merged.doubts = doubts_in_notebook(placement, present)
    return merged


def _arrange(placement: Placement) -> list[MergedCell]:
    originals = placement.template.cells
    home_of = {cell: index for index, cell in placement.homes.items()}
    following: dict[int, list[SubmittedCell]] = {}
    seen, anchor, above = set(), -1, -1
    for cell in placement.own:
        if placement.after[cell] != above:
            anchor = above = placement.after[cell]
        if cell in home_of:
            anchor = home_of[cell]
            seen.add(anchor)
        elif (origin := placement.claims[cell]) is not None:  # Part of a cell that was split.
            following.setdefault(origin - (origin not in seen), []).append(cell)
        else:
            following.setdefault(anchor, []).append(cell)
    cells = [MergedCell(None, cell) for cell in following.get(-1, [])]
    for index, original in enumerate(originals):
        cells.append(MergedCell(original, placement.homes.get(index)))
        cells += [MergedCell(None, cell) for cell in following.get(index, [])]
    return cells


def _hoist(cells: list[MergedCell], repairs: list[str]) -> list[MergedCell]:
    """Move up a helper that stands below the answer that needs it."""
    known = {name for c in cells if c.original and c.is_code for name in binds(c.original.key)}
    helpers: dict[str, MergedCell] = {}
    for cell in cells:
        if cell.original is None and cell.is_code and not definitions(cell.source).keys() & known:
            helpers = dict.fromkeys(binds(cell.source) - known, cell) | helpers
    ordered: dict[int, MergedCell] = {}
    for cell in cells:
        pending = [cell] if cell.original and cell.submitted and cell.is_code else []
        needed: dict[int, MergedCell] = {}
        while pending:
            for name in sorted(needs(pending.pop().source) - known):
                if (helper := helpers.get(name)) and id(helper) not in ordered | needed:
                    needed[id(helper)] = helper
                    pending.append(helper)
                    repairs.append(f"The cell that sets `{name}` was moved above its first use.")
        for placed in (*reversed(needed.values()), cell):
            ordered.setdefault(id(placed), placed)
            known |= binds(placed.source) if placed.is_code else set()
    return list(ordered.values())


def _drop_stale_stubs(template: Template, cells: list[MergedCell], repairs: list[str]) -> None:
    """An unanswered copy of a stub must not replace the answer."""
    submitted_cells = [cell.submitted for cell in cells if cell.submitted and cell.is_code]
    teachers = {
        id(cell.submitted) for cell in cells if cell.original and cell.original.role is Role.FREE
    }
    for original in template.cells:
        for name in original.names:
            if not any(
                real_definitions(submitted, name, template) for submitted in submitted_cells
            ):
                continue
            for submitted in submitted_cells:
                real = real_definitions(submitted, name, template)
                stubs = [s for s in definitions(submitted.source).get(name, []) if s not in real]
                if stubs and id(submitted) not in teachers:
                    submitted.source = without(submitted.source, stubs)
                    repairs.append(f"An unanswered copy of `{name}` was commented out.")


def _other_readings(
    placement: Placement, cells: list[MergedCell]
) -> list[tuple[str, list[MergedCell]]]:
    readings = []
    for index, original in enumerate(placement.template.cells):
        for name in original.names:
            # In another answer's cell it is a helper, or the assignment asks for the name twice.
            mine = [
                c
                for c in cells
                if c.original is original or not (c.original and c.original.role is Role.ANSWER)
            ]
            rivals = [
                c
                for c in mine
                if c.submitted and real_definitions(c.submitted, name, placement.template)
            ]
            if len(rivals) < 2 or _last_is_clearly_meant(placement, index, cells, rivals):
                continue
            versions = {dumped(definitions(c.source)[name][-1]): c for c in rivals}
            for chosen in versions.values() if len(versions) > 1 else ():
                readings.append((name, _with_only(chosen, name, rivals, cells)))
    return readings


def _last_is_clearly_meant(
    placement: Placement, index: int, cells: list[MergedCell], rivals: list[MergedCell]
) -> bool:
    """It is the one true answer cell, or a correction between that cell and its first test."""
    with_id = [c for c in rivals if c.submitted and placement.claims.get(c.submitted) == index]
    if len(with_id) != 1:
        return False
    positions = {id(cell): position for position, cell in enumerate(cells)}
    between = cells[positions[id(with_id[0])] + 1 : positions[id(rivals[-1])] + 1]
    return not any(cell.original and cell.is_code for cell in between)


def _with_only(
    chosen: MergedCell, name: str, rivals: list[MergedCell], cells: list[MergedCell]
) -> list[MergedCell]:
    """The cells with one rival's definition, which stands no lower than the first rival."""
    others = {id(cell) for cell in rivals if cell is not chosen}
    reading = []
    for cell in cells:
        reading.append(_without(cell, name) if id(cell) in others else cell)
        if cell is rivals[0] and cell is not chosen:
            text = text_of(chosen.source, definitions(chosen.source)[name][-1])
            reading.append(MergedCell(None, SubmittedCell(text)))
    return reading


def _without(cell: MergedCell, name: str) -> MergedCell:
    assert cell.submitted is not None
    source = without(cell.source, definitions(cell.source).get(name, []))
    return MergedCell(cell.original, replace(cell.submitted, source=source))
