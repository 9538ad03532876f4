"""A submission has one time budget, and code that is stopped costs only itself."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import Classroom, cell, hidden, remarks, scores, solution

from logitlab.commands.build import build
from logitlab.grading.budget import TimeBudget

STUCK = "def f(n):\n    while True:\n        pass"
BURN = """import time
def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass
"""


def notebook(given="", tests=1):
    cells = [cell(BURN, "setup"), cell(solution("f(n)", "return n"), "f", "answer")]
    cells += [cell(solution("g()", "return 1"), "g", "answer"), cell(given, "shown")]
    cells += [cell(hidden(f"assert f({n}) == {n}"), f"f-{n}", "test", 1) for n in range(tests)]
    return [*cells, cell(hidden("assert g() == 1"), "g-hidden", "test", 1)]


def test_a_stuck_scratch_cell_takes_no_time_from_a_given_one(tmp_path, bench_for):
    cells = notebook("burn(0.8)\nfitted = f(1)")
    cells[-2].source = hidden("assert fitted == 1")
    bench = bench_for(Classroom.create(tmp_path, cells, "c.Logitlab.cpu_seconds = 2"))
    submitted = bench.template.filled_in(bench.template.key)
    submitted["cells"].insert(2, cell("while True:\n    f(1)"))
    outcome = bench.grade(submitted)
    assert (scores(outcome), remarks(outcome).doubts) == ({"f-0": 1, "g-hidden": 1}, {})


def test_a_given_cell_keeps_what_it_did_before_it_was_stopped(tmp_path, bench_for):
    bench = bench_for(Classroom.create(tmp_path, notebook("one = 1\nbest = f(1)")))
    outcome = bench.answer({"f": STUCK, "g": "def g():\n    return one"})
    assert (scores(outcome), remarks(outcome).doubts) == ({"f-0": 0, "g-hidden": 1}, {})
    outcome = bench.answer({"f": STUCK, "g": "def g():\n    return best"})
    assert "a given cell had to be stopped" in remarks(outcome).doubts["g-hidden"]


def test_grade_names_the_limit_that_cost_points_and_its_setting(tmp_path):
    room = Classroom.create(tmp_path, notebook())
    build(room.course, "a1")
    room.hand_in("a", {"f": "def f(n):\n    burn(3)\n    return n"})
    said = " ".join(room.run("logitlab", "grade", "a1").split())
    assert "a: `f-0` ran past the time for one cell (c.Logitlab.cpu_seconds" in said


def test_one_stuck_function_cannot_use_up_the_time(tmp_path, bench_for):
    cells = notebook(tests=7)
    cells[-1].source = hidden("burn(0.2)\nassert g() == 1")
    outcome = bench_for(Classroom.create(tmp_path, cells, "c.Logitlab.total_seconds = 6")).answer(
        {"f": STUCK}
    )
    assert [name for name, score in scores(outcome).items() if score] == ["g-hidden"]
    assert (
        "f-6" in remarks(outcome).doubts
        and not {"f-0", "g-hidden"} & remarks(outcome).doubts.keys()
    )


@pytest.mark.parametrize(
    ("answer", "later", "reason"),
    [
        ("burn(1.2)\ndef f(n):\n    return 7", ["f = lambda n: n"], "could not be finished"),
        ("def f(n):\n    burn(1.2)\n    return n", [], "passed fairly could not be finished"),
    ],
    ids=["alternative", "control"],
)
def test_a_later_run_shares_the_budget_and_is_held_if_it_cannot_finish(
    tmp_path, bench_for, answer, later, reason
):
    limits = "c.Logitlab.cpu_seconds = 2\nc.Logitlab.total_seconds = 3"
    outcome = bench_for(Classroom.create(tmp_path, notebook(), limits)).answer({"f": answer}, later)
    assert (scores(outcome)["f-0"], reason in remarks(outcome).doubts["f-0"]) == (1, True)


def test_work_that_is_stopped_too_often_is_held(small):
    outcome = small.answer({}, [f"__import__('os')._exit({n})" for n in range(1, 104)])
    assert remarks(outcome).doubts.keys() == {"double-hidden", "mean-hidden"}


@given(st.integers(1, 50), st.floats(1, 300))
def test_a_stuck_answer_leaves_the_others_a_fair_share(tests, limit):
    budget = TimeBudget(600)
    for _ in range(tests):
        seconds = min(limit, budget.share({"stuck"}))
        budget.left -= seconds
        budget.note_stop({"stuck"}, seconds)
    assert budget.share({"other"}) >= 600 / 8
