"""`logitlab mutate`: do the tests take points from every slightly wrong solution?"""

import dataclasses
import tomllib
from contextlib import closing

from logitlab.authoring import proof
from logitlab.authoring.mutants import mutants
from logitlab.batch.grading import Progress
from logitlab.course.folder import Course
from logitlab.course.source import load_assignment
from logitlab.errors import LogitlabError
from logitlab.model.assignment import Assignment, Role
from logitlab.model.notebooks import grade_id
from logitlab.model.results import Outcome
from logitlab.store.scoring import scores_of
from logitlab.workers.local import trusted
from logitlab.workers.pools import LocalPool, cores

_CPU_SECONDS = 2


@dataclasses.dataclass
class Verdict:
    total: int = 0
    survivors: list[str] = dataclasses.field(default_factory=list)
    equivalent: dict[str, str] = dataclasses.field(default_factory=dict)
    """Survivors that the course lists as behaving like the solution, each with the reason."""
    stale: list[str] = dataclasses.field(default_factory=list)
    """Listed mutants that no longer exist, or that do lose points."""
    unseen: list[str] = dataclasses.field(default_factory=list)
    """Mutants that lose points, but pass every visible check."""
    without_example: list[str] = dataclasses.field(default_factory=list)
    unnamed: list[str] = dataclasses.field(default_factory=list)


def mutate(course: Course, name: str, progress: Progress = lambda done, total: None) -> Verdict:
    assignment = trusted(load_assignment(course, name))
    limits = dataclasses.replace(assignment.limits, cpu_seconds=_CPU_SECONDS)
    assignment = dataclasses.replace(assignment, limits=limits, draws_pictures=False)
    listing = course.root / "checks" / name / "equivalent_mutants.toml"
    listed = tomllib.loads(listing.read_text(encoding="utf-8")) if listing.is_file() else {}
    keys = {template.name: template.key for template in assignment.templates}
    full = sum(cell.points or 0 for t in assignment.templates for cell in t.cells if cell.is_test)
    verdict = Verdict()
    with closing(LocalPool(assignment, cores())) as pool:
        proof.require_key_passes(assignment, pool.submit(assignment.key).result())
        jobs = []
        for template in assignment.templates:
            for cell in template.cells:
                if cell.role is Role.ANSWER and cell.is_code and cell.points is None:
                    for mutant in mutants(cell.key, cell.released):
                        answers = {template.name: template.key | {cell.grade_id: mutant.source}}
                        jobs.append((mutant, pool.submit(assignment.submission(keys | answers))))
        for mutant, job in jobs:
            outcome = job.result()
            if outcome.our_fault:
                raise LogitlabError(f"{mutant.line} could not be graded: {outcome.problem}.")
            scores = (scores_of(graded.notebook) for graded in outcome.notebooks)
            if sum(score or 0 for found in scores for score in found.values()) < full:
                _note_feedback(verdict, mutant.line, assignment, outcome)
            elif mutant.line in listed:
                verdict.equivalent[mutant.line] = listed[mutant.line]
            else:
                verdict.survivors.append(mutant.line)
            verdict.total += 1
            progress(verdict.total, len(jobs))
    verdict.stale = [line for line in listed if line not in verdict.equivalent]
    return verdict


def _note_feedback(verdict: Verdict, line: str, assignment: Assignment, outcome: Outcome) -> None:
    """Note whether this wrong answer would lack a failed check, an example or a named cause."""
    findings, has_failed = [], False
    for template, graded in zip(assignment.templates, outcome.notebooks, strict=True):
        findings += graded.remarks.findings
        for cell in graded.notebook["cells"]:
            original = template.by_grade_id.get(grade_id(cell))
            if original and original.is_test:
                shown = cell["metadata"]["logitlab"]["outputs"]
                has_failed |= any(output["output_type"] == "error" for output in shown)
    if not has_failed:
        verdict.unseen.append(line)
    if not (findings and all(finding.example for finding in findings)):
        verdict.without_example.append(line)
    if not any(finding.mistake for finding in findings):
        verdict.unnamed.append(line)
