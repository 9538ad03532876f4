"""`logitlab report`: one page about the whole class."""

import os
from pathlib import Path
from urllib.parse import quote

from logitlab.batch.gradebook import open_gradebook
from logitlab.batch.pages import Pages
from logitlab.course.folder import Course
from logitlab.feedback.report import render_report
from logitlab.files import replace_file
from logitlab.model.groups import people_of


def report_path(course: Course, name: str) -> Path:
    """The report names students and shows model answers, so it stays out of `feedback/`."""
    return Path(course.root, course.directory.autograded_directory, f"{name}-report.html")


def write_report(course: Course, name: str) -> Path:
    path = report_path(course, name)
    with open_gradebook(course, name) as book:
        standings, pages = book.standings(), Pages(book)
        pages.refresh(standings)

        def link(student: str, notebook: str) -> str:
            page = pages.path(student, notebook)
            return quote(os.path.relpath(page, path.parent)) if page.is_file() else ""

        page = render_report(book.assignment, list(people_of(standings).values()), link)
        replace_file(path, page.encode(errors="replace"))
    return path
