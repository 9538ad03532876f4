"""The public plan, which gives all that a student is shown from below the first hidden test."""

from collections.abc import Mapping
from dataclasses import replace

from logitlab.grading.outputs import Outputs
from logitlab.grading.plan import Plan
from logitlab.grading.results import Results
from logitlab.grading.run import Run, Runner
from logitlab.model.assignment import Role, has_code
from logitlab.pysource.names import binds, needs, squeezed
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
    examples = [
        (result.run.judge, add_example)
        for result in results.values()
        for add_example in result.outputs.examples
    ]
    wanted = failed | (_needed_by_answers(best.cells) if examples else set())
    if not (wanted or examples):
        return shown
    end = max((n for n, cell in enumerate(best.cells, start=1) if cell in wanted), default=0)
    plan = replace(best, cells=best.cells[:end], files=public_files, has_hidden_tests=False)
    if public_files == scored.plan.files and best is scored.plan:
        plan = replace(plan, shortenings=scored.public_shortenings)
    with runner.run(plan) as public:
        for judge, add_example in examples:
            judge.process = public.process
            add_example()
    return shown | {cell: public.outputs[cell] for cell in failed}


def _needed_by_answers(cells: list[MergedCell]) -> set[MergedCell]:
    """Return the student's cells, and those that set a name which one of them reads."""
    code = [cell for cell in cells if cell.is_code]
    own = {c for c in code if c.is_own or (c.original and c.original.role is Role.ANSWER)}
    read = frozenset[str]().union(*(needs(cell.source) for cell in own))
    return own | {cell for cell in code if binds(cell.released) & read}


def _failed_openly(cell: MergedCell, outputs: Outputs) -> bool:
    """Tell whether a cell failed, and not in a part that was hidden below all its released code."""
    if outputs.reached_end or not has_code(cell.released):
        return False
    above = cell.source.split("\n")[: max(outputs.reply.failed_line - 1, 0)]
    return squeezed(cell.released) not in squeezed("".join(above))
