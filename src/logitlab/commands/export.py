"""`logitlab export`: a grades file, the LMS's own file filled in, and the feedback to hand back."""

import io
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

from logitlab.course.folder import Course
from logitlab.course.gradebook import Gradebook, open_gradebook
from logitlab.course.pages import Pages
from logitlab.errors import LogitlabError
from logitlab.feedback.page import returned_notebook
from logitlab.feedback.tables import grades_table
from logitlab.files import replace_file, replacing
from logitlab.lms.directory import Unmatched
from logitlab.lms.downloads import System
from logitlab.lms.roster import Roster
from logitlab.lms.upload import GradeColumn
from logitlab.model.standing import Standing, Status
from logitlab.store.people import Delivery, read_deliveries, read_directory


@dataclass
class Exported:
    files: list[Path] = field(default_factory=list)
    sent: int = 0
    held_back: dict[str, str] = field(default_factory=dict)
    """Students who handed something in but get no grade yet, each with the reason."""
    missing: list[str] = field(default_factory=list)
    outdated: bool = False
    """Some of the work is waiting to be graded."""


def export(
    course: Course, name: str, into: Path | None, out: Path | None, column: str | None
) -> Exported:
    out = out or course.root / "exports"
    with open_gradebook(course, name) as book:
        standings = book.standings()
        Pages(book).refresh(standings)
        result = Exported(missing=[s for s in standings if standings[s].status is Status.MISSING])
        result.outdated = any(standing.is_outdated for standing in standings.values())
        final = {}
        for student, standing in standings.items():
            if standing.is_final:
                final[student] = standing
            elif standing.status is not Status.MISSING:
                result.held_back[student] = " ".join(standing.flags) or standing.status
        contents = {f"{name}-grades.csv": grades_table(book.assignment, standings.values())}
        if into:
            if into.resolve() == (out / f"{name}-upload.csv").resolve():
                raise LogitlabError(f"{into} would be overwritten. Pass a fresh download.")
            contents[f"{name}-upload.csv"] = _filled_in(book, Roster(into), column, final, result)
        for file, content in contents.items():
            replace_file(out / file, content)
            result.files.append(out / file)
        result.files.append(out / f"{name}-feedback.zip")
        _write_feedback(book, final, result.files[-1])
        result.sent = len(final.keys() - result.held_back.keys())
        return result


def _filled_in(
    book: Gradebook, roster: Roster, title: str | None, final: dict[str, Standing], result: Exported
) -> bytes:
    assignment = book.assignment
    column = GradeColumn(roster, [assignment.name, *book.course.assignments()], title)
    with book.database.reading() as db:
        directory = read_directory(db, assignment.name)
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


def _write_feedback(book: Gradebook, final: dict[str, Standing], path: Path) -> None:
    with book.database.reading() as db:
        deliveries = read_deliveries(db, book.id)
    with (
        replacing(path) as part,
        zipfile.ZipFile(part, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for student, standing in final.items():
            delivery = deliveries.get(student, Delivery(System.PLAIN))
            for name, content in _feedback_files(book, standing, delivery).items():
                archive.writestr(name, content)


def _feedback_files(book: Gradebook, standing: Standing, delivery: Delivery) -> dict[str, bytes]:
    student, templates = standing.student, book.assignment.templates
    if delivery.system is System.CANVAS:
        notebooks = {
            t.name: returned_notebook(t, standing, book.graded_notebook(student, t.name))
            for t in templates
        }
        return _for_canvas(notebooks, delivery.uploads)
    folder = student
    if delivery.system is System.MOODLE:
        label = delivery.label.replace("_", " ").lstrip(".~")
        folder = f"{label}_{delivery.number}_assignsubmission_file"
    pages = {t.name: Pages(book).path(student, t.name) for t in templates}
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
