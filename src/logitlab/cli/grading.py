"""The commands that take work in and grade it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from logitlab.cli.shared import Assignment, Container, NoSandbox, find_course, finish, warm_up


def import_(
    assignment: Assignment,
    archive: Annotated[
        Path | None, typer.Argument(help="A Canvas or Moodle download, a zip or a folder.")
    ] = None,
    roster: Annotated[
        Path | None, typer.Option(help="The LMS's gradebook or worksheet, or a simple CSV.")
    ] = None,
    groups: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Each student's id and group.")
    ] = None,
    lms: Annotated[
        str | None, typer.Option(metavar="NAME", help="canvas, moodle or plain, if it is misread.")
    ] = None,
) -> None:
    """Put a download of students' work into submitted/."""
    from logitlab.cli import show
    from logitlab.commands.import_ import import_download

    if not (archive or roster or groups):
        raise typer.BadParameter("give a download, --roster or --groups")
    result = import_download(find_course(), assignment, archive, roster, groups, lms)
    show.imported(result)
    finish(result.unmatched)


@contextlib.contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        typer.echo("Stopped. What was saved is kept; run the command again for the rest.", err=True)
        raise


def grade(
    assignment: Assignment,
    students: Annotated[
        list[str] | None,
        typer.Option("--student", metavar="ID", help="Only this student. It may be repeated."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Also what has not changed.")] = False,
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Cores to use.")] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Grade on this Dask cluster.")
    ] = None,
    no_sandbox: NoSandbox = False,
    container: Container = False,
) -> None:
    """Grade what is new or changed, and write feedback."""
    if container and cluster:
        raise typer.BadParameter("give either --container or --cluster")
    if not (container or cluster):
        warm_up()
    from logitlab.cli import show
    from logitlab.commands.grade import grade

    course = find_course(no_sandbox, container)
    with _resumable(), show.progress(f"Grading {assignment}") as progress:
        batch = grade(
            course,
            assignment,
            students=students or None,
            force=force,
            jobs=jobs,
            cluster=cluster,
            progress=progress,
        )
    show.graded(batch)
    finish(any(standing.flags for standing in batch.standings.values()))


def explain(
    assignment: Assignment,
    student: str,
    question: Annotated[
        str | None, typer.Argument(help="By default, all that lost points.")
    ] = None,
    no_sandbox: NoSandbox = False,
    container: Container = False,
) -> None:
    """For staff: each hidden case that a student fails, with expected and got."""
    warm_up()
    from logitlab.cli import show
    from logitlab.commands.explain import explain

    course = find_course(no_sandbox, container)
    show.explained(student, explain(course, assignment, student, question))


def extend(
    assignment: Assignment,
    student: str,
    when: Annotated[list[str], typer.Argument(help="A date and time, `2 days`, or `none`.")],
) -> None:
    """Give a student a later deadline, before or after they submit."""
    from logitlab.commands.extend import extend

    typer.echo(extend(find_course(), assignment, student, " ".join(when)))
