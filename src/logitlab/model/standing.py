"""Where one student stands on one assignment: the gradebook's marks joined with our record."""

import enum
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from logitlab.model.assignment import Template
from logitlab.model.results import Remarks


class Status(enum.StrEnum):
    GRADED = "graded"
    REPAIRED = "graded with repairs"
    WAITING = "waiting for manual marks"
    NOT_GRADED = "not graded"
    MISSING = "missing"


@dataclass(slots=True)
class Mark:
    """One row of nbgrader's grade table."""

    auto: float | None = None
    manual: float | None = None
    extra: float | None = None
    pending: bool = True

    @property
    def score(self) -> float:
        base = self.auto if self.manual is None else self.manual
        return 0.0 if base is None else base + (self.extra or 0)


@dataclass(slots=True)
class Sheet:
    """What the gradebook holds for one submitted notebook."""

    marks: dict[str, Mark] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    penalty: float = 0.0

    @property
    def earned(self) -> float:
        return sum(mark.score for mark in self.marks.values())


@dataclass(slots=True)
class Entry:
    """What the gradebook holds for one submission. Times are in UTC, without a zone."""

    timestamp: datetime | None = None
    extension: timedelta | None = None
    sheets: dict[str, Sheet] = field(default_factory=dict)


@dataclass(frozen=True)
class QuestionScore:
    name: str
    score: float
    points: float
    pending: bool
    by_hand: bool


@dataclass(slots=True)
class Standing:
    student: str
    name: str = ""
    entry: Entry | None = None
    remarks: dict[str, Remarks] = field(default_factory=dict)
    problem: str = ""
    """Why the latest submission was not graded. An earlier grade may still be in `entry`."""
    lateness: str = ""
    """A sentence about the deadline, if it was missed."""

    @property
    def sheets(self) -> dict[str, Sheet]:
        return self.entry.sheets if self.entry else {}

    @property
    def status(self) -> Status:
        if self.problem:
            return Status.NOT_GRADED
        if not self.entry:
            return Status.MISSING
        if any(mark.pending for sheet in self.sheets.values() for mark in sheet.marks.values()):
            return Status.WAITING
        return Status.REPAIRED if self.repairs else Status.GRADED

    @property
    def is_final(self) -> bool:
        return self.status in (Status.GRADED, Status.REPAIRED)

    @property
    def penalty(self) -> float:
        return sum(sheet.penalty for sheet in self.sheets.values())

    @property
    def score(self) -> float | None:
        """The points so far, less any late penalty; None if nothing has been graded."""
        if not self.entry:
            return None
        return sum(sheet.earned for sheet in self.sheets.values()) - self.penalty

    @property
    def repairs(self) -> list[str]:
        return [repair for remarks in self.remarks.values() for repair in remarks.repairs]

    @property
    def flags(self) -> list[str]:
        """The reasons why this submission needs a person's attention."""
        flags = []
        if self.problem:
            kept = " The grade of the earlier submission stays." if self.entry else ""
            flags.append(f"Not graded: {self.problem}.{kept}")
        for notebook, remarks in self.remarks.items():
            marks = self.sheets[notebook].marks if notebook in self.sheets else {}
            flags += [
                reason
                for cell, reason in remarks.doubts.items()
                if reason and cell in marks and marks[cell].pending
            ]
        return list(dict.fromkeys(flags))

    @property
    def overrides(self) -> list[str]:
        """Test cells where a manual mark hides a different automatic score."""
        return [
            f"`{cell}` is marked {mark.manual:g} by hand, but its test now gives {mark.auto:g}."
            for notebook, sheet in self.sheets.items()
            for cell, mark in sheet.marks.items()
            if mark.manual is not None and mark.auto is not None and mark.manual != mark.auto
            if notebook in self.remarks and cell in self.remarks[notebook].tests
        ]

    def questions(self, template: Template) -> list[QuestionScore]:
        marks = self.sheets[template.name].marks if template.name in self.sheets else {}
        rows = []
        for name, slots in template.questions.items():
            mine = [marks.get(slot.grade_id, Mark()) for slot in slots]
            rows.append(
                QuestionScore(
                    name,
                    score=sum(mark.score for mark in mine),
                    points=sum(slot.points or 0 for slot in slots),
                    pending=any(mark.pending for mark in mine),
                    by_hand=not any(slot.is_test for slot in slots),
                )
            )
        return rows
