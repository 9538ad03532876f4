"""The part of a graded notebook that its author may see, and what to tell them about it."""

from dataclasses import dataclass
from typing import Any

from logitlab.model.assignment import Cell, Notebook, Template
from logitlab.model.results import Finding, Remarks
from logitlab.model.standing import QuestionScore, Sheet, Standing


def student_cells(template: Template, notebook: Notebook) -> list[Cell]:
    """The cells without hidden tests or anything that came out of one."""
    slots = {slot.grade_id: slot for slot in template.slots if slot.grade_id}
    cells = []
    for cell in _joined(notebook["cells"]):
        options = cell["metadata"].get("nbgrader", {})
        slot = slots.get(options.get("grade_id"))
        is_test = (
            cell["cell_type"] == "code" and options.get("grade") and not options.get("solution")
        )
        if is_test or (slot and slot.is_test):
            # A notebook that stock nbgrader ran has no safe outputs, so it shows none.
            safe = cell["metadata"].get("logitlab") or {
                "source": slot.released if slot else "",
                "outputs": cell.get("outputs", []) if slot and not slot.is_hidden else [],
            }
            cell = {**cell, "source": safe["source"], "outputs": safe["outputs"]}
        if cell["source"].strip() and not (slot and slot.is_hidden and _only_comments(cell)):
            cells.append({**cell, "metadata": {"grade_id": options.get("grade_id", "")}})
    return cells


def _only_comments(cell: Cell) -> bool:
    return all(line.strip()[:1] in ("", "#") for line in cell["source"].split("\n"))


def _joined(value: Any, key: str = "") -> Any:
    """nbformat may store any long text as a list of lines."""
    if isinstance(value, dict):
        return {name: _joined(inner, name) for name, inner in value.items()}
    if not isinstance(value, list):
        return value
    if key in ("source", "text") or key.startswith(("text/", "image/")):
        return "".join(value)
    return [_joined(inner) for inner in value]


@dataclass
class Advice:
    question: QuestionScore
    findings: list[Finding]


@dataclass
class Summary:
    """What a feedback page and a returned notebook both say above the student's own cells."""

    standing: Standing
    questions: list[QuestionScore]
    advice: list[Advice]
    repairs: list[str]
    sheet: Sheet
    points: float

    @property
    def score(self) -> float:
        return self.sheet.earned - self.sheet.penalty

    @property
    def pending_points(self) -> float:
        return sum(question.points for question in self.questions if question.pending)


def summarise(template: Template, standing: Standing) -> Summary:
    remarks = standing.remarks.get(template.name, Remarks())
    questions = standing.questions(template) if standing.entry else []
    advice = []
    for question in questions:
        if question.score < question.points and not question.by_hand:
            hint = "A test of this question failed. Check it against each sentence of the task."
            findings = [f for f in remarks.findings if f.question == question.name]
            advice.append(Advice(question, findings or [Finding(question.name, "", hint)]))
    sheet = standing.sheets.get(template.name, Sheet())
    order = {slot.grade_id: position for position, slot in enumerate(template.slots)}
    sheet.comments = dict(sorted(sheet.comments.items(), key=lambda item: order.get(item[0], 0)))
    return Summary(standing, questions, advice, remarks.repairs, sheet, template.points)
