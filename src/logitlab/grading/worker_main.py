"""The program that a `Worker` runs. Both ends of its pipe are ours, so it may use pickle."""

import contextlib
import os
import resource
import signal
import sys
import tempfile
import threading
import time
import traceback
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

from logitlab.model.results import Outcome
from logitlab.sandbox.limits import MEGABYTE
from logitlab.sandbox.nursery import Nursery, SandboxFault

_JUDGE_MEMORY = 2048 * MEGABYTE


class _Terminated(BaseException):
    """Unlike SystemExit, this cannot be taken for the failure of a test cell."""


def _terminate(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise _Terminated


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGTERM)


def _serve(pipe: Connection, home: Path) -> None:
    limits, modules = pipe.recv()
    with contextlib.closing(Nursery(limits, modules, home)) as nursery:
        from logitlab.grading.grader import Grader  # Loads while the warm parent does.

        assignment = pipe.recv()
        grader = Grader(assignment, nursery, home)
        if sys.platform == "linux":  # An answer can hand a test something enormous to work on.
            room = _JUDGE_MEMORY + assignment.limits.memory_mb * MEGABYTE
            hard = resource.getrlimit(resource.RLIMIT_AS)[1]
            with contextlib.suppress(ValueError):
                cap = psutil.Process().memory_info().vms + room
                resource.setrlimit(resource.RLIMIT_AS, (cap, hard))
        while True:
            files = pipe.recv()
            try:
                outcome = grader.grade(files)
            except (Exception, SandboxFault) as error:
                where = traceback.extract_tb(error.__traceback__)[-1]
                problem = f"the grader failed in {where.name} ({type(error).__name__}: {error})"
                pipe.send(Outcome(problem=problem, our_fault=True))
                return
            pipe.send(outcome)


def main() -> None:
    signal.signal(signal.SIGTERM, _terminate)
    threading.Thread(target=_die_with, args=(int(sys.argv[2]),), daemon=True).start()
    with (
        contextlib.suppress(EOFError, ConnectionError, _Terminated),
        tempfile.TemporaryDirectory(prefix="logitlab-") as home,
    ):
        try:
            _serve(Connection(int(sys.argv[1])), Path(home))
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os._exit(0)


if __name__ == "__main__":
    main()
