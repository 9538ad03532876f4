"""Watching a student's process from outside, by what it uses rather than by the clock."""

import contextlib
import math
import os
import sys
import time
from pathlib import Path

import psutil

from logitlab.model.limits import MAX_SCRATCH_FILES, MAX_THREADS, MEGABYTE, Limits

INTERVAL = 0.05


class OverLimit(Exception):
    """The process must be stopped. The message completes "Your code was stopped because it …"."""


class OverTime(OverLimit):
    """It computed or waited for too long."""


class OverBudget(OverLimit):
    """It was within the limits for one cell, but used all that the submission could spare it."""


def _is_working(process: psutil.Process) -> bool:
    """Tell whether any thread is at work. A process's own status is only its first thread's."""
    for thread in process.threads():
        with contextlib.suppress(psutil.NoSuchProcess):
            status = psutil.Process(thread.id).status()
            if status in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                return True
    return False


class Watchdog:
    """Counts CPU time and time spent asleep. Time spent waiting for a core counts as neither."""

    def __init__(self, pid: int, scratch: Path, limits: Limits) -> None:
        self._pid, self._scratch, self._limits = pid, scratch, limits
        self._given = self._scratch_use(open_files=False)
        self._cpu = self._all_idle = 0.0
        self._due = time.monotonic() + INTERVAL
        self.renew()

    @property
    def spent(self) -> float:
        """Seconds of computing and sleeping since the process began."""
        return self._cpu + self._all_idle

    def renew(self, factor: float = 1, at_most: float = math.inf) -> None:
        """Allow the time limits anew, multiplied by `factor`, but no more than `at_most` in all."""
        self._factor, self._at_most = factor, at_most
        self._cpu_at_start: float | None = None
        self._idle = 0.0

    def check(self) -> None:
        """Raise `OverLimit` if need be. Calls less than `INTERVAL` apart cost nothing."""
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + INTERVAL
        process = psutil.Process(self._pid)
        with process.oneshot():
            before, resident = self._cpu, process.memory_info().rss
            cpu = self._cpu = sum(process.cpu_times()[:2])
            threads = process.num_threads()
        if self._cpu_at_start is None:
            self._cpu_at_start = cpu
        if sys.platform == "linux":
            asleep = 0 if _is_working(process) else INTERVAL
        else:  # macOS calls every process running, and takes no cap on its memory.
            asleep = max(INTERVAL - (cpu - before), 0)
            if resident > psutil.Process().memory_info().rss + self._limits.memory_mb * MEGABYTE:
                raise OverLimit(f"needed more than {self._limits.memory_mb} MB of memory")
        self._idle += asleep
        self._all_idle += asleep
        if cpu - self._cpu_at_start > (seconds := self._limits.cpu_seconds * self._factor):
            raise OverTime(f"computed for more than {seconds:g} seconds")
        if self._idle > (seconds := self._limits.idle_seconds * self._factor):
            raise OverTime(f"waited for more than {seconds:g} seconds")
        if cpu - self._cpu_at_start + self._idle > self._at_most:
            raise OverBudget("used up its share of the time for the whole submission")
        if threads > MAX_THREADS:
            raise OverLimit(f"started more than {MAX_THREADS} threads")
        self.check_scratch()

    def check_scratch(self) -> None:
        count, size = self._scratch_use(open_files=True)
        if count - self._given[0] > MAX_SCRATCH_FILES:
            raise OverLimit(f"made more than {MAX_SCRATCH_FILES} files")
        if size - self._given[1] > self._limits.scratch_mb * MEGABYTE:
            raise OverLimit(f"wrote more than {self._limits.scratch_mb} MB of files")

    def _scratch_use(self, open_files: bool) -> tuple[int, int]:
        sizes = []
        folders = [str(self._scratch)]
        while folders:
            try:
                for entry in list(os.scandir(folders.pop())):
                    sizes.append(entry.stat(follow_symlinks=False).st_size)
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
            except FileNotFoundError:
                continue
            except OSError as error:
                raise OverLimit("made a folder that cannot be read") from error
        # A deleted file takes up the disk for as long as it is open.
        with contextlib.suppress(OSError):
            for entry in list(os.scandir(f"/proc/{self._pid}/fd")) if open_files else []:
                if (status := entry.stat()).st_nlink == 0:
                    sizes.append(status.st_size)
        return len(sizes), sum(sizes)
