"""The instructor's notebook, with the student's answers and extra cells placed into it."""

from dataclasses import dataclass, field, replace
from typing import Any

from logitlab.model import inert
from logitlab.model.assignment import Cell, Notebook, Role, Slot, Template
from logitlab.repair.code import binds, definitions, dumped, needs, squeezed, text_of, without
from logitlab.repair.elsewhere import doubts_in_notebook
from logitlab.repair.identify import identify
from logitlab.repair.placing import Placement, place, real_definitions
from logitlab.repair.reading import Piece
from logitlab.sandbox.cells import CellRequest

_MAX_READINGS = 6


@dataclass
class Placed:
    """A cell of the rebuilt notebook. It has a slot, a piece of the student's, or both."""

    slot: Slot | None
    piece: Piece | None
    handed_in: list[Any] = field(default_factory=list)
    """The outputs that it had in the student's file."""

    @property
    def is_own(self) -> bool:
        """Whether the student wrote it or changed it."""
        is_as_given = self.slot and self.source.strip() == self.slot.released.strip()
        return self.piece is not None and not is_as_given

    @property
    def released(self) -> str:
        """Its text as the student knows it."""
        return self.slot.released if self.slot and not self.piece else self.source

    @property
    def source(self) -> str:
        return self.piece.source if self.piece else self.slot.cell["source"] if self.slot else ""

    @property
    def is_code(self) -> bool:
        return self.slot.is_code if self.slot else bool(self.piece and self.piece.kind == "code")

    def request(self, source: str) -> CellRequest:
        """To run this text in the cell's place."""
        is_test = bool(self.slot and self.slot.is_test)
        return CellRequest(source, self.is_own, is_test, list(self.slot.names if self.slot else ()))

    def as_cell(self, number: int) -> Cell:
        blank: Cell = {"cell_type": "markdown", "id": f"added-by-student-{number}", "metadata": {}}
        if self.is_code:
            blank |= {"cell_type": "code", "outputs": [], "execution_count": None}
        cell = {**(self.slot.cell if self.slot else blank), "source": self.source}
        if self.piece and not self.is_code:
            cell["source"] = inert.markdown(self.source)
            if attachments := {k: v for k, v in self.piece.attachments.items() if v}:
                cell["attachments"] = attachments
        return cell


@dataclass
class Rebuilt:
    template: Template
    cells: list[Placed]
    repairs: list[str]
    other_readings: list[tuple[str, list[Placed]]] = field(default_factory=list)
    """Where a name has rival definitions: the name, and the cells with another rival chosen."""
    doubts: dict[str, str] = field(default_factory=dict)
    """Cells that a person must settle, each with the reason if the student need be told one."""
    is_missing: bool = False

    @property
    def blank(self) -> list[Slot]:
        slots = (cell.slot for cell in self.cells if cell.slot and not cell.piece)
        return [slot for slot in slots if slot.role is Role.ANSWER]

    def as_handed_in(self) -> Notebook:
        numbered = enumerate(self.cells, start=1)
        return self.template.notebook([c.as_cell(n) | {"source": c.released} for n, c in numbered])

    @property
    def work(self) -> set[tuple[str, str]]:
        """The student's answers and definitions, for comparing one attempt with another."""
        return {
            (cell.slot.grade_id if cell.slot else "", squeezed(cell.source))
            for cell in self.cells
            if cell.piece
            and (cell.slot.role is Role.ANSWER if cell.slot else definitions(cell.source))
        }


def rebuild(template: Template, pieces: list[Piece]) -> Rebuilt:
    repairs: list[str] = []
    claims = identify(template, pieces, repairs)
    placement = place(template, claims, repairs)
    cells = _hoist(_arrange(placement), repairs)
    given = {id(template.slots[i]): piece for piece, i in claims.items() if i is not None}
    for cell in cells:
        origin = cell.piece or given.get(id(cell.slot))
        cell.handed_in = origin.outputs if origin else []
    _drop_stale_stubs(template, cells, repairs)
    rebuilt = Rebuilt(template, cells, list(dict.fromkeys(repairs)))
    rebuilt.other_readings = _other_readings(placement, cells)[:_MAX_READINGS]
    present = {index for index in claims.values() if index is not None}
    rebuilt.doubts = doubts_in_notebook(placement, present)
    return rebuilt


def _arrange(placement: Placement) -> list[Placed]:
    slots = placement.template.slots
    home_of = {piece: index for index, piece in placement.homes.items()}
    following: dict[int, list[Piece]] = {}
    seen, anchor, above = set(), -1, -1
    for piece in placement.own:
        if placement.after[piece] != above:
            anchor = above = placement.after[piece]
        if piece in home_of:
            anchor = home_of[piece]
            seen.add(anchor)
        elif (origin := placement.claims[piece]) is not None:  # Part of a cell that was split.
            following.setdefault(origin - (origin not in seen), []).append(piece)
        else:
            following.setdefault(anchor, []).append(piece)
    cells = [Placed(None, piece) for piece in following.get(-1, [])]
    for index, slot in enumerate(slots):
        cells.append(Placed(slot, placement.homes.get(index)))
        cells += [Placed(None, piece) for piece in following.get(index, [])]
    return cells


def _hoist(cells: list[Placed], repairs: list[str]) -> list[Placed]:
    """Move up a helper that stands below the answer that needs it."""
    known = {name for c in cells if c.slot and c.is_code for name in binds(c.slot.key)}
    helpers: dict[str, Placed] = {}
    for cell in cells:
        if cell.slot is None and cell.is_code and not definitions(cell.source).keys() & known:
            helpers = dict.fromkeys(binds(cell.source) - known, cell) | helpers
    ordered: dict[int, Placed] = {}
    for cell in cells:
        pending = [cell] if cell.slot and cell.piece and cell.is_code else []
        needed: dict[int, Placed] = {}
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


def _drop_stale_stubs(template: Template, cells: list[Placed], repairs: list[str]) -> None:
    """An unanswered copy of a stub must not replace the answer."""
    pieces = [cell.piece for cell in cells if cell.piece and cell.is_code]
    teachers = {id(cell.piece) for cell in cells if cell.slot and cell.slot.role is Role.FREE}
    for slot in template.slots:
        for name in slot.names:
            if not any(real_definitions(piece, name, template) for piece in pieces):
                continue
            for piece in pieces:
                real = real_definitions(piece, name, template)
                stubs = [s for s in definitions(piece.source).get(name, []) if s not in real]
                if stubs and id(piece) not in teachers:
                    piece.source = without(piece.source, stubs)
                    repairs.append(f"An unanswered copy of `{name}` was commented out.")


def _other_readings(placement: Placement, cells: list[Placed]) -> list[tuple[str, list[Placed]]]:
    readings = []
    for index, slot in enumerate(placement.template.slots):
        for name in slot.names:
            # In another answer's cell it is a helper, or the assignment asks for the name twice.
            mine = [
                c for c in cells if c.slot is slot or not (c.slot and c.slot.role is Role.ANSWER)
            ]
            rivals = [
                c for c in mine if c.piece and real_definitions(c.piece, name, placement.template)
            ]
            if len(rivals) < 2 or _last_is_clearly_meant(placement, index, cells, rivals):
                continue
            versions = {dumped(definitions(c.source)[name][-1]): c for c in rivals}
            for chosen in versions.values() if len(versions) > 1 else ():
                readings.append((name, _with_only(chosen, name, rivals, cells)))
    return readings


def _last_is_clearly_meant(
    placement: Placement, index: int, cells: list[Placed], rivals: list[Placed]
) -> bool:
    """It is the one true answer cell, or a correction between that cell and its first test."""
    with_id = [c for c in rivals if c.piece and placement.claims.get(c.piece) == index]
    if len(with_id) != 1:
        return False
    positions = {id(cell): position for position, cell in enumerate(cells)}
    between = cells[positions[id(with_id[0])] + 1 : positions[id(rivals[-1])] + 1]
    return not any(cell.slot and cell.is_code for cell in between)


def _with_only(
    chosen: Placed, name: str, rivals: list[Placed], cells: list[Placed]
) -> list[Placed]:
    """The cells with one rival's definition, which stands no lower than the first rival."""
    others = {id(cell) for cell in rivals if cell is not chosen}
    reading = []
    for cell in cells:
        reading.append(_without(cell, name) if id(cell) in others else cell)
        if cell is rivals[0] and cell is not chosen:
            text = text_of(chosen.source, definitions(chosen.source)[name][-1])
            reading.append(Placed(None, Piece(text)))
    return reading


def _without(cell: Placed, name: str) -> Placed:
    assert cell.piece is not None
    source = without(cell.source, definitions(cell.source).get(name, []))
    return Placed(cell.slot, replace(cell.piece, source=source))
