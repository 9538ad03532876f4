"""A plan, which is all that decides how a notebook is run, and the requests that carry it out."""

import ast
import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from logitlab.grading.reads import answers_read
from logitlab.kernel.cells import CellRequest
from logitlab.model.assignment import Role, SourceCell, Template, has_code
from logitlab.pysource.names import assigned, binds, definitions
from logitlab.pysource.parsing import Definition, bound_names, parse
from logitlab.repair.merged import MergedCell

_NAMES_ITS_CAPTURE = re.compile(r"\s*%%capture +\w")


@dataclass(frozen=True)
class Shortening:
    """What is left out of a cell because it has hung or crashed, as `CellRequest` explains."""

    skipped: tuple[int, ...] = ()
    ends_at: int = 0


@dataclass(frozen=True)
class Plan:
    cells: list[MergedCell]
    files: Mapping[str, bytes]
    """The process finds these in its folder."""
    has_hidden_tests: bool = True
    keeps_names: bool = False
    """Each answer keeps its value, and the names that it uses, as they were where it stood."""
    goes_on: bool = True
    """The student's cells go on past a statement that fails or cannot be read."""
    shortenings: Mapping[MergedCell, Shortening] = field(default_factory=dict)

    def source_of(self, cell: MergedCell) -> str:
        """Return the text that is run for a cell, or "" if there is none."""
        source = cell.source if self.has_hidden_tests else cell.released
        is_all_secret = not self.has_hidden_tests and cell.is_secret and source == cell.source
        return source if cell.is_code and has_code(source) and not is_all_secret else ""


class NotebookFacts:
    """What is known of one of the instructor's notebooks, for every run of it."""

    def __init__(self, template: Template) -> None:
        self.template = template
        self.reads = answers_read(template)
        self.depends_on = answers_read(template, through_answers=True)
        self.answers = frozenset(template.answer_names).union(*self.reads.values())
        self.helpers: dict[str, list[str]] = {}
        """The functions of the instructor's, and of libraries, that each plain test calls."""
        self.key_changes: dict[str, set[str]] = {}
        """The earlier answers that each of the key's cells was seen to change."""
        self.may_complain: set[str] = set()
        """These tests write to standard error even with the key."""

    def requests(self, plan: Plan) -> dict[MergedCell, CellRequest]:
        """Return a request for each cell that has something to run, in order."""
        requests = {
            cell: self._request(plan, cell, source)
            for cell in plan.cells
            if (source := plan.source_of(cell))
        }
        self._find_where_answers_stand(requests)
        still_tested: set[str] = set()
        for cell in reversed(plan.cells):
            if cell.original:
                still_tested.update(self.reads.get(cell.original.grade_id, ()))
            if cell in requests:
                requests[cell].still_tested = sorted(still_tested)
        for cell, following in itertools.pairwise(requests):
            requests[cell].ends_block = bool(cell.home or following.home)
        return requests

    def _request(self, plan: Plan, cell: MergedCell, source: str) -> CellRequest:
        request = CellRequest(source, cell.is_own, goes_on=cell.is_own and plan.goes_on)
        request.is_added = cell.home is None
        request.draws, request.keeps_names = plan.has_hidden_tests, plan.keeps_names
        if cell.original:
            request.is_test = cell.original.is_test
            request.helpers = self.helpers.get(cell.original.grade_id, [])
            request.control = cell.original.control
        if request.goes_on and not _NAMES_ITS_CAPTURE.match(source):
            parsed = parse(source)
            request.source = parsed.text
            request.unreadable = [
                [name, type(error).__name__, error.msg, error.lineno, error.text]
                for name, error in parsed.errors
            ]
        return request

    def _find_where_answers_stand(self, requests: dict[MergedCell, CellRequest]) -> None:
        """Where an answer's cell was copied or split, its first version is the one that stands."""
        set_so_far: dict[int, set[str]] = {}
        for cell, request in requests.items():
            home = cell.home
            if not home or home.role not in (Role.ANSWER, Role.FREE):
                continue
            asked = self._asked_in(home)
            earlier = set_so_far.setdefault(id(home), set())
            if cell.overrules:
                earlier.clear()
            again = {name for name in earlier & asked if _starts_afresh(cell.source, name)}
            earlier |= binds(cell.source)
            request.answers = {
                name: name in definitions(home.key) for name in sorted(asked - again)
            }
            may_set = binds(home.key) | self.key_changes.get(home.grade_id, set())
            request.may_set = sorted(may_set - again)

    def _asked_in(self, cell: SourceCell) -> frozenset[str]:
        if cell.role is not Role.ANSWER:
            return frozenset()
        return self.answers.intersection([*cell.names, *assigned(cell.key)])


def _starts_afresh(source: str, name: str) -> bool:
    """Tell whether a cell sets a name without building on its value."""
    for statement in parse(source).body:
        is_bound = name in bound_names(statement)
        if isinstance(statement, Definition) and is_bound:
            return True
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        if any(node.id == name and isinstance(node.ctx, ast.Load) for node in names):
            return False
        if is_bound:
            return True
    return False
