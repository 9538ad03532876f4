"""The screen's pages, and the HTML of one pile of answers."""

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


def _render(template: str, **facts: Any) -> str:
    return _templates().get_template(template).render(**facts)


@functools.lru_cache(maxsize=16)
def _writer(desks: QuestionQueues) -> PageWriter:
    return PageWriter(desks.book.assignment, shows_solutions=True)


def _address(assignment: str, notebook: str, cell: str, student: str = "") -> str:
    place = {"assignment": assignment, "notebook": notebook, "cell": cell}
    return "question?" + urlencode(place | ({"student": student} if student else {}))


@dataclass
class _Left:
    """What is still to do on one part."""

    part: Part
    address: str
    total: int = 0
    waiting: int = 0
    flagged: int = 0
    wrong: int = 0


def home(office: MarkingSession, only: str, marker: str, login: str) -> str:
    sections: dict[str, Any] = {}
    for name in [only] if only else office.course.assignments():
        try:
            desks = office.desks(name)
            sections[name] = (
                _section(desks)
                if desks.book.id
                else {"left": [], "ungraded": len(office.course.submitters(name))}
            )
        except LogitlabError as error:
            sections[name] = {"problem": str(error)}
    return _render("home.html", sections=sections, only=only, marker=marker, login=login)


def _section(desks: QuestionQueues) -> dict[str, Any]:
    book = desks.book
    with book.database.reading() as db:
        standings = read_standings(db, book.id, book.outline, book.policy, {})
    found = []
    for part in desks.parts:
        notebook = part.template.name
        left = _Left(part, _address(book.assignment.name, notebook, part.id))
        for standing in (s for s in standings.values() if notebook in s.marks):
            marks = [standing.marks[notebook][cell.grade_id] for cell in part.cells]
            is_flagged = any(mark.flag for mark in marks)
            left.total += 1
            left.flagged += is_flagged
            left.waiting += not is_flagged and any(mark.pending for mark in marks)
            if (
                part.is_tested
                and sum(m.auto or 0 for m in marks) < part.points
                and not marks[0].is_deliberate
            ):
                causes = [
                    f.mistake
                    for f in standing.remarks[notebook].findings
                    if f.question == part.name
                ]
                left.wrong += causes != [NOT_ANSWERED] and all(
                    mark.manual is None for mark in marks
                )
        if left.total and (part.points or left.waiting or left.flagged):
            found.append(left)
    attempts = book.attempts()
    submitters = book.course.submitters(book.assignment.name)
    ungraded = sum(who not in attempts or bool(attempts[who].problem) for who in submitters)
    return {"left": found, "ungraded": ungraded}


def question(desk: QuestionQueue, marker: str, login: str) -> str:
    part, name = desk.part, desk.desks.book.assignment.name
    alike = [
        p for p in desk.desks.parts if p.is_tested == part.is_tested and (p.points or p is part)
    ]
    following = alike[alike.index(part) + 1 :][:1]
    prompt = part.prompt and {
        **part.prompt.stored,
        "source": _from_last_heading(part.prompt.released),
    }
    return _render(
        "question.html",
        assignment=name,
        part=part,
        prompt=prompt,
        model=part.home and {**part.home.stored, "source": part.model_answer},
        following=[(p.name, _address(name, p.template.name, p.id)) for p in following],
        text=_writer(desk.desks).text,
        marker=marker,
        login=login,
    )


def _from_last_heading(text: str) -> str:
    """A question's cell often begins by closing the section before it."""
    headings = [] if "```" in text else list(re.finditer(r"(?m)^#{1,6} ", text))
    return text[headings[0].start() :] if len(headings) == 1 else text


def pile_html(desk: QuestionQueue, pile: AnswerGroup) -> str:
    """For wrong code, the failing case and a few of the ways in which it was written."""
    part, first = desk.part, pile.first
    versions: dict[str, list[Cell]] = {}
    failures: list[Cell] = []
    for entry in pile.entries[: 3 * _MAX_VERSIONS if part.is_tested else 1]:
        notebook = desk.desks.notebook(part, entry)
        if notebook and len(versions) < _MAX_VERSIONS:
            cells = cells_of(part, notebook, entry.is_doubted)
            versions.setdefault(repr([cell["source"] for cell in cells]), cells)
        if notebook and entry is first and part.is_tested:
            pairs = zip(part.cells, first.marks, strict=True)
            failed = {
                s.grade_id
                for s, m in pairs
                if not s.is_judged and ((m.auto or 0) < m.points or m.doubt)
            }
            failures = [cell for cell in notebook["cells"] if grade_id(cell) in failed]
    return _render(
        "pile.html",
        part=part,
        entry=first,
        doubts=list(
            dict.fromkeys(mark.doubt for mark in first.marks if mark.doubt and not mark.flag)
        ),
        versions=list(versions.values()),
        failures=failures,
        text=_writer(desk.desks).text,
    )


def _standing(book: Gradebook, student: str) -> Standing:
    with book.database.reading() as db:
        standing = book.standing(db, student)
    attempt = book.attempts().get(student)
    standing.problem = attempt.problem if attempt else ""
    return standing


def whole_notebook(desk: QuestionQueue, sheet: str, is_named: bool) -> str:
    with desk.database.reading() as db:
        entry = desk.read(db, [sheet]).get(sheet)
    if entry is None:
        raise LogitlabError("That submission is no longer in the gradebook.")
    book, template = desk.desks.book, desk.part.template
    standing = _standing(book, entry.student)
    standing = standing if is_named else replace(standing, student="a student", name="")
    return _writer(desk.desks).page(
        template, standing, book.graded_notebook(entry.student, template.name)
    )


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
        place = {"assignment": name, "notebook": notebook, "student": standings[student].owner}
        return (
            f"feedback?{urlencode(place)}"
            if standings[student].marks or standings[student].problem
            else ""
        )

    return render_report(
        book.assignment, list(standings.values()), link, functools.partial(_address, name)
    )
