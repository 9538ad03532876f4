"""Reading a graded notebook: its cells, and which answer lies behind each mark."""

import itertools
import re
from typing import Any

from logitlab.files import digest
from logitlab.model import inert
from logitlab.model.assignment import Cell, Notebook, Role, Template
from logitlab.sandbox.statements import bound_names, parse

_WORD = re.compile(r"\w+")


def grade_id(cell: Cell) -> str:
    return str(cell["metadata"].get("nbgrader", {}).get("grade_id", ""))


def joined(value: Any, key: str = "") -> Any:
    """nbformat may store any long text as a list of lines."""
    if isinstance(value, dict):
        return {
            n: v if n == "metadata" or isinstance(v, str) else joined(v, n)
            for n, v in value.items()
        }
    if not isinstance(value, list):
        return value
    if key in ("source", "text") or key.startswith(("text/", "image/")):
        return "".join(value)
    return [joined(inner) for inner in value]


def answer_digests(template: Template, notebook: Notebook) -> dict[str, str]:
    """A hash of the work behind each scored cell.

    That is the cell's own answer or its question's. Where there is neither, it is all the student's
    code for a test, and all that they wrote for a task.
    """
    answers: dict[str, Cell] = {}
    own: list[Cell] = []
    released = {slot.released for slot in template.slots if slot.role is Role.FREE}
    for cell in notebook["cells"]:
        slot = template.by_grade_id.get(grade_id(cell))
        if slot and slot.role is Role.ANSWER:
            answers[slot.grade_id] = cell
            own.append(cell)
        elif not grade_id(cell) and "".join(cell["source"]) not in released:
            own.append(cell)
    work = {id(cell): _work(cell) for cell in own}
    digests = {}
    for slot in template.scored:
        answer = answers.get(slot.grade_id) or answers.get(template.question_of(slot.grade_id))
        cells = [c for c in own if c["cell_type"] == "code" or not slot.is_test]
        if answer:
            is_run = slot.is_code and not slot.is_test
            cells = _with_its_inputs(answer, own) if is_run else [answer]
        digests[slot.grade_id] = digest(*(work[id(cell)] for cell in cells))
    return digests


def _with_its_inputs(answer: Cell, own: list[Cell]) -> list[Cell]:
    """A person marks code by its output too, which the student's cells above it can change."""
    before = itertools.takewhile(lambda cell: cell is not answer, own)
    above = [(cell, "".join(cell["source"])) for cell in before if cell["cell_type"] == "code"]
    statements = (statement for _, code in above for statement in parse(code).body)
    bound = {name for statement in statements for name in bound_names(statement)}
    found, wanted = [answer], bound.intersection(_WORD.findall("".join(answer["source"])))
    for cell, code in reversed(above):
        if wanted & (names := bound.intersection(_WORD.findall(code))):
            found.append(cell)
            wanted |= names
    return found


def _work(cell: Cell) -> str:
    text = "".join(cell["source"])
    if cell["cell_type"] == "code":
        return text.strip()
    pictures = [inert.images(bundle) for bundle in joined(cell.get("attachments", {})).values()]
    return digest("".join(text.split()), *map(str, pictures))
