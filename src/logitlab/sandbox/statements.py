"""Reading a code cell as Python, however much of it is broken."""

import ast
import functools
import re
import warnings
from dataclasses import dataclass

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Import = ast.Import | ast.ImportFrom

_MAX_BROKEN_BLOCKS = 50
_STARTS_BLOCK = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s#)\]}]")


@dataclass(frozen=True)
class Parsed:
    """A cell's statements, and the same text with each block that is not Python blanked out."""

    body: tuple[ast.stmt, ...]
    text: str
    errors: tuple[SyntaxError, ...]


def _parse(text: str) -> list[ast.stmt]:
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(text).body
        except SyntaxError:
            from IPython.core.inputtransformer2 import TransformerManager  # Slow to import.

            # Magics and shell escapes. Leading blank lines are put back to keep line numbers.
            blanks = "\n" * (len(text) - len(text.lstrip("\n")))
            return ast.parse(blanks + TransformerManager().transform_cell(text)).body


@functools.lru_cache(maxsize=512)
def parse(source: str) -> Parsed:
    """The statements of a cell. A cell magic such as `%%time` is read as its body."""
    lines = re.sub(r"\A(\s*)%%.*", r"\1", source.replace("\0", "")).split("\n")
    errors: list[SyntaxError] = []
    while len(errors) < _MAX_BROKEN_BLOCKS:
        text = "\n".join(lines)
        try:
            return Parsed(tuple(_parse(text)), text, tuple(errors))
        except SyntaxError as error:
            errors.append(error)
            _blank_block(lines, min(max(error.lineno or 1, 1), len(lines)) - 1)
        except (ValueError, RecursionError, MemoryError):
            errors.append(SyntaxError("this cell is nested too deeply to be read"))
            break
    return Parsed((), "", tuple(errors))


def _blank_block(lines: list[str], at: int) -> None:
    """Blank the whole top-level statement around a line: half a function is worse than none."""
    starts = [i for i, line in enumerate(lines) if _STARTS_BLOCK.match(line)]
    if at in starts and not _is_python(lines[:at]):
        at -= 1  # An unfinished statement is reported at the next one, which may be sound.
    start = max((i for i in starts if i <= at), default=0)
    end = min((i for i in starts if i > at), default=len(lines))
    lines[start:end] = [""] * (end - start)


def _is_python(lines: list[str]) -> bool:
    try:
        _parse("\n".join(lines))
    except (SyntaxError, ValueError):
        return False
    return True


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
