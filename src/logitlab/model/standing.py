"""Where one student stands on one assignment. Every page, report and export is made from this."""

import enum
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

from logitlab.model.assignment import Template
from logitlab.model.results import Obstacle, Remarks
from logitlab.model.rubric import Item

_LIMITS = {
    Obstacle.TIME: "the time for one cell (c.Logitlab.cpu_seconds, or idle_seconds for waiting)",
    Obstacle.BUDGET: "the time for a whole submission (c.Logitlab.total_seconds)",
    Obstacle.MEMORY: "the memory limit (c.Logitlab.memory_mb)",
}


class Status(enum.StrEnum):
    GRADED = "graded"
    REPAIRED = "graded with repairs"
    WAITING = "waiting for manual marks"
    NOT_GRADED = "not graded"
    MISSING = "missing"


@dataclass(slots=True)
class Mark:
    """The points for one cell, or the sum of those for one question."""

    points: float
    is_test: bool
    auto: float | None = None
    manual: float | None = None
    extra: float | None = None
    pending: bool = True
    doubt: str = ""
    """Why a person has to look, where that is out of the ordinary."""
    earlier: float | None = None
    """What a marker gave to an answer that this one has replaced."""
    flag: str = ""
    """A marker's note for the instructor. Students never see it."""
    is_deliberate: bool = False
    """The marker saw the automatic score that their mark hides."""
    items: tuple[tuple[Item, bool], ...] = ()
    """The rubric, with whether each item was ticked."""
    adjustment: float = 0

    @property
    def score(self) -> float:
        """Until a mark is settled, only its automatic part counts."""
        if self.pending:
            return self.auto or 0.0
        base = self.auto if self.manual is None else self.manual
        return 0.0 if base is None else base + (self.extra or 0)


@dataclass(slots=True)
class Standing:
    """Marks, comments, remarks and penalties are by notebook. Times are in UTC, without a zone."""

    student: str
    name: str = ""
    marks: dict[str, dict[str, Mark]] = field(default_factory=dict)
    comments: dict[str, dict[str, str]] = field(default_factory=dict)
    remarks: dict[str, Remarks] = field(default_factory=dict)
    penalties: dict[str, float] = field(default_factory=dict)
    problem: str = ""
    """Why the latest submission was not graded. The marks may be those of an earlier one."""
    is_outdated: bool = False
    """The work or the assignment has changed since the work was last looked at."""
    handed_in: datetime | None = None
    lateness: str = ""
    """A sentence about the deadline, if it was missed."""
    is_flagged: bool = False
    """A marker has set nbgrader's flag on it."""
    author: str = ""
    """The partner whose submission this is, if it is not the student's own."""
    partners: tuple[str, ...] = ()
    """The names of the others in the student's group."""
    is_placeholder: bool = False
    """It stands for the author of anonymous work."""
    is_team: bool = False
    """It only holds a team's work, and is no person."""

    @property
    def owner(self) -> str:
        """Whose folders hold the work."""
        return self.author or self.student

    def before_marking(self) -> "Standing":
        """As the tests left it, with nothing of a marker's on the written answers."""

        def unmarked(mark: Mark) -> Mark:
            is_automatic = mark.is_test or (mark.manual is None and not mark.pending)
            return mark if is_automatic else Mark(mark.points, is_test=False)

        marks = {n: {c: unmarked(m) for c, m in cells.items()} for n, cells in self.marks.items()}
        is_whole = marks == self.marks
        return replace(self, marks=marks, comments={}, penalties=self.penalties if is_whole else {})

    def cells(self) -> Iterator[tuple[str, Mark]]:
        for marks in self.marks.values():
            yield from marks.items()

    @property
    def status(self) -> Status:
        if self.problem or self.is_outdated:
            return Status.NOT_GRADED
        if not self.marks:
            return Status.MISSING
        if any(mark.pending for _, mark in self.cells()):
            return Status.WAITING
        return Status.REPAIRED if self.repairs else Status.GRADED

    @property
    def is_final(self) -> bool:
        return self.status in (Status.GRADED, Status.REPAIRED)

    @property
    def lacks_a_library(self) -> bool:
        """A test that failed for want of one is still waiting for a marker."""
        return any(
            mark.pending and self.remarks[notebook].obstacles.get(cell) is Obstacle.LIBRARY
            for notebook in self.remarks
            for cell, mark in self.marks.get(notebook, {}).items()
            if mark.is_test
        )

    @property
    def limits_passed(self) -> list[str]:
        """Return a sentence for each limit that has cost points, with its setting."""
        cells: dict[str, list[str]] = {}
        for notebook, remarks in self.remarks.items():
            marks = self.marks.get(notebook, {})
            has_lost = any(mark.is_test and mark.score < mark.points for mark in marks.values())
            for cell, obstacle in remarks.obstacles.items():
                if has_lost and obstacle in _LIMITS:
                    cells.setdefault(_LIMITS[obstacle], []).append(
                        f"cell {cell}" if " " in cell else f"`{cell}`"
                    )
        return [
            f"{', '.join(names[:3])}{' and more' * (len(names) > 3)} ran past {limit}."
            for limit, names in cells.items()
        ]

    def earned(self, notebook: str) -> float:
        return sum(mark.score for mark in self.marks.get(notebook, {}).values())

    @property
    def penalty(self) -> float:
        return sum(self.penalties.values())

    @property
    def score(self) -> float | None:
        """The points so far, less any late penalty; None if nothing has been graded."""
        return sum(map(self.earned, self.marks)) - self.penalty if self.marks else None

    @property
    def repairs(self) -> list[str]:
        repairs = (repair for remarks in self.remarks.values() for repair in remarks.repairs)
        return list(dict.fromkeys(repairs))

    @property
    def flags(self) -> list[str]:
        """The reasons why this submission needs a person's attention."""
        flags = []
        if self.is_outdated:
            flags.append("Not graded: the work is new, or something has changed since its grading.")
        elif self.problem:
            kept = " The grade of the earlier submission stays." if self.marks else ""
            flags.append(f"Not graded: {self.problem}.{kept}")
        flags += [mark.doubt for _, mark in self.cells() if mark.pending and mark.doubt]
        return list(dict.fromkeys(flags))

    @property
    def overrides(self) -> list[str]:
        """Test cells where a manual mark hides a different automatic score."""
        return [
            f"`{cell}` is marked {mark.manual:g} by hand, but its test now gives {mark.auto:g}."
            for cell, mark in self.cells()
            if mark.is_test and mark.manual is not None and mark.auto not in (None, mark.manual)
            if not mark.is_deliberate
        ]

    @property
    def reopened(self) -> list[str]:
        """Answers that have changed since they were marked."""
        return [
            f"`{cell}` has changed since it was marked {mark.earlier:g}."
            for cell, mark in self.cells()
            if mark.pending and mark.earlier is not None
        ]

    def questions(self, template: Template) -> dict[str, Mark]:
        """One mark for each question. A cell that is worth nothing counts if it got something."""
        marks = self.marks.get(template.name, {})
        groups: dict[str, list[Mark]] = {}
        for cell in template.scored:
            mark = marks.get(cell.grade_id) or Mark(cell.points or 0, cell.is_test)
            groups.setdefault(template.question_of(cell.grade_id), []).append(mark)
        return {
            name: _added_up(group)
            for name, group in groups.items()
            if any(mark.points or mark.score for mark in group)
        }


def _added_up(marks: list[Mark]) -> Mark:
    return Mark(
        points=sum(mark.points for mark in marks),
        is_test=any(mark.is_test for mark in marks),
        auto=sum(mark.score for mark in marks),
        pending=any(mark.pending for mark in marks),
    )
