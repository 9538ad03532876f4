"""Runs `logitlab` or `nbgrader` in a process of its own, forked from one that has the libraries.

That saves each command a few seconds. Tests that pass options, or a path, start the real program.
"""

import functools
import multiprocessing
import os
import sys
import tempfile
from importlib.metadata import entry_points
from multiprocessing import forkserver
from unittest import mock

PROGRAMS = ("logitlab", "nbgrader")


@functools.cache
def _context():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["preloaded"])
    path = os.pathsep.join([os.path.dirname(__file__), os.environ["PYTHONPATH"]])
    with mock.patch.dict(os.environ, PYTHONPATH=path):
        forkserver.ensure_running()
    return context


def _main(folder, command, environment, log):
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    sys.argv = [os.path.join(os.path.dirname(sys.executable), command[0]), *command[1:]]
    (script,) = entry_points(group="console_scripts", name=command[0])
    sys.exit(script.load()())


class Started:
    """A running command, with as much of `subprocess.Popen` as the tests use."""

    def __init__(self, folder, command, log):
        arguments = folder, list(map(str, command)), dict(os.environ), log
        self._process = _context().Process(target=_main, args=arguments)
        self._process.start()
        self.pid = self._process.pid
        self.kill, self.terminate = self._process.kill, self._process.terminate

    def poll(self):
        return self._process.exitcode

    def wait(self):
        self._process.join(300)
        self.kill()
        return self.poll()


def run(folder, command):
    """Its exit status, and all that it printed."""
    with tempfile.NamedTemporaryFile("r") as log:
        return Started(folder, command, log.name).wait(), log.read()


def run_in_a_copy(command):
    """For a command that is itself run by `run`."""
    arguments = os.getcwd(), command, dict(os.environ), os.devnull
    process = multiprocessing.get_context("fork").Process(target=_main, args=arguments)
    process.start()
    process.join()
    return process.exitcode
