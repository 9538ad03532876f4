"""A student's answer to one part, as it stands in their graded notebook."""

import itertools
import re
from dataclasses import dataclass

from logitlab.files import digest
from logitlab.model.assignment import Cell, Notebook, Role, Slot
from logitlab.model.marking import Part
from logitlab.model.notebooks import grade_id, joined

_LOOSE_PUNCTUATION = re.compile(r"([.,;]+|(?<=[^\W\d]{2})!+)(?=\s|$)")


@dataclass(frozen=True)
class Gist:
    """As much of an answer as is needed to sort and to search."""

    text: str
    likeness: str
    """The same for answers that are equal but for case, spacing and the punctuation of prose."""


def cells_of(part: Part, notebook: Notebook, with_extras: bool = False) -> list[Cell]:
    """The answer's cell or, for a task, what the student wrote below it.

    `with_extras` adds every cell that the student added, where an answer may have strayed.
    """
    template, home = part.template, part.home
    given = {slot.released for slot in template.slots if slot.role is Role.FREE}

    def is_extra(cell: Cell) -> bool:
        return not grade_id(cell) and "".join(cell["source"]) not in {*given, ""}

    def is_next_question(cell: Cell, slot: Slot | None) -> bool:
        is_given = slot.role is not Role.ANSWER if slot else not is_extra(cell)
        return is_given and cell["cell_type"] == "markdown" and bool(cell["source"])

    cells: list[Cell] = notebook["cells"]
    slots = [template.by_grade_id.get(grade_id(cell)) for cell in cells]
    start = next((n for n, slot in enumerate(slots) if home and slot is home), len(cells))
    found: list[Cell] = cells[start : start + 1]
    if home and home.is_task:
        below = zip(cells[start + 1 :], slots[start + 1 :], strict=True)
        pairs = itertools.takewhile(lambda pair: not is_next_question(*pair), below)
        found = [c for c, slot in pairs if is_extra(c) or (slot and slot.role is Role.ANSWER)]
    extras = [cell for cell in cells if with_extras and is_extra(cell) and cell not in found]
    found = list(map(joined, found + extras))
    if part.is_tested and found and not with_extras:
        found[0]["source"] = part.excerpt(found[0]["source"])
    return found


def gist_of(part: Part, notebook: Notebook) -> Gist:
    cells = cells_of(part, notebook)
    marks = []
    for cell in cells:
        if cell["cell_type"] == "code":
            marks += [cell["source"].strip(), repr(cell.get("outputs"))]
        else:
            words = _LOOSE_PUNCTUATION.sub("", cell["source"]).split()
            marks += [" ".join(map(_without_capital, words)), repr(cell.get("attachments"))]
    return Gist("\n\n".join(cell["source"] for cell in cells), digest(*marks))


def _without_capital(word: str) -> str:
    """In a formula, and for a letter by itself, the case may be the answer."""
    return word.casefold() if word.isalpha() and len(word) > 1 else word
