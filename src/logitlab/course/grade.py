"""`logitlab grade`: workers compute, and this one process writes."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import dataclass

from logitlab.course import proof
from logitlab.course.folder import Course
from logitlab.course.ledger import Ledger, open_ledger
from logitlab.course.submissions import Submission, read_submission
from logitlab.errors import LogitlabError
from logitlab.grading.workers import LocalPool, Pool, cores
from logitlab.model.assignment import Assignment
from logitlab.model.results import Outcome
from logitlab.model.standing import Standing

Progress = Callable[[int, int], None]
"""Told how many submissions are done, and how many there are to do."""


@dataclass
class Batch:
    assignment: Assignment
    standings: dict[str, Standing]
    graded: list[str]
    """The students whose work this run looked at."""


def grade(
    course: Course,
    name: str,
    *,
    students: list[str] | None = None,
    force: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = lambda done, total: None,
) -> Batch:
    """Grade what is new or changed, and refresh the feedback of whatever was marked by hand."""
    with course.locked(), open_ledger(course, name) as ledger:
        submitters = course.submitters(name)
        for student in set(students or ()) - set(submitters):
            folder = course.show(course.path("submitted", name, student))
            raise LogitlabError(f"There is no folder {folder}, so nothing was graded.")
        standings, outdated = ledger.review()
        todo = [s for s in (submitters if force else outdated) if students is None or s in students]
        if todo:
            progress(0, len(todo))
            with closing(_pool(course, ledger.assignment, len(todo), jobs, cluster)) as pool:
                for done, (submission, outcome) in enumerate(_outcomes(ledger, pool, todo), 1):
                    standings[submission.student] = ledger.save(submission, outcome)
                    progress(done, len(todo))
        if students is not None:
            standings = {student: standings[student] for student in students}
        return Batch(ledger.assignment, standings, todo)


def _pool(
    course: Course, assignment: Assignment, count: int, jobs: int | None, cluster: str | None
) -> Pool:
    if cluster:
        from logitlab.grading.cluster import ClusterPool  # Dask is optional, and slow to import.

        return ClusterPool(assignment, cluster)
    return LocalPool(assignment, min(jobs or cores(), count))


def _outcomes(
    ledger: Ledger, pool: Pool, students: Iterable[str]
) -> Iterator[tuple[Submission, Outcome]]:
    """Keep the pool fed, with few submissions in memory. None comes before the key's proof."""
    assignment = ledger.assignment
    key: Future[Outcome] | None = pool.submit(proof.key_files(assignment))
    waiting = (read_submission(ledger.course, assignment.name, student) for student in students)
    running: dict[Future[Outcome], Submission] = {}
    while True:
        while len(running) < 2 * pool.size and (submission := next(waiting, None)):
            if submission.problem:
                (future := Future[Outcome]()).set_result(Outcome(problem=submission.problem))
            else:
                future = pool.submit(submission.work)
            running[future] = submission
        if key:
            proof.require_key_passes(assignment, key.result())
            key = None
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future.result()
