"""A student's process that comes back after a hang or a crash."""

import contextlib
import dataclasses
import secrets
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import numpy as np

from logitlab.files import read_tree
from logitlab.grading.connection import Connection, Garbled
from logitlab.grading.outputs import Budget, Outputs
from logitlab.kernel.cells import CellReply, CellRequest, Pinning
from logitlab.kernel.compiling import compiled
from logitlab.model.limits import OUT_OF_MEMORY
from logitlab.model.results import Obstacle
from logitlab.repair.names import without_demonstrations
from logitlab.sandbox.fork_server import Child, ForkServer, SandboxFault
from logitlab.sandbox.watchdog import OverLimit, OverTime
from logitlab.wire.calls import CALLS

MAX_STOPS = 100
_MAX_TRIES = 4
_CHUNK_BYTES = 32 << 20
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP)
_TAMPERED = "interfered with the grader"


class Stopped(BaseException):
    """The student's process had to be ended.

    A test cell in which this happens has failed, even if it catches the exception, unless it calls
    `StudentProcess.excuse`.
    """

    def __init__(self, obstacle: Obstacle, text: str) -> None:
        super().__init__(text)
        self.obstacle = obstacle


class Exhausted(BaseException):
    """The whole submission has used up its allowance."""


@dataclasses.dataclass
class HiddenFiles:
    """The files that are there only while a cell with a hidden part runs."""

    contents: Mapping[str, bytes] = dataclasses.field(default_factory=dict)
    forbidden: list[str] = dataclasses.field(default_factory=list)
    """Those that the student's own code may not open even then."""
    supplied: list[str] = dataclasses.field(default_factory=list)
    """The instructor's files, whose modules are not the student's code."""


class StudentProcess:
    """Runs cells and makes requests. After a stop, the cells that ran are run again."""

    def __init__(
        self,
        fork_server: ForkServer,
        scratch: Path,
        files: Mapping[str, bytes],
        classes: Mapping[str, frozenset[str]] | None = None,
        inherited: Mapping[str, bytes] | None = None,
        hidden: HiddenFiles | None = None,
    ) -> None:
        """`inherited` are files that the submission's earlier notebooks left, or None for none
        to be passed on."""
        self.limits, self._inherited = fork_server.limits, inherited
        self._fork_server, self._scratch, self._files = fork_server, scratch, files
        self._classes, self._hidden = classes or {}, hidden or HiddenFiles()
        self._live: tuple[Child, Connection] | None = None
        self._history: list[tuple[CellRequest, str | None]] = []
        """Each cell that has run, and its released text if it has a hidden part."""
        self._budget = Budget()
        self._spent, self._stops = 0.0, 0
        self._printing: Outputs | None = None
        self.outputs = self.new_outputs()
        self.unexcused: list[Stopped] = []
        self.interruptible = True
        self.cells_run = 0
        self.draws, self.pinning = True, Pinning.NONE

    def new_outputs(self) -> Outputs:
        """Start collecting the outputs of another cell."""
        self.outputs = Outputs(self.limits.output_kb * 1024, self._budget)
        return self.outputs

    def was_asked_for(self, kind: str, method: str) -> bool:
        """Whether the instructor's own class of this name has this method."""
        return method in self._classes.get(kind, ())

    def renew(self, share: float = 1) -> None:
        """Start a new allowance of time."""
        self._connect()[0].watchdog.renew(share)

    def excuse(self, stop: Stopped) -> None:
        self.unexcused.remove(stop)

    def run(self, cell: CellRequest, share: float = 1, public: str | None = None) -> None:
        """Run a cell, and note in `outputs` how it ended. `public` is it without its secrets."""
        outputs = self.outputs
        self.cells_run += 1
        for _ in range(_MAX_TRIES):
            self.renew(share)
            child, connection = self._connect()
            connection.statement = 0
            try:
                reply = self._run(cell, is_hidden=public is not None)
                if cell.is_own:
                    self._watched(child.watchdog.check_scratch)
            except Stopped as stop:
                outputs.stopped(stop.obstacle, str(stop))
                self.excuse(stop)
                if not cell.is_own or connection.statement in (0, *cell.skipped):
                    return
                cell = dataclasses.replace(cell, skipped=[*cell.skipped, connection.statement])
            else:
                self._history.append((cell, public))
                outputs.reached_end &= reply.reached_end
                outputs.value, outputs.complained = reply.value, reply.complained
                outputs.failed_line, outputs.origins = reply.failed_line, reply.origins
                if reply.was_refused:
                    outputs.obstacle = outputs.obstacle or Obstacle.SANDBOX
                if reply.lacks_library:
                    outputs.obstacle = outputs.obstacle or Obstacle.LIBRARY
                return

    def _run(self, cell: CellRequest, is_hidden: bool) -> CellReply:
        if not (is_hidden and self._hidden.contents):
            return self._exchange(cell)
        names = list(self._hidden.contents)
        self._insist("watch_files", self._hidden.supplied, [])
        self._insist("remove_files", names)
        for name, content in self._hidden.contents.items():
            for start in range(0, len(content) + 1, _CHUNK_BYTES):
                chunk = np.frombuffer(content[start : start + _CHUNK_BYTES], np.uint8)
                self._insist("append_to_file", name, chunk)
        self._insist("watch_files", self._hidden.supplied, self._hidden.forbidden)
        reply = self._exchange(cell)
        self._insist("watch_files", self._hidden.supplied, [])
        self._insist("remove_files", names)
        return reply

    def _exchange(self, cell: CellRequest) -> CellReply:
        token = secrets.randbits(48)  # Code that forges a reply blindly cannot give it back.
        code = b"" if cell.is_own else compiled(cell.source)
        request = vars(cell) | {"draws": self.draws, "pinning": int(self.pinning), "code": code}
        self._printing = self.outputs
        try:
            answer = self._insist("run", token, request)
        finally:
            self._printing = None
        with contextlib.suppress(msgspec.ValidationError):
            echo, reply = msgspec.convert(answer, tuple[int, CellReply])
            if echo == token:
                return reply
        self.stop(Obstacle.TAMPERING, _TAMPERED)

    def forget_secrets(self) -> None:
        """From now on, be a process that has met no hidden test. It is wanted only for its text."""
        self.close()
        self._inherited, self.draws = None, False
        cells = [
            cell if public is None else dataclasses.replace(cell, source=public)
            for cell, public in self._history
        ]
        self._history = [(cell, None) for cell in without_demonstrations(cells)]

    def files_left(self) -> dict[str, bytes]:
        """What the code has written, for the submission's next notebook."""
        if self._inherited is None or not self._live:
            return dict(self._inherited or {})
        with contextlib.suppress(OSError):
            found = read_tree(self._scratch)
            return {name: data for name, data in found.items() if self._files.get(name) != data}
        return {}

    def modules(self) -> list[str]:
        """The libraries that it has imported. Ask only a process that ran the instructor's code."""
        with contextlib.suppress(Exception, Stopped):
            return [str(name) for name in self.request("modules")]
        return []

    def _insist(self, kind: str, *fields: Any) -> Any:
        """Make a request that fails only in a process that has been tampered with."""
        try:
            return self.request(kind, *fields)
        except Exception:
            self.stop(Obstacle.TAMPERING, _TAMPERED)

    def request(self, kind: str, *fields: Any) -> Any:
        """Ask the process for something. Raises what the student's code raised, or `Stopped`."""
        live = self._connect()
        frame = live[1].encode(kind, *fields)
        arguments = [*fields[1], *fields[2].values()] if kind in CALLS else []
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

    def stop(self, obstacle: Obstacle, reason: str) -> NoReturn:
        """End the process. `reason` completes "Your code was stopped because it …"."""
        status = self.close(is_ending=obstacle is Obstacle.CRASH)
        if -status in _FROM_OUTSIDE and obstacle is Obstacle.CRASH:
            raise SandboxFault("something outside the grader killed the student's process")
        if obstacle is Obstacle.CRASH and status == OUT_OF_MEMORY:
            obstacle, reason = (
                Obstacle.MEMORY,
                f"needed more than {self.limits.memory_mb} MB of memory",
            )
        elif obstacle is Obstacle.CRASH and status == -signal.SIGXFSZ:
            obstacle, reason = Obstacle.LIMIT, "wrote too large a file"
        self._stops += 1
        if self._stops > MAX_STOPS:
            raise Exhausted(f"its code had to be stopped more than {MAX_STOPS} times")
        self.unexcused.append(Stopped(obstacle, f"Your code was stopped because it {reason}."))
        raise self.unexcused[-1]

    def close(self, is_ending: bool = False) -> int:
        """End the process. The next request starts a new one, which has seen no test."""
        live, self._live = self._live, None
        if live is None:
            return 0
        self._spent += live[0].watchdog.spent
        with self._uninterrupted():
            return self._fork_server.end(live[0], is_ending)

    def _print(self, text: str, stream: str) -> None:
        if self._printing:
            self._printing.print(text, stream)
        else:  # A question may be capturing what the answer prints.
            getattr(sys, stream).write(text)

    def _watched(self, step: Callable[[], Any]) -> Any:
        live = self._live
        try:
            return step()
        except OverLimit as error:
            cause = Obstacle.TIME if isinstance(error, OverTime) else Obstacle.LIMIT, str(error)
        except Garbled:
            cause = Obstacle.TAMPERING, _TAMPERED
        except OSError:
            cause = Obstacle.CRASH, "ended or crashed Python"
        if self._live is not live:  # It was stopped inside a callback.
            text = "Your code was stopped inside a call from a test."
            self.unexcused.append(Stopped(cause[0], text))
            raise self.unexcused[-1]
        self.stop(*cause)

    def _connect(self) -> tuple[Child, Connection]:
        limit = self.limits.total_seconds
        if self._spent + (self._live[0].watchdog.spent if self._live else 0) > limit:
            raise Exhausted(f"its code ran for more than {limit:g} seconds in all")
        while self._live is None:
            with self._uninterrupted():
                child = self._fork_server.spawn(
                    self._scratch, {**self._files, **(self._inherited or {})}
                )
                self._live = child, Connection(child.channel, self)
            self._replay(child)
        return self._live

    def _replay(self, child: Child) -> None:
        kept = self.outputs, self._printing
        self.outputs = Outputs(0, Budget())
        try:
            for position, (cell, public) in enumerate(self._history):
                child.watchdog.renew()
                try:
                    self._run(cell, is_hidden=public is not None)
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
