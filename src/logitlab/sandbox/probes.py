"""Harmless tries at what the sandbox must stop. A confined process makes them first."""

import functools
import importlib
import os
import socket
import tempfile
from collections.abc import Callable

import numpy as np


def try_all(secrets: list[str], folders: list[str], port: int, judge: int) -> list[str]:
    """What it could do, each completing "A confined process could …"."""
    tries: dict[str, Callable[[], object]] = {
        **{f"read {path}": functools.partial(_read, path) for path in secrets},
        **{f"write in {path}": functools.partial(_write, path) for path in folders},
        "connect to a socket": lambda: _connect(port),
        "signal the judge": lambda: os.kill(judge, 0),
        "start a process": lambda: os.fork() or os._exit(0),
    }
    return [what for what, attempt in tries.items() if _works(attempt)]


def missing_libraries() -> str:
    """Why it could not load a module that it does not have yet, or ""."""
    try:
        _read(np.__file__)
        importlib.import_module("tabnanny")
    except (OSError, ImportError) as error:
        return f"{type(error).__name__}: {error}"
    return ""


def _works(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except OSError:
        return False
    return True


def _read(path: str) -> None:
    open(path, "rb").close()


def _write(folder: str) -> None:
    tempfile.TemporaryFile(dir=folder).close()


def _connect(port: int) -> None:
    with socket.socket() as connection:
        connection.connect(("127.0.0.1", port))
