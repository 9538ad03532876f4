"""Writing down a run as a graded notebook."""

import contextlib
from collections.abc import Iterator
from typing import Any

from logitlab.grading.outputs import Output, Outputs, Room
from logitlab.grading.pictures import PlotRenderer
from logitlab.grading.results import Results
from logitlab.grading.run import Run
from logitlab.grading.scores import as_scored
from logitlab.model.notebooks import joined
from logitlab.model.results import GradedNotebook, Remarks
from logitlab.repair.merged import MergedCell, MergedNotebook

_HANDED_IN_TEXT = 64 << 10


def compose(
    merged: MergedNotebook,
    scored: Run,
    results: Results,
    shown: dict[MergedCell, Outputs],
    remarks: Remarks,
    renderer: PlotRenderer,
) -> GradedNotebook:
    """Return the notebook with the outputs that were scored, which a marker sees.

    Where the student may not see the same, the cell's `logitlab` metadata has what they may: the
    outputs in `shown`, or else those that were handed in.
    """
    cells, room = [], Room()
    for number, cell in enumerate(merged.cells, start=1):
        written = cell.as_cell(number)
        cells.append(written)
        if not cell.is_code:
            continue
        result = results.get(cell.original.grade_id) if cell.original else None
        ran = scored.outputs[cell].items
        if result:
            ran = as_scored(result.test, result.outputs, result.score)
        written.update(execution_count=number, outputs=_numbered(renderer.finish(ran), number))
        safe: dict[str, Any] = {"source": cell.released}
        if cell not in shown:
            safe |= {"outputs": _handed_in(cell, room), "handed_in": True}
        elif result or shown[cell] is not scored.outputs[cell]:
            safe["outputs"] = renderer.finish(shown[cell].items)
        if "outputs" in safe:
            written["metadata"] = {**written["metadata"], "logitlab": safe}
        if cell in shown and shown[cell].reply.went_on:
            remarks.repairs += _failed_lines(cell, shown[cell].items)
    remarks.repairs = list(dict.fromkeys(remarks.repairs))
    notebook = merged.template.notebook(cells)
    notebook["metadata"] = {**notebook["metadata"], "logitlab": {}}  # It says who graded it.
    return GradedNotebook(merged.template.name, notebook, remarks)


def _handed_in(cell: MergedCell, room: Room) -> list[Output]:
    kept = Outputs(_HANDED_IN_TEXT, room)
    for output in cell.handed_in:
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


def _failed_lines(cell: MergedCell, outputs: list[Output]) -> Iterator[str]:
    """Name the lines that a cell went on past. An error's first line says where it arose."""
    name = cell.grade_id
    place = f"the cell `{name}`" if name else "a cell with no name"
    for error in [output for output in outputs if "ename" in output][:3]:
        where = "a line"
        if error["traceback"][1:]:
            where = "`{}`".format(error["traceback"][0][:100].replace("`", "'"))
        yield f"In {place}, {where} failed ({error['ename'][:40]}) and was skipped."
