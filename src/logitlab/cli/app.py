"""The list of commands, in the order of `--help`."""

from typing import Annotated

import typer

from logitlab.cli import grading, preparing, returning

app = typer.Typer(
    help="Release, grade and hand back nbgrader assignments.",
    epilog="Exit status: 0 all is well, 1 an error, 2 a usage error, 3 something needs attention.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

app.command()(preparing.init)
app.command()(preparing.build)
app.command("import")(grading.import_)
app.command()(grading.grade)
app.command()(returning.mark)
app.command()(grading.explain)
app.command(context_settings={"ignore_unknown_options": True})(grading.extend)
app.command()(returning.report)
app.command()(returning.export)
app.command()(preparing.demo)
app.command()(preparing.mutate)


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
