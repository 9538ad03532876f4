"""A hash of the work behind each mark, so that the mark reopens when that work changes."""

import itertools

from logitlab.files import digest
from logitlab.model import inert
from logitlab.model.assignment import Cell, Notebook, Role, Template
from logitlab.model.notebooks import grade_id, joined
from logitlab.pysource.names import words_of
from logitlab.pysource.parsing import bound_names, parse


def answer_digests(template: Template, notebook: Notebook) -> dict[str, str]:
    """A hash of the work behind each scored cell.

    That is the cell's own answer or its question's. Where there is neither, it is all the student's
    code for a test, and all that they wrote for a task.
    """
    answers: dict[str, Cell] = {}
    own: list[Cell] = []
    released = {original.released for original in template.cells if original.role is Role.FREE}
    for cell in notebook["cells"]:
        original = template.by_grade_id.get(grade_id(cell))
        if original and original.role is Role.ANSWER:
            answers[original.grade_id] = cell
            own.append(cell)
        elif not grade_id(cell) and "".join(cell["source"]) not in released:
            own.append(cell)
    work = {id(cell): _work(cell) for cell in own}
    digests = {}
    for original in template.scored:
        question = template.question_of(original.grade_id)
        answer = answers.get(original.grade_id) or answers.get(question)
        cells = [c for c in own if c["cell_type"] == "code" or not original.is_test]
        if answer:
            is_run = original.is_code and not original.is_test
            cells = _with_its_inputs(answer, own) if is_run else [answer]
        digests[original.grade_id] = digest(*(work[id(cell)] for cell in cells))
    return digests


def _with_its_inputs(answer: Cell, own: list[Cell]) -> list[Cell]:
    """Add the student's earlier cells that can change the output, which a marker also judges."""
    before = itertools.takewhile(lambda cell: cell is not answer, own)
    above = [(cell, "".join(cell["source"])) for cell in before if cell["cell_type"] == "code"]
    statements = (statement for _, code in above for statement in parse(code).body)
    bound = {name for statement in statements for name in bound_names(statement)}
    found, wanted = [answer], bound.intersection(words_of("".join(answer["source"])))
    for cell, code in reversed(above):
        if wanted & (names := bound.intersection(words_of(code))):
            found.append(cell)
            wanted |= names
    return found


def _work(cell: Cell) -> str:
    text = "".join(cell["source"])
    if cell["cell_type"] == "code":
        return text.strip()
    pictures = [inert.images(bundle) for bundle in joined(cell.get("attachments", {})).values()]
    return digest("".join(text.split()), *map(str, pictures))
