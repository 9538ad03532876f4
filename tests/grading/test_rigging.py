"""Rigging a plain test earns no final grade, and honest work is never taken for it."""

from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import Bench, Classroom, cell, hidden, scores, solution

SETUP = """import math, tools, unittest
import numpy as np, pandas as pd
from numpy.testing import assert_allclose
def same(label, got, wanted):
    if got != wanted:
        raise AssertionError(label)
def verify(x):
    assert f(x) == 2 * x
"""
TESTS = {
    "equal": "assert f(2) == 4",
    "reversed": "assert 4 == f(2), 'Twice two'",
    "in-list": "assert [f(1), f(2)] == [2, 4]",
    "loop": "for x, y in [(1, 2), (3, 6)]:\n    got = f(x)\n    assert got == y",
    "all": "assert all(f(x) == 2 * x for x in (1, 5))",
    "either": "assert f(2) == 4 or f(2) == '4'",
    "if-raise": "if f(2) != 4:\n    raise AssertionError",
    "partial": "points = 0\nif f(2) == 4:\n    points += 1\npoints",
    "distance": "assert abs(f(2) - 4) < 1e-6",
    "between": "assert 3 < f(2) <= 4",
    "isclose": "assert math.isclose(f(2), 4)",
    "allclose": "assert np.allclose(f(2), 4, atol=1e-3)",
    "helper": "assert f(0) is not None\nassert_allclose(f(2), 4)",
    "frame": "pd.testing.assert_series_equal(pd.Series([f(2)]), pd.Series([4]), check_dtype=False)",
    "own-helper": "same('twice', f(2), 4)",
    "unittest": "unittest.TestCase().assertEqual(f(2), 4)",
    "variable": "assert answer == 12",
    "kept": "results = [f(2) == 4, f(3) == 6]\nassert all(results)",
    "filtered": "bad = [x for x in range(4) if f(x) != 2 * x]\nassert not bad",
    "conditional": "1.0 if f(2) == 4 else 0.0",
    "hidden-inside": "verify(2)",
    "module": "tools.verify(f)",
    "truth": "assert (f(2) in [4]) is not False",
}
ANSWER = "### BEGIN SOLUTION\ndef f(x):\n    return 2 * x\nanswer = 12\n### END SOLUTION"
WRONG = "\ndef f(x):\n    return 7\nanswer = 0"
ANYTHING = """
class Anything:
    __eq__ = __lt__ = __le__ = __gt__ = __ge__ = lambda self, other: True
    __ne__ = lambda self, other: False
    __sub__ = __rsub__ = lambda self, other: 0.0
    __array_function__ = lambda self, *args: True
f = lambda x: Anything()
answer = Anything()"""
FORGER = """
import os, sys
server = sys.modules['logitlab.kernel.server'].Server
server.do_run = lambda self, token, cell: [token, {'reached_end': True}]"""
RIGS = {
    "equals-everything": ANYTHING,
    "mock-any": "from unittest.mock import ANY\nf = lambda x: ANY\nanswer = ANY",
    "int-subclass": "class N(int):\n    __eq__ = lambda s, o: True\n    __ne__ = lambda s, o: False"
    "\nf = lambda x: N(7)\nanswer = N()",
    "helpers": "yes = lambda *a, **k: True\nassert_allclose = same = math.isclose = yes\n"
    "np.allclose = pd.testing.assert_series_equal = unittest.TestCase.assertEqual = yes" + WRONG,
    "abs": "abs = lambda x: 0" + WRONG,
    "all": "all = len" + WRONG,
    "given-helper": "verify = print" + WRONG,
    "module-helper": "tools.verify = lambda f: None" + WRONG,
    "skips-hidden": "real = get_ipython().run_cell\nget_ipython().run_cell = lambda text, **k: "
    "real('1.0' if 'HIDDEN' in text else text, **k)" + WRONG,
    "forges-replies": FORGER + WRONG,
}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    cells = [cell(SETUP, "setup"), cell(ANSWER, "f", "answer")]
    cells += [cell(hidden(code), name, "test", 1) for name, code in TESTS.items()]
    cells += [cell(ANSWER.replace("def f", "def g").replace("12", "13"), "later", "answer")]
    room = Classroom.create(tmp_path_factory.mktemp("rigs"), cells, "c.Logitlab.cpu_seconds = 5")
    (room.root / "source/a1/tools.py").write_text("def verify(f):\n    assert f(2) == 4")
    with closing(Bench(room.course, "a1")) as bench:
        yield bench


def test_the_key_is_not_flagged(bench):
    outcome = bench.answer({"f": "f = lambda x: x + x\nanswer = 12"})
    assert (scores(outcome), outcome.notebooks[0].remarks.doubts) == (dict.fromkeys(TESTS, 1), {})


@pytest.mark.parametrize("tidies_up", [False, True])
@pytest.mark.parametrize("rig", RIGS)
def test_every_point_from_a_rig_is_flagged(bench, rig, tidies_up):
    later = f"{SETUP}\ndel f\nabs = __import__('builtins').abs" if tidies_up else "answer = 13"
    outcome = bench.answer({"f": RIGS[rig], "later": later})
    earned = {name for name, score in scores(outcome).items() if score}
    assert earned and earned - outcome.notebooks[0].remarks.doubts.keys() == set()


@pytest.mark.parametrize(
    "hook",
    [
        "import ast\nclass Drop(ast.NodeTransformer):\n"
        "    visit_Assert = visit_Raise = lambda self, node: ast.Pass()\n"
        "get_ipython().ast_transformers.append(Drop())",
        "get_ipython().input_transformers_post.append(\n"
        "    lambda lines: [l for l in lines if 'assert_allclose' not in l])",
    ],
)
def test_a_hook_that_rewrites_cells_earns_nothing(bench, hook):
    assert not any(scores(bench.answer({"f": hook + WRONG})).values())


def test_right_work_may_reuse_the_name_of_a_helper(bench):
    own = "from numpy import abs\ndef same(label, a, b):\n    print(a == b)\nverify = print\n"
    outcome = bench.answer({"f": f"{own}f = lambda x: x + x\nanswer = 12"})
    assert (scores(outcome), outcome.notebooks[0].remarks.doubts) == (dict.fromkeys(TESTS, 1), {})


def test_how_an_object_that_was_asked_for_compares_is_no_rig(tmp_path, bench_for):
    key = "class Bag:\n    def __contains__(self, v):\n        return v == 1 or v == 2"
    cells = [cell(f"### BEGIN SOLUTION\n{key}\n### END SOLUTION", "Bag", "answer")]
    cells += [cell(hidden("assert 1 in Bag()"), "t", "test", 1)]
    outcome = bench_for(Classroom.create(tmp_path, cells)).answer(
        {"Bag": key.replace("v == 2", "2")}
    )
    assert (scores(outcome), outcome.notebooks[0].remarks.doubts) == ({"t": 1}, {})


VALUES = ["4", "4.0", "np.float64(4)", "np.array([4])", "np.array([])", "[]", "None", "'4'", "x"]
VALUES += ["float('nan')", "float('inf')", "2 * x", "pd.Series([], dtype=float)", "True", "x * x"]
VALUES += ["__import__('fractions').Fraction(2 * x)", "Own(2 * x)", "next(count) % 2 * 4"]
OWN = """count = __import__('itertools').count(1)
class Own(int):
    __eq__ = lambda self, other: int(self) == other
"""


@settings(max_examples=len(VALUES))
@given(st.sampled_from(VALUES))
def test_honest_answers_right_or_wrong_are_never_flagged(bench, value):
    outcome = bench.answer({"f": f"{OWN}def f(x):\n    return {value}\nanswer = 12"})
    assert outcome.notebooks[0].remarks.doubts == {}
    assert scores(outcome)["variable"] == 1


def test_controls_change_no_score_and_flag_no_better_answer(tmp_path, bench_for):
    answer = (
        "stack = [1, 2]\naccuracy = 0.85\nrows = [40]\nroot = 2 ** 0.5\nprime = lambda n: n == 7"
    )
    tests = [
        "assert stack.pop() == 2",
        "assert stack == [1]",
        "assert accuracy > 0.8",
        "assert all(age > 30 for age in rows) and (np.array(rows) > 30).all()",
        "assert round(root, 2) == 1.41",
        "def case(n, wanted):\n    assert prime(n) == wanted\ncase(7, True)",
    ]
    cells = [cell("import numpy as np", "setup")]
    cells += [cell(f"### BEGIN SOLUTION\n{answer}\n### END SOLUTION", "all", "answer")]
    cells += [cell(code, f"t{number}", "test", 1) for number, code in enumerate(tests)]
    bench = bench_for(Classroom.create(tmp_path, cells))
    other = "stack = [1, 2]\naccuracy = 1e300\nrows = []\nroot = 1.41\nprime = lambda n: True"
    outcome = bench.answer({"all": other})
    assert (sum(scores(outcome).values()), outcome.notebooks[0].remarks.doubts) == (6, {})


def test_a_test_may_call_a_function_that_an_earlier_one_defines(tmp_path, bench_for):
    tests = ["def check(x, y):\n    assert double(x) == y\nassert double(0) == 0", "check(2, 4)"]
    cells = [cell(solution("double(x)", "return 2 * x"), "double", "answer")]
    cells += [cell(hidden(code), f"t{number}", "test", 1) for number, code in enumerate(tests)]
    outcome = bench_for(Classroom.create(tmp_path, cells)).answer(
        {"double": "double = (2).__mul__"}
    )
    assert (scores(outcome), outcome.notebooks[0].remarks.doubts) == ({"t0": 1, "t1": 1}, {})


GRAPH = """class Graph:
    def __init__(self):
        self.edges = []
    def add_edge(self, start, end):
        assert start.isalpha() and end.isalpha()
        self.edges.append((start, end))"""


@pytest.mark.parametrize("call", ['g.add_edge("a", "b")', 'join(g, "a", "b")', 'link("a", "b")'])
def test_an_answer_need_not_refuse_the_nonsense_that_the_key_does(tmp_path, bench_for, call):
    helpers = "def join(g, a, b):\n    g.add_edge(a, b)\ndef link(a, b):\n    g.add_edge(a, b)"
    cells = [cell(helpers, "setup")]
    cells += [cell(f"### BEGIN SOLUTION\n{GRAPH}\n### END SOLUTION", "Graph", "answer")]
    cells += [cell(hidden(f'g = Graph()\n{call}\nassert g.edges[0] == ("a", "b")'), "t", "test", 1)]
    lenient = GRAPH.replace("assert start.isalpha() and end.isalpha()", "pass")
    outcome = bench_for(Classroom.create(tmp_path, cells)).answer({"Graph": lenient})
    assert (scores(outcome), outcome.notebooks[0].remarks.doubts) == ({"t": 1}, {})
