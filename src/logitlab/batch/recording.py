"""Recording what the workers found: the files, then one transaction, then the pages.

Each of the three can tell that it is out of step, so an interruption only means grading again.
"""

import errno
import json
from dataclasses import dataclass, replace

from logitlab.batch.gradebook import Gradebook
from logitlab.batch.pages import Pages
from logitlab.course.database import back_up
from logitlab.course.submissions import Submission
from logitlab.files import digest, mirror
from logitlab.model.results import Outcome
from logitlab.model.standing import Standing
from logitlab.repair.choose import own_files
from logitlab.store import saving
from logitlab.store.attempts import Attempt, save_attempt
from logitlab.store.database import Connection
from logitlab.store.digests import answer_digests
from logitlab.store.standings import stale_penalties

_BAD_NAME = (errno.ENAMETOOLONG, errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.EILSEQ)


@dataclass
class Graded:
    submission: Submission
    outcome: Outcome
    earlier: Attempt


def prepare(book: Gradebook, earlier: list[Attempt]) -> None:
    """Save what the gradebook needs from the old graded notebooks, before any is replaced."""
    if any(attempt.assignment_digest != book.assignment.digest for attempt in earlier):
        back_up(book.course, book.database, "before-regrading")
    book.build_if_new()
    templates = {template.name: template for template in book.assignment.templates}
    with book.database.writing() as db:
        for student, submission_id, name in saving.without_answers(db, book.id):
            template = templates[name]
            found = (book.graded_notebook(student, n) for n in (name, *template.former_names))
            if notebook := next(filter(None, found), None):
                rows = saving.NotebookRows(db, book.id, submission_id, template)
                rows.save_answers(answer_digests(template, notebook))


def record(book: Gradebook, pages: Pages, work: list[Graded]) -> list[Standing]:
    attempts = [_attempt(book, graded) for graded in work]
    with book.database.writing() as db:
        standings = [_save(book, db, *pair) for pair in zip(work, attempts, strict=True)]
    for graded, attempt, standing in zip(work, attempts, standings, strict=True):
        notebooks = {each.name: each.notebook for each in graded.outcome.notebooks}
        pages.write(standing, attempt, notebooks)
    return standings


def _attempt(book: Gradebook, graded: Graded) -> Attempt:
    """Write the graded files, and say what became of the submission."""
    submission, outcome = graded.submission, graded.outcome
    attempt = replace(graded.earlier, assignment_digest=book.assignment.digest, grader=book.grader)
    attempt.files_digest = "" if outcome.our_fault else submission.digest
    attempt.problem = outcome.problem
    if outcome.traceback:
        book.course.announce(f"The grader failed on {submission.student}:\n{outcome.traceback}")
    try:
        if not outcome.problem:
            attempt.notebook_digests = _write_files(book, submission, outcome)
            attempt.graded_digest = submission.digest
    except OSError as error:
        if error.errno not in _BAD_NAME:
            raise
        attempt.problem = f"one of its files cannot be copied ({error.strerror})"
        graded.outcome = Outcome(problem=attempt.problem)
    return attempt


def _save(book: Gradebook, db: Connection, graded: Graded, attempt: Attempt) -> Standing:
    submission, student = graded.submission, graded.submission.student
    save_attempt(db, book.id, student, attempt)
    if not attempt.problem:
        submission_id = saving.save_submission(db, book.id, student, submission.timestamp)
        is_new_work = graded.earlier.graded_digest != submission.digest
        for template, each in zip(book.assignment.templates, graded.outcome.notebooks, strict=True):
            saving.NotebookRows(db, book.id, submission_id, template).save(each, is_new_work)
    standing = book.standing(db, student)
    saving.save_penalties(db, stale_penalties(db, book.id, {student: standing}))
    standing.problem = attempt.problem
    return standing


def _write_files(book: Gradebook, submission: Submission, outcome: Outcome) -> dict[str, str]:
    """Write the student's folder under `autograded/`, and return a hash of each notebook."""
    assignment = book.assignment
    contents = {graded.name: json.dumps(graded.notebook).encode() for graded in outcome.notebooks}
    files = assignment.support | assignment.unlisted | own_files(assignment, submission.files)
    files |= {f"{name}.ipynb": content for name, content in contents.items()}
    folder = book.course.path("autograded", assignment.name, submission.student)
    mirror(folder, files)
    book.course.share(folder)
    return {name: digest(content) for name, content in contents.items()}
