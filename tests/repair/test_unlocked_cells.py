"""Cells run in the student's order, and an unlocked cell is neither an answer nor run twice."""

from contextlib import closing

import pytest
from support import Bench, Classroom, cell, hidden, scores

SOLVED = "### BEGIN SOLUTION\n{}\n### END SOLUTION"
REFERENCE = 'def mean(v):\n    """For comparison."""\n    return sum(v) / len(v)'
RIGHT = {"mean": "def mean(v):\n    return sum(v) / 2", "xs": "xs = [1, 2]"}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    cells = [
        cell(SOLVED.format(RIGHT["mean"]), "mean", "answer"),
        cell(f"# The mean is tested here.\n{hidden('assert mean([1, 3]) == 2')}", "t1", "test", 1),
        cell(REFERENCE),
        cell("Now make the list that the task describes.", "task", kind="markdown"),
        cell(SOLVED.format(RIGHT["xs"]), "xs", "answer"),
        cell("xs.append(3)"),
        cell(f"# The list is tested here.\n{hidden('assert xs == [1, 2, 3]')}", "t2", "test", 1),
    ]
    with closing(Bench(Classroom.create(tmp_path_factory.mktemp("free"), cells).course, "a1")) as b:
        yield b


def earned(bench, notebook, strips=False):
    if strips:
        notebook["cells"] = [{**c, "metadata": {}, "id": ""} for c in notebook["cells"]]
    return list(scores(bench.grade(notebook)).values())


def test_a_cell_below_the_last_test_runs_after_it(bench):
    for answer, last, points in (
        ("xs = [1, 2]", "xs.pop()", 1),
        ("xs = [1]", "xs.insert(1, 2)", 0),
    ):
        notebook = bench.template.filled_in(RIGHT | {"xs": answer})
        notebook["cells"].append(cell(last))
        assert earned(bench, notebook) == [1, points]


@pytest.mark.parametrize("strips", [False, True])
def test_an_edited_unlocked_cell_is_no_answer_and_runs_once(bench, strips):
    notebook = bench.template.filled_in({"xs": RIGHT["xs"]})
    notebook["cells"][2]["source"] = "def mean(v):\n    return sum(v) / len(v)"
    notebook["cells"][5]["source"] += "\nxs"
    assert earned(bench, notebook, strips) == [0, 1]


def test_an_unlocked_cell_that_was_folded_into_an_answer_stays_deleted(bench):
    notebook = bench.template.filled_in(RIGHT | {"xs": "xs = [1, 2]\nxs.append(3)"})
    del notebook["cells"][5]
    assert earned(bench, notebook) == [1, 1]
