"""For `build`: what the visible checks make of each known mistake."""

import builtins
from collections.abc import Callable
from typing import Any
from unittest import mock

from logitlab.model.assignment import Template
from logitlab.model.results import Rehearsed
from logitlab.questions.question import Question, Variable
from logitlab.questions.venue import quietly

Run = Callable[[str, dict[str, Any]], object]
"""Runs a cell's text with some names replaced, and raises what it raises."""


def rehearse(questions: dict[str, Question], template: Template, run: Run) -> list[Rehearsed]:
    found = []
    for question in questions.values():
        cells = [
            slot.released
            for slot in template.scored
            if slot.is_test and template.question_of(slot.grade_id) == question.name
        ]
        for mistake in question.mistakes:
            answer = mistake.answer() if isinstance(question, Variable) else mistake.answer
            rehearsed = Rehearsed(question.name, mistake.diagnosis.name, mistake.diagnosis.hint)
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
