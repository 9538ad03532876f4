"""The sandbox proves itself in each worker, before that runs any student's code."""

import contextlib
import itertools
import os
import socket
from collections.abc import Iterator
from pathlib import Path

import logitlab
from logitlab.errors import listed
from logitlab.files import walk
from logitlab.grading.process import StudentProcess
from logitlab.model.limits import Limits
from logitlab.sandbox import policy
from logitlab.sandbox.fork_server import ForkServer, SandboxFault
from logitlab.sandbox.users import SHARED_FOLDERS

_OTHER_WAYS = "Or grade with --container; docs/sandbox.md has the other ways."


def objection(fork_server: ForkServer, home: Path) -> str:
    """Why no student's code may run here, or ""."""
    (key := home / "course" / "key").parent.mkdir(exist_ok=True)
    key.write_text("It lies where the judge keeps the key.")
    secrets = [str(path) for path in (key, *_secrets(fork_server.limits))]
    folders = [str(home), *SHARED_FOLDERS, *fork_server.limits.hidden]
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        contextlib.closing(StudentProcess(fork_server, home / "scratch", {})) as process,
    ):
        port = server.getsockname()[1]
        try:
            breaches, lacking = process.request("probe", secrets, folders, port, os.getpid())
        except SandboxFault as fault:
            return f"The sandbox does not work here: {fault}. Nothing was graded. {_OTHER_WAYS}"
    key.unlink()
    if policy.has_landlock():
        advice = "Check c.Logitlab.readable, and that Python lies on a Linux file system."
    else:
        advice = (
            "With no Landlock, file modes have to close the course and the temporary folders to "
            "other users (`chmod o-rwx` and `chmod o-w`), and leave Python open to them."
        )
    problems = [f"could {breach}" for breach in breaches]
    if lacking:
        problems.append(f"could not import its libraries ({lacking})")
    heading = "The sandbox failed its probes, so nothing was graded. A confined process:"
    return f"{heading}{listed(problems)}\n{advice} {_OTHER_WAYS}" if problems else ""


def _secrets(limits: Limits) -> Iterator[Path]:
    """A real file from each of the course's closed folders, and from the package's own course."""
    opened = [Path(folder).resolve() for folder in limits.readable]
    for folder in (*map(Path, limits.hidden), Path(logitlab.__file__).parent / "starter"):
        files = (path for _, path in walk(folder, [".*"], links=False))
        given = [each for each in opened if each.is_relative_to(folder.resolve())]
        closed = (path for path in files if not any(map(path.resolve().is_relative_to, given)))
        yield from itertools.islice(closed, 1)
