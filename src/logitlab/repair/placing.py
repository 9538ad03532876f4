"""Placing a student's cells: each answer where it was asked for, and the rest near where it was."""

import ast
from collections import Counter
from dataclasses import dataclass, field, replace

from logitlab.model.assignment import Role, SourceCell, Template
from logitlab.pysource.names import (
    binds,
    definitions,
    dumped,
    is_stub,
    line_indexes,
    nodes_in,
    squeezed,
    strings_in,
)
from logitlab.pysource.parsing import Import, bound_names, parse
from logitlab.repair.identify import Matches
from logitlab.repair.pictures import move_attachments
from logitlab.repair.reading import SubmittedCell


@dataclass
class Placement:
    template: Template
    claims: Matches
    repairs: list[str]
    homes: dict[int, SubmittedCell] = field(default_factory=dict)
    """The student's cell that replaces each of the instructor's, by the index of that cell."""
    own: list[SubmittedCell] = field(default_factory=list)
    """Every cell that the student wrote, in order, whether or not it replaces one."""
    after: dict[SubmittedCell, int] = field(default_factory=dict)
    """For each cell that the student wrote, the index of the last locked cell above it."""

    def extras(self) -> list[SubmittedCell]:
        """Return the student's cells that replace none of the instructor's."""
        placed = set(self.homes.values())
        return [cell for cell in self.own if cell not in placed]

    def discard(self, cells: set[SubmittedCell]) -> None:
        self.own = [cell for cell in self.own if cell not in cells]

    def note(self, answer: SourceCell, what: str) -> None:
        self.repairs.append(f"The answer to `{answer.grade_id}` {what}.")


def place(template: Template, matches: Matches, repairs: list[str]) -> Placement:
    """Find the student's cell for each editable one, trying the surest signs first."""
    placement = Placement(template, dict(matches), repairs)
    _collect_own(placement)
    for step in (_place_by_definition, _place_by_id, _place_by_assignment, _place_by_position):
        for index, original in enumerate(template.cells):
            if _is_editable(original):
                step(placement, index, original)
    _leave_out_deleted(placement)
    _report_structure(placement, matches)
    return placement


def real_definitions(cell: SubmittedCell, name: str, template: Template) -> list[ast.stmt]:
    """Return the definitions of `name` in a cell, but for stubs and the instructor's examples."""
    if cell.kind != "code" or name not in definitions(cell.source):
        return []
    original = template.by_grade_id.get(cell.grade_id)
    released = [other for other in template.cells if other.is_code]
    if original and original.role is Role.ANSWER:
        # In its own cell, an answer may well be the same as a worked example.
        released = [other for other in released if other.role is Role.ANSWER]
    given = {dumped(s) for other in released for s in definitions(other.released).get(name, [])}
    return [s for s in definitions(cell.source)[name] if not is_stub(s) and dumped(s) not in given]


def _is_editable(original: SourceCell) -> bool:
    return original.role is Role.ANSWER or (original.role is Role.FREE and original.is_code)


def _collect_own(placement: Placement) -> None:
    """Keep what the student wrote, including what they added inside the instructor's cells."""
    originals = placement.template.cells
    above = -1
    for cell, index in list(placement.claims.items()):
        if index is not None and not _is_editable(original := originals[index]):
            above = index
            if squeezed(cell.source) in squeezed(original.released):
                continue
            is_older = cell.checksum not in ("", original.checksum)
            cell = replace(cell, source=_additions(cell, original, is_older), grade_id="")
            placement.claims[cell] = None
            if original.grade_id and not is_older:
                kept = "; what was added to it was kept below" if cell.source.strip() else ""
                note = f"The locked cell `{original.grade_id}` was restored{kept}."
                placement.repairs.append(note)
        if cell.source.strip():
            placement.own.append(cell)
            placement.after[cell] = above


def _additions(cell: SubmittedCell, original: SourceCell, is_older: bool) -> str:
    """Return what was added to a locked cell, which may be from an older release."""
    lines = cell.source.split("\n")
    if not original.is_code:
        known = squeezed(original.released)
        return "" if is_older else "\n".join(line for line in lines if squeezed(line) not in known)
    given = {dumped(statement) for statement in parse(original.released).body}
    added = []
    for statement in parse(cell.source).body:
        names = set(bound_names(statement))
        # An edit to one of the instructor's lines, such as a personal data path, is dropped.
        is_new = not names <= binds(original.released) if names else not is_older
        if is_new and dumped(statement) not in given:
            added.append("\n".join(lines[index] for index in line_indexes(statement)))
    return "\n".join(dict.fromkeys(added))


def _place_by_definition(placement: Placement, index: int, original: SourceCell) -> None:
    if not original.names:
        return
    template = placement.template
    matched = {c: template.cells[i] for c, i in placement.claims.items() if i is not None}
    found = [cell for cell in placement.own if _defines(cell, original, template)]
    found = [cell for cell in found if not _is_example(matched.get(cell), original)]
    by_id = [cell for cell in found if matched.get(cell) is original]
    free = [cell for cell in found if cell not in placement.homes.values()]
    # A cell with another answer's id, which also holds that answer, belongs there.
    free = [c for c in free if not (c in matched and _defines(c, matched[c], template))]
    if by_id:
        placement.homes[index] = by_id[-1]
    elif any(_assigns(cell, original) for cell in matched if matched[cell] is original):
        return
    elif free:
        placement.homes[index] = free[-1]
        placement.note(original, "was found by what it defines")
    elif found:
        comment = f"# {original.grade_id} is defined in another answer's cell."
        placement.homes[index] = SubmittedCell(comment)
        placement.note(original, "shares a cell with another")


def _defines(cell: SubmittedCell, answer: SourceCell, template: Template) -> bool:
    return any(real_definitions(cell, name, template) for name in answer.names)


def _assigns(cell: SubmittedCell, answer: SourceCell) -> bool:
    """Return whether a cell answers without a definition, as in `sigmoid = expit`."""
    names = binds(cell.source) - definitions(cell.source).keys() if cell.kind == "code" else ()
    return any(name in names for name in answer.names)


def _is_example(original: SourceCell | None, answer: SourceCell) -> bool:
    """Return whether this is an unlocked cell that set the answer's name when it was released."""
    if original is None or original.role is not Role.FREE:
        return False
    return not binds(original.released).isdisjoint(answer.names)


def _place_by_id(placement: Placement, index: int, original: SourceCell) -> None:
    """Choose among the copies of a cell, and discard those that are blank or repeat another."""
    copies = [cell for cell in placement.extras() if placement.claims[cell] == index]
    home = placement.homes.get(index)
    seen = {squeezed(home.source)} if home else set()
    blank = squeezed(original.released) if original.role is Role.ANSWER else None
    work = []
    for cell in copies:
        text = squeezed(cell.source)
        if text not in seen and (text != blank or cell.attachments):
            seen.add(text)
            work.append(cell)
    placement.discard(set(copies) - set(work))
    if home or not work:
        return
    if original.is_code:
        setting = [cell for cell in work if binds(cell.source) & set(original.names)]
        placement.homes[index] = (setting or work)[-1]
    else:
        _merge(placement, index, work)


def _place_by_assignment(placement: Placement, index: int, original: SourceCell) -> None:
    if not original.names or index in placement.homes:
        return
    for cell in placement.extras():
        if cell.kind == "code" and binds(cell.source) & set(original.names):
            placement.homes[index] = cell
            placement.note(original, "was found by what it sets")
            return


def _place_by_position(placement: Placement, index: int, original: SourceCell) -> None:
    """Take what stands below a question as its answer, if a person will be marking it."""
    is_marked = original.points is not None or not original.is_code
    if original.role is not Role.ANSWER or not is_marked or index in placement.homes:
        return
    originals = placement.template.cells
    prompt = max((i for i in range(index) if not _is_editable(originals[i])), default=-1)
    found = [
        cell
        for cell in placement.extras()
        if placement.after[cell] == prompt and placement.claims[cell] is None
        if (cell.kind == "code" if original.is_code else _is_prose(cell))
    ]
    if found:
        is_last = index + 1 == len(originals) or not _is_editable(originals[index + 1])
        _merge(placement, index, found if is_last else found[:1])
        placement.note(original, "was found by where it stands")


def _is_prose(cell: SubmittedCell) -> bool:
    """Return whether a cell is text, or code that only comments, prints, shows or stores a text."""
    if cell.kind == "markdown" or not (body := parse(cell.source).body):
        return True
    called = {getattr(node.func, "id", "") for node in nodes_in(body) if isinstance(node, ast.Call)}
    words = " ".join(strings_in(body)).split()
    only_shows = called <= {"print", "display", "Markdown"} and not definitions(cell.source)
    return only_shows and len(words) > 2


def _merge(placement: Placement, index: int, cells: list[SubmittedCell]) -> None:
    home, *others = cells
    move_attachments(others, home)
    home.source = "\n\n".join(cell.source for cell in cells)
    placement.homes[index] = home
    placement.discard(set(others))


def _leave_out_deleted(placement: Placement) -> None:
    """Leave out an unlocked cell that the student deleted, unless nothing else sets its names."""
    originals = placement.template.cells
    own = [cell.source for cell in placement.own if cell.kind == "code"]
    locked = [cell.released for cell in originals if cell.is_code and not _is_editable(cell)]
    known = set(placement.template.answer_names).union(*map(binds, own + locked))
    for index, original in enumerate(originals):
        if original.role is Role.FREE and original.is_code and index not in placement.homes:
            if lacking := sorted(binds(original.released) - known):
                note = f"The given cell that sets `{lacking[0]}` was missing and was put back."
                placement.repairs.append(note)
            elif not all(isinstance(s, Import) for s in parse(original.released).body):
                placement.homes[index] = SubmittedCell("")


def _report_structure(placement: Placement, matches: Matches) -> None:
    originals = placement.template.cells
    counts = Counter(i for i in matches.values() if i is not None and originals[i].grade_id)
    copied = [i for i in counts if counts[i] > 1]
    expected = [i for i, cell in enumerate(originals) if cell.grade_id and not cell.added_late]
    missing = [i for i in expected if i not in counts and i not in placement.homes]
    problems = {"had been copied or split": copied, "was missing and was put back": missing}
    for problem, indexes in problems.items():
        if len(indexes) > 3:
            placement.repairs.append(f"Each of {len(indexes)} cells {problem}.")
        else:
            placement.repairs += [f"The cell `{originals[i].grade_id}` {problem}." for i in indexes]
    if list(counts) != sorted(counts):
        placement.repairs.append("Cells had been moved, and were put back in order.")
