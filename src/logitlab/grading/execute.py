"""Running one rebuilt notebook from top to bottom."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from logitlab.grading.judge import Judge
from logitlab.grading.outputs import Output
from logitlab.model.assignment import Role
from logitlab.model.results import Finding
from logitlab.repair.rebuild import Placed

# Once an answer has hung, each cell that earns nothing and only calls it again gets this share.
_SHORT_LEASH = 0.1


@dataclass
class Run:
    outputs: list[list[Output]]
    shown: list[list[Output]]
    """What the student may see: outputs of a process that had met no hidden test."""
    findings: list[Finding]


def execute(cells: list[Placed], start: Callable[[], Judge], answers: list[str]) -> Run:
    """Run the cells, and run them again without the hidden tests if any output could leak one."""
    judge = start()
    try:
        outputs = _run(cells, judge, answers, hidden=True)
        first = next((i for i, c in enumerate(cells) if c.slot and c.slot.is_hidden), len(cells))
        shown = outputs[:first] + [[] for _ in cells[first:]]
        judge.student.close()
        if any(cell.is_code and _has_code(_released(cell)) for cell in cells[first:]):
            clean = start()
            judge.student = clean.student
            shown = _run(cells, clean, answers, hidden=False)
        for explain in judge.explanations:
            explain()
    finally:
        judge.student.close()
    return Run(outputs, shown, judge.findings)


def _released(cell: Placed) -> str:
    return cell.slot.released if cell.slot and not cell.piece else cell.source


def _has_code(source: str) -> bool:
    return any(line.strip()[:1] not in ("", "#") for line in source.split("\n"))


def _run(cells: list[Placed], judge: Judge, answers: list[str], hidden: bool) -> list[list[Output]]:
    results: list[list[Output]] = []
    hung: set[str] = set()
    for cell in cells:
        source = cell.source if hidden else _released(cell)
        slot = cell.slot
        if not (cell.is_code and _has_code(source)):
            results.append([])
            continue
        words = set(re.findall(r"\w+", source)) if hung else set()
        is_answer = slot is not None and slot.role is Role.ANSWER
        if slot and is_answer and words & hung:
            hung.update(slot.names)
        share = _SHORT_LEASH if words & hung and not is_answer and not (slot and slot.points) else 1
        if slot and slot.is_test:
            outputs = judge.run(slot, source, share)
        else:
            outputs = judge.student.new_outputs().items
            judge.student.run(source, answers if cell.piece else None, share)
        if any(o.get("ename") == "Stopped" and "seconds" in o["evalue"] for o in outputs):
            hung |= set(re.findall(r"\w+", source)) & set(answers)
        results.append(outputs)
    return results
