"""A test cell's score, and outputs from which nbgrader's rule reads that same score."""

import ast

from logitlab.grading.outputs import Output, Outputs
from logitlab.model.assignment import SourceCell
from logitlab.model.results import NOT_ANSWERED, Finding, Obstacle
from logitlab.pysource.parsing import parse

_COMPLAINT = "the test wrote to standard error"


def score_of(cell: SourceCell, outputs: Outputs, may_complain: bool) -> float:
    """nbgrader gives full marks for an odd final value, and for a cell that never ended."""
    points = cell.points or 0
    if not outputs.reached_end or (outputs.reply.complained and not may_complain):
        return 0.0
    if outputs.reply.value is None or outputs.reply.value is True:
        return points
    return (
        min(float(outputs.reply.value), points) if 0 < outputs.reply.value <= points + 1e-9 else 0.0
    )


def as_scored(cell: SourceCell, outputs: Outputs, score: float) -> list[Output]:
    """A warning costs nothing, and an error that the cell got over is only text."""
    items = [_harmless(item) for item in outputs.items]
    if not outputs.reached_end:
        errors = [index for index, item in enumerate(outputs.items) if "ename" in item]
        last = outputs.items[errors[-1]] if errors else _error("the test did not reach its end")
        return [item for index, item in enumerate(items) if index not in errors[-1:]] + [last]
    if score == (cell.points or 0):
        return items
    if outputs.reply.complained and not score:
        return [*items, _error(_COMPLAINT)]
    result = {"output_type": "execute_result", "data": {"text/plain": repr(score)}, "metadata": {}}
    return [*items, result]


def _harmless(output: Output) -> Output:
    if "ename" in output:
        return {"output_type": "stream", "name": "stdout", "text": "\n".join(output["traceback"])}
    return {**output, "name": "stdout"} if output["output_type"] == "stream" else output


def _error(text: str) -> Output:
    return {"output_type": "error", "ename": "Failed", "evalue": text, "traceback": [text]}


def plain_finding(question: str, cell: SourceCell, outputs: Outputs) -> Finding | None:
    """What can be said of a plain test that failed, in words that are ours or the instructor's."""
    errors = [item for item in outputs.items if "ename" in item]
    if outputs.stop_text:
        mistake = "did not finish" if outputs.obstacle is not Obstacle.TAMPERING else ""
        return Finding(question, mistake, outputs.stop_text)
    if errors and errors[-1]["ename"] == "NotImplementedError":
        hint = "Your code still raises `NotImplementedError`. Replace that line with your answer."
        return Finding(question, NOT_ANSWERED, hint)
    for message in _messages(cell.source) if errors else ():
        if message.strip() in errors[-1]["evalue"]:
            return Finding(question, "", message, behaviour=message)
    return None


def _messages(source: str) -> list[str]:
    """The constant texts that a test gives as the reason for a failure, the longest first."""
    found: list[ast.expr | None] = []
    for node in ast.walk(ast.Module(list(parse(source).body), [])):
        if isinstance(node, ast.Assert):
            found.append(node.msg)
        elif isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
            found += node.exc.args[:1]
        elif isinstance(node, ast.keyword) and node.arg in ("msg", "err_msg"):
            found.append(node.value)
    texts = [node.value for node in found if isinstance(node, ast.Constant)]
    return sorted((t for t in texts if isinstance(t, str) and t.strip()), key=len, reverse=True)
