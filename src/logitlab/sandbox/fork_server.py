"""Starting the fork server, and asking it for student processes."""

import dataclasses
import json
import os
import socket
import subprocess
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path

from logitlab.files import write_tree
from logitlab.model.limits import Limits
from logitlab.sandbox.watchdog import INTERVAL, Watchdog
from logitlab.wire.channel import Channel


class SandboxFault(BaseException):
    """The grader's own machinery failed, which no test may mistake for a wrong answer."""


@dataclasses.dataclass
class Child:
    """A confined process that has yet to run anything."""

    pid: int
    channel: Channel
    watchdog: Watchdog


class ForkServer:
    """One fork server, which is a copy of this process as it is now. So make it before this
    process holds any secret, and name the `descriptors` that it must not keep."""

    def __init__(
        self, home: Path, serve: Callable[[socket.socket], None], descriptors: list[int]
    ) -> None:
        self.limits, self._note = Limits(), home / "fork-server.json"
        self._log = home / "fork-server.log"
        self._control, theirs = socket.socketpair()
        self._pid = os.fork()
        if self._pid == 0:
            try:
                self._control.close()
                for descriptor in descriptors:
                    os.close(descriptor)
                serve(theirs)
            except BaseException:
                self._log.write_text(traceback.format_exc())
            finally:
                os._exit(0)
        theirs.close()

    def configure(self, limits: Limits) -> None:
        """Call this once, before the first child is asked for."""
        self.limits = limits
        self._note.write_text(json.dumps(dataclasses.asdict(limits)))
        self._ask(f"configure {self._note}")

    def spawn(self, scratch: Path, files: Mapping[str, bytes]) -> Child:
        """A new process whose folder holds exactly `files`."""
        try:
            _empty(scratch)
            write_tree(scratch, files)
        except (OSError, subprocess.CalledProcessError) as error:
            raise SandboxFault(f"a scratch folder could not be made: {error}") from error
        ours, theirs = socket.socketpair()
        with theirs:
            pid = self._ask(f"fork {scratch}", theirs.fileno())
        if not ours.recv(1):
            ours.close()
            raise SandboxFault(
                f"a process could not be confined (status {self._ask(f'reap {pid}')})"
            )
        ours.settimeout(INTERVAL)
        watchdog = Watchdog(pid, scratch, self.limits)
        return Child(pid, Channel(ours, watchdog.check), watchdog)

    def load(self, modules: list[str]) -> None:
        """Have these modules ready in every later process."""
        self._note.write_text(json.dumps(modules))
        self._ask(f"load {self._note}")

    def end(self, child: Child, is_ending: bool = False) -> int:
        """Kill a child. If it `is_ending` by itself, wait a moment and return its exit status."""
        status = self._ask(f"{'reap' if is_ending else 'end'} {child.pid}")
        child.channel.close()
        return status

    def close(self) -> None:
        self._control.close()
        os.waitpid(self._pid, 0)

    def _ask(self, request: str, *descriptors: int) -> int:
        try:
            if descriptors:
                socket.send_fds(self._control, [request.encode()], descriptors)
            else:  # macOS may refuse a message with an empty list of descriptors.
                self._control.sendall(request.encode())
            return int(self._reply())
        except OSError as error:
            raise SandboxFault(f"the fork server has gone: {error}") from error

    def _reply(self) -> bytes:
        if reply := self._control.recv(64):
            return reply
        cause = self._log.read_text()[-1000:] if self._log.exists() else "it was killed"
        raise SandboxFault(f"the fork server has gone: {cause}")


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
