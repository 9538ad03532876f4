"""The commands that come before any work is in."""

from pathlib import Path
from typing import Annotated

import typer

from logitlab.cli.shared import Assignment, find_course, finish, warm_up


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    origin: Annotated[
        Path | None,
        typer.Option("--from", metavar="COURSE", exists=True, help="Copy its assignments."),
    ] = None,
) -> None:
    """Make a new course: the four assignments, or last term's without its students."""
    from logitlab.commands.init import init

    if origin:
        from logitlab.commands.next_term import init_from

        left_out = "".join(f"\nLeft out: {setting}" for setting in init_from(folder, origin))
        typer.echo(f"Made a course in {folder}. Set its dates, and run `logitlab build`.{left_out}")
    else:
        init(folder)
        typer.echo(f"Made a course in {folder}. Go there and try `logitlab demo`.")


def build(
    assignment: Annotated[str | None, typer.Argument(help="By default, all.")] = None,
    discard_marks: Annotated[
        bool, typer.Option("--discard-marks", help="Drop the marks on cells that are gone.")
    ] = False,
    gradescope: Annotated[
        bool, typer.Option("--gradescope", help="Also write an autograder zip for Gradescope.")
    ] = False,
) -> None:
    """Prove an assignment sound, and write its student version."""
    warm_up()
    from logitlab.cli import show
    from logitlab.commands.build import build
    from logitlab.course.release import side_effects
    from logitlab.gradescope.bundle import write_autograder

    if discard_marks and not assignment:
        raise typer.BadParameter("name the assignment whose marks may go")
    course = find_course()
    names = [assignment] if assignment else course.assignments()
    for name in names:
        release = build(course, name, discard_marks)
        show.built(course, release)
        if gradescope:
            path = course.show(write_autograder(course, release))
            show.say(f"{path}: give this to Gradescope as the autograder. It holds the key.")
    broken = side_effects(course, names)
    show.section("Other assignments need fixing", broken)
    finish(broken)


def demo(
    students: Annotated[int, typer.Option(min=1, max=100_000, metavar="N")] = 20,
    seed: Annotated[int, typer.Option(metavar="S")] = 0,
    remove: Annotated[bool, typer.Option("--remove", help="Take the samples out again.")] = False,
) -> None:
    """Grade a synthetic class on every assignment."""
    if not remove:
        warm_up()
    from logitlab.cli import show
    from logitlab.commands.demo import add_samples, remove_samples
    from logitlab.commands.grade import grade
    from logitlab.commands.report import write_report
    from logitlab.sandbox import policy

    # The samples are the course's own code.
    course = find_course(no_sandbox=bool(policy.missing()) or not policy.has_landlock())
    if remove:
        typer.echo(f"Removed {remove_samples(course)} synthetic students.")
        return
    batches = []
    for name, samples in add_samples(course, students, seed).items():
        with show.progress(f"Grading {name}") as progress:
            ids = [sample.student for sample in samples]
            batches.append(grade(course, name, students=ids, progress=progress))
    show.demonstrated(course, batches, [write_report(course, b.assignment.name) for b in batches])
    finish(any(standing.problem for batch in batches for standing in batch.standings.values()))


def mutate(assignment: Assignment) -> None:
    """Check that the tests catch small changes to the solutions."""
    warm_up()
    from logitlab.cli import show
    from logitlab.commands.mutate import mutate

    with show.progress(f"Mutating {assignment}") as progress:
        verdict = mutate(find_course(), assignment, progress)
    show.mutated(assignment, verdict)
    finish(verdict.survivors or verdict.stale)
