"""What the screen's script asks of the server. Each class is one request, with its answer."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from logitlab.feedback import markup
from logitlab.lms.times import show_time
from logitlab.marking import rubric_changes
from logitlab.marking.pages import pile_html
from logitlab.marking.queue import FORMGRADER, AnswerGroup, QuestionQueue
from logitlab.model.marking import Marking
from logitlab.model.rubric import Item, Rubric
from logitlab.store import claims, people
from logitlab.store.claims import Borrower
from logitlab.store.database import Connection
from logitlab.store.marks import Entry

_MAX_DEALT, _MAX_FOUND, _MAX_COMMENTS = 10, 200, 50


@dataclass
class Call:
    who: str = ""
    page: str = ""
    """An id for the open page, which holds the answers that it has been dealt."""
    names: bool = False

    def answer(self, desk: QuestionQueue) -> dict[str, Any]:
        raise NotImplementedError

    def _state(self, desk: QuestionQueue, shown: list[AnswerGroup]) -> dict[str, Any]:
        piles = desk.piles()
        with desk.database.reading() as db:
            rubric, lent = desk.rubric(db), claims.read_loans(db, desk.marks.cell_id)
            described = [self._described(desk, db, pile, piles) for pile in shown]
            newer = rubric_changes.notebooks_version(desk, db)
        left = [pile for pile in piles if desk.is_to_do(pile.first)]
        holders = (lent[pile.key] for pile in left if pile.key in lent)
        comments = Counter(pile.first.marking.comment for pile in piles)
        return {
            "piles": described,
            "items": [
                vars(item) | {"html": str(markup.comment(item.text))} for item in rubric.items
            ],
            "version": rubric.version,
            "newer": newer and newer.items,
            "comments": [text for text, _ in comments.most_common(_MAX_COMMENTS) if text],
            "total": sum(len(pile.entries) for pile in piles),
            "left": sum(len(pile.entries) for pile in left),
            "flagged": sum(len(pile.entries) for pile in piles if pile.first.marking.flag),
            "others": sorted({holder.name for holder in holders if holder.id != self.page}),
        }

    def _described(
        self, desk: QuestionQueue, db: Connection, pile: AnswerGroup, piles: list[AnswerGroup]
    ) -> dict[str, Any]:
        first, zone = pile.first, desk.desks.book.policy.timezone
        changes = desk.marks.history(db, first.sheet)[:3]
        offer, note = _offer(desk, db, pile, piles)
        history = [f"{c.who} {c.what} · {show_time(c.when, zone)}" for c in changes]
        if first.marking.is_marked and desk.author(first) == FORMGRADER:
            history.insert(0, f"{FORMGRADER} gave the present mark or comment.")
        return {
            "key": pile.key,
            "seen": {entry.sheet: entry.version for entry in pile.entries},
            "marking": first.marking,
            "offer": offer,
            "note": note,
            "automatic": first.automatic,
            "html": pile_html(desk, pile),
            "students": self._students(db, pile.entries),
            "history": history,
        }

    def _students(self, db: Connection, entries: list[Entry]) -> list[str]:
        """Hidden names never leave the server."""
        if not self.names:
            return []
        names = people.read_names(db, entries[0].student if len(entries) == 1 else None)
        return [f"{names.get(entry.student, '')} {entry.student}".strip() for entry in entries]


def _offer(
    desk: QuestionQueue, db: Connection, pile: AnswerGroup, piles: list[AnswerGroup]
) -> tuple[Marking | None, str]:
    """What to fill in for the marker to confirm, and why."""
    first, now = pile.first, pile.first.marking
    if now.flag:
        return None, ""
    if first.is_pending and first.record and (old := first.record.marking).is_marked:
        has_lost = not now.is_marked or (old.comment and not now.comment)
        return (old, "This is what it had before.") if has_lost else (None, "")
    if now.is_marked:
        return None, ""
    if desk.part.cells[0].is_task and (earlier := desk.marks.earlier(db, first.sheet)):
        return earlier, "Something in the notebook has changed. This is the earlier mark."
    twins = (p.first.marking for p in piles if p.key == pile.key and p.first.marking.is_marked)
    return next(((twin, "An equal answer has this mark.") for twin in twins), (None, ""))


@dataclass
class Deal(Call):
    """More answers to mark. With a count of 0 it only renews, or ends, the hold on those `held`."""

    held: list[str] = field(default_factory=list)
    passed: list[str] = field(default_factory=list)
    after: str = ""
    count: int = 0
    flagged: bool = False

    def answer(self, desk: QuestionQueue) -> dict[str, Any]:
        to, count = Borrower(self.page, self.who), min(self.count, _MAX_DEALT)
        return self._state(
            desk, desk.deal(to, self.held, self.passed, self.after, count, self.flagged)
        )


@dataclass
class Show(Call):
    """These answers as they are now, or one student's with all that are like it."""

    sheets: list[str] = field(default_factory=list)
    student: str = ""
    apart: bool = False

    def answer(self, desk: QuestionQueue) -> dict[str, Any]:
        with desk.database.reading() as db:
            entries = list(desk.read(db, None if self.student else self.sheets).values())
        piles = [p for e in entries for p in desk.piled([e])] if self.apart else desk.piled(entries)
        if self.student:
            piles = [p for p in piles if any(entry.student == self.student for entry in p.entries)]
        return self._state(desk, piles)


@dataclass
class Save(Call):
    seen: dict[str, str] = field(default_factory=dict)
    before: Marking = field(default_factory=Marking)
    after: Marking = field(default_factory=Marking)

    def answer(self, desk: QuestionQueue) -> dict[str, Any]:
        with desk.database.writing() as db:
            refused = desk.save(db, self.seen, self.before, self.after, self.who)
        return self._state(desk, []) | {"refused": refused}


@dataclass
class Find(Call):
    """By the words of the answer, of its comment, flag or mistake, or by its student or marker."""

    text: str = ""

    def answer(self, desk: QuestionQueue) -> dict[str, Any]:
        words, found = self.text.casefold().split(), []
        piles = desk.piles(is_fresh=not words)
        with desk.database.reading() as db:
            rubric, names = desk.rubric(db), people.read_names(db)
            for pile in piles:
                marking, text = pile.first.marking, desk.text(pile.first)
                score = markup.number(marking.score(rubric, desk.part.points))
                status = "flagged" if marking.flag else score if marking.is_marked else "unmarked"
                status = (
                    "blank" if status == "unmarked" and not desk.is_to_do(pile.first) else status
                )
                causes = [finding.mistake for finding in pile.first.findings]
                facts = [text, status, marking.comment, marking.flag, *causes]
                facts += [f"{e.student} {names.get(e.student, '')}" for e in pile.entries]
                facts += [pile.first.record.who] if pile.first.record else []
                if all(word in " ".join(facts).casefold() for word in words):
                    label = " ".join([*causes, *text[:300].split()])[:200]
                    found.append(
                        {"sheets": [e.sheet for e in pile.entries], "status": status, "text": label}
                    )
        return {"found": found[:_MAX_FOUND], "count": len(found)}


@dataclass
class ChangeRubric(Call):
    """It is saved only if it comes with the seal of its present effect."""

    items: list[Item] = field(default_factory=list)
    version: str = ""
    seal: str = ""

    def answer(self, desk: QuestionQueue) -> dict[str, Any]:
        new = Rubric(tuple(self.items))
        with desk.database.writing() as db:
            effect = rubric_changes.effect_of(desk, db, self.version, new)
            moves: dict[str, list[Entry]] = {}
            for entry, score in effect.changed:
                move = f"{markup.number(entry.marks[0].manual or 0)} → {markup.number(score)}"
                moves.setdefault(move, []).append(entry)
            listed = [
                {"move": m, "count": len(e), "students": self._students(db, e)}
                for m, e in sorted(moves.items())
            ]
            if is_saved := self.seal == effect.seal:
                rubric_changes.change_rubric(desk, db, new, effect, self.who)
        facts = {"saved": is_saved, "seal": effect.seal, "moves": listed, "unaware": effect.unaware}
        return self._state(desk, []) | facts


CALLS: dict[str, type[Call]] = {
    "deal": Deal,
    "show": Show,
    "save": Save,
    "find": Find,
    "rubric": ChangeRubric,
}
