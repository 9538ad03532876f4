"""Proving an assignment sound: the key earns everything, and the blank nothing.

What would make a grade wrong is an error. What a teacher may have meant is returned as a warning.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from logitlab.errors import LogitlabError
from logitlab.model.assignment import Assignment, Slot
from logitlab.model.marking import parts_of
from logitlab.model.notebooks import grade_id
from logitlab.model.results import Obstacle, Outcome
from logitlab.model.rubric import mentions_rubric
from logitlab.store.scoring import scores_of

_ADVICE = {
    Obstacle.SANDBOX: "needs the network, another program, a link or a file outside the "
    "assignment's folder, none of which the sandbox allows. Put the file into that folder or its "
    "folder into c.Logitlab.readable, or do without",
    Obstacle.TIME: "takes longer than the limit. Raise c.Logitlab.cpu_seconds or idle_seconds",
    Obstacle.MEMORY: "needs more memory than the limit. Raise c.Logitlab.memory_mb",
    Obstacle.LIMIT: "passes one of the sandbox's limits; docs/configuration.md lists them",
}
_ADVICE_BY_ERROR = {
    "ModuleNotFoundError": "imports a module that is neither installed beside logitlab nor in the "
    "assignment's folder. Install it, or put its folder into c.Logitlab.readable",
    "FileNotFoundError": "needs a file that is not there. The sandbox has only the files in the "
    "assignment's folder, and skips `!` commands",
}
_FINAL_VALUE = (
    "The cell ends in a number, which counts as its score. If that is not meant, put `;` after it."
)


@dataclass
class _Cell:
    """What became of one of the instructor's code cells."""

    place: str
    slot: Slot | None
    score: float
    error: str
    advice: str
    """What to do, if it was not the code that was at fault."""

    @property
    def points(self) -> float:
        return (self.slot.points or 0) if self.slot and self.slot.is_test else 0


def _cells(assignment: Assignment, outcome: Outcome) -> Iterator[list[_Cell]]:
    """The cells of each notebook, but for those that are tagged as meant to fail."""
    if outcome.problem:
        raise LogitlabError(f"{assignment.name} could not be run: {outcome.problem}.")
    for template, graded in zip(assignment.templates, outcome.notebooks, strict=True):
        scores, found = scores_of(graded.notebook), []
        for number, cell in enumerate(graded.notebook["cells"], start=1):
            name = grade_id(cell)
            label = f"`{name}`" if name else f"number {number}"
            place = f"source/{assignment.name}/{template.name}.ipynb, cell {label}"
            kind, error = _error(cell)
            obstacle = graded.remarks.obstacles.get(name or label)
            advice = (obstacle and _ADVICE.get(obstacle)) or _ADVICE_BY_ERROR.get(kind, "")
            if "raises-exception" not in cell["metadata"].get("tags", []):
                slot = template.by_grade_id.get(name)
                found.append(_Cell(place, slot, scores.get(name) or 0, error, advice))
        yield found


def _error(cell: Mapping[str, list[dict[str, str]]]) -> tuple[str, str]:
    errors = [output for output in cell.get("outputs", []) if output["output_type"] == "error"]
    return (errors[0]["ename"], "\n".join(errors[0]["traceback"])) if errors else ("", "")


def require_key_passes(assignment: Assignment, outcome: Outcome) -> None:
    """A plain test may give the key only part of its points, as one of nbgrader's examples does."""
    for cells in _cells(assignment, outcome):
        for position, cell in enumerate(cells):
            is_partial = cell.score and cell.slot and not cell.slot.is_judged
            if cell.score >= cell.points or is_partial:
                continue
            for cause in cells[: position + 1]:
                if cause.advice:
                    raise LogitlabError(
                        f"{cause.place} {cause.advice}. Nothing was changed.\n{cause.error}".strip()
                    )
            text = (
                f"{cell.place}: the instructor's own answers earn {cell.score:g} of "
                f"{cell.points:g} points, so nothing was changed. Mend the solution or the test, "
                "or tag the test `raises-exception` if the key is not meant to pass it."
            )
            raise LogitlabError(f"{text}\n{cell.error or _FINAL_VALUE}")


def key_warnings(assignment: Assignment, outcome: Outcome) -> Iterator[str]:
    for cells in _cells(assignment, outcome):
        for cell in cells:
            if cell.error:
                cause = cell.advice or "fails with the instructor's own answers"
                yield f"{cell.place} {cause}: {cell.error.splitlines()[-1]}"
            elif cell.score < cell.points:
                yield f"{cell.place}: the key earns only {cell.score:g} of {cell.points:g} points."


def blank_warnings(assignment: Assignment, outcome: Outcome) -> Iterator[str]:
    for cells in _cells(assignment, outcome):
        for cell in cells:
            if cell.points and cell.score:
                yield f"{cell.place}: the unanswered notebook earns {cell.score:g} points."


def rubric_warnings(assignment: Assignment) -> Iterator[str]:
    for part in (part for template in assignment.templates for part in parts_of(template)):
        place = f"source/{assignment.name}/{part.template.name}.ipynb, cell `{part.id}`"
        rubric = part.written_rubric
        most = rubric.earned([item.id for item in rubric.items if item.points > 0], part.points)
        if rubric.items and most < part.points:
            yield f"{place}: the rubric gives at most {most:g} of its {part.points:g} points."
        if not (part.is_tested or rubric.items) and mentions_rubric(part.slots[0].key):
            yield f"{place}: the rubric is not used, since its items are not like `- 2: Says why`."
