"""A summary of an answer, by which answers are sorted, grouped and searched."""

import re
from dataclasses import dataclass

from logitlab.feedback.answers import cells_of
from logitlab.files import digest
from logitlab.model.assignment import Notebook
from logitlab.model.marking import Part

_LOOSE_PUNCTUATION = re.compile(r"([.,;]+|(?<=[^\W\d]{2})!+)(?=\s|$)")


@dataclass(frozen=True)
class AnswerSummary:
    """As much of an answer as is needed to sort and to search."""

    text: str
    likeness: str
    """The same for answers that are equal but for case, spacing and the punctuation of prose."""


def summary_of(part: Part, notebook: Notebook) -> AnswerSummary:
    cells = cells_of(part, notebook)
    marks = []
    for cell in cells:
        if cell["cell_type"] == "code":
            marks += [cell["source"].strip(), repr(cell.get("outputs"))]
        else:
            words = _LOOSE_PUNCTUATION.sub("", cell["source"]).split()
            marks += [" ".join(map(_without_capital, words)), repr(cell.get("attachments"))]
    return AnswerSummary("\n\n".join(cell["source"] for cell in cells), digest(*marks))


def _without_capital(word: str) -> str:
    """In a formula, and for a letter by itself, the case may be the answer."""
    return word.casefold() if word.isalpha() and len(word) > 1 else word
