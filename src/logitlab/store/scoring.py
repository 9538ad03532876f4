"""Scores, by nbgrader's own rule."""

from nbformat import NotebookNode
from nbgrader import utils

from logitlab.model.assignment import Notebook


def scored_cells(notebook: Notebook) -> dict[str, NotebookNode]:
    """The cells that have a grade or a comment in the gradebook, by grade id."""
    found = {}
    for cell in notebook["cells"]:
        options = cell["metadata"].get("nbgrader", {})
        if options.get("grade") or options.get("solution") or options.get("task"):
            # The rule reads only this much, and converting all of a cell is slow.
            outputs = [NotebookNode(output) for output in cell.get("outputs", [])]
            metadata = NotebookNode(nbgrader=options)
            found[options["grade_id"]] = NotebookNode(cell, outputs=outputs, metadata=metadata)
    return found


def scores_of(notebook: Notebook) -> dict[str, float | None]:
    """Return each cell's score, or None for a cell that a person has to mark."""
    return {
        name: utils.determine_grade(cell)[0] if utils.is_grade(cell) else None
        for name, cell in scored_cells(notebook).items()
        if utils.is_grade(cell) or utils.is_task(cell)
    }


def blank_answers(notebook: Notebook) -> set[str]:
    """The answer cells that are as they were released."""
    return {
        name
        for name, cell in scored_cells(notebook).items()
        if utils.is_solution(cell)
        and cell.metadata.nbgrader.get("checksum") == utils.compute_checksum(cell)
    }
