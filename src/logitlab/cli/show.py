"""What the commands print."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table

from logitlab.feedback.markup import number
from logitlab.model.groups import people_of
from logitlab.model.results import NOT_ANSWERED
from logitlab.model.standing import Standing, Status

if TYPE_CHECKING:  # No command should pay for loading the others.
    from logitlab.batch.grading import Batch
    from logitlab.commands.explain import Explanation
    from logitlab.commands.export import Exported
    from logitlab.commands.import_ import Imported
    from logitlab.commands.mutate import Verdict
    from logitlab.course.folder import Course
    from logitlab.course.release import Release
    from logitlab.marking.spreadsheets import Received

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_MAX_DEMO_ROWS = 40
_SHELLS_PATH = os.environ.get("PATH")
"""As it was before a course's settings added to it."""


def say(text: str = "") -> None:
    """A file name or a student's message must not be able to drive the terminal."""
    print(_CONTROL.sub("?", text), flush=True)


def section(title: str, lines: Iterable[str]) -> None:
    if lines := list(lines):
        say(f"\n{title}:")
        say(textwrap.indent("\n".join(lines), "  "))


def _names(title: str, names: list[str]) -> None:
    section(f"{title} ({len(names)})", textwrap.wrap(", ".join(names), 96, break_on_hyphens=False))


@contextlib.contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def built(course: Course, release: Release) -> None:
    assignment = release.assignment
    points = sum(s.points or 0 for t in assignment.templates for s in t.cells if s.is_test)
    verdict = f"the key earns all {points:g} automatic points, and the blank none"
    verdict = "written, with warnings" if release.warnings else verdict
    say(f"{course.show(course.path('release', assignment.name))}: {verdict}.")
    folder = course.show(course.handouts(assignment.name))
    say(f"{folder}: post {' or '.join(release.handouts)}.")
    _names("Handed out", sorted(release.files))
    _names("Kept for the hidden tests", sorted(assignment.unlisted))
    section("Warnings", release.warnings)
    section("Changed since the last build", release.changes)


def graded(batch: Batch) -> None:
    everyone = batch.standings.values()
    fresh = [batch.standings[student] for student in batch.graded]
    unchanged = sum(s.status is not Status.MISSING and not s.author for s in everyone) - len(fresh)
    say(f"{batch.assignment.name}: {len(fresh)} looked at, {unchanged} unchanged.")
    counts = Counter(standing.status for standing in people_of(batch.standings).values())
    for status in Status:
        if counts[status]:
            say(f"{counts[status]:6} {status}")
    scores = batch.changed.items()
    section("Scores that changed", (f"{who}: {number(a)} → {number(b)}" for who, (a, b) in scores))
    _names("Graded, but no longer in submitted/", batch.gone)
    section("Repaired", (f"{s.student}: {' '.join(s.repairs)}" for s in fresh if s.repairs))
    section(
        "Manual marks that hide a different score",
        (f"{s.student}: {' '.join(s.overrides)}" for s in fresh if s.overrides),
    )
    section(
        "To be marked again (the earlier mark and comment are kept, and return if the answer does)",
        (f"{s.student}: {' '.join(s.reopened)}" for s in fresh if s.reopened),
    )
    section(
        "Stopped by a limit",
        (f"{s.student}: {' '.join(s.limits_passed)}" for s in fresh if s.limits_passed),
    )
    _names("Scored 0", [s.student for s in fresh if s.is_final and not s.score])
    _names("Missing", [s.student for s in everyone if s.status is Status.MISSING])
    name = batch.assignment.name
    shared = {(s.student, *s.flags) for s in everyone if not s.author}
    own = (s for s in everyone if s.flags and (s.author, *s.flags) not in shared)
    section("Needs attention", (f"submitted/{s.student}/{name}: {' '.join(s.flags)}" for s in own))
    if counts[Status.NOT_GRADED]:
        say("Ask for a new copy, or leave only the right file in the folder; then grade again.")


def explained(student: str, explanations: list[Explanation]) -> None:
    if not explanations:
        say(f"{student} passes every test.")
    for each in explanations:
        differs = each.recorded is not None and number(each.recorded) != number(each.earned)
        recorded = f"; the gradebook has {number(each.recorded or 0)}" if differs else ""
        say(f"\n{each.question}: {number(each.earned)} of {number(each.points)} points{recorded}")
        for detail in each.details:
            say("\n" + textwrap.indent(detail, "  "))
    if any(each.details for each in explanations):
        say("\nThese are hidden cases: do not pass them on to students.")


def sent(files: dict[Path, int]) -> None:
    section("Written", (f"{path}: {count} to mark" for path, count in files.items()))
    say("Send each marker their .csv and .html file. Both hold students' work and the rubric.")


def received(result: Received) -> None:
    say(f"{result.saved} saved, {result.unchanged} already as given, {result.blank} left blank.")
    section("Not saved; settle these with `logitlab mark`", result.stale)


def imported(result: Imported) -> None:
    counts = Counter(change for _, change in result.matched.values())
    summary = ", ".join(f"{count} {change}" for change, count in counts.items()) or "no work"
    say(f"Read {result.kind}: {summary}." if result.kind else "Saved.")
    section(
        "Matched",
        (f"{who} <- {label} ({change})" for who, (label, change) in result.matched.items()),
    )
    section("Graded as one", map(", ".join, result.groups))
    section("Ignored", (f"{name}: {reason}" for name, reason in result.ignored.items()))
    _names("Missing", result.missing)
    section("Notes", result.notes)
    section("Not matched", (f"{name}: {reason}" for name, reason in result.unmatched.items()))


def exported(title: str, result: Exported) -> None:
    section(title, map(str, result.files))
    _names("Missing, and left untouched", result.missing)
    section("Left untouched", (f"{who}: {reason}" for who, reason in result.held_back.items()))
    section("Notes", result.notes)


def demonstrated(course: Course, batches: list[Batch], reports: list[Path]) -> None:
    table = Table("Student", box=box.SIMPLE_HEAD, title="Automatic points of a synthetic class")
    for batch in batches:
        table.add_column(batch.assignment.name, justify="right")
    table.add_column(f"Mistakes found in {batches[0].assignment.name}")
    students = list(batches[0].standings)
    for student in students[:_MAX_DEMO_ROWS]:
        scores = (batch.standings[student].score for batch in batches)
        cells = ("not graded" if score is None else number(score) for score in scores)
        table.add_row(student, *cells, _mistakes(batches[0].standings[student]))
    Console(markup=False).print(table)
    if len(students) > _MAX_DEMO_ROWS:
        say(f"The reports list the other {len(students) - _MAX_DEMO_ROWS}.")
    first = batches[0].assignment
    page = course.path("feedback", first.name, students[0]) / f"{first.templates[0].name}.html"
    section("A student's feedback", [course.show(page)])
    section("The class reports", map(course.show, reports))
    section("To take this class out again", [f"{_program()} demo --remove"])
    section("To mark the written answers", [f"{_program()} mark"])


def _program() -> str:
    """As it has to be typed in this shell."""
    found = shutil.which("logitlab", path=_SHELLS_PATH)
    if found and Path(found).resolve() == Path(sys.argv[0]).resolve():
        return "logitlab"
    is_module = sys.argv[0].endswith("__main__.py")
    return shlex.join([sys.executable, "-m", "logitlab"] if is_module else sys.argv[:1])


def _mistakes(standing: Standing) -> str:
    findings = [f for remarks in standing.remarks.values() for f in remarks.findings]
    blank = sum(finding.mistake == NOT_ANSWERED for finding in findings)
    named = [f"{f.question}: {f.mistake or 'wrong'}" for f in findings if f.mistake != NOT_ANSWERED]
    if blank:
        named.append(f"{blank} not answered")
    return "; ".join(named)


def mutated(name: str, verdict: Verdict) -> None:
    caught = verdict.total - len(verdict.survivors) - len(verdict.equivalent)
    say(f"{name}: {caught} of {verdict.total} mutants lose points.")
    for what, missing in (
        ("fail a visible check", verdict.unseen),
        ("get an example that shows the fault", verdict.without_example),
        ("get a named cause", verdict.unnamed),
    ):
        count = caught - len(missing)
        say(f"  Of those, {count} {what} ({count / (caught or 1):.1%}).")
    section("Wrong, but pass every visible check", verdict.unseen)
    section("Wrong, but with no example", verdict.without_example)
    section("Equivalent", (f"{line}\n    {why}" for line, why in verdict.equivalent.items()))
    section("Listed as equivalent, but not among the survivors", verdict.stale)
    section("Full marks", verdict.survivors)
    if verdict.survivors:
        say(f"Add a case that catches each, or list it in checks/{name}/equivalent_mutants.toml.")
