"""Signs that an answer which seems blank was given somewhere else, or was never asked for."""

import ast
import re
from collections.abc import Iterator, Mapping

from logitlab.model.assignment import Role, SourceCell, Template
from logitlab.pysource.names import binds, definitions, is_stub, needs
from logitlab.pysource.parsing import parse
from logitlab.repair.placing import Placement, real_definitions
from logitlab.repair.reading import SubmittedCell

_DOCUMENT = re.compile(
    r"(?i)\.(pdf|docx?|odt|rtf|pages|txt|md|tex|html?|png|jpe?g|heic|zip|rar|7z)$"
)
_SENTENCE = re.compile(r"(?:[^\W\d_]{2,}[,.;:]? ){6}")


def doubts_in_notebook(placement: Placement, present: set[int]) -> dict[str, str]:
    """`present` has the position of each slot that the student's file had a cell for."""
    template, doubts = placement.template, dict[str, str]()
    has_stray_text = any(map(_has_prose, placement.extras()))
    for index, original in _blank_answers(placement):
        if has_stray_text and original.points:
            doubts[original.grade_id] = ""
        if original.added_late and index not in present:
            reason = (
                f"`{original.grade_id}` was added after this copy was made, so a marker decides."
            )
            doubts |= dict.fromkeys(depending_on(template, original), reason)
    for original, name in _misplaced(placement):
        reason = f"`{name}` is not defined as the task asks, but may be there. A marker will look."
        tests = [s.grade_id for s in template.questions.get(name, ()) if s.points]
        doubts |= dict.fromkeys(tests or depending_on(template, original), reason)
    return doubts


def _misplaced(placement: Placement) -> Iterator[tuple[SourceCell, str]]:
    """Functions that seem to be written under another name, and methods outside their class."""
    template = placement.template
    code = [cell.source for cell in placement.own if cell.kind == "code"]
    answered = [
        p.source for i, p in placement.homes.items() if template.cells[i].role is Role.ANSWER
    ]
    in_use = set(template.answer_names).union(*map(needs, answered))
    in_use.update(*(binds(original.released) for original in template.cells if original.is_code))
    spare = [
        s
        for text in code
        for n, found in definitions(text).items()
        if n not in in_use
        for s in found
    ]
    for index, original in enumerate(template.cells):
        home = placement.homes.get(index)
        for name, (stub, *_) in definitions(original.released).items() if original.names else ():
            written = definitions(home.source).get(name, []) if home else []
            if written and isinstance(stub, ast.ClassDef) and home:
                lost = _methods(stub) - _methods(written[-1])
                yield from ((original, m) for m in sorted(lost) if f"def {m}(" in home.source)
            elif home and not any(name in binds(text) for text in code):
                if parse(home.source).errors or "*" in binds(home.source):
                    continue
                if definitions(home.source):
                    yield original, name
            elif (
                not any(real_definitions(p, name, template) for p in placement.own)
                and not (home and not written)
                and any(_arguments(s) == _arguments(stub) and not is_stub(s) for s in spare)
            ):
                yield original, name


def _methods(statement: ast.stmt) -> set[str]:
    return {s.name for s in getattr(statement, "body", ()) if isinstance(s, ast.FunctionDef)}


def _arguments(statement: ast.stmt) -> list[str]:
    return [a.arg for a in statement.args.args] if isinstance(statement, ast.FunctionDef) else []


def doubts_from_files(
    template: Template, blank: list[SourceCell], files: Mapping[str, bytes]
) -> dict[str, str]:
    """`files` are the student's own, other than notebooks."""
    doubts: dict[str, str] = {}
    is_all_blank = len(blank) == len(template.key)
    for original in blank:
        words = "|".join(map(re.escape, original.names))
        defines = re.compile(rf"(?m)^(?:def |class )?(?:{words})\b *[(:=]".encode())
        for name, content in files.items():
            is_document = _DOCUMENT.search(name) and (original.points or is_all_blank)
            if is_document or (words and defines.search(content)):
                reason = f"Some answers are blank, and may be in {name}. A marker will look."
                doubts |= dict.fromkeys(depending_on(template, original), reason)
    return doubts


def depending_on(template: Template, answer: SourceCell) -> list[str]:
    """The cells with points that mark this answer or mention what it defines."""
    found = []
    for original in template.scored:
        question = template.question_of(original.grade_id)
        words = set(re.findall(r"\w+", original.source)) if original.is_test else set()
        is_method = original.is_test and re.search(rf"def {re.escape(question)}\(", answer.released)
        is_its_own = answer.grade_id in (original.grade_id, question)
        if original.points and (is_its_own or is_method or words & set(answer.names)):
            found.append(original.grade_id)
    return found


def _blank_answers(placement: Placement) -> Iterator[tuple[int, SourceCell]]:
    for index, original in enumerate(placement.template.cells):
        if original.role is Role.ANSWER and index not in placement.homes:
            yield index, original


def _has_prose(cell: SubmittedCell) -> bool:
    """In code, that is a sentence in a comment or in any string but a docstring."""
    if cell.kind == "markdown":
        return True
    statements = (s for s in parse(cell.source).body if not hasattr(s, "body"))
    nodes = (node for statement in statements for node in ast.walk(statement))
    texts = [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    texts.append(" ".join(re.findall(r"(?m)^# *(.*)", cell.source)))
    texts += [cell.source] if parse(cell.source).errors else []
    return any(_SENTENCE.search(" ".join(text.split()) + " ") for text in texts)
