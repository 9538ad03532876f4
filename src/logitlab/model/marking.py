"""What a person marks, and what they say of it."""

import ast
import contextlib
import re
from dataclasses import dataclass, replace
from functools import cached_property

from logitlab.model.assignment import Role, SourceCell, Template
from logitlab.model.rubric import Rubric, split_rubric

DELIMITER = re.compile(r"(?m)^[^\w\n]*(BEGIN|END) (SOLUTION|MARK SCHEME)[^\w\n]*$\n?")


@dataclass(frozen=True)
class Marking:
    """All that a marker sets on one answer."""

    is_marked: bool = False
    items: tuple[str, ...] | None = None
    """The rubric's items that are ticked, or None if the mark owes nothing to the rubric."""
    points: float = 0
    """The adjustment to the rubric's total or, if `items` is None, the whole mark."""
    extra: float = 0
    comment: str = ""
    flag: str = ""
    """A note for the instructor. Until it is cleared, the grade is not final."""

    def score(self, rubric: Rubric, out_of: float) -> float:
        ticked = 0 if self.items is None else rubric.earned(self.items, out_of)
        return round(ticked + self.points, 6)

    def under(self, rubric: Rubric) -> "Marking":
        """Return this marking with its items in the rubric's order, less any that it has lost."""
        kept = tuple(item.id for item in rubric.items if item.id in (self.items or ()))
        return replace(self, items=None if self.items is None else kept)


@dataclass(frozen=True, eq=False)
class Part:
    """What is marked in one go: a cell that a person marks, or all the tests of one question."""

    template: Template
    name: str
    cells: tuple[SourceCell, ...]

    @property
    def id(self) -> str:
        return self.cells[0].grade_id

    @property
    def is_tested(self) -> bool:
        return self.cells[0].is_test

    @property
    def points(self) -> float:
        return sum(cell.points or 0 for cell in self.cells)

    @cached_property
    def answer_cell(self) -> SourceCell | None:
        """The cell that holds the student's answer, and takes the marker's comment."""
        if not self.is_tested:
            return self.cells[0]
        above = self.template.cells[: self.template.cells.index(self.cells[0])]
        answers = [cell for cell in reversed(above) if cell.role is Role.ANSWER and cell.is_code]
        words = set(re.findall(r"\w+", " ".join(cell.source for cell in self.cells)))
        for is_it in (
            lambda cell: cell.grade_id == self.name,
            lambda cell: f"def {self.name}(" in cell.released,
            lambda cell: words.intersection(cell.names),
        ):
            if found := next(filter(is_it, answers), None):
                return found
        return next(iter(answers), None)

    @property
    def shares_answer_cell(self) -> bool:
        """Whether these tests comment on a cell that other questions may comment on too."""
        cell = self.answer_cell
        return self.is_tested and not (cell and cell.grade_id == self.name and not cell.points)

    @cached_property
    def prompt(self) -> SourceCell | None:
        """The cell that asks the question."""
        if self.answer_cell is None or self.answer_cell.is_task:
            return self.answer_cell
        above = self.template.cells[: self.template.cells.index(self.answer_cell)]
        texts = [cell for cell in above if not cell.is_code and cell.role is not Role.ANSWER]
        return texts[-1] if texts else None

    @property
    def model_answer(self) -> str:
        """The key's answer without its rubric or, for a task, the mark scheme."""
        if self.answer_cell is None:
            return ""
        if self.is_tested:
            return self.excerpt(DELIMITER.sub("", self.answer_cell.key))
        text = split_rubric(self.answer_cell.key)[0]
        if self.answer_cell.is_task:
            shown = set(self.answer_cell.released.split("\n")) - {""}
            text = "\n".join(line for line in text.split("\n") if line not in shown)
        return DELIMITER.sub("", text).strip()

    @property
    def written_rubric(self) -> Rubric:
        """The rubric as the source notebook has it."""
        return Rubric() if self.is_tested else split_rubric(self.cells[0].key)[1]

    def excerpt(self, source: str) -> str:
        """If this part is about one method of a class, cut the source down to that method."""
        with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            for kind in (n for n in ast.parse(source).body if isinstance(n, ast.ClassDef)):
                for method in kind.body:
                    if isinstance(method, ast.FunctionDef) and method.name == self.name:
                        lines = source.split("\n")[method.lineno - 1 : method.end_lineno]
                        return "\n".join(line[method.col_offset :] for line in lines)
        return source


def parts_of(template: Template) -> list[Part]:
    tests: dict[str, list[SourceCell]] = {}
    parts = []
    for cell in template.scored:
        if cell.is_test:
            tests.setdefault(template.question_of(cell.grade_id), []).append(cell)
        else:
            parts.append(Part(template, cell.grade_id, (cell,)))
    for name, cells in tests.items():
        # A test that carries points comes first, since the part takes its id from it.
        parts.append(Part(template, name, tuple(sorted(cells, key=lambda cell: not cell.points))))
    return parts
