"""What `nbgrader_config.py` plugs into nbgrader, so that its own commands use our grader."""

import atexit
import functools
import glob
import os
from pathlib import Path
from typing import Any

import nbformat
from nbconvert.exporters import Exporter, NotebookExporter
from nbgrader.converters.base import NbGraderException
from nbgrader.preprocessors import NbGraderPreprocessor, SaveCells
from traitlets import Unicode

from logitlab.course import proof
from logitlab.course.folder import Course
from logitlab.course.gradebook import open_gradebook
from logitlab.course.ledger import Ledger, open_ledger
from logitlab.course.records import read_record
from logitlab.course.source import load_assignment
from logitlab.course.submissions import Submission, read_submission
from logitlab.errors import LogitlabError
from logitlab.grading.workers import Worker
from logitlab.model.assignment import Assignment
from logitlab.model.results import Outcome

Resources = dict[str, Any]

_workers: dict[object, Worker] = {}


def _proven_worker(assignment: Assignment) -> Worker:
    """One helper process serves a whole batch, or every click of the formgrader's button."""
    identity = assignment.digest, assignment.limits
    if identity not in _workers:
        _close_workers()
        worker = Worker(assignment)
        try:
            proof.require_key_passes(assignment, worker.grade(proof.key_files(assignment)))
        except BaseException:
            worker.close()
            raise
        _workers[identity] = worker
    return _workers[identity]


@atexit.register
def _close_workers() -> None:
    while _workers:
        _workers.popitem()[1].close()


class _CourseExporter(Exporter):
    """An exporter whose parent is one of nbgrader's converters."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)  # type: ignore[no-untyped-call]
        self.course = Course(self.converter.config, self.converter.coursedir)
        self.assignment = functools.cache(functools.partial(load_assignment, self.course))

    @property
    def converter(self) -> Any:
        return self.parent


class SubmissionReader(_CourseExporter, NotebookExporter):
    """Lets `GradeSubmission` see files that nbgrader would skip or fail to read.

    If that step is not in `c.Autograde.sanitize_preprocessors`, this is nbgrader's own exporter.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._is_ours = GradeSubmission in self.converter.sanitize_preprocessors
        if self._is_ours:
            try:
                self._prepare()
            except LogitlabError as error:
                self.converter.log.error("%s", error)
                raise NbGraderException(str(error)) from error

    def _prepare(self) -> None:
        """Find any fault now, since nbgrader deletes old results before it calls a step."""
        directory = self.converter.coursedir
        pattern = directory.format_path(
            directory.submitted_directory, directory.student_id, directory.assignment_id
        )
        with self.course.locked():
            for name in self.course.assignments():
                folders = set(glob.glob(pattern)) & {
                    directory.format_path(directory.submitted_directory, student, name)
                    for student in self.course.submitters(name)
                }
                if not folders:
                    continue
                assignment = self.assignment(name)
                _proven_worker(assignment)
                with open_ledger(self.course, assignment):
                    names = [f"{template.name}.ipynb" for template in assignment.templates]
                for folder in folders:
                    self.converter.assignments[folder] = [os.path.join(folder, n) for n in names]

    def from_filename(self, filename: str, resources: Any = None, **kwargs: Any) -> Any:
        if self._is_ours and any(isinstance(p, GradeSubmission) for p in self._preprocessors):
            blank = nbformat.v4.new_notebook()
            return NotebookExporter.from_notebook_node(self, blank, resources, **kwargs)
        return super().from_filename(filename, resources, **kwargs)


class GradeSubmission(NbGraderPreprocessor):  # type: ignore[misc]
    """Repairs, runs, scores and records a submission, exactly as `logitlab grade` does."""

    def preprocess(self, nb: Any, resources: Resources) -> tuple[Any, Resources]:
        place = resources["nbgrader"]
        course, assignment = self.parent.course, self.parent.assignment(place["assignment"])
        with open_gradebook(course) as book:
            ledger = Ledger(course, book, assignment)
            # nbgrader asks for each notebook in turn; all are graded when it asks for the first.
            if place["notebook"] == Path(self.parent.converter.notebooks[0]).stem:
                self._grade(ledger, read_submission(course, assignment.name, place["student"]))
            notebook = ledger.graded_notebook(place["student"], place["notebook"])
        return nbformat.from_dict(notebook), resources

    def _grade(self, ledger: Ledger, submission: Submission) -> None:
        name, student = ledger.assignment.name, submission.student
        outcome = Outcome(problem=submission.problem)
        if not submission.problem:
            outcome = _proven_worker(ledger.assignment).grade(submission.work)
        if outcome.problem:
            _undo_empty_rows(ledger, submission)
        standing = ledger.save(submission, outcome, pages=bool(outcome.problem))
        for remark in (*standing.flags, *standing.repairs, *standing.overrides):
            self.log.warning("%s/%s: %s", student, name, remark)
        if outcome.problem:
            raise LogitlabError(f"{student}/{name} was not graded: {outcome.problem}.")


def _undo_empty_rows(ledger: Ledger, submission: Submission) -> None:
    """nbgrader has by now added or zeroed this submission's rows, which would export as a 0."""
    name, student = ledger.assignment.name, submission.student
    earlier = read_record(ledger.course, name, student)
    entry = ledger.book.entries(name, student)[student]
    if earlier and earlier.notebooks and earlier.assignment_digest == ledger.assignment.digest:
        ledger.save_scores(submission, earlier, earlier)
    elif not any(m.auto or m.manual for s in entry.sheets.values() for m in s.marks.values()):
        ledger.book.api.remove_submission(name, student)


class SaveChangedCells(SaveCells):  # type: ignore[misc]
    """Like nbgrader's `SaveCells`, but a cell may be added or removed after grading has begun."""

    def preprocess(self, nb: Any, resources: Resources) -> tuple[Any, Resources]:
        course = Course(self.config, self.parent.parent.coursedir)
        with open_ledger(course, resources["nbgrader"]["assignment"]):
            return nb, resources


class FeedbackPage(_CourseExporter):
    """Makes `nbgrader generate_feedback` write the page that `logitlab grade` writes."""

    file_extension = Unicode(".html")

    def from_notebook_node(self, nb: Any, resources: Any = None, **kwargs: Any) -> Any:
        place = resources["nbgrader"]
        assignment, student = self.assignment(place["assignment"]), place["student"]
        template = next(t for t in assignment.templates if t.name == place["notebook"])
        with open_gradebook(self.course) as book:
            ledger = Ledger(self.course, book, assignment)
            entry = book.entries(assignment.name, student)[student]
            record = read_record(self.course, assignment.name, student)
            page = ledger.pages.page(template, ledger.standing(student, entry, record), nb)
        return page, Exporter._init_resources(self, resources)
