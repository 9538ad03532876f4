"""For `build`: what the visible checks make of each known mistake."""

import builtins
import inspect
from collections.abc import Callable
from typing import Any
from unittest import mock

from logitlab.model.assignment import Template
from logitlab.model.results import CheckedMistake
from logitlab.questions.hosts import quietly
from logitlab.questions.question import Question, Variable

Run = Callable[[str, dict[str, Any]], object]
"""Runs a cell's text with some names replaced, and raises what it raises."""


def rehearse(questions: dict[str, Question], template: Template, run: Run) -> list[CheckedMistake]:
    found = []
    for question in questions.values():
        cells = [
            cell.released
            for cell in template.scored
            if cell.is_test and template.question_of(cell.grade_id) == question.name
        ]
        for mistake in question.mistakes if cells else ():  # It may have been dropped.
            answer = _as_answer(question, mistake.answer)
            rehearsed = CheckedMistake(
                question.name, mistake.diagnosis.name, mistake.diagnosis.hint
            )
            # A released helper may report, under a label of its own, what its checks were given.
            report = mock.patch.object(
                builtins, "__logitlab_checked__", rehearsed.results.__setitem__, create=True
            )
            for source in cells:
                try:
                    with quietly(), report:
                        run(source, {question.answer: answer})
                except Exception:
                    rehearsed.is_caught = True
            found.append(rehearsed)
    return found


def _as_answer(question: Question, mistake: Callable[..., Any]) -> Any:
    """A visible check may count on the defaults of the key's arguments."""
    if isinstance(question, Variable):
        return mistake()
    if not inspect.isfunction(question.key):
        return mistake
    signature = inspect.signature(question.key)

    def with_defaults(*args: Any, **kwargs: Any) -> Any:
        try:
            return mistake(*args, **kwargs)
        except TypeError:
            given = signature.bind(*args, **kwargs)
            given.apply_defaults()
            return mistake(*given.args, **given.kwargs)

    return with_defaults
