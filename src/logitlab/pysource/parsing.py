"""Reading a code cell as Python, however much of it is broken, in time that grows as its length."""

import ast
import functools
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Import = ast.Import | ast.ImportFrom

CACHE_SIZE = 4096
"""Repair goes over a notebook many times, so a cache must hold all the cells of the longest."""

_CELL_MAGIC = re.compile(r"(?P<above>\s*)%%(?P<name>\S*).*")
_MAGICS_THAT_RUN_PYTHON = ("capture", "prun", "time")
"""Under any other cell magic, such as `%%script` or `%%timeit`, a kernel keeps no definition."""
_MAGIC = re.compile(r"(?m)^[ \t]*[%!?]|=\s*[%!]|\?\s*$")
_MAX_MAGICS = 20
"""IPython reads a statement once more for each magic in it."""
_STARTS_STATEMENT = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s#)\]}]")
_NEVER_IN_BRACKETS = re.compile(r"\s*(?:assert|class|def|import|raise|return|try|while|with)\b")
_DEFINES = re.compile(r"(?P<indent>[ \t]*)(?:async +)?(?P<kind>def|class) +(?P<name>\w+)")
_DECORATES = re.compile(r"(?P<indent>[ \t]*)@[\w.]+\s*(?:[(#]|$)")
_TOKEN = re.compile(
    r"""(?sx) \#[^\n]*
    | (\"{3}|'{3}) (?:\\.|[^\\])*? \1
    | "(?:\\.|[^"\\\n])*"? | '(?:\\.|[^'\\\n])*'?
    | \\. | [(\[{)\]}\n]"""
)


@dataclass(frozen=True)
class Parsed:
    """A cell's statements, and the same as Python text, on the same lines.

    A statement that cannot be read is left out. A method that cannot be read raises its error.
    """

    body: tuple[ast.stmt, ...]
    text: str
    errors: tuple[tuple[str, SyntaxError], ...]
    """Each error comes with the name of the function or class that it spoils, if any."""


@functools.lru_cache(maxsize=CACHE_SIZE)
def parse(source: str) -> Parsed:
    """Return the statements that a cell runs in the notebook's namespace."""
    text = source.replace("\0", "")
    if magic := _CELL_MAGIC.match(text):
        if magic["name"] not in _MAGICS_THAT_RUN_PYTHON:
            return Parsed((), text, ())
        text = magic["above"] + text[magic.end() :]
    try:
        return Parsed(_tree(text), text, ())
    except SyntaxError:
        lines = _without_prompts(text)
    errors = tuple(_make_readable(lines))
    text = "\n".join(lines)
    try:
        return Parsed(_tree(text), text, errors)
    except SyntaxError as error:
        return Parsed((), "", (("", error),))


def is_readable(source: str) -> bool:
    """Return whether all of a text is Python. It stops at the first error, and caches nothing."""
    return not any(_make_readable(_without_prompts(source)))


def _tree(text: str) -> tuple[ast.stmt, ...]:
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(text).body
    except (ValueError, RecursionError, MemoryError):
        raise SyntaxError("this is nested too deeply to be read", ("", 1, 0, "")) from None
    for statement in (inner for s in body if isinstance(s, ast.ClassDef) for inner in s.body):
        if isinstance(statement, ast.Return):
            raise SyntaxError("'return' outside function", ("", statement.lineno, 0, ""))
    return tuple(body)


def _without_prompts(text: str) -> list[str]:
    """Return the lines without the first one's indent, or the prompts of a pasted session."""
    lines = text.split("\n")
    first = next((line for line in lines if line.strip()), "")
    margin = first.removesuffix(first.lstrip())
    lines = [line.removeprefix(margin) for line in lines]
    is_session = first.lstrip().startswith(">>>")
    return [re.sub(r"^(>>>|\.\.\.)( |$)", "", line) for line in lines] if is_session else lines


def _make_readable(lines: list[str]) -> Iterator[tuple[str, SyntaxError]]:
    """Turn the lines into Python in place, and yield the error of each part that is left out."""
    for statement in _cut(lines, range(len(lines)), _statement_starts(lines)):
        if _translate(lines, statement):
            # A bracket or string that was never closed may have swallowed good statements.
            starts = (n for n in statement if _STARTS_STATEMENT.match(lines[n]))
            for part in _cut(lines, statement, starts):
                yield from _leave_out_if_broken(lines, part)


def _statement_starts(lines: list[str]) -> Iterator[int]:
    """Yield the unindented lines that begin a statement, outside any bracket or string."""
    number, depth = -1, 0
    for match in _TOKEN.finditer("\n".join(["", *lines])):
        token = match[0]
        number += token.count("\n")
        depth = max(0, depth + (token in "([{") - (token in ")]}"))
        if token == "\n" and _NEVER_IN_BRACKETS.match(lines[number]):
            depth = 0
        if token == "\n" and not depth and _STARTS_STATEMENT.match(lines[number]):
            yield number


def _cut(lines: list[str], span: range, starts: Iterable[int]) -> Iterator[range]:
    """Cut a span of lines at each start, but keep decorators with what they decorate."""
    top, is_decorated = span.start, False
    for start in starts:
        line = lines[start]
        if start > top and not (is_decorated and (_DECORATES.match(line) or _DEFINES.match(line))):
            yield range(top, start)
            top = start
        is_decorated = bool(_DECORATES.match(line))
    yield range(top, span.stop)


def _translate(lines: list[str], span: range, above: str = "") -> SyntaxError | None:
    """Turn any magics in a span into Python, or return why the span cannot be read."""
    text = above + "\n".join(lines[span.start : span.stop])
    try:
        _tree(text)
    except SyntaxError as error:
        python = _without_magics(text)
        if not python:
            number = span.start + (error.lineno or 1) - above.count("\n")
            number = min(max(number, span.start + 1), span.stop)
            return type(error)(error.msg, ("", number, 0, lines[number - 1]))
        _overwrite(lines, span, python.removeprefix(above))
    return None


def _overwrite(lines: list[str], span: range, text: str) -> None:
    padded = text.split("\n") + [""] * len(span)
    lines[span.start : span.stop] = padded[: len(span)]


def _without_magics(text: str) -> str:
    """Return the same code as Python, or "" if magics are not what is wrong with it."""
    if not 0 < len(_MAGIC.findall(text)) <= _MAX_MAGICS:
        return ""
    from IPython.core.inputtransformer2 import TransformerManager  # Slow to import.

    try:
        python = str(TransformerManager().transform_cell(text))
        _tree(python)
    except (SyntaxError, RuntimeError, LookupError, ValueError, MemoryError):
        return ""
    return python


def _leave_out_if_broken(lines: list[str], span: range) -> list[tuple[str, SyntaxError]]:
    """Blank a statement that cannot be read. A class loses only its broken methods, if it can."""
    error = _translate(lines, span)
    if not error:
        return []
    heads = [head for n in span if (head := _DEFINES.match(lines[n]))]
    name = heads[0]["name"] if heads and not heads[0]["indent"] else ""
    if name and heads[0]["kind"] == "class" and len(heads) > 1:
        errors = list(_replace_broken_methods(lines, span, indent=heads[1]["indent"]))
        if not _translate(lines, span):
            return errors
    _overwrite(lines, span, "")
    return [(name, error)]


def _replace_broken_methods(
    lines: list[str], span: range, indent: str
) -> Iterator[tuple[str, SyntaxError]]:
    """Replace each method of a class that cannot be read by one that raises its error."""
    heads = {n: _DEFINES.match(lines[n]) or _DECORATES.match(lines[n]) for n in span}
    starts = [n for n, h in heads.items() if h and (h["indent"] == indent or "(self" in lines[n])]
    _, *methods = _cut(lines, span, starts)
    for method in methods:
        # The `pass` shows up a `def` that is out of line with the others.
        error = _translate(lines, method, above=f"class _:\n{indent}pass\n")
        head = next(filter(None, (_DEFINES.match(lines[n]) for n in method)), None)
        if error and head:
            failure = f"raise {type(error).__name__}{error.args!r}"
            _overwrite(lines, method, f"{indent}def {head['name']}(*args, **kwargs): {failure}")
            yield "", error


def bound_names(statement: ast.stmt) -> list[str]:
    """Return the global names that a top-level statement defines, assigns or imports."""
    if isinstance(statement, Definition):
        return [statement.name]
    if isinstance(statement, Import):
        return [(alias.asname or alias.name).split(".")[0] for alias in statement.names]
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        return [
            node.id
            for target in targets
            for node in ast.walk(target)
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        ]
    return []
