"""A helper process that grades, as the command sees it."""

import abc
import contextlib
import os
import signal
import socket
import tempfile
import threading
from dataclasses import dataclass, replace
from multiprocessing import Pipe

from logitlab.errors import LogitlabError
from logitlab.model.assignment import Assignment
from logitlab.model.limits import Limits
from logitlab.model.results import Outcome, Task
from logitlab.sandbox import policy
from logitlab.workers import launcher

Files = dict[str, bytes]


@dataclass
class WorkerSettings:
    """What the launcher is told about a new worker. Student processes inherit this."""

    modules: tuple[str, ...]
    temporary: str
    core: int | None


def trusted(assignment: Assignment) -> Assignment:
    """Return the assignment for running the course's own code, with a sandbox if there is one."""
    has_sandbox = policy.missing() is None and policy.has_landlock()
    sandbox = assignment.limits.sandbox and has_sandbox
    return replace(assignment, limits=replace(assignment.limits, sandbox=sandbox, container=False))


def require_sandbox(limits: Limits) -> None:
    if os.name != "posix":
        raise LogitlabError("Grading needs Linux or macOS. On Windows, run it under WSL 2.")
    if limits.sandbox and (reason := policy.missing()):
        raise LogitlabError(
            f"Student code cannot be confined here: {reason}. Nothing was graded.\n"
            "Install Docker or Podman, and logitlab will grade in a container. Or grade on Linux "
            "workers with --cluster.\nIf you trust every submission with all of your files, pass "
            "--no-sandbox or set c.Logitlab.sandbox = False."
        )


class BaseWorker(abc.ABC):
    """One helper. It is replaced if it fails, and the submission is tried once more."""

    def __init__(self, assignment: Assignment, core: int | None = None) -> None:
        self.assignment, self._core = assignment, core
        self._closed, self._lock = False, threading.Lock()
        self._start()

    @abc.abstractmethod
    def _start(self) -> None: ...

    @abc.abstractmethod
    def _exchange(self, files: Files, task: Task) -> Outcome: ...

    @abc.abstractmethod
    def _interrupt(self) -> None:
        """Tell it to end, even in the middle of another thread's exchange."""

    @abc.abstractmethod
    def _await_end(self) -> None: ...

    def grade(self, files: Files, task: Task = Task.GRADE) -> Outcome:
        outcome = self._attempt(files, task)
        if outcome.our_fault and not self._closed:
            outcome = self._attempt(files, task)
        if outcome.refusal:
            raise LogitlabError(outcome.refusal)
        return outcome

    def _attempt(self, files: Files, task: Task) -> Outcome:
        with self._lock:
            outcome = self._exchange(files, task)
            if outcome.our_fault and not self._closed:
                self._interrupt()
                self._await_end()
                self._start()
        return outcome

    def close(self) -> None:
        self._closed = True
        self._interrupt()
        with self._lock:
            self._interrupt()  # It may have been replaced meanwhile.
            self._await_end()


class Worker(BaseWorker):
    """A process on this machine."""

    def _start(self) -> None:
        require_sandbox(self.assignment.limits)
        self._pipe, theirs = Pipe()
        self._lifeline, watched = Pipe()
        self._launcher = launcher.launch(theirs.fileno(), watched.fileno())
        # macOS may discard a socket that is on its way to a process and is open nowhere else.
        self._in_flight = theirs, watched
        with contextlib.suppress(OSError):  # The first submission will find out.
            self._pipe.send(
                WorkerSettings(self.assignment.imports, tempfile.gettempdir(), self._core)
            )
        self._pid = 0

    def _exchange(self, files: Files, task: Task) -> Outcome:
        try:
            if not self._pid:
                self._launcher.wait_for(self._pipe)
                self._close_in_flight()
                self._pipe.recv()  # The launcher says that the sockets have arrived.
                self._pid = self._pipe.recv()
                self._pipe.send((self.assignment, dict(os.environ)))
            self._pipe.send((files, task))
            outcome: Outcome = self._pipe.recv()
        except (EOFError, OSError):
            traceback = self._launcher.errors()
            problem = "the grader's own process " + ("crashed" if traceback else "was killed")
            outcome = Outcome(problem=problem, our_fault=True, traceback=traceback)
        return outcome

    def _close_in_flight(self) -> None:
        for connection in self._in_flight:
            connection.close()

    def _interrupt(self) -> None:
        self._lifeline.close()

    def _await_end(self) -> None:
        """It closes its end of the pipe only after it has cleared up."""
        self._close_in_flight()
        with contextlib.suppress(EOFError, OSError), self._pipe:
            # Python misses a signal that comes just before it starts to wait, but not this.
            with socket.socket(fileno=os.dup(self._pipe.fileno())) as ours:
                ours.shutdown(socket.SHUT_WR)
            while self._pid and self._pipe.poll(10):
                self._pipe.recv_bytes()
            if self._pid:
                os.kill(self._pid, signal.SIGKILL)
