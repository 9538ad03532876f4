"""`logitlab build`: prove an assignment, and only then release it."""

import copy
import logging
import tempfile
from contextlib import closing
from pathlib import Path

from jupyter_client.kernelspec import KernelSpecManager
from nbgrader.converters import GenerateAssignment
from nbgrader.converters.base import NbGraderException
from nbgrader.coursedir import CourseDirectory

from logitlab.course import proof
from logitlab.course.folder import Course
from logitlab.course.ledger import open_ledger
from logitlab.course.source import load_assignment
from logitlab.errors import LogitlabError
from logitlab.files import mirror, read_tree
from logitlab.grading.workers import Worker
from logitlab.model.assignment import Assignment


def build(course: Course, name: str) -> Assignment:
    assignment = load_assignment(course, name)
    _require_kernel(assignment)
    proof.require_no_leak(assignment)
    with closing(Worker(assignment)) as worker:
        files = release_files(course, name)
        key = worker.grade(proof.key_files(assignment))
        proof.require_key_passes(assignment, key)
        proof.require_key_runs_cleanly(assignment, key)
        proof.require_blank_fails(assignment, worker.grade(files))
    with course.locked(), open_ledger(course, assignment):
        mirror(course.path("release", name), files)
    return assignment


def release_files(course: Course, name: str) -> dict[str, bytes]:
    """What `nbgrader generate_assignment` would release, leaving the course untouched."""
    with tempfile.TemporaryDirectory() as folder:
        config = copy.deepcopy(course.config)
        config.CourseDirectory.update(release_directory=folder, assignment_id=name)
        config.GenerateAssignment.no_database = True
        config.SaveCells.enabled = False
        directory = CourseDirectory(config=config)
        log = logging.getLogger(__name__)
        try:
            GenerateAssignment(coursedir=directory, config=config, log=log).start()
        except NbGraderException as error:
            raise LogitlabError(f"nbgrader could not release {name}: {error}") from error
        return read_tree(Path(directory.format_path(folder, ".", name)))


def _require_kernel(assignment: Assignment) -> None:
    kernels = sorted(KernelSpecManager().find_kernel_specs())
    for template in assignment.templates:
        kernel = template.metadata.get("kernelspec", {}).get("name", "python")
        if kernel.lower() not in (*kernels, "python"):
            raise LogitlabError(
                f"source/{assignment.name}/{template.name}.ipynb names the kernel {kernel!r}, "
                f"which is not installed. Save it with one of: {', '.join(kernels)}."
            )
