"""The solved notebook as students may see it: with no hidden test and no marking scheme."""

import re
from dataclasses import replace

from logitlab.authoring.quotes import without_notes
from logitlab.feedback.view import student_cells
from logitlab.model.assignment import Assignment, Cell, Notebook, Role, SourceCell, Template
from logitlab.model.marking import DELIMITER
from logitlab.model.notebooks import grade_id

_REGION = re.compile(r"(?ms)^[^\n]*BEGIN (MARK SCHEME|HIDDEN TESTS).*?(END \1[^\n]*\n?|\Z)")
_SCHEME = r"(rubric|mark(ing)? scheme)\W*?(:|$)"
_IN_TEXT = re.compile(rf"(?ims)^\W*{_SCHEME}.*?(?=^\W*END SOLUTION|\Z)")
_IN_CODE = re.compile(rf"(?im)^[ \t]*#\W*{_SCHEME}.*(\n[ \t]*(#.*|$))*\n?")


def without_hidden_tests(assignment: Assignment) -> Assignment:
    """Remove the hidden tests, so that the key's outputs come from a process that has met none."""

    def shown(cell: SourceCell) -> SourceCell:
        key = _solution(cell) if cell.role is Role.ANSWER else cell.released
        stored = {**cell.stored, "source": cell.released}
        return replace(cell, stored=stored, key=key, is_judged=False)

    templates = (replace(t, cells=tuple(map(shown, t.cells))) for t in assignment.templates)
    return replace(assignment, templates=tuple(templates))


def _solution(cell: SourceCell) -> str:
    text = _REGION.sub("", without_notes(cell.key))
    text = (_IN_CODE if cell.is_code else _IN_TEXT).sub("", text)
    return DELIMITER.sub("", text).rstrip()


def solved_cells(template: Template, graded: Notebook, source: Notebook) -> list[Cell]:
    """List the cells to show, with the model answers' pictures, which only the source has."""
    pictures = {grade_id(cell): cell.get("attachments", {}) for cell in source["cells"]}
    cells = []
    for cell in student_cells(template, graded):
        original = template.by_grade_id.get(cell["metadata"]["grade_id"])
        if original and original.role is Role.ANSWER:
            cell["attachments"] = pictures.get(original.grade_id, {})
        if not (original and original.is_test and not cell["outputs"]):
            cells.append(cell)
    return cells
