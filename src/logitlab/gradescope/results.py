"""An outcome as Gradescope's `results.json`."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from logitlab.feedback import markup
from logitlab.feedback.view import student_cells
from logitlab.model.assignment import Cell, Role, SourceCell, Template, has_code
from logitlab.model.results import GradedNotebook

Results = dict[str, Any]

_MAX_TEXT, _MAX_COPY = 20_000, 400_000
_PICTURE = re.compile(r"<img [^>]*>")
_WITHHELD = "Its points are held back until then. Please ask for a regrade."


def not_graded(problem: str) -> Results:
    """Gradescope insists on a score, so give 0 and say everywhere that it is not a grade."""
    text = (
        f"NOT GRADED: {problem}. The 0 is not a grade. Upload your notebook again, or contact "
        "your instructor."
    )
    test = {"name": "Not graded", "status": "failed", "output": text, "visibility": "visible"}
    whole = {"score": 0, "output": text, "output_format": "text", "tests": [test]}
    return whole | {"extra_data": {"not_graded": problem}}


def graded(tests: list[Results]) -> Results:
    return {"score": round(sum(test.get("score", 0) for test in tests), 2), "tests": tests}


def at_once(template: Template, notebook: GradedNotebook) -> Iterator[Results]:
    """Yield what a student sees straight after uploading: repairs, errors and visible checks."""
    file, remarks = f"{template.name}.ipynb", notebook.remarks
    if remarks.is_missing:
        text = _text([*remarks.repairs, "Upload all the notebooks together."])
        yield {"name": f"Missing: {file}", "status": "failed", "output": text}
        return
    if remarks.cautions:
        yield {"name": f"To fix in {file}", "status": "failed", "output": _text(remarks.cautions)}
    if remarks.repairs:
        yield {"name": f"Repairs to {file}", "status": "passed", "output": _text(remarks.repairs)}
    for cell in student_cells(template, notebook.notebook):
        original = template.by_grade_id.get(cell["metadata"]["grade_id"])
        outputs = [] if cell["metadata"]["handed_in"] else cell.get("outputs", [])
        errors = [output for output in outputs if output["output_type"] == "error"]
        if original and original.is_test and has_code(original.released):
            name = f"Visible check: {original.grade_id.removesuffix('-visible')}"
            status = "failed" if errors else "passed"
            yield {"name": name, "status": status, "output": _printed(outputs)}
        elif original and original.role is Role.ANSWER and errors:
            name = f"Error in your cell: {original.grade_id}"
            yield {"name": name, "status": "failed", "output": _printed(errors)}


def scored(
    template: Template, notebook: GradedNotebook, scores: Mapping[str, float | None], when: str
) -> Iterator[Results]:
    """Yield each question's score. `when` is the visibility of those that have a hidden test."""
    remarks = notebook.remarks
    for question, cells in template.questions.items():
        tests: list[SourceCell] = [cell for cell in cells if cell.is_test]
        if not (points := sum(cell.points or 0 for cell in tests)):
            continue
        earned = {test.grade_id: scores[test.grade_id] or 0 for test in tests}
        doubts = [remarks.doubts[name] for name in earned if name in remarks.doubts]
        score = sum(earned[name] for name in earned if name not in remarks.doubts)
        findings = [f for f in remarks.findings if f.question == question and score < points]
        lines = [text for finding in findings for text in (finding.example, finding.hint)]
        failed = [test.grade_id for test in tests if earned[test.grade_id] < (test.points or 0)]
        lines = lines or [f"The test `{name}` failed." for name in failed]
        lines = remarks.repairs if remarks.is_missing else lines
        yield {
            "name": f"{question} (needs a marker)" if doubts else question,
            "score": round(score, 2),
            "max_score": points,
            "output": _text([*doubts, _WITHHELD * bool(doubts), *lines]),
            "visibility": when if any(cell.is_hidden for cell in tests) else "visible",
        }


def as_shown(cell: Cell) -> Cell:
    """Return the cell with only the outputs that its student may see."""
    safe = cell["metadata"].get("logitlab", {})
    return cell | ({"outputs": safe["outputs"]} if "outputs" in safe else {})


def written(name: str, cells: list[Cell], html: str) -> Results:
    """Copy a written answer into the results, to be marked with Gradescope's own rubric."""
    if len(html) > _MAX_COPY:
        html = _PICTURE.sub("<b>[This picture is too large to copy. Open the notebook.]</b>", html)
    if any(cell["cell_type"] == "code" and not cell["outputs"] for cell in cells):
        html += "<p><b>[No output was saved with this code.]</b></p>"
    title = f"Written answer, marked by a person: {name}"
    output = html[:_MAX_COPY] or "Nothing was written."
    return {"name": title, "status": "passed", "output": output, "output_format": "html"}


def _printed(outputs: list[dict[str, Any]]) -> str:
    return _text(["\n".join(o.get("traceback", [])) or o.get("text", "") for o in outputs])


def _text(paragraphs: list[str]) -> str:
    text = "\n\n".join(dict.fromkeys(filter(None, map(str.strip, paragraphs))))
    return markup.no_ansi(text[:_MAX_TEXT])
