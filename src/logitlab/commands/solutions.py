"""`logitlab export --solutions`: the solved notebooks as a page to hand out."""

import json
from contextlib import closing
from pathlib import Path

from logitlab.authoring.solutions import solved_cells, without_hidden_tests
from logitlab.course.folder import Course
from logitlab.course.source import load_assignment
from logitlab.errors import LogitlabError
from logitlab.feedback.page import PageWriter
from logitlab.files import replace_file
from logitlab.workers.local import Worker, trusted


def export_solutions(course: Course, name: str, out: Path | None) -> Path:
    path = course.exports(out) / f"{name}-solutions.html"
    assignment = without_hidden_tests(load_assignment(course, name))
    with closing(Worker(trusted(assignment))) as worker:
        outcome = worker.grade(assignment.key)
    if outcome.problem:
        raise LogitlabError(f"{name} could not be run: {outcome.problem}.")
    notebooks = {}
    for template, graded in zip(assignment.templates, outcome.notebooks, strict=True):
        source = (course.path("source", name) / f"{template.name}.ipynb").read_bytes()
        notebooks[template] = solved_cells(template, graded.notebook, json.loads(source))
    replace_file(path, PageWriter(assignment, shows_solutions=True).solutions(notebooks))
    return path
