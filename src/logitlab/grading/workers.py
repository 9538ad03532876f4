"""Clean helper processes that grade, one for each core.

They are started afresh rather than forked, so it is safe to use them from a Jupyter server or
from a thread.
"""

import os
import queue
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing import Pipe
from typing import Protocol

from logitlab.errors import LogitlabError
from logitlab.model.assignment import Assignment
from logitlab.model.results import Outcome
from logitlab.sandbox import policy
from logitlab.sandbox.limits import ONE_THREAD, Limits

Files = dict[str, bytes]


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
        self._closed = False
        self._start()

    def _start(self) -> None:
        self._pipe, theirs = Pipe()
        program = [sys.executable, "-P", "-m", "logitlab.grading.worker_main"]
        with theirs:
            self._process = subprocess.Popen(
                [*program, str(theirs.fileno()), str(os.getpid())],
                env={**os.environ, **ONE_THREAD, "MPLBACKEND": "agg", "PYTHONHASHSEED": "0"}
                | {"NBGRADER_EXECUTION": "autograde"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        if self._core is not None:
            os.sched_setaffinity(self._process.pid, {self._core})
        self._pipe.send((self.assignment.limits, self.assignment.imports))
        self._is_briefed = False

    def grade(self, files: Files) -> Outcome:
        outcome = self._attempt(files)
        return self._attempt(files) if outcome.our_fault and not self._closed else outcome

    def _attempt(self, files: Files) -> Outcome:
        try:
            if not self._is_briefed:
                self._pipe.send(self.assignment)
                self._is_briefed = True
            self._pipe.send(files)
            outcome: Outcome = self._pipe.recv()
        except (EOFError, OSError):
            outcome = Outcome(problem="the grader's own process was killed", our_fault=True)
        if outcome.our_fault and not self._closed:
            self._stop()
            self._pipe.close()
            self._start()
        return outcome

    def _stop(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def close(self) -> None:
        self._closed = True
        self._stop()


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
