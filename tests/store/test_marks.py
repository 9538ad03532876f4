"""A mark belongs to one answer, and outlives the accidents that happen to a course's files."""

import shutil
import sqlite3

import pytest
from nbgrader.api import MissingEntry
from support import RIGHT, STOCK, Classroom, snapshot

from logitlab.errors import LogitlabError
from logitlab.model.standing import Status

FIRST, SECOND = (RIGHT | {"why": text} for text in ("Outliers.", "No idea."))


def test_a_changed_answer_is_reopened_even_without_our_folder(marked):
    shutil.rmtree(marked.root / ".logitlab")
    marked.hand_in("a", SECOND)
    standing = marked.grade().standings["a"]
    assert standing.status is Status.WAITING
    assert standing.reopened == ["`why` has changed since it was marked 1.5."]
    assert marked.page_score("a") == marked.totals()["a"] == standing.score == 10
    assert "Say how." not in marked.page("a")
    with marked.api() as book:
        assert (
            "1.5 and the comment: Say how." in book.find_comment("why", "work", "a1", "a").comment
        )


def test_each_answer_gets_its_own_mark_back(marked):
    marked.hand_in("a", SECOND)
    marked.grade()
    marked.mark("a", "why", 0.5, "Try.")
    for answers, score, comment in ((FIRST, 11.5, "Say how."), (SECOND, 10.5, "Try.")):
        marked.hand_in("a", answers)
        standing = marked.grade().standings["a"]
        assert (standing.status, standing.score) == (Status.GRADED, score)
        assert standing.comments == {"work": {"why": comment}}


def test_the_formgrader_cannot_mark_an_answer_that_it_has_not_shown(marked):
    marked.mark("a", "double-hidden", 3)
    with marked.api() as book:
        on_screen = book.find_grade("why", "work", "a1", "a").id
    marked.hand_in("a", SECOND | {"double": "def double(x):\n    return x + x"})
    marked.grade()
    with marked.api() as book, pytest.raises(MissingEntry):
        book.find_grade_by_id(on_screen)
    for cell in ("why", "double-hidden"):  # What it saves when the cursor only passes by.
        marked.mark("a", cell, None)
    assert len(marked.standings()["a"].reopened) == 2


def test_marks_from_stock_nbgrader_are_tied_to_the_answers_that_it_graded(room):
    ours = (room.root / "nbgrader_config.py").read_text()
    (room.root / "nbgrader_config.py").write_text(STOCK)
    for student in "ab":
        room.hand_in(student, FIRST)
    room.run("nbgrader", "generate_assignment", "a1")
    room.run("nbgrader", "autograde", "a1")
    for student in "ab":
        room.mark(student, "why", 2)
    (room.root / "nbgrader_config.py").write_text(ours)
    room.hand_in("b", SECOND)
    assert [s.status for s in room.grade().standings.values()] == [Status.GRADED, Status.WAITING]


@pytest.mark.parametrize("is_remade", [False, True])
def test_a_lost_gradebook_is_refused_and_its_backup_restores_it(marked, is_remade):
    marked.exported()
    (marked.root / "gradebook.db").unlink()
    if is_remade:  # As opening the formgrader would.
        marked.api().close()
    pages = snapshot(marked.root / "feedback")
    (backup,) = marked.root.glob(".logitlab/backups/*marking*.db")
    with pytest.raises(LogitlabError, match=f"(?s)gradebook.db is missing.*{backup.name}"):
        marked.grade()
    assert snapshot(marked.root / "feedback") == pages
    shutil.copy(backup, marked.root / "gradebook.db")
    assert marked.exported()["a"]["score"] == "11.5"


def test_backups_follow_marking_and_do_not_pile_up(marked):
    for step in range(13):
        marked.mark("a", "why", step / 8)
        marked.standings()
        marked.standings()
    assert len(list(marked.root.glob(".logitlab/backups/*"))) == 10


@pytest.mark.parametrize("name", ["ML%20101", "what? C#"])
def test_a_course_can_be_moved_to_any_folder(marked, name):
    room = Classroom(marked.root.rename(marked.root.with_name(name)))
    assert room.exported()["a"]["score"] == "11.5"
    assert "a (None, None)" in room.run("nbgrader", "db", "student", "list")
    assert [path.name for path in room.root.parent.iterdir()] == [name]


@pytest.mark.parametrize("content", [b'{"cells": [{"cell_ty', b"", b"[]"])
def test_a_damaged_graded_notebook_is_graded_again(marked, content):
    (marked.root / "autograded/a/a1/work.ipynb").write_bytes(content)
    assert marked.exported()["a"]["status"] == "not graded"
    batch = marked.grade()
    assert (batch.graded, batch.standings["a"].score) == (["a"], 11.5)
    assert "def double" not in content.decode() and "Outliers." in marked.page("a")


def test_no_name_among_a_students_files_stops_the_batch(room):
    awkward = {".work.ipynb.part/x": b"", "notes": b"", ".notes.part/x": b"", "n" * 255: b""}
    room.hand_in("a", RIGHT, **awkward, **{"bad\udcff.ipynb": b"\0"})
    room.hand_in("b", RIGHT)
    assert [standing.score for standing in room.grade().standings.values()] == [10, 10]


def test_a_newer_gradebook_is_refused(marked):
    with sqlite3.connect(marked.root / "gradebook.db") as db:
        db.execute("update logitlab_format set format = 99")
    with pytest.raises(LogitlabError, match="from a newer logitlab"):
        marked.standings()


def test_a_formgrader_that_stays_open_sees_what_was_regraded(marked):
    with marked.api() as formgraders:
        sheet = formgraders.find_submission_notebook("work", "a1", "a")
        shown = list(sheet.grades)
        marked.hand_in("a", SECOND)
        marked.grade()
        again = formgraders.find_submission_notebook_by_id(sheet.id)
        assert [formgraders.find_grade_by_id(g.id).manual_score for g in again.grades] == [
            None
        ] * len(shown)


def test_grade_says_which_scores_it_changed(marked):
    marked.hand_in("a", FIRST | {"double": "double = abs"})
    assert "a: 11.5 → 7.5" in marked.run("logitlab", "grade", "a1")
