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

Form = Callable[[Template, Standing], bytes]
"""Gives one student's feedback on one notebook."""


def saved_pages(book: Gradebook) -> Form:
    pages = Pages(book)
    return lambda template, standing: pages.path(standing.student, template.name).read_bytes()


def new_pages(book: Gradebook) -> Form:
    return _from_notebooks(book, PageWriter(book.assignment).content)


def _from_notebooks(
    book: Gradebook, write: Callable[[Template, Standing, Notebook | None], bytes]
) -> Form:
    def form(template: Template, standing: Standing) -> bytes:
        notebook = book.graded_notebook(standing.owner, template.name) if standing.marks else None
        return write(template, standing, notebook)

    return form


def _texts(template: Template, standing: Standing) -> bytes:
    return returned_text(template, standing).encode(errors="replace")


def write_returns(book: Gradebook, standings: list[Standing], path: Path, pages: Form) -> list[str]:
    """Returns the students for whom the zip has no file."""
    directory = book.directory()
    with book.database.reading() as db:
        deliveries = read_deliveries(db, book.id)
    forms = pages, _from_notebooks(book, returned_notebook), _texts

    def files_in(form: Form, standing: Standing) -> dict[str, bytes]:
        return {template.name: form(template, standing) for template in book.assignment.templates}

    unreached, written = [], set[str]()
    with replacing(path) as part, zipfile.ZipFile(part, "w") as archive:
        for standing in standings:
            delivery = deliveries.get(standing.student)
            origin = delivery or deliveries.get(standing.owner)
            if directory.students.get(standing.owner, Student()).is_placeholder:
                delivery = origin
            system = SYSTEMS[origin.system] if origin else FALLBACK
            makers = (functools.partial(files_in, form, standing) for form in forms)
            files = system.package(Feedback(standing.student, *makers), delivery, directory)
            for name in files.keys() - written:
                archive.writestr(name, files[name], zipfile.ZIP_DEFLATED, compresslevel=1)
            written.update(files)
            if not files:
                unreached.append(standing.student)
    return unreached
