"""Helper processes that grade, one for each core."""

import contextlib
import os
import queue
import signal
import sys
import tempfile
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing import Pipe
from typing import Protocol

from logitlab.errors import LogitlabError
from logitlab.grading import launcher
from logitlab.model.assignment import Assignment
from logitlab.model.results import Outcome, Task
from logitlab.sandbox import policy
from logitlab.sandbox.limits import Limits

Files = dict[str, bytes]

_KILLED = "the grader's own process was killed"


@dataclass
class Posting:
    """What the launcher is told about a new worker. Student processes inherit this."""

    modules: tuple[str, ...]
    temporary: str
    core: int | None


class Pool(Protocol):
    """Somewhere to have submissions of one assignment graded."""

    size: int

    def submit(self, files: Files) -> Future[Outcome]: ...

    def close(self) -> None: ...


def require_sandbox(limits: Limits) -> None:
    if os.name != "posix":
        raise LogitlabError("Grading needs Linux or macOS. On Windows, run it under WSL 2.")
    if limits.sandbox and (reason := policy.missing()):
        raise LogitlabError(
            f"StudentProcess code cannot be confined here: {reason}. Nothing was graded.\n"
            "Grade on a recent Linux (a virtual machine will do), or on Linux workers with "
            "--cluster.\nIf you trust every submission with all of your files, pass --no-sandbox "
            "or set c.Logitlab.sandbox = False."
        )


class Worker:
    """One helper process. It is replaced if it fails, and the submission is tried once more."""

    def __init__(self, assignment: Assignment, core: int | None = None) -> None:
        require_sandbox(assignment.limits)
        self.assignment, self._core = assignment, core
        self._closed, self._lock = False, threading.Lock()
        self._start()

    def _start(self) -> None:
        self._pipe, theirs = Pipe()
        self._lifeline, watched = Pipe()
        with theirs, watched:
            self._launcher = launcher.launch(theirs.fileno(), watched.fileno())
        with contextlib.suppress(OSError):  # The first submission will find out.
            self._pipe.send(Posting(self.assignment.imports, tempfile.gettempdir(), self._core))
        self._pid = 0

    def grade(self, files: Files, task: Task = Task.GRADE) -> Outcome:
        outcome = self._attempt(files, task)
        return self._attempt(files, task) if outcome.our_fault and not self._closed else outcome

    def _attempt(self, files: Files, task: Task) -> Outcome:
        with self._lock:
            try:
                if not self._pid:
                    self._pid = self._pipe.recv()
                    self._pipe.send((self.assignment, dict(os.environ)))
                self._pipe.send((files, task))
                outcome: Outcome = self._pipe.recv()
            except (EOFError, OSError):
                cause = "" if self._pid else self._launcher.last_words()
                problem = f"the grader could not start ({cause})" if cause else _KILLED
                outcome = Outcome(problem=problem, our_fault=True)
            if outcome.our_fault and not self._closed:
                self._lifeline.close()
                self._await_end()
                self._start()
        return outcome

    def _await_end(self) -> None:
        """It closes its end of the pipe only after it has cleared up."""
        with contextlib.suppress(EOFError, OSError), self._pipe:
            while self._pid and self._pipe.poll(10):
                self._pipe.recv_bytes()
            if self._pid:
                os.kill(self._pid, signal.SIGKILL)

    def close(self) -> None:
        self._closed = True
        self._lifeline.close()
        with self._lock:
            self._await_end()


class LocalPool:
    """Workers on this machine, each driven by a thread."""

    def __init__(self, assignment: Assignment, size: int) -> None:
        self.size = size
        # A judge and its student take turns, which is quicker on one core than across two.
        is_pinned = sys.platform == "linux" and size == cores()
        places = sorted(os.sched_getaffinity(0)) if is_pinned else [None] * size
        self._workers = [Worker(assignment, core) for core in places]
        self._idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(size)

    def submit(self, files: Files) -> Future[Outcome]:
        return self._threads.submit(self._grade, files)

    def _grade(self, files: Files) -> Outcome:
        worker = self._idle.get()
        try:
            return worker.grade(files)
        finally:
            self._idle.put(worker)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()
        self._threads.shutdown()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
