"""The commands and their options. Each imports its operation late, which keeps `--help` quick."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from logitlab.course.folder import Course

NEEDS_ATTENTION = 3

app = typer.Typer(
    help="Release, grade and hand back nbgrader assignments.",
    epilog="Exit status: 0 all is well, 1 an error, 2 a usage error, 3 something needs attention.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Assignment = Annotated[str, typer.Argument(help="A folder under source/, such as ps1.")]
NoSandbox = Annotated[
    bool, typer.Option("--no-sandbox", help="Run code unconfined, with access to all your files.")
]
Container = Annotated[bool, typer.Option("--container", help="Grade under Docker or Podman.")]


def _course(no_sandbox: bool = False, container: bool = False) -> "Course":
    from logitlab.cli import show
    from logitlab.course.folder import Course

    course = Course.find(Path.cwd())
    course.announce = show.say
    if no_sandbox:
        course.settings.sandbox = False
    course.settings.container |= container
    return course


def _warm_up() -> None:
    """Have the grader's libraries load on another core while this process loads nbgrader."""
    from logitlab.grading import launcher

    if os.name == "posix":
        launcher.start()


def _finish(needs_attention: object) -> None:
    raise typer.Exit(NEEDS_ATTENTION if needs_attention else 0)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"logitlab {version('logitlab')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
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


@app.command()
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
    _warm_up()
    from logitlab.cli import show
    from logitlab.commands.build import build
    from logitlab.commands.gradescope import write_autograder
    from logitlab.course.release import side_effects

    if discard_marks and not assignment:
        raise typer.BadParameter("name the assignment whose marks may go")
    course = _course()
    names = [assignment] if assignment else course.assignments()
    for name in names:
        release = build(course, name, discard_marks)
        show.built(course, release)
        if gradescope:
            path = course.show(write_autograder(course, release))
            show.say(f"{path}: give this to Gradescope as the autograder. It holds the key.")
    broken = side_effects(course, names)
    show.section("Other assignments need mending", broken)
    _finish(broken)


@app.command("import")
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
    result = import_download(_course(), assignment, archive, roster, groups, lms)
    show.imported(result)
    _finish(result.unmatched)


@app.command()
def grade(
    assignment: Assignment,
    student: Annotated[str | None, typer.Option(metavar="ID", help="Only this student.")] = None,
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
        _warm_up()
    from logitlab.cli import show
    from logitlab.commands.grade import grade

    course, students = _course(no_sandbox, container), [student] if student else None
    with show.progress(f"Grading {assignment}") as progress:
        batch = grade(
            course,
            assignment,
            students=students,
            force=force,
            jobs=jobs,
            cluster=cluster,
            progress=progress,
        )
    show.graded(batch)
    _finish(any(standing.flags for standing in batch.standings.values()))


@app.command()
def mark(
    assignment: Annotated[str | None, typer.Argument(help="By default, all.")] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535, metavar="N")] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the link.")] = False,
    marker: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Give this marker a link of their own.")
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="NAME", help="Serve under this name; needs TLS and --marker.")
    ] = "127.0.0.1",
    cert: Annotated[Path | None, typer.Option(metavar="PEM", help="The TLS certificate.")] = None,
    key: Annotated[Path | None, typer.Option(metavar="PEM", help="Its private key.")] = None,
    new_links: Annotated[bool, typer.Option("--new-links", help="End the earlier links.")] = False,
    send: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Write a spreadsheet for this marker.")
    ] = None,
    receive: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Take the marks from such a spreadsheet.")
    ] = None,
) -> None:
    """Mark written answers and wrong code, in the browser or by spreadsheet."""
    from logitlab.cli import show
    from logitlab.commands import sheets

    if not (send or receive):
        from logitlab.marking.access import Access
        from logitlab.marking.server import serve

        course = _course()
        access = Access(course.root, host, marker or [], cert, key, new_links)
        serve(course, assignment, access, port, opens_browser=not no_browser)
    elif not assignment or (send and receive):
        raise typer.BadParameter("name the assignment, and either --send or --receive")
    elif receive:
        received = sheets.receive(_course(), assignment, receive)
        show.received(received)
        _finish(received.stale)
    else:
        show.sent(sheets.send(_course(), assignment, send or []))


@app.command()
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
    _warm_up()
    from logitlab.cli import show
    from logitlab.commands.explain import explain

    course = _course(no_sandbox, container)
    show.explained(student, explain(course, assignment, student, question))


@app.command(context_settings={"ignore_unknown_options": True})
def extend(
    assignment: Assignment,
    student: str,
    when: Annotated[list[str], typer.Argument(help="A date and time, `2 days`, or `none`.")],
) -> None:
    """Give a student a later deadline, before or after they submit."""
    from logitlab.commands.extend import extend

    typer.echo(extend(_course(), assignment, student, " ".join(when)))


@app.command()
def report(assignment: Assignment) -> None:
    """Write the class report."""
    from logitlab.commands.report import write_report

    typer.echo(f"Open {write_report(_course(), assignment)}")


@app.command()
def export(
    assignment: Annotated[str | None, typer.Argument(help="With none, the term's totals.")] = None,
    into: Annotated[
        Path | None, typer.Option(metavar="LMS_CSV", help="A gradebook or worksheet to fill in.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default, exports/.")] = None,
    column: Annotated[str | None, typer.Option(help="The assignment's title in Canvas.")] = None,
    early: Annotated[bool, typer.Option("--early", help="Only the automatic feedback.")] = False,
    solutions: Annotated[bool, typer.Option("--solutions", help="Only a solutions page.")] = False,
) -> None:
    """Write the grades and the feedback to hand back."""
    from logitlab.cli import show
    from logitlab.commands import export

    if bool(into or column) + early + solutions > bool(assignment):
        raise typer.BadParameter(
            "--into, --early and --solutions each need an assignment, and do not go together"
        )
    if assignment and solutions:
        from logitlab.commands.solutions import export_solutions

        typer.echo(f"Wrote {export_solutions(_course(), assignment, out)}")
        return
    if not assignment:
        result, title = export.export_totals(_course(), out), "Written"
    elif early:
        result = export.export_early(_course(), assignment, out)
        title = f"Early feedback for {result.sent}, and no grades"
    else:
        result = export.export(_course(), assignment, into, out, column)
        title = f"Exported {result.sent} final grade{'s' * (result.sent != 1)}"
    show.exported(title, result)
    _finish(result.held_back)


@app.command()
def demo(
    students: Annotated[int, typer.Option(min=1, max=100_000, metavar="N")] = 20,
    seed: Annotated[int, typer.Option(metavar="S")] = 0,
    remove: Annotated[bool, typer.Option("--remove", help="Take the samples out again.")] = False,
) -> None:
    """Grade a synthetic class on every assignment."""
    _warm_up()
    from logitlab.cli import show
    from logitlab.commands.demo import add_samples, remove_samples
    from logitlab.commands.grade import grade
    from logitlab.commands.report import write_report
    from logitlab.sandbox import policy

    # The samples are the course's own code.
    course = _course(no_sandbox=bool(policy.missing()) or not policy.has_landlock())
    if remove:
        typer.echo(f"Removed {remove_samples(course)} synthetic students.")
        return
    batches = []
    for name, samples in add_samples(course, students, seed).items():
        with show.progress(f"Grading {name}") as progress:
            ids = [sample.student for sample in samples]
            batches.append(grade(course, name, students=ids, progress=progress))
    show.demonstrated(course, batches, [write_report(course, b.assignment.name) for b in batches])
    _finish(any(standing.problem for batch in batches for standing in batch.standings.values()))


@app.command()
def mutate(assignment: Assignment) -> None:
    """Check that the tests catch small changes to the solutions."""
    _warm_up()
    from logitlab.cli import show
    from logitlab.commands.mutate import mutate

    with show.progress(f"Mutating {assignment}") as progress:
        verdict = mutate(_course(), assignment, progress)
    show.mutated(assignment, verdict)
    _finish(verdict.survivors or verdict.stale)
