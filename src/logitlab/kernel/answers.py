"""Watching what later cells do to each answer, and undoing it where the plan says so."""

import builtins
import re
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from logitlab.kernel.cells import GIVEN_NAMES, CellRequest, Change
from logitlab.kernel.objects import (
    fingerprint,
    is_own_code,
    is_tool,
    names_in,
    own_functions,
    snapshot,
)

Namespace = dict[str, Any]
_UNBOUND: Any = object()
_WORD = re.compile(r"\w+")
_BUILT_IN = frozenset(name for name in vars(builtins) if not name.startswith("_"))


@dataclass(eq=False)
class _Binding:
    """An answer's own name, or a name that it uses, with the value that it had where it stood."""

    answer: str
    name: str
    value: Any
    scopes: list[Namespace]
    """The value is put back into these namespaces."""


class _NotebookThenBuiltins(dict[str, Any]):
    """Python looks here for a global name that a function's own namespace does not have."""

    def __init__(self, notebook: Namespace) -> None:
        super().__init__(vars(builtins))
        self._notebook = notebook

    def __getitem__(self, name: str) -> Any:
        return self._notebook[name] if name in self._notebook else vars(builtins)[name]


class AnswerWatcher:
    """Notes each answer where it stands, with the names that it uses, and sees what becomes of it.

    To keep an answer's names, the functions of each of the student's cells get a namespace of their
    own. It is empty until a later cell takes one of those names, whose old value is then put there.
    """

    def __init__(self, notebook: Namespace) -> None:
        self.globals = self._notebook = notebook
        """The cell that is running has these globals. Its top level uses the notebook's names."""
        self._fallback = _NotebookThenBuiltins(notebook)
        self._cell = CellRequest("")
        self._answers: dict[str, dict[str, _Binding]] = {}
        """Each answer's bindings, by name."""
        self._functions: set[str] = set()
        self._given: Namespace = {}
        self._seen: Namespace = {}
        """Each name in a binding, as it was after the last statement."""
        self._before: Namespace = {}
        self._altered: set[str] = set()
        """The given names whose data the student has replaced by other data, or changed."""
        self._states: dict[tuple[str, str], tuple[_Binding, bytes, Callable[[], Any] | None]] = {}
        """Each object that the present block might change, as it was before."""
        self._changes: dict[str, Change] = {}

    def begin(self, cell: CellRequest) -> None:
        self._cell, self._changes = cell, {}
        for answer in self._answers.keys() - self._functions - set(cell.still_tested):
            # No test reads it any more, so it is only something that later answers may use.
            self._given[answer] = self._answers.pop(answer)[answer].value
        may_build_on = self._altered and not (cell.is_test or cell.is_added)
        if may_build_on and self._altered.intersection(_WORD.findall(cell.source)):
            self._report(GIVEN_NAMES, Change.UNCLEAR)
        if not cell.is_own:
            self._before = dict(self._notebook)
            return
        if cell.keeps_names:
            self.globals = {"__name__": "__main__", "__builtins__": self._fallback}
        for binding in self._changeable():
            if (binding.answer, binding.name) not in self._states:
                restore = snapshot(binding.value) if cell.keeps_names else None
                state = binding, fingerprint(binding.value), restore
                self._states[binding.answer, binding.name] = state

    def after_statement(self, is_import: bool) -> None:
        for name, seen in list(self._seen.items()):
            value = self._notebook.get(name, _UNBOUND)
            if value is not seen:
                self._seen[name] = value
                for bindings in list(self._answers.values()):
                    if name in bindings:
                        self._rebound(bindings[name], value, is_import)
        for answer, is_function in self._cell.answers.items():
            if is_function and not (is_import and answer in self._answers):
                self._note(answer, is_function=True)

    def end(self) -> dict[str, Change]:
        """Return what the cell has done to the answers above it."""
        cell = self._cell
        for answer, is_function in cell.answers.items():
            self._given.pop(answer, None)
            self._altered.discard(answer)
            if not is_function:
                self._note(answer, is_function=False)
        if not cell.is_own:
            for name, value in list(self._notebook.items()):
                if self._before.get(name, _UNBOUND) is not value and not name.startswith("_"):
                    self._given[name] = value
                    self._altered.discard(name)
        else:
            self._check_given_names()
            if cell.ends_block:
                self._check_states()
        if cell.keeps_names:
            for answer, bindings in self._answers.items():
                self._put_back(bindings[answer])
        self.globals = self._notebook
        return self._changes

    def _note(self, answer: str, is_function: bool) -> None:
        """Take the answer as it is now, unless its own cell has just spoilt it."""
        value = self._notebook.get(answer, _UNBOUND)
        if not _can_be_answer(value, is_function):
            if not is_function:
                self._answers.pop(answer, None)
            elif answer in self._answers:
                self._report(answer, Change.HARMLESS)
            return
        earlier = self._answers.get(answer, {})
        bindings = {answer: _Binding(answer, answer, value, [self._notebook])}
        pending = own_functions(value) if is_function else []
        while pending:
            function = pending.pop()
            for name in set(names_in(function.__code__)) - self._answers.keys() - {answer}:
                if name not in bindings:
                    bindings[name] = self._use(answer, name, earlier.get(name))
                    used = bindings[name].value
                    pending += own_functions(used) if callable(used) else []
                bindings[name].scopes.append(function.__globals__)
        self._answers[answer] = bindings
        self._seen |= {name: self._notebook.get(name, _UNBOUND) for name in bindings}
        if is_function:
            self._functions.add(answer)

    def _use(self, answer: str, name: str, earlier: _Binding | None) -> _Binding:
        value = self._notebook.get(name, vars(builtins).get(name, _UNBOUND))
        if earlier and _spoils(earlier.value, value):
            return earlier
        return _Binding(answer, name, value, [])

    def _rebound(self, binding: _Binding, value: Any, is_import: bool) -> None:
        answer, cell = binding.answer, self._cell
        if value is binding.value:
            return
        if binding.name != answer:
            self._use_rebound(binding, value, is_at_home=answer in cell.answers and not is_import)
        elif answer in cell.answers:
            if is_import:
                self._report(answer, Change.HARMLESS)
        elif self._is_meant(answer):
            del self._answers[answer]
            self._note(answer, answer in self._functions)
        elif is_import or not _can_be_answer(value, answer in self._functions):
            self._report(answer, Change.HARMLESS)
        else:
            self._report(answer, Change.CONTESTED)

    def _use_rebound(self, binding: _Binding, value: Any, is_at_home: bool) -> None:
        """With `is_at_home`, the answer's own cell has bound the name, and presumably means to."""
        if binding.value is _UNBOUND or (is_at_home and not _spoils(binding.value, value)):
            binding.value = value  # A helper may stand below the answer that uses it.
            return
        is_helper_again = is_own_code(binding.value) and is_own_code(value) and self._cell.is_own
        self._report(binding.answer, Change.CONTESTED if is_helper_again else Change.HARMLESS)
        if self._cell.keeps_names:
            self._put_back(binding)

    def _check_given_names(self) -> None:
        """See whether the cell has taken a name of the instructor's, or one of Python's."""
        for name, value in list(self._given.items()):
            now = self._notebook.get(name, _UNBOUND)
            if now is value or name in self._answers:
                continue
            if self._is_meant(name):
                self._given[name] = now
            else:
                if not is_tool(value) and _can_be_answer(now, is_function=False):
                    self._altered.add(name)
                self._give_back(name, value)
        for name in self._notebook.keys() & _BUILT_IN:
            is_taken = name in self._given or name in self._answers or self._is_meant(name)
            value = self._notebook[name]
            is_private_helper = self._cell.answers and is_own_code(value)
            if not is_taken and (is_private_helper or _spoils(self._fallback.get(name), value)):
                self._give_back(name, _UNBOUND)

    def _give_back(self, name: str, value: Any) -> None:
        self._report(GIVEN_NAMES, Change.HARMLESS)
        if self._cell.keeps_names:
            for answer in self._cell.answers:
                if binding := self._answers.get(answer, {}).get(name):
                    self._put_back(binding)
            self._put_back(_Binding(GIVEN_NAMES, name, value, [self._notebook]))

    def _changeable(self) -> list[_Binding]:
        """Return the objects that matter further down, and that the cell should not change."""
        cell = self._cell
        tested = [answer for answer in cell.still_tested if answer not in cell.answers]
        found = [each for answer in tested for each in self._answers.get(answer, {}).values()]
        if cell.is_added:
            for name in self._given.keys() & _WORD.findall(cell.source):
                found.append(_Binding(GIVEN_NAMES, name, self._given[name], [self._notebook]))
        return [
            binding
            for binding in found
            if not self._is_meant(binding.name)
            if not is_tool(binding.value) or _is_own_class(binding.value)
        ]

    def _check_states(self) -> None:
        for binding, state, restore in self._states.values():
            if fingerprint(binding.value) == state:
                continue
            is_answer = binding.name == binding.answer
            self._report(binding.answer, Change.CONTESTED if is_answer else Change.HARMLESS)
            if restore:
                binding.value = restore()
                self._put_back(binding)
            if binding.answer == GIVEN_NAMES:
                self._given[binding.name] = binding.value
                self._altered.add(binding.name)
        self._states = {}

    def _is_meant(self, name: str) -> bool:
        cell = self._cell
        return not cell.is_own or name in cell.may_set or name in cell.answers

    def _put_back(self, binding: _Binding) -> None:
        for scope in binding.scopes:
            if binding.value is _UNBOUND:
                scope.pop(binding.name, None)
            else:
                scope[binding.name] = binding.value
        if binding.name in self._seen:
            self._seen[binding.name] = self._notebook.get(binding.name, _UNBOUND)

    def _report(self, answer: str, change: Change) -> None:
        self._changes[answer] = max(change, self._changes.get(answer, change))


def _can_be_answer(value: Any, is_function: bool) -> bool:
    if is_function:
        return callable(value)
    is_placeholder = value is _UNBOUND or value is None or value is Ellipsis
    return not (is_placeholder or is_own_code(value) or isinstance(value, types.ModuleType))


def _spoils(old: Any, new: Any) -> bool:
    """Tell whether a name has lost its value, or a function or a module has given way to data."""
    return old is not _UNBOUND and (new is _UNBOUND or (is_tool(old) and not is_tool(new)))


def _is_own_class(value: Any) -> bool:
    return isinstance(value, type) and is_own_code(value)
