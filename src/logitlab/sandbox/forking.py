"""The fork server's own process, which has the libraries loaded and forks confined children.

It has none of the instructor's environment, and is never sent a cell or a test.
"""

import contextlib
import ctypes
import json
import os
import random
import resource
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from logitlab.model.limits import MAX_OPEN_FILES, MEGABYTE, Limits
from logitlab.sandbox.policy import Policy
from logitlab.wire.channel import Channel

_PR_SET_PDEATHSIG = 1
_REAP_SECONDS = 1
_prctl: Any = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


def _caps(limits: Limits) -> dict[int, int]:
    caps = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_FSIZE: limits.scratch_mb * MEGABYTE,
        resource.RLIMIT_NOFILE: MAX_OPEN_FILES,
    }
    if sys.platform == "linux":
        caps[resource.RLIMIT_AS] = psutil.Process().memory_info().vms + limits.memory_mb * MEGABYTE
    return caps


def _become_student(
    run_child: Callable[[Channel, Limits], None],
    wire: int,
    scratch: str,
    limits: Limits,
    caps: dict[int, int],
    policy: Policy | None,
) -> None:
    os.chdir(scratch)
    sys.path.insert(0, scratch)
    sys.dont_write_bytecode = True
    tempfile.tempdir = os.environ["HOME"] = scratch
    random.seed(0)
    np.random.seed(0)
    for kind, cap in caps.items():
        resource.setrlimit(kind, (cap, cap))
    if policy:
        policy.close_files(scratch)
    if sys.platform == "linux":  # A change of user would undo this.
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if policy:
        policy.close_system_calls()
    os.dup2(0, 2)
    os.closerange(3, wire)
    os.closerange(wire + 1, MAX_OPEN_FILES)
    channel = Channel(socket.socket(fileno=wire))
    os.write(wire, b"!")  # From here on, whatever happens is the student's doing.
    run_child(channel, limits)


def _end(pid: int, patience: float) -> int:
    """Its exit status, or 0 if it had to be killed."""
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline:
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status)
        time.sleep(0.002)
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    return 0


def serve(
    control: socket.socket,
    load: Callable[[list[str]], None],
    run_child: Callable[[Channel, Limits], None],
) -> None:
    """Serve `configure`, `load`, `fork`, `end` and `reap` requests until the socket closes.

    `load` imports modules here. Each child calls `run_child` once it is confined.
    """
    limits, policy = Limits(), None
    children = set[int]()
    with contextlib.suppress(ConnectionError):
        while (request := socket.recv_fds(control, 4096, 1))[0]:
            verb, _, argument = request[0].decode().partition(" ")
            if verb in ("end", "reap"):
                children.remove(int(argument))
                reply = _end(int(argument), patience=_REAP_SECONDS if verb == "reap" else 0)
            elif verb == "configure":
                limits, reply = Limits(**json.loads(Path(argument).read_text())), 0
                policy = Policy(limits) if limits.sandbox else None
                os.environ.update(limits.environment)
            elif verb == "load":
                load(json.loads(Path(argument).read_text()))
                reply = 0
            else:
                if policy:
                    policy.prepare(argument)
                caps = _caps(limits)  # Whatever the child does first, it pays for in copied pages.
                if (reply := os.fork()) == 0:
                    try:
                        _become_student(run_child, request[1][0], argument, limits, caps, policy)
                    finally:
                        os._exit(1)
                children.add(reply)
                os.close(request[1][0])
            control.sendall(str(reply).encode())
    for child in children:
        os.kill(child, signal.SIGKILL)
