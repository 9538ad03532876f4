"""The launcher's program, and its workers'. Both ends of a pipe are ours, so it may use pickle."""

import contextlib
import functools
import os
import resource
import shutil
import signal
import socket
import sys
import tempfile
import threading
import traceback
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

from logitlab.grading.grader import Grader
from logitlab.kernel import preloading
from logitlab.kernel.main import serve_forks
from logitlab.kernel.shell import StudentShell
from logitlab.model.limits import MEGABYTE
from logitlab.model.results import Outcome
from logitlab.sandbox.fork_server import ForkServer, SandboxFault
from logitlab.workers import selftest
from logitlab.workers.local import WorkerSettings

_JUDGE_MEMORY = 2048 * MEGABYTE


class _Terminated(BaseException):
    """Unlike SystemExit, this cannot be taken for the failure of a test cell."""


def _terminate(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise _Terminated


def _die_with(lifeline: int) -> None:
    """Nothing is ever sent on it, so the read ends when the command has closed it or died."""
    os.read(lifeline, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _serve(pipe: Connection, fork_server: ForkServer, home: Path) -> None:
    """The fork server has been forked by now, so secrets may be read."""
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    pipe.send(os.getpid())
    assignment, environment = pipe.recv()
    os.environ.update({**environment, **os.environ})
    os.environ.update(assignment.limits.environment)
    sys.path += filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    fork_server.configure(assignment.limits)
    if refusal := assignment.limits.sandbox and selftest.objection(fork_server, home):
        while pipe.recv():
            pipe.send(Outcome(refusal=refusal))
    grader = Grader(assignment, fork_server, home)
    if sys.platform == "linux":  # An answer can hand a test something enormous to work on.
        room = _JUDGE_MEMORY + assignment.limits.memory_mb * MEGABYTE
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        with contextlib.suppress(ValueError):
            cap = psutil.Process().memory_info().vms + room
            resource.setrlimit(resource.RLIMIT_AS, (cap, hard))
    while True:
        files, task = pipe.recv()
        try:
            outcome = grader.grade(files, task)
        except (Exception, SandboxFault) as error:
            details = "".join(traceback.format_exception(error))
            pipe.send(Outcome(problem="the grader failed", our_fault=True, traceback=details))
            return
        pipe.send(outcome)


def _work(pipe: Connection, lifeline: int, settings: WorkerSettings, shell: StudentShell) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if settings.core is not None:
        os.sched_setaffinity(0, {settings.core})
        with contextlib.suppress(OSError):  # Or each message would at once wake its reader.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    with (
        contextlib.suppress(EOFError, ConnectionError, _Terminated),
        tempfile.TemporaryDirectory(prefix="logitlab-", dir=settings.temporary) as home,
    ):
        os.environ["HOME"] = home
        os.umask(0o077)
        serve = functools.partial(serve_forks, shell)
        with contextlib.closing(
            ForkServer(Path(home), serve, [pipe.fileno(), lifeline])
        ) as fork_server:
            signal.signal(signal.SIGTERM, _terminate)
            threading.Thread(target=_die_with, args=(lifeline,), daemon=True).start()
            try:
                _serve(pipe, fork_server, Path(home))
            finally:
                signal.signal(signal.SIGTERM, signal.SIG_IGN)


def main() -> None:
    """Fork a worker for each pair of descriptors that comes, until the command has gone."""
    control = socket.socket(fileno=int(sys.argv[1]))
    shell = preloading.warm_up()
    # Here once, rather than by each worker's first test.
    preloading.load(["logitlab.questions", *sys.argv[2:]], shell)
    shutil.rmtree(os.environ["HOME"], ignore_errors=True)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(control, 1, 2)[1]:
        with contextlib.suppress(EOFError, ConnectionError), Connection(descriptors[0]) as pipe:
            pipe.send("arrived")  # The command may now close its copies of the two sockets.
            settings: WorkerSettings = pipe.recv()
            preloading.load(settings.modules, shell)
            if os.fork() == 0:
                try:
                    control.close()
                    _work(pipe, descriptors[1], settings, shell)
                except BaseException:
                    traceback.print_exc(file=sys.__stderr__)
                finally:
                    os._exit(0)
        os.close(descriptors[1])
    os._exit(0)


if __name__ == "__main__":
    try:
        main()
    except BaseException:  # The shell has taken over `sys.stderr` by now.
        traceback.print_exc(file=sys.__stderr__)
        os._exit(1)
