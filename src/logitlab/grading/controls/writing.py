"""Controls, which catch a plain test that has been rigged.

A control is a copy of a test in which each check is made again with one side changed, and which
then ends in an error. The key shows which changes must fail. Work that passes a check and its
change too, or the final error, has rigged the comparison or the way that cells are run. For the
comparisons that it cannot see, it also asks whether one of the answers' results equals anything.
"""

import ast
import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from logitlab.grading.controls import runtime
from logitlab.grading.controls.helpers import Helpers
from logitlab.grading.controls.runtime import Event, Verdict
from logitlab.pysource.parsing import parse

Visits = set[tuple[int, tuple[int, ...]]]

_ORDER = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_EQUALITY = (ast.Eq, ast.NotEq, ast.In, ast.NotIn)
_LAZY = (ast.GeneratorExp, ast.ListComp, ast.SetComp)
_SAYS_ALL_HOLD = ("all", "bool", "assert_true", "assertTrue", "assert_", "ok_")


@dataclass(frozen=True)
class _Site:
    """One place in a check where two or more things are compared."""

    how: str
    operands: list[ast.expr]
    is_decisive: bool
    """The check cannot hold unless this comparison does."""
    is_lazy: bool


class Control:
    def __init__(
        self, number: int, test: str, students_names: frozenset[str], helpers: Helpers
    ) -> None:
        self.name = f"__control_{number}__"
        """Each has its own variable, since one test may call a function that another defines."""
        self._helpers, self._spied = set(helpers.called), sorted(students_names & helpers.reads)
        self._usual: set[int] = set()
        """The `runtime.Event`s that happen with the key."""
        self._test, self._students_names = test, students_names
        self._sites: list[_Site] = []
        self._chosen: dict[int, list[int]] | None = None
        """For each site, the operands whose change the key refuses."""
        self.source = self._write()

    def calibrate(self, *runs: Visits) -> None:
        """Keep the changes that the key refused whenever they were tried."""
        seen: dict[int, dict[int, set[int]]] = {}
        visits = set().union(*runs)
        self._usual = {number for number, _ in visits if number < 0}
        for number, verdicts in (visit for visit in visits if visit[0] >= 0):
            for operand, verdict in zip(self._operands(number), verdicts, strict=True):
                seen.setdefault(number, {}).setdefault(operand, set()).add(verdict)
        self._chosen = {
            number: [o for o, verdicts in operands.items() if Verdict.HELD not in verdicts]
            for number, operands in seen.items()
            if any(v - {Verdict.EMPTY} == {Verdict.REFUSED} for v in operands.values())
            # Where the student is asked for the object, how it compares is part of the answer.
            if not any(Verdict.EXCUSED in verdicts for verdicts in operands.values())
        }
        self.source = self._write()

    def is_rigged(self, visits: Visits) -> bool:
        if (Event.EQUALS_ANYTHING, ()) in visits and Event.OWN_CLASS not in self._usual:
            return Event.EQUALS_ANYTHING not in self._usual
        for number, verdicts in visits:
            if number in (self._chosen or {}) and len(verdicts) == len(self._operands(number)):
                found = set(verdicts)
                # Elsewhere an honest check may hold by luck, but only with data on both sides.
                is_telling = self._sites[number].is_decisive or Verdict.EXCUSED in found
                if is_telling and found - {Verdict.EXCUSED} == {Verdict.HELD}:
                    return True
        return False

    def is_complete(self, visits: Visits) -> bool:
        """Whether it got as far as it did with the key."""
        wanted = (self._chosen or {}).keys() | (self._usual & {Event.ENDED})
        return wanted <= {number for number, _ in visits}

    def _operands(self, number: int) -> list[int]:
        """The last comes first, since it is the expected value as a rule."""
        if self._chosen is None:
            return list(reversed(range(len(self._sites[number].operands))))
        return self._chosen.get(number, [])

    def _write(self) -> str:
        self._sites = []
        module = ast.Module(copy.deepcopy(list(parse(self._test).body)), [])
        for node in list(ast.walk(module)):
            for part in ("body", "orelse", "finalbody"):
                if isinstance(block := getattr(node, part, None), list):
                    setattr(
                        node, part, [new for old in block for new in self._with_variations(old)]
                    )
        spying = ast.parse(f"with {self.name}.spying(globals(), {self._spied!r}): pass")
        spying.body[0].body += module.body  # type: ignore[attr-defined]
        return "\n".join(
            [
                f"{self.name} = __import__('sys').modules[{runtime.__name__!r}].Variations()",
                ast.unparse(ast.fix_missing_locations(spying)),
                # A hook that picks out tests by their text must pick out the control too.
                *(f"# {line}" for line in self._test.splitlines()),
                "assert False",
            ]
        )

    def _with_variations(self, statement: ast.stmt) -> list[ast.stmt]:
        if isinstance(statement, ast.Assert):
            return [statement, *self._variations(ast.Assert(statement.test))]
        if isinstance(statement, ast.Expr):
            return [statement, *self._variations(statement)]
        if isinstance(statement, ast.If):  # Whichever way it goes is a check that has just held.
            opposite = ast.UnaryOp(ast.Not(), statement.test)
            statement.body[:0] = self._variations(ast.Assert(statement.test))
            statement.orelse[:0] = self._variations(ast.Assert(opposite))
        return [statement]

    def _variations(self, check: ast.Assert | ast.Expr) -> Iterator[ast.stmt]:
        root = check.test if isinstance(check, ast.Assert) else check.value
        for site in self._find(root, wanted=True, is_lazy=False):
            number = len(self._sites)
            self._sites.append(site)
            if operands := self._operands(number):
                settings = number, operands, site.how, site.is_lazy, self._chosen is None
                text = ast.unparse(_marked(check, site.operands, self.name))
                yield from ast.parse(
                    f"for {self.name}.turn in {self.name}.site{settings!r}:\n"
                    f"    with {self.name}:\n        {text}\n        pass"
                ).body

    def _find(self, node: ast.AST, wanted: bool | None, is_lazy: bool) -> Iterator[_Site]:
        """`wanted` is the truth that the check needs of this node, or None if it needs neither."""
        inner: bool | None = None
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            inner = None if wanted is None else not wanted
        elif isinstance(node, ast.BoolOp):
            inner = wanted if isinstance(node.op, ast.And) == wanted else None
            is_lazy |= inner is None
        elif isinstance(node, _LAZY):
            yield from self._find(node.elt, wanted, is_lazy=True)
            return
        elif isinstance(node, ast.Compare):
            yield from self._comparison(node, wanted is not None, is_lazy)
        elif isinstance(node, ast.Call):
            if _root_name(node.func) in self._students_names and isinstance(node.func, ast.Name):
                return
            arguments = [a for a in node.args if not isinstance(a, ast.Starred)]
            if _last_name(node.func) in _SAYS_ALL_HOLD:
                inner = wanted or None
            elif wanted and len(arguments) > 1 and self._may_compare(node.func):
                yield _Site("equality", arguments, True, is_lazy)
        elif isinstance(node, ast.Attribute):
            inner = wanted
        elif isinstance(node, ast.Lambda | ast.DictComp | ast.JoinedStr):
            return
        for child in ast.iter_child_nodes(node):
            yield from self._find(child, inner, is_lazy or isinstance(node, ast.IfExp))

    def _may_compare(self, function: ast.expr) -> bool:
        """Tell whether a function is a helper, and so not a method of the student's object."""
        if _root_name(function) in self._students_names:
            return False
        return ast.unparse(function) in self._helpers or _last_name(function).startswith("assert")

    def _comparison(self, node: ast.Compare, is_decisive: bool, is_lazy: bool) -> Iterator[_Site]:
        operands = [node.left, *node.comparators]
        if all(isinstance(operator, _EQUALITY) for operator in node.ops):
            yield _Site("equality", operands, is_decisive, is_lazy)
        elif all(isinstance(operator, _ORDER) for operator in node.ops):
            yield _Site("order", operands, is_decisive, is_lazy)
            for operand in operands:
                if difference := _difference_in(operand):
                    sides = [difference.left, difference.right]
                    yield _Site("difference", sides, is_decisive, is_lazy)


def _difference_in(node: ast.expr) -> ast.BinOp | None:
    """The subtraction whose size this is, as in `abs(a - b)` or `(a - b).abs().max()`."""
    if isinstance(node, ast.BinOp):
        return node if isinstance(node.op, ast.Sub) else _difference_in(node.left)
    if isinstance(node, ast.Call) and _last_name(node.func) in _SIZES:
        receiver = getattr(node.func, "value", node.func)
        return _difference_in(node.args[0] if node.args else receiver)
    return None


_SIZES = ("abs", "fabs", "absolute", "norm", "max", "amax", "sum", "mean", "sqrt", "float")


def _marked(check: ast.stmt, operands: list[ast.expr], control: str) -> ast.AST:
    """A copy of a check in which the variations see, and can change, each of these operands."""
    seen = ast.parse(f"{control}.operand", mode="eval").body
    wrapped: Mapping[int, ast.expr] = {
        id(operand): ast.Call(seen, [ast.Constant(position), operand], [])
        for position, operand in enumerate(operands)
    }
    return copy.deepcopy(check, dict(wrapped))


def _root_name(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return getattr(node, "id", "")


def _last_name(node: ast.AST) -> str:
    return str(getattr(node, "attr", getattr(node, "id", "")))
