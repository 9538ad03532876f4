"""Changing a rubric while marking. The change applies to everyone, once it has been shown."""

import math
from dataclasses import dataclass

from logitlab.errors import LogitlabError
from logitlab.files import digest
from logitlab.marking.queue import MAX_COMMENT, QuestionQueue
from logitlab.model.rubric import Item, Rubric
from logitlab.store.database import Connection
from logitlab.store.marks import Entry
from logitlab.store.rubrics import Adopted, read_rubric, save_rubric

MAX_ITEMS = 26


@dataclass
class Effect:
    changed: list[tuple[Entry, float]]
    """Each answer whose score changes, with the new one."""
    marked_before: int
    """How many answers were marked before an item that is now being added."""
    digest: str
    """A hash of the effect. The marker sends it back to confirm the change that they saw."""


def effect_of(queue: QuestionQueue, db: Connection, version: str, new: Rubric) -> Effect:
    """Work out what a new rubric would change. `version` is that of the rubric that was edited."""
    old, points = queue.rubric(db), queue.part.points
    if old.version != version:
        raise LogitlabError("Somebody else has changed the rubric. Close this and open it again.")
    _require_sound(new)
    marked = [entry for entry in queue.read(db).values() if entry.marking.is_marked]
    ticked = [entry for entry in marked if entry.marking.items is not None]
    scores = [(e, min(max(e.marking.score(new, points), 0), points)) for e in ticked]
    changed = [(entry, score) for entry, score in scores if score != entry.marks[0].manual]
    has_new = {item.id for item in new.items} - {item.id for item in old.items}
    moves = sorted(f"{entry.sheet_id} {score}" for entry, score in changed)
    return Effect(changed, len(ticked) if has_new else 0, digest(version, new.version, *moves))


def change_rubric(
    queue: QuestionQueue, db: Connection, new: Rubric, effect: Effect, who: str
) -> None:
    save_rubric(db, queue.marks.cell_id, Adopted(new, queue.part.written_rubric.version))
    queue.marks.log(db, None, who, "; ".join(f"{item.points:+g} {item.text}" for item in new.items))
    changed = {entry.sheet_id for entry, _ in effect.changed}
    for entry in queue.read(db).values():
        if entry.sheet_id in changed or entry.marking != entry.marking.under(new):
            queue.marks.write(
                db, entry, entry.marking.under(new), new, f"{who}, through the rubric"
            )
    queue.read(db)


def newer_source_rubric(queue: QuestionQueue, db: Connection) -> Rubric | None:
    """The source notebook's rubric, if it has changed since marking began, with the ids in use."""
    adopted, written = read_rubric(db, queue.marks.cell_id), queue.part.written_rubric
    if adopted is None or written.version in (adopted.written, adopted.rubric.version):
        return None
    old = adopted.rubric.items
    by_text = {item.text: item.id for item in old}
    texts = {item.text for item in written.items}
    items = []
    for place, item in enumerate(written.items):
        is_reworded = len(old) == len(written.items) and old[place].text not in texts
        fallback = old[place].id if is_reworded else f"{item.id}-{written.version}"
        items.append(Item(by_text.pop(item.text, fallback), item.points, item.text))
    return Rubric(tuple(items))


def _require_sound(rubric: Rubric) -> None:
    items = rubric.items
    if len(items) > MAX_ITEMS or len({item.id for item in items}) < len(items):
        raise LogitlabError(f"A rubric may have at most {MAX_ITEMS} different items.")
    for item in items:
        if not (0 < len(item.text.strip()) <= MAX_COMMENT and math.isfinite(item.points)):
            raise LogitlabError("Each item needs its points and a few words.")
