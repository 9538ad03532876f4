"""A student's answer to one part, as it stands in their graded notebook."""

from logitlab.model.assignment import Cell, Notebook, Role, SourceCell
from logitlab.model.marking import Part
from logitlab.model.notebooks import grade_id, joined
from logitlab.pysource.names import assigned


def cells_of(part: Part, notebook: Notebook, with_extras: bool = False) -> list[Cell]:
    """The answer's cell or, for a task, what the student wrote below it.

    `with_extras` adds the cells where the answer may have strayed or been given again: those that
    the student added, and those that set the same names. All are in the notebook's order.
    """
    template, answer = part.template, part.answer_cell
    given = {original.released for original in template.cells if original.role is Role.FREE}

    def is_extra(cell: Cell) -> bool:
        return not grade_id(cell) and "".join(cell["source"]) not in {*given, ""}

    def is_next_question(cell: Cell, original: SourceCell | None) -> bool:
        is_given = original.role is not Role.ANSWER if original else not is_extra(cell)
        return is_given and cell["cell_type"] == "markdown" and bool(cell["source"])

    cells: list[Cell] = notebook["cells"]
    originals = [template.by_grade_id.get(grade_id(cell)) for cell in cells]
    start = next((n for n, each in enumerate(originals) if answer and each is answer), len(cells))
    found: list[Cell] = cells[start : start + 1]
    if answer and answer.is_task:
        found = []
        for cell, original in zip(cells[start + 1 :], originals[start + 1 :], strict=True):
            if is_next_question(cell, original):
                break
            if is_extra(cell) or (original and original.role is Role.ANSWER):
                found.append(cell)
    if with_extras:
        names = frozenset[str]().union(*map(_names_set_by, found))
        found = [c for c in cells if c in found or is_extra(c) or names & _names_set_by(c)]
    found = list(map(joined, found))
    if part.is_tested and found and not with_extras:
        found[0]["source"] = part.excerpt(found[0]["source"])
    return found


def _names_set_by(cell: Cell) -> frozenset[str]:
    is_answer = cell["metadata"].get("nbgrader", {}).get("solution") and cell["cell_type"] == "code"
    return assigned("".join(cell["source"])) if is_answer else frozenset()
