"""Notebooks with ordinary edits are graded by us and run in a real kernel.

A final score is never below the kernel's. It is above only if the student's page names the rule.
"""

import copy
import os
import random
from contextlib import closing

import nbformat
import pytest
from nbclient import NotebookClient
from support import Bench, Classroom, cell, hidden, remarks, scores

NOTEBOOKS = int(os.environ.get("LOGITLAB_EXAMPLES", 40))
SETUP = "import math\nvalues = [3, 1, 2]\nscale = 10"
RIGHT = {
    "choice": 'choice = "b"',
    "ranked": "ranked = sorted(values)",
    "total": "def part(x):\n    return x * scale\ndef total(xs):\n    return sum(map(part, xs))",
    "root": "def root(x):\n    return math.sqrt(total([x]))",
    "size": "size = len(ranked) * scale",
}
WRONG = {
    "choice": 'choice = "c"',
    "ranked": "ranked = values[:]",
    "total": "def total(xs):\n    return sum(xs)",
    "root": "def root(x):\n    return x",
    "size": "size = 3",
}
TESTS = {
    "choice": 'assert choice == "b"',
    "ranked": "assert ranked == [1, 2, 3]",
    "total": "assert total([1, 2]) == 30",
    "root": "assert math.isclose(root(10), 10)",
    "size": "assert size == 30",
}
HARMLESS = [
    "print(values)",
    "notes = [1]",
    "1 / 0",
    "import no_such_library",
    "%time 1",
    "what is (",
]
HARMLESS += ["%%script false\nchoice = 'a'", "%%time\nspare = 2", "%%capture\nprint(total([1]))"]
TAKEN = ["sum = 0", "scale = 2", "del math", "values = None", "total = total([1])", "map = {}"]
CHANGES = ["ranked.reverse()", "ranked.sort()", "values.sort()", "size = size * 100", "size += 27"]
CHANGES += ["def part(x):\n    return 0", "root = lambda x: 10", *RIGHT.values(), *WRONG.values()]
STUCK = "while True:\n    pass"
RULES = "names that it had", "was moved above", "were put back in order", "was skipped", "copied"


def add(choices):
    def edit(cells, draw):
        cells.insert(draw.randrange(1, len(cells) + 1), cell(draw.choice(choices)))

    return edit


def answer_in(cells, draw):
    return draw.choice([c for c in cells if c["metadata"].get("nbgrader", {}).get("solution")])


def move(cells, draw):
    moved = cells.pop(cells.index(answer_in(cells, draw)))
    cells.insert(draw.randrange(1, len(cells) + 1), moved)


def repeat(cells, draw):
    cells.insert(draw.randrange(1, len(cells) + 1), copy.deepcopy(answer_in(cells, draw)))


def add_line(cells, draw):
    answer = answer_in(cells, draw)
    parts = [answer["source"], draw.choice(["1 / 0", "print(1)", "open('/no/such/file')"])]
    if not answer["source"].startswith("%%"):
        answer["source"] = "\n".join(draw.sample(parts, 2))


def add_magic(cells, draw):
    answer = answer_in(cells, draw)
    if not answer["source"].startswith("%%"):
        answer["source"] = f"{draw.choice(['%%time', '%%capture'])}\n{answer['source']}"


UNTIDY = [add(HARMLESS), add(HARMLESS), move, repeat, add_line, add_magic]
EDITS = [*UNTIDY, add(TAKEN), add(TAKEN), add(CHANGES), add(CHANGES), add(CHANGES)]


@pytest.fixture(scope="module", params=["tests-at-the-end", "each-test-below-its-answer"])
def bench(request, tmp_path_factory):
    answers = [
        cell(f"### BEGIN SOLUTION\n{code}\n### END SOLUTION", name, "answer")
        for name, code in RIGHT.items()
    ]
    tests = [cell(hidden(code), f"{name}-hidden", "test", 1) for name, code in TESTS.items()]
    paired = [each for pair in zip(answers, tests, strict=True) for each in pair]
    cells = answers + tests if request.param == "tests-at-the-end" else paired
    room = Classroom.create(tmp_path_factory.mktemp("kernel"), [cell(SETUP, "setup"), *cells])
    with closing(Bench(room.course, "a1")) as bench:
        yield bench


def kernel_scores(template, notebook, folder):
    """As under nbgrader, locked cells are restored, and a stuck cell is interrupted."""
    cells, places = [], {}
    for each in notebook["cells"]:
        original = template.by_grade_id.get(each["metadata"].get("nbgrader", {}).get("grade_id"))
        if original and original.is_test:
            places[original.grade_id] = len(cells)
        cells.append(cell(original.source if original and original.is_test else each["source"]))
    NotebookClient(
        nbformat.v4.new_notebook(cells=cells),
        timeout_func=lambda each: 2 if each.source == STUCK else 60,
        interrupt_on_timeout=True,
        allow_errors=True,
        resources={"metadata": {"path": str(folder)}},
    ).execute()
    return {name: float(not cells[place].outputs) for name, place in places.items()}


@pytest.mark.parametrize("seed", range(NOTEBOOKS // 2))
def test_a_final_score_is_the_kernels_or_is_raised_by_a_named_rule(bench, seed, tmp_path):
    draw = random.Random(f"{seed} {bench.template.cells[2].grade_id}")
    answers = {name: (WRONG if draw.random() < 0.15 else RIGHT)[name] for name in RIGHT}
    notebook = copy.deepcopy(bench.template.filled_in(answers))
    for edit in draw.choices(EDITS, k=draw.randint(2, 5)) + [add([STUCK])] * (seed % 7 == 0):
        edit(notebook["cells"], draw)
    outcome = bench.grade(notebook)
    theirs = kernel_scores(bench.template, notebook, tmp_path)
    notes = " ".join(remarks(outcome).repairs)
    shown = "\n--\n".join(each["source"] for each in notebook["cells"])
    for name, ours in scores(outcome).items():
        if name not in remarks(outcome).doubts and ours != theirs[name]:
            assert ours > theirs[name] and any(rule in notes for rule in RULES), (name, shown)


@pytest.mark.parametrize("seed", range(NOTEBOOKS))
def test_untidy_but_right_work_is_final(bench, seed):
    draw = random.Random(seed)
    notebook = copy.deepcopy(bench.template.filled_in(RIGHT))
    for edit in draw.choices(UNTIDY, k=draw.randint(2, 6)) + [add([STUCK])] * (seed % 20 == 0):
        edit(notebook["cells"], draw)
    notebook["cells"] += map(cell, draw.sample(TAKEN, 2))
    outcome = bench.grade(notebook)
    shown = "\n--\n".join(each["source"] for each in notebook["cells"])
    assert (set(scores(outcome).values()), remarks(outcome).doubts) == ({1}, {}), shown
