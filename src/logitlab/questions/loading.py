"""Importing an assignment's questions from the course's `checks/` folder."""

import importlib
import importlib.machinery
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from logitlab.questions.question import Question


def load_checks(assignment: str, fresh: bool) -> ModuleType:
    """`checks.<assignment>` of the course that contains the working directory."""
    if fresh:  # The author may have edited it since the last time.
        for name in [name for name in sys.modules if name.partition(".")[0] == "checks"]:
            del sys.modules[name]
    if "checks" not in sys.modules:
        folders = [Path.cwd(), *Path.cwd().parents]
        root = next((f for f in folders if any(f.glob("nbgrader_config.*"))), None)
        if root is None:
            raise RuntimeError("hidden tests run inside the course, below nbgrader_config.py")
        spec = importlib.machinery.ModuleSpec("checks", None, is_package=True)
        spec.submodule_search_locations = [str(root / "checks")]
        sys.modules["checks"] = importlib.util.module_from_spec(spec)
    return importlib.import_module(f"checks.{assignment}")


def questions_in(checks: ModuleType) -> dict[str, Question]:
    """The module's `QUESTIONS`, which it lists in the order of the notebook."""
    return {question.name: question for question in checks.QUESTIONS}
