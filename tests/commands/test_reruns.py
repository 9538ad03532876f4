"""The instructor's side: resubmissions, changed tests, interruptions and a full disk."""

import multiprocessing
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import time

import pytest
from support import (
    RIGHT,
    SCRIPTS,
    Classroom,
    cell,
    filled_in,
    hidden,
    position,
    small_notebook,
    snapshot,
    wait_until,
)

from logitlab.commands.build import build
from logitlab.commands.grade import grade
from logitlab.course.source import load_assignment
from logitlab.errors import LogitlabError
from logitlab.model.standing import Status
from logitlab.workers import launcher
from logitlab.workers.local import Worker

WRONG = RIGHT | {"double": "def double(x):\n    return x"}


def test_only_what_changed_is_graded_again(room):
    room.hand_in("a", WRONG)
    room.hand_in("b", RIGHT)
    assert room.grade().graded == ["a", "b"]
    os.utime(room.root / "submitted/b/a1/work.ipynb", (0, 0))
    assert room.grade().graded == []
    room.hand_in("a", RIGHT)
    assert (room.grade().graded, room.totals()) == (["a"], {"a": 10, "b": 10})
    (room.root / "source/a1/table.csv").write_text("1,2")
    assert room.grade().graded == ["a", "b"]
    (room.root / "autograded/b/a1/work.ipynb").unlink()
    assert room.grade().graded == ["b"]


@pytest.mark.parametrize("create", [Classroom.create, Classroom.with_questions])
def test_work_that_lacks_a_library_is_tried_again_until_it_is_settled(tmp_path, create):
    room = create(tmp_path / "course")
    (library := tmp_path / "library").mkdir()
    room.configure(f"c.Logitlab.readable = [{str(library)!r}]")
    head = f"import sys\nsys.path.append({str(library)!r})\nimport twice\n"
    for student in "ab":
        room.hand_in(student, RIGHT | {"double": f"{head}def double(x):\n    return twice.of(x)"})
    room.hand_in("c", WRONG)
    assert room.grade().standings["a"].status is Status.WAITING
    assert "– / 4" in room.page("a") and "0 of 4 points so far" in room.page("a")
    room.mark("b", "double-hidden", 3)
    (library / "twice.py").write_text("def of(x): return 2 * x")
    assert (room.grade().graded, room.totals()) == (["a"], {"a": 10, "b": 9, "c": 6})
    assert room.grade().graded == []


def test_several_students_may_be_named(room):
    for student in "abc":
        room.hand_in(student, RIGHT)
    room.run("logitlab", "grade", "a1", "--student", "a", "--student", "c")
    assert room.totals() == {"a": 10, "c": 10}


def test_a_worse_resubmission_counts_and_an_empty_one_does_not(room):
    room.hand_in("worse", RIGHT)
    room.hand_in("empty", RIGHT)
    room.grade()
    notebook = filled_in(load_assignment(room.course, "a1"), WRONG)
    del notebook["cells"][position(notebook, "double-hidden")]
    room.submit("worse", notebook)
    room.submit("empty", {"work.ipynb": b""})
    output = room.run("logitlab", "grade", "a1", expect=(3,))
    assert room.totals() == {"worse": 6, "empty": 10}
    assert "work.ipynb is empty. The grade of the earlier submission stays" in output
    assert (room.root / "autograded/empty/a1/work.ipynb").is_file()


def test_each_status(room):
    room.hand_in("graded", RIGHT)
    room.hand_in("waiting", RIGHT | {"why": "Outliers."})
    room.submit("repaired", {"b.ipynb": filled_in(load_assignment(room.course, "a1"), RIGHT)})
    room.submit("broken", {"work.ipynb": b"{"})
    room.run("nbgrader", "db", "student", "add", "absent")
    standings = room.grade().standings
    assert {student: (s.status, s.score) for student, s in standings.items()} == {
        "graded": (Status.GRADED, 10),
        "waiting": (Status.WAITING, 10),
        "repaired": (Status.REPAIRED, 10),
        "broken": (Status.NOT_GRADED, None),
        "absent": (Status.MISSING, None),
    }


def test_changing_the_tests_keeps_manual_marks_and_lists_overrides(room):
    room.hand_in("a", WRONG | {"why": "Outliers."})
    room.grade()
    room.mark("a", "why", 1.5, "Say how.")
    room.mark("a", "double-hidden", 1)
    cells = small_notebook()[:-2]
    cells.append(cell(hidden("assert double(0) == 0"), "double-hidden", "test", 4))
    cells.append(cell(hidden("assert mean(np.ones(3)) == 1"), "mean-ones", "test", 3))
    room.write_source(cells)
    build(room.course, "a1")
    standing = room.grade().standings["a"]
    assert (standing.status, standing.score) == (Status.GRADED, 1 + 3 + 1.5)
    assert standing.overrides == ["`double-hidden` is marked 1 by hand, but its test now gives 4."]
    assert "Say how." in room.page("a")
    assert "mean-ones" in (room.root / "release/a1/work.ipynb").read_text()
    (backup,) = (room.root / ".logitlab/backups").glob("*before-building.db")
    names = sqlite3.connect(backup).execute("select name from base_cell").fetchall()
    assert ("mean-hidden",) in names


def test_a_mark_is_reopened_only_when_its_answer_changes(room):
    room.hand_in("a", WRONG | {"why": "Outliers."})
    room.grade()
    room.mark("a", "why", 2)
    assert room.grade().graded == []
    assert "8 <span>of 12" in room.page("a")
    room.hand_in("a", RIGHT | {"why": "Outliers."})
    assert room.grade().standings["a"].status is Status.GRADED
    room.hand_in("a", RIGHT | {"why": "No idea."})
    assert room.grade().standings["a"].status is Status.WAITING


def test_nothing_is_graded_if_the_key_fails(room):
    room.write_source([*small_notebook(), cell(hidden("assert double(2) == 5"), "typo", "test", 1)])
    room.hand_in("a", RIGHT)
    with pytest.raises(LogitlabError, match="cell `typo`"):
        room.grade()
    assert room.totals() == {}


def test_a_second_run_refuses(room):
    room.hand_in("a", RIGHT)
    with room.course.locked():
        assert "Another logitlab command" in room.run(
            "logitlab", "grade", "a1", "--force", expect=(1,)
        )


def results(room):
    files = {top: snapshot(room.root / top) for top in ("autograded", "feedback", "submitted")}
    return room.standings(), room.auto_scores(), files


def with_class(root, size):
    room = Classroom.create(root)
    fill_class(room, size)
    return room


def fill_class(room, size):
    for number in range(len(room.course.submitters("a1")), size):
        room.hand_in(f"s{number:02}", WRONG if number % 3 else RIGHT)


def start(room):
    (scratch := room.root.parent / "tmp").mkdir(exist_ok=True)
    return subprocess.Popen(
        [SCRIPTS / "logitlab", "grade", "a1", "--jobs", "1"],
        cwd=room.root,
        env=os.environ | {"TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        # A shell that runs the tests in the background has them ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def saved(room):
    folder = room.root / "autograded"
    return len(os.listdir(folder)) if folder.exists() else 0


def test_twenty_kills_then_a_rerun_give_the_results_of_an_unbroken_run(tmp_path):
    room = Classroom.create(tmp_path / "killed")
    rng, forks = random.Random(0), multiprocessing.get_context("fork")  # No imports to wait for.
    for kill in range(20):
        already = saved(room)
        fill_class(room, size := max(already + 20, 50))  # No run may get to the end.
        process = forks.Process(target=grade, args=(room.course, "a1"), kwargs={"jobs": 1})
        process.start()
        if kill < 5:  # While the gradebook is being made.
            wait_until((room.root / ".logitlab/lock").exists, pause=0.001)
            time.sleep(rng.uniform(0, 0.1 * kill))
        else:  # Somewhere in the saving of a submission.
            wait_until(lambda already=already: saved(room) > already, pause=0.001)
            time.sleep(rng.expovariate(1 / 0.012))
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
    room.grade()
    unbroken = with_class(tmp_path / "unbroken", size)
    unbroken.grade()
    assert results(room) == results(unbroken)


def test_a_worker_that_misses_its_signal_still_clears_up(room, tmp_path, monkeypatch):
    (scratch := tmp_path / "tmp").mkdir()
    room.hand_in("a", RIGHT)
    launcher.start()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    monkeypatch.setattr(Worker, "_interrupt", lambda self: None)
    assert room.grade().graded == ["a"]
    assert list(scratch.iterdir()) == []


def test_ctrl_c_stops_cleanly(tmp_path):
    room = with_class(tmp_path / "course", 40)
    with start(room) as process:
        wait_until(lambda: list(room.root.glob("feedback/*/a1")))
        process.send_signal(signal.SIGINT)
        said = process.communicate()[0]
    assert "Traceback" not in said and "run the command again" in said
    assert process.returncode == 130
    assert list((tmp_path / "tmp").iterdir()) == []
    assert 0 < len(room.grade().graded) < 40


FULL_DISK = """
set -e
mount -t tmpfs -o size=3m none disk
cp -r course disk && cd disk/course
head -c $(($(df -B1 --output=avail . | tail -1) - 60000)) /dev/zero > ../filler
logitlab grade a1 || echo "status $?"
rm ../filler
logitlab grade a1
cp -r . ../../after
"""


def test_a_full_disk_gives_a_clear_error_and_loses_nothing(tmp_path):
    isolated = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("a small disk cannot be mounted here")
    room = with_class(tmp_path / "course", 12)
    room.grade(students=["s00"])
    (tmp_path / "disk").mkdir()
    output = Classroom(tmp_path).run(*isolated, "sh", "-c", FULL_DISK)
    assert "No space left" in output or "disk is full" in output
    assert "status 1" in output and "Traceback" not in output
    after, unbroken = Classroom(tmp_path / "after"), with_class(tmp_path / "unbroken", 12)
    unbroken.grade()
    assert results(after) == results(unbroken)
