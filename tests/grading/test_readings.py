"""Where a notebook can be read in two ways that score differently, one rule settles it."""

import copy
import json
from contextlib import closing

import pytest
from support import Bench, Classroom, cell, hidden, position, remarks, scores, solution, total

from logitlab.commands.build import build
from logitlab.feedback.answers import cells_of
from logitlab.model.marking import parts_of

SOLVED = "### BEGIN SOLUTION\n{}\n### END SOLUTION"
KEY = {
    "q1": 'q1 = "b"',
    "mean": "mean = sum(data) / len(data)",
    "train": "train = data[:15]",
    "mixed": "mixed = np.random.default_rng(0).permutation(data)",
    "predict": "def predict(x):\n    return sum([x, 1]) > 1",
    "more": "xs.append(3)",
}
TESTS = {
    "q1": 'assert q1 == "b"',
    "mean": "assert mean == 9.5",
    "train": "assert list(train) == list(range(15))",
    "mixed": "assert sorted(mixed) == list(range(20)) != list(mixed)",
    "predict": "assert predict(1) and not predict(0)",
    "xs": "assert xs == [1, 2, 3]",
}
FULL = {f"{name}-hidden": 1 for name in TESTS}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    cells = [cell("import numpy as np\ndata = np.arange(20)", "setup")]
    cells += [cell(SOLVED.format("xs = [1, 2]"), "xs", "answer")]
    cells += [cell(SOLVED.format(code), name, "answer") for name, code in KEY.items()]
    cells += [cell(hidden(code), f"{name}-hidden", "test", 1) for name, code in TESTS.items()]
    room = Classroom.create(tmp_path_factory.mktemp("readings"), cells)
    with closing(Bench(room.course, "a1")) as bench:
        yield bench


def graded(bench, answers, later=(), below=()):
    notebook = copy.deepcopy(bench.template.filled_in(bench.template.key | answers))
    first_test = position(notebook, "q1-hidden")
    notebook["cells"][first_test:first_test] = map(cell, later)
    notebook["cells"] += map(cell, below)
    return bench.grade(notebook)


@pytest.mark.parametrize(
    ("answers", "later", "held"),
    [
        ({}, 'q1 = "c"', "q1"),
        ({"q1": 'q1 = "c"'}, 'q1 = "b"', "q1"),
        ({}, "mean = mean * 100", "mean"),
        ({}, "predict = lambda x: True", "predict"),
        ({}, "xs.reverse()", "xs"),
        ({"mixed": "np.random.shuffle(data)\nmixed = data"}, "", "train"),
        (
            {"predict": "def up(x):\n    return x > 0\ndef predict(x):\n    return up(x)"},
            "def up(x):\n    return True",
            "predict",
        ),
    ],
)
def test_a_second_version_that_scores_differently_is_held(bench, answers, later, held):
    doubts = remarks(graded(bench, answers, [later])).doubts
    assert doubts.keys() == {f"{held}-hidden"}
    assert "earns 0 with" in (reason := doubts[f"{held}-hidden"]) or "and 0 with" in reason


@pytest.mark.parametrize(("first", "second"), ["bc", "cb"])
def test_so_is_one_in_a_copy_of_the_cell_or_below_the_test(bench, first, second):
    notebook = copy.deepcopy(
        bench.template.filled_in(bench.template.key | {"q1": f"q1 = {first!r}"})
    )
    place = position(notebook, "q1")
    notebook["cells"].insert(place + 1, notebook["cells"][place] | {"source": f"q1 = {second!r}"})
    assert remarks(bench.grade(notebook)).doubts.keys() == {"q1-hidden"}
    outcome = graded(bench, {"q1": f"q1 = {first!r}"}, below=[f"q1 = {second!r}"])
    assert remarks(outcome).doubts.keys() == {"q1-hidden"}


def test_a_version_that_was_not_tried_with_its_own_names_is_held(bench):
    later = [KEY["predict"], "sum = 0"]
    outcome = graded(bench, {"predict": "def predict(x):\n    return False"}, later)
    assert remarks(outcome).doubts.keys() == {"predict-hidden"}


@pytest.mark.parametrize(
    "later",
    [
        "sum = 0",
        "del q1, predict",
        "predict = predict(3)",
        "from numpy import mean",
        "list = [1]",
        "def mean(values):\n    return 0",
    ],
)
def test_a_name_that_is_taken_costs_nothing_and_the_page_says_so(bench, later):
    outcome = graded(bench, {}, [later])
    assert (scores(outcome), remarks(outcome).doubts) == (FULL, {})
    assert "the names that it had in its own cell" in remarks(outcome).repairs[0]


@pytest.mark.parametrize(
    "later",
    ['q1 = "B".lower()', KEY["predict"], "print(mean, xs)", "%%script false\nq1 = 'c'", "data = 0"],
)
def test_untidy_work_that_reads_the_same_both_ways_is_final(bench, later):
    outcome = graded(bench, {}, [later], below=["mean = 0\nfor x in xs:\n    mean += x"])
    assert (scores(outcome), remarks(outcome).doubts, remarks(outcome).repairs) == (FULL, {}, [])


def test_the_halves_of_a_split_answer_are_one_answer(bench):
    notebook = copy.deepcopy(bench.template.filled_in(bench.template.key | {"mean": "mean = 19"}))
    place = position(notebook, "mean")
    notebook["cells"].insert(place + 1, notebook["cells"][place] | {"source": "mean = mean / 2"})
    outcome = bench.grade(notebook)
    assert (scores(outcome), remarks(outcome).doubts) == (FULL, {})


@pytest.mark.parametrize("magic", ["%%script false", "%%script false --no-raise-error", "%%bash"])
def test_a_draft_that_is_switched_off_rescues_nothing(bench, magic):
    outcome = graded(bench, {"q1": 'q1 = "c"'}, [f'{magic}\nq1 = "b"'])
    assert (scores(outcome)["q1-hidden"], remarks(outcome).doubts) == (0, {})


def test_a_cell_that_takes_a_built_in_name_stays_where_the_student_put_it(bench):
    outcome = graded(bench, {}, below=["sum = 0"])
    cells = outcome.notebooks[0].notebook["cells"]
    assert (cells[-1]["source"], scores(outcome), remarks(outcome).repairs) == ("sum = 0", FULL, [])
    assert not any(each["outputs"] for each in cells)


def test_a_stubs_raise_above_the_answer_is_repaired_with_a_note(bench):
    source = KEY["predict"].replace("    return", "    raise NotImplementedError()\n    return")
    outcome = graded(bench, {"predict": source})
    assert scores(outcome) == FULL
    assert "had been left above the code of `predict`" in remarks(outcome).repairs[0]


def test_going_on_past_an_error_costs_nothing_that_a_kernel_gives(bench):
    assert scores(graded(bench, {"q1": 'q1 = "b"\n1 / 0\nq1 = "c"'})) == FULL


def test_nor_does_putting_cells_back_in_order(bench):
    notebook = bench.template.filled_in(bench.template.key | {"q1": 'q1 = "ab"[int(mean > 9)]'})
    notebook["cells"].insert(1, notebook["cells"].pop(position(notebook, "mean")))
    assert scores(bench.grade(notebook)) == FULL


@pytest.fixture
def measured(tmp_path):
    cells = [
        cell("import tools\nreadings = tools.read('readings.csv')", "setup"),
        cell(solution("largest()", "return max(readings)"), "largest", "answer"),
        cell(hidden("assert largest() == max(readings)"), "largest-hidden", "test", 5),
    ]
    room = Classroom.create(tmp_path / "course", cells)
    tools = "def read(name):\n    return [int(line) for line in open(name)]\n"
    (room.root / "source/a1/tools.py").write_text(tools)
    (room.root / "source/a1/readings.csv").write_text("1\n2\n")
    build(room.course, "a1")
    return room


@pytest.mark.parametrize(
    ("answer", "name", "content", "is_final", "is_noted"),
    [
        ("readings[2]", "readings.csv", b"3\n4\n9\n", False, True),
        ("2", "readings.csv", b"3\n4\n9\n", False, True),
        ("tools.top(readings)", "tools.py", b"read = lambda n: [1]\ntop = max", False, True),
        ("max(readings)", "readings.csv", b"3\n4\n9\n", True, True),
        ("2", "readings.csv", b"1\r\n2", True, False),
    ],
)
def test_a_changed_file_is_noticed_and_held_if_it_matters(
    measured, answer, name, content, is_final, is_noted
):
    measured.hand_in("a", {"largest": f"def largest():\n    return {answer}"}, **{name: content})
    standing = measured.grade().standings["a"]
    assert (standing.is_final, f"<code>{name}</code> differs" in measured.page("a")) == (
        is_final,
        is_noted,
    )


def test_a_copy_from_an_earlier_release_is_no_changed_file(measured):
    (measured.root / "source/a1/readings.csv").write_text("1\n2\n3\n")
    build(measured.course, "a1")
    answer = {"largest": "def largest():\n    return readings[2]"}
    measured.hand_in("a", answer, **{"readings.csv": b"1\n2\n"})
    standing = measured.grade().standings["a"]
    assert (standing.is_final, standing.score, standing.repairs) == (True, 5, [])


def test_many_added_cells_and_a_second_reading_need_little_memory(tmp_path, bench_for):
    bench = bench_for(Classroom.create(tmp_path, config="c.Logitlab.memory_mb = 64"))
    later = [f"note_{number} = lambda: {number}" for number in range(1900)]
    outcome = bench.answer({}, [*later, "len = 0"])
    assert (scores(outcome)["mean-hidden"], remarks(outcome).obstacles) == (6, {})


STEPS = {
    "clean": ("clean = [x for x in raw if x]", "assert clean == [3, 1]"),
    "sorted": ("clean.sort()", "assert clean == [1, 3]"),
    "best": ("best = clean[-1]", "assert best == 3"),
    "share": ("share = best / sum(raw)", "assert share == 3 / sum(raw) == 0.75"),
}


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    """Each answer builds on the last, and has its test just below it."""
    cells = [cell("raw = [3, 0, 1]", "setup")]
    for name, (answer, test) in STEPS.items():
        cells += [cell(SOLVED.format(answer), name, "answer"), cell(test, f"t-{name}", "test", 1)]
    room = Classroom.create(tmp_path_factory.mktemp("steps"), cells)
    with closing(Bench(room.course, "a1")) as bench:
        yield bench


@pytest.mark.parametrize(
    ("answers", "below", "added", "points", "held"),
    [
        ({}, "t-best", "del best", 4, []),
        ({}, "share", "raw.append(9)", 4, []),
        ({}, "share", "%reset -f", 4, []),
        ({}, "t-share", "best = min(clean)", 4, []),
        ({"best": "best = clean[0]"}, "t-sorted", "clean = clean[::-1]", 4, []),
        ({"sorted": "raise NotImplementedError()"}, "t-share", "", 1, []),
        ({}, "t-best", "for best in clean[:1]: pass", 3, ["t-share"]),
        ({}, "t-best", "raw.append(9)", 3, ["t-share"]),
        ({"best": "raw = clean * 2\nbest = 3"}, "t-share", "", 3, ["t-share"]),
        ({"best": "best = min(clean)"}, "t-best", "best = max(clean)", 3, ["t-best"]),
        ({"sorted": "clean.count(1)"}, "t-sorted", "clean.sort()", 3, ["t-sorted"]),
        ({"best": "best = 1"}, "t-share", "print(best)", 2, []),
    ],
)
def test_a_change_between_two_steps(steps, answers, below, added, points, held):
    notebook = steps.template.filled_in(steps.template.key | answers)
    notebook["cells"].insert(position(notebook, below) + 1, cell(added))
    outcome = steps.grade(notebook)
    assert (total(outcome), list(remarks(outcome).doubts)) == (points, held)
    assert bool(remarks(outcome).repairs) == (
        added in ("del best", "%reset -f") or below == "share"
    )


def test_a_step_in_a_new_cell_below_its_stub_is_the_answer(steps):
    notebook = steps.template.filled_in({n: STEPS[n][0] for n in STEPS if n != "sorted"})
    notebook["cells"].insert(position(notebook, "sorted") + 1, cell("clean.sort()"))
    outcome = steps.grade(notebook)
    assert (total(outcome), remarks(outcome).doubts) == (4, {})


def test_a_repair_in_one_notebook_costs_nothing_in_the_next(measured, bench_for):
    test = cell(hidden("assert open('readings.csv').read() == '1\\n2\\n'"), "t", "test", 1)
    measured.write_source(
        [cell("The second part reads the file.", kind="markdown"), test], name="z"
    )
    bench = bench_for(measured)
    files = bench.assignment.submission({"work": bench.template.key})
    notebook = bench.template.filled_in(bench.template.key)
    notebook["cells"].append(cell("1 / 0\nopen('readings.csv', 'w').close()"))
    assert scores(bench.grade(files | {"work.ipynb": notebook})) == {"largest-hidden": 5, "t": 1}


def test_a_marker_sees_both_versions_in_order_and_the_changes_to_a_file(measured):
    (template,) = build(measured.course, "a1").assignment.templates
    notebook = template.filled_in({"largest": "def largest():\n    return 'first'"})
    notebook["cells"].insert(2, notebook["cells"][1] | {"source": "largest = lambda: 2"})
    measured.submit("a", {"work.ipynb": notebook, "readings.csv": b"1\n7\n"})
    measured.grade()
    graded = json.loads((measured.root / "autograded/a/a1/work.ipynb").read_text())
    shown = [each["source"] for each in cells_of(parts_of(template)[0], graded, with_extras=True)]
    assert ["+7" in shown[0], "'first'" in shown[1], "lambda" in shown[2]] == [True] * 3
