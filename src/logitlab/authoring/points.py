"""Making the points that a notebook's text states follow those of its cells."""

import re
from collections.abc import Mapping

from logitlab.model.assignment import Cell, SourceCell, Template

_NOTE = re.compile(r"[\d.]+([^\d<\n]{0,20})<!-- *points: *(.*?) *-->")
_TABLE = re.compile(r"(?im)^(\| *question *\|(?:.*\|)? *points *\|\n\|[-:| ]+\|)((?:\n\|.*\|)+)")
_ROW = re.compile(r"(\| *`(.+?)` *\|(?:.*\|)?) *[\d.]* *\|")


def follow_points(cells: list[Cell]) -> None:
    """Update the table of questions, and each number before a note like `<!-- points: cost -->`."""
    template = Template("", tuple(SourceCell(cell, "", "") for cell in cells), {})
    by_question = template.questions.items()
    questions = {name: sum(cell.points or 0 for cell in its) for name, its in by_question}
    points = {original.grade_id: original.points or 0 for original in template.scored} | questions

    def stated(match: re.Match[str]) -> str:
        if match[2] not in points:
            raise ValueError(f"its text states the points of `{match[2]}`, which is not there")
        return f"{points[match[2]]:g}{match[1]}"

    for cell in cells:
        if cell["cell_type"] == "markdown":
            text = _NOTE.sub(stated, cell["source"])
            cell["source"] = _TABLE.sub(lambda match: _table(match, questions), text)


def _table(match: re.Match[str], questions: Mapping[str, float]) -> str:
    """A table that lists other things, or just a part of the notebook, is left as it is."""
    rows = [_ROW.fullmatch(line) for line in match[2].strip().split("\n")]
    starts = {row[2]: row[1] for row in rows if row}
    if not all(rows) or 2 * len(starts.keys() & questions.keys()) <= len(questions):
        return match[0]
    blanks = " |" * (match[1].split("\n")[0].count("|") - 3)
    names = [name for name in starts if name in questions]
    names += [name for name in questions if name not in starts]
    lines = (f"{starts.get(n, f'| `{n}` |{blanks}')} {questions[n]:g} |" for n in names)
    return "\n".join([match[1], *lines])
