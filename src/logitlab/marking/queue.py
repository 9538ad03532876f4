"""Marking one part of an assignment: its answers in groups, and saving what markers say.

Nothing here takes the course's lock, so grading can go on meanwhile. Each save is one transaction,
which first checks that the answer and its mark are as the marker saw them.
"""

import math
import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta

from logitlab.batch.gradebook import Gradebook
from logitlab.errors import LogitlabError
from logitlab.feedback.page import PageWriter
from logitlab.files import digest
from logitlab.marking.answers import AnswerSummary, summary_of
from logitlab.marking.similarity import similar_order
from logitlab.model.assignment import Notebook
from logitlab.model.marking import Marking, Part, parts_of
from logitlab.model.results import NOT_ANSWERED
from logitlab.model.rubric import Rubric
from logitlab.store import claims
from logitlab.store.claims import Holder
from logitlab.store.database import Connection
from logitlab.store.digests import answer_digests
from logitlab.store.marks import Entry, Marks
from logitlab.store.rubrics import Adopted, read_rubric, save_rubric

FORMGRADER = "Somebody in the formgrader"
MAX_COMMENT = 10_000
_FRESH_SECONDS = 5
_CLAIMED_FOR = timedelta(minutes=2)


@dataclass
class AnswerGroup:
    """Answers that are alike and have the same mark so far, and so are marked together."""

    key: str
    """A hash that all alike answers share, even those in other groups because of their marks."""
    entries: list[Entry]

    @property
    def first(self) -> Entry:
        return self.entries[0]


class QuestionQueues:
    """The queues of one assignment. They share summaries, so a notebook is parsed only once."""

    def __init__(self, book: Gradebook) -> None:
        self.book = book
        self.parts = [part for template in book.assignment.templates for part in parts_of(template)]
        self.writer = PageWriter(book.assignment, shows_solutions=True)
        self._queues: dict[Part, QuestionQueue] = {}
        self._summaries: dict[tuple[Part, str, str], AnswerSummary] = {}

    def of(self, part: Part) -> "QuestionQueue":
        if part not in self._queues:
            self._queues[part] = QuestionQueue(self, part)
        return self._queues[part]

    def notebook(self, part: Part, entry: Entry) -> Notebook | None:
        """Load the graded notebook, or None if it has another answer, as during a regrade."""
        notebook = self.book.graded_notebook(entry.student, part.template.name)
        digests = answer_digests(part.template, notebook) if notebook else {}
        return notebook if digests.get(part.id) == entry.digests[0] else None

    def summary(self, part: Part, entry: Entry) -> AnswerSummary | None:
        key = part, entry.sheet_id, entry.digests[0]
        if key not in self._summaries and (notebook := self.notebook(part, entry)):
            digests = answer_digests(part.template, notebook)
            for other in self.parts:
                if other is part or (other.template is part.template and not other.is_tested):
                    self._summaries[other, entry.sheet_id, digests[other.id]] = summary_of(
                        other, notebook
                    )
        return self._summaries.get(key)


class QuestionQueue:
    def __init__(self, queues: QuestionQueues, part: Part) -> None:
        self.queues, self.part, self.database = queues, part, queues.book.database
        with self.database.reading() as db:
            self.marks = Marks(db, queues.book.id, queues.book.outline, part)
        self._entries: dict[str, Entry] = {}
        self._read_at = -math.inf
        self._keys: dict[tuple[object, ...], str] = {}
        self._places: dict[str, int] = {}

    def rubric(self, db: Connection) -> Rubric:
        adopted = read_rubric(db, self.marks.cell_id)
        return adopted.rubric if adopted else self.part.written_rubric

    def read(self, db: Connection, sheet_ids: Collection[str] | None = None) -> dict[str, Entry]:
        found = self.marks.read(db, self.rubric(db), sheet_ids)
        if sheet_ids is None:
            self._entries, self._read_at = dict(found), time.monotonic()
        self._entries.update(found)
        return found

    def groups(self, is_fresh: bool = False) -> list[AnswerGroup]:
        """Return every group, similar ones together. The marks may be a few seconds old."""
        if is_fresh or time.monotonic() - self._read_at > _FRESH_SECONDS:
            with self.database.reading() as db:
                self.read(db)
        groups = self.grouped(e for e in self._entries.values() if self._needs_a_look(e))
        if self.part.is_tested:
            return sorted(groups, key=lambda p: (not p.first.is_doubted, -len(p.entries), p.key))
        if any(group.key not in self._places for group in groups):
            texts = {p.key: self.text(p.first) for p in sorted(groups, key=lambda group: group.key)}
            keys = list(texts)
            order = similar_order(list(texts.values()))
            self._places = {keys[position]: place for place, position in enumerate(order)}
        return sorted(groups, key=lambda group: self._places[group.key])

    def grouped(self, entries: Iterable[Entry]) -> list[AnswerGroup]:
        groups: dict[tuple[str, Marking, bool], AnswerGroup] = {}
        for entry in entries:
            if key := self.key(entry):
                sameness = key, entry.marking, entry.is_pending
                groups.setdefault(sameness, AnswerGroup(key, [])).entries.append(entry)
        return list(groups.values())

    def text(self, entry: Entry) -> str:
        summary = self.queues.summary(self.part, entry)
        return summary.text if summary else ""

    def key(self, entry: Entry) -> str:
        """Return the key of the answer's group, or "" if its notebook cannot be read just now."""
        version = entry.version
        causes = [finding.mistake or finding.behaviour for finding in entry.findings]
        known = entry.sheet_id, version, entry.is_doubted, *causes
        if known not in self._keys:
            if entry.is_doubted or self.part.cells[0].is_task:
                likeness = [entry.sheet_id, version]
            elif self.part.is_tested and causes and all(causes):
                likeness = [*causes, repr([mark.auto for mark in entry.marks])]
            elif summary := self.queues.summary(self.part, entry):
                likeness = [summary.likeness, repr([mark.auto for mark in entry.marks])]
            else:
                return ""
            self._keys[known] = digest(self.part.template.name, self.part.id, *likeness)[:12]
        return self._keys[known]

    def _needs_a_look(self, entry: Entry) -> bool:
        if entry.is_pending or entry.marking != Marking() or not self.part.is_tested:
            return True
        is_blank = [finding.mistake for finding in entry.findings] == [NOT_ANSWERED]
        return entry.automatic < self.part.points and not is_blank

    def is_to_do(self, entry: Entry, flagged: bool = False) -> bool:
        """Whether the answer belongs in the ordinary queue or, if `flagged`, the instructor's."""
        if flagged or entry.marking.flag:
            return flagged and bool(entry.marking.flag)
        return entry.is_pending or (self.part.is_tested and not entry.marking.is_marked)

    def claim(
        self,
        holder: Holder,
        held: list[str],
        passed: Collection[str],
        after: str,
        count: int,
        flagged: bool,
    ) -> list[AnswerGroup]:
        """Claim more groups for a marker, who keeps those `held` and wants none `passed`."""
        for is_fresh in (False, True):
            groups = self.groups(is_fresh)
            with self.database.writing() as db:
                claimed = claims.read_claims(db, self.marks.cell_id)
                taken = {key for key, other in claimed.items() if other.id != holder.id}
                start = next((n for n, group in enumerate(groups) if group.key == after), 0)
                unwanted = {*held, *passed, *taken}
                free = [
                    group
                    for group in groups[start:] + groups[:start]
                    if self.is_to_do(group.first, flagged) and group.key not in unwanted
                ]
                # A newcomer starts far from the others, so that each has a run of similar answers.
                if taken and not after:
                    free = free[len(free) // 2 :]
                sheet_ids = [entry.sheet_id for group in free[:count] for entry in group.entries]
                entries = self.read(db, sheet_ids)
                in_order = [entries[sheet_id] for sheet_id in sheet_ids if sheet_id in entries]
                chosen = self.grouped(entry for entry in in_order if self.is_to_do(entry, flagged))
                keys = [*held, *(group.key for group in chosen)]
                claims.claim(db, self.marks.cell_id, holder, keys, _CLAIMED_FOR)
            if chosen or held or not count:
                break
        return chosen

    def require_fit(self, marking: Marking, rubric: Rubric) -> None:
        score, points = marking.score(rubric, self.part.points), self.part.points
        if not (math.isfinite(score + marking.extra) and 0 <= score <= points):
            raise LogitlabError(f"{score:g} is not between 0 and {points:g}")
        if max(len(marking.comment), len(marking.flag)) > MAX_COMMENT:
            raise LogitlabError(f"a comment may have at most {MAX_COMMENT:,} characters")
        if marking.comment and not self.part.answer_cell:
            raise LogitlabError("nbgrader has no place for a comment on this test")

    def save(
        self, db: Connection, seen: Mapping[str, str], before: Marking, after: Marking, who: str
    ) -> dict[str, str]:
        """Mark each answer that is still as the marker saw it. Return why any other was not."""
        self.marks.hold(db, seen)
        rubric, entries = self.adopt(db), self.read(db, seen)
        if set(after.items or ()) - {item.id for item in rubric.items}:
            return dict.fromkeys(seen, "An item that you ticked has been taken out of the rubric.")
        before, after = before.under(rubric), _tidied(after).under(rubric)
        try:
            self.require_fit(after, rubric)
        except LogitlabError as error:
            return dict.fromkeys(seen, f"The mark does not fit: {error}.")
        refused = {}
        for sheet_id, version in seen.items():
            entry = entries.get(sheet_id)
            if entry is None or entry.version != version:
                refused[sheet_id] = (
                    "The answer, or its test's result, has changed since you saw it."
                )
                continue
            would_settle = after.is_marked and entry.is_pending and not after.flag
            if entry.marking == after and not would_settle:
                continue  # It was sent twice, as after a network cut.
            if entry.marking != before:
                refused[sheet_id] = f"{self.author(entry)} has changed its mark since you saw it."
            else:
                self.marks.write(db, entry, after, rubric, who)
        self.read(db, seen)
        return refused

    def adopt(self, db: Connection) -> Rubric:
        """Return the rubric, and copy it into the gradebook, which owns it from the first mark."""
        rubric = self.rubric(db)
        if rubric.items and read_rubric(db, self.marks.cell_id) is None:
            save_rubric(db, self.marks.cell_id, Adopted(rubric, rubric.version))
        return rubric

    def author(self, entry: Entry) -> str:
        record = entry.record
        if record is None or record.manual != entry.marks[0].manual:
            return FORMGRADER
        return record.who if record.marking.comment == entry.marking.comment else FORMGRADER


def _tidied(marking: Marking) -> Marking:
    comment, flag = (
        text.replace("\0", "").encode(errors="replace").decode().strip()
        for text in (marking.comment, marking.flag)
    )
    return replace(marking, comment=comment, flag=flag)
