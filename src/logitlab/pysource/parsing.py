"""Reading a code cell as Python, however much of it is broken, in time that grows as its length."""

import ast
import functools
import itertools
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Import = ast.Import | ast.ImportFrom

_CELL_MAGIC = re.compile(r"(?P<above>\s*)%%(?P<name>\S*).*")
_MAGICS_THAT_RUN_PYTHON = ("capture", "prun", "time")
"""Under any other cell magic, such as `%%script` or `%%timeit`, a kernel keeps no definition."""
_MAX_MAGICS = 20
_STARTS_BLOCK = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s#)\]}]")
_DEFINES = re.compile(r"(?m)^([ \t]*)(?:async +)?(?:def|class) +(\w+)")
_MAGIC = re.compile(r"(?m)^\s*[%!?]|=\s*[%!]|\?\s*$")
_TOKEN = re.compile(
    r"""(?s)#[^\n]*|\"\"\".*?\"\"\"|\'\'\'.*?\'\'\'|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?"""
    r"|\\\n|[(\[{)\]}\n]"
)
_BLAMES_DEPTH = (ValueError, RecursionError, MemoryError)


@dataclass(frozen=True)
class Parsed:
    """A cell's statements, and the same as Python text, on the same lines.

    A statement that cannot be read is left out. A method that cannot be read raises its error.
    """

    body: tuple[ast.stmt, ...]
    text: str
    errors: tuple[tuple[str, SyntaxError], ...]
    """Each with the name of the function or class that it spoils, if any."""


def _tree(text: str) -> list[ast.stmt]:
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(text).body
    except _BLAMES_DEPTH:
        raise SyntaxError("this is nested too deeply to be read", ("", 1, 0, "")) from None
    for statement in (inner for s in body if isinstance(s, ast.ClassDef) for inner in s.body):
        if isinstance(statement, ast.Return):
            raise SyntaxError("'return' outside function", ("", statement.lineno, 0, ""))
    return body


@functools.lru_cache(maxsize=512)
def parse(source: str) -> Parsed:
    """Return the statements that a cell runs in the notebook's namespace."""
    text = source.replace("\0", "")
    if magic := _CELL_MAGIC.match(text):
        if magic["name"] not in _MAGICS_THAT_RUN_PYTHON:
            return Parsed((), text, ())
        text = magic["above"] + text[magic.end() :]
    try:
        return Parsed(tuple(_tree(text)), text, ())
    except SyntaxError:
        reader = _Reader(_unprompted(text))
    for start, end in _spans(reader.lines, _outside_brackets(reader.lines)):
        if reader.read(start, end):
            for inner in _spans(reader.lines, range(start, end)):
                reader.salvage(*inner)
    try:
        return Parsed(tuple(_tree(text := "\n".join(reader.lines))), text, tuple(reader.errors))
    except SyntaxError as error:
        return Parsed((), "", (("", error),))


def _unprompted(text: str) -> list[str]:
    """The lines without an indent that they all have, or the prompts of a pasted session."""
    lines = text.split("\n")
    first = next((line for line in lines if line.strip()), "")
    margin = first.removesuffix(first.lstrip())
    lines = [line.removeprefix(margin) for line in lines]
    is_session = first.lstrip().startswith(">>>")
    return [re.sub(r"^(>>>|\.\.\.)( |$)", "", line) for line in lines] if is_session else lines


def _outside_brackets(lines: list[str]) -> list[int]:
    """The lines that begin outside any bracket or string."""
    found, line, depth = [0], 0, 0
    for match in _TOKEN.finditer("\n".join(lines)):
        token = match[0]
        line += token.count("\n")
        depth = max(0, depth + (token in "([{") - (token in ")]}"))
        if token == "\n" and (not depth or lines[line].startswith(("def ", "class "))):
            found.append(line)
            depth = 0
    return found


def _spans(lines: list[str], candidates: list[int] | range) -> Iterator[tuple[int, int]]:
    """Cut the lines at each candidate that can begin a top-level statement."""
    end = candidates.stop if isinstance(candidates, range) else len(lines)
    starts = [n for n in candidates[1:] if _STARTS_BLOCK.match(lines[n])]
    starts = [n for n in starts if not lines[n - 1].startswith("@")]
    return itertools.pairwise([candidates[0], *starts, end])


class _Reader:
    """Turns a cell's lines into Python, one stretch at a time."""

    def __init__(self, lines: list[str]) -> None:
        self.lines, self._written = lines, list(lines)
        self.errors: list[tuple[str, SyntaxError]] = []

    def read(self, start: int, end: int, above: str = "") -> SyntaxError | None:
        """Make Python of any magics in these lines, or return why they cannot be read."""
        text = "\n".join(self.lines[start:end])
        try:
            _tree(above + text)
        except SyntaxError as error:
            if python := _without_magics(above + text):
                new = python.removeprefix(above).rstrip("\n").split("\n")[: end - start]
                self.lines[start:end] = new + [""] * (end - start - len(new))
                return None
            line = min(max(start + (error.lineno or 1) - above.count("\n"), start + 1), end)
            return type(error)(error.msg, ("", line, 0, self._written[line - 1]))
        return None

    def salvage(self, start: int, end: int) -> None:
        """Half a function is worse than none, but the rest of a class can do without a method."""
        error = self.read(start, end)
        if error is None:
            return
        if self.lines[start].startswith("class ") and self._mend_methods(start, end):
            return
        defines = _DEFINES.search("\n".join(self.lines[start:end]))
        self.errors.append((defines[2] if defines and not defines[1] else "", error))
        self.lines[start:end] = [""] * (end - start)

    def _mend_methods(self, start: int, end: int) -> bool:
        heads = {n: m for n in range(start + 1, end) if (m := _DEFINES.match(self.lines[n]))}
        margin = next((match[1] for match in heads.values()), "")
        heads = {n: m for n, m in heads.items() if m[1] == margin or "(self" in self.lines[n]}
        tops = [n - self.lines[n - 1].lstrip().startswith("@") for n in heads]
        errors = []
        for head, (top, bottom) in zip(
            heads.values(), itertools.pairwise([*tops, end]), strict=True
        ):
            # The line above the method shows up a `def` that is out of line with the others.
            if error := self.read(top, bottom, above=f"class _:\n{margin}pass\n"):
                errors.append(("", error))
                failure = f"{type(error).__name__}{error.args!r}"
                stub = f"{margin}def {head[2]}(*args, **kwargs): raise {failure}"
                self.lines[top:bottom] = [stub] + [""] * (bottom - top - 1)
        is_mended = self.read(start, end) is None
        self.errors += errors if is_mended else []
        return is_mended


def _without_magics(text: str) -> str:
    """The same as Python, or "" if magics are not what is wrong with it."""
    if not 0 < len(_MAGIC.findall(text)) <= _MAX_MAGICS:
        return ""
    from IPython.core.inputtransformer2 import TransformerManager  # Slow to import.

    blanks = "\n" * (len(text) - len(text.lstrip("\n")))
    try:
        python = blanks + TransformerManager().transform_cell(text)
        _tree(python)
    except (SyntaxError, RuntimeError, LookupError, *_BLAMES_DEPTH):
        return ""
    return python


def bound_names(statement: ast.stmt) -> list[str]:
    """The global names that a top-level statement defines, assigns or imports."""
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
