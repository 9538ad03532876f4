"""`logitlab explain`: for staff, each hidden case that a submission fails, from a fresh run."""

from contextlib import closing
from dataclasses import dataclass, field

from logitlab.batch.gradebook import open_gradebook
from logitlab.course.folder import Course
from logitlab.course.submissions import read_submission
from logitlab.errors import LogitlabError
from logitlab.model.assignment import Template
from logitlab.model.notebooks import grade_id
from logitlab.model.results import GradedNotebook, Task
from logitlab.store.scoring import scores_of
from logitlab.workers.pools import worker_maker


@dataclass
class Explanation:
    question: str
    earned: float
    points: float
    recorded: float | None
    """What the gradebook has now, manual marks included."""
    details: list[str] = field(default_factory=list)


def explain(course: Course, name: str, student: str, question: str | None) -> list[Explanation]:
    """Explain this question, or each one that lost automatic points. Nothing is saved."""
    with open_gradebook(course, name) as book:
        assignment = book.assignment
        directory, submitters = book.directory(), course.submitters(name)
        meant = directory.meant_by(student)
        candidates = student, meant, *directory.groups().get(meant, [])
        student = next((who for who in candidates if who in submitters), student)
        if student not in submitters:
            folder = course.show(course.path("submitted", name, student))
            raise LogitlabError(f"There is no folder {folder}.")
        with book.database.reading() as db:
            standing = book.standing(db, student)
    questions = [pair for template in assignment.templates for pair in template.questions.items()]
    tested = [each for each, cells in questions if any(cell.is_test for cell in cells)]
    if question and question not in tested:
        raise LogitlabError(
            f"{name} has no tests for {question!r}. It has them for: {', '.join(tested)}."
        )
    submission = read_submission(course, name, student)
    with closing(worker_maker(assignment)(None)) as worker:
        outcome = worker.grade(submission.work, Task.EXPLAIN)
    if problem := submission.problem or outcome.problem:
        raise LogitlabError(f"{student}'s {name} cannot be graded: {problem}.")
    found = []
    for template, graded in zip(assignment.templates, outcome.notebooks, strict=True):
        marks = standing.questions(template) if standing.marks else {}
        for each in template.questions.keys() & set(tested):
            recorded = marks[each].score if marks else None
            found.append(_explanation(template, graded, each, recorded))
    found.sort(key=lambda explanation: tested.index(explanation.question))
    if question:
        return [each for each in found if each.question == question]
    return [each for each in found if each.earned < each.points]


def _explanation(
    template: Template, graded: GradedNotebook, question: str, recorded: float | None
) -> Explanation:
    scores = scores_of(graded.notebook)
    cells = {grade_id(cell): cell for cell in graded.notebook["cells"]}
    tests = [original for original in template.questions[question] if original.is_test]
    earned = sum(scores[original.grade_id] or 0 for original in tests)
    found = Explanation(question, earned, sum(original.points or 0 for original in tests), recorded)
    for finding in graded.remarks.findings:
        if finding.question == question:
            found.details += [finding.hint, *(finding.cases or filter(None, [finding.example]))]
    for original in tests:
        score = scores[original.grade_id] or 0
        if score < (original.points or 0):
            lines = [f"The test `{original.grade_id}` gives {score:g} of {original.points:g}."]
            if not original.is_judged:
                for output in cells[original.grade_id]["outputs"]:
                    lines += output.get("traceback") or [output.get("text", "").rstrip()]
            found.details.append("\n".join(filter(None, lines)))
    doubts = (graded.remarks.doubts.get(original.grade_id, "") for original in tests)
    found.details += filter(None, dict.fromkeys(doubts))
    return found
