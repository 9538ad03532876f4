"""Reading the cells of a notebook."""

from typing import Any

from logitlab.model.assignment import Cell


def grade_id(cell: Cell) -> str:
    return str(cell["metadata"].get("nbgrader", {}).get("grade_id", ""))


def joined(value: Any, key: str = "") -> Any:
    """Copy part of a notebook, joining each text that nbformat stored as a list of lines."""
    if isinstance(value, dict):
        return {
            name: inner if name == "metadata" or isinstance(inner, str) else joined(inner, name)
            for name, inner in value.items()
        }
    if not isinstance(value, list):
        return value
    if key in ("source", "text") or key.startswith(("text/", "image/")):
        return "".join(value)
    return [joined(inner) for inner in value]
