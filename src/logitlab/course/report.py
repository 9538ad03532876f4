"""`logitlab report`: one page about the whole class."""

import os
from pathlib import Path

from logitlab.course.folder import Course
from logitlab.course.ledger import open_ledger
from logitlab.feedback.report import render_report
from logitlab.files import replace_file


def report_path(course: Course, name: str) -> Path:
    """It names students and shows the marking schemes, so it stays out of `feedback/`."""
    return Path(course.root, course.directory.autograded_directory, f"{name}-report.html")


def write_report(course: Course, name: str) -> Path:
    path = report_path(course, name)
    with course.locked(), open_ledger(course, name) as ledger:

        def link(student: str, notebook: str) -> str:
            page = ledger.page_path(student, notebook)
            return os.path.relpath(page, path.parent) if page.is_file() else ""

        page = render_report(ledger.assignment, list(ledger.review()[0].values()), link)
        replace_file(path, page.encode(errors="replace"))
    return path
