"""Results that a notebook's text quotes, as in `**89%**<!-- = np.mean(predicted == y) -->`.

`build` works out each expression with the key, after the code cells that follow the text.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from logitlab.model.assignment import Assignment, Cell, Template
from logitlab.model.results import Outcome

_NOTE = r"<!-- *= *(.+?) *-->"
_NUMBER = re.compile(r"([-−]?\d+(?:\.(\d+))?)(%?)")
_QUOTE = re.compile(rf"(\*\*[^*\n]+\*\*|-?[\d.]+%?){_NOTE}")
_HEADING = "# The value of quote {}\n"


@dataclass
class _Quote:
    position: int
    """The position of the cell before which the expression is worked out."""
    place: str
    text: str
    expression: str


def without_notes(text: str) -> str:
    return re.sub(rf"(?<=[*\d%]){_NOTE}", "", text)


def _quotes(template: Template) -> Iterator[_Quote]:
    cells = template.cells
    for number, cell in enumerate(cells):
        if cell.is_code:
            continue
        for text, expression in _QUOTE.findall(cell.key):
            later = range(number + 1, len(cells))
            ends = (n for n in later if cells[n - 1].is_code and not cells[n].is_code)
            hidden = (n for n in later if cells[n].is_hidden)
            position = min(next(ends, len(cells)), next(hidden, len(cells)))
            place = f"`{cell.grade_id}`" if cell.grade_id else f"number {number + 1}"
            yield _Quote(position, place, text.strip("*"), expression)


def key_with_quotes(assignment: Assignment) -> dict[str, bytes]:
    """The key, with a cell that prints the value of each quote. It is {} if there are none."""
    files, has_any = {}, False
    for template in assignment.templates:
        notebook = template.filled_in(template.key)
        quotes = sorted(enumerate(_quotes(template)), key=lambda pair: -pair[1].position)
        for number, quote in quotes:
            values = f"__import__('numpy').ravel(({quote.expression})).astype(float).tolist()"
            source = f"{_HEADING.format(number)}print(*{values})"
            notebook["cells"].insert(quote.position, {"cell_type": "code", "source": source})
        files[f"{template.name}.ipynb"] = json.dumps(notebook).encode()
        has_any |= bool(quotes)
    return files if has_any else {}


def stale_quotes(assignment: Assignment, outcome: Outcome) -> Iterator[str]:
    for template, graded in zip(assignment.templates, outcome.notebooks, strict=False):
        cells = {"".join(c["source"]).partition("\n")[0]: c for c in graded.notebook["cells"]}
        for number, quote in enumerate(_quotes(template)):
            if problem := _problem(quote.text, cells[_HEADING.format(number).strip()]):
                place = f"source/{assignment.name}/{template.name}.ipynb, cell {quote.place}"
                yield f"{place}: the text says {quote.text}, {problem}"


def _problem(text: str, cell: Cell) -> str:
    for output in cell["outputs"]:
        if output["output_type"] == "error":
            return f"which cannot be worked out: {output['ename']}: {output['evalue']}"
    printed = "".join(o["text"] for o in cell["outputs"] if o.get("name") == "stdout")
    values = [float(word) for word in printed.rstrip().rpartition("\n")[2].split()]
    quoted = list(_NUMBER.finditer(text))
    if len(values) != len(quoted):
        return f"but it is now {', '.join(f'{value:.4g}' for value in values) or 'empty'}"
    pairs = list(zip(quoted, values, strict=True))
    if all(_holds(*pair) for pair in pairs):
        return ""
    new = iter(_written_like(*pair) for pair in pairs)
    return f"but it is now {_NUMBER.sub(lambda _: next(new), text)}"


def _holds(quoted: re.Match[str], value: float) -> bool:
    """Whether the value rounds to the quote. A whole number that is no percentage must be exact."""
    unit = 10 ** -len(quoted[2] or "") if quoted[2] or quoted[3] else 1e-3
    stated = float(quoted[1].replace("−", "-"))
    return abs(value * (100 if quoted[3] else 1) - stated) <= 0.501 * unit


def _written_like(quoted: re.Match[str], value: float) -> str:
    decimals = len(quoted[2] or "")
    if quoted[3]:
        return f"{100 * value:.{decimals}f}%"
    return f"{value:.{max(decimals, 0 if round(value, decimals) == value else 3)}f}"
