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
    """The adjustment or, with no `items`, the whole mark."""
    extra: float = 0
    comment: str = ""
    flag: str = ""
    """A note for the instructor. Until it is cleared, the grade is not final."""

    def score(self, rubric: Rubric, out_of: float) -> float:
        ticked = 0 if self.items is None else rubric.earned(self.items, out_of)
        return round(ticked + self.points, 6)

    def under(self, rubric: Rubric) -> "Marking":
        """With its items in the rubric's order, and without any that it no longer has."""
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
    def home(self) -> SourceCell | None:
        """The cell that holds the answer and takes the comment."""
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
    def shares_its_home(self) -> bool:
        home = self.home
        return self.is_tested and not (home and home.grade_id == self.name and not home.points)

    @cached_property
    def prompt(self) -> SourceCell | None:
        """The cell that asks the question."""
        if self.home is None or self.home.is_task:
            return self.home
        above = self.template.cells[: self.template.cells.index(self.home)]
        texts = (s for s in reversed(above) if not s.is_code and s.role is not Role.ANSWER)
        return next(texts, None)

    @property
    def model_answer(self) -> str:
        """For a task, its mark scheme."""
        if self.home is None or self.is_tested:
            return self.excerpt(DELIMITER.sub("", self.home.key)) if self.home else ""
        text = split_rubric(self.home.key)[0]
        if self.home.is_task:
            shown = set(self.home.released.split("\n")) - {""}
            text = "\n".join(line for line in text.split("\n") if line not in shown)
        return DELIMITER.sub("", text).strip()

    @property
    def written_rubric(self) -> Rubric:
        """The one in the source notebook."""
        return Rubric() if self.is_tested else split_rubric(self.cells[0].key)[1]

    def excerpt(self, source: str) -> str:
        """Of a class, only the method that this part is about."""
        with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            for kind in (n for n in ast.parse(source).body if isinstance(n, ast.ClassDef)):
                for method in kind.body:
                    if isinstance(method, ast.FunctionDef) and method.name == self.name:
                        lines = source.split("\n")[method.lineno - 1 : method.end_lineno]
                        return "\n".join(line[method.col_offset :] for line in lines)
        return source


def parts_of(template: Template) -> list[Part]:
    tests: dict[str, list[SourceCell]] = {}
    for cell in template.scored:
        if cell.is_test:
            tests.setdefault(template.question_of(cell.grade_id), []).append(cell)
    written = [Part(template, s.grade_id, (s,)) for s in template.scored if not s.is_test]
    # A test that carries points comes first, since the part takes its id from it.
    ordered = {name: sorted(cells, key=lambda s: not s.points) for name, cells in tests.items()}
    return written + [Part(template, name, tuple(cells)) for name, cells in ordered.items()]
