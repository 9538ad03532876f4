"""`logitlab export`: a grades file, the LMS's own file filled in, and the feedback to hand back."""

import csv
import io
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from logitlab.course.folder import Course
from logitlab.course.ledger import Ledger, open_ledger
from logitlab.course.people import load_directory
from logitlab.errors import LogitlabError
from logitlab.feedback.markup import number
from logitlab.feedback.page import returned_notebook
from logitlab.files import replace_file, replacing
from logitlab.lms.directory import Unmatched
from logitlab.lms.roster import Roster
from logitlab.lms.upload import GradeColumn
from logitlab.model.assignment import Assignment
from logitlab.model.standing import Standing, Status


@dataclass
class Exported:
    files: list[Path] = field(default_factory=list)
    sent: int = 0
    held_back: dict[str, str] = field(default_factory=dict)
    """Students who handed something in but get no grade yet, each with the reason."""
    missing: list[str] = field(default_factory=list)


def export(
    course: Course, name: str, into: Path | None, out: Path | None, column: str | None
) -> Exported:
    out = out or course.root / "exports"
    with course.locked(), open_ledger(course, name) as ledger:
        standings = ledger.review()[0]
        result = Exported(missing=[s for s in standings if standings[s].status is Status.MISSING])
        final = {}
        for student, standing in standings.items():
            if standing.is_final:
                final[student] = standing
            elif standing.status is not Status.MISSING:
                result.held_back[student] = " ".join(standing.flags) or standing.status
        contents = {f"{name}-grades.csv": _grades_csv(ledger.assignment, standings)}
        if into:
            if into.resolve() == (out / f"{name}-upload.csv").resolve():
                raise LogitlabError(f"{into} would be overwritten. Pass a fresh download.")
            contents[f"{name}-upload.csv"] = _filled_in(ledger, Roster(into), column, final, result)
        for file, content in contents.items():
            replace_file(out / file, content)
            result.files.append(out / file)
        result.files.append(out / f"{name}-feedback.zip")
        _write_feedback(ledger, final, result.files[-1])
        result.sent = len(final.keys() - result.held_back.keys())
        return result


def _as_text(value: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value


def _grades_csv(assignment: Assignment, standings: dict[str, Standing]) -> bytes:
    file = io.StringIO()
    writer = csv.writer(file)
    questions = [
        _as_text(f"{template.name}: {name}" if len(assignment.templates) > 1 else name)
        for template in assignment.templates
        for name in template.questions
    ]
    writer.writerow(
        ["student", "name", "status", "score", "max_score", "late_penalty", *questions, "notes"]
    )
    for standing in standings.values():
        rows = [row for template in assignment.templates for row in standing.questions(template)]
        notes = [*standing.flags, *standing.overrides, *standing.repairs, standing.lateness]
        # After a failed resubmission, the earlier grade is still shown, beside its flag.
        is_settled = standing.entry and not any(row.pending for row in rows)
        writer.writerow(
            [
                _as_text(standing.student),
                _as_text(standing.name),
                standing.status,
                number(standing.score or 0) if is_settled else "",
                number(assignment.points),
                number(standing.penalty) if standing.entry else "",
                *(
                    "" if not standing.entry else "pending" if r.pending else number(r.score)
                    for r in rows
                ),
                _as_text(" ".join(filter(None, notes))),
            ]
        )
    return file.getvalue().encode("utf-8-sig", errors="replace")


def _filled_in(
    ledger: Ledger, roster: Roster, title: str | None, final: dict[str, Standing], result: Exported
) -> bytes:
    assignment = ledger.assignment
    column = GradeColumn(roster, [assignment.name, *ledger.course.assignments()], title)
    directory = load_directory(ledger.course, ledger.book, assignment.name)
    unsent = dict.fromkeys(final, f"no row of {roster.table.path.name} is theirs")
    for person in roster.people:
        assert person.row is not None
        try:
            student = directory.find(person)
            if student and person.participant and person.name:
                directory.require_same_name(student, person.name)
        except Unmatched as problem:
            raise LogitlabError(f"{roster.table.path}, line {person.row.line}: {problem}") from None
        if student in final:
            share = (final[student].score or 0) / (assignment.points or 1)
            unsent[student] = column.fill(person.row, share)
    result.held_back |= {student: reason for student, reason in unsent.items() if reason}
    return roster.table.content()


def _write_feedback(ledger: Ledger, final: dict[str, Standing], path: Path) -> None:
    imported = ledger.course.read_state(f"{ledger.assignment.name}/imported")
    with (
        replacing(path) as part,
        zipfile.ZipFile(part, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for student, standing in final.items():
            for name, content in _feedback_files(
                ledger, standing, imported.get(student, {})
            ).items():
                archive.writestr(name, content)


def _feedback_files(ledger: Ledger, standing: Standing, facts: dict[str, Any]) -> dict[str, bytes]:
    student, templates = standing.student, ledger.assignment.templates
    if facts.get("layout") == "canvas":
        notebooks = {
            t.name: returned_notebook(t, standing, ledger.graded_notebook(student, t.name))
            for t in templates
        }
        return _for_canvas(notebooks, facts["uploads"])
    folder = student
    if facts.get("layout") == "moodle":
        label = facts["label"].replace("_", " ").lstrip(".~")
        folder = f"{label}_{facts['number']}_assignsubmission_file"
    pages = {t.name: ledger.page_path(student, t.name) for t in templates}
    return {f"{folder}/{name}-feedback.html": path.read_bytes() for name, path in pages.items()}


def _for_canvas(notebooks: dict[str, bytes], uploads: list[str]) -> dict[str, bytes]:
    """Canvas shows each file under the name of the upload it answers, so the types must agree."""
    slots = [name for name in uploads if ".ipynb" in name.lower()]
    zips = [name for name in uploads if name.lower().endswith(".zip")]
    if len(slots) < len(notebooks) and zips:
        with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in notebooks.items():
                archive.writestr(f"{name}-feedback.ipynb", content)
        return {zips[0]: file.getvalue()}
    files, slots = {}, slots or uploads
    for name, content in notebooks.items():
        free = [slot for slot in slots if slot not in files]
        named = [slot for slot in free if name.replace("_", "-") in slot]
        if free:
            files[(named or free)[0]] = content
    return files
