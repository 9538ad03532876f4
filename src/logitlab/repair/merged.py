"""The instructor's notebook with a student's work merged into it."""

from dataclasses import dataclass, field
from typing import Any

from logitlab.model import inert
from logitlab.model.assignment import Cell, Notebook, Role, SourceCell, Template
from logitlab.pysource.names import definitions, squeezed
from logitlab.repair.reading import SubmittedCell


@dataclass(eq=False)
class MergedCell:
    """One of the instructor's cells, one that the student added, or the student's in its place."""

    original: SourceCell | None
    submitted: SubmittedCell | None
    handed_in: list[Any] = field(default_factory=list)
    """The outputs that it had in the student's file."""
    part_of: SourceCell | None = None
    """An added cell is a copy or a part of this cell of the instructor's."""
    overrules: bool = False
    """It is the version of that cell which counts, though another stands above it."""

    @property
    def source(self) -> str:
        if self.submitted:
            return self.submitted.source
        return self.original.source if self.original else ""

    @property
    def released(self) -> str:
        """Return its text as the student knows it, which is without any hidden test."""
        return self.original.released if self.original and not self.submitted else self.source

    @property
    def grade_id(self) -> str:
        """Return the grade id of the instructor's cell that it is, or "" if it has none."""
        return self.original.grade_id if self.original else ""

    @property
    def home(self) -> SourceCell | None:
        """Return the instructor's cell that it is, or that it is a copy or a part of."""
        return self.original or self.part_of

    @property
    def is_own(self) -> bool:
        """Tell whether the student wrote it or changed it."""
        is_as_given = self.original and self.source.strip() == self.original.released.strip()
        return self.submitted is not None and not is_as_given

    @property
    def is_code(self) -> bool:
        if self.original:
            return self.original.is_code
        return bool(self.submitted and self.submitted.kind == "code")

    @property
    def is_secret(self) -> bool:
        """Tell whether a process learns from it something that students were not given."""
        original = self.original
        return bool(original and not self.submitted and (original.is_hidden or original.is_judged))

    def as_cell(self, number: int) -> Cell:
        blank: Cell = {"cell_type": "markdown", "id": f"added-by-student-{number}", "metadata": {}}
        if self.is_code:
            blank |= {"cell_type": "code", "outputs": [], "execution_count": None}
        cell = {**(self.original.stored if self.original else blank), "source": self.source}
        if self.submitted and not self.is_code:
            cell["source"] = inert.markdown(self.source)
            if attachments := {k: v for k, v in self.submitted.attachments.items() if v}:
                cell["attachments"] = attachments
        return cell


@dataclass
class MergedNotebook:
    template: Template
    cells: list[MergedCell]
    repairs: list[str]
    as_written: list[MergedCell]
    """The same cells as stock nbgrader would run them: none is moved, dropped or put back."""
    doubts: dict[str, str] = field(default_factory=dict)
    """Cells that a person must settle, each with the reason if the student need be told one."""
    is_missing: bool = False

    @property
    def blank(self) -> list[SourceCell]:
        originals = (cell.original for cell in self.cells if cell.original and not cell.submitted)
        return [original for original in originals if original.role is Role.ANSWER]

    def without_hidden_tests(self) -> Notebook:
        numbered = enumerate(self.cells, start=1)
        return self.template.notebook([c.as_cell(n) | {"source": c.released} for n, c in numbered])

    @property
    def work(self) -> set[tuple[str, str]]:
        """Return the student's answers and definitions, to compare one attempt with another."""
        return {
            (cell.grade_id, squeezed(cell.source))
            for cell in self.cells
            if cell.submitted
            and (cell.original.role is Role.ANSWER if cell.original else definitions(cell.source))
        }
