"""The screen's pages, and the HTML of one group of answers."""

import functools
import re
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlencode

import jinja2

from logitlab.batch.gradebook import Gradebook
from logitlab.errors import LogitlabError
from logitlab.feedback import markup
from logitlab.feedback.answers import cells_of
from logitlab.feedback.page import PageWriter
from logitlab.feedback.report import render_report
from logitlab.marking.queue import AnswerGroup, QuestionQueue, QuestionQueues
from logitlab.marking.session import MarkingSession
from logitlab.model.assignment import Cell
from logitlab.model.groups import people_of
from logitlab.model.marking import Part
from logitlab.model.notebooks import grade_id
from logitlab.model.results import NOT_ANSWERED
from logitlab.model.standing import Standing
from logitlab.store.standings import read_standings

_MAX_VERSIONS = 4


@functools.cache
def _templates() -> jinja2.Environment:
    shared = markup.templates()
    assert shared.loader is not None
    return shared.overlay(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader("logitlab.marking"), shared.loader])
    )


def render(template: str, **facts: Any) -> str:
    return _templates().get_template(template).render(**facts)


def _address(assignment: str, notebook: str, cell: str, student: str = "") -> str:
    place = {"assignment": assignment, "notebook": notebook, "cell": cell}
    return "question?" + urlencode(place | ({"student": student} if student else {}))


@dataclass
class _Progress:
    """How many answers to one part are still to be looked at."""

    part: Part
    address: str
    total: int = 0
    waiting: int = 0
    flagged: int = 0
    wrong: int = 0


def home(session: MarkingSession, only: str, marker: str, login: str) -> str:
    sections: dict[str, Any] = {}
    for name in [only] if only else session.course.assignments():
        try:
            sections[name] = _section(session.queues(name))
        except LogitlabError as error:
            sections[name] = {"problem": str(error)}
    return render("home.html", sections=sections, only=only, marker=marker, login=login)


def _section(queues: QuestionQueues) -> dict[str, Any]:
    book = queues.book
    submitters = book.course.submitters(book.assignment.name)
    if not book.id:
        return {"left": [], "ungraded": len(submitters)}
    with book.database.reading() as db:
        standings = read_standings(db, book.id, book.outline, book.policy, {})
    found = []
    for part in queues.parts:
        progress = _Progress(part, _address(book.assignment.name, part.template.name, part.id))
        for standing in standings.values():
            if part.template.name in standing.marks:
                _count(progress, standing)
        if progress.total and (part.points or progress.waiting or progress.flagged):
            found.append(progress)
    attempts = book.attempts()
    ungraded = sum(who not in attempts or bool(attempts[who].problem) for who in submitters)
    return {"left": found, "ungraded": ungraded}


def _count(progress: _Progress, standing: Standing) -> None:
    part, notebook = progress.part, progress.part.template.name
    marks = [standing.marks[notebook][cell.grade_id] for cell in part.cells]
    is_flagged = any(mark.flag for mark in marks)
    progress.total += 1
    progress.flagged += is_flagged
    progress.waiting += not is_flagged and any(mark.pending for mark in marks)
    is_wrong = part.is_tested and sum(mark.auto or 0 for mark in marks) < part.points
    is_reviewed = marks[0].is_deliberate or any(mark.manual is not None for mark in marks)
    if is_wrong and not is_reviewed:
        causes = [f.mistake for f in standing.remarks[notebook].findings if f.question == part.name]
        progress.wrong += causes != [NOT_ANSWERED]


def question(queue: QuestionQueue, marker: str, login: str) -> str:
    part, name = queue.part, queue.queues.book.assignment.name
    later = queue.queues.parts[queue.queues.parts.index(part) + 1 :]
    following = [p for p in later if p.is_tested == part.is_tested and p.points][:1]
    prompt = None
    if part.prompt:
        prompt = {**part.prompt.stored, "source": _from_last_heading(part.prompt.released)}
    return render(
        "question.html",
        assignment=name,
        part=part,
        prompt=prompt,
        model=part.answer_cell and {**part.answer_cell.stored, "source": part.model_answer},
        following=[(p.name, _address(name, p.template.name, p.id)) for p in following],
        text=queue.queues.writer.text,
        marker=marker,
        login=login,
    )


def _from_last_heading(text: str) -> str:
    """Cut off the text above the heading, which often closes the section before the question."""
    headings = [] if "```" in text else list(re.finditer(r"(?m)^#{1,6} ", text))
    return text[headings[0].start() :] if len(headings) == 1 else text


def group_html(queue: QuestionQueue, group: AnswerGroup) -> str:
    """Render a group's answer. For wrong code, add the failing test and a few other versions."""
    part, first = queue.part, group.first
    versions: dict[str, list[Cell]] = {}
    failures: list[Cell] = []
    for entry in group.entries[: 3 * _MAX_VERSIONS if part.is_tested else 1]:
        notebook = queue.queues.notebook(part, entry)
        if notebook and len(versions) < _MAX_VERSIONS:
            cells = cells_of(part, notebook, entry.is_doubted)
            versions.setdefault(repr([cell["source"] for cell in cells]), cells)
        if notebook and entry is first and part.is_tested:
            failed = {
                test.grade_id
                for test, mark in zip(part.cells, first.marks, strict=True)
                if not test.is_judged and ((mark.auto or 0) < mark.points or mark.doubt)
            }
            failures = [cell for cell in notebook["cells"] if grade_id(cell) in failed]
    doubts = [mark.doubt for mark in first.marks if mark.doubt and not mark.flag]
    return render(
        "group.html",
        part=part,
        entry=first,
        doubts=list(dict.fromkeys(doubts)),
        versions=list(versions.values()),
        failures=failures,
        text=queue.queues.writer.text,
    )


def _standing(book: Gradebook, student: str) -> Standing:
    with book.database.reading() as db:
        standing = book.standing(db, student)
    attempt = book.attempts().get(student)
    standing.problem = attempt.problem if attempt else ""
    return standing


def whole_notebook(queue: QuestionQueue, sheet_id: str, is_named: bool) -> str:
    with queue.database.reading() as db:
        entry = queue.read(db, [sheet_id]).get(sheet_id)
    if entry is None:
        raise LogitlabError("That submission is no longer in the gradebook.")
    book, template = queue.queues.book, queue.part.template
    standing = _standing(book, entry.student)
    if not is_named:
        standing = replace(standing, student="a student", name="")
    notebook = book.graded_notebook(entry.student, template.name)
    return queue.queues.writer.page(template, standing, notebook)


def feedback(book: Gradebook, notebook: str, student: str) -> str:
    standing = _standing(book, student)
    templates = [template for template in book.assignment.templates if template.name == notebook]
    if not templates or not (standing.marks or standing.problem):
        raise LogitlabError("There is no feedback for that student yet.")
    graded = book.graded_notebook(student, notebook) if standing.marks else None
    return PageWriter(book.assignment).page(templates[0], standing, graded)


def report(book: Gradebook) -> str:
    name, standings = book.assignment.name, people_of(book.standings())

    def link(student: str, notebook: str) -> str:
        standing = standings[student]
        place = {"assignment": name, "notebook": notebook, "student": standing.owner}
        return f"feedback?{urlencode(place)}" if standing.marks or standing.problem else ""

    return render_report(
        book.assignment, list(standings.values()), link, functools.partial(_address, name)
    )
