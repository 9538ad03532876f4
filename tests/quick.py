"""Runs a program in a process of its own, forked from one that has the libraries loaded.

That saves each a few seconds. A test that gives a program's path starts the real one.
"""

import functools
import multiprocessing
import os
import runpy
import sys
import tempfile
import time
from importlib.metadata import entry_points
from multiprocessing import forkserver
from pathlib import Path
from unittest import mock

from logitlab.workers import launcher

PROGRAMS = ("dask", "jupyter-server", "logitlab", "nbgrader")
_ROOT = Path(__file__).parent.parent
_ONLY_FOR_PYTEST = {str(_ROOT / name) for name in ("", "source", "tests")}


@functools.cache
def _context():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["preloaded"])
    path = os.pathsep.join([os.path.dirname(__file__), os.environ.get("PYTHONPATH", "")])
    with mock.patch.dict(os.environ, PYTHONPATH=path):
        forkserver.ensure_running()
    return context


@functools.cache
def script(name):
    (found,) = entry_points(group="console_scripts", name=name)
    return found.load()


def _main(folder, command, environment, log, shares_launcher):
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    sys.path[:] = [entry for entry in sys.path if entry not in _ONLY_FOR_PYTEST]
    if not shares_launcher:
        launcher._running.clear()
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    if command[1:2] == ["-m"]:
        sys.argv = command[2:]
        runpy.run_module(command[2], run_name="__main__", alter_sys=True)
    else:
        sys.argv = [os.path.join(os.path.dirname(sys.executable), command[0]), *command[1:]]
        sys.exit(script(command[0])())


class Started:
    """A running program, with as much of `subprocess.Popen` as is used.

    Given an environment, it starts its own launcher, which has to keep that from students.
    """

    stdin = stdout = stderr = None

    def __init__(self, folder, command, log, env=None):
        arguments = folder, list(map(str, command)), dict(env or os.environ), log, env is None
        self._process = _context().Process(target=_main, args=arguments)
        self._process.start()
        self.pid = self._process.pid
        self.kill, self.terminate = self._process.kill, self._process.terminate
        while self.poll() is None and not self._leads_its_group():  # Callers signal the group.
            time.sleep(0.002)

    def _leads_its_group(self):
        try:
            return os.getpgid(self.pid) == self.pid
        except ProcessLookupError:
            return False

    def poll(self):
        return self._process.exitcode

    def wait(self):
        self._process.join(300)
        self.kill()
        return self.poll()


def run(folder, command, env=None):
    """Its exit status, and all that it printed."""
    with tempfile.NamedTemporaryFile("r") as log:
        return Started(folder, command, log.name, env).wait(), log.read()
