"""The program that grades one upload on Gradescope."""

import functools
import json
import pickle
from contextlib import closing
from pathlib import Path

from logitlab.authoring import proof
from logitlab.course.staging import with_entry
from logitlab.errors import LogitlabError
from logitlab.feedback.answers import cells_of
from logitlab.feedback.page import PageWriter
from logitlab.files import replace_file
from logitlab.gradescope import results
from logitlab.lms.archive import open_archive
from logitlab.model.assignment import Assignment
from logitlab.model.marking import parts_of
from logitlab.sandbox.users import take_over_container
from logitlab.store.scoring import scores_of
from logitlab.workers.local import Worker


def results_for(assignment: Assignment, folder: Path, visibility: str) -> results.Results:
    try:
        with open_archive(folder) as entries:
            files = functools.reduce(with_entry, entries, dict[str, bytes]())
    except LogitlabError as error:
        return results.not_graded(str(error).rstrip("."))
    try:
        with closing(Worker(assignment)) as worker:
            proof.require_key_passes(assignment, worker.grade(assignment.key))
            outcome = worker.grade(files)
    except LogitlabError as error:
        print(error)  # It may quote a hidden test, and only staff see what is printed.
        return results.not_graded("the autograder is not working, through no fault of yours")
    if outcome.problem:
        return results.not_graded(outcome.problem)
    tests, writer = list[results.Results](), PageWriter(assignment)
    for template, graded in zip(assignment.templates, outcome.notebooks, strict=True):
        tests += results.at_once(template, graded)
        tests += results.scored(template, graded, scores_of(graded.notebook), visibility)
        shown = {"cells": [results.as_shown(cell) for cell in graded.notebook["cells"]]}
        for part in parts_of(template):
            if not (part.is_tested or graded.remarks.is_missing):
                cells = cells_of(part, shown)
                tests.append(results.written(part.name, cells, writer.cells(cells)))
    return results.graded(tests)


def main(root: Path) -> None:
    take_over_container()
    assignment, visibility = pickle.loads((root / "source/assignment.pickle").read_bytes())
    results = results_for(assignment, root / "submission", visibility)
    replace_file(root / "results/results.json", json.dumps(results).encode())


if __name__ == "__main__":
    main(Path("/autograder"))
