"""Making a course with a synthetic class, and timing commands in it."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks import plain
from logitlab.authoring.samples import Catalogue, Sample
from logitlab.commands.init import init
from logitlab.course.folder import Course
from logitlab.course.source import load_assignment
from logitlab.files import write_tree

SCRIPTS = Path(sys.executable).parent
_MEGABYTE = 1 << 20


@dataclass
class Usage:
    seconds: float = 0
    main_mb: float = 0
    """The peak resident memory of the command's own process."""
    worker_mb: float = 0
    """The same for its largest worker, together with all that the worker started."""


def new_course(folder: Path, name: str) -> None:
    plain.write_course(folder) if name == plain.NAME else init(folder)


def make_course(folder: Path, name: str, size: int, seed: int) -> list[Sample]:
    new_course(folder, name)
    if name == plain.NAME:
        return plain.make_class(folder, size, seed)
    return list(
        Catalogue(folder, load_assignment(Course.find(folder), name)).make_class(size, seed)
    )


def submit(folder: Path, name: str, samples: list[Sample]) -> None:
    for sample in samples:
        write_tree(folder / "submitted" / sample.student / name, sample.files)


def timed(folder: Path, *command: str, expect: tuple[int, ...] = (0, 3)) -> Usage:
    """Run one of this environment's programs, start-up included."""
    usage, finished = Usage(), threading.Event()
    environment = {**os.environ, "PATH": f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"}
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = psutil.Popen(
            [SCRIPTS / command[0], *command[1:]],
            cwd=folder,
            env=environment,
            stdout=log,
            stderr=subprocess.STDOUT,
        )
        threading.Thread(target=_watch, args=(process, usage, finished), daemon=True).start()
        status = process.wait()
        usage.seconds = time.perf_counter() - start
        finished.set()
        if status not in expect:
            log.seek(0)
            raise RuntimeError(f"{' '.join(command)} failed:\n{log.read()[-3000:]}")
    return usage


def _watch(process: psutil.Process, usage: Usage, finished: threading.Event) -> None:
    while not finished.wait(0.5):
        with contextlib.suppress(psutil.Error):
            usage.main_mb = max(usage.main_mb, process.memory_info().rss / _MEGABYTE)
            for child in (w for launcher in process.children() for w in launcher.children()):
                family = [child, *child.children(recursive=True)]
                size = sum(member.memory_info().rss for member in family) / _MEGABYTE
                usage.worker_mb = max(usage.worker_mb, size)
