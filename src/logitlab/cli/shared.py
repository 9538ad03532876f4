"""What the commands share. Each imports its operation late, which keeps `--help` quick."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from logitlab.course.folder import Course

NEEDS_ATTENTION = 3

Assignment = Annotated[str, typer.Argument(help="A folder under source/, such as ps1.")]
NoSandbox = Annotated[
    bool, typer.Option("--no-sandbox", help="Run code unconfined, with access to all your files.")
]
Container = Annotated[bool, typer.Option("--container", help="Grade under Docker or Podman.")]


def find_course(no_sandbox: bool = False, container: bool = False) -> "Course":
    from logitlab.cli import show
    from logitlab.course.folder import Course

    course = Course.find(Path.cwd(), announce=show.say)
    if no_sandbox:
        course.settings.sandbox = False
    course.settings.container |= container
    return course


def warm_up() -> None:
    """Have the grader's libraries load on another core while this process loads nbgrader."""
    from logitlab.workers import launcher

    if os.name == "posix":
        launcher.start()


def finish(needs_attention: object) -> None:
    raise typer.Exit(NEEDS_ATTENTION if needs_attention else 0)
