"""Compiling the instructor's cells once in the judge, rather than in every student's process."""

import ast
import functools
import marshal
import warnings

from logitlab.files import digest
from logitlab.wire.failures import CELL_PREFIX


def as_run(source: str) -> str:
    """What IPython makes of a cell that is plain Python."""
    return source.lstrip("\n") + "\n"


def file_name(source: str) -> str:
    """What tracebacks call a cell that is compiled in the judge."""
    return f"{CELL_PREFIX}{digest(source)[:8]}>"


@functools.lru_cache(maxsize=1024)
def compiled(source: str) -> bytes:
    """Its statements, with a final expression apart. Empty if only IPython can tell what to run."""
    name = file_name(source)
    try:
        with warnings.catch_warnings(action="error"):
            body = ast.parse(as_run(source)).body
            last = [body.pop()] if body and isinstance(body[-1], ast.Expr) else []
            parts = [compile(ast.Module(body, []), name, "exec")]
            if last:
                parts.append(compile(ast.Interactive(last), name, "single"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return b""
    return b"" if "__future__" in source else marshal.dumps(parts)
