"""Helpers that the tests share."""

import contextlib
import copy
import csv
import itertools
import json
import multiprocessing
import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import sqlalchemy
from nbgrader.api import Gradebook, MissingEntry

from logitlab.batch.gradebook import open_gradebook
from logitlab.commands.export import export
from logitlab.commands.grade import grade
from logitlab.course.folder import Course, database_url
from logitlab.course.source import load_assignment
from logitlab.store.scoring import scores_of
from logitlab.workers.pools import worker_maker

ROOT = Path(__file__).parent.parent
SCRIPTS = Path(sys.executable).parent
ASSIGNMENTS = ["ps1", "ps2", "ps3", "ps4"]
STOCK = (ROOT / "benchmarks" / "stock_config.py").read_text()
_TEMPLATES = {}
_PROGRAM_SECONDS = 300


def run(folder, *command, expect=(0,), **options):
    """Run one of the environment's programs as a user would, and return all that it printed."""
    program = SCRIPTS / command[0] if (SCRIPTS / command[0]).exists() else command[0]
    result = subprocess.run(
        [program, *map(str, command[1:])],
        cwd=folder,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=_PROGRAM_SECONDS,
        **options,
    )
    assert result.returncode in expect, result.stdout
    return result.stdout


def cell(source, grade_id=None, role="given", points=0, kind="code", tags=()):
    """A cell of an instructor's notebook or, with no grade id, one that a student added."""
    make = nbformat.v4.new_code_cell if kind == "code" else nbformat.v4.new_markdown_cell
    made = make(source)
    if grade_id:
        made.id = grade_id
        made.metadata.nbgrader = {
            "grade_id": grade_id,
            "schema_version": 3,
            "grade": role in ("test", "written"),
            "solution": role in ("answer", "written"),
            "locked": role in ("test", "given"),
            "task": False,
        } | ({"points": points} if role in ("test", "written") else {})
    if tags:
        made.metadata.tags = list(tags)
    return made


def solution(signature, body):
    return f"def {signature}:\n    ### BEGIN SOLUTION\n    {body}\n    ### END SOLUTION"


def hidden(code):
    return f"### BEGIN HIDDEN TESTS\n{code}\n### END HIDDEN TESTS"


def small_notebook():
    """Two questions of 4 and 6 points and a written one of 2, with nothing of ours in the tests."""
    return [
        cell("# Warm-up\n\nWrite the two functions below, and answer.", "title", kind="markdown"),
        cell("import numpy as np", "setup"),
        cell(solution("double(x)", "return x + x  # the secret solution"), "double", "answer"),
        cell("assert double(1) == 2", "double-visible", "test"),
        cell(solution("mean(values)", "return np.sum(values) / len(values)"), "mean", "answer"),
        cell("Why is the mean not the median?", "why-question", kind="markdown"),
        cell("Outliers pull the mean.", "why", "written", 2, "markdown"),
        cell(hidden("assert double(31337) == 62674"), "double-hidden", "test", 4),
        cell(
            hidden("np.testing.assert_allclose(mean(np.array([1.0, 8.0])), 4.5)"),
            "mean-hidden",
            "test",
            6,
        ),
    ]


QUESTIONS = """
import numpy as np
from logitlab.questions import Question

def double(x):
    return 2 * x

QUESTIONS = [
    Question(double, examples=[{"x": 1}], cases=[{"x": 31337}]),
    Question(np.mean, examples=[{"values": np.ones(2)}], cases=[{"values": np.array([1.0, 8.0])}]),
]
"""

RIGHT = {
    "double": "def double(x):\n    return 2 * x",
    "mean": "def mean(values):\n    return values.mean()",
}


class Classroom:
    """A throwaway course on disk."""

    def __init__(self, root):
        self.root = root

    @classmethod
    def create(cls, root, cells=None, config=""):
        room = cls(root)
        root.mkdir(parents=True, exist_ok=True)
        limits = (
            "c.Logitlab.cpu_seconds = 1\nc.Logitlab.idle_seconds = 1\nc.Logitlab.memory_mb = 300\n"
        )
        (root / "nbgrader_config.py").write_text((ROOT / "nbgrader_config.py").read_text() + limits)
        room.configure(config)
        room.write_source(cells or small_notebook())
        return room

    @classmethod
    def with_questions(cls, root, model_answer=None):
        """The same small assignment, with hidden tests that run in the judge."""
        cells = small_notebook()
        cells[-3].source = model_answer or cells[-3].source
        for each, name in zip(cells[-2:], ("double", "mean"), strict=True):
            call = f"marker('a1', globals()).agrees_with_key({name!r})  # It gives 62674."
            each.source = hidden(f"from logitlab.questions import marker\n{call}")
        room = cls.create(root, cells)
        (root / "checks").mkdir()
        (root / "checks/a1.py").write_text(QUESTIONS)
        return room

    @property
    def course(self):
        return Course.find(self.root)

    def configure(self, text):
        with (self.root / "nbgrader_config.py").open("a") as file:
            file.write(f"\n{text}\n")

    def write_source(self, cells, assignment="a1", name="work", kernel="python3"):
        spec = {"name": kernel, "display_name": kernel, "language": "python"}
        folder = self.root / "source" / assignment
        folder.mkdir(parents=True, exist_ok=True)
        notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": spec})
        nbformat.write(notebook, folder / f"{name}.ipynb")

    def submit(self, student, files, assignment="a1"):
        """`files` is a notebook, or a dict of names to notebooks or bytes."""
        folder = self.root / "submitted" / student / assignment
        for name, content in as_files(files).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)

    def hand_in(self, student, answers, **files):
        """Submit the present release with these answers."""
        settings = (self.root / "nbgrader_config.py").read_bytes()
        made_from = settings, *snapshot(self.root / "source").items()
        if made_from not in _TEMPLATES:
            _TEMPLATES[made_from] = load_assignment(self.course, "a1").templates[0]
        template = _TEMPLATES[made_from]
        self.submit(student, {f"{template.name}.ipynb": template.filled_in(answers)} | files)

    def grade(self, **options):
        return grade(self.course, "a1", jobs=1, **options)

    def standings(self, assignment="a1"):
        with open_gradebook(self.course, assignment) as book:
            return book.standings()

    def exported(self, assignment="a1"):
        """Export, and return the rows of the grades file by student."""
        export(self.course, assignment, None, None, None)
        rows = read_csv(self.root / f"exports/{assignment}-grades.csv")
        return {row["student"]: row for row in rows}

    def api(self):
        """nbgrader's own view of the gradebook."""
        url = database_url(self.course.directory).render_as_string(hide_password=False)
        return Gradebook(url, self.course.directory.course_id)

    def _column(self, assignment, read):
        with self.api() as book, contextlib.suppress(MissingEntry):
            submissions = book.find_assignment(assignment).submissions
            return {work.student_id: read(work) for work in submissions}
        return {}

    def auto_scores(self, assignment="a1"):
        return self._column(
            assignment, lambda s: {g.name: g.auto_score for n in s.notebooks for g in n.grades}
        )

    def totals(self, assignment="a1"):
        return self._column(assignment, lambda work: work.score)

    def facts(self):
        """Every row of every table, but for the penalties, which are derived."""
        with self.api() as book, book.engine.connect() as db:
            quoted = db.dialect.identifier_preparer.quote
            return {
                name: sorted(
                    repr({**row, "late_submission_penalty": None})
                    for row in db.exec_driver_sql(f"select * from {quoted(name)}").mappings()
                )
                for name in sqlalchemy.inspect(db).get_table_names()
            }

    def mark(self, student, grade_id, score, comment=None, assignment="a1", notebook="work"):
        """What the formgrader does when a marker enters a score."""
        with self.api() as book:
            found = book.find_grade(grade_id, notebook, assignment, student)
            found.manual_score = score
            found.needs_manual_grade = score is None and found.auto_score is None
            if comment:
                book.find_comment(grade_id, notebook, assignment, student).manual_comment = comment
            book.db.commit()

    def page_score(self, *where, **options):
        return float(re.search(r'class="score">(\S+) ', self.page(*where, **options))[1])

    def page(self, student, assignment="a1", notebook="work"):
        return (self.root / "feedback" / student / assignment / f"{notebook}.html").read_text()

    def run(self, *command, **options):
        return run(self.root, *command, **options)


class Bench:
    """An assignment with a worker that is ready to grade it."""

    def __init__(self, course, name):
        self.course = course
        self.assignment = load_assignment(course, name)
        self.template = self.assignment.templates[0]
        self.worker = worker_maker(self.assignment)(None)

    def grade(self, files):
        return self.worker.grade(as_files(files, f"{self.template.name}.ipynb"))

    def answer(self, answers, later=()):
        """Grade the key, with these answers in place of its own and these cells at its end."""
        notebook = self.template.filled_in(self.template.key | answers)
        last = max(i for i, original in enumerate(self.template.cells) if not original.is_hidden)
        notebook["cells"][last + 1 : last + 1] = map(cell, later)
        return self.grade(notebook)

    @property
    def automatic(self):
        return sum(original.points for original in self.template.scored if original.is_test)

    def close(self):
        self.worker.close()


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def as_files(files, name="work.ipynb"):
    files = {name: files} if "cells" in files else files
    return {n: c if isinstance(c, bytes) else json.dumps(c).encode() for n, c in files.items()}


def filled_in(assignment, answers):
    return copy.deepcopy(assignment.templates[0].filled_in(answers))


def position(notebook, grade_id):
    ids = [c["metadata"].get("nbgrader", {}).get("grade_id") for c in notebook["cells"]]
    return ids.index(grade_id)


def scores(outcome):
    """The automatic score of each scored cell."""
    assert not outcome.problem
    found = {}
    for graded in outcome.notebooks:
        found |= scores_of(graded.notebook)
    return found


def total(outcome):
    return round(sum(score or 0 for score in scores(outcome).values()), 2)


def remarks(outcome):
    return outcome.notebooks[0].remarks


def snapshot(folder):
    return {
        str(Path(parent, name).relative_to(folder)): Path(parent, name).read_bytes()
        for parent, _, names in os.walk(folder)
        for name in names
    }


def killed_at(step, action):
    """Run `action` in a copy of this process, which dies just before its nth lasting change.

    A change is a commit, or a file that is put in place. Returns whether it got that far.
    """

    def doomed():
        steps = itertools.count(1)

        def tick(*_):
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(lambda event, _: event == "os.rename" and tick())
        sqlalchemy.event.listen(sqlalchemy.Engine, "commit", tick)
        action()

    process = multiprocessing.get_context("fork").Process(target=doomed)
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, seconds=90, pause=0.02):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)


class Program(subprocess.Popen):
    """A running program that fails the test, and does not hang it, if it never ends."""

    def wait(self, timeout=_PROGRAM_SECONDS):
        return super().wait(timeout)


@contextlib.contextmanager
def serving(folder, *command, log, **options):
    """Run one of the environment's programs, with all that it starts, for the length of a block."""
    program = [SCRIPTS / command[0], *map(str, command[1:])]
    with log.open("w") as file:
        process = Program(
            program, cwd=folder, stdout=file, stderr=file, start_new_session=True, **options
        )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


ATTACK = (
    '<script>window.hacked = 1</script><img src=x onerror="window.hacked = 1">'
    "[link](javascript:window.hacked=1) $\\href{javascript:window.hacked=1}{x}$"
)
SHOWS_ATTACK = f"""from IPython.display import HTML, SVG, Javascript, Markdown, display
attack = {ATTACK!r}
print(attack)
display(HTML(attack), Markdown(attack), Javascript("window.hacked = 1"))
display(SVG('<svg xmlns="http://www.w3.org/2000/svg" onload="window.hacked = 1"></svg>'))
raise ValueError(attack)"""
