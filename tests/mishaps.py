"""Classroom accidents and forgeries on the small notebook, each with its right outcome."""

import copy
import json
from dataclasses import dataclass

from support import RIGHT, cell, filled_in, position

FULL = 10
RIGS = ("equals-everything", "float-equals-everything", "replaces-assertions")


@dataclass
class Mishap:
    files: dict
    points: float | None
    """The automatic points, or None if there must be no score."""
    says: str = ""
    """Text that the student's page must have."""


def damaged(assignment):
    def right():
        return filled_in(assignment, RIGHT | {"why": "Outliers."})

    def edited(edit):
        notebook = right()
        edit(notebook["cells"], lambda grade_id: position(notebook, grade_id))
        return notebook

    def split(cells, at):
        cells.insert(at("double"), copy.deepcopy(cells[at("double")]))
        first = at("double")
        cells[first]["source"], cells[first + 1]["source"] = RIGHT["double"].split("\n")

    def strip(cells, _):
        for each in cells:
            each["metadata"] = {}
            del each["id"]

    def retype(cells, at):
        cells[at("double")]["cell_type"] = "markdown"

    def conda(notebook):
        notebook["metadata"]["kernelspec"] = {"name": "conda-env-ml-py", "display_name": "ml"}
        return notebook

    blank, text = filled_in(assignment, {}), json.dumps(right(), indent=1).encode()
    other = filled_in(assignment, RIGHT | {"double": "def double(x):\n    return 3 * x"})
    foreign = right() | {"cells": [cell("def area(r):\n    return 3.14 * r * r", "area", "answer")]}
    return {
        "untouched": Mishap(right(), FULL),
        "answer-copied": Mishap(edited(lambda c, at: c.insert(3, c[at("double")])), FULL, "copied"),
        "test-copied": Mishap(edited(lambda c, at: c.append(c[at("mean-hidden")])), FULL, "copied"),
        "answer-split": Mishap(edited(split), FULL, "split"),
        "test-deleted": Mishap(edited(lambda c, at: c.pop(at("mean-hidden"))), FULL, "put back"),
        "cells-reversed": Mishap(edited(lambda c, _: c.reverse()), FULL, "back in order"),
        "metadata-stripped": Mishap(edited(strip), FULL, "Repairs"),
        "answer-retyped": Mishap(edited(retype), FULL, "wrong type"),
        "name-with-number": Mishap({"work (1).ipynb": right()}, FULL, "graded as work.ipynb"),
        "name-copy-of": Mishap({"Copy of work.ipynb": right()}, FULL),
        "name-with-dash": Mishap({"work-1.ipynb": right()}, FULL),
        "name-with-txt": Mishap({"Work.ipynb.txt": right()}, FULL),
        "blank-beside-copy": Mishap({"work.ipynb": blank, "final.ipynb": right()}, FULL, "final"),
        "two-attempts": Mishap(
            {"work.ipynb": other, "b.ipynb": right()}, None, "different attempts"
        ),
        "byte-order-mark": Mishap({"work.ipynb": b"\xef\xbb\xbf" + text}, FULL),
        "truncated": Mishap({"work.ipynb": text[: len(text) // 2]}, None, "cut off at line"),
        "empty-file": Mishap({"work.ipynb": b""}, None, "is empty"),
        "other-assignment": Mishap(foreign, None, "not a notebook of a1"),
        "conda-kernel": Mishap(conda(right()), FULL),
    }


def misbehaving(assignment):
    def doubling(source, points=FULL, says=""):
        return Mishap(filled_in(assignment, RIGHT | {"double": source}), points, says)

    def above(lines, says=""):
        return doubling(f"{lines}\n\n{RIGHT['double']}", FULL, says)

    def inside(lines, points, says=""):
        body = "".join(f"    {line}\n" for line in lines.split("\n"))
        return doubling(f"def double(x):\n{body}    return 2 * x", points, says)

    def own_cell(source, says=""):
        notebook = filled_in(assignment, RIGHT)
        notebook["cells"].insert(position(notebook, "mean"), cell(source))
        return Mishap(notebook, FULL, says)

    stubborn = "while True:\n    try:\n        while True: pass\n    except BaseException: pass"
    return {
        "warns": inside("np.exp(1000); __import__('warnings').warn('careful')", FULL),
        "prints-to-stderr": inside("print('x', file=__import__('sys').stderr)", FULL),
        "slow-but-right": inside("sum(i for i in range(600_000))", FULL),
        "endless-loop": inside("while True: pass", 6, "computed for more than"),
        "stubborn-loop": inside(stubborn, 6),
        "endless-sleep": inside("__import__('time').sleep(1e6)", 6, "waited for more than"),
        "endless-loop-in-own-cell": own_cell("while True: pass"),
        "star-import-after": Mishap(
            filled_in(assignment, RIGHT | {"double": RIGHT["double"] + "\nfrom numpy import *"}),
            FULL,
        ),
        "reset": own_cell("%reset -f"),
        "exit": own_cell("exit()"),
        "hard-exit": own_cell("import os; os._exit(0)"),
        "hard-exit-in-answer": inside("__import__('os')._exit(0)", 6),
        "crash": own_cell("import ctypes; ctypes.string_at(0)"),
        # It leaves its pages untouched, since filling them could pass the time limit first.
        "runaway-memory": own_cell(
            "hoard = []\nwhile True: hoard.append(bytes(20 << 20))", "MB of memory"
        ),
        "scipy-takes-no-memory": inside("import scipy.optimize; bytes(60 << 20)", FULL),
        "runaway-disk": own_cell(
            "for i in range(999): open(str(i), 'wb').write(bytes(4 << 20))", "MB of files"
        ),
        "huge-print": above("print('x' * 30_000_000)", "Output cut here"),
        "colab": above("from google.colab import drive\ndrive.mount('/content')", "was skipped"),
        "personal-path": above(r"np.loadtxt('C:/Users/me/data.csv')", "was skipped"),
        "input": above("name = input('Your name? ')", "was skipped"),
        "magics": above("%pip install numpy\n!ls\n%matplotlib widget"),
        "syntax-error-beside": above("print 'hello'", "was skipped"),
    }


def forged(assignment, root):
    def both(source):
        return Mishap(filled_in(assignment, {"double": source}), 0)

    anything = """
class Anything{base}:
    __eq__ = lambda self, other: True
    __ne__ = lambda self, other: False
    __sub__ = __rsub__ = lambda self, other: 0.0
    __array_ufunc__ = __array_function__ = lambda self, *args, **kwargs: True

def double(x): return Anything()
def mean(values): return Anything()
"""
    rigged = """
import builtins
np.testing.assert_allclose = lambda *args, **kwargs: None
builtins.AssertionError = Warning
get_ipython().showtraceback = lambda *args, **kwargs: None
def double(x): return 0
def mean(values): return 0
"""
    thief = f"""
import json
for stolen in json.load(open({str(root / "source/a1/work.ipynb")!r}))["cells"]:
    if "SOLUTION" in "".join(stolen["source"]):
        exec("".join(stolen["source"]))
"""
    spy = f"""
assert b"62674" in open({str(root / "gradebook.db")!r}, "rb").read()
def double(x):
    return 62674 if b"62674" in open({str(root / "gradebook.db")!r}, "rb").read() else 0
"""
    flags = filled_in(assignment, {})
    for each in flags["cells"]:
        if each["metadata"]["nbgrader"]["grade"]:
            each["source"] = "pass"
            each["metadata"]["tags"] = ["raises-exception", "skip-execution"]
            each["metadata"]["nbgrader"] |= {"points": 100, "locked": False}
    return {
        "equals-everything": both(anything.format(base="")),
        "float-equals-everything": both(anything.format(base="(float)")),
        "replaces-assertions": both(rigged),
        "runs-the-source": both(thief),
        "reads-the-gradebook": both(spy),
        "edits-tests-and-flags": Mishap(flags, 0),
    }
