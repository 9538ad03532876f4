"""The zip of feedback that goes back to the class, laid out as each student's LMS wants it."""

import functools
import zipfile
from collections.abc import Callable
from pathlib import Path

from logitlab.batch.gradebook import Gradebook
from logitlab.batch.pages import Pages
from logitlab.feedback.page import PageWriter, returned_notebook, returned_text
from logitlab.files import replacing
from logitlab.lms.directory import Student
from logitlab.lms.system import Feedback
from logitlab.lms.systems import FALLBACK, SYSTEMS
from logitlab.model.assignment import Notebook, Template
from logitlab.model.standing import Standing
from logitlab.store.people import read_deliveries


def write_returns(
    book: Gradebook, standings: list[Standing], path: Path, is_early: bool
) -> list[str]:
    """Write the zip, and return the students for whom it has no file.

    Early feedback needs pages of its own, since the saved ones show what markers have given.
    """
    directory, saved, writer = book.directory(), Pages(book), PageWriter(book.assignment)
    with book.database.reading() as db:
        deliveries = read_deliveries(db, book.id)

    def graded(template: Template, standing: Standing) -> Notebook | None:
        return book.graded_notebook(standing.owner, template.name) if standing.marks else None

    def page(template: Template, standing: Standing) -> bytes:
        if is_early:
            return writer.content(template, standing, graded(template, standing))
        return saved.path(standing.student, template.name).read_bytes()

    def notebook(template: Template, standing: Standing) -> bytes:
        return returned_notebook(template, standing, graded(template, standing))

    def text(template: Template, standing: Standing) -> bytes:
        return returned_text(template, standing).encode(errors="replace")

    def files_in(form: Callable[..., bytes], standing: Standing) -> dict[str, bytes]:
        return {template.name: form(template, standing) for template in book.assignment.templates}

    unreached, written = [], set[str]()
    with replacing(path) as part, zipfile.ZipFile(part, "w") as archive:
        for standing in standings:
            delivery = deliveries.get(standing.student)
            origin = delivery or deliveries.get(standing.owner)
            if directory.students.get(standing.owner, Student()).is_placeholder:
                delivery = origin
            system = SYSTEMS[origin.system] if origin else FALLBACK
            forms = page, notebook, text
            makers = (functools.partial(files_in, form, standing) for form in forms)
            files = system.package(Feedback(standing.student, *makers), delivery, directory)
            for name in files.keys() - written:
                archive.writestr(name, files[name], zipfile.ZIP_DEFLATED, compresslevel=1)
            written.update(files)
            if not files:
                unreached.append(standing.student)
    return unreached
