"""The class report: what went wrong most often, and who needs attention."""

import statistics
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from logitlab.feedback import markup
from logitlab.model.assignment import Assignment, Role
from logitlab.model.results import NOT_ANSWERED, Finding
from logitlab.model.standing import Mark, Standing, Status

_BINS = 10


@dataclass
class Group:
    """The students who made one mistake, or whose wrong answers behave alike."""

    notebook: str
    finding: Finding
    students: list[Standing] = field(default_factory=list)


@dataclass
class QuestionResults:
    name: str
    points: float
    scores: list[Mark]

    @property
    def marked(self) -> list[float]:
        return [row.score for row in self.scores if not row.pending]

    @property
    def full(self) -> int:
        return sum(score >= self.points for score in self.marked)

    @property
    def none(self) -> int:
        return sum(score <= 0 for score in self.marked)


def render_report(
    assignment: Assignment, standings: list[Standing], link: Callable[[str, str], str]
) -> str:
    """`link(student, notebook)` gives the address of a feedback page, or "" if there is none."""
    graded = [
        standing
        for standing in standings
        if standing.marks and standing.status is not Status.NOT_GRADED
    ]
    scores = [standing.score or 0 for standing in graded]
    bins = Counter(
        min(int(_BINS * max(s, 0) / (assignment.points or 1)), _BINS - 1) for s in scores
    )
    groups = _groups(graded)
    slots = [slot for template in assignment.templates for slot in template.slots]
    return (
        markup.templates()
        .get_template("report.html")
        .render(
            assignment=assignment,
            standings=standings,
            counts={status: sum(s.status is status for s in standings) for status in Status},
            median=statistics.median(scores) if scores else None,
            bins=[bins[index] for index in range(_BINS)],
            questions=_questions(assignment, graded),
            mistakes=[g for g in groups if g.finding.mistake not in ("", NOT_ANSWERED)],
            unanswered=[group for group in groups if group.finding.mistake == NOT_ANSWERED],
            undiagnosed=[group for group in groups if not group.finding.mistake],
            schemes=[slot for slot in slots if slot.role is Role.ANSWER and slot.points],
            link=link,
        )
    )


def _questions(assignment: Assignment, graded: list[Standing]) -> list[QuestionResults]:
    results = []
    for template in assignment.templates:
        rows = [standing.questions(template) for standing in graded]
        prefix = f"{template.name}: " if len(assignment.templates) > 1 else ""
        results += [
            QuestionResults(prefix + name, rows[0][name].points, [row[name] for row in rows])
            for name in template.questions
            if rows
        ]
    return results


def _groups(graded: list[Standing]) -> list[Group]:
    groups: dict[tuple[str, str, str], Group] = {}
    for standing in graded:
        for notebook, remarks in standing.remarks.items():
            for finding in remarks.findings:
                key = notebook, finding.question, finding.mistake or finding.behaviour
                groups.setdefault(key, Group(notebook, finding)).students.append(standing)
    return sorted(groups.values(), key=lambda group: -len(group.students))
