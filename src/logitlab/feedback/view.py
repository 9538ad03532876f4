"""The part of a graded notebook that its author may see, and what to tell them about it."""

from dataclasses import dataclass

from logitlab.model.assignment import Cell, Notebook, Role, Template, has_code
from logitlab.model.notebooks import joined
from logitlab.model.results import Finding, Remarks
from logitlab.model.standing import Mark, Standing


def student_cells(template: Template, notebook: Notebook) -> list[Cell]:
    """The cells without hidden tests or anything that came out of one."""
    cells = []
    for cell in joined(notebook["cells"]):
        options = cell["metadata"].get("nbgrader", {})
        slot = template.by_grade_id.get(options.get("grade_id"))
        safe = cell["metadata"].get("logitlab", {})
        if slot and not safe and slot.role is not Role.ANSWER:
            safe = {"source": slot.released}  # A mark scheme is in the graded notebook too.
        cell = {**cell, **{part: safe[part] for part in ("source", "outputs") if part in safe}}
        if cell["source"].strip() and not (
            slot and slot.is_hidden and not has_code(cell["source"])
        ):
            facts = {"grade_id": slot.grade_id if slot else "", "handed_in": "handed_in" in safe}
            cells.append({**cell, "metadata": facts})
    return cells


@dataclass
class Summary:
    """What a feedback page and a returned notebook both say above the student's own cells."""

    standing: Standing
    questions: dict[str, Mark]
    advice: dict[str, list[Finding]]
    """For each question whose tests lost points."""
    repairs: list[str]
    comments: dict[str, str]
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
    for name, mark in questions.items():
        if mark.score < mark.points and mark.is_test:
            hint = "A test of this question failed. Check it against each sentence of the task."
            findings = [finding for finding in remarks.findings if finding.question == name]
            advice[name] = findings or [Finding(name, "", hint)]
    given = standing.comments.get(template.name, {})
    comments = {s.grade_id: given[s.grade_id] for s in template.slots if s.grade_id in given}
    penalty = standing.penalties.get(template.name, 0)
    return Summary(standing, questions, advice, remarks.repairs, comments, penalty, template.points)
