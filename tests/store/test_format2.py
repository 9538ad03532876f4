"""A course that commit 4c49954 made and marked opens whole, with its own labkit and checks."""

import copy
import dataclasses
import json
import shutil
import tarfile
from pathlib import Path

import pytest
from support import ASSIGNMENTS, Classroom, read_csv, snapshot

from logitlab.commands.export import export
from logitlab.commands.grade import grade

NOTEBOOKS = {
    "ps1": "logistic_regression",
    "ps2": "optimization",
    "ps3": "classifier",
    "ps4": "model_selection",
}
MARK_FIELDS = "points", "auto", "manual", "extra", "pending", "flag", "items", "adjustment"
STANDING_FIELDS = "comments", "penalties", "handed_in", "lateness", "is_flagged", "status", "score"


@pytest.fixture
def old(tmp_path):
    with tarfile.open(Path(__file__).with_name("format2") / "course.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    return Classroom(tmp_path / "course")


def standings_then(room, name):
    return json.loads((room.root.with_name("expected") / f"{name}.json").read_text())


def standings_now(room, name):
    """Return them in the form in which make.py saved the old ones."""
    found = {
        student: dataclasses.asdict(standing) | {"status": standing.status, "score": standing.score}
        for student, standing in room.standings(name).items()
    }
    return json.loads(json.dumps(found, default=str))


def facts(standings):
    """Leave out the wording of the grader's own notes, which a later version may improve."""
    found = {}
    for student, standing in standings.items():
        found[student] = {field: standing[field] for field in STANDING_FIELDS}
        for marks in standing["marks"].values():
            for cell, mark in marks.items():
                found[student, cell] = {field: mark[field] for field in MARK_FIELDS}
    return found


def with_the_later_definition_scored(standings):
    """Return the old standings as a regrade leaves them.

    One student defines `predict` twice, and waits for a marker both then and now. Meanwhile that
    release showed the score of the first version. This one shows the second's, as a kernel does.
    """
    standings = copy.deepcopy(standings)
    for marks in standings["doubted"]["marks"].values():
        for mark in (marks["predict-hidden"], marks["predict-inputs"]):
            assert mark["pending"]
            standings["doubted"]["score"] -= mark["auto"]
            mark["auto"] = 0
    return standings


def assert_as_before(room, name, then):
    assert facts(standings_now(room, name)) == facts(then)
    export(room.course, name, None, None, None)
    folders = room.root / "exports", room.root.with_name("expected")
    now, before = (read_csv(folder / f"{name}-grades.csv") for folder in folders)
    assert [row | {"notes": ""} for row in now] == [row | {"notes": ""} for row in before]
    for student, standing in then.items():
        if standing["status"] == "graded":
            assert_page_shows(room, name, student, standing)


def assert_page_shows(room, name, student, standing):
    notebook = NOTEBOOKS[name]
    page = room.page(student, name, notebook)
    assert room.page_score(student, name, notebook) == pytest.approx(standing["score"])
    assert page.count(f", for {student}.") >= len(standing["comments"][notebook]) > 0
    for finding in standing["remarks"][notebook]["findings"]:
        assert finding["hint"][:25] in page


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_it_opens_whole_and_grades_the_same(old, name):
    own_files = [snapshot(old.root / top) for top in ("source", "submitted")]
    settings = (old.root / "nbgrader_config.py").read_bytes()
    shutil.rmtree(old.root / "feedback")  # So the pages are made from the old records.
    then = standings_then(old, name)
    assert_as_before(old, name, then)

    graded = grade(old.course, name, jobs=1, force=True).graded
    assert len(graded) == len(list(old.root.glob(f"submitted/*/{name}"))) >= 2
    assert_as_before(old, name, with_the_later_definition_scored(then))
    assert [snapshot(old.root / top) for top in ("source", "submitted")] == own_files
    assert (old.root / "nbgrader_config.py").read_bytes() == settings


def test_it_builds_the_same_release_and_keeps_its_grades(old):
    released = snapshot(old.root / "release")
    shutil.rmtree(old.root / "release")
    old.run("logitlab", "build")
    assert snapshot(old.root / "release") == released
    for name in ASSIGNMENTS:
        assert_as_before(old, name, standings_then(old, name))
