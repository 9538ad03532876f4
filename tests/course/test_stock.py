"""Stock nbgrader is the oracle for honest, undamaged work."""

import json
import re
import shutil
import sqlite3

import nbformat
import pytest
from nbgrader.api import Gradebook
from support import ASSIGNMENTS, STOCK, Classroom, cell, run, serving, snapshot

from logitlab.authoring.samples import Catalogue
from logitlab.commands.grade import grade
from logitlab.course.source import load_assignment


def grade_beside_stock(room, assignment, config=""):
    """Returns stock's scores. It works on a copy, and at the same time, since it often waits."""
    name, copy = assignment.name, Classroom(room.root.with_name("stock"))
    shutil.copytree(room.root, copy.root, ignore=shutil.ignore_patterns("gradebook.db"))
    (copy.root / "nbgrader_config.py").write_text(STOCK + config)
    for path in copy.root.glob(f"source/{name}/*.ipynb"):  # Only we take these out of a release.
        path.write_text(re.sub(r"<!-- (=|points:) .*? -->", "", path.read_text()))
    copy.run("nbgrader", "generate_assignment", name, "--force")
    assert snapshot(copy.root / "release" / name) == assignment.release
    command = "nbgrader", "autograde", name
    with serving(copy.root, *command, log=(log := copy.root / "log")) as stock:
        grade(room.course, name, jobs=1)
        assert stock.wait() == 0, log.read_text()
    return copy.auto_scores(name)


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_the_sample_class_scores_the_same(full_course, name):
    course = full_course.course
    assignment = load_assignment(course, name)
    samples = list(Catalogue(course.root, assignment).make_class(9, seed=0))
    for sample in (samples[3], samples[8]):  # One has mistakes, and one is unfinished.
        full_course.submit(sample.student, sample.files, name)
    stock_scores = grade_beside_stock(full_course, assignment)
    assert len(full_course.totals(name)) == 2
    partial = [s for s in full_course.auto_scores(name)["sample-004"].values() if s and s % 1]
    assert partial or name != "ps1"
    assert full_course.auto_scores(name) == stock_scores


def test_a_new_gradebook_is_the_one_that_nbgrader_makes(room, tmp_path):
    def layout(path):
        db = sqlite3.connect(path)
        theirs = "tbl_name != 'alembic_version' and tbl_name not like 'logitlab%'"
        rows = db.execute(f"select sql from sqlite_master where {theirs}")
        return set(rows), db.execute("select * from alembic_version").fetchall()

    assert room.standings() == {}
    Gradebook(f"sqlite:///{tmp_path / 'theirs.db'}").close()
    assert layout(room.root / "gradebook.db") == layout(tmp_path / "theirs.db")


AUTOTESTS = """import pandas as pd
### BEGIN SOLUTION
table = pd.DataFrame({"n": [1, 2]})
class Lamp:
    def __repr__(self): return "a lamp"
### END SOLUTION"""


@pytest.mark.parametrize("has_autotests", [False, True])
def test_nbgraders_quickstart_course_scores_the_same(tmp_path, has_autotests):
    run(tmp_path, "nbgrader", "quickstart", "course", *["--autotest"] * has_autotests)
    room = Classroom(tmp_path / "course")
    room.configure("from logitlab.course import plugins\nplugins.configure(c)")
    if has_autotests:
        notebook = nbformat.read(path := room.root / "source/ps1/problem1.ipynb", 4)
        notebook.cells += [cell(AUTOTESTS, "table", "answer")]
        notebook.cells += [cell("### AUTOTEST table; Lamp()", "table-test", "test", 1)]
        for each in notebook.cells:
            each.pop("id", None)
        path.write_text(json.dumps({**notebook, "nbformat_minor": 4}))
    room.run("logitlab", "build", "ps1")
    assignment = load_assignment(room.course, "ps1")
    careless = {
        "squares": "def squares(n):\n    return [i * i for i in range(1, n + 1)]",
        "sum_of_squares": "def sum_of_squares(n):\n    return sum(i * i for i in range(n + 1))",
    }
    for student, answers in {
        "key": lambda t: t.key,
        "blank": lambda t: {},
        "careless": lambda t: careless,
    }.items():
        files = {f"{t.name}.ipynb": t.filled_in(answers(t)) for t in assignment.templates}
        room.submit(student, files, "ps1")
    header = "c.IncludeHeaderFooter.header = 'source/header.ipynb'"
    stock_scores = grade_beside_stock(room, assignment, header)
    assert room.totals("ps1")["key"] > room.totals("ps1")["careless"] > 0
    assert room.auto_scores("ps1") == stock_scores
