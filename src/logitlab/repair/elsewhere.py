"""Signs that an answer which seems blank was given somewhere else, or was never asked for."""

import ast
import re
from collections.abc import Iterator, Mapping

from logitlab.model.assignment import Role, SourceCell, Template
from logitlab.pysource.names import binds, definitions, is_stub, needs, strings_in, words_of
from logitlab.pysource.parsing import parse
from logitlab.repair.placing import Placement, real_definitions
from logitlab.repair.reading import SubmittedCell

_DOCUMENT = re.compile(
    r"(?i)\.(pdf|docx?|odt|rtf|pages|txt|md|tex|html?|png|jpe?g|heic|zip|rar|7z)$"
)
_SENTENCE = re.compile(r"(?<![^\W\d_])(?:[^\W\d_]{2,}+[,.;:]? ){6}")


def doubts_in_notebook(placement: Placement, present: set[int]) -> dict[str, str]:
    """Return the cells that a marker must look at, each with any reason to give the student.

    `present` has the index of each of the instructor's cells that the student's file held.
    """
    template, doubts = placement.template, dict[str, str]()
    for index, original in enumerate(template.cells):
        if original.role is not Role.ANSWER or index in placement.homes:
            continue
        if original.points and any(map(_has_prose, placement.extras())):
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
    """Yield functions that seem to have another name, and methods outside their class."""
    template = placement.template
    code = [cell.source for cell in placement.own if cell.kind == "code"]
    bound = set[str]().union(*map(binds, code))
    for index, original in enumerate(template.cells):
        if not original.names:
            continue
        home = placement.homes.get(index)
        source = home.source if home else ""
        for name, (stub, *_) in definitions(original.released).items():
            written = definitions(source).get(name, [])
            if written and isinstance(stub, ast.ClassDef):
                lost = _methods(stub) - _methods(written[-1])
                yield from ((original, m) for m in sorted(lost) if f"def {m}(" in source)
            elif home and name not in bound:
                if definitions(source) and not parse(source).errors and "*" not in binds(source):
                    yield original, name
            elif written or not home:
                is_answered = any(real_definitions(cell, name, template) for cell in placement.own)
                if not is_answered and _arguments(stub) in map(_arguments, _unused(placement)):
                    yield original, name


def _unused(placement: Placement) -> Iterator[ast.stmt]:
    """Yield the student's definitions that were not asked for or given, and that no answer uses."""
    originals = placement.template.cells
    answers = [cell for i, cell in placement.homes.items() if originals[i].role is Role.ANSWER]
    used = set(placement.template.answer_names)
    used.update(*(needs(cell.source) for cell in answers if cell.kind == "code"))
    used.update(*(binds(original.released) for original in originals if original.is_code))
    for source in (cell.source for cell in placement.own if cell.kind == "code"):
        for name in definitions(source).keys() - used:
            yield from (s for s in definitions(source)[name] if not is_stub(s))


def _methods(statement: ast.stmt) -> set[str]:
    return {s.name for s in getattr(statement, "body", ()) if isinstance(s, ast.FunctionDef)}


def _arguments(statement: ast.stmt) -> list[str]:
    return [a.arg for a in statement.args.args] if isinstance(statement, ast.FunctionDef) else []


def doubts_from_files(
    template: Template, blank: list[SourceCell], files: Mapping[str, bytes]
) -> dict[str, str]:
    """Return the cells whose blank answers may be in one of the student's other files."""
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
    """Return the cells with points that mark this answer or mention what it defines."""
    found = []
    for original in template.scored:
        question = template.question_of(original.grade_id)
        words = words_of(original.source if original.is_test else "")
        is_method = original.is_test and re.search(rf"def {re.escape(question)}\(", answer.released)
        is_its_own = answer.grade_id in (original.grade_id, question)
        if original.points and (is_its_own or is_method or words & set(answer.names)):
            found.append(original.grade_id)
    return found


def _has_prose(cell: SubmittedCell) -> bool:
    """Return whether a cell is text, or has a sentence in a comment, a string or a broken line."""
    if cell.kind == "markdown":
        return True
    parsed = parse(cell.source)
    texts = strings_in(s for s in parsed.body if not hasattr(s, "body"))  # Docstrings do not count.
    texts.append(" ".join(re.findall(r"(?m)^# *(.*)", cell.source)))
    if parsed.errors:
        texts.append(cell.source)
    return any(_SENTENCE.search(" ".join(text.split()) + " ") for text in texts)
