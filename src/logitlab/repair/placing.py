"""Placing a student's cells: each answer into its slot, and every other cell near where it was."""

import ast
import functools
from dataclasses import dataclass, field, replace

from logitlab.model.assignment import Role, Slot, Template
from logitlab.repair.code import binds, definitions, dumped, is_stub, squeezed, text_of
from logitlab.repair.identify import Claims
from logitlab.repair.reading import Piece
from logitlab.sandbox.statements import Import, bound_names, parse


@dataclass
class Placement:
    template: Template
    claims: Claims
    repairs: list[str]
    homes: dict[int, Piece] = field(default_factory=dict)
    """The student's cell for each slot that takes one."""
    own: list[Piece] = field(default_factory=list)
    """Everything that the student wrote, in order, whether it has a slot or not."""
    after: dict[Piece, int] = field(default_factory=dict)
    """For each of those, the last locked cell above it."""

    def extras(self) -> list[Piece]:
        placed = set(self.homes.values())
        return [piece for piece in self.own if piece not in placed]


def place(template: Template, claims: Claims, repairs: list[str]) -> Placement:
    placement = Placement(template, dict(claims), repairs)
    _separate(placement)
    _place_definitions(placement)
    _place_by_id(placement)
    _place_by_assignment(placement)
    _place_by_position(placement)
    _leave_out_deleted(placement)
    _report_structure(placement, claims)
    return placement


def is_blank(piece: Piece, slot: Slot) -> bool:
    return squeezed(piece.source) in ("", squeezed(slot.released)) and not piece.attachments


def real_definitions(piece: Piece, name: str, template: Template) -> list[ast.stmt]:
    """The definitions of `name` in a cell, but for stubs and the instructor's own examples."""
    if piece.kind != "code":
        return []
    stubs, examples = _released_definitions(template, name)
    slot = template.by_grade_id.get(piece.grade_id)
    # In its own cell, an answer may well be the same as a worked example.
    is_at_home = slot is not None and slot.role is Role.ANSWER
    given = stubs if is_at_home else stubs | examples
    return [
        statement
        for statement in definitions(piece.source).get(name, [])
        if not is_stub(statement) and dumped(statement) not in given
    ]


@functools.lru_cache(maxsize=1024)
def _released_definitions(template: Template, name: str) -> tuple[set[str], set[str]]:
    """Those in answer cells, and those in other cells."""
    stubs, examples = set[str](), set[str]()
    for slot in template.slots:
        statements = definitions(slot.released).get(name, []) if slot.is_code else []
        (stubs if slot.role is Role.ANSWER else examples).update(map(dumped, statements))
    return stubs, examples


def _takes_a_cell(slot: Slot) -> bool:
    return slot.role is Role.ANSWER or (slot.role is Role.FREE and slot.is_code)


def _separate(placement: Placement) -> None:
    """Keep what the student wrote, including what they added inside the instructor's cells."""
    above = -1
    for piece, index in list(placement.claims.items()):
        slot = placement.template.slots[index] if index is not None else None
        if index is not None and slot and not _takes_a_cell(slot):
            above = index
            is_older = piece.checksum not in ("", slot.checksum)
            if squeezed(piece.source) in squeezed(slot.released):
                continue
            piece = replace(piece, source=_additions(piece, slot, is_older), grade_id="")
            placement.claims[piece] = None
            if slot.grade_id and not is_older:
                kept = "; what was added to it was kept below" if piece.source.strip() else ""
                placement.repairs.append(f"The locked cell `{slot.grade_id}` was restored{kept}.")
        if piece.source.strip():
            placement.own.append(piece)
            placement.after[piece] = above


def _additions(piece: Piece, slot: Slot, is_older: bool) -> str:
    if not slot.is_code:
        known = squeezed(slot.released)
        lines = [line for line in piece.source.split("\n") if squeezed(line) not in known]
        return "" if is_older else "\n".join(lines)
    statements = {dumped(statement) for statement in parse(slot.released).body}
    added = []
    for statement in parse(piece.source).body:
        names = set(bound_names(statement))
        # An edit to one of the instructor's lines, such as a personal data path, is dropped.
        is_new = not names <= binds(slot.released) if names else not is_older
        if is_new and dumped(statement) not in statements:
            added.append(text_of(piece.source, statement))
    return "\n".join(dict.fromkeys(added))


def _place_definitions(placement: Placement) -> None:
    for index, slot in enumerate(placement.template.slots):
        found = [
            p
            for p in placement.own
            if any(real_definitions(p, n, placement.template) for n in slot.names)
            if not _is_the_teachers(placement, p, slot)
        ]
        by_id = [piece for piece in found if placement.claims[piece] == index]
        # A cell with another answer's id, which also holds that answer, belongs there.
        free = [
            p for p in found if p not in placement.homes.values() and not _is_at_home(placement, p)
        ]
        if by_id:
            placement.homes[index] = by_id[-1]
        elif _has_other_work(placement, index):
            continue
        elif free:
            placement.homes[index] = free[-1]
            placement.repairs.append(
                f"The answer to `{slot.grade_id}` was found by what it defines."
            )
        elif found:
            placement.homes[index] = Piece(
                f"# {slot.grade_id} is defined in another answer's cell."
            )
            placement.repairs.append(f"The answer to `{slot.grade_id}` shares a cell with another.")


def _is_the_teachers(placement: Placement, piece: Piece, answer: Slot) -> bool:
    """Whether this is an unlocked cell that set the answer's name when it was released."""
    if (index := placement.claims[piece]) is None:
        return False
    slot = placement.template.slots[index]
    return slot.role is Role.FREE and bool(binds(slot.released) & set(answer.names))


def _is_at_home(placement: Placement, piece: Piece) -> bool:
    if (index := placement.claims[piece]) is None:
        return False
    slot = placement.template.slots[index]
    return any(real_definitions(piece, name, placement.template) for name in slot.names)


def _has_other_work(placement: Placement, index: int) -> bool:
    """Whether the slot's own cell answers without a `def`, as in `sigmoid = expit`."""
    slot = placement.template.slots[index]
    return any(
        placement.claims[piece] == index and name in binds(piece.source)
        for piece in placement.own
        for name in slot.names
        if piece.kind == "code" and name not in definitions(piece.source)
    )


def _place_by_id(placement: Placement) -> None:
    for index, slot in enumerate(placement.template.slots):
        if not _takes_a_cell(slot):
            continue
        placed = set(placement.homes.values())
        mine = [p for p in placement.own if placement.claims[p] == index and p not in placed]
        blanks = [p for p in mine if is_blank(p, slot) and slot.role is Role.ANSWER]
        seen = {squeezed(placement.homes[index].source)} if index in placement.homes else set()
        work = []
        for piece in mine:
            if piece not in blanks and squeezed(piece.source) not in seen:
                seen.add(squeezed(piece.source))
                work.append(piece)
            else:
                placement.own.remove(piece)
        if work and index not in placement.homes:
            if slot.is_code:
                setting = [p for p in work if binds(p.source) & set(slot.names)]
                placement.homes[index] = (setting or work)[-1]
            else:
                _merge(placement, index, work)


def _place_by_assignment(placement: Placement) -> None:
    for index, slot in enumerate(placement.template.slots):
        if slot.names and index not in placement.homes:
            code = [piece for piece in placement.extras() if piece.kind == "code"]
            if found := [piece for piece in code if binds(piece.source) & set(slot.names)]:
                placement.homes[index] = found[0]
                placement.repairs.append(
                    f"The answer to `{slot.grade_id}` was found by what it sets."
                )


def _place_by_position(placement: Placement) -> None:
    """Take what stands below a question as its answer, if a person will be marking it."""
    slots = placement.template.slots
    for index, slot in enumerate(slots):
        if slot.role is not Role.ANSWER or index in placement.homes:
            continue
        if slot.is_code and slot.points is None:
            continue
        prompt = max((i for i in range(index) if not _takes_a_cell(slots[i])), default=-1)
        found = [
            piece
            for piece in placement.extras()
            if placement.after[piece] == prompt and placement.claims[piece] is None
            if (piece.kind == "code" if slot.is_code else _is_prose(piece))
        ]
        if found:
            is_last = index + 1 == len(slots) or not _takes_a_cell(slots[index + 1])
            _merge(placement, index, found if is_last else found[:1])
            placement.repairs.append(
                f"The answer to `{slot.grade_id}` was found by where it stands."
            )


def _is_prose(piece: Piece) -> bool:
    """Also a code cell that holds only comments, or only prints, shows or stores a text."""
    nodes = [node for s in parse(piece.source).body for node in ast.walk(s)]
    calls = [ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)]
    texts = [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    is_only_text = (
        set(calls) <= {"print", "display", "Markdown"} and len(" ".join(texts).split()) > 2
    )
    return piece.kind == "markdown" or not nodes or (is_only_text and not definitions(piece.source))


def _merge(placement: Placement, index: int, pieces: list[Piece]) -> None:
    home = placement.homes[index] = pieces[0]
    for piece in pieces[1:]:
        home.source += f"\n\n{piece.source}"
        home.attachments |= piece.attachments
        placement.own.remove(piece)


def _leave_out_deleted(placement: Placement) -> None:
    """An unlocked cell is the student's to delete. It comes back only for a name that it sets."""
    slots = placement.template.slots
    own = [piece.source for piece in placement.own if piece.kind == "code"]
    locked = [slot.released for slot in slots if slot.is_code and not _takes_a_cell(slot)]
    known = set(placement.template.answer_names).union(*map(binds, own + locked))
    for index, slot in enumerate(slots):
        if slot.role is Role.FREE and slot.is_code and index not in placement.homes:
            if lacking := sorted(binds(slot.released) - known):
                note = f"The given cell that sets `{lacking[0]}` was missing and was put back."
                placement.repairs.append(note)
            elif not all(isinstance(s, Import) for s in parse(slot.released).body):
                placement.homes[index] = Piece("")


def _report_structure(placement: Placement, claims: Claims) -> None:
    slots = placement.template.slots
    order = [i for i in claims.values() if i is not None and slots[i].grade_id]
    firsts = list(dict.fromkeys(order))
    present = {*firsts, *placement.homes}
    for problem, indexes in (
        ("had been copied or split", [i for i in firsts if order.count(i) > 1]),
        (
            "was missing and was put back",
            [
                i
                for i, s in enumerate(slots)
                if s.grade_id and not s.added_late and i not in present
            ],
        ),
    ):
        if len(indexes) > 3:
            placement.repairs.append(f"Each of {len(indexes)} cells {problem}.")
        else:
            placement.repairs += [f"The cell `{slots[i].grade_id}` {problem}." for i in indexes]
    if firsts != sorted(firsts):
        placement.repairs.append("Cells had been moved, and were put back in order.")
