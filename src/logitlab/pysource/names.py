"""Questions about a cell's code that the repair steps ask."""

import ast
import functools
import re
from collections.abc import Iterable

from logitlab.pysource.parsing import Definition, Import, bound_names, parse

_FENCED = re.compile(r"\A\s*```\w*\n(.*?)\n?```\s*\Z", re.DOTALL)


def squeezed(text: str) -> str:
    """Text with its white space removed, for comparing cells."""
    return "".join(text.split())


def unfenced(text: str) -> str:
    return match[1] if (match := _FENCED.match(text)) else text


def first_line(statement: ast.stmt) -> int:
    return min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])


def text_of(source: str, statement: ast.stmt) -> str:
    return "\n".join(source.split("\n")[first_line(statement) - 1 : statement.end_lineno])


def without(source: str, statements: Iterable[ast.stmt]) -> str:
    """The source with these statements commented out, so that a marker can still read them."""
    lines = source.split("\n")
    for statement in statements:
        span = slice(first_line(statement) - 1, statement.end_lineno)
        lines[span] = [f"# {line}" for line in lines[span]]
    return "\n".join(lines)


@functools.lru_cache(maxsize=4096)
def definitions(source: str) -> dict[str, list[ast.stmt]]:
    """The functions and classes that a cell defines, lambdas included, by name."""
    found: dict[str, list[ast.stmt]] = {}
    for statement in parse(source).body:
        if isinstance(statement, Definition) or isinstance(
            getattr(statement, "value", None), ast.Lambda
        ):
            for name in bound_names(statement):
                found.setdefault(name, []).append(statement)
    return found


@functools.lru_cache(maxsize=4096)
def binds(source: str) -> frozenset[str]:
    """Every global name that a cell defines, assigns or imports."""
    return frozenset(name for s in parse(source).body for name in bound_names(s))


def assigned(source: str) -> frozenset[str]:
    """The global names that a cell defines or assigns, rather than imports."""
    statements = (s for s in parse(source).body if not isinstance(s, Import))
    return frozenset(name for statement in statements for name in bound_names(statement))


@functools.lru_cache(maxsize=4096)
def imports(source: str) -> tuple[str, ...]:
    """The modules that a cell imports, with `a.b` as well as `a` for `from a import b`."""
    found: list[str] = []
    for node in ast.walk(ast.Module(list(parse(source).body), [])):
        if isinstance(node, ast.Import):
            found += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            found += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return tuple(found)


@functools.lru_cache(maxsize=4096)
def needs(source: str) -> frozenset[str]:
    """The names that a cell reads but never sets, in any scope."""
    read, written = set[str](), set(binds(source))
    for statement in parse(source).body:
        for node in ast.walk(statement):
            if isinstance(node, ast.Name):
                (read if isinstance(node.ctx, ast.Load) else written).add(node.id)
            elif isinstance(node, ast.arg):
                written.add(node.arg)
    return frozenset(read - written)


def is_stub(statement: ast.stmt) -> bool:
    """Whether a definition holds nothing but a docstring and `raise NotImplementedError`."""
    if not isinstance(statement, Definition):
        return False
    return all(
        is_stub(inner)
        or isinstance(inner, ast.Pass)
        or (isinstance(inner, ast.Expr) and isinstance(inner.value, ast.Constant))
        or (isinstance(inner, ast.Raise) and "NotImplementedError" in ast.dump(inner))
        for inner in statement.body
    )


@functools.lru_cache(maxsize=4096)
def dumped(statement: ast.AST) -> str:
    """A statement without its layout or comments, for comparing."""
    return ast.dump(statement)
