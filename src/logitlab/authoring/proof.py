"""Proving an assignment sound: the key earns everything, and the blank nothing.

What would make a grade wrong is an error. What a teacher may have meant is returned as a warning.
"""

import posixpath
import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from logitlab.errors import LogitlabError
from logitlab.model.assignment import Assignment, SourceCell
from logitlab.model.marking import parts_of
from logitlab.model.notebooks import grade_id
from logitlab.model.results import Obstacle, Outcome, StaleReference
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
_DOWNLOAD = re.compile(r"\b(https?|ftp)://|^(URLError|ConnectionError|gaierror)\b", re.MULTILINE)
_READS_VARIABLE = re.compile(r"""\b(?:environ\[|environ\.get\(|getenv\()["'](\w+)["'][\])]""")
_FAILED_CHECK, _UNREADABLE_DATA = "CheckFailed", "BadData"
"""Errors that a released helper, such as labkit, may raise."""
_FINAL_VALUE = (
    "The cell ends in a number, which counts as its score. If that is not meant, put `;` after it."
)


@dataclass
class _Cell:
    """What became of one of the instructor's code cells."""

    place: str
    original: SourceCell | None
    score: float
    kind: str
    error: str
    advice: str
    """What to do, if it was not the code that was at fault."""

    @property
    def is_test(self) -> bool:
        return bool(self.original and self.original.is_test)

    @property
    def points(self) -> float:
        return (self.original.points or 0) if self.original and self.is_test else 0

    @property
    def fails(self) -> bool:
        """A plain test may give the key only part of its points, as one of nbgrader's does."""
        is_partial = self.score and self.original and not self.original.is_judged
        return self.score < self.points and not is_partial

    @property
    def misleads(self) -> bool:
        """Whether a visible check that is meant to teach would fail a right answer."""
        return self.kind == _FAILED_CHECK and not self.points


def _cells(assignment: Assignment, outcome: Outcome) -> Iterator[list[_Cell]]:
    """The cells of each notebook, but for those that are tagged as meant to fail."""
    if outcome.problem:
        text = f"{assignment.name} could not be run: {outcome.problem}.\n{outcome.traceback}"
        raise LogitlabError(text.strip())
    for template, graded in zip(assignment.templates, outcome.notebooks, strict=True):
        scores, found = scores_of(graded.notebook), []
        for number, cell in enumerate(graded.notebook["cells"], start=1):
            name = grade_id(cell)
            label = f"`{name}`" if name else f"number {number}"
            place = f"source/{assignment.name}/{template.name}.ipynb, cell {label}"
            kind, error = _error(cell)
            obstacle = graded.remarks.obstacles.get(name or label)
            advice = (obstacle and _ADVICE.get(obstacle)) or _ADVICE_BY_ERROR.get(kind, "")
            code = "".join(cell["source"])
            if obstacle is Obstacle.SANDBOX and _DOWNLOAD.search(f"{code}\n{error}"):
                files = [*assignment.support, *assignment.unlisted, *outcome.supplies.unclear]
                advice = _download_advice(code, files)
            elif error and not advice:
                advice = _variable_advice(assignment, code, error)
            if "raises-exception" not in cell["metadata"].get("tags", []):
                original = template.by_grade_id.get(name)
                found.append(_Cell(place, original, scores.get(name) or 0, kind, error, advice))
        yield found


def _download_advice(code: str, files: list[str]) -> str:
    """Say how a cell can do without its download, with the file's name if the cell gives it."""
    words = set(re.findall(r"[\w.-]+", code))
    for file in files:
        if posixpath.basename(file) in words:
            return (
                f"downloads {file}, but the sandbox has no network. That file is already in the "
                "assignment's folder, so read it from there, or download it only "
                f"`if not os.path.exists({file!r})`"
            )
    return (
        "downloads something, but the sandbox has no network. Keep a copy in the assignment's "
        "folder, and make the cell read that copy, or download it only if it is missing"
    )


def _variable_advice(assignment: Assignment, code: str, error: str) -> str:
    """Say how to pass an environment variable, if the lack of one explains a cell's error."""
    message = error.splitlines()[-1]
    texts = [cell.key for template in assignment.templates for cell in template.cells]
    modules = [data for file, data in assignment.support.items() if file.endswith(".py")]
    texts += [data.decode(errors="replace") for data in modules]
    names = [n for n in _READS_VARIABLE.findall("\n".join(texts)) if message == f"KeyError: {n!r}"]
    if "NoneType" in message:
        names += _READS_VARIABLE.findall(code)
    for name in names:
        if name not in dict(assignment.limits.environment):
            return (
                f"reads the environment variable {name}, but student code gets none of your "
                f'variables. Pass it with `c.Logitlab.environment = {{"{name}": "..."}}`, and if '
                "it names a folder, put that into c.Logitlab.readable"
            )
    return ""


def _error(cell: Mapping[str, list[dict[str, str]]]) -> tuple[str, str]:
    errors = [output for output in cell.get("outputs", []) if output["output_type"] == "error"]
    return (errors[0]["ename"], "\n".join(errors[0]["traceback"])) if errors else ("", "")


def require_key_passes(assignment: Assignment, outcome: Outcome) -> None:
    """List all that has to be fixed before anyone can be graded."""
    problems = []
    for cells in _cells(assignment, outcome):
        if failing := [cell for cell in cells if cell.fails]:
            problems += _causes(assignment, cells[: cells.index(failing[-1]) + 1])
            problems += map(_failure, failing)
    _refuse_any(assignment, problems)


def require_fit_to_release(assignment: Assignment, outcome: Outcome, stale: list[str]) -> None:
    """The same for what would only mislead a student, with the quoted numbers that are `stale`."""
    problems = []
    for cells in _cells(assignment, outcome):
        is_ours = any(cell.original and cell.original.is_judged for cell in cells)
        has_orphans = is_ours and any(c.kind == "NameError" and not c.is_test for c in cells)
        if failing := [cell for cell in cells if cell.fails or cell.misleads]:
            problems += _causes(assignment, cells[: cells.index(failing[-1]) + 1])
            problems += map(_failure, failing)
        elif stale or has_orphans:
            problems += _causes(assignment, cells)
    _refuse_any(assignment, problems + stale)


def _causes(assignment: Assignment, cells: list[_Cell]) -> list[str]:
    """The errors outside the tests. One that would explain all the rest is raised alone."""
    for cell in cells:
        if cell.advice:
            text = f"{cell.place} {cell.advice}. Nothing was changed.\n{cell.error}"
            raise LogitlabError(text.strip())
    given = [cell for cell in cells if cell.error and not cell.is_test]
    causes = [f"{cell.place} fails: {cell.error.splitlines()[-1]}" for cell in given]
    if given and given[0].kind == _UNREADABLE_DATA:
        _refuse_any(assignment, causes[:1])
    return causes


def _refuse_any(assignment: Assignment, problems: list[str]) -> None:
    if problems:
        listed = "\n".join(
            textwrap.indent(text, "    ").replace("    ", "  - ", 1) for text in problems
        )
        raise LogitlabError(f"Nothing was changed. Fix these in {assignment.name}:\n{listed}")


def _failure(cell: _Cell) -> str:
    if cell.misleads:
        return f"{cell.place}: the key fails this check.\n{cell.error}"
    if cell.kind == StaleReference.__name__:
        return f"{cell.place}: {cell.error.rpartition(f'{cell.kind}: ')[2]}"
    return (
        f"{cell.place}: the instructor's own answers earn {cell.score:g} of {cell.points:g} "
        "points. Fix the solution or the test, or tag the test `raises-exception` if the key is "
        f"not meant to pass it.\n{cell.error or _FINAL_VALUE}"
    )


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
        if not (part.is_tested or rubric.items) and mentions_rubric(part.cells[0].key):
            yield f"{place}: the rubric is not used, since its items are not like `- 2: Says why`."
