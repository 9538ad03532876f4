import contextlib
import re
import shutil

import pytest
from support import RIGHT, Classroom, cell, free_port, serving, small_notebook, wait_until

from logitlab.commands.build import build

MODEL = """The secret model answer.

Rubric:
- 1: Names outliers.
- 1: Says that the median stays.
"""
ANSWERS = {
    "ada": "Outliers pull the mean, and the median stays.",
    "bo": "outliers pull the  mean and the median stays",
    "cy": "Outliers pull it.",
    "di": "The median stays where it is.",
    "ed": "They are spelt differently.",
    "flo": "Outliers matter: $\\bar x$ moves.",
}
WRONG = {"cy": "return x * x", "di": "return x**2"}


@pytest.fixture(scope="session")
def unmarked_original(tmp_path_factory):
    room = Classroom.with_questions(tmp_path_factory.mktemp("unmarked"), MODEL)
    build(room.course, "a1")
    for student, text in ANSWERS.items():
        double = f"def double(x):\n    {WRONG.get(student, 'return 2 * x')}"
        room.hand_in(student, RIGHT | {"why": text, "double": double})
    room.grade()
    return room


@pytest.fixture
def unmarked(unmarked_original, tmp_path):
    """Six synthetic students: two give the same written answer, and two the same wrong code."""
    return Classroom(shutil.copytree(unmarked_original.root, tmp_path / "course"))


@pytest.fixture
def plain(room):
    """No rubric, and a task with a mark scheme."""
    scheme = "=== BEGIN MARK SCHEME ===\nAxes.\n=== END MARK SCHEME ==="
    task = cell(f"Plot it.\n{scheme}", "plot", kind="markdown")
    task.metadata.nbgrader |= {"task": True, "points": 3}
    room.write_source([*small_notebook(), task])
    for student in ("cy", "di"):
        room.hand_in(student, RIGHT | {"why": ANSWERS[student]})
    room.grade()
    return room


@pytest.fixture
def start(tmp_path):
    """`start(room)` runs `logitlab mark`, always on one port. Returns the process and its links."""
    port, log = free_port(), tmp_path / "mark.log"

    def start(room, *options):
        command = "logitlab", "mark", "--no-browser", "--port", port, *options
        process = stack.enter_context(serving(room.root, *command, log=log))
        wait_until(lambda: "Ctrl-C" in log.read_text() or process.poll() is not None)
        return process, *re.findall(r"http\S+", log.read_text())

    with contextlib.ExitStack() as stack:
        yield start
