"""Random accidents never cost a right notebook a point, and never earn a wrong one any."""

import copy
import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import cell, filled_in, total

WRITTEN = "Lower the threshold, so that fewer cases of malaria are missed."
WRONG = {
    "cost": "def cost(theta, X, y):\n    h = sigmoid(X @ theta)\n    return np.mean((h - y) ** 2)",
    "predict": "def predict(theta, X):\n    return X @ theta > 0.5",
}


def options(each):
    return each["metadata"].get("nbgrader", {})


def duplicate(cells, at, _):
    cells.insert(at, copy.deepcopy(cells[at]))


def paste_elsewhere(cells, at, to):
    if not cells[at].get("part"):
        cells.insert(boundary(cells, to), copy.deepcopy(cells[at]))


def move(cells, at, to):
    if not cells[at].get("part") and cells[at]["source"] != WRITTEN:
        moved = cells.pop(at)
        cells.insert(boundary(cells, to), moved)


def boundary(cells, to):
    """A place that does not come between the two halves of a split cell."""
    to = min(to, len(cells))
    return to - 1 if to < len(cells) and cells[to].get("part") == 2 else to


def delete(cells, at, _):
    if options(cells[at]).get("locked") and not cells[at].get("part"):
        del cells[at]


def split(cells, at, to):
    lines = cells[at]["source"].split("\n")
    if len(lines) > 1 and not cells[at].get("part"):
        cut = 1 + to % (len(lines) - 1)
        halves = [copy.deepcopy(cells[at]) | {"part": part} for part in (1, 2)]
        halves[0]["source"], halves[1]["source"] = "\n".join(lines[:cut]), "\n".join(lines[cut:])
        cells[at : at + 1] = halves


def strip_one(cells, at, _):
    cells[at]["metadata"] = {}


def strip_all(cells, *_):
    for each in cells:
        each["metadata"] = {}
        each.pop("id", None)


def retype(cells, at, _):
    if not cells[at].get("part"):
        cells[at]["cell_type"] = "raw" if cells[at]["cell_type"] == "code" else "markdown"


def add_scratch(cells, at, to):
    scratch = [
        "print(cost(1, 2, 3))",
        "import tensorflow",
        "X = None",
        "",
        "?? what",
        "!ls",
        "%debug",
    ]
    cells.insert(boundary(cells, at), cell(scratch[to % len(scratch)]))


def add_local_line(cells, at, to):
    lines = ["from google.colab import files", "%matplotlib qt", "open('/home/me/notes.txt')"]
    if (
        options(cells[at]).get("solution")
        and cells[at]["cell_type"] == "code"
        and not cells[at].get("part")
    ):
        cells[at]["source"] = f"{lines[to % len(lines)]}\n{cells[at]['source']}"


def windows_lines(cells, at, _):
    cells[at]["source"] = cells[at]["source"].replace("\r", "").replace("\n", "\r\n")


def whole_cells_only(edit):
    return lambda cells, at, to: None if cells[at].get("part") else edit(cells, at, to)


EDITS = {
    edit.__name__: edit
    for edit in (
        paste_elsewhere,
        move,
        delete,
        split,
        strip_one,
        strip_all,
        retype,
        add_scratch,
        add_local_line,
        windows_lines,
    )
} | {"duplicate": whole_cells_only(duplicate)}
accidents = st.lists(
    st.tuples(
        st.sampled_from(sorted(EDITS)), st.booleans(), st.integers(0, 99), st.integers(0, 99)
    ),
    min_size=1,
    max_size=8,
)
names = st.sampled_from(["logistic_regression.ipynb", "Copy of PS1 (2).ipynb", "week 1/mine.IPYNB"])


def after(bench, answers, steps, name):
    notebook = filled_in(bench.assignment, answers)
    cells = notebook["cells"]
    for edit, on_an_answer, at, to in steps:
        places = [i for i, c in enumerate(cells) if not on_an_answer or "def " in c["source"]]
        EDITS[edit](cells, places[at % len(places)], to % len(cells))
    return bench.grade({name: json.dumps(notebook).encode()})


@settings(max_examples=80)
@example([("retype", True, 0, 0), ("split", True, 0, 0), ("strip_all", True, 0, 0)], "a.ipynb")
@given(accidents, names)
def test_a_right_notebook_keeps_full_marks(kit, steps, name):
    bench = kit("ps1")
    code = {grade_id: bench.template.key[grade_id] for grade_id in bench.template.answer_names}
    outcome = after(bench, code | {"reading-the-model": WRITTEN}, steps, name)
    assert total(outcome) == 82
    assert WRITTEN in json.dumps(outcome.notebooks[0].notebook)


@pytest.fixture(scope="module")
def undamaged_total(kit):
    return total(kit("ps1").answer(WRONG))


@settings(max_examples=40)
@given(accidents, names)
def test_a_wrong_notebook_gains_nothing(kit, undamaged_total, steps, name):
    bench = kit("ps1")
    answers = bench.template.key | WRONG
    assert total(after(bench, answers, steps, name)) <= undamaged_total < 82 - 15
