"""`logitlab mark --send` and `--receive`: marking by spreadsheet, with the screen's checks."""

import re
import string
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path

from logitlab.course.folder import Course
from logitlab.errors import LogitlabError, listed
from logitlab.feedback.answers import cells_of
from logitlab.feedback.tables import as_csv, figure
from logitlab.files import digest, replace_file
from logitlab.lms.table import Row, Table
from logitlab.marking.pages import render
from logitlab.marking.queue import AnswerGroup, QuestionQueue, QuestionQueues
from logitlab.marking.session import open_session
from logitlab.model.marking import Marking
from logitlab.model.rubric import Item, Rubric
from logitlab.store import claims
from logitlab.store.claims import Holder
from logitlab.store.database import Connection

_COLUMNS = "id,marker,question,answer,rubric,out of,items,points,comment,flag".split(",")
_CLAIMED_FOR = timedelta(days=14)
_MAX_SHOWN, _MAX_PROBLEMS = 2000, 20
_NAME = re.compile(r"\w[\w .'-]{0,59}")
_NO_ITEMS = ("none", "-", "0")
_NUMBER = r"\d+(?:[.,]\d+)?|[.,]\d+"
_POINTS = rf"(?i)'?([-+−]?(?:{_NUMBER}))(?: *(?:/|of|out of) *({_NUMBER}))?(?: *(?:points?|pts?))?"

_Share = list[tuple[QuestionQueue, Rubric, list[AnswerGroup]]]
"""The answers that go to one marker, question by question."""


@dataclass
class Received:
    saved: int = 0
    unchanged: int = 0
    blank: int = 0
    stale: list[str] = field(default_factory=list)


def _holder(name: str) -> Holder:
    return Holder(f"spreadsheet {name.casefold()}", f"{name}, by spreadsheet")


def _written_queues(queues: QuestionQueues) -> list[QuestionQueue]:
    if not queues.book.id:
        raise LogitlabError(f"Nothing of {queues.book.assignment.name} has been graded yet.")
    return [queues.of(part) for part in queues.parts if not part.is_tested]


def _items_hash(items: tuple[Item, ...]) -> str:
    """Hash the items, to tell later whether a spreadsheet's letters still mean the same ones."""
    return f"r{digest(*(item.id for item in items))[:4]}"


def send(course: Course, name: str, markers: list[str]) -> dict[Path, int]:
    """Split what is left between the markers, giving each a run of similar answers."""
    are_distinct = len({marker.casefold() for marker in markers}) == len(markers)
    if not (are_distinct and all(map(_NAME.fullmatch, markers))):
        raise LogitlabError(
            "Give each marker a different name, made of letters, digits and spaces."
        )
    shares: dict[str, _Share] = {marker: [] for marker in markers}
    with open_session(course) as session:
        queues = session.queues(name)
        for queue in _written_queues(queues):
            groups = {group.key: group for group in queue.groups() if queue.is_to_do(group.first)}
            with session.database.writing() as db:
                rubric, cell_id = queue.adopt(db), queue.marks.cell_id
                for marker in markers:
                    claims.release(db, cell_id, _holder(marker).id)
                claimed = claims.read_claims(db, cell_id)
                free = [group for key, group in groups.items() if key not in claimed]
                if held := Counter(claimed[key].name for key in groups if key in claimed):
                    who = "; ".join(f"{count} with {name}" for name, count in held.items())
                    course.announce(f"Left out of {queue.part.name}, as being marked: {who}.")
                for place, marker in enumerate(markers):
                    start, end = (n * len(free) // len(markers) for n in (place, place + 1))
                    keys = [group.key for group in free[start:end]]
                    claims.claim(db, cell_id, _holder(marker), keys, _CLAIMED_FOR)
                    shares[marker].append((queue, rubric, free[start:end]))
        written = {}
        for marker, share in shares.items():
            path = course.exports() / f"{name}-marking" / f"{marker}.csv"
            replace_file(path, as_csv([_COLUMNS, *_rows(marker, share)]))
            replace_file(path.with_name(f"{marker}.html"), _page(queues, marker, share))
            written[path] = sum(len(groups) for _, _, groups in share)
    return written


def _rows(marker: str, share: _Share) -> list[list[object]]:
    rows: list[list[object]] = []
    for queue, rubric, groups in share:
        lettered = zip(string.ascii_lowercase, rubric.items, strict=False)
        items = " ".join(f"({letter}) {item.points:+g} {item.text}" for letter, item in lettered)
        for group in groups:
            text = " ".join(queue.text(group.first).split())[:_MAX_SHOWN]
            row = [
                f"k{group.key}-{_items_hash(rubric.items)}",
                marker,
                queue.part.name,
                text,
                items,
            ]
            rows.append([*row, figure(queue.part.points), "", "", "", ""])
    return rows


def _page(queues: QuestionQueues, marker: str, share: _Share) -> bytes:
    """Render the page that goes with a spreadsheet, to show the answers' formulas and pictures."""

    def cells(queue: QuestionQueue, group: AnswerGroup) -> object:
        notebook = queues.notebook(queue.part, group.first)
        return cells_of(queue.part, notebook, group.first.is_doubted) if notebook else []

    facts = {"assignment": queues.book.assignment.name, "marker": marker, "share": share}
    page = render("spreadsheet_answers.html", **facts, cells=cells, text=queues.writer.text)
    return page.encode(errors="replace")


def receive(course: Course, name: str, path: Path) -> Received:
    """Save a spreadsheet's marks, or none if a row is unclear. A stale row is only listed."""
    table = Table(
        path, lambda names: {"id", "question", "points"} <= names, "id, question and points"
    )
    result, problems = Received(), list[str]()
    with open_session(course) as session:
        queues = _written_queues(session.queues(name))
        groups: dict[str, tuple[QuestionQueue, list[AnswerGroup]]] = {}
        for queue in queues:
            for group in queue.groups():
                groups.setdefault(f"k{group.key}", (queue, []))[1].append(group)
        with session.database.writing() as db:
            given: dict[str, tuple[Row, Marking]] = {}
            for row in table.rows:
                try:
                    _take(db, table, row, groups, given, result)
                except LogitlabError as error:
                    problems.append(f"line {row.line}: {error}")
            if problems:
                some = listed(problems, _MAX_PROBLEMS)
                raise LogitlabError(f"Nothing in {path} was saved. Fix these:{some}")
            for marker in {table.get(row, "marker") or path.stem for row in table.rows}:
                for queue in queues:
                    claims.release(db, queue.marks.cell_id, _holder(marker).id)
    return result


def _take(
    db: Connection,
    table: Table,
    row: Row,
    groups: dict[str, tuple[QuestionQueue, list[AnswerGroup]]],
    given: dict[str, tuple[Row, Marking]],
    result: Received,
) -> None:
    key, _, sent_hash = table.get(row, "id").casefold().partition("-")
    if not any(table.get(row, column) for column in ("items", "points", "comment", "flag")):
        result.blank += bool(key)
        return
    if not re.fullmatch(r"k[0-9a-f]{12}", key):
        raise LogitlabError("its id is missing or has been changed")
    if key not in groups:
        result.stale.append(
            f"line {row.line}: the answer has changed, or is of another assignment."
        )
        return
    queue, alike = groups[key]
    rubric = queue.adopt(db)
    marking = _marking(table, row, queue, rubric, sent_hash)
    queue.require_fit(marking, rubric)
    if given.setdefault(key, (row, marking))[1] != marking:
        raise LogitlabError(f"line {given[key][0].line} gives the same answer another mark")
    who = _holder(table.get(row, "marker") or table.path.stem).name
    refusals, is_new = set[str](), False
    for group in alike:
        before = group.first.marking
        after = replace(marking, extra=before.extra)
        is_open = queue.is_to_do(group.first) or queue.author(group.first) == who
        if before != after and not is_open:
            refusals.add(f"{queue.author(group.first)} has marked or flagged it meanwhile.")
        elif before != after or queue.is_to_do(group.first):
            is_new = True
            seen = {entry.sheet_id: entry.version for entry in group.entries}
            refusals.update(queue.save(db, seen, before, after, who).values())
    result.stale += [f"line {row.line}: {reason}" for reason in sorted(refusals)]
    result.saved += is_new
    result.unchanged += not (is_new or refusals)


def _marking(
    table: Table, row: Row, queue: QuestionQueue, rubric: Rubric, sent_hash: str
) -> Marking:
    """Read a row's mark. With both items and points, their difference becomes an adjustment."""
    items, points, flag = (table.get(row, column) for column in ("items", "points", "flag"))
    flag = "" if flag.casefold() in ("no", "n", "false", "0", "-") else flag
    ticked = _items(items, rubric, sent_hash) if items else None
    if not (items or points or flag):
        raise LogitlabError("it has no mark. Give its items, `none`, or its points")
    marking = Marking(bool(items or points), ticked, comment=table.get(row, "comment"), flag=flag)
    if points:
        adjustment = _points(points, queue.part.points) - marking.score(rubric, queue.part.points)
        marking = replace(marking, points=round(adjustment, 6))
    return marking


def _items(text: str, rubric: Rubric, sent_hash: str) -> tuple[str, ...]:
    if text.casefold() in _NO_ITEMS:
        return ()
    count = next(
        (n for n in range(len(rubric.items) + 1) if _items_hash(rubric.items[:n]) == sent_hash),
        None,
    )
    if count is None:
        raise LogitlabError("the rubric has lost items since this was sent. Give points instead")
    known = string.ascii_lowercase[:count]
    if known and text.casefold() == "all":
        return tuple(item.id for item in rubric.items[:count] if item.points > 0)
    letters = re.sub(r"\band\b|[\s,;/+&().]", "", text.casefold())
    if not letters or set(letters) - set(known):
        choices = "empty: there is no rubric"
        if known:
            choices = f"letters from a to {known[-1]}, `all` or `none`"
        raise LogitlabError(f"its items are {text[:40]!r}, and should be {choices}")
    return tuple(
        item.id for letter, item in zip(known, rubric.items, strict=False) if letter in letters
    )


def _points(text: str, out_of: float) -> float:
    match = re.fullmatch(_POINTS, text)
    typed = match.groups() if match else ()
    numbers = [float(number.replace(",", ".").replace("−", "-")) for number in typed if number]
    if not numbers or numbers[1:] not in ([], [out_of]):
        raise LogitlabError(
            f"its points are {text[:40]!r}, and should be a number up to {out_of:g}"
        )
    return numbers[0]
