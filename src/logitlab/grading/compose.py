"""Writing down a run as a graded notebook, with the remarks that go with it."""

from logitlab.grading.execute import Run
from logitlab.grading.outputs import Output
from logitlab.grading.pictures import Painter
from logitlab.model import inert
from logitlab.model.assignment import Cell, Slot
from logitlab.model.results import GradedNotebook, Remarks
from logitlab.repair.code import definitions
from logitlab.repair.rebuild import Placed, Rebuilt


def compose(rebuilt: Rebuilt, run: Run, painter: Painter) -> GradedNotebook:
    cells = []
    findings = {(finding.question, finding.mistake): finding for finding in run.findings}
    remarks = Remarks(list(rebuilt.repairs), list(findings.values()), dict(rebuilt.doubts))
    for number, placed in enumerate(rebuilt.cells, start=1):
        cell = _cell(placed, number)
        if placed.is_code:
            shown = painter.finish(run.shown[number - 1])
            cell.update(execution_count=number, outputs=shown)
            if placed.slot and placed.slot.is_test:
                # The marker gets the outputs that were scored, the student only the safe ones.
                cell["outputs"] = _numbered(painter.finish(run.outputs[number - 1]), number)
                for_student = {"source": placed.slot.released, "outputs": _numbered(shown, number)}
                cell["metadata"] = {**cell["metadata"], "logitlab": for_student}
            elif placed.slot and placed.piece and definitions(placed.source):
                remarks.repairs += _failed_lines(placed.slot, shown)
        cells.append(cell)
    notebook = rebuilt.template.notebook(cells)
    notebook["metadata"] = {**notebook["metadata"], "logitlab": {}}  # It says who graded it.
    return GradedNotebook(rebuilt.template.name, notebook, remarks)


def doubts(name: str, cells: list[Placed], run: Run, other: Run) -> dict[str, str]:
    """The test cells that score differently when another definition of `name` is used."""
    reason = (
        f"`{name}` is defined more than once, and the versions score differently. "
        "The last one was used until a marker decides."
    )
    return {
        placed.slot.grade_id: reason
        for placed, ours, theirs in zip(cells, run.outputs, other.outputs, strict=True)
        if placed.slot and placed.slot.is_test and placed.slot.points
        if _verdict(ours) != _verdict(theirs)
    }


def _verdict(outputs: list[Output]) -> object:
    if any(output["output_type"] == "error" for output in outputs):
        return "0.0"
    return [o["data"]["text/plain"] for o in outputs if o["output_type"] == "execute_result"]


def _cell(placed: Placed, number: int) -> Cell:
    kind = "code" if placed.is_code else "markdown"
    blank = {"cell_type": kind, "id": f"added-by-student-{number}", "metadata": {}}
    cell = {**(placed.slot.cell if placed.slot else blank), "source": placed.source}
    if placed.piece and not placed.is_code:
        cell["source"] = inert.markdown(placed.source)
        if attachments := {k: v for k, v in placed.piece.attachments.items() if v}:
            cell["attachments"] = attachments
    return cell


def _numbered(outputs: list[Output], number: int) -> list[Output]:
    return [
        {**o, "execution_count": number} if o["output_type"] == "execute_result" else o
        for o in outputs
    ]


def _failed_lines(slot: Slot, outputs: list[Output]) -> list[str]:
    errors = [o for o in outputs if o["output_type"] == "error"]
    kinds = dict.fromkeys(o["ename"][:40] for o in errors if o["ename"] != "NotImplementedError")
    if not kinds:
        return []
    return [
        f"A line in the cell `{slot.grade_id}` failed ({', '.join(list(kinds)[:3])}) and was "
        "skipped; the rest of the cell counts."
    ]
