"""Doing once, before any fork, what each student's process would otherwise do for itself."""

import contextlib
import gc
import importlib
import io
import sys
import warnings
from collections.abc import Sequence

import numpy as np

from logitlab.kernel.cells import CellRequest
from logitlab.kernel.shell import StudentShell
from logitlab.sandbox import policy

_PRELOADED = """numpy.polynomial numpy.random numpy.testing numpy.typing
    encodings.utf_8_sig csv logitlab.grading.controls.runtime""".split()
_ACTS_ON_IMPORT = {"antigravity", "this", "__main__", "__hello__", "idlelib"}
_FIRST_CELL = "__import__('matplotlib.pyplot').pyplot.plot([0], label='0');"


def _use_scipy() -> None:
    from scipy.optimize import minimize

    minimize(lambda x: (x @ x, 2 * x), [1, 2], jac=True)


def _use_pandas() -> None:
    import pandas as pd

    table = pd.read_csv(io.StringIO("a,b\nx,1.5\ny,2"))
    table.dropna().groupby("a")["b"].mean().to_frame()._repr_html_()


def _use_scikit_learn() -> None:
    from sklearn.linear_model import LogisticRegression

    table = sys.modules["pandas"].DataFrame if "pandas" in sys.modules else np.array
    rows = table([[0.0], [1.0]])
    LogisticRegression().fit(rows, [0, 1]).score(rows, [0, 1])


_FIRST_USES = {
    "scipy.optimize": _use_scipy,
    "pandas": _use_pandas,
    "sklearn.linear_model": _use_scikit_learn,
}
"""A library leaves some work for its first use, such as compiling patterns or finding plugins."""


def load(modules: Sequence[str], shell: StudentShell) -> None:
    """Get ready to fork. A module that cannot be loaded is left for the notebook to fail on."""
    before = set(sys.modules)
    for name in modules:
        if name not in sys.modules and not _ACTS_ON_IMPORT.intersection(name.split(".")):
            with contextlib.suppress(BaseException), warnings.catch_warnings(action="ignore"):
                importlib.import_module(name)
    for name, use in _FIRST_USES.items():
        if name in sys.modules and name not in before:
            with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
                use()
    shell.reset_output(0)
    if len(sys.modules) > len(before):
        gc.freeze()


def warm_up() -> StudentShell:
    gc.disable()  # Loading makes little garbage, and much for the collector to look through.
    shell = StudentShell.start()
    shell.emit = shell.begin_statement = lambda _: None
    shell.show_figures_inline()
    load(_PRELOADED, shell)
    # Whatever a first cell and a first figure load lazily is loaded here, once.
    shell.run(CellRequest(_FIRST_CELL, True))
    shell.forget_history()
    if not policy.missing():
        policy.compiled_filter()
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
    return shell
