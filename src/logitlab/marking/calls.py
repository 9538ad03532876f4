"""What the screen's script asks of the server. Each class is one request, with its answer."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from logitlab.feedback import markup
from logitlab.lms.times import show_time
from logitlab.marking import rubric_changes
from logitlab.marking.pages import group_html
from logitlab.marking.queue import FORMGRADER, AnswerGroup, QuestionQueue
from logitlab.model.marking import Marking
from logitlab.model.rubric import Item, Rubric
from logitlab.store import claims, people
from logitlab.store.claims import Holder
from logitlab.store.database import Connection
from logitlab.store.marks import Entry

_MAX_CLAIMED, _MAX_FOUND, _MAX_COMMENTS = 10, 200, 50


@dataclass
class Call:
    who: str = ""
    page: str = ""
    """The id of the open page, which holds the claims on the answers that it shows."""
    names: bool = False

    def answer(self, queue: QuestionQueue) -> dict[str, Any]:
        raise NotImplementedError

    def _state(self, queue: QuestionQueue, shown: list[AnswerGroup]) -> dict[str, Any]:
        groups = queue.groups()
        with queue.database.reading() as db:
            rubric, claimed = queue.rubric(db), claims.read_claims(db, queue.marks.cell_id)
            described = [self._described(queue, db, group, groups) for group in shown]
            newer = rubric_changes.newer_source_rubric(queue, db)
        left = [group for group in groups if queue.is_to_do(group.first)]
        holders = (claimed[group.key] for group in left if group.key in claimed)
        comments = Counter(group.first.marking.comment for group in groups)
        return {
            "groups": described,
            "items": [
                vars(item) | {"html": str(markup.comment(item.text))} for item in rubric.items
            ],
            "version": rubric.version,
            "newer": newer and newer.items,
            "comments": [text for text, _ in comments.most_common(_MAX_COMMENTS) if text],
            "total": sum(len(group.entries) for group in groups),
            "left": sum(len(group.entries) for group in left),
            "flagged": sum(len(group.entries) for group in groups if group.first.marking.flag),
            "others": sorted({holder.name for holder in holders if holder.id != self.page}),
        }

    def _described(
        self, queue: QuestionQueue, db: Connection, group: AnswerGroup, groups: list[AnswerGroup]
    ) -> dict[str, Any]:
        first, zone = group.first, queue.queues.book.policy.timezone
        offer, note = _offer(queue, db, group, groups)
        history = [
            f"{who} {what} · {show_time(when, zone)}"
            for who, when, what in queue.marks.history(db, first.sheet_id)[:3]
        ]
        if first.marking.is_marked and queue.author(first) == FORMGRADER:
            history.insert(0, f"{FORMGRADER} gave the present mark or comment.")
        return {
            "key": group.key,
            "seen": {entry.sheet_id: entry.version for entry in group.entries},
            "marking": first.marking,
            "offer": offer,
            "note": note,
            "automatic": first.automatic,
            "html": group_html(queue, group),
            "students": self._students(db, group.entries),
            "history": history,
        }

    def _students(self, db: Connection, entries: list[Entry]) -> list[str]:
        """Name the students only if the marker asked, so that hidden names stay on the server."""
        if not self.names:
            return []
        names = people.read_names(db, entries[0].student if len(entries) == 1 else None)
        return [f"{names.get(entry.student, '')} {entry.student}".strip() for entry in entries]


def _offer(
    queue: QuestionQueue, db: Connection, group: AnswerGroup, groups: list[AnswerGroup]
) -> tuple[Marking | None, str]:
    """Return a mark to fill in for the marker to confirm, and the reason for offering it."""
    first, now = group.first, group.first.marking
    if now.flag:
        return None, ""
    if first.is_pending and first.record and first.record.marking.is_marked:
        old = first.record.marking
        has_lost = not now.is_marked or (old.comment and not now.comment)
        return (old, "This is what it had before.") if has_lost else (None, "")
    if now.is_marked:
        return None, ""
    if queue.part.cells[0].is_task and (earlier := queue.marks.earlier(db, first.sheet_id)):
        return earlier, "Something in the notebook has changed. This is the earlier mark."
    for other in groups:
        if other.key == group.key and other.first.marking.is_marked:
            return other.first.marking, "An equal answer has this mark."
    return None, ""


@dataclass
class Claim(Call):
    """Claim more answers to mark. A count of 0 only renews or ends the claims on those `held`."""

    held: list[str] = field(default_factory=list)
    passed: list[str] = field(default_factory=list)
    after: str = ""
    count: int = 0
    flagged: bool = False

    def answer(self, queue: QuestionQueue) -> dict[str, Any]:
        holder, count = Holder(self.page, self.who), min(self.count, _MAX_CLAIMED)
        groups = queue.claim(holder, self.held, self.passed, self.after, count, self.flagged)
        return self._state(queue, groups)


@dataclass
class Show(Call):
    """Fetch these answers as they are now, or one student's answer with all that are like it."""

    sheet_ids: list[str] = field(default_factory=list)
    student: str = ""
    apart: bool = False

    def answer(self, queue: QuestionQueue) -> dict[str, Any]:
        with queue.database.reading() as db:
            entries = list(queue.read(db, None if self.student else self.sheet_ids).values())
        if self.apart:
            groups = [group for entry in entries for group in queue.grouped([entry])]
        else:
            groups = queue.grouped(entries)
        if self.student:
            groups = [g for g in groups if any(e.student == self.student for e in g.entries)]
        return self._state(queue, groups)


@dataclass
class Save(Call):
    seen: dict[str, str] = field(default_factory=dict)
    before: Marking = field(default_factory=Marking)
    after: Marking = field(default_factory=Marking)

    def answer(self, queue: QuestionQueue) -> dict[str, Any]:
        with queue.database.writing() as db:
            refused = queue.save(db, self.seen, self.before, self.after, self.who)
        return self._state(queue, []) | {"refused": refused}


@dataclass
class Find(Call):
    """Search the answers by their text, status, comment, flag, mistake, student or marker."""

    text: str = ""

    def answer(self, queue: QuestionQueue) -> dict[str, Any]:
        words, found = self.text.casefold().split(), []
        groups = queue.groups(is_fresh=not words)
        with queue.database.reading() as db:
            rubric, names = queue.rubric(db), people.read_names(db)
            for group in groups:
                marking, text = group.first.marking, queue.text(group.first)
                status = _status(queue, group.first, rubric)
                causes = [finding.mistake for finding in group.first.findings]
                facts = [text, status, marking.comment, marking.flag, *causes]
                facts += [f"{e.student} {names.get(e.student, '')}" for e in group.entries]
                facts += [group.first.record.who] if group.first.record else []
                if all(word in " ".join(facts).casefold() for word in words):
                    label = " ".join([*causes, *text[:300].split()])[:200]
                    sheet_ids = [entry.sheet_id for entry in group.entries]
                    found.append({"sheet_ids": sheet_ids, "status": status, "text": label})
        return {"found": found[:_MAX_FOUND], "count": len(found)}


def _status(queue: QuestionQueue, entry: Entry, rubric: Rubric) -> str:
    if entry.marking.flag:
        return "flagged"
    if entry.marking.is_marked:
        return markup.number(entry.marking.score(rubric, queue.part.points))
    return "unmarked" if queue.is_to_do(entry) else "blank"


@dataclass
class ChangeRubric(Call):
    """Preview a new rubric, or save it if `preview` is the hash of the effect that it has now."""

    items: list[Item] = field(default_factory=list)
    version: str = ""
    preview: str = ""

    def answer(self, queue: QuestionQueue) -> dict[str, Any]:
        new = Rubric(tuple(self.items))
        with queue.database.writing() as db:
            effect = rubric_changes.effect_of(queue, db, self.version, new)
            moves: dict[str, list[Entry]] = {}
            for entry, score in effect.changed:
                move = f"{markup.number(entry.marks[0].manual or 0)} → {markup.number(score)}"
                moves.setdefault(move, []).append(entry)
            listed = [
                {"move": move, "count": len(entries), "students": self._students(db, entries)}
                for move, entries in sorted(moves.items())
            ]
            is_saved = self.preview == effect.digest
            if is_saved:
                rubric_changes.change_rubric(queue, db, new, effect, self.who)
        facts = {"saved": is_saved, "preview": effect.digest, "moves": listed}
        return self._state(queue, []) | facts | {"marked_before": effect.marked_before}


CALLS: dict[str, type[Call]] = {
    "claim": Claim,
    "show": Show,
    "save": Save,
    "find": Find,
    "rubric": ChangeRubric,
}
