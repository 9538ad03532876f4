"""Exceptions as text."""

import builtins
import functools
import linecache
import os
import traceback
from typing import Any

MAX_TEXT = 2000
CELL_PREFIX = "<cell "
OWN_CELL_PREFIX = "<cell by the student "
"""How the file names of the cells begin, and of those that a student wrote or changed."""


def builtin_base(kind: type) -> str:
    """The name of the nearest built-in ancestor of an exception class."""
    return next(base.__name__ for base in kind.__mro__ if base.__module__ == "builtins")


def describe(error: BaseException) -> list[Any]:
    """An exception's class name, built-in base, message and the notebook lines that led to it."""
    frames = [
        [code.co_name, line or 0, linecache.getline(code.co_filename, line or 0).strip()[:200]]
        for frame, line in traceback.walk_tb(error.__traceback__)
        if (code := frame.f_code).co_filename.startswith(CELL_PREFIX)
    ]
    frames += getattr(error, "notebook_frames", [])
    # A rebuilt `KeyError` would put its message in quotes a second time.
    message = BaseException.__str__(error) if hasattr(error, "notebook_frames") else str(error)
    if isinstance(error, SyntaxError) and error.lineno:
        message = error.msg
        file = os.path.basename(str(error.filename))
        where = file if file == "<string>" or file.endswith(".py") else "<module>"
        frames.append([where, error.lineno or 0, (error.text or "").strip()[:200]])
    return [type(error).__name__, builtin_base(type(error)), message[:MAX_TEXT], frames[-10:]]


@functools.lru_cache(maxsize=256)
def exception_class(name: str, base: str) -> type[Exception]:
    """A local class for a remote one. It is always an ordinary `Exception`, so it ends no loop."""
    parent = getattr(builtins, base, None)
    if not (isinstance(parent, type) and issubclass(parent, Exception)) or issubclass(
        parent, StopIteration | StopAsyncIteration | ExceptionGroup
    ):
        parent = RuntimeError
    elif issubclass(parent, UnicodeError):
        parent = UnicodeError
    return parent if parent.__name__ == name else type(name, (parent,), {})


def rebuild(name: str, base: str, message: str, frames: list[Any]) -> Exception:
    """The exception that `describe` was given, as nearly as text allows."""
    if not (name.isidentifier() and isinstance(message, str)):
        raise TypeError("not an exception")
    error = exception_class(name[:100], base)(message[:MAX_TEXT])
    error.notebook_frames = [  # type: ignore[attr-defined]
        [str.__str__(where)[:100], int.__index__(line) % 10**9, str.__str__(text)[:200]]
        for where, line, text in frames[-10:]
    ]
    return error


def error_output(error: BaseException) -> dict[str, Any]:
    """A notebook output for an exception, showing notebook lines only."""
    name, _, message, frames = describe(error)
    lines = [
        f"line {line}{'' if where == '<module>' else f', in {where}'}: {text}"
        for where, line, text in frames
    ]
    return {
        "output_type": "error",
        "ename": name,
        "evalue": message,
        "traceback": [*lines, f"{name}: {message}" if message else name],
    }
