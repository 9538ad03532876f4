"""The commands for marking work and handing it back."""

from pathlib import Path
from typing import Annotated

import typer

from logitlab.cli.shared import Assignment, find_course, finish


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
    from logitlab.marking import spreadsheets

    if not (send or receive):
        from logitlab.marking.access import Access
        from logitlab.marking.server import serve

        course = find_course()
        access = Access(course.root, host, marker or [], cert, key, new_links)
        serve(course, assignment, access, port, opens_browser=not no_browser)
    elif not assignment or (send and receive):
        raise typer.BadParameter("name the assignment, and either --send or --receive")
    elif receive:
        received = spreadsheets.receive(find_course(), assignment, receive)
        show.received(received)
        finish(received.stale)
    else:
        show.sent(spreadsheets.send(find_course(), assignment, send or []))


def report(assignment: Assignment) -> None:
    """Write the class report."""
    from logitlab.commands.report import write_report

    typer.echo(f"Open {write_report(find_course(), assignment)}")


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

        typer.echo(f"Wrote {export_solutions(find_course(), assignment, out)}")
        return
    if not assignment:
        result, title = export.export_totals(find_course(), out), "Written"
    elif early:
        result = export.export_early(find_course(), assignment, out)
        title = f"Early feedback for {result.sent}, and no grades"
    else:
        result = export.export(find_course(), assignment, into, out, column)
        title = f"Exported {result.sent} final grade{'s' * (result.sent != 1)}"
    show.exported(title, result)
    finish(result.held_back)
