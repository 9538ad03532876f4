"""One assignment's results: saving an outcome, and telling where each student stands."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

from nbformat import NotebookNode, from_dict
from nbgrader import utils

from logitlab.course.deadlines import Deadlines
from logitlab.course.folder import Course
from logitlab.course.gradebook import AutoMark, Gradebook, open_gradebook
from logitlab.course.records import NotebookRecord, Record, read_record, write_record
from logitlab.course.source import load_assignment
from logitlab.course.structure import sync_structure
from logitlab.course.submissions import Submission, read_submission
from logitlab.feedback.page import PageWriter
from logitlab.files import digest, mirror, replace_file
from logitlab.model.assignment import Assignment, Notebook
from logitlab.model.results import GradedNotebook, Outcome
from logitlab.model.standing import Entry, Standing
from logitlab.repair.choose import own_files


@contextlib.contextmanager
def open_ledger(course: Course, assignment: str | Assignment) -> Iterator["Ledger"]:
    loaded = load_assignment(course, assignment) if isinstance(assignment, str) else assignment
    with open_gradebook(course) as book:
        sync_structure(course, book, loaded)
        yield Ledger(course, book, loaded)


def scored_cells(notebook: Notebook) -> dict[str, NotebookNode]:
    cells = (cell for cell in notebook["cells"] if cell["metadata"].get("nbgrader"))
    flagged = ((cell, cell["metadata"]["nbgrader"]) for cell in cells)
    return {
        options["grade_id"]: from_dict(cell)
        for cell, options in flagged
        if options.get("grade") or options.get("solution") or options.get("task")
    }


def scores_of(cells: dict[str, NotebookNode]) -> dict[str, float | None]:
    """Each cell's score by nbgrader's own rule; None where a person has to mark it."""
    return {
        name: utils.determine_grade(cell)[0] if utils.is_grade(cell) else None
        for name, cell in cells.items()
        if utils.is_grade(cell) or utils.is_task(cell)
    }


class Ledger:
    def __init__(self, course: Course, book: Gradebook, assignment: Assignment) -> None:
        self.course, self.book, self.assignment = course, book, assignment
        self.deadlines = Deadlines(course, book, assignment.name)
        self.pages = PageWriter(assignment)
        self._names = book.names()

    def notebook_path(self, student: str, notebook: str) -> Path:
        return self.course.path("autograded", self.assignment.name, student) / f"{notebook}.ipynb"

    def page_path(self, student: str, notebook: str) -> Path:
        return self.course.path("feedback", self.assignment.name, student) / f"{notebook}.html"

    def graded_notebook(self, student: str, notebook: str) -> Notebook | None:
        with contextlib.suppress(FileNotFoundError):
            found: Notebook = json.loads(self.notebook_path(student, notebook).read_bytes())
            return found
        return None

    def review(self, pages: bool = True) -> tuple[dict[str, Standing], list[str]]:
        """Everyone's standing, and the students whose submission has still to be graded."""
        name = self.assignment.name
        entries, submitters = self.book.entries(name), set(self.course.submitters(name))
        standings, outdated = {}, []
        for student in sorted({*self._names, *submitters}):
            entry, record = entries.get(student), read_record(self.course, name, student)
            submission = read_submission(self.course, name, student)
            if student not in submitters and not entry:
                record = None
            standing = standings[student] = self.standing(student, entry, record)
            if student in submitters and not self._is_current(submission, entry, record):
                outdated.append(student)
                standing.problem = (
                    standing.problem
                    if record and record.problem
                    else (f"it is new or something has changed; run `logitlab grade {name}`")
                )
            elif record and pages:
                self._publish(submission, standing, record, {})
        return standings, outdated

    def standing(self, student: str, entry: Entry | None, record: Record | None) -> Standing:
        standing = Standing(student, self._names.get(student, ""), entry)
        if record:
            standing.problem = record.problem
            standing.remarks = {
                name: kept.remarks.for_showing() for name, kept in record.notebooks.items() if entry
            }
        if entry:
            standing.lateness = self.deadlines.settle(student, entry)
        return standing

    def save(self, submission: Submission, outcome: Outcome, pages: bool = True) -> Standing:
        """Store an outcome: the files, then the gradebook, then the record of both."""
        name, student = self.assignment.name, submission.student
        earlier = read_record(self.course, name, student) or Record()
        record = Record(submission.digest, self.assignment.digest, outcome.problem)
        if outcome.our_fault:
            record.submission_digest = ""
        if outcome.problem:
            entry = self.book.entries(name, student).get(student)
            record.notebooks = earlier.notebooks if entry else {}
        else:
            files = self.assignment.support | own_files(self.assignment, submission.files)
            for graded in outcome.notebooks:
                content = files[f"{graded.name}.ipynb"] = json.dumps(graded.notebook).encode()
                record.notebooks[graded.name] = _notebook_record(graded, content)
            mirror(self.course.path("autograded", name, student), files)
            entry = self.save_scores(submission, record, earlier)
        standing = self.standing(student, entry, record)
        if pages:
            self._publish(
                submission, standing, record, {g.name: g.notebook for g in outcome.notebooks}
            )
        else:
            write_record(self.course, name, student, record)
        return standing

    def save_scores(self, submission: Submission, record: Record, earlier: Record) -> Entry:
        marks = {}
        for name, notebook in record.notebooks.items():
            now = notebook.remarks
            before = earlier.notebooks[name].remarks.answers if name in earlier.notebooks else {}
            marks[name] = {
                cell: AutoMark(
                    score,
                    review=before.get(cell, now.answers[cell]) != now.answers[cell],
                    doubtful=cell in now.doubts,
                )
                for cell, score in notebook.scores.items()
            }
        blank = {name: notebook.blank for name, notebook in record.notebooks.items()}
        return self.book.save(
            self.assignment.name, submission.student, submission.timestamp, marks, blank
        )

    def _is_current(
        self, submission: Submission, entry: Entry | None, record: Record | None
    ) -> bool:
        digests = submission.digest, self.assignment.digest
        if not record or (record.submission_digest, record.assignment_digest) != digests:
            return False
        if record.problem:
            return True
        for name, notebook in record.notebooks.items():
            path = self.notebook_path(submission.student, name)
            marks = entry.sheets[name].marks if entry and name in entry.sheets else {}
            if {cell: mark.auto for cell, mark in marks.items()} != notebook.scores or not entry:
                return False
            if not path.is_file() or digest(path.read_bytes()) != notebook.file_digest:
                return False
        return True

    def _publish(
        self, submission: Submission, standing: Standing, record: Record, fresh: dict[str, Notebook]
    ) -> None:
        """Write the feedback pages if what they show has changed, and then the record."""
        student = submission.student
        sheets = sorted(
            (name, sorted(sheet.marks.items()), sorted(sheet.comments.items()), sheet.penalty)
            for name, sheet in standing.sheets.items()
        )
        shown = digest(repr((sheets, standing.name, standing.problem, standing.lateness)))
        paths = {t.name: self.page_path(student, t.name) for t in self.assignment.templates}
        if shown == record.page_digest and all(path.is_file() for path in paths.values()):
            return
        for template in self.assignment.templates:
            notebook = fresh.get(template.name) or self.graded_notebook(student, template.name)
            page = self.pages.page(template, standing, notebook if standing.entry else None)
            replace_file(paths[template.name], page.encode(errors="replace"))
        for name, content in submission.receipts.items():
            replace_file(
                self.course.path("feedback", self.assignment.name, student) / name, content
            )
        record.page_digest = shown
        write_record(self.course, self.assignment.name, student, record)


def _notebook_record(graded: GradedNotebook, content: bytes) -> NotebookRecord:
    cells = scored_cells(graded.notebook)
    blank = [
        name
        for name, cell in cells.items()
        if utils.is_solution(cell)
        and cell.metadata.nbgrader.get("checksum") == utils.compute_checksum(cell)
    ]
    return NotebookRecord(graded.remarks, scores_of(cells), blank, digest(content))
