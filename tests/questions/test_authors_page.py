"""Follows docs/authors.md, using the page's own code."""

import html
import re

from support import ROOT, cell, filled_in

from logitlab.course.source import load_assignment

BLOCKS = re.findall(r"```\w+\n(.*?)\n```", (ROOT / "docs/authors.md").read_text(), re.DOTALL)


def test_the_page_leads_to_a_graded_question_with_its_hint(room):
    answer, visible, hidden, checks, commands, feedback = BLOCKS[:6]
    cells = [cell(answer, "median", "answer"), cell(visible, "median-visible", "test")]
    room.write_source([*cells, cell(hidden, "median-hidden", "test", 5)], "stats", "summary")
    (room.root / "checks").mkdir()
    (room.root / "checks/stats.py").write_text(checks)
    build, mutate = (room.run(*line.split(), expect=(0, 3)) for line in commands.split("\n"))
    assert "the key earns all 5 automatic points" in build
    assert re.search(r"\d\d of \d\d mutants lose points", mutate)

    assignment = load_assignment(room.course, "stats")
    unsorted = (
        "def median(v):\n"
        "    n = len(v)\n"
        "    return v[n // 2] if n % 2 else sum(v[n // 2 - 1 : n // 2 + 1]) / 2"
    )
    for student, source in {"right": "from statistics import median", "wrong": unsorted}.items():
        room.submit(student, {"summary.ipynb": filled_in(assignment, {"median": source})}, "stats")
    room.run("logitlab", "grade", "stats")
    assert room.totals("stats") == {"right": 5, "wrong": 2}
    page = html.unescape(room.page("wrong", "stats", "summary"))
    assert all(line in page for line in feedback.split("\n"))


def test_the_pandas_question_accepts_another_order_and_refuses_a_mean():
    exec(next(block for block in BLOCKS if "import pandas" in block), checks := {})
    question = checks["by_shop"]
    answers = (lambda t: t.groupby("shop").sum()[::-1], lambda t: t.groupby("shop").amount.mean())
    results = [question.attempt(answer, question.cases[0]) for answer in answers]
    assert [question.fault(result, question.expected[0]) for result in results] == [None, "values"]
