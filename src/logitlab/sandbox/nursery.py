"""Starting the warm parent, and asking it for student processes."""

import dataclasses
import json
import os
import site
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import platformdirs

from logitlab.files import write_tree
from logitlab.sandbox.limits import ONE_THREAD, Limits
from logitlab.sandbox.watchdog import INTERVAL, Watchdog
from logitlab.wire.channel import Channel

# These say how to run Python on this machine, and hold nothing private.
_INHERITED = ("LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONHOME")


class SandboxFault(BaseException):
    """The grader's own machinery failed, which no test may mistake for a wrong answer."""


@dataclasses.dataclass
class Child:
    """A confined process that has yet to run anything."""

    pid: int
    channel: Channel
    watchdog: Watchdog


class Nursery:
    """One warm parent. It loads in the background until the first child is asked for."""

    def __init__(self, limits: Limits, modules: Sequence[str], home: Path) -> None:
        self.limits, self._note = limits, home / "warm-parent.json"
        self._note.write_text(json.dumps([dataclasses.asdict(limits), modules]))
        self._control, theirs = socket.socketpair()
        environment = {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            **ONE_THREAD,
            "HOME": str(home),
            "PATH": os.defpath,
            "JOBLIB_MULTIPROCESSING": "0",  # So that `n_jobs` works, with threads.
            "LOKY_MAX_CPU_COUNT": "1",
            "LANG": "C.UTF-8",
            "PYTHONHASHSEED": "0",
            "PYTHONUSERBASE": site.getuserbase(),
            "MPLCONFIGDIR": str(platformdirs.user_cache_path("logitlab") / "matplotlib"),
            "NBGRADER_EXECUTION": "autograde",
        }
        self._log = home / "warm-parent.log"
        with theirs, self._log.open("w") as log:
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "logitlab.sandbox.warm",
                    str(theirs.fileno()),
                    self._note,
                ],
                env=environment,
                cwd=home,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                pass_fds=[theirs.fileno()],
            )
        self._ready = False

    def spawn(self, scratch: Path, files: Mapping[str, bytes]) -> Child:
        """A new process whose folder holds exactly `files`."""
        try:
            _empty(scratch)
            write_tree(scratch, files)
        except (OSError, subprocess.CalledProcessError) as error:
            raise SandboxFault(f"a scratch folder could not be made: {error}") from error
        if not self._ready:
            self._ready = bool(self._reply())
        ours, theirs = socket.socketpair()
        with theirs:
            pid = self._ask(f"fork {scratch}", theirs.fileno())
        if not ours.recv(1):
            ours.close()
            raise SandboxFault(
                f"a process could not be confined (status {self._ask(f'end {pid}')})"
            )
        ours.settimeout(INTERVAL)
        watchdog = Watchdog(pid, scratch, self.limits)
        return Child(pid, Channel(ours, watchdog.check), watchdog)

    def load(self, modules: list[str]) -> None:
        """Have these modules ready in every later process. One must have been spawned already."""
        self._note.write_text(json.dumps(modules))
        self._ask(f"load {self._note}")

    def end(self, child: Child) -> int:
        """Kill a child, and return its exit status."""
        status = self._ask(f"end {child.pid}")
        child.channel.close()
        return status

    def close(self) -> None:
        self._control.close()
        if not self._ready:
            self._process.kill()
        self._process.wait()

    def _ask(self, request: str, *descriptors: int) -> int:
        try:
            socket.send_fds(self._control, [request.encode()], descriptors)
            return int(self._reply())
        except OSError as error:
            raise SandboxFault(f"the warm parent has gone: {error}") from error

    def _reply(self) -> bytes:
        if reply := self._control.recv(64):
            return reply
        raise SandboxFault(f"the warm parent has gone: {self._log.read_text()[-1000:]}")


def _empty(folder: Path) -> None:
    """Empty a folder but keep it, since the sandbox's rules are tied to its inode."""
    folder.mkdir(exist_ok=True)
    try:
        for parent, folders, names in os.walk(folder, topdown=False):
            for name in names:
                os.unlink(os.path.join(parent, name))
            for name in folders:
                os.rmdir(os.path.join(parent, name))
    except (OSError, RecursionError):
        # Folders that are unreadable, or deeper than a path can be long.
        subprocess.run(["chmod", "-R", "u+rwx", folder], check=True)
        subprocess.run(["rm", "-rf", "--", *folder.iterdir()], check=True)
