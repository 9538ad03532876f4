"""Plain test cells behave as they do in a kernel."""

import errno

import pytest
from support import Classroom, cell, hidden, scores, snapshot, solution

from logitlab.errors import LogitlabError
from logitlab.kernel import allowances
from logitlab.model.limits import Limits
from logitlab.sandbox import policy
from logitlab.workers.local import require_sandbox

ANSWERS = """
### BEGIN SOLUTION
import collections

total = 6
Point = collections.namedtuple("Point", "x y")

class Empty(ValueError):
    pass

class Stack:
    def __init__(self, *items):
        self.items = list(items)
    def pop(self):
        if not self.items:
            raise Empty("nothing left")
        return self.items.pop()
    def __len__(self):
        return len(self.items)
    def __eq__(self, other):
        return isinstance(other, Stack) and self.items == other.items

def apply(f, x):
    return f(f(x))

def sort_in_place(values):
    values.sort()

def count(n):
    yield from range(n)

def greet(name):
    print("Hello", name)
### END SOLUTION
"""
PASSING = {
    "data": "assert total == 6",
    "object": "s = Stack(1, 2); assert s.pop() == 2 and len(s) == 1 and s.items == [1]",
    "isinstance": "assert isinstance(Stack(), Stack) and not isinstance(3, Stack)",
    "equality": "assert Stack(1) == Stack(1) and Stack(1) != Stack(2)",
    "exception": (
        "try:\n"
        "    Stack().pop()\n"
        "except Empty as e:\n"
        "    assert 'left' in str(e)\n"
        "else:\n"
        "    assert False"
    ),
    "base-exception": "np.testing.assert_raises(ValueError, Stack().pop)",
    "callback": "assert apply(lambda v: v + 1, 1) == 3",
    "nested-callback": "assert apply(lambda v: apply(abs, v), -2) == 2",
    "mutation": "a = np.array([2, 1]); sort_in_place(a); assert a.tolist() == [1, 2]",
    "generator": "assert list(count(3)) == [0, 1, 2]",
    "named-tuple": "assert Point(1, 2).y == 2",
    "printing": (
        "import contextlib, io\n"
        "with contextlib.redirect_stdout(io.StringIO()) as f:\n"
        "    greet('x')\n"
        "assert f.getvalue() == 'Hello x\\n"
        "'"
    ),
    "earlier-variable": "assert len(s) == 1 and type(s) is Stack and 's' in globals()",
    "history": "assert 'type(s)' in In[-2]",
    "source": "import inspect; assert 'yield from' in inspect.getsource(count)",
    "mock": "from unittest import mock\nwith mock.patch('builtins.print') as p:\n"
    "    greet('x')\np.assert_called_once()",
    "quiet": "7;",
    "shown": "'shown'",
    "last-output": "assert _ == 'shown'",
    "interactivity": "get_ipython().ast_node_interactivity = 'all'",
    "all-shown": "'first'\n'second'\nassert (__, _) == ('first', 'second')",
    "as-before": "get_ipython().ast_node_interactivity = 'last_expr'",
    "own-source": "def given():\n    return 'here'\nassert 'here' in inspect.getsource(given)",
    "figure": "import matplotlib.pyplot as plt\nfig, ax = plt.subplots()\ndraws = []\n"
    "fig.canvas.mpl_connect('draw_event', draws.append)\nax.plot([0, 2]);",
    "drawn-once": "assert len(draws) == 1 and not plt.get_fignums() and ax.get_ylim()[1] > 2",
    "agg": "%matplotlib agg\nplt.plot([1, 2]);",
    "still-open": "assert len(plt.gca().lines) == 1",
    "inline": "%matplotlib inline\nplt.figure();",
    "closed": "assert not plt.get_fignums()",
    "numbering": "assert In[1] == _i1 == 'import numpy as np'",
    "future": "from __future__ import annotations",
    "after-future": "def later(x: Undefined): pass",
    "user": "import getpass; assert getpass.getuser()",
    "cd": "__import__('os').mkdir('inner')\n%cd inner\n%cd ..",
    "await": "import asyncio\nawait asyncio.sleep(0)",
    "copy": "import os, shutil, pathlib; os.mkdir('a'); pathlib.Path('x').touch()\n"
    "shutil.copy('x', 'a/y'); shutil.copy2('x', 'z'); shutil.copytree('a', 'b')\n"
    "shutil.move('a/y', 'b/w'); assert sorted(os.listdir('b')) == ['w', 'y']",
    "all-cores": "from sklearn.ensemble import RandomForestClassifier as Forest\n"
    "from sklearn.model_selection import cross_val_score\n"
    "for n in (-1, 2):\n"
    "    cross_val_score(Forest(2, n_jobs=n), [[0], [1]] * 4, [0, 1] * 4, cv=2, n_jobs=n)",
}
FINAL_VALUES = {"np.float64(0.0)": 0, "False": 0, "-1": 0, "float('nan')": 0, "99": 0}
FINAL_VALUES |= {"np.float64(0.5)": 0.5, "True": 2, "2": 2, "None": 2}


def test_cells_behave_as_in_a_kernel_and_odd_final_values_earn_nothing(tmp_path, bench_for):
    cells = [cell("import numpy as np", "setup"), cell(ANSWERS, "answers", "answer")]
    cells += [cell(code, name, "test", 1) for name, code in PASSING.items()]
    cells += [cell(code, f"value{i}", "test", 2) for i, code in enumerate(FINAL_VALUES)]
    earned = scores(
        bench_for(Classroom.create(tmp_path, cells, "c.Logitlab.cpu_seconds = 10")).answer({})
    )
    partial = {f"value{i}": points for i, points in enumerate(FINAL_VALUES.values())}
    assert earned == dict.fromkeys(PASSING, 1) | partial


def test_a_test_that_catches_everything_still_fails_when_the_answer_is_stopped(tmp_path, bench_for):
    test = hidden("try:\n    f()\nexcept BaseException:\n    pass")
    cells = [cell(solution("f()", "return 1"), "f", "answer"), cell(test, "f-hidden", "test", 1)]
    bench = bench_for(Classroom.create(tmp_path, cells))
    assert scores(bench.answer({"f": "def f():\n    __import__('os')._exit(0)"})) == {"f-hidden": 0}


def test_a_students_own_figures_and_output_are_kept(small):
    plot = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nprint('drawn')\ndef double(x): pass"
    outputs = small.answer({"double": plot}).notebooks[0].notebook["cells"][2]["outputs"]
    assert outputs[0]["text"] == "drawn\n"
    assert small.answer({}).notebooks[0].notebook["cells"][1]["outputs"] == []
    assert outputs[1]["data"]["image/png"].startswith("iVBOR")


def test_nothing_passes_from_one_student_to_the_next(small):
    small.answer({"double": "open('note', 'w').write('2'); np.planted = 2"})
    for source in ("int(open('note').read())", "np.planted"):
        outcome = small.answer({"double": f"def double(x):\n    return x * {source}"})
        assert scores(outcome)["double-hidden"] == 0


def test_without_a_sandbox_grading_refuses_and_names_the_ways_out(monkeypatch):
    monkeypatch.setattr(policy, "missing", lambda: "the sandbox needs Linux")
    with pytest.raises(LogitlabError, match=r"(?s)needs Linux.*Docker.*--cluster.*--no-sandbox"):
        require_sandbox(Limits())
    require_sandbox(Limits(sandbox=False))


def test_standard_error_fails_a_test_only_if_the_test_itself_wrote_it(tmp_path, bench_for):
    tests = {"complains": "if f() != 1: print('No', file=sys.stderr)"}
    tests["chatters"] = "print('Testing', file=sys.stderr); assert f() == 1"
    cells = [cell("import sys", "setup"), cell(solution("f()", "return 1"), "f", "answer")]
    cells += [cell(code, name, "test", 1) for name, code in tests.items()]
    bench = bench_for(Classroom.create(tmp_path, cells))
    for value in (1, 0):
        outcome = bench.answer(
            {"f": f"def f():\n    print(1, file=sys.stderr)\n    return {value}"}
        )
        assert scores(outcome) == dict.fromkeys(tests, value)


def test_what_the_notebook_imports_is_loaded_before_any_student_runs(tmp_path, bench_for):
    first = cell("import sys\nready = {'pandas', 'sklearn.tree'} <= set(sys.modules)", "first")
    answer = cell(solution("f()", "import sklearn.tree"), "f", "answer")
    cells = [first, cell("import pandas", "setup"), answer, cell("f(); ready", "ready", "test", 1)]
    bench = bench_for(Classroom.create(tmp_path, cells, "c.Logitlab.cpu_seconds = 10"))
    assert scores(bench.answer({"f": "def f(): pass"})) == {"ready": 1}


def test_a_move_between_folders_works_where_landlock_forbids_renaming(tmp_path):
    def refuse(source, target):
        raise OSError(errno.EXDEV, "as on Linux 5.13")

    (tmp_path / "a/inner").mkdir(parents=True)
    (tmp_path / "a/inner/file").write_text("kept")
    rename = allowances._copying_between_folders(refuse)
    rename(tmp_path / "a/inner", tmp_path / "b")
    rename(tmp_path / "b/file", tmp_path / "a/file")
    assert snapshot(tmp_path) == {"a/file": b"kept"}


def test_an_error_that_is_only_shown_fails_the_test(tmp_path, bench_for):
    tests = [
        "%%capture\nassert f(2) == 4",
        "get_ipython().run_cell('assert f(2) == 4');",
        "try:\n    assert f(2) == 4\nexcept AssertionError:\n    get_ipython().showtraceback()",
    ]
    cells = [cell(solution("f(x)", "return x * x"), "f", "answer")]
    cells += [cell(code, f"t{number}", "test", 1) for number, code in enumerate(tests)]
    bench = bench_for(Classroom.create(tmp_path, cells))
    assert set(scores(bench.answer({})).values()) == {1}
    assert set(scores(bench.answer({"f": "f = abs"})).values()) == {0}
