"""The public plan, which gives all that a student is shown from below the first hidden test."""

from collections.abc import Mapping
from dataclasses import replace

from logitlab.grading.outputs import Outputs
from logitlab.grading.plan import Plan
from logitlab.grading.results import Results
from logitlab.grading.run import Run, Runner
from logitlab.model.assignment import has_code
from logitlab.pysource.names import binds, definitions, needs, squeezed
from logitlab.repair.merged import MergedCell


def shown_outputs(
    runner: Runner, scored: Run, best: Plan, results: Results, public_files: Mapping[str, bytes]
) -> dict[MergedCell, Outputs]:
    """Return the outputs that come from a process that had met no hidden test, and add examples.

    For the other cells the page has the outputs that were handed in. Those cannot explain a
    failure, so if there was one, `best` is run that far again without its hidden tests.
    `public_files` are the files that owe nothing to an earlier notebook's hidden tests.
    """
    is_tainted = public_files != scored.plan.files
    shown: dict[MergedCell, Outputs] = {}
    failed = set()
    for cell in scored.plan.cells:
        is_tainted |= cell.is_secret
        if not is_tainted:
            shown[cell] = scored.outputs[cell]
        elif _failed_openly(cell, scored.outputs[cell]):
            failed.add(cell)
    examples = [(result, add) for result in results.values() for add in result.outputs.examples]
    if not (failed or examples):
        return shown
    answers: set[str] = set()
    for result, _ in examples:
        answers.update(runner.facts.depends_on.get(result.test.grade_id, runner.facts.answers))
    is_changed = any(outputs.reply.changes for outputs in scored.outputs.values())
    wanted = failed | _needed_by(answers, best.cells, is_changed)
    end = max((n for n, cell in enumerate(best.cells, start=1) if cell in wanted), default=0)
    plan = replace(best, cells=best.cells[:end], files=public_files, has_hidden_tests=False)
    if public_files == scored.plan.files and best is scored.plan:
        plan = replace(plan, shortenings=scored.public_shortenings)
    with runner.run(plan) as public:
        for result, add_example in examples:
            result.run.judge.process = public.process
            add_example()
    return shown | {cell: public.outputs[cell] for cell in failed}


def _needed_by(answers: set[str], cells: list[MergedCell], is_changed: bool) -> set[MergedCell]:
    """Return the cells that set these answers or a name that they read, however indirectly.

    A variable, or an answer that `is_changed` by a later cell, is as it was tested only at the end.
    """
    code = [cell for cell in cells if cell.is_code]
    setting: dict[str, list[MergedCell]] = {}
    for cell in code:
        for name in binds(cell.released):
            setting.setdefault(name, []).append(cell)
    functions = {name for cell in code for name in definitions(cell.released)}
    if answers and (is_changed or not answers <= functions):
        return set(code)
    needed, pending = set[MergedCell](), list(answers)
    while pending:
        for cell in setting.pop(pending.pop(), ()):
            needed.add(cell)
            pending += needs(cell.released)
    return needed


def _failed_openly(cell: MergedCell, outputs: Outputs) -> bool:
    """Tell whether a cell failed, and not in a part that was hidden below all its released code."""
    if outputs.reached_end or not has_code(cell.released):
        return False
    above = cell.source.split("\n")[: max(outputs.reply.failed_line - 1, 0)]
    return squeezed(cell.released) not in squeezed("".join(above))
