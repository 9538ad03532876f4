"""What the server behind `quick.py` has ready for each command that it forks."""

import functools
import gc
import importlib
import subprocess
import sys

import nbgrader.api
import quick
from alembic.script import ScriptDirectory
from nbgrader import dbutil

from logitlab.grading import launcher

_MODULES = """nbgrader.apps.nbgraderapp numpy logitlab.cli.show logitlab.course.plugins
    logitlab.marking.server logitlab.questions"""


def _call(real, command, **options):
    """`nbgrader quickstart` runs five more of nbgrader's commands."""
    if command[:3] == [sys.executable, "-m", "nbgrader"]:
        return quick.run_in_a_copy(command[2:])
    return real(command, **options)


launcher.start()
for name in _MODULES.split():
    importlib.import_module(name)
# nbgrader would start the program `alembic` to ask it this.
nbgrader.api.get_alembic_version = ScriptDirectory(dbutil.ALEMBIC_DIR).get_current_head
subprocess.call = functools.partial(_call, subprocess.call)
gc.freeze()
