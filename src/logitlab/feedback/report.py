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
class MistakeGroup:
    """The students who made one mistake, or whose wrong answers behave alike."""

    notebook: str
    finding: Finding
    students: list[Standing] = field(default_factory=list)


@dataclass
class QuestionResults:
    notebook: str
    question: str
    name: str
    scores: list[Mark]

    @property
    def points(self) -> float:
        return self.scores[0].points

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
    """Render the class report.

    `link(student, notebook)` gives the address of a feedback page, or "" if there is none.
    On the marking screen, `marking(notebook, cell, student)` gives the address for marking.
    """
    graded = [each for each in standings if each.marks and each.status is not Status.NOT_GRADED]
    scores = [standing.score or 0 for standing in graded]
    out_of = assignment.points or 1
    bins = Counter(min(int(_BINS * max(score, 0) / out_of), _BINS - 1) for score in scores)
    groups = _groups(assignment, graded)
    parts = [part for template in assignment.templates for part in parts_of(template)]
    return markup.render(
        "report.html",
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


def _attention(standing: Standing, parts: list[Part]) -> list[tuple[str, Part | None]]:
    """List each reason to look at a submission, with the part that it is about."""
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
    """Whether the student has only a small share of the points that are settled so far."""
    settled = [mark for _, mark in standing.cells() if not mark.pending]
    return sum(mark.score for mark in settled) < _LOW * sum(mark.points for mark in settled)


def _questions(assignment: Assignment, graded: list[Standing]) -> list[QuestionResults]:
    if not graded:
        return []
    results = []
    for template in assignment.templates:
        rows = [standing.questions(template) for standing in graded]
        prefix = f"{template.name}: " if len(assignment.templates) > 1 else ""
        for name in template.questions:
            marks = [row[name] for row in rows]
            results.append(QuestionResults(template.name, name, prefix + name, marks))
    return results


def _findings(template: Template, standing: Standing) -> list[Finding]:
    """List the findings, adding an empty one for each question that failed without any."""
    found, marks = standing.remarks[template.name].findings, standing.marks[template.name]
    named = {finding.question for finding in found}
    for name, cells in template.questions.items():
        tests = [cell for cell in cells if cell.is_test and name not in named]
        if any((marks[test.grade_id].auto or 0) < (test.points or 0) for test in tests):
            found = [*found, Finding(name, "", "")]
    return found


def _groups(assignment: Assignment, graded: list[Standing]) -> list[MistakeGroup]:
    groups: dict[tuple[str, str, str], MistakeGroup] = {}
    for standing in graded:
        for template in (t for t in assignment.templates if t.name in standing.marks):
            notebook = template.name
            for finding in _findings(template, standing):
                key = notebook, finding.question, finding.mistake or finding.behaviour
                groups.setdefault(key, MistakeGroup(notebook, finding)).students.append(standing)
    return sorted(groups.values(), key=lambda group: -len(group.students))
