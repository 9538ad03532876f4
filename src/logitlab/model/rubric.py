"""A rubric, and how one is written in a model answer or a mark scheme."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from logitlab.files import digest

_HEADING = re.compile(r"(?i)\W*rubric\W*")
_ITEM = re.compile(
    r"(?i)[\s#]*(?:[-*] +)?\(?([-+−]?\d+(?:[.,]\d+)?)(?: *(?:points?|pts?|marks?))?[):] *(\S.*)"
)


@dataclass(frozen=True)
class Item:
    id: str
    points: float
    text: str


@dataclass(frozen=True)
class Rubric:
    items: tuple[Item, ...] = ()

    @property
    def version(self) -> str:
        return digest(*(f"{item.id} {item.points:g} {item.text}" for item in self.items))[:12]

    def earned(self, ticked: Collection[str], points: float) -> float:
        """Add up the ticked items, keeping the total between 0 and the answer's points.

        It starts from full marks if the rubric opens with a deduction and cannot add up to them.
        """
        values = [item.points for item in self.items if item.points]
        deducts = values and values[0] < 0 and sum(value for value in values if value > 0) < points
        start = points if deducts else 0
        total = start + sum(item.points for item in self.items if item.id in ticked)
        return round(min(max(total, 0), points), 6)


def mentions_rubric(text: str) -> bool:
    return any(map(_HEADING.fullmatch, text.split("\n")))


def split_rubric(text: str) -> tuple[str, Rubric]:
    """The text without its rubric, and the rubric: a line `Rubric:`, then items like `- 2: …`.

    Half a rubric would mislead, so there is none if a bullet among the items has no points.
    """
    lines = text.split("\n")
    start = next((n for n, line in enumerate(lines) if _HEADING.fullmatch(line)), None)
    if start is None:
        return text, Rubric()
    found: list[tuple[float, str]] = []
    end = start + 1
    for line in lines[start + 1 :]:
        if match := _ITEM.fullmatch(line):
            found.append((float(match[1].replace("−", "-").replace(",", ".")), match[2].strip()))
        elif re.match(r"[\s#]*[-*] +\S", line):
            return text, Rubric()
        elif found and line.startswith(("  ", "#  ")) and line.strip(" #") and "###" not in line:
            found[-1] = found[-1][0], f"{found[-1][1]} {line.strip(' #')}"
        elif line.strip(" #"):
            break
        end += 1
    if not found:
        return text, Rubric()
    items = tuple(Item(f"n{number}", *each) for number, each in enumerate(found, start=1))
    return "\n".join(lines[:start] + lines[end:]), Rubric(items)
