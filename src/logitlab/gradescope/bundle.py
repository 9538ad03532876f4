"""`logitlab build --gradescope`: the zip that Gradescope builds an autograder from."""

import json
import pickle
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from logitlab.authoring import proof
from logitlab.authoring.handouts import zipped
from logitlab.course.folder import Course
from logitlab.course.release import Release
from logitlab.errors import LogitlabError
from logitlab.files import replace_file
from logitlab.gradescope.results import not_graded
from logitlab.model.assignment import Assignment
from logitlab.workers.images import contents
from logitlab.workers.local import Worker, trusted

_CLOCK_SECONDS_PER_SECOND = 2.8
"""Gradescope's default container has half a core, and the grader needs some time of its own."""
_SOURCE = "/autograder/source"


def write_autograder(course: Course, release: Release) -> Path:
    assignment = release.assignment
    seconds = course.settings.gradescope_seconds
    limits = replace(
        assignment.limits,
        memory_mb=min(assignment.limits.memory_mb, course.settings.gradescope_memory_mb),
        total_seconds=min(assignment.limits.total_seconds, seconds),
        hidden=tuple(f"/autograder/{name}" for name in ("source", "results", "submission")),
        readable=(),
        sandbox=True,
        container=False,
    )
    support = assignment.without_notebooks(release.files)
    packed = replace(assignment, support=support, limits=limits, draws_pictures=False)
    _require_fit(packed)
    timeout = b"%d" % round(max(seconds, 200) * _CLOCK_SECONDS_PER_SECOND)
    files = contents.installation(assignment) | {
        "setup.sh": contents.script("libraries", _SOURCE) + contents.script("package", _SOURCE),
        "run_autograder": contents.script("run_autograder", _SOURCE).replace(b"@TIMEOUT@", timeout),
        "assignment.pickle": pickle.dumps((packed, course.settings.gradescope_visibility), 5),
        "unfinished.json": json.dumps(not_graded("the grader did not finish")).encode(),
    }
    path = course.exports() / f"{assignment.name}-gradescope.zip"
    replace_file(path, zipped(files))
    return path


def _require_fit(assignment: Assignment) -> None:
    with closing(Worker(trusted(assignment))) as worker:
        try:
            proof.require_key_passes(assignment, worker.grade(assignment.key))
        except LogitlabError as error:
            raise LogitlabError(
                f"No autograder was written. On Gradescope code has {assignment.limits.memory_mb} "
                "MB (c.Logitlab.gradescope_memory_mb) and no `readable` folder, and the key fails "
                f"like that:\n{error}"
            ) from error
