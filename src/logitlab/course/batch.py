"""Grading a class: workers compute, and this one process writes."""

import errno
import json
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import dataclass, field, replace

from logitlab.authoring import proof
from logitlab.course.database import back_up
from logitlab.course.gradebook import Gradebook
from logitlab.course.pages import Pages
from logitlab.course.submissions import Submission, read_submission
from logitlab.files import digest, mirror
from logitlab.grading.pools import LocalPool, Pool, cores
from logitlab.model.assignment import Assignment
from logitlab.model.groups import with_groups
from logitlab.model.notebooks import answer_digests
from logitlab.model.results import Outcome
from logitlab.model.standing import Standing
from logitlab.repair.choose import own_files
from logitlab.store import saving
from logitlab.store.attempts import Attempt, save_attempt
from logitlab.store.standings import stale_penalties

Progress = Callable[[int, int], None]
"""Told how many submissions are done, and how many there are to do."""

_BAD_NAME = (errno.ENAMETOOLONG, errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.EILSEQ)


@dataclass
class Batch:
    assignment: Assignment
    standings: dict[str, Standing]
    graded: list[str]
    """The students whose work this run looked at."""
    changed: dict[str, tuple[float, float]] = field(default_factory=dict)
    """For each who had a score and now has another: the old one and the new."""
    gone: list[str] = field(default_factory=list)
    """The students who have a grade but no longer a folder in `submitted/`."""


def grade_batch(
    book: Gradebook,
    students: list[str] | None = None,
    *,
    force: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = lambda done, total: None,
) -> Batch:
    """Grade what is new or changed, and refresh the feedback of whatever was marked by hand."""
    standings, attempts, pages = book.standings(), book.attempts(), Pages(book)
    groups = book.groups or {}
    if students is not None:
        members = sorted({member for who in students for member in groups.get(who, [who])})
        standings = {student: standings[student] for student in members if student in standings}
    submitters = book.course.submitters(book.assignment.name)
    before = {student: standing.score for student, standing in standings.items() if standing.marks}
    todo = [
        student
        for student in submitters
        if student in standings
        if force or standings[student].is_outdated or _deserves_a_retry(book, attempts[student])
    ]
    pages.refresh({student: standings[student] for student in standings.keys() - set(todo)})
    if todo:
        progress(0, len(todo))
        with closing(_pool(book.assignment, len(todo), jobs, cluster)) as pool:
            outcomes = _outcomes(book, pool, todo, meanwhile=pages.warm_up)
            for done, (submission, outcome) in enumerate(outcomes, 1):
                if done == 1:
                    _prepare(book, [attempts[student] for student in todo if student in attempts])
                earlier = attempts.pop(submission.student, Attempt())
                standing = _save(book, pages, submission, outcome, earlier)
                old = standings[standing.student]
                standing.is_stand_in, standing.is_team = old.is_stand_in, old.is_team
                standings[standing.student] = standing
                progress(done, len(todo))
    if todo and groups:
        standings = with_groups(standings, groups)
        pages.refresh({student: standings[student] for student in groups.keys() & standings.keys()})
    scores = {student: (old or 0, standings[student].score or 0) for student, old in before.items()}
    changed = {student: pair for student, pair in scores.items() if abs(pair[0] - pair[1]) > 1e-9}
    gone = sorted(s for s in before.keys() - set(submitters) if not standings[s].author)
    return Batch(book.assignment, standings, todo, changed, gone)


def _deserves_a_retry(book: Gradebook, attempt: Attempt) -> bool:
    """The fault was the grader's, or the grader has since been upgraded."""
    return not attempt.files_digest or attempt.grader != book.grader


def _pool(assignment: Assignment, count: int, jobs: int | None, cluster: str | None) -> Pool:
    if cluster:
        from logitlab.grading.cluster import ClusterPool  # Dask is optional, and slow to import.

        return ClusterPool(assignment, cluster)
    return LocalPool(assignment, min(jobs or cores(), count + 1))  # The key is one more.


def _outcomes(
    book: Gradebook, pool: Pool, students: Iterable[str], meanwhile: Callable[[], None]
) -> Iterator[tuple[Submission, Outcome]]:
    """Keep the pool fed, with few submissions in memory. None comes before the key's proof."""
    assignment = book.assignment
    key: Future[Outcome] | None = pool.submit(assignment.key)
    waiting = (read_submission(book.course, assignment.name, student) for student in students)
    running: dict[Future[Outcome], Submission] = {}
    while True:
        while len(running) < 2 * pool.size and (submission := next(waiting, None)):
            if submission.problem:
                future = Future[Outcome]()
                future.set_result(Outcome(problem=submission.problem))
            else:
                future = pool.submit(submission.work)
            running[future] = submission
        if key:
            meanwhile()
            proof.require_key_passes(assignment, key.result())
            key = None
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future.result()


def _prepare(book: Gradebook, earlier: list[Attempt]) -> None:
    """What has to be in the gradebook before the first graded notebook is replaced."""
    if any(attempt.assignment_digest != book.assignment.digest for attempt in earlier):
        back_up(book.course, book.database, "before-regrading")
    book.build_if_new()
    templates = {template.name: template for template in book.assignment.templates}
    with book.database.writing() as db:
        for student, submission_id, name in saving.without_answers(db, book.id):
            template = templates[name]
            found = (book.graded_notebook(student, n) for n in (name, *template.former_names))
            if notebook := next(filter(None, found), None):
                sheet = saving.Sheet(db, book.id, submission_id, template)
                sheet.save_answers(answer_digests(template, notebook))


def _save(
    book: Gradebook, pages: Pages, submission: Submission, outcome: Outcome, earlier: Attempt
) -> Standing:
    """The files, then one transaction, then the page. Each can tell that it is out of step."""
    student = submission.student
    attempt = replace(earlier, assignment_digest=book.assignment.digest, grader=book.grader)
    attempt.files_digest = "" if outcome.our_fault else submission.digest
    try:
        if not outcome.problem:
            attempt.notebook_digests = _write_files(book, submission, outcome)
            attempt.graded_digest = submission.digest
    except OSError as error:
        if error.errno not in _BAD_NAME:
            raise
        outcome = Outcome(problem=f"one of its files cannot be copied ({error.strerror})")
    attempt.problem = outcome.problem
    with book.database.writing() as db:
        save_attempt(db, book.id, student, attempt)
        if not outcome.problem:
            submission_id = saving.save_submission(db, book.id, student, submission.timestamp)
            for template, graded in zip(book.assignment.templates, outcome.notebooks, strict=True):
                sheet = saving.Sheet(db, book.id, submission_id, template)
                sheet.save(graded, is_new_work=earlier.graded_digest != submission.digest)
        standing = book.standing(db, student)
        saving.save_penalties(db, stale_penalties(db, book.id, {student: standing}))
    standing.problem = outcome.problem
    pages.write(standing, attempt, {graded.name: graded.notebook for graded in outcome.notebooks})
    return standing


def _write_files(book: Gradebook, submission: Submission, outcome: Outcome) -> dict[str, str]:
    """Returns a hash of each graded notebook."""
    assignment = book.assignment
    contents = {graded.name: json.dumps(graded.notebook).encode() for graded in outcome.notebooks}
    files = assignment.support | own_files(assignment, submission.files)
    files |= {f"{name}.ipynb": content for name, content in contents.items()}
    folder = book.course.path("autograded", assignment.name, submission.student)
    mirror(folder, files)
    book.course.share(folder)
    return {name: digest(content) for name, content in contents.items()}
