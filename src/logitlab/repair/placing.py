"""Placing a student's cells: each answer into its slot, and every other cell near where it was."""

import ast
import functools
from dataclasses import dataclass, field, replace

from logitlab.model.assignment import Role, SourceCell, Template
from logitlab.pysource.names import binds, definitions, dumped, is_stub, squeezed, text_of
from logitlab.pysource.parsing import Import, bound_names, parse
from logitlab.repair.identify import Claims
from logitlab.repair.reading import SubmittedCell


@dataclass
class Placement:
    template: Template
    claims: Claims
    repairs: list[str]
    homes: dict[int, SubmittedCell] = field(default_factory=dict)
    """The student's cell for each slot that takes one."""
    own: list[SubmittedCell] = field(default_factory=list)
    """Everything that the student wrote, in order, whether it has a slot or not."""
    after: dict[SubmittedCell, int] = field(default_factory=dict)
    """For each of those, the last locked cell above it."""

    def extras(self) -> list[SubmittedCell]:
        placed = set(self.homes.values())
        return [cell for cell in self.own if cell not in placed]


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


def is_blank(cell: SubmittedCell, original: SourceCell) -> bool:
    return squeezed(cell.source) in ("", squeezed(original.released)) and not cell.attachments


def real_definitions(cell: SubmittedCell, name: str, template: Template) -> list[ast.stmt]:
    """The definitions of `name` in a cell, but for stubs and the instructor's own examples."""
    if cell.kind != "code":
        return []
    stubs, examples = _released_definitions(template, name)
    original = template.by_grade_id.get(cell.grade_id)
    # In its own cell, an answer may well be the same as a worked example.
    is_at_home = original is not None and original.role is Role.ANSWER
    given = stubs if is_at_home else stubs | examples
    return [
        statement
        for statement in definitions(cell.source).get(name, [])
        if not is_stub(statement) and dumped(statement) not in given
    ]


@functools.lru_cache(maxsize=1024)
def _released_definitions(template: Template, name: str) -> tuple[set[str], set[str]]:
    """Those in answer cells, and those in other cells."""
    stubs, examples = set[str](), set[str]()
    for original in template.cells:
        statements = definitions(original.released).get(name, []) if original.is_code else []
        (stubs if original.role is Role.ANSWER else examples).update(map(dumped, statements))
    return stubs, examples


def _takes_a_cell(original: SourceCell) -> bool:
    return original.role is Role.ANSWER or (original.role is Role.FREE and original.is_code)


def _separate(placement: Placement) -> None:
    """Keep what the student wrote, including what they added inside the instructor's cells."""
    above = -1
    for cell, index in list(placement.claims.items()):
        original = placement.template.cells[index] if index is not None else None
        if index is not None and original and not _takes_a_cell(original):
            above = index
            is_older = cell.checksum not in ("", original.checksum)
            if squeezed(cell.source) in squeezed(original.released):
                continue
            cell = replace(cell, source=_additions(cell, original, is_older), grade_id="")
            placement.claims[cell] = None
            if original.grade_id and not is_older:
                kept = "; what was added to it was kept below" if cell.source.strip() else ""
                placement.repairs.append(
                    f"The locked cell `{original.grade_id}` was restored{kept}."
                )
        if cell.source.strip():
            placement.own.append(cell)
            placement.after[cell] = above


def _additions(cell: SubmittedCell, original: SourceCell, is_older: bool) -> str:
    if not original.is_code:
        known = squeezed(original.released)
        lines = [line for line in cell.source.split("\n") if squeezed(line) not in known]
        return "" if is_older else "\n".join(lines)
    statements = {dumped(statement) for statement in parse(original.released).body}
    added = []
    for statement in parse(cell.source).body:
        names = set(bound_names(statement))
        # An edit to one of the instructor's lines, such as a personal data path, is dropped.
        is_new = not names <= binds(original.released) if names else not is_older
        if is_new and dumped(statement) not in statements:
            added.append(text_of(cell.source, statement))
    return "\n".join(dict.fromkeys(added))


def _place_definitions(placement: Placement) -> None:
    for index, original in enumerate(placement.template.cells):
        found = [
            p
            for p in placement.own
            if any(real_definitions(p, n, placement.template) for n in original.names)
            if not _is_the_teachers(placement, p, original)
        ]
        by_id = [cell for cell in found if placement.claims[cell] == index]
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
                f"The answer to `{original.grade_id}` was found by what it defines."
            )
        elif found:
            placement.homes[index] = SubmittedCell(
                f"# {original.grade_id} is defined in another answer's cell."
            )
            placement.repairs.append(
                f"The answer to `{original.grade_id}` shares a cell with another."
            )


def _is_the_teachers(placement: Placement, cell: SubmittedCell, answer: SourceCell) -> bool:
    """Whether this is an unlocked cell that set the answer's name when it was released."""
    if (index := placement.claims[cell]) is None:
        return False
    original = placement.template.cells[index]
    return original.role is Role.FREE and bool(binds(original.released) & set(answer.names))


def _is_at_home(placement: Placement, cell: SubmittedCell) -> bool:
    if (index := placement.claims[cell]) is None:
        return False
    original = placement.template.cells[index]
    return any(real_definitions(cell, name, placement.template) for name in original.names)


def _has_other_work(placement: Placement, index: int) -> bool:
    """Whether the slot's own cell answers without a `def`, as in `sigmoid = expit`."""
    original = placement.template.cells[index]
    return any(
        placement.claims[cell] == index and name in binds(cell.source)
        for cell in placement.own
        for name in original.names
        if cell.kind == "code" and name not in definitions(cell.source)
    )


def _place_by_id(placement: Placement) -> None:
    for index, original in enumerate(placement.template.cells):
        if not _takes_a_cell(original):
            continue
        placed = set(placement.homes.values())
        mine = [p for p in placement.own if placement.claims[p] == index and p not in placed]
        blanks = [p for p in mine if is_blank(p, original) and original.role is Role.ANSWER]
        seen = {squeezed(placement.homes[index].source)} if index in placement.homes else set()
        work = []
        for cell in mine:
            if cell not in blanks and squeezed(cell.source) not in seen:
                seen.add(squeezed(cell.source))
                work.append(cell)
            else:
                placement.own.remove(cell)
        if work and index not in placement.homes:
            if original.is_code:
                setting = [p for p in work if binds(p.source) & set(original.names)]
                placement.homes[index] = (setting or work)[-1]
            else:
                _merge(placement, index, work)


def _place_by_assignment(placement: Placement) -> None:
    for index, original in enumerate(placement.template.cells):
        if original.names and index not in placement.homes:
            code = [cell for cell in placement.extras() if cell.kind == "code"]
            if found := [cell for cell in code if binds(cell.source) & set(original.names)]:
                placement.homes[index] = found[0]
                placement.repairs.append(
                    f"The answer to `{original.grade_id}` was found by what it sets."
                )


def _place_by_position(placement: Placement) -> None:
    """Take what stands below a question as its answer, if a person will be marking it."""
    originals = placement.template.cells
    for index, original in enumerate(originals):
        if original.role is not Role.ANSWER or index in placement.homes:
            continue
        if original.is_code and original.points is None:
            continue
        prompt = max((i for i in range(index) if not _takes_a_cell(originals[i])), default=-1)
        found = [
            cell
            for cell in placement.extras()
            if placement.after[cell] == prompt and placement.claims[cell] is None
            if (cell.kind == "code" if original.is_code else _is_prose(cell))
        ]
        if found:
            is_last = index + 1 == len(originals) or not _takes_a_cell(originals[index + 1])
            _merge(placement, index, found if is_last else found[:1])
            placement.repairs.append(
                f"The answer to `{original.grade_id}` was found by where it stands."
            )


def _is_prose(cell: SubmittedCell) -> bool:
    """Also a code cell that holds only comments, or only prints, shows or stores a text."""
    nodes = [node for s in parse(cell.source).body for node in ast.walk(s)]
    calls = [ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)]
    texts = [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    is_only_text = (
        set(calls) <= {"print", "display", "Markdown"} and len(" ".join(texts).split()) > 2
    )
    return cell.kind == "markdown" or not nodes or (is_only_text and not definitions(cell.source))


def _merge(placement: Placement, index: int, cells: list[SubmittedCell]) -> None:
    home = placement.homes[index] = cells[0]
    for cell in cells[1:]:
        home.source += f"\n\n{cell.source}"
        home.attachments |= cell.attachments
        placement.own.remove(cell)


def _leave_out_deleted(placement: Placement) -> None:
    """An unlocked cell is the student's to delete. It comes back only for a name that it sets."""
    originals = placement.template.cells
    own = [cell.source for cell in placement.own if cell.kind == "code"]
    locked = [
        original.released
        for original in originals
        if original.is_code and not _takes_a_cell(original)
    ]
    known = set(placement.template.answer_names).union(*map(binds, own + locked))
    for index, original in enumerate(originals):
        if original.role is Role.FREE and original.is_code and index not in placement.homes:
            if lacking := sorted(binds(original.released) - known):
                note = f"The given cell that sets `{lacking[0]}` was missing and was put back."
                placement.repairs.append(note)
            elif not all(isinstance(s, Import) for s in parse(original.released).body):
                placement.homes[index] = SubmittedCell("")


def _report_structure(placement: Placement, claims: Claims) -> None:
    originals = placement.template.cells
    order = [i for i in claims.values() if i is not None and originals[i].grade_id]
    firsts = list(dict.fromkeys(order))
    present = {*firsts, *placement.homes}
    for problem, indexes in (
        ("had been copied or split", [i for i in firsts if order.count(i) > 1]),
        (
            "was missing and was put back",
            [
                i
                for i, s in enumerate(originals)
                if s.grade_id and not s.added_late and i not in present
            ],
        ),
    ):
        if len(indexes) > 3:
            placement.repairs.append(f"Each of {len(indexes)} cells {problem}.")
        else:
            placement.repairs += [f"The cell `{originals[i].grade_id}` {problem}." for i in indexes]
    if firsts != sorted(firsts):
        placement.repairs.append("Cells had been moved, and were put back in order.")
