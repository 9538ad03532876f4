"""Grading a class: workers compute, and this one process writes."""

from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import dataclass, field

from logitlab.authoring import proof
from logitlab.batch.gradebook import Gradebook
from logitlab.batch.pages import Pages
from logitlab.batch.recording import Graded, prepare, record
from logitlab.course.submissions import Submission, read_submission
from logitlab.model.assignment import Assignment
from logitlab.model.groups import with_groups
from logitlab.model.results import Outcome
from logitlab.model.standing import Standing
from logitlab.store.attempts import Attempt
from logitlab.workers.pools import LocalPool, Pool, cores

Progress = Callable[[int, int], None]
"""A callback that is told how many submissions are done, and how many there are in all."""

_QUEUED, _MAX_QUEUED_BYTES = 6, 64 << 20
_GATHERING_SECONDS = 0.6


@dataclass
class Batch:
    assignment: Assignment
    standings: dict[str, Standing]
    graded: list[str]
    """The students whose work this run looked at."""
    changed: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The old score and the new one, for each student whose score has changed."""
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
        if force
        or standings[student].is_outdated
        or _deserves_a_retry(book, standings[student], attempts[student])
    ]
    pages.refresh({student: standings[student] for student in standings.keys() - set(todo)})
    if todo:
        progress(0, len(todo))
        with closing(_pool(book.assignment, len(todo), jobs, cluster)) as pool:
            done = 0
            for finished in _outcomes(book, pool, todo, meanwhile=pages.warm_up):
                if not done:
                    prepare(book, [attempts[student] for student in todo if student in attempts])
                work = [Graded(s, out, attempts.pop(s.student, Attempt())) for s, out in finished]
                for standing in record(book, pages, work):
                    old = standings[standing.student]
                    standing.is_placeholder, standing.is_team = old.is_placeholder, old.is_team
                    standings[standing.student] = standing
                    done += 1
                    progress(done, len(todo))
    if todo and groups:
        standings = with_groups(standings, groups)
        pages.refresh({student: standings[student] for student in groups.keys() & standings.keys()})
    scores = {student: (old or 0, standings[student].score or 0) for student, old in before.items()}
    changed = {student: pair for student, pair in scores.items() if abs(pair[0] - pair[1]) > 1e-9}
    gone = sorted(s for s in before.keys() - set(submitters) if not standings[s].author)
    return Batch(book.assignment, standings, todo, changed, gone)


def _deserves_a_retry(book: Gradebook, standing: Standing, attempt: Attempt) -> bool:
    """Whether the grader was at fault, or has since been upgraded or may have a new library."""
    return not attempt.files_digest or attempt.grader != book.grader or standing.lacks_a_library


def _pool(assignment: Assignment, count: int, jobs: int | None, cluster: str | None) -> Pool:
    if cluster:
        from logitlab.workers.cluster import ClusterPool  # Dask is optional, and slow to import.

        return ClusterPool(assignment, cluster)
    return LocalPool(assignment, min(jobs or cores(), count + 1))  # The key is one more.


def _outcomes(
    book: Gradebook, pool: Pool, students: Iterable[str], meanwhile: Callable[[], None]
) -> Iterator[list[tuple[Submission, Outcome]]]:
    """Yield the outcomes several at a time, which is quicker to record, once the key has passed.

    The pool is kept busy, with only a few submissions in memory.
    """
    assignment = book.assignment
    key = pool.submit(assignment.key)
    waiting = (read_submission(book.course, assignment.name, student) for student in students)
    running: dict[Future[Outcome], Submission] = {}

    def feed() -> None:
        while _has_room(pool, running.values()) and (submission := next(waiting, None)):
            running[_submitted(pool, submission)] = submission

    feed()
    meanwhile()
    proof.require_key_passes(assignment, key.result())
    while running:
        wait(list(running)[: -2 * pool.size], timeout=_GATHERING_SECONDS)
        done = wait(running, return_when=FIRST_COMPLETED).done
        finished = [(running.pop(future), future.result()) for future in done]
        feed()
        yield finished


def _has_room(pool: Pool, running: Collection[Submission]) -> bool:
    held = sum(len(data) for submission in running for data in submission.files.values())
    return len(running) < pool.size * (_QUEUED if held < _MAX_QUEUED_BYTES else 2)


def _submitted(pool: Pool, submission: Submission) -> Future[Outcome]:
    if not submission.problem:
        return pool.submit(submission.work)
    future = Future[Outcome]()
    future.set_result(Outcome(problem=submission.problem))
    return future
