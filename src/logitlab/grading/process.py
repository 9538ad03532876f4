"""A student's process that comes back after a hang or a crash."""

import contextlib
import numbers
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from logitlab.grading.connection import Connection, Garbled
from logitlab.grading.outputs import Budget, Outputs
from logitlab.sandbox.limits import OUT_OF_MEMORY
from logitlab.sandbox.nursery import Child, Nursery
from logitlab.sandbox.watchdog import OverLimit

MAX_STOPS = 100
_MAX_TRIES = 4


class Stopped(BaseException):
    """The student's process had to be ended.

    A test cell in which this happens has failed, even if it catches the exception, unless it calls
    `StudentProcess.excuse`.
    """


class Exhausted(BaseException):
    """The whole submission has used up its allowance."""


class StudentProcess:
    """Runs cells and makes requests. After a stop, the cells that ran are run again."""

    def __init__(
        self,
        nursery: Nursery,
        scratch: Path,
        files: Mapping[str, bytes],
        classes: Mapping[str, frozenset[str]] | None = None,
    ) -> None:
        self._nursery, self._scratch, self._files = nursery, scratch, files
        self._classes = classes or {}
        self._live: tuple[Child, Connection] | None = None
        self._history: list[tuple[Any, ...]] = []
        self._budget = Budget()
        self._spent, self._stops = 0.0, 0
        self._printing: Outputs | None = None
        self.outputs = self.new_outputs()
        self.unexcused: list[Stopped] = []
        self.interruptible = True
        self.cells_run = 0

    def new_outputs(self) -> Outputs:
        """Start collecting the outputs of another cell."""
        self.outputs = Outputs(self._nursery.limits.output_kb * 1024, self._budget)
        return self.outputs

    def was_asked_for(self, kind: str, method: str) -> bool:
        """Whether the instructor's own class of this name has this method."""
        return method in self._classes.get(kind, ())

    def renew(self, share: float = 1) -> None:
        """Start a new allowance of time."""
        self._connect()[0].watchdog.renew(share)

    def excuse(self, stop: Stopped) -> None:
        self.unexcused.remove(stop)

    def run(
        self, source: str, answers: list[str] | None, share: float = 1, replay: bool = True
    ) -> Any:
        """Run a cell. Returns False if it failed, else its final value if that is a number.

        Given the names of the `answers`, the run is tolerant: a statement that fails, hangs or
        crashes costs only itself.
        """
        outputs, skipped = self.outputs, list[int]()
        self.cells_run += 1
        for _ in range(_MAX_TRIES):
            self.renew(share)
            child, connection = self._connect()
            cell = (source, answers is not None, list(skipped), answers or [])
            connection.statement = 0
            try:
                value = self._run(cell)
                self._watched(child.watchdog.check_scratch)
            except Stopped as stop:
                outputs.items.append(stop_output(stop))
                self.excuse(stop)
                if answers is None or connection.statement in (0, *skipped):
                    break
                skipped.append(connection.statement)
            else:
                if replay:
                    self._history.append(cell)
                return value
        return False

    def _run(self, cell: tuple[Any, ...]) -> Any:
        self._printing = self.outputs
        try:
            value = self._insist("run", *cell)
        finally:
            self._printing = None
        return value if isinstance(value, numbers.Real | np.bool_ | None) else False

    def _insist(self, kind: str, *fields: Any) -> Any:
        """Make a request that fails only in a process that has been tampered with."""
        try:
            return self.request(kind, *fields)
        except Exception:
            self.stop("interfered with the grader")

    def request(self, kind: str, *fields: Any) -> Any:
        """Ask the process for something. Raises what the student's code raised, or `Stopped`."""
        live = self._connect()
        frame = live[1].encode(kind, *fields)
        arguments = [*fields[1], *fields[2].values()] if kind == "call" else []
        value, error = self._watched(
            lambda: live[1].exchange(frame, arguments, self.outputs, self._print)
        )
        if error:
            raise error
        return value

    @contextlib.contextmanager
    def standing_in(self, stand_ins: Mapping[str, Callable[..., Any]]) -> Iterator[None]:
        """Bind names in the student's process to functions that run here, for a while."""
        live = self._connect()
        self._insist("swap_in", dict(stand_ins))
        try:
            yield
        finally:
            for function in stand_ins.values():
                live[1].forget(function)
            if self._live is live:
                self._insist("swap_back")

    def stop(self, reason: str) -> NoReturn:
        """End the process. `reason` completes "Your code was stopped because it …"."""
        status = self.close()
        if not reason:
            reason = {
                OUT_OF_MEMORY: f"needed more than {self._nursery.limits.memory_mb} MB of memory",
                -signal.SIGXFSZ: "wrote too large a file",
            }.get(status, "ended or crashed Python")
        self._stops += 1
        if self._stops > MAX_STOPS:
            raise Exhausted(f"its code had to be stopped more than {MAX_STOPS} times")
        self.unexcused.append(Stopped(f"Your code was stopped because it {reason}."))
        raise self.unexcused[-1]

    def close(self) -> int:
        """End the process. The next request starts a new one, which has seen no test."""
        live, self._live = self._live, None
        if live is None:
            return 0
        self._spent += live[0].watchdog.spent
        with self._uninterrupted():
            return self._nursery.end(live[0])

    def _print(self, text: str, stream: str) -> None:
        if self._printing:
            self._printing.print(text, stream)
        else:  # A test may be capturing what the answer prints.
            getattr(sys, stream).write(text)

    def _watched(self, step: Callable[[], Any]) -> Any:
        live = self._live
        try:
            return step()
        except OverLimit as error:
            reason = str(error)
        except Garbled:
            reason = "interfered with the grader"
        except OSError:
            reason = ""
        if self._live is not live:  # It was stopped inside a callback.
            self.unexcused.append(Stopped("Your code was stopped inside a call from a test."))
            raise self.unexcused[-1]
        self.stop(reason)

    def _connect(self) -> tuple[Child, Connection]:
        limit = self._nursery.limits.total_seconds
        if self._spent + (self._live[0].watchdog.spent if self._live else 0) > limit:
            raise Exhausted(f"its code ran for more than {limit:g} seconds in all")
        while self._live is None:
            with self._uninterrupted():
                child = self._nursery.spawn(self._scratch, self._files)
                self._live = child, Connection(child.channel, self)
            self._replay(child)
        return self._live

    def _replay(self, child: Child) -> None:
        kept = self.outputs, self._printing
        self.outputs = Outputs(0, Budget())
        try:
            for position, cell in enumerate(self._history):
                child.watchdog.renew()
                try:
                    self._run(cell)
                except Stopped as stop:
                    self.excuse(stop)
                    del self._history[position]
                    return
            child.watchdog.renew()
        finally:
            self.outputs, self._printing = kept

    @contextlib.contextmanager
    def _uninterrupted(self) -> Iterator[None]:
        self.interruptible = False
        try:
            yield
        finally:
            self.interruptible = True


def stop_output(stop: Stopped) -> dict[str, Any]:
    text = str(stop)
    return {"output_type": "error", "ename": "Stopped", "evalue": text, "traceback": [text]}
