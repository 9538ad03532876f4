"""A student's process, which is started again when it is needed after a hang or a crash."""

import contextlib
import math
import secrets
import signal
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

import msgspec

from logitlab.files import read_tree
from logitlab.grading.budget import MAX_STOPS, TimeBudget
from logitlab.grading.connection import Connection, Garbled
from logitlab.grading.outputs import Outputs, Room
from logitlab.kernel.cells import CellReply, CellRequest
from logitlab.model.limits import OUT_OF_MEMORY
from logitlab.model.results import Obstacle
from logitlab.sandbox.fork_server import Child, ForkServer, SandboxFault
from logitlab.sandbox.watchdog import OverBudget, OverLimit, OverTime
from logitlab.wire.calls import CALLS

_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP)
_TAMPERED = "interfered with the grader"
_OBSTACLES = {OverTime: Obstacle.TIME, OverBudget: Obstacle.BUDGET, OverLimit: Obstacle.LIMIT}


class Stopped(BaseException):
    """The student's process had to be ended.

    A test cell in which this happens has failed, even if it catches the exception, unless it calls
    `StudentProcess.excuse`.
    """

    def __init__(self, obstacle: Obstacle, text: str) -> None:
        super().__init__(text)
        self.obstacle = obstacle


class StudentProcess:
    """Passes requests to a confined process, within the limits and the submission's time."""

    def __init__(
        self,
        fork_server: ForkServer,
        scratch: Path,
        files: Mapping[str, bytes],
        budget: TimeBudget | None = None,
        catch_up: Callable[[], None] = lambda: None,
    ) -> None:
        """Each new process finds `files` in its folder, and then `catch_up` is called."""
        self.limits = fork_server.limits
        self._fork_server, self._scratch, self._files = fork_server, scratch, files
        self._budget, self._catch_up = budget or TimeBudget(math.inf), catch_up
        self._live: tuple[Child, Connection] | None = None
        self._is_closed = self._is_in_cell = False
        self._charged = self._left_at_renewal = 0.0
        self.outputs = Outputs(0, Room())
        """The present cell's outputs are collected here."""
        self.answers: Collection[str] = ()
        """The answers that the present cell names."""
        self.statement = 0
        """The line of the last statement that was begun before a stop."""
        self.unexcused: list[Stopped] = []
        self.interruptible = True
        self.was_cut_short = False
        """Some code has been stopped for want of the submission's time."""

    def renew(self, factor: float = 1) -> None:
        """Allow the time limits anew, multiplied by `factor`. This can raise `Stopped`."""
        watchdog = self._connect()[0].watchdog
        self._left_at_renewal = self._budget.left
        watchdog.renew(factor, at_most=self._budget.share(self.answers))

    def excuse(self, stop: Stopped) -> None:
        self.unexcused.remove(stop)

    def run(self, cell: CellRequest) -> CellReply:
        """Run a cell, whose outputs go to `outputs`. This can raise `Stopped`."""
        child, connection = self._connect()
        token = secrets.randbits(48)  # Code that forges a reply blindly cannot give it back.
        connection.statement, self._is_in_cell = 0, True
        try:
            answer = self.insist("run", token, vars(cell))
            if cell.is_own:
                self._watched(child.watchdog.check_scratch)
        finally:
            self.statement, self._is_in_cell = connection.statement, False
        with contextlib.suppress(msgspec.ValidationError):
            echo, reply = msgspec.convert(answer, tuple[int, CellReply])
            if echo == token:
                return reply
        self.stop(Obstacle.TAMPERING, _TAMPERED)

    def files(self) -> Mapping[str, bytes]:
        """Return what is in the process's folder or, if that cannot be read, what it began with."""
        with contextlib.suppress(OSError, RecursionError, Stopped):
            self._watched(self._connect()[0].watchdog.check_scratch)
            return read_tree(self._scratch)
        return self._files

    def insist(self, kind: str, *fields: Any) -> Any:
        """Make a request that fails only in a process that has been tampered with."""
        try:
            return self.request(kind, *fields)
        except Exception:
            self.stop(Obstacle.TAMPERING, _TAMPERED)

    def request(self, kind: str, *fields: Any) -> Any:
        """Ask the process for something. Raise what the student's code raised, or `Stopped`."""
        connection = self._connect()[1]
        frame = connection.encode(kind, *fields)
        arguments = [*fields[1], *fields[2].values()] if kind in CALLS else []
        value, error = self._watched(
            lambda: connection.exchange(frame, arguments, self.outputs, self._print)
        )
        if error:
            raise error
        return value

    @contextlib.contextmanager
    def standing_in(self, stand_ins: Mapping[str, Callable[..., Any]]) -> Iterator[None]:
        """Bind names in the student's process to functions that run here, for a while."""
        live = self._connect()
        self.insist("swap_in", dict(stand_ins))
        try:
            yield
        finally:
            for function in stand_ins.values():
                live[1].forget(function)
            if self._live is live:
                self.insist("swap_back")

    def stop(self, obstacle: Obstacle, reason: str) -> NoReturn:
        """End the process. `reason` completes "Your code was stopped because it …"."""
        status = self.end(is_ending=obstacle is Obstacle.CRASH)
        if obstacle is Obstacle.CRASH and -status in _FROM_OUTSIDE:
            raise SandboxFault("something outside the grader killed the student's process")
        if obstacle is Obstacle.CRASH and status == OUT_OF_MEMORY:
            obstacle = Obstacle.MEMORY
            reason = f"needed more than {self.limits.memory_mb} MB of memory"
        elif obstacle is Obstacle.CRASH and status == -signal.SIGXFSZ:
            obstacle, reason = Obstacle.LIMIT, "wrote too large a file"
        self._budget.note_stop(self.answers, max(self._left_at_renewal - self._budget.left, 0))
        self._raise(obstacle, f"Your code was stopped because it {reason}.")

    def end(self, is_ending: bool = False) -> int:
        """End the process and return its exit status. The next request starts another."""
        self._charge()
        live, self._live = self._live, None
        if live is None:
            return 0
        with self._uninterrupted():
            return self._fork_server.end(live[0], is_ending)

    def close(self) -> None:
        """End the process for good."""
        self._is_closed = True
        self.end()

    def _raise(self, obstacle: Obstacle, text: str) -> NoReturn:
        self.was_cut_short |= obstacle is Obstacle.BUDGET
        self.unexcused.append(Stopped(obstacle, text))
        raise self.unexcused[-1]

    def _print(self, text: str, stream: str) -> None:
        if self._is_in_cell:
            self.outputs.print(text, stream)
        else:  # A question may be capturing what the answer prints.
            getattr(sys, stream).write(text)

    def _watched(self, step: Callable[[], Any]) -> Any:
        live = self._live
        try:
            return step()
        except OverLimit as error:
            obstacle, reason = _OBSTACLES[type(error)], str(error)
        except Garbled:
            obstacle, reason = Obstacle.TAMPERING, _TAMPERED
        except OSError:
            obstacle, reason = Obstacle.CRASH, "ended or crashed Python"
        if self._live is not live:
            self._raise(obstacle, "Your code was stopped inside a call from a test.")
        self.stop(obstacle, reason)

    def _charge(self) -> None:
        if self._live:
            spent = self._live[0].watchdog.spent
            self._budget.left -= spent - self._charged
            self._charged = spent

    def _connect(self) -> tuple[Child, Connection]:
        if self._is_closed:
            raise ReferenceError("this object belonged to a run that has ended")
        self._charge()
        while not self._budget.is_used_up:
            if self._live:
                return self._live
            with self._uninterrupted():
                child = self._fork_server.spawn(self._scratch, self._files)
                self._live, self._charged = (child, Connection(child.channel, self)), 0
            self._catch_up()
        self.end()
        reason = (
            f"had been stopped {MAX_STOPS} times" if self._budget.left > 0 else "had no time left"
        )
        self._raise(Obstacle.BUDGET, f"This was not run, because the submission {reason}.")

    @contextlib.contextmanager
    def _uninterrupted(self) -> Iterator[None]:
        self.interruptible = False
        try:
            yield
        finally:
            self.interruptible = True
