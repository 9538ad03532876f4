"""Proving an assignment sound: the key earns everything, the blank nothing, and nothing leaks."""

import difflib
import json
import re
from collections.abc import Iterator, Mapping

from logitlab.errors import LogitlabError
from logitlab.model.assignment import Assignment, Slot, Template
from logitlab.model.results import Outcome
from logitlab.repair.code import squeezed
from logitlab.store.scoring import scored_cells, scores_of

_TELLING_LENGTH = 24
_DELIMITER = re.compile(
    r"(?im)^\W*(begin|end)[\s_-]*(solutions?|hidden[\s_-]*tests?|mark[\s_-]*scheme)\W*$"
)


def as_files(assignment: Assignment, answers: Mapping[str, dict[str, str]]) -> dict[str, bytes]:
    """A submission with these answers, by notebook and grade id."""
    return {
        f"{t.name}.ipynb": json.dumps(t.filled_in(answers.get(t.name, {}))).encode()
        for t in assignment.templates
    }


def key_files(assignment: Assignment) -> dict[str, bytes]:
    return as_files(assignment, {template.name: template.key for template in assignment.templates})


def _tests(assignment: Assignment, outcome: Outcome) -> Iterator[tuple[str, Slot, float, str]]:
    """Each test cell's place, slot, score and last error."""
    if outcome.problem:
        raise LogitlabError(f"{assignment.name} could not be run: {outcome.problem}.")
    for template, graded in zip(assignment.templates, outcome.notebooks, strict=True):
        cells = scored_cells(graded.notebook)
        scores = scores_of(graded.notebook)
        for slot in template.scored:
            if slot.is_test:
                error = _error(cells[slot.grade_id])
                yield (
                    _place(assignment, template, slot.grade_id),
                    slot,
                    scores[slot.grade_id] or 0,
                    error,
                )


def _place(assignment: Assignment, template: Template, cell: str) -> str:
    return f"source/{assignment.name}/{template.name}.ipynb, cell `{cell}`"


def _error(cell: Mapping[str, list[dict[str, str]]]) -> str:
    errors = [output for output in cell.get("outputs", []) if output["output_type"] == "error"]
    return "\n".join(errors[0]["traceback"]) if errors else ""


def require_key_passes(assignment: Assignment, outcome: Outcome) -> None:
    for place, slot, score, error in _tests(assignment, outcome):
        if score < (slot.points or 0) or error:
            raise LogitlabError(
                f"{place}: the instructor's own answers earn {score:g} of {slot.points:g} points, "
                f"so nothing was changed. Mend the solution or the test.\n{error}".strip()
            )


def require_key_runs_cleanly(assignment: Assignment, outcome: Outcome) -> None:
    """A locked cell that fails would fail for every student. `raises-exception` excuses one."""
    for template, graded in zip(assignment.templates, outcome.notebooks, strict=True):
        for cell in graded.notebook["cells"]:
            grade_id = cell["metadata"].get("nbgrader", {}).get("grade_id")
            is_excused = "raises-exception" in cell["metadata"].get("tags", [])
            if grade_id and not is_excused and (error := _error(cell)):
                place = _place(assignment, template, grade_id)
                raise LogitlabError(f"{place} fails with the instructor's own answers:\n{error}")


def require_blank_fails(assignment: Assignment, outcome: Outcome) -> None:
    for place, _, score, _ in _tests(assignment, outcome):
        if score:
            raise LogitlabError(
                f"{place}: the unanswered notebook earns {score:g} points. "
                "Make the test depend on the answer."
            )


def require_no_leak(assignment: Assignment) -> None:
    texts = {name: data.decode(errors="replace") for name, data in assignment.support.items()}
    for template in assignment.templates:
        texts[f"{template.name}.ipynb"] = "\n".join(slot.released for slot in template.slots)
    secrets = {
        f"the text of {name}": data.decode(errors="replace")
        for name, data in assignment.private.items()
        if name.startswith("checks/")
    }
    for template in assignment.templates:
        for slot in template.slots:
            for number, part in enumerate(_removed_parts(slot), start=1):
                secrets[f"secret part {number} of the cell `{slot.grade_id}`"] = part
    for name, text in texts.items():
        place = f"source/{assignment.name}/{name}"
        if match := _DELIMITER.search(text):
            raise LogitlabError(
                f"{place} would be released with {match[0].strip()!r} in it. nbgrader removes "
                "only regions that are marked exactly, in capitals, in a notebook."
            )
        released = squeezed(text)
        for what, secret in secrets.items():
            if len(secret := squeezed(secret)) >= _TELLING_LENGTH and secret in released:
                raise LogitlabError(f"{place} would give students {what}. Move it or reword it.")


def _removed_parts(slot: Slot) -> Iterator[str]:
    lines = slot.key.split("\n")
    matcher = difflib.SequenceMatcher(None, lines, slot.released.split("\n"), autojunk=False)
    for change, start, end, _, _ in matcher.get_opcodes():
        if change != "equal":
            yield "\n".join(line for line in lines[start:end] if not _DELIMITER.match(line))
