"""Small mechanical changes to a solution: operators, constants, names, indices and axes."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from logitlab.pysource.names import first_line
from logitlab.pysource.parsing import Definition, Import, parse

_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow)
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)
_FAMILIES = [
    ("sum", "mean", "max"),
    ("exp", "log", "sqrt"),
    ("min", "max"),
    ("argmin", "argmax"),
    ("zeros", "ones"),
    ("zeros_like", "ones_like"),
    ("std", "var"),
    ("any", "all"),
    ("minimum", "maximum"),
]


@dataclass(frozen=True)
class Mutant:
    line: str
    """The changed statement, after the name of the function that it is in."""
    source: str


def mutants(key: str, released: str) -> list[Mutant]:
    """Each distinct single change to the statements that are in `key` but not in the release."""
    tree = ast.Module(copy.deepcopy(list(parse(key).body)), [])
    given = {line.strip() for line in released.split("\n")}
    lines = key.split("\n")
    seen, found = {ast.unparse(tree)}, []
    for scope, statement in _statements(tree, tree):
        if lines[first_line(statement) - 1].strip() in given or isinstance(statement, Import):
            continue
        before = _headline(statement)
        for holder, field, index, replacement in list(_changes(scope, statement)):
            undo = _put(holder, field, index, replacement)
            source, after = ast.unparse(tree), _headline(statement)
            _put(holder, field, index, undo)
            if source not in seen:
                seen.add(source)
                what = f"without {before}" if after == before else after
                found.append(Mutant(f"{getattr(scope, 'name', 'cell')}: {what}", source))
    return found


def _headline(statement: ast.stmt) -> str:
    return ast.unparse(statement).split("\n")[0]


def _statements(node: ast.AST, scope: ast.AST) -> Iterator[tuple[ast.AST, ast.stmt]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield from _statements(child, child)
        elif isinstance(child, ast.stmt):
            if not (isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant)):
                yield scope, child
            yield from _statements(child, scope)


Place = tuple[ast.AST, str, int | None]


def _children(node: ast.AST) -> Iterator[tuple[Place, ast.AST]]:
    for field, value in ast.iter_fields(node):
        if isinstance(value, ast.AST):
            yield (node, field, None), value
        elif isinstance(value, list):
            for index, child in enumerate(value):
                if isinstance(child, ast.AST):
                    yield (node, field, index), child


def _put(holder: ast.AST, field: str, index: int | None, new: Any) -> Any:
    old = getattr(holder, field)
    if index is None:
        setattr(holder, field, new)
        return old
    old[index], new = new, old[index]
    return new


def _changes(scope: ast.AST, statement: ast.stmt) -> Iterator[tuple[ast.AST, str, int | None, Any]]:
    nodes = list(ast.walk(scope))
    names = {node.arg for node in nodes if isinstance(node, ast.arg) and node.arg != "self"}
    stored = [n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    names |= {node.id for node in stored if node.lineno <= statement.lineno}
    for node in nodes:
        yield from ((*place, ast.Pass()) for place, child in _children(node) if child is statement)
    pending: list[ast.AST] = [statement]
    while pending:
        for place, child in _children(pending.pop()):
            if not isinstance(child, ast.stmt):
                pending.append(child)
                yield from ((*place, variant) for variant in _variants(child, sorted(names)))


def _variants(node: ast.AST, names: list[str]) -> Iterator[ast.AST]:
    match node:
        case ast.MatMult():
            yield ast.Mult()
        case ast.operator():
            yield from (kind() for kind in _ARITHMETIC)
        case ast.cmpop() if isinstance(node, _ORDERINGS):
            yield from (kind() for kind in _ORDERINGS)
        case ast.And() | ast.Or():
            yield from (ast.And(), ast.Or())
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):
            values = [value + 1, value - 1, value * 2, 0]
            values += [value * 1.1, value * 0.9] if isinstance(value, float) else []
            yield from (ast.parse(repr(new), mode="eval").body for new in values)
        case ast.Name(id=name, ctx=ast.Load()) if name in names:
            yield from (ast.Name(other, ast.Load()) for other in names)
            yield ast.UnaryOp(ast.USub(), node)
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.BinOp(left=left, op=operator, right=right):
            yield from (left, right)
            if not isinstance(operator, ast.Add | ast.Mult | ast.BitAnd | ast.BitOr):
                yield ast.BinOp(right, operator, left)
        case ast.Attribute(value=value, attr=name, ctx=ast.Load()):
            if name == "T":
                yield value
            for family in _FAMILIES:
                if name in family:
                    yield from (ast.Attribute(value, other, ast.Load()) for other in family)
        case ast.Slice(lower=lower, upper=upper):
            yield from (ast.Slice(), ast.Slice(upper, lower), ast.Slice(lower, ast.Constant(-1)))
        case ast.Call(func=function, args=arguments, keywords=keywords):
            yield from arguments[:1]
            for dropped in keywords:
                yield ast.Call(function, arguments, [k for k in keywords if k is not dropped])
            if isinstance(function, ast.Attribute) and function.attr == "copy":
                yield function.value
