"""Which answers each of a notebook's tests reads, going by the instructor's own code."""

import ast

from logitlab.model.assignment import Role, SourceCell, Template
from logitlab.pysource.names import assigned, definitions, words_of
from logitlab.pysource.parsing import bound_names, parse


def answers_read(template: Template, through_answers: bool = False) -> dict[str, frozenset[str]]:
    """Return, for each test with points, the answers that it or the given code behind it names.

    With `through_answers`, a test also reads whatever the key's version of those answers names.
    """
    code = [cell for cell in template.cells if cell.is_code]
    answers = [cell for cell in code if cell.role is Role.ANSWER]
    names = frozenset(template.answer_names).union(*(assigned(cell.key) for cell in answers))
    named_by: dict[str, set[str]] = {}
    found = {}
    for cell in code:
        if cell.is_test and cell.points:
            reached = _reached(set(words_of(cell.source)), named_by)
            found[cell.grade_id] = names & reached or frozenset(template.answer_names)
        _note_names(cell, named_by, through_answers)
    return found


def _note_names(cell: SourceCell, named_by: dict[str, set[str]], through_answers: bool) -> None:
    """Note what each name that the cell sets leads to. An answer's method leads to its class."""
    for statement in parse(cell.key).body:
        is_followed = through_answers or cell.role is not Role.ANSWER
        for name in bound_names(statement):
            words = set(words_of(ast.unparse(statement))) if is_followed else set()
            named_by[name] = named_by.get(name, set()) | words if is_followed else words
    for name, statements in definitions(cell.key).items() if cell.role is Role.ANSWER else ():
        if isinstance(statements[-1], ast.ClassDef):
            for method in statements[-1].body:
                named_by.setdefault(getattr(method, "name", name), set()).add(name)


def _reached(words: set[str], named_by: dict[str, set[str]]) -> set[str]:
    pending = list(words)
    while pending:
        new = named_by.get(pending.pop(), set()) - words
        words |= new
        pending += new
    return words
