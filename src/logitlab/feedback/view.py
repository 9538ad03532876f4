"""The part of a graded notebook that its author may see, and what to tell them about it."""

from dataclasses import dataclass, replace

from logitlab.model.assignment import Cell, Notebook, Role, Template, has_code
from logitlab.model.notebooks import joined
from logitlab.model.results import Finding, Remarks
from logitlab.model.rubric import Item
from logitlab.model.standing import Mark, Standing


def student_cells(template: Template, notebook: Notebook) -> list[Cell]:
    """The cells without hidden tests or anything that came out of one."""
    cells = []
    for cell in joined(notebook["cells"]):
        options = cell["metadata"].get("nbgrader", {})
        original = template.by_grade_id.get(options.get("grade_id"))
        safe = cell["metadata"].get("logitlab", {})
        if original and not safe and original.role is not Role.ANSWER:
            safe = {"source": original.released}  # A mark scheme is in the graded notebook too.
        cell = {**cell, **{part: safe[part] for part in ("source", "outputs") if part in safe}}
        is_only_hidden = original and original.is_hidden and not has_code(cell["source"])
        if cell["source"].strip() and not is_only_hidden:
            name = original.grade_id if original else ""
            cells.append({**cell, "metadata": {"grade_id": name, "handed_in": "handed_in" in safe}})
    return cells


@dataclass
class Marked:
    """What a marker said of one cell."""

    mark: Mark | None
    items: list[tuple[Item, bool]]
    """The rubric's items that were earned or missed, and the deductions that were made."""
    comment: str


@dataclass
class Summary:
    """What a feedback page and a returned notebook both say above the student's own cells."""

    standing: Standing
    questions: dict[str, Mark]
    advice: dict[str, list[Finding]]
    """The findings to show for each question whose tests lost points."""
    repairs: list[str]
    marked: dict[str, Marked]
    penalty: float
    points: float

    @property
    def score(self) -> float:
        return sum(mark.score for mark in self.questions.values()) - self.penalty

    @property
    def pending_points(self) -> float:
        return sum(mark.points for mark in self.questions.values() if mark.pending)


def summarise(template: Template, standing: Standing) -> Summary:
    remarks = standing.remarks.get(template.name, Remarks())
    questions = standing.questions(template) if standing.marks else {}
    advice = {}
    marks = standing.marks.get(template.name, {})
    for name, mark in questions.items():
        if mark.score < mark.points and mark.is_test:
            tests = [marks[cell.grade_id] for cell in template.questions[name] if cell.is_test]
            advice[name] = _advice(name, tests, remarks)
    given = standing.comments.get(template.name, {})
    marked = {}
    for cell in template.cells:
        found = marks.get(cell.grade_id)
        rubric = found.items if found and standing.is_final else ()
        items = [(item, is_ticked) for item, is_ticked in rubric if is_ticked or item.points > 0]
        if items or cell.grade_id in given:
            marked[cell.grade_id] = Marked(found, items, given.get(cell.grade_id, ""))
    penalty = standing.penalties.get(template.name, 0)
    return Summary(standing, questions, advice, remarks.repairs, marked, penalty, template.points)


def _advice(question: str, tests: list[Mark], remarks: Remarks) -> list[Finding]:
    found, examples = [], set()
    if any((test.auto or 0) < test.points for test in tests):
        for finding in remarks.findings:
            if finding.question == question:
                is_repeat = finding.example in examples
                found.append(replace(finding, example="") if is_repeat else finding)
                examples.add(finding.example)
        hint = "A test of this question failed. Check it against each sentence of the task."
        found = found or [Finding(question, "", hint)]
    automatic, final = sum(test.auto or 0 for test in tests), sum(test.score for test in tests)
    if final != automatic:
        hint = f"The tests gave {automatic:g} points, and a marker changed that to {final:g}."
        found.append(Finding(question, "", hint))
    return found
