"""`logitlab mark --send` and `--receive`: marking by spreadsheet, with the screen's checks."""

import re
import string
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path

from logitlab.course.folder import Course
from logitlab.errors import LogitlabError, listed
from logitlab.feedback import markup
from logitlab.feedback.answers import cells_of
from logitlab.feedback.page import PageWriter
from logitlab.feedback.tables import as_csv, figure
from logitlab.files import digest, replace_file
from logitlab.lms.table import Row, Table
from logitlab.marking.queue import AnswerGroup, QuestionQueue, QuestionQueues
from logitlab.marking.session import open_office
from logitlab.model.marking import Marking
from logitlab.model.rubric import Item, Rubric
from logitlab.store import claims
from logitlab.store.claims import Borrower
from logitlab.store.database import Connection

_COLUMNS = [
    "id",
    "marker",
    "question",
    "answer",
    "rubric",
    "out of",
    "items",
    "points",
    "comment",
    "flag",
]
_LENT_FOR = timedelta(days=14)
_MAX_SHOWN, _MAX_PROBLEMS = 2000, 20
_NAME = re.compile(r"\w[\w .'-]{0,59}")
_NO_ITEMS = ("none", "-", "0")
_NUMBER = r"\d+(?:[.,]\d+)?|[.,]\d+"


@dataclass
class Received:
    saved: int = 0
    unchanged: int = 0
    blank: int = 0
    stale: list[str] = field(default_factory=list)


def _borrower(name: str) -> Borrower:
    return Borrower(f"spreadsheet {name.casefold()}", f"{name}, by spreadsheet")


def _written_desks(desks: QuestionQueues) -> list[QuestionQueue]:
    if not desks.book.id:
        raise LogitlabError(f"Nothing of {desks.book.assignment.name} has been graded yet.")
    return [desks.of(part) for part in desks.parts if not part.is_tested]


def _seal(items: tuple[Item, ...]) -> str:
    """It tells whether the letters in a spreadsheet still stand for the same items."""
    return f"r{digest(*(item.id for item in items))[:4]}"


def send(course: Course, name: str, markers: list[str]) -> dict[Path, int]:
    """Split what is left between the markers, giving each a run of similar answers."""
    are_distinct = len({marker.casefold() for marker in markers}) == len(markers)
    if not (are_distinct and all(map(_NAME.fullmatch, markers))):
        raise LogitlabError(
            "Give each marker a different name, made of letters, digits and spaces."
        )
    shares: dict[str, list[tuple[QuestionQueue, Rubric, list[AnswerGroup]]]] = {
        marker: [] for marker in markers
    }
    with open_office(course) as office:
        desks = office.desks(name)
        for desk in _written_desks(desks):
            piles = {pile.key: pile for pile in desk.piles() if desk.is_to_do(pile.first)}
            with office.database.writing() as db:
                rubric, cell_id = desk.adopt(db), desk.marks.cell_id
                for marker in markers:
                    claims.take_back(db, cell_id, _borrower(marker).id)
                lent = claims.read_loans(db, cell_id)
                free = [pile for key, pile in piles.items() if key not in lent]
                if held := Counter(lent[key].name for key in piles if key in lent):
                    who = "; ".join(f"{count} with {name}" for name, count in held.items())
                    course.announce(f"Left out of {desk.part.name}, as being marked: {who}.")
                for place, marker in enumerate(markers):
                    start, end = (n * len(free) // len(markers) for n in (place, place + 1))
                    keys = [pile.key for pile in free[start:end]]
                    claims.lend(db, cell_id, _borrower(marker), keys, _LENT_FOR)
                    shares[marker].append((desk, rubric, free[start:end]))
        written = {}
        for marker, share in shares.items():
            path = course.exports() / f"{name}-marking" / f"{marker}.csv"
            replace_file(path, as_csv([_COLUMNS, *_rows(marker, share)]))
            replace_file(path.with_name(f"{marker}.html"), _page(desks, marker, share))
            written[path] = sum(len(piles) for _, _, piles in share)
    return written


def _rows(
    marker: str, share: list[tuple[QuestionQueue, Rubric, list[AnswerGroup]]]
) -> list[list[object]]:
    rows: list[list[object]] = []
    for desk, rubric, piles in share:
        lettered = zip(string.ascii_lowercase, rubric.items, strict=False)
        items = " ".join(f"({letter}) {item.points:+g} {item.text}" for letter, item in lettered)
        for pile in piles:
            text = " ".join(desk.text(pile.first).split())[:_MAX_SHOWN]
            row = [f"k{pile.key}-{_seal(rubric.items)}", marker, desk.part.name, text, items]
            rows.append([*row, figure(desk.part.points), "", "", "", ""])
    return rows


def _page(
    desks: QuestionQueues, marker: str, share: list[tuple[QuestionQueue, Rubric, list[AnswerGroup]]]
) -> bytes:
    """The same answers, with their formulas and pictures."""

    def cells(desk: QuestionQueue, pile: AnswerGroup) -> object:
        notebook = desks.notebook(desk.part, pile.first)
        return cells_of(desk.part, notebook, pile.first.is_doubted) if notebook else []

    assignment = desks.book.assignment
    page = markup.templates().get_template("sheet.html")
    facts = {"assignment": assignment.name, "marker": marker, "share": share}
    writer = PageWriter(assignment, shows_solutions=True)
    return page.render(**facts, cells=cells, text=writer.text).encode(errors="replace")


def receive(course: Course, name: str, path: Path) -> Received:
    """A row that cannot be understood stops them all. One that is out of date is only listed."""
    table = Table(
        path, lambda names: {"id", "question", "points"} <= names, "id, question and points"
    )
    result, problems = Received(), list[str]()
    with open_office(course) as office:
        desks = _written_desks(office.desks(name))
        piles: dict[str, tuple[QuestionQueue, list[AnswerGroup]]] = {}
        for desk in desks:
            for pile in desk.piles():
                piles.setdefault(f"k{pile.key}", (desk, []))[1].append(pile)
        with office.database.writing() as db:
            given: dict[str, tuple[Row, Marking]] = {}
            for row in table.rows:
                try:
                    _take(db, table, row, piles, given, result)
                except LogitlabError as error:
                    problems.append(f"line {row.line}: {error}")
            if problems:
                some = listed(problems, _MAX_PROBLEMS)
                raise LogitlabError(f"Nothing in {path} was saved. Mend these:{some}")
            for marker in {table.get(row, "marker") or path.stem for row in table.rows}:
                for desk in desks:
                    claims.take_back(db, desk.marks.cell_id, _borrower(marker).id)
    return result


def _take(
    db: Connection,
    table: Table,
    row: Row,
    piles: dict[str, tuple[QuestionQueue, list[AnswerGroup]]],
    given: dict[str, tuple[Row, Marking]],
    result: Received,
) -> None:
    key, _, seal = table.get(row, "id").casefold().partition("-")
    if not any(table.get(row, column) for column in ("items", "points", "comment", "flag")):
        result.blank += bool(key)
        return
    if not re.fullmatch(r"k[0-9a-f]{12}", key):
        raise LogitlabError("its id is missing or has been changed")
    if key not in piles:
        result.stale.append(
            f"line {row.line}: the answer has changed, or is of another assignment."
        )
        return
    desk, alike = piles[key]
    rubric = desk.adopt(db)
    marking = _marking(table, row, desk, rubric, seal)
    desk.require_fit(marking, rubric)
    if given.setdefault(key, (row, marking))[1] != marking:
        raise LogitlabError(f"line {given[key][0].line} gives the same answer another mark")
    who = _borrower(table.get(row, "marker") or table.path.stem).name
    refusals, is_new = set[str](), False
    for pile in alike:
        before = pile.first.marking
        after = replace(marking, extra=before.extra)
        is_open = desk.is_to_do(pile.first) or desk.author(pile.first) == who
        if before != after and not is_open:
            refusals.add(f"{desk.author(pile.first)} has marked or flagged it meanwhile.")
        elif before != after or desk.is_to_do(pile.first):
            seen, is_new = {entry.sheet: entry.version for entry in pile.entries}, True
            refusals.update(desk.save(db, seen, before, after, who).values())
    result.stale += [f"line {row.line}: {reason}" for reason in sorted(refusals)]
    result.saved += is_new
    result.unchanged += not (is_new or refusals)


def _marking(table: Table, row: Row, desk: QuestionQueue, rubric: Rubric, seal: str) -> Marking:
    """Given both items and points, the points are the mark and the difference an adjustment."""
    items, points, flag = (table.get(row, column) for column in ("items", "points", "flag"))
    flag = "" if flag.casefold() in ("no", "n", "false", "0", "-") else flag
    ticked = _items(items, rubric, seal) if items else None
    if not (items or points or flag):
        raise LogitlabError("it has no mark. Give its items, `none`, or its points")
    marking = Marking(bool(items or points), ticked, comment=table.get(row, "comment"), flag=flag)
    if points:
        adjustment = _points(points, desk.part.points) - marking.score(rubric, desk.part.points)
        marking = replace(marking, points=round(adjustment, 6))
    return marking


def _items(text: str, rubric: Rubric, seal: str) -> tuple[str, ...]:
    if text.casefold() in _NO_ITEMS:
        return ()
    count = next((n for n in range(len(rubric.items) + 1) if _seal(rubric.items[:n]) == seal), None)
    if count is None:
        raise LogitlabError("the rubric has lost items since this was sent. Give points instead")
    known = string.ascii_lowercase[:count]
    if known and text.casefold() == "all":
        return tuple(item.id for item in rubric.items[:count] if item.points > 0)
    letters = re.sub(r"\band\b|[\s,;/+&().]", "", text.casefold())
    if not letters or set(letters) - set(known):
        choices = (
            f"letters from a to {known[-1]}, `all` or `none`"
            if known
            else "empty: there is no rubric"
        )
        raise LogitlabError(f"its items are {text[:40]!r}, and should be {choices}")
    return tuple(
        item.id for letter, item in zip(known, rubric.items, strict=False) if letter in letters
    )


def _points(text: str, out_of: float) -> float:
    match = re.fullmatch(
        rf"(?i)'?([-+−]?(?:{_NUMBER}))(?: *(?:/|of|out of) *({_NUMBER}))?(?: *(?:points?|pts?))?",
        text,
    )
    numbers = (
        [float(n.replace(",", ".").replace("−", "-")) for n in match.groups() if n] if match else []
    )
    if not numbers or numbers[1:] not in ([], [out_of]):
        raise LogitlabError(
            f"its points are {text[:40]!r}, and should be a number up to {out_of:g}"
        )
    return numbers[0]
