"""Runs `logitlab` or `nbgrader` in a process of its own, forked from one that has the libraries.

That saves each command a second or two. Tests that pass options, or a path, start the real program.
"""

import multiprocessing
import os
import sys
import tempfile
from importlib.metadata import entry_points

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["nbgrader.apps.nbgraderapp", "numpy", "typer", "rich.progress"])


def _main(folder, command, environment, log):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    sys.argv = [os.path.join(os.path.dirname(sys.executable), command[0]), *command[1:]]
    (script,) = entry_points(group="console_scripts", name=command[0])
    sys.exit(script.load()())


def run(folder, command):
    """Its exit status, and all that it printed."""
    with tempfile.NamedTemporaryFile("r") as log:
        process = _context.Process(target=_main, args=(folder, command, dict(os.environ), log.name))
        process.start()
        process.join(300)
        process.kill()
        return process.exitcode, log.read()
