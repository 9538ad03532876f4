"""The class report: what went wrong most often, and who needs attention."""

import base64
import hashlib
import statistics
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.resources import files

from markupsafe import Markup

from logitlab.feedback import markup
from logitlab.model.assignment import Assignment, Template
from logitlab.model.marking import Part, parts_of
from logitlab.model.results import NOT_ANSWERED, Finding
from logitlab.model.standing import Mark, Standing, Status

_BINS = 10
_LOW = 0.25
_SORTER = files("logitlab.feedback").joinpath("templates/sort.js").read_text(encoding="utf-8")
SORTER_HASH = f"'sha256-{base64.b64encode(hashlib.sha256(_SORTER.encode()).digest()).decode()}'"
"""How a content security policy names the report's one script."""


@dataclass
class Group:
    """The students who made one mistake, or whose wrong answers behave alike."""

    notebook: str
    finding: Finding
    students: list[Standing] = field(default_factory=list)


@dataclass
class QuestionResults:
    notebook: str
    question: str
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
    assignment: Assignment,
    standings: list[Standing],
    link: Callable[[str, str], str],
    marking: Callable[..., str] | None = None,
) -> str:
    """`link(student, notebook)` gives the address of a feedback page, or "" if there is none.

    On the marking screen, `marking(notebook, cell, student)` gives that of a place to mark.
    """
    graded = [
        standing
        for standing in standings
        if standing.marks and standing.status is not Status.NOT_GRADED
    ]
    scores = [standing.score or 0 for standing in graded]
    bins = Counter(
        min(int(_BINS * max(s, 0) / (assignment.points or 1)), _BINS - 1) for s in scores
    )
    groups = _groups(assignment, graded)
    parts = [part for template in assignment.templates for part in parts_of(template)]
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
            schemes=[part for part in parts if not part.is_tested and part.points],
            attention=[(s, notes) for s in standings if (notes := _attention(s, parts))],
            low=[standing for standing in graded if _is_low(standing)],
            parts={(part.template.name, part.name): part.id for part in reversed(parts)},
            marking=marking,
            sorter=Markup(_SORTER),
            sorter_hash=SORTER_HASH,
            link=link,
        )
    )


def _attention(standing: Standing, parts: list[Part]) -> list[tuple[str, Part | None]]:
    """Each reason to look at a submission, with the part that it is about."""
    notes: dict[str, Part | None] = {}
    for part in parts:
        marks = standing.marks.get(part.template.name, {})
        for mark in (marks[cell.grade_id] for cell in part.cells if cell.grade_id in marks):
            if mark.flag:
                notes[f"A marker flagged `{part.name}`: {mark.flag}"] = part
            elif mark.pending and mark.doubt:
                notes[mark.doubt] = part
    if standing.is_flagged and not any(mark.flag for _, mark in standing.cells()):
        notes["A marker flagged it in the formgrader."] = None
    if standing.status is Status.NOT_GRADED:
        notes[standing.flags[0]] = None
    return list(notes.items())


def _is_low(standing: Standing) -> bool:
    """Of the points that are settled so far."""
    settled = [mark for _, mark in standing.cells() if not mark.pending]
    return sum(mark.score for mark in settled) < _LOW * sum(mark.points for mark in settled)


def _questions(assignment: Assignment, graded: list[Standing]) -> list[QuestionResults]:
    results = []
    for template in assignment.templates:
        rows = [standing.questions(template) for standing in graded]
        prefix = f"{template.name}: " if len(assignment.templates) > 1 else ""
        results += [
            QuestionResults(
                template.name,
                name,
                prefix + name,
                rows[0][name].points,
                [row[name] for row in rows],
            )
            for name in template.questions
            if rows
        ]
    return results


def _findings(template: Template, standing: Standing) -> list[Finding]:
    """With an empty one for each question whose plain tests failed without a word."""
    found, marks = standing.remarks[template.name].findings, standing.marks[template.name]
    failed = [
        name
        for name, cells in template.questions.items()
        if any(s.is_test and (marks[s.grade_id].auto or 0) < (s.points or 0) for s in cells)
    ]
    named = {finding.question for finding in found}
    return found + [Finding(name, "", "") for name in failed if name not in named]


def _groups(assignment: Assignment, graded: list[Standing]) -> list[Group]:
    groups: dict[tuple[str, str, str], Group] = {}
    for standing in graded:
        for template in (t for t in assignment.templates if t.name in standing.marks):
            notebook = template.name
            for finding in _findings(template, standing):
                key = notebook, finding.question, finding.mistake or finding.behaviour
                groups.setdefault(key, Group(notebook, finding)).students.append(standing)
    return sorted(groups.values(), key=lambda group: -len(group.students))
