"""What we keep beside a mark in nbgrader's tables: how it came about, and who gave it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from logitlab.model.marking import Marking
from logitlab.model.rubric import Rubric
from logitlab.model.standing import Mark
from logitlab.store import tables as t
from logitlab.store.outline import BuiltCell

SCORES = t.grade.c["auto_score", "manual_score", "extra_credit", "needs_manual_grade"]
"""The columns whose values `settle` takes, in order."""
_NO_RUBRIC = Rubric()
_SECOND_LOOK = "A marker is taking a second look at `{}`."


@dataclass
class Record:
    """How a mark came about. It counts only while nbgrader's column still holds `manual`."""

    who: str = ""
    when: str = ""
    marking: Marking = field(default_factory=Marking)
    manual: float | None = None
    auto: float | None = None
    """The score that the test gave when the mark was saved."""
    home: str = ""
    paragraph: str = ""
    """For a test: the answer cell that has its comment, and the text that was put there."""


@dataclass
class Surroundings:
    """What else bears on whether one cell's mark is settled."""

    total: float
    """The points of the whole assignment."""
    doubt: str | None = None
    earlier: float | None = None
    record: Record | None = None
    comment: str = ""
    is_flagged: bool = False
    rubric: Rubric = _NO_RUBRIC


def settle(name: str, cell: BuiltCell, scores: list[Any], around: Surroundings) -> Mark:
    """Decide whether a mark is final. A change that may be a formgrader accident is not."""
    mark = Mark(cell.points or 0, cell.is_test, *scores)
    mark.doubt, mark.earlier = around.doubt or "", around.earlier
    record, problem = around.record, ""
    if mark.manual is None:
        mark.pending |= mark.auto is None or around.doubt is not None or mark.earlier is not None
    elif not 0 <= mark.manual <= mark.points:
        problem = f"`{name}` is marked {mark.manual:g}, but it is worth {mark.points:g} points."
    is_large = abs(mark.extra or 0) > max(mark.points, around.total / 10)
    if is_large and not (record and record.marking.extra == mark.extra):
        problem = (
            f"`{name}` has {mark.extra:g} points of extra credit, which a marker must confirm."
        )
    if record:
        if record.manual is not None and mark.manual is None:
            problem = f"The mark on `{name}` was cleared in the formgrader, so a marker will look."
        elif record.marking.comment and not (around.comment or cell.is_test):
            problem = (
                f"The comment on `{name}` was cleared in the formgrader, so a marker will look."
            )
        if around.is_flagged and record.marking.flag:
            mark.flag, problem = record.marking.flag, _SECOND_LOOK.format(name)
        if record.manual == mark.manual:
            mark.is_deliberate = record.auto == mark.auto
            _itemise(mark, record.marking, around.rubric)
    if problem:
        mark.pending, mark.doubt = True, problem
    return mark


def _itemise(mark: Mark, marking: Marking, rubric: Rubric) -> None:
    if marking.is_marked and marking.items is not None:
        mark.items = tuple((item, item.id in marking.items) for item in rubric.items)
        mark.adjustment = round((mark.manual or 0) - rubric.earned(marking.items, mark.points), 6)


def with_paragraph(comment: str | None, old: str, new: str) -> str | None:
    """A cell's comment with one part replaced, and whatever else was written there kept."""
    rest = (comment or "").replace(old, "", 1).strip() if old else (comment or "").strip()
    return "\n\n".join(filter(None, [rest, new])) or None


def move_comment(
    comments: Mapping[str, dict[str, Any]], old: Record | None, new: Record | None
) -> None:
    """A comment on wrong code goes when that code does, and comes back with it."""
    for record, is_old in ((old, True), (new, False)):
        if record and record.paragraph and (row := comments.get(record.home)):
            added = "" if is_old else record.paragraph
            row["manual_comment"] = with_paragraph(row["manual_comment"], record.paragraph, added)
