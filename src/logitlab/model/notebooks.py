"""Reading the cells of a notebook."""

from typing import Any

from logitlab.model.assignment import Cell


def grade_id(cell: Cell) -> str:
    return str(cell["metadata"].get("nbgrader", {}).get("grade_id", ""))


def joined(value: Any, key: str = "") -> Any:
    """nbformat may store any long text as a list of lines."""
    if isinstance(value, dict):
        return {
            n: v if n == "metadata" or isinstance(v, str) else joined(v, n)
            for n, v in value.items()
        }
    if not isinstance(value, list):
        return value
    if key in ("source", "text") or key.startswith(("text/", "image/")):
        return "".join(value)
    return [joined(inner) for inner in value]
