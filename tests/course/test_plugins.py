"""nbgrader's commands leave what ours do. This also covers each internal that we lean on."""

import re
import shutil

import pytest
from nbgrader.apps.api import NbGraderAPI
from nbgrader.converters import Autograde
from support import RIGHT, Classroom, read_csv, serving, small_notebook, snapshot, wait_until

from logitlab.commands import nbgrader_steps
from logitlab.commands.build import build
from logitlab.commands.import_ import import_download
from logitlab.errors import LogitlabError


def buttons(room):
    """What the formgrader calls."""
    course = room.course
    return NbGraderAPI(course.directory, config=course.config)


def state(room):
    """All that a course holds, but for the ids of rows, which are random."""
    facts = {
        table: sorted(re.sub(r"id': '[0-9a-f]{32}", "", row) for row in rows)
        for table, rows in room.facts().items()
    }
    return facts, [snapshot(room.root / top) for top in ("release", "autograded", "feedback")]


def test_both_sets_of_commands_leave_the_same_state(room):
    room.hand_in("right", RIGHT | {"why": "Outliers."})
    room.hand_in("blank", {})
    room.submit("broken", {"work.ipynb": b"{"})
    (room.root / "submitted/right/a1/work.ipynb").rename(room.root / "submitted/right/a1/w.txt")
    other = Classroom(shutil.copytree(room.root, room.root.with_name("other")))
    build(room.course, "a1")
    room.grade()
    other.run("nbgrader", "generate_assignment", "a1")
    output = other.run("nbgrader", "autograde", "a1", expect=(1,))
    assert "a1 was not graded for broken" in output and "Traceback" not in output
    assert state(other) == state(room)
    assert other.exported()["blank"]["status"] == "graded"

    other.run("nbgrader", "db", "student", "add", "absent", "--last-name", "=A, B")
    other.run("nbgrader", "export")
    rows = {row["student_id"]: row for row in read_csv(other.root / "grades.csv")}
    scores = {student: row["score"] for student, row in rows.items()}
    assert scores == {"blank": "0.0", "right": "", "broken": "", "absent": ""}
    assert rows["absent"]["last_name"] == "'=A, B"


def test_generate_feedback_and_export_never_leave_a_stale_page(marked):
    assert marked.exported()["a"]["score"] == "11.5"
    marked.mark("a", "why", 0)
    assert buttons(marked).generate_feedback("a1", "a")["success"]
    assert marked.page_score("a") == 10
    marked.mark("a", "why", 1.5)
    assert float(marked.exported()["a"]["score"]) == marked.page_score("a") == 11.5


def test_forcing_a_cut_off_resubmission_keeps_the_earlier_result(marked):
    before = snapshot(marked.root / "autograded")
    marked.submit("a", {"work.ipynb": b'{"cells": ['})
    output = marked.run("nbgrader", "autograde", "a1", "--force", expect=(1,))
    assert "The grade of the earlier submission stays" in output and "Traceback" not in output
    assert (snapshot(marked.root / "autograded"), marked.totals()) == (before, {"a": 11.5})
    assert "cut off" in marked.page("a")


def test_generate_assignment_refuses_as_build_does(marked):
    before = state(marked)
    marked.write_source([each for each in small_notebook() if each.id != "why"])
    result = buttons(marked).generate_assignment("a1")
    assert not result["success"] and "1 mark and 1 comment on `why`" in result["log"]
    assert state(marked) == before


def test_they_share_one_lock(room, tmp_path):
    room.hand_in("a", {"double": "while True: pass"})
    with serving(room.root, "nbgrader", "autograde", "a1", log=tmp_path / "log") as command:
        wait_until((room.root / "gradebook.db").exists)
        with pytest.raises(LogitlabError, match="Another logitlab command, or one of nbgrader's"):
            room.grade()
        command.wait()
    with room.course.locked():
        api = buttons(room)
        for result in (api.autograde("a1", "a"), api.generate_feedback("a1")):
            assert not result["success"] and "Wait for it to finish" in result["log"]


def test_the_formgrader_lists_imported_work_with_no_invented_time(room, tmp_path):
    room.hand_in("a", RIGHT)
    import_download(
        room.course, "a1", (room.root / "submitted").rename(tmp_path / "submitted"), None
    )
    for is_graded in (False, True):
        (row,) = buttons(room).get_submissions("a1")
        assert (row["timestamp"], row["autograded"]) == (None, is_graded)
        room.grade()


def test_if_nbgrader_went_on_by_itself_no_student_code_would_run(room, tmp_path):
    room.hand_in("a", {"double": f"open({str(tmp_path / 'ran')!r}, 'w')"})
    build(room.course, "a1")
    course = room.course
    del course.config.Autograde["exporter_class"]
    course.directory.assignment_id = "a1"
    with pytest.raises(nbgrader_steps.NbGraderException):
        Autograde(coursedir=course.directory, config=course.config).start()
    assert not (tmp_path / "ran").exists()


def test_a_shared_course_is_written_for_its_group(room):
    room.configure("c.CourseDirectory.groupshared = True")
    room.hand_in("a", RIGHT)
    room.grade()
    for path in ("autograded/a", "feedback/a/a1/work.html", ".logitlab/lock"):
        assert (room.root / path).stat().st_mode & 0o060 == 0o060
