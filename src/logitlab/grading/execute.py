"""Running one rebuilt notebook from top to bottom."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from logitlab.grading.judge.cells import Judge
from logitlab.grading.outputs import Outputs
from logitlab.model.assignment import Role, has_code
from logitlab.model.results import Finding, Obstacle
from logitlab.repair.rebuild import MergedCell

# Once an answer has hung, each cell that earns nothing and only calls it again gets this share.
_SHORT_LEASH = 0.1


@dataclass
class Run:
    outputs: list[Outputs]
    """Of each cell in turn."""
    findings: list[Finding] = field(default_factory=list)


def execute(
    cells: list[MergedCell],
    sources: list[str],
    judge: Judge,
    answers: list[str],
    watched: Mapping[str, list[str]],
) -> Run:
    """Run these texts in place of the cells. One that is not the cell's own is never judged.

    `watched` has the helpers of each plain test.
    """
    process, results = judge.process, []
    hung: set[str] = set()
    for cell, source in zip(cells, sources, strict=False):
        outputs, original = process.new_outputs(), cell.original
        results.append(outputs)
        if not (cell.is_code and has_code(source)):
            continue
        words = set(re.findall(r"\w+", source)) if hung else set()
        is_answer = original is not None and original.role is Role.ANSWER
        if original and is_answer and words & hung:
            hung.update(original.names)
        share = (
            _SHORT_LEASH
            if words & hung and not is_answer and not (original and original.points)
            else 1
        )
        if original and original.is_judged and source == cell.source:
            judge.run(source, original.points or 0, share)
        else:
            public = None if source == cell.released else cell.released
            request = cell.request(source)
            request.watched = watched.get(original.grade_id, []) if original else []
            process.run(request, share, public)
        if outputs.obstacle is Obstacle.TIME:
            hung |= set(re.findall(r"\w+", source)) & set(answers)
    return Run(results, judge.findings)
