"""Stock nbgrader is the oracle for honest, undamaged work."""

import shutil
import sqlite3

import nbformat
import pytest
from nbgrader.api import Gradebook
from support import ASSIGNMENTS, ROOT, STOCK, Classroom, run, snapshot

from logitlab.authoring.samples import Catalogue
from logitlab.commands.grade import grade
from logitlab.course.source import load_assignment


def stock_scores(room, name):
    copy = Classroom(room.root.with_name("stock"))
    shutil.copytree(
        room.root, copy.root, ignore=shutil.ignore_patterns("gradebook.db", "autograded")
    )
    (copy.root / "nbgrader_config.py").write_text(STOCK)
    copy.run("nbgrader", "generate_assignment", name, "--force")
    assert snapshot(copy.root / "release" / name) == load_assignment(room.course, name).release
    copy.run("nbgrader", "autograde", name)
    return copy.auto_scores(name)


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_the_sample_class_scores_the_same(full_course, name):
    course = full_course.course
    samples = list(Catalogue(course.root, load_assignment(course, name)).make_class(9, seed=0))
    for sample in (samples[3], samples[8]):  # One has mistakes, and one is unfinished.
        full_course.submit(sample.student, sample.files, name)
    grade(course, name, jobs=1)
    assert len(full_course.totals(name)) == 2
    assert full_course.auto_scores(name) == stock_scores(full_course, name)


def test_a_new_gradebook_is_the_one_that_nbgrader_makes(room, tmp_path):
    def layout(path):
        db = sqlite3.connect(path)
        theirs = "tbl_name != 'alembic_version' and tbl_name not like 'logitlab%'"
        rows = db.execute(f"select sql from sqlite_master where {theirs}")
        return set(rows), db.execute("select * from alembic_version").fetchall()

    assert room.standings() == {}
    Gradebook(f"sqlite:///{tmp_path / 'theirs.db'}").close()
    assert layout(room.root / "gradebook.db") == layout(tmp_path / "theirs.db")


def test_nbgraders_quickstart_course_scores_the_same(tmp_path):
    run(tmp_path, "nbgrader", "quickstart", "course")
    room = Classroom(tmp_path / "course")
    shutil.copy(ROOT / "nbgrader_config.py", room.root)
    (room.root / "gradebook.db").unlink(missing_ok=True)
    path = room.root / "source/ps1/problem1.ipynb"
    notebook = nbformat.read(path, 4)
    (altering,) = [cell for cell in notebook.cells if "del squares" in cell.source]
    altering.metadata.tags = ["run-in-student-process"]
    nbformat.write(notebook, path)
    templates = load_assignment(room.course, "ps1").templates
    careless = {
        "squares": "def squares(n):\n    return [i * i for i in range(1, n + 1)]",
        "sum_of_squares": "def sum_of_squares(n):\n    return sum(i * i for i in range(n + 1))",
    }
    for student, answers in {
        "key": lambda t: t.key,
        "blank": lambda t: {},
        "careless": lambda t: careless,
    }.items():
        room.submit(student, {f"{t.name}.ipynb": t.filled_in(answers(t)) for t in templates}, "ps1")
    grade(room.course, "ps1", jobs=1)
    assert room.totals("ps1")["key"] > room.totals("ps1")["careless"] > 0
    assert room.auto_scores("ps1") == stock_scores(room, "ps1")
