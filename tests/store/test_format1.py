"""A course that commit 98f3a93 made, with its own settings and checks, opens whole."""

import itertools
import shutil
import tarfile
import zipfile
from datetime import timedelta
from pathlib import Path

import pytest
from support import Classroom, killed_at, read_csv, snapshot

from logitlab.commands.build import build
from logitlab.commands.export import export
from logitlab.commands.grade import grade
from logitlab.commands.import_ import import_download
from logitlab.errors import LogitlabError
from logitlab.model.standing import Status

NOTEBOOKS = {"ps1": "logistic_regression", "ps3": "classifier"}


@pytest.fixture
def old(tmp_path):
    with tarfile.open(Path(__file__).with_name("format1") / "course.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    return Classroom(tmp_path / "course")


def marking(room):
    with room.api() as book:
        return {
            (work.name, work.student_id): (
                work.extension,
                {grade.name: grade.manual_score for grade in work.notebooks[0].grades},
                {comment.name: comment.manual_comment for comment in work.notebooks[0].comments},
            )
            for assignment in book.assignments
            for work in assignment.submissions
        }


def assert_exports_as_before(room):
    expected, out = room.root.with_name("expected"), room.root / "exports"
    for name, notebook in NOTEBOOKS.items():
        export(room.course, name, expected / f"{name}.csv", None, None)
        assert read_csv(out / f"{name}-grades.csv") == read_csv(expected / f"{name}-grades.csv")
        before, after = (read_csv(folder / f"{name}-upload.csv") for folder in (expected, out))
        column = "Grade" if name == "ps3" else "ps1 (9917)"
        graded = [[row for row in rows if row[column]] for rows in (before, after)]
        assert graded[0] == graded[1]
        names = zipfile.ZipFile(out / f"{name}-feedback.zip").namelist()
        assert set((expected / f"{name}-feedback.txt").read_text().split("\n")) <= set(names)
        assert ", for s1." in room.page("s1", name, notebook)


def test_it_opens_whole_and_grades_the_same(old):
    marks, submitted = marking(old), snapshot(old.root / "submitted")
    output = old.run("logitlab", "report", "ps1")
    (backup,) = old.root.glob(".logitlab/backups/*before-upgrade.db")
    assert backup.name in output and "upgraded to format 2" in output
    assert len(list(old.root.glob(".logitlab/backups/format-1-*/ps1/records/*"))) == 4
    assert_exports_as_before(old)
    for name in NOTEBOOKS:
        assert len(grade(old.course, name, jobs=1).graded) == 4
    assert_exports_as_before(old)
    assert (marking(old), snapshot(old.root / "submitted")) == (marks, submitted)

    expected = old.root.with_name("expected")
    again = import_download(old.course, "ps1", expected / "ps1.zip", None)
    assert {who: change for who, (_, change) in again.matched.items()} == dict.fromkeys(
        ["s1", "s2", "s3", "s4"], "unchanged"
    )
    assert list(old.root.glob("submitted/*/ps1/timestamp.txt")) == []
    assert grade(old.course, "ps1").graded == []

    shutil.copytree(old.root / "submitted/s3/ps3", old.root / "submitted/s5/ps3")
    path = old.root / "submitted/s1/ps3/classifier.ipynb"
    path.write_text(path.read_text().replace('"stopping-rule"', '"gone"'))
    standings = grade(old.course, "ps3", jobs=1).standings
    assert (standings["s5"].penalty, marking(old)["ps3", "s5"][0]) == (0, timedelta(5, 59))
    assert standings["s1"].is_final


def test_its_rewritten_settings_send_nbgraders_commands_through_ours(old):
    assert "now calls `plugins.configure(c)`" in old.run("logitlab", "build", "ps1")
    marks = marking(old)
    path = old.root / "submitted/s1/ps1/logistic_regression.ipynb"
    path.write_bytes((old.root / "release/ps1/logistic_regression.ipynb").read_bytes())
    old.run("nbgrader", "generate_assignment", "ps1")
    old.run("nbgrader", "autograde", "ps1", "--student", "s1")
    old.run("nbgrader", "generate_feedback", "ps1")
    standing = old.standings("ps1")["s1"]
    assert (standing.status, len(standing.reopened)) == (Status.WAITING, 3)
    assert old.page_score("s1", "ps1", NOTEBOOKS["ps1"]) == 0
    assert marking(old)["ps1", "s2"] == marks["ps1", "s2"]


def test_the_migration_can_be_killed_at_any_step(old, tmp_path):
    shutil.copytree(old.root, tmp_path / "whole", symlinks=True)
    unbroken = Classroom(tmp_path / "whole")
    unbroken.standings("ps3")
    for step in itertools.count(1):
        if not killed_at(1 + step // 4, lambda: old.standings("ps3")):
            break
    assert step > 4
    assert old.facts() == unbroken.facts()
    assert_exports_as_before(old)


def test_a_damaged_state_file_stops_the_migration_with_nothing_lost(old):
    path = old.root / ".logitlab/ps3/extensions.json"
    content, before = path.read_bytes(), old.facts()
    path.write_bytes(content[:20])
    with pytest.raises(LogitlabError, match=r"extensions\.json is damaged"):
        build(old.course, "ps3")
    assert old.facts() == before
    path.write_bytes(content)
    assert_exports_as_before(old)
