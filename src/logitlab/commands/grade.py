"""`logitlab grade`: grades and feedback for what is new or changed."""

from logitlab.batch.gradebook import open_gradebook
from logitlab.batch.grading import Batch, Progress, grade_batch
from logitlab.course.folder import Course
from logitlab.errors import LogitlabError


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
    with open_gradebook(course, name, writes=True) as book:
        if unknown := set(students or ()) - set(course.submitters(name)):
            folder = course.show(course.path("submitted", name, min(unknown)))
            raise LogitlabError(f"There is no folder {folder}, so nothing was graded.")
        return grade_batch(
            book, students, force=force, jobs=jobs, cluster=cluster, progress=progress
        )
