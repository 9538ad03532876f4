"""What a cell's code defines, imports and reads, and the text of its statements."""

import ast
import contextlib
import functools
import re
import symtable
from collections.abc import Iterable, Iterator

from logitlab.pysource.parsing import CACHE_SIZE, Definition, Import, bound_names, parse


@functools.lru_cache(maxsize=512)
def words_of(text: str) -> frozenset[str]:
    """Return every word in a text, whether it is in code, in a string or in a comment."""
    return frozenset(re.findall(r"\w+", text))


def squeezed(text: str) -> str:
    """Return the text with its white space removed, for comparing cells."""
    return "".join(text.split())


def first_line(statement: ast.stmt) -> int:
    return min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])


def line_indexes(statement: ast.stmt) -> range:
    return range(first_line(statement) - 1, statement.end_lineno or 0)


def without(source: str, statements: Iterable[ast.stmt]) -> str:
    """Return the source with these statements commented out, so that a marker can read them."""
    unwanted = {index for statement in statements for index in line_indexes(statement)}
    lines = enumerate(source.split("\n"))
    return "\n".join(f"# {line}" if index in unwanted else line for index, line in lines)


@functools.lru_cache(maxsize=CACHE_SIZE)
def dumped(statement: ast.AST) -> str:
    """Return a statement as Python in a standard layout and without comments, for comparing."""
    try:
        return ast.unparse(statement)
    except (RecursionError, ValueError):
        return f"# Statement {id(statement)} cannot be written out, and equals no other."


def nodes_in(statements: Iterable[ast.stmt]) -> Iterator[ast.AST]:
    return ast.walk(ast.Module(list(statements), []))


def strings_in(statements: Iterable[ast.stmt]) -> list[str]:
    constants = (node.value for node in nodes_in(statements) if isinstance(node, ast.Constant))
    return [value for value in constants if isinstance(value, str)]


@functools.lru_cache(maxsize=CACHE_SIZE)
def definitions(source: str) -> dict[str, list[ast.stmt]]:
    """Return the functions and classes that a cell defines, lambdas included, by name."""
    found: dict[str, list[ast.stmt]] = {}
    for statement in parse(source).body:
        is_lambda = isinstance(getattr(statement, "value", None), ast.Lambda)
        if is_lambda or isinstance(statement, Definition):
            for name in bound_names(statement):
                found.setdefault(name, []).append(statement)
    return found


@functools.lru_cache(maxsize=CACHE_SIZE)
def binds(source: str) -> frozenset[str]:
    """Return every global name that a cell defines, assigns or imports."""
    return frozenset(name for s in parse(source).body for name in bound_names(s))


def assigned(source: str) -> frozenset[str]:
    """Return the global names that a cell defines or assigns, rather than imports."""
    statements = (s for s in parse(source).body if not isinstance(s, Import))
    return frozenset(name for statement in statements for name in bound_names(statement))


@functools.lru_cache(maxsize=CACHE_SIZE)
def imports(source: str) -> tuple[str, ...]:
    """Return the modules that a cell imports, with `a.b` as well as `a` for `from a import b`."""
    found: list[str] = []
    for node in nodes_in(parse(source).body):
        if isinstance(node, ast.Import):
            found += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            found += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return tuple(found)


@functools.lru_cache(maxsize=CACHE_SIZE)
def needs(source: str) -> frozenset[str]:
    """Return the global names that a cell reads, in any scope, but never sets at its top level."""
    read, written = set[str](), set[str]()
    for statement in parse(source).body:
        # Python rejects some statements only at this stage, such as `def f(x, x)`.
        with contextlib.suppress(SyntaxError, MemoryError):
            table = symtable.symtable(dumped(statement), "", "exec")
            bound = (s for s in _symbols(table) if s.is_assigned() or s.is_imported())
            written.update(symbol.get_name() for symbol in bound)
            read.update(_globals_read(table))
    return frozenset(read - written)


def _globals_read(table: symtable.SymbolTable) -> Iterator[str]:
    for symbol in _symbols(table):
        if symbol.is_referenced() and symbol.is_global():
            yield symbol.get_name()
    for child in table.get_children():
        yield from _globals_read(child)


def _symbols(table: symtable.SymbolTable) -> list[symtable.Symbol]:
    """Return a scope's symbols. The public `get_symbols` scans every inner scope for each."""
    flags = table._table.symbols  # type: ignore[attr-defined]
    return [symtable.Symbol(name, flags[name]) for name in flags]


def is_stub(statement: ast.stmt) -> bool:
    """Return whether a definition holds nothing but a docstring and `raise NotImplementedError`."""
    if not isinstance(statement, Definition):
        return False
    return all(
        is_stub(inner)
        or isinstance(inner, ast.Pass)
        or (isinstance(inner, ast.Expr) and isinstance(inner.value, ast.Constant))
        or (isinstance(inner, ast.Raise) and "NotImplementedError" in dumped(inner))
        for inner in statement.body
    )
