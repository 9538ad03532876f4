"""Looking into the objects that a notebook has made: what they use, and whether they change."""

import contextlib
import copy
import hashlib
import pickle
import types
from collections.abc import Callable, Iterator
from typing import Any

from logitlab.wire.failures import OWN_CELL_PREFIX

_CODE = (types.FunctionType, type, types.ModuleType)
_METHOD_WRAPPERS = (staticmethod, classmethod, property)


def is_tool(value: Any) -> bool:
    """Tell whether a value is a function, a class or a module, and so is not data."""
    return callable(value) or isinstance(value, types.ModuleType)


def is_own_code(value: Any) -> bool:
    """Tell whether a value is a class of the notebook's, or a function of the student's."""
    if isinstance(value, types.FunctionType):
        return value.__code__.co_filename.startswith(OWN_CELL_PREFIX)
    return isinstance(value, type) and value.__module__ == "__main__"


class _Inspector(pickle.Pickler):
    """Goes through an object's whole state, and hashes it. No pickle is kept or ever loaded."""

    def __init__(self) -> None:
        self.hash = hashlib.blake2b()
        self.own_code: list[Any] = []
        super().__init__(types.SimpleNamespace(write=self.hash.update), protocol=5)

    def reducer_override(self, value: Any) -> Any:
        if value is int or not isinstance(value, _CODE + _METHOD_WRAPPERS):
            return NotImplemented
        if is_own_code(value):
            self.own_code.append(value)
        return int, (id(value),), _parts(value)


def _parts(code: Any) -> list[Any]:
    """Return what a function, a method or one of the notebook's classes holds."""
    if isinstance(code, type):
        # Pickling or comparing an object leaves a note on its class.
        members = [m for n, m in vars(code).items() if n not in _NOT_MEMBERS]
        return [code.__bases__, members] if is_own_code(code) else []
    if isinstance(code, property):
        return [code.fget, code.fset]
    parts = [getattr(code, "__dict__", {}).get("__wrapped__"), getattr(code, "__func__", None)]
    if is_own_code(code):
        parts += [cell.cell_contents for cell in code.__closure__ or ()]
    return [] if isinstance(code, types.ModuleType) else parts


_NOT_MEMBERS = {"__dict__", "__weakref__", "__slotnames__", "__annotations__", "_abc_impl"}


def fingerprint(value: Any) -> bytes:
    """Return a hash of as much of a value's state as can be read."""
    return _inspected(value).hash.digest()


def own_functions(value: Any) -> list[types.FunctionType]:
    """Return the student's functions that a value is or holds, its methods included."""
    if isinstance(value, types.FunctionType) and not (value.__closure__ or vars(value)):
        return [value] if is_own_code(value) else []
    return [code for code in _inspected(value).own_code if not isinstance(code, type)]


def _inspected(value: Any) -> _Inspector:
    inspector = _Inspector()
    with contextlib.suppress(Exception):
        inspector.dump([getattr(value, "__wrapped__", None) if callable(value) else None, value])
    return inspector


def names_in(code: types.CodeType) -> Iterator[str]:
    """Yield the global names in a function's code, and its attributes' names, which do no harm."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from names_in(constant)


def snapshot(value: Any) -> Callable[[], Any]:
    """Return a function that gives the value as it is now, whatever is done to it meanwhile."""
    if not isinstance(value, type):
        with contextlib.suppress(Exception):
            value = copy.deepcopy(value)
        return lambda: value
    members = dict(vars(value))

    def restore_class() -> Any:
        for name in vars(value).keys() - members.keys():
            delattr(value, name)
        for name, member in members.items():
            if vars(value).get(name) is not member:
                setattr(value, name, member)
        return value

    return restore_class
