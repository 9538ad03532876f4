"""Where grading happens: natively if there is a sandbox, and otherwise in containers."""

import functools
import os
import queue
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

from logitlab.model.assignment import Assignment
from logitlab.model.results import Outcome
from logitlab.sandbox import policy
from logitlab.workers.local import BaseWorker, Files, Worker

_MAX_CONTAINERS = 8
"""On a Mac they share a virtual machine with a few gigabytes of memory."""


class Pool(Protocol):
    """Somewhere to have submissions of one assignment graded."""

    size: int

    def submit(self, files: Files) -> Future[Outcome]: ...

    def close(self) -> None: ...


def worker_maker(assignment: Assignment) -> Callable[[int | None], BaseWorker]:
    """Given a core to keep to, or None, it starts a worker."""
    limits = assignment.limits
    if limits.container or (limits.sandbox and policy.missing()):
        from logitlab.workers.containers import ContainerWorker  # Most runs never need these.
        from logitlab.workers.images import engine

        if limits.container or engine.installed():
            program = engine.running()
            image = engine.image(program, assignment)
            return functools.partial(ContainerWorker, assignment, program=program, image=image)
    return functools.partial(Worker, assignment)


class LocalPool:
    """Workers on this machine, each driven by a thread."""

    def __init__(self, assignment: Assignment, size: int) -> None:
        self.size = size if sys.platform == "linux" else min(size, _MAX_CONTAINERS)
        # A judge and its student take turns, which is quicker on one core than across two.
        is_pinned = sys.platform == "linux" and size == cores()
        places = sorted(os.sched_getaffinity(0)) if is_pinned else [None] * self.size
        self._workers = list(map(worker_maker(assignment), places))
        self._idle: queue.SimpleQueue[BaseWorker] = queue.SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(self.size)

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
