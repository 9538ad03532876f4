"""What a run comes to: each test's score, its findings, and any doubt for a person to settle."""

from dataclasses import dataclass, field

from logitlab.grading.outputs import Outputs
from logitlab.grading.plan import NotebookFacts
from logitlab.grading.run import Run
from logitlab.grading.scores import plain_finding, score_of
from logitlab.model.assignment import Role, SourceCell
from logitlab.model.results import Finding, Obstacle
from logitlab.pysource.names import assigned, binds, needs

UNFINISHED = (
    "The test `{}` could not be finished in the time that a whole submission has "
    "(c.Logitlab.total_seconds). A marker will look."
)
_TAMPERED = "This notebook's code interfered with the grader, so a marker will look."
_REFUSED = (
    "The cell `{}` tried to use the network, another program or a file outside the assignment, "
    "which grading does not allow. A marker will look."
)
_LEFT_UNSET = (
    "The test `{}` relies on `{}`, which was not set because a given cell had to be stopped. "
    "A marker will look."
)
_LACKING = "The test `{}` failed for want of a library or a file of code. A marker will look."


@dataclass
class TestResult:
    __test__ = False
    test: SourceCell
    outputs: Outputs
    score: float
    run: Run
    doubt: str = ""
    findings: list[Finding] = field(default_factory=list)

    @property
    def has_lost(self) -> bool:
        return self.score < (self.test.points or 0)


Results = dict[str, TestResult]
"""The result of each test that a plan has, by its grade id."""


def results_of(run: Run, facts: NotebookFacts) -> Results:
    """Score a run's tests."""
    results: Results = {}
    refused: dict[str, str] = {}
    unset: set[str] = set()
    has_tampered = any(each.obstacle is Obstacle.TAMPERING for each in run.outputs.values())
    for cell, outputs in run.outputs.items():
        test = cell.original
        if test and test.role is Role.ANSWER and outputs.obstacle is Obstacle.SANDBOX:
            refused |= dict.fromkeys(test.names, test.grade_id)
        is_given = test and test.role in (Role.GIVEN, Role.FREE)
        if is_given and (outputs.stop_text or (unset and not outputs.reached_end)):
            unset |= assigned(cell.source)
        if not (test and test.is_test):
            continue
        score = score_of(test, outputs, test.grade_id in facts.may_complain)
        result = TestResult(test, outputs, score, run, findings=list(outputs.findings))
        results[test.grade_id] = result
        if test.points:
            result.doubt = _doubt(result, refused, has_tampered)
        if result.has_lost and unset and (missed := unset & _relied_on(test, run, facts)):
            result.doubt = result.doubt or _LEFT_UNSET.format(test.grade_id, min(missed))
        if result.has_lost and not test.is_judged:
            finding = plain_finding(facts.template.question_of(test.grade_id), test, outputs)
            result.findings += [finding] if finding else []
    return results


def _relied_on(test: SourceCell, run: Run, facts: NotebookFacts) -> set[str]:
    """Return the names that a test reads, itself or through the cells of its answers."""
    answers = facts.depends_on[test.grade_id]
    cells = [cell for cell in run.plan.cells if cell.is_code and binds(cell.source) & answers]
    return set(needs(test.source)).union(*(needs(cell.source) for cell in cells))


def _doubt(result: TestResult, refused: dict[str, str], has_tampered: bool) -> str:
    """`refused` has the cell of each answer that failed on something the sandbox does not allow."""
    name, outputs = result.test.grade_id, result.outputs
    if result.has_lost and outputs.is_unfinished:
        return UNFINISHED.format(name)
    if result.test.is_judged:
        return outputs.doubt
    if result.has_lost:
        causes = [refused[n] for n in sorted(needs(result.test.source) & refused.keys())]
        if causes or outputs.obstacle is Obstacle.SANDBOX:
            return _REFUSED.format(causes[-1] if causes else name)
        if outputs.obstacle is Obstacle.LIBRARY:
            return _LACKING.format(name)
    return _TAMPERED if result.score and has_tampered else ""
