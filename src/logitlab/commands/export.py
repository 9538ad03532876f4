"""`logitlab export`: a grades file, an upload for the LMS, and the feedback to hand back."""

from dataclasses import dataclass, field
from pathlib import Path

from logitlab.batch.gradebook import Gradebook, open_gradebook
from logitlab.batch.pages import Pages
from logitlab.batch.returns import write_returns
from logitlab.course.folder import Course
from logitlab.errors import LogitlabError
from logitlab.feedback.tables import grades_table, totals_table
from logitlab.files import replace_file
from logitlab.lms.directory import Unmatched
from logitlab.lms.systems import Roster, read_roster
from logitlab.model.groups import has_anonymous_work, people_of
from logitlab.model.standing import Standing, Status

_ANONYMOUS = "the work is anonymous. Once the names are revealed, import it again with --roster"


@dataclass
class Exported:
    files: list[Path] = field(default_factory=list)
    sent: int = 0
    held_back: dict[str, str] = field(default_factory=dict)
    """Students who handed something in but get no grade yet, each with the reason."""
    missing: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def write(self, path: Path, content: bytes) -> None:
        replace_file(path, content)
        self.files.append(path)


def export(
    course: Course, name: str, into: Path | None, out: Path | None, column: str | None
) -> Exported:
    out = course.exports(out)
    if into and into.resolve() == (out / f"{name}-upload.csv").resolve():
        raise LogitlabError(f"{into} would be overwritten. Pass a fresh download.")
    with open_gradebook(course, name) as book:
        everyone = book.standings()
        Pages(book).refresh(everyone)
        standings = people_of(everyone)
        result = _sorted_out(standings, [Status.GRADED, Status.REPAIRED])
        final = {who: standing for who, standing in standings.items() if standing.is_final}
        if into:
            upload = _filled_in(book, read_roster(into, name), column, everyone, result)
            result.write(out / f"{name}-upload.csv", upload)
        result.write(out / f"{name}-grades.csv", grades_table(book.assignment, standings.values()))
        told = [s for s in standings.values() if s.is_final or (s.problem and not s.is_outdated)]
        _write_feedback(book, told, out / f"{name}-feedback.zip", result, is_early=False)
        result.sent = len(final.keys() - result.held_back.keys())
        if any(standing.status is Status.WAITING for standing in standings.values()):
            result.notes.append("To hand back the automatic feedback meanwhile, add --early.")
        return result


def export_early(course: Course, name: str, out: Path | None) -> Exported:
    """Export what the tests found, with no grade and nothing that a marker gave."""
    path = course.exports(out) / f"{name}-early-feedback.zip"
    with open_gradebook(course, name) as book:
        standings = people_of(book.standings())
        result = _sorted_out(standings, [Status.GRADED, Status.REPAIRED, Status.WAITING])
        told = [s for s in standings.values() if (s.marks or s.problem) and not s.is_outdated]
        _write_feedback(book, [s.before_marking() for s in told], path, result, is_early=True)
        result.sent = len(told)
        return result


def export_totals(course: Course, out: Path | None) -> Exported:
    """Export a row for each student, with every assignment for which work was handed in."""
    result, assignments = Exported(), {}
    for name in course.assignments():
        with open_gradebook(course, name) as book:
            standings = people_of(book.standings())
        if any(standing.status is not Status.MISSING for standing in standings.values()):
            assignments[name] = book.assignment.points, standings
        waiting = _sorted_out(standings, [Status.GRADED, Status.REPAIRED]).held_back
        if has_anonymous_work(standings):
            result.held_back[name] = _ANONYMOUS
        elif waiting:
            result.held_back[name] = f"{len(waiting)} of its grades are not final"
    if not assignments:
        raise LogitlabError("No work has been handed in yet, so there are no totals.")
    result.write(course.exports(out) / "totals.csv", totals_table(assignments))
    return result


def _sorted_out(standings: dict[str, Standing], ready: list[Status]) -> Exported:
    result = Exported()
    is_anonymous = any(s.is_placeholder and s.marks for s in standings.values())
    for who, standing in standings.items():
        if standing.status is Status.MISSING:
            if standing.is_placeholder or not is_anonymous:
                result.missing.append(who)
        elif standing.status not in ready:
            result.held_back[who] = " ".join(standing.flags) or standing.status
    if any(standing.is_outdated for standing in standings.values()):
        result.notes.append("Run `logitlab grade` on what is new or has changed, and export again.")
    return result


def _filled_in(
    book: Gradebook,
    roster: Roster,
    title: str | None,
    standings: dict[str, Standing],
    result: Exported,
) -> bytes:
    assignment, table, directory = book.assignment, roster.table, book.directory()
    upload = roster.system.upload(table, [assignment.name, *book.course.assignments()], title)
    no_row = f"no row of {table.path.name} is theirs. Import the work with it as --roster"
    unsent = {
        who: _ANONYMOUS if standing.is_placeholder else no_row
        for who, standing in people_of(standings).items()
        if standing.is_final
    }
    for person in roster.people:
        assert person.row is not None
        try:
            known = directory.find(person)
        except Unmatched as problem:
            raise LogitlabError(f"{table.path}, line {person.row.line}: {problem}") from None
        teams = directory.students[known].values(directory.kind("team")) if known else []
        if person.team and teams not in ([], [person.team]):
            raise table.error(person.row, "has another group than before. Import it with --roster")
        # Names may have been revealed since the import, or hidden in this file alone.
        same = [known, *directory.with_key(person.number)]
        final = [who for who in same if who in standings and standings[who].is_final]
        if final and (known in (None, final[0]) or standings[known or ""].status is Status.MISSING):
            refusal = upload.fill(person.row, standings[final[0]].score or 0, assignment.points)
            unsent |= {who: refusal for who in final if who in unsent}
    result.held_back |= {student: reason for student, reason in unsent.items() if reason}
    result.notes += sorted(upload.notes)
    return upload.content()


def _write_feedback(
    book: Gradebook, standings: list[Standing], path: Path, result: Exported, is_early: bool
) -> None:
    if not standings:
        path.unlink(missing_ok=True)
        return
    unreached = write_returns(book, standings, path, is_early)
    result.files.append(path)
    if unreached:
        result.notes.append(
            f"The zip has no file of their own for {', '.join(unreached)}. Unless the LMS has them "
            "in a group with one who gets a file, send them their pages from feedback/."
        )
