"""Only `build` changes an assignment's structure, and it never drops a mark unasked."""

import json
import os
import shutil
import sqlite3

import pytest
from support import RIGHT, Classroom, cell, hidden, small_notebook, snapshot

from logitlab.commands.build import build
from logitlab.commands.extend import extend
from logitlab.commands.import_ import import_download
from logitlab.commands.report import write_report
from logitlab.errors import LogitlabError
from logitlab.model.standing import Status

EXTRA = cell(hidden("assert double(-4) == -8"), "double-negative", "test", 1)


def renamed(old, new):
    cells = small_notebook()
    for each in cells:
        if each.id == old:
            each.metadata.nbgrader.grade_id = new
    return cells


def test_no_command_but_build_acts_on_a_renamed_notebook(marked, tmp_path):
    marked.configure('c.Logitlab.due = {"a1": "2027-03-01 12:00 UTC"}')
    marked.grade()
    before, source = marked.facts(), marked.root / "source/a1"
    (source / "work.ipynb").rename(source / "lab.ipynb")
    for command in (
        marked.grade,
        marked.exported,
        lambda: write_report(marked.course, "a1"),
        lambda: extend(marked.course, "a1", "a", "2 days"),
        lambda: import_download(marked.course, "a1", marked.root / "submitted", None),
    ):
        with pytest.raises(LogitlabError, match=r"(?s)work.ipynb is now named lab.*build a1"):
            command()
    (source / "lab.ipynb").rename(source / "work.ipynb")
    assert marked.facts() == before
    assert marked.exported()["a"]["score"] == "11.5"


@pytest.mark.parametrize("command", ["grade", "build"])
def test_a_new_id_and_a_broken_test_change_nothing(marked, command):
    before = marked.facts(), snapshot(marked.root / "release")
    cells = renamed("why", "reason")
    cells[-1].source = hidden("assert mean([1]) == 2")
    marked.write_source(cells)
    with pytest.raises(LogitlabError, match=r"(?i)nothing was"):
        marked.grade() if command == "grade" else build(marked.course, "a1")
    assert (marked.facts(), snapshot(marked.root / "release")) == before


def test_a_stray_copy_is_refused_by_name(full_course):
    source = full_course.root / "source/ps1"
    shutil.copy(source / "logistic_regression.ipynb", source / "logistic_regression-Copy1.ipynb")
    with pytest.raises(LogitlabError, match=r"regression-Copy1.ipynb looks like a stray copy"):
        build(full_course.course, "ps1")
    (source / "logistic_regression-Copy1.ipynb").rename(source / "draft.ipynb")
    with pytest.raises(LogitlabError, match=r"draft\.ipynb is new"):
        full_course.exported("ps1")


@pytest.mark.parametrize("has_gradebook", [True, False])
@pytest.mark.parametrize(
    ("cells", "difference"),
    [
        ([*small_notebook(), EXTRA], "`double-negative` is new"),
        (small_notebook()[:-1], "`mean-hidden` is gone"),
        (
            [*small_notebook()[:-1], cell("assert mean([1]) == 1", "mean-hidden", "test", 7)],
            "`mean-hidden` is now worth 7 points, not 6",
        ),
    ],
    ids=["added", "removed", "points"],
)
def test_grade_names_what_was_not_built(marked, cells, difference, has_gradebook):
    if not has_gradebook:  # As in a fresh clone, where only release/ says what was built.
        (marked.root / "gradebook.db").unlink()
        shutil.rmtree(marked.root / "autograded")
    marked.write_source(cells)
    with pytest.raises(LogitlabError, match=f"(?s){difference}.*`logitlab build a1`"):
        marked.grade()


def test_renames_and_additions_keep_marks_and_blame_no_student(marked):
    marked.write_source([*renamed("why", "reason"), EXTRA], name="lab")
    (marked.root / "source/a1/work.ipynb").unlink()
    output = marked.run("logitlab", "build", "a1")
    assert "`why` is now named reason" in output and "backed up to .logitlab/backups/" in output
    standing = marked.grade().standings["a"]
    assert (standing.status, standing.score) == (Status.GRADED, 12.5)
    assert "Say how." in marked.page("a", notebook="lab")
    assert marked.page("a") == marked.page("a", notebook="lab")  # It was handed in under that name.


def test_a_question_that_replaces_another_takes_its_marks_only_by_force(marked):
    cells = small_notebook()
    cells[5].source = "What is a mode?"
    cells[6].source, cells[6].metadata.nbgrader.grade_id = "The commonest value.", "mode"
    marked.write_source(cells)
    before = marked.facts()
    refusal = r"(?s)1 mark and 1 comment on `why` in work.ipynb.*a1 --discard-marks"
    with pytest.raises(LogitlabError, match=refusal):
        build(marked.course, "a1")
    assert marked.facts() == before
    output = marked.run("logitlab", "build", "a1", "--discard-marks")
    (backup,) = marked.root.glob(".logitlab/backups/*before-building.db")
    assert backup.name in output and "discarded 1 mark and 1 comment" in output
    assert ("Say how.",) in sqlite3.connect(backup).execute("select manual_comment from comment")
    assert marked.grade().standings["a"].status is Status.WAITING


def test_a_mark_above_the_new_points_is_not_final(marked):
    cells = small_notebook()
    cells[6].metadata.nbgrader.points = 1
    marked.write_source(cells)
    build(marked.course, "a1")
    standing = marked.grade().standings["a"]
    assert standing.status is Status.WAITING
    assert standing.flags == ["`why` is marked 1.5, but it is worth 1 points."]


def test_a_notebook_added_after_the_work_came_in_is_no_final_zero(marked):
    answer = cell("### BEGIN SOLUTION\nsize = 3\n### END SOLUTION", "size", "answer")
    marked.write_source([answer, cell("assert size == 3", "size-test", "test", 5)], name="more")
    build(marked.course, "a1")
    assert marked.grade().standings["a"].status is Status.WAITING


@pytest.mark.parametrize("name", ["lab+c", "lab [b]"])
def test_odd_names_work(tmp_path, name):
    room = Classroom.create(tmp_path / "course")
    room.hand_in("a", RIGHT)
    for folder in ("source/a1", "submitted/a/a1"):
        (room.root / folder).rename((room.root / folder).with_name(name))
    build(room.course, name)
    room.run("logitlab", "grade", name)
    assert room.exported(name)["a"]["score"] == "10"


def test_a_raw_solution_cell_is_refused(room):
    cells = small_notebook()
    cells[6].cell_type = "raw"
    room.write_source(cells)
    with pytest.raises(LogitlabError, match="`why` is a raw cell"):
        build(room.course, "a1")


@pytest.mark.parametrize("is_alone", [True, False])
def test_a_json_config_is_read(room, is_alone):
    (room.root / "nbgrader_config.json").write_text(json.dumps({"Logitlab": {"memory_mb": 77}}))
    if is_alone:
        (room.root / "nbgrader_config.py").unlink()
    assert room.course.limits().memory_mb == 77


def test_assignments_are_found_where_normpath_cuts_at_a_nul(room, monkeypatch):
    whole = os.path.normpath
    monkeypatch.setattr(os.path, "normpath", lambda path: whole(str(path).partition("\0")[0]))
    assert room.course.assignments() == ["a1"]


def test_an_id_cannot_pass_to_another_cell_once_work_is_in(marked):
    cells = renamed("why", "second")
    cells[5:5] = [cell("What is a mode?", "ask", kind="markdown")]
    cells[6:6] = [cell("The commonest value.", "why", "written", 2, "markdown")]
    cells[6].id = "new"
    marked.write_source(cells)
    for command in (marked.grade, lambda: build(marked.course, "a1", discard_marks=True)):
        with pytest.raises(LogitlabError, match="the cell that was `why` is now `second`"):
            command()


def test_work_from_before_a_renumbering_is_placed_by_jupyters_ids(room):
    old = build(room.course, "a1").assignment.templates[0]
    cells = small_notebook()
    cells[2].metadata.nbgrader.grade_id, cells[4].metadata.nbgrader.grade_id = "mean", "double"
    room.write_source(cells)
    build(room.course, "a1")
    room.submit("a", old.filled_in(RIGHT))
    standing = room.grade().standings["a"]
    assert (standing.status, standing.score) == (Status.GRADED, 10)


def test_the_student_version_cannot_stand_in_for_the_source(marked):
    shutil.copy(marked.root / "release/a1/work.ipynb", marked.root / "source/a1")
    with pytest.raises(LogitlabError, match="is a student's version"):
        marked.grade()
    marked.write_source([*small_notebook()[:-1], cell("assert mean", "mean-hidden", "test", 6)])
    with pytest.raises(LogitlabError, match="`mean-hidden` has lost its hidden tests"):
        marked.grade()


def test_a_question_that_a_student_never_had_is_no_final_zero(marked):
    answer = cell("### BEGIN SOLUTION\nsize = 3\n### END SOLUTION", "size", "answer")
    written = cell("Because.", "how", "written", 3, "markdown")
    marked.write_source(
        [*small_notebook(), answer, cell("assert size == 3", "t", "test", 5), written]
    )
    build(marked.course, "a1")
    assert [name for name, mark in marked.grade().standings["a"].cells() if mark.doubt] in (
        ["t", "how"],
        ["how", "t"],
    )


def test_a_renamed_assignment_is_told_where_its_marks_are(marked):
    (marked.root / "source/a1").rename(marked.root / "source/a2")
    assert "marks for the same notebooks under a1" in build(marked.course, "a2").changes[-1]
