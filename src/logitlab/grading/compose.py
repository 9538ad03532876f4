"""Writing down a run as a graded notebook."""

import contextlib
from typing import Any

from logitlab.grading.outputs import Budget, Output, Outputs
from logitlab.grading.pictures import PlotRenderer
from logitlab.grading.scores import as_scored
from logitlab.model.assignment import SourceCell
from logitlab.model.notebooks import joined
from logitlab.model.results import GradedNotebook, Remarks
from logitlab.pysource.names import definitions
from logitlab.repair.rebuild import MergedCell, MergedNotebook

_HANDED_IN_TEXT = 64 << 10


def compose(
    merged: MergedNotebook,
    outputs: list[Outputs],
    scores: dict[str, float],
    shown: dict[int, Outputs],
    remarks: Remarks,
    renderer: PlotRenderer,
) -> GradedNotebook:
    """A marker sees the `outputs` that were scored. Where the student may not see the same, the
    cell's `logitlab` metadata has what they may: from `shown`, or else as handed in."""
    cells, budget = [], Budget()
    for index, placed in enumerate(merged.cells):
        cell, original = placed.as_cell(index + 1), placed.original
        cells.append(cell)
        if not placed.is_code:
            continue
        ran = outputs[index].items
        if original and original.is_test:
            ran = as_scored(original, outputs[index], scores[original.grade_id])
        cell.update(execution_count=index + 1, outputs=_numbered(renderer.finish(ran), index + 1))
        safe: dict[str, Any] = {"source": placed.released}
        if index not in shown:
            safe |= {"outputs": _handed_in(placed, budget), "handed_in": True}
        elif shown[index] is not outputs[index] or (original and original.is_test):
            safe["outputs"] = renderer.finish(shown[index].items)
        if "outputs" in safe:
            cell["metadata"] = {**cell["metadata"], "logitlab": safe}
        if index in shown and original and placed.is_own and definitions(placed.source):
            remarks.repairs += _failed_lines(original, shown[index].items)
    notebook = merged.template.notebook(cells)
    notebook["metadata"] = {**notebook["metadata"], "logitlab": {}}  # It says who graded it.
    return GradedNotebook(merged.template.name, notebook, remarks)


def _handed_in(placed: MergedCell, budget: Budget) -> list[Output]:
    kept = Outputs(_HANDED_IN_TEXT, budget)
    for output in placed.handed_in:
        with contextlib.suppress(
            TypeError, ValueError, LookupError, AttributeError, RecursionError
        ):
            output = joined(output)
            texts = {k: v for k, v in output.get("data", {}).items() if isinstance(v, str)}
            kept.add({**output, "data": texts})
    return kept.items


def _numbered(outputs: list[Output], number: int) -> list[Output]:
    return [
        {**o, "execution_count": number} if o["output_type"] == "execute_result" else o
        for o in outputs
    ]


def _failed_lines(cell: SourceCell, outputs: list[Output]) -> list[str]:
    """Each error's first line says where in the cell it arose."""
    errors = [o for o in outputs if o.get("ename", "NotImplementedError") != "NotImplementedError"]
    place = f"the cell `{cell.grade_id}`" if cell.grade_id else "one of the given cells"
    notes = []
    for error in errors[:3]:
        where = (
            error["traceback"][0][:100].replace("`", "'") if error["traceback"][1:] else "a line"
        )
        notes.append(f"In {place}, `{where}` failed ({error['ename'][:40]}) and was skipped.")
    return notes
