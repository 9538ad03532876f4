"""Signs that an answer which seems blank was given somewhere else, or was never asked for."""

import ast
import re
from collections.abc import Iterator, Mapping

from logitlab.model.assignment import Role, Slot, Template
from logitlab.repair.placing import Placement
from logitlab.repair.reading import Piece
from logitlab.sandbox.statements import parse

_DOCUMENT = re.compile(
    r"(?i)\.(pdf|docx?|odt|rtf|pages|txt|md|tex|html?|png|jpe?g|heic|zip|rar|7z)$"
)
_SENTENCE = re.compile(r"(?:[^\W\d_]{2,}[,.;:]? ){6}")


def doubts_in_notebook(placement: Placement, present: set[int]) -> dict[str, str]:
    """`present` has the position of each slot that the student's file had a cell for."""
    template, doubts = placement.template, dict[str, str]()
    has_stray_text = any(map(_has_prose, placement.extras()))
    for index, slot in _blank_answers(placement):
        if has_stray_text and slot.points:
            doubts[slot.grade_id] = ""
        if slot.added_late and index not in present:
            reason = f"`{slot.grade_id}` was added after this copy was made, so a marker decides."
            doubts |= dict.fromkeys(depending_on(template, slot), reason)
    return doubts


def doubts_from_files(
    template: Template, blank: list[Slot], files: Mapping[str, bytes]
) -> dict[str, str]:
    """`files` are the student's own, other than notebooks."""
    doubts: dict[str, str] = {}
    is_all_blank = len(blank) == len(template.key)
    for slot in blank:
        words = "|".join(map(re.escape, slot.names))
        defines = re.compile(rf"(?m)^(?:def |class )?(?:{words})\b *[(:=]".encode())
        for name, content in files.items():
            is_document = _DOCUMENT.search(name) and (slot.points or is_all_blank)
            if is_document or (words and defines.search(content)):
                reason = f"Some answers are blank, and may be in {name}. A marker will look."
                doubts |= dict.fromkeys(depending_on(template, slot), reason)
    return doubts


def depending_on(template: Template, answer: Slot) -> list[str]:
    """The cells with points that mark this answer or mention what it defines."""
    found = []
    for slot in template.scored:
        question = template.question_of(slot.grade_id)
        words = set(re.findall(r"\w+", slot.cell["source"])) if slot.is_test else set()
        is_method = slot.is_test and re.search(rf"def {re.escape(question)}\(", answer.released)
        is_its_own = answer.grade_id in (slot.grade_id, question)
        if slot.points and (is_its_own or is_method or words & set(answer.names)):
            found.append(slot.grade_id)
    return found


def _blank_answers(placement: Placement) -> Iterator[tuple[int, Slot]]:
    for index, slot in enumerate(placement.template.slots):
        if slot.role is Role.ANSWER and index not in placement.homes:
            yield index, slot


def _has_prose(piece: Piece) -> bool:
    """In code, that is a sentence in a comment or in any string but a docstring."""
    if piece.kind == "markdown":
        return True
    statements = (s for s in parse(piece.source).body if not hasattr(s, "body"))
    nodes = (node for statement in statements for node in ast.walk(statement))
    texts = [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    texts.append(" ".join(re.findall(r"(?m)^# *(.*)", piece.source)))
    texts += [piece.source] if parse(piece.source).errors else []
    return any(_SENTENCE.search(" ".join(text.split()) + " ") for text in texts)
