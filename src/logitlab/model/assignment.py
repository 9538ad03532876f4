"""An assignment as the grader needs it: complete in itself, so that it can travel to a worker."""

import enum
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from logitlab.model.limits import Limits

Cell = dict[str, Any]
Notebook = dict[str, Any]

MADE_UP_ID = "instructor-cell-"
"""How the id of a cell that had none begins."""

FILES_CELL = "# @title Run this first: it unpacks the files that this notebook needs."
"""The first line of the cell that a stand-alone notebook has besides the released ones."""


def has_code(source: str) -> bool:
    return any(line.strip()[:1] not in ("", "#") for line in source.split("\n"))


class Role(enum.Enum):
    ANSWER = "the student writes it"
    TEST = "it is scored automatically"
    GIVEN = "it is locked, so the instructor's text is restored"
    FREE = "it has no nbgrader metadata, so the student's edits are kept"


@dataclass(frozen=True)
class SourceCell:
    """One of the instructor's cells."""

    stored: Cell
    """As nbgrader's gradebook holds it: a stub for each solution, hidden tests in place."""
    released: str
    key: str
    names: tuple[str, ...] = ()
    """What the student is asked to define here."""
    checksum: str = ""
    """nbgrader's checksum of the released cell, by which a copy from an older release is known."""
    added_late: bool = False
    """An earlier release lacked the cell, so a submission is not expected to have it."""
    is_judged: bool = False
    """A test that uses `logitlab.questions`, and so runs in the judge. Any other is *plain*."""
    former_ids: tuple[str, ...] = ()
    """The grade ids that it had in earlier releases."""
    control: str = ""
    """The cell is the control of this name, which the grader has made from a test."""

    @property
    def source(self) -> str:
        """Return its text as it is graded, with any hidden tests."""
        return str(self.stored["source"])

    @cached_property
    def options(self) -> dict[str, Any]:
        return dict(self.stored["metadata"].get("nbgrader", {}))

    @cached_property
    def grade_id(self) -> str:
        return str(self.options.get("grade_id", ""))

    @cached_property
    def is_code(self) -> bool:
        return bool(self.stored["cell_type"] == "code")

    @cached_property
    def points(self) -> float | None:
        scored = self.options.get("grade") or self.is_task
        return float(self.options["points"]) if scored else None

    @cached_property
    def role(self) -> Role:
        if self.options.get("solution"):
            return Role.ANSWER
        if self.options.get("grade") and self.is_code:
            return Role.TEST
        return Role.GIVEN if self.grade_id else Role.FREE

    @property
    def is_recorded(self) -> bool:
        """Whether nbgrader's gradebook has a row for it."""
        return any(self.options.get(flag) for flag in ("grade", "solution", "locked", "task"))

    @property
    def is_task(self) -> bool:
        return bool(self.options.get("task"))

    @property
    def is_test(self) -> bool:
        return self.role is Role.TEST

    @cached_property
    def is_hidden(self) -> bool:
        """Whether it runs code that students were not given."""
        is_ours = self.is_code and self.role is not Role.ANSWER
        return is_ours and self.released.strip() != self.source.strip()


@dataclass(frozen=True, eq=False)
class Template:
    """One of the instructor's notebooks."""

    name: str
    cells: tuple[SourceCell, ...]
    metadata: dict[str, Any]
    release: bytes = b""
    """The file that students get."""
    former_names: tuple[str, ...] = ()
    added_late: bool = False
    """The notebook was added after work had been handed in."""

    @cached_property
    def by_grade_id(self) -> dict[str, SourceCell]:
        """The slots under every grade id that they have or have had."""
        former = {old: cell for cell in self.cells for old in cell.former_ids}
        return former | {cell.grade_id: cell for cell in self.cells if cell.grade_id}

    @cached_property
    def answer_names(self) -> list[str]:
        return [name for cell in self.cells for name in cell.names]

    @cached_property
    def scored(self) -> list[SourceCell]:
        return [cell for cell in self.cells if cell.points is not None]

    def question_of(self, grade_id: str) -> str:
        """`cost` for `cost-hidden` and its siblings; otherwise a cell is its own question."""
        stem = grade_id.rpartition("-")[0]
        family = {stem, f"{stem}-hidden", f"{stem}-visible"}
        return stem if stem and family & self._grade_ids else grade_id

    @cached_property
    def _grade_ids(self) -> set[str]:
        return {cell.grade_id for cell in self.cells}

    @cached_property
    def questions(self) -> dict[str, list[SourceCell]]:
        """The scored cells of each question that carries points."""
        found: dict[str, list[SourceCell]] = {}
        for cell in self.scored:
            found.setdefault(self.question_of(cell.grade_id), []).append(cell)
        return {name: cells for name, cells in found.items() if any(s.points for s in cells)}

    @property
    def points(self) -> float:
        return sum(cell.points or 0 for cell in self.scored)

    def notebook(self, cells: list[Cell]) -> Notebook:
        return {"cells": cells, "metadata": self.metadata, "nbformat": 4, "nbformat_minor": 5}

    def filled_in(self, answers: dict[str, str]) -> Notebook:
        """The released notebook with these answers, by grade id."""
        cells = []
        for original in self.cells:
            cell = {
                **original.stored,
                "source": answers.get(original.grade_id, original.released),
            }
            if original.checksum:
                options = {**original.options, "checksum": original.checksum}
                cell["metadata"] = {**cell["metadata"], "nbgrader": options}
            cells.append(cell)
        return self.notebook(cells)

    @property
    def key(self) -> dict[str, str]:
        return {cell.grade_id: cell.key for cell in self.cells if cell.role is Role.ANSWER}


@dataclass(frozen=True)
class Assignment:
    name: str
    templates: tuple[Template, ...]
    support: dict[str, bytes]
    """The files beside the notebooks that are known to be handed out."""
    private: dict[str, bytes]
    """Files under `checks/` and `data/`, which only the judge gets."""
    limits: Limits
    digest: str
    """Changes whenever anything that could change a grade does."""
    unlisted: dict[str, bytes] = field(default_factory=dict)
    """The other files beside the notebooks. Running the key shows who needs them."""
    kept_back: frozenset[str] = frozenset()
    """The unlisted files that the instructor has said are never to go out."""
    former_files: frozenset[str] = frozenset()
    """A hash of each version of each file that has been handed out."""
    editable: tuple[str, ...] = ()
    """Released files that students edit and hand in."""
    imports: tuple[str, ...] = ()
    """The modules that the release imports, which are loaded once for the whole class."""
    draws_pictures: bool = True
    others: dict[str, frozenset[str]] = field(default_factory=dict)
    """The landmarks of the course's other notebooks, to tell when one is handed in by mistake."""

    @property
    def points(self) -> float:
        return sum(template.points for template in self.templates)

    def without_notebooks(self, release: Mapping[str, bytes]) -> dict[str, bytes]:
        notebooks = {f"{template.name}.ipynb" for template in self.templates}
        return {name: data for name, data in release.items() if name not in notebooks}

    def submission(self, answers: Mapping[str, dict[str, str]]) -> dict[str, bytes]:
        """The files of a submission with these answers, by notebook and grade id."""
        return {
            f"{t.name}.ipynb": json.dumps(t.filled_in(answers.get(t.name, {}))).encode()
            for t in self.templates
        }

    @cached_property
    def key(self) -> dict[str, bytes]:
        return self.submission({template.name: template.key for template in self.templates})

    @property
    def release(self) -> dict[str, bytes]:
        """Every file that students get."""
        return self.support | {f"{t.name}.ipynb": t.release for t in self.templates}
