"""Makes course.tar.xz. Run it with the logitlab of commit 4c49954, which wrote format 2.

The archive holds `course/`, with a synthetic class, and `expected/`, with the standings that the
same logitlab read from it and the grades that it exported.
"""

import dataclasses
import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from logitlab.course.gradebook import open_gradebook
from logitlab.course.office import open_office

from logitlab.authoring.samples import Catalogue
from logitlab.course.folder import Course
from logitlab.course.source import load_assignment
from logitlab.model.marking import Marking

SETTINGS = """
c.Logitlab.timezone = "America/Chicago"
c.Logitlab.due = {"ps1": "2027-02-05 11:59 PM"}
c.Logitlab.late_percent_per_day = 10
"""
# Each student's place in the sample class. The first and the fourth there have mistakes.
EVERY_ASSIGNMENT = {"overridden": 0, "right": 1}
ONLY_PS1 = {"extended": 2, "late": 3, "flagged": 4, "unmarked": 5, "doubted": 7}
TWO_DAYS_LATE = "2027-02-07 18:00:00.000000 UTC"
SECOND_DEFINITION = "def predict(theta, X):\n    return np.zeros(len(X))"


def logitlab(folder, *words):
    status = subprocess.run([sys.executable, "-m", "logitlab", *map(str, words)], cwd=folder)
    assert status.returncode in (0, 3)


def with_second_definition(content):
    notebook = json.loads(content)
    own = next(cell for cell in notebook["cells"] if cell["id"] == "own-0")
    own["source"] = SECOND_DEFINITION
    return json.dumps(notebook).encode()


def hand_in(course, name):
    samples = list(Catalogue(course.root, load_assignment(course, name)).make_class(8, seed=1))
    places = EVERY_ASSIGNMENT | ONLY_PS1 if name == "ps1" else EVERY_ASSIGNMENT
    for student, place in places.items():
        ((file, content),) = samples[place].files.items()
        folder = course.path("submitted", name, student)
        folder.mkdir(parents=True)
        if student == "doubted":
            file, content = f"My {file}", with_second_definition(content)
        (folder / file).write_bytes(content)
        if student in ("extended", "late"):
            (folder / "timestamp.txt").write_text(TWO_DAYS_LATE)


def marking_for(entry, part, rubric):
    """Returns what the marker gives this answer, or None to leave it as it is."""
    comment = f"On {part.name}, for {entry.student}."
    if part.is_tested:
        is_overridden = entry.student == "overridden"
        return Marking(True, None, part.points - 1, comment=comment) if is_overridden else None
    if entry.student == "unmarked":
        return None
    ticked = tuple(item.id for item in rubric.items[:1])
    flag = "Is this their own work?" if entry.student == "flagged" else ""
    adjustment = 0.5 if entry.student == "right" else 0
    return Marking(True, ticked, adjustment, comment=comment, flag=flag)


def mark(course, name):
    """Saves marks as the marking screen does."""
    with open_office(course) as office:
        desks = office.desks(name)
        for desk in map(desks.of, desks.parts):
            entries = [entry for pile in desk.piles() for entry in pile.entries]
            with office.database.writing() as db:
                for entry in entries:
                    if marking := marking_for(entry, desk.part, desk.adopt(db)):
                        seen = {entry.sheet: entry.version}
                        assert desk.save(db, seen, entry.marking, marking, "A marker") == {}


def standings(course, name):
    with open_gradebook(course, name) as book:
        return {
            student: dataclasses.asdict(standing)
            | {"status": standing.status, "score": standing.score}
            for student, standing in book.standings().items()
        }


def anonymous(member):
    if "__pycache__" in member.name or member.name.startswith(
        ("course/handouts", "course/exports")
    ):
        return None
    return member.replace(uid=0, gid=0, mtime=0, uname="", gname="", deep=False)


with tempfile.TemporaryDirectory() as home:
    root, expected = Path(home, "course"), Path(home, "expected")
    logitlab(home, "init", "course")
    with (root / "nbgrader_config.py").open("a") as config:
        config.write(SETTINGS)
    course = Course.find(root)
    logitlab(root, "build")
    for name in course.assignments():
        hand_in(course, name)
        logitlab(root, "grade", name)
        mark(course, name)
    logitlab(root, "extend", "ps1", "extended", "3", "days")
    for name in course.assignments():
        logitlab(root, "export", name, "--out", expected)
        (expected / f"{name}.json").write_text(json.dumps(standings(course, name), default=str))
    for path in expected.glob("*.zip"):
        path.unlink()
    with tarfile.open(Path(__file__).with_name("course.tar.xz"), "w:xz", preset=9) as archive:
        archive.add(root, "course", filter=anonymous)
        archive.add(expected, "expected", filter=anonymous)
