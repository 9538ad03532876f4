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
    text: str
    likeness: str
    """A hash that ignores case, spacing and the punctuation of prose."""


def summary_of(part: Part, notebook: Notebook) -> AnswerSummary:
    cells = cells_of(part, notebook)
    features = []
    for cell in cells:
        if cell["cell_type"] == "code":
            features += [cell["source"].strip(), repr(cell.get("outputs"))]
        else:
            words = _LOOSE_PUNCTUATION.sub("", cell["source"]).split()
            features += [" ".join(map(_without_capital, words)), repr(cell.get("attachments"))]
    return AnswerSummary("\n\n".join(cell["source"] for cell in cells), digest(*features))


def _without_capital(word: str) -> str:
    """Lower a word's case, except in a formula or a single letter, where it may be the answer."""
    return word.casefold() if word.isalpha() and len(word) > 1 else word
