"""The one clean process from which this machine's workers are forked.

It is started afresh, with an empty environment, so it is safe to use from a Jupyter server or a
thread. It loads the libraries once, and is never sent a cell, a test or a student's work.
"""

import atexit
import os
import shutil
import site
import socket
import subprocess
import sys
import tempfile
import threading
from multiprocessing.connection import Connection, wait

import platformdirs

from logitlab.model.limits import ONE_THREAD

# These say how to run Python on this machine, and hold nothing private.
_INHERITED = ("LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONHOME")
# Whatever the assignment imports, these take none of a student's time or memory.
_ALWAYS_LOADED = ("scipy.optimize", "scipy.special")
_MAX_ERROR_TEXT = 4000


class Launcher:
    def __init__(self) -> None:
        self._control, theirs = socket.socketpair()
        self._home, self._log = tempfile.mkdtemp(prefix="logitlab-"), tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._owner = os.getpid()
        environment = {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            **ONE_THREAD,
            "HOME": self._home,
            "PATH": os.defpath,
            "USER": "student",
            "JOBLIB_MULTIPROCESSING": "0",  # So that `n_jobs` works, with threads.
            "LOKY_MAX_CPU_COUNT": "1",
            "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",  # Or macOS ends a forked process.
            "MALLOC_ARENA_MAX": "1",  # Or each thread would reserve 64 MB of the memory limit.
            "LANG": "C.UTF-8",
            "PYTHONHASHSEED": "0",
            "PYTHONUSERBASE": site.getuserbase(),
            "MPLCONFIGDIR": str(platformdirs.user_cache_path("logitlab") / "matplotlib"),
            "NBGRADER_EXECUTION": "autograde",
        }
        program = [sys.executable, "-P", "-m", "logitlab.workers.worker_main"]
        with theirs:
            self._process = subprocess.Popen(
                [*program, str(theirs.fileno()), *_ALWAYS_LOADED],
                env=environment,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        atexit.register(self._close)

    def launch(self, *descriptors: int) -> None:
        """Have a worker serve on these. It does so once the libraries are loaded."""
        socket.send_fds(self._control, [b"!"], descriptors)

    def wait_for(self, pipe: Connection) -> None:
        """Return once there is something to read on a worker's pipe, or the launcher has gone."""
        wait([pipe, self._control])

    def errors(self) -> str:
        """Return the end of what it and its workers have written to standard error."""
        self._log.seek(0)
        return self._log.read().strip()[-_MAX_ERROR_TEXT:]

    def _close(self) -> None:
        if self._owner == os.getpid():
            self._process.kill()
            self._process.wait()
            shutil.rmtree(self._home, ignore_errors=True)


_lock = threading.Lock()
_running: list[Launcher] = []


def start() -> Launcher:
    """This process's launcher. To ask for it early lets it load while other work goes on."""
    with _lock:
        if not _running:
            _running.append(Launcher())
        return _running[0]


def launch(*descriptors: int) -> Launcher:
    launcher = start()
    try:
        launcher.launch(*descriptors)
    except OSError:  # Something has killed it.
        with _lock:
            _running[:] = [other for other in _running if other is not launcher]
        launcher = start()
        launcher.launch(*descriptors)
    return launcher
