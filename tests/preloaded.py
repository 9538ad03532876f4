"""What the server behind `quick.py` has ready for each program that it forks."""

import functools
import gc
import importlib.metadata
import os
import subprocess
import sys
from multiprocessing import forkserver

import nbformat
import quick
import shortcuts
import sqlalchemy.orm

from logitlab.feedback import markup
from logitlab.workers import launcher

_MODULES = """nbgrader.apps.nbgraderapp logitlab.cli.show logitlab.course.plugins
    logitlab.marking.server logitlab.questions typer._adapters
    ipykernel.kernelapp distributed matplotlib.figure scipy.optimize"""


def _call(real, command, **options):
    """`nbgrader quickstart` runs five more of nbgrader's commands."""
    if command[:3] == [sys.executable, "-m", "nbgrader"]:
        return quick.run(os.getcwd(), command[2:])[0]
    return real(command, **options)


launcher.start()
os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"  # As a kernel sets it.
for name in _MODULES.split():
    importlib.import_module(name)
for name in ("logitlab", "nbgrader"):
    quick.script(name)
for minor in (4, 5):
    nbformat.validator.get_validator(4, minor)
nbformat.validator.get_validator(4, 5, relax_add_props=True)
sqlalchemy.orm.configure_mappers()
shortcuts.install()
importlib.metadata.packages_distributions()
for name in markup.templates().list_templates(["html"]):
    markup.templates().get_template(name)
subprocess.call = functools.partial(_call, subprocess.call)
# What a program starts in its turn comes from this same server.
forkserver.ensure_running = forkserver._forkserver.ensure_running = lambda: None
gc.freeze()
gc.set_threshold(100_000)
