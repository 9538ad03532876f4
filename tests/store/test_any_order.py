"""A seeded walk through all that can happen to a course, checked against a model of its marks.

Set LOGITLAB_WALKS to take more walks.
"""

import contextlib
import os
import random
from collections import Counter

import pytest
from nbgrader.apps.api import NbGraderAPI
from support import RIGHT, Classroom, cell, hidden, killed_at, small_notebook

from logitlab.commands.build import build
from logitlab.commands.extend import extend
from logitlab.commands.import_ import import_download
from logitlab.commands.report import write_report
from logitlab.course.source import load_assignment
from logitlab.errors import LogitlabError
from logitlab.files import mirror

STUDENTS = ["a", "b", "c"]
TEXTS = ["Outliers.", "The tails.", "No idea."]
SETTINGS = 'c.Logitlab.due = {"a1": "2027-03-01 12:00 UTC"}\nc.Logitlab.late_percent_per_day = 10'


class Walk:
    def __init__(self, room, rng):
        self.room, self.rng = room, rng
        self.source = {"notebook": "work", "written": "why", "has_extra": False, "version": 0}
        self.built = dict(self.source)
        self.releases = [load_assignment(room.course, "a1").templates[0]]
        self.texts = {}
        """The written answer that each student last handed in."""
        self.marks = {}
        """What was given to each student's each answer."""

    def notebook_of(self, student):
        """A student works from any of the releases so far."""
        self.texts[student], template = self.rng.choice(TEXTS), self.rng.choice(self.releases)
        (written,) = (original for original in template.scored if not original.is_test)
        answers = self.rng.choice([RIGHT, {"mean": RIGHT["mean"]}])
        return template.filled_in(answers | {written.grade_id: self.texts[student]})

    def resubmit(self):
        student = self.rng.choice(STUDENTS)
        mirror(self.room.root / "submitted" / student / "a1", {})
        stamp = f"2027-03-0{self.rng.randint(1, 4)} 09:00:00 UTC".encode()
        self.room.submit(student, {"w.ipynb": self.notebook_of(student), "timestamp.txt": stamp})

    def import_(self):
        if self.is_built:
            download = Classroom(self.room.root.with_name("download"))
            for student in STUDENTS:
                download.submit(student, self.notebook_of(student))
            import_download(self.room.course, "a1", download.root / "submitted", None)

    def grade(self):
        with self.refused_unless_built():
            self.room.grade()
            assert not any(standing.is_outdated for standing in self.room.standings().values())

    def autograde(self):
        course = self.room.course
        api = NbGraderAPI(course.directory, config=course.config)
        assert api.autograde("a1", self.rng.choice(list(self.texts)))["success"] == self.is_built

    def mark(self):
        for student, standing in self.room.standings().items() if self.is_built else ():
            if not standing.is_outdated and self.rng.random() < 0.7:
                given = self.rng.randint(0, 8) / 4, f"Comment {self.rng.random()}"
                self.room.mark(student, self.built["written"], *given, "a1", self.built["notebook"])
                self.marks[student, self.texts[student]] = given

    def edit(self):
        self.change("version", self.source["version"] + 1)

    def add_or_remove_a_test(self):
        self.change("has_extra", not self.source["has_extra"])

    def rename(self):
        part = self.rng.choice(["notebook", "written"])
        self.change(part, self.rng.choice([self.built[part], f"{part}{self.rng.randrange(3)}"]))

    def change(self, part, value):
        (self.room.root / f"source/a1/{self.source['notebook']}.ipynb").unlink()
        self.source[part] = value
        cells = small_notebook()
        cells[6].metadata.nbgrader.grade_id = self.source["written"]
        cells[-1].source += f"\n# Version {self.source['version']}"
        if self.source["has_extra"]:
            cells.append(cell(hidden("assert double(-4) == -8"), "double-negative", "test", 1))
        self.room.write_source(cells, name=self.source["notebook"])

    def build(self):
        self.releases.append(build(self.room.course, "a1").assignment.templates[0])
        self.built = dict(self.source)

    def drop_the_question(self):
        """Refused while there are marks to lose, and done when that is confirmed."""
        self.build()
        cells = [each for each in small_notebook() if each.id != "why"]
        self.room.write_source(cells, name=self.source["notebook"])
        with pytest.raises(LogitlabError) if self.marks else contextlib.nullcontext():
            build(self.room.course, "a1")
        self.check_nothing_is_lost()
        if not self.marks or self.rng.random() < 0.5:
            build(self.room.course, "a1", discard_marks=True)
            self.marks.clear()
        self.edit()
        self.build()

    def extend(self):
        with self.refused_unless_built():
            when = self.rng.choice(["1 day", "2 days", "none"])
            extend(self.room.course, "a1", self.rng.choice(STUDENTS), when)

    def report(self):
        with self.changing_no_fact(), self.refused_unless_built():
            write_report(self.room.course, "a1")

    def kill(self):
        """Part-way through a command, which a later one has to get over."""
        if self.is_built:
            killed_at(self.rng.randint(2, 12), lambda: self.room.grade(force=True))
        else:
            killed_at(self.rng.randint(1, 4), lambda: build(self.room.course, "a1"))
            self.build()

    @property
    def is_built(self):
        return self.source | {"version": 0} == self.built | {"version": 0}

    def refused_unless_built(self):
        refusal = pytest.raises(LogitlabError, match="not as it was built")
        return contextlib.nullcontext() if self.is_built else refusal

    @contextlib.contextmanager
    def changing_no_fact(self):
        before = self.room.facts()
        yield
        assert self.room.facts() == before

    def check_nothing_is_lost(self):
        facts = self.room.facts()
        kept = "".join(facts["comment"] + facts["logitlab_earlier_mark"])
        assert [c for _, c in self.marks.values() if f"'manual_comment': '{c}'" not in kept] == []

    def export(self):
        """The grades file, the page and the gradebook agree with each other and with the model."""
        with self.changing_no_fact(), self.refused_unless_built():
            for student, row in self.room.exported().items():
                if row["status"] not in ("not graded", "missing"):
                    self.check_student(student, row)

    def check_student(self, student, row):
        notebook, written = self.built["notebook"], self.built["written"]
        score, comment = self.marks.get((student, self.texts[student]), (None, None))
        with self.room.api() as book:
            work = book.find_submission("a1", student)
            total = pytest.approx(work.score - work.late_submission_penalty)
            assert book.find_grade(written, notebook, "a1", student).manual_score == score
            assert book.find_comment(written, notebook, "a1", student).manual_comment == comment
            assert work.needs_manual_grade == (score is None)
        assert self.room.page_score(student, notebook=notebook) == total
        assert (row["score"] == "") if score is None else (float(row["score"]) == total)
        assert comment is None or comment in self.room.page(student, notebook=notebook)


STEPS = Counter(
    {"resubmit": 5, "import_": 1, "grade": 3, "autograde": 2, "mark": 5, "edit": 1, "rename": 2}
    | {"add_or_remove_a_test": 1, "drop_the_question": 1, "extend": 3, "report": 2, "kill": 3}
)


@pytest.mark.parametrize("seed", range(int(os.environ.get("LOGITLAB_WALKS", 1))))
def test_no_order_of_events_loses_a_mark(room, seed):
    room.configure(SETTINGS)
    walk = Walk(room, random.Random(seed))
    steps = walk.rng.sample(list(STEPS.elements()), STEPS.total())
    for step in ["import_", "grade", "mark", *steps, "build", "grade"]:
        print(step)
        getattr(walk, step)()
        walk.check_nothing_is_lost()
        walk.export()
        if not walk.is_built and walk.rng.random() < 0.4:
            walk.build()
