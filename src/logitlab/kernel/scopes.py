"""Running a notebook so that each answer keeps the names that it had where it stands.

The functions of each cell get globals of their own, which later cells may add to but not change.
"""

import ast
import builtins
import types
from typing import Any

from logitlab.kernel.cells import CellRequest, Pinning
from logitlab.pysource.parsing import Definition, Import, bound_names

Namespace = dict[str, Any]


class Scopes:
    def __init__(self, live: Namespace) -> None:
        self.current = self._live = live
        """The globals for the cell that is running. Its top level still uses the live names."""
        self.all: list[Namespace] = []
        self._kept: dict[bool, Namespace] = {False: {}, True: {}}
        """What the instructor's cells and the student's have set up for their own later cells."""
        self._answers: Namespace = {}
        self._cell = CellRequest("")
        self._before: Namespace = {}
        self._bound: Namespace = {}

    def begin(self, cell: CellRequest) -> None:
        self._cell, self._before, self._bound = cell, dict(self._live), {}
        self._answers = {name: self._live[name] for name in self._answers if name in self._live}
        self.current = {**self._live, **self._kept[cell.is_own], **self._answers}
        self.all.append(self.current)

    def after(self, statement: ast.stmt) -> None:
        """Take in what a top-level statement has bound."""
        declared = bound_names(statement) if _is_declaration(statement) else []
        for name, value in list(self._live.items()):
            if name not in self._before or self._before[name] is not value:
                self._bind(name, value, name in declared, isinstance(statement, Import))
        self._live.update(self._answers)
        self._before = dict(self._live)

    def end(self) -> None:
        """What a student's cell took from the instructor's, or from Python, is given back."""
        if self._cell.is_own:
            self._live.update(
                {n: v for n, v in self._kept[False].items() if not self._is_theirs(n)}
            )
            for name in (self._live.keys() & vars(builtins).keys()) - self._kept[False].keys():
                if not (self._is_theirs(name) or name.startswith("_")):
                    del self._live[name]
        self.current = self._live

    def _is_given(self, name: str) -> bool:
        return name in self._kept[False] or hasattr(builtins, name)

    def _is_theirs(self, name: str) -> bool:
        return name in self._answers or name in self._kept[True]

    def _bind(self, name: str, value: Any, is_declared: bool, is_import: bool) -> None:
        cell, old = self._cell, self.current.get(name, getattr(builtins, name, None))
        if self._would_spoil(name, old, is_definition=is_declared and not is_import):
            return
        if is_import and getattr(old, "__module__", None) == "__main__":
            return
        self.current[name] = self._bound[name] = value
        if name in cell.answers:
            self._answers[name] = value
        elif cell.pinning == Pinning.PRIVATE and cell.is_own and self._is_given(name):
            return
        elif cell.answers or (is_declared and not (cell.is_own and _is_tool(old))):
            self._kept[cell.is_own][name] = value
        if not hasattr(builtins, name):  # A helper may stand below the answer that uses it.
            for scope in self.all:
                scope.setdefault(name, value)

    def _would_spoil(self, name: str, old: Any, is_definition: bool) -> bool:
        """Whether this binding takes something away from the functions of its own cell."""
        answers = self._cell.answers
        is_below = name not in answers and any(callable(self._bound.get(n)) for n in answers)
        if name in self._bound:
            return is_below or (_is_tool(old) and not is_definition)
        return is_below and _is_tool(old) and not is_definition


def _is_declaration(statement: ast.stmt) -> bool:
    is_lambda = isinstance(getattr(statement, "value", None), ast.Lambda)
    return isinstance(statement, Definition | Import) or is_lambda


def _is_tool(value: Any) -> bool:
    return callable(value) or isinstance(value, types.ModuleType)
