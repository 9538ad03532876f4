"""Swapping a student's earlier answers for right ones while a later answer is judged."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

_ABSENT = object()


def swap_in(namespace: dict[str, Any], stand_ins: Mapping[str, Any]) -> Callable[[], None]:
    """Bind each `name` or `Class.method` to its stand-in. Return the function that undoes it."""
    undo: list[Callable[[], None]] = []
    for name, function in stand_ins.items():
        owner, _, method = name.partition(".")
        if not method:
            undo.append(functools.partial(_restore, namespace, name, namespace.get(name, _ABSENT)))
            namespace[name] = function
        elif isinstance(kind := namespace.get(owner), type):
            old = vars(kind).get(method, _ABSENT)
            undo.append(functools.partial(_restore_method, kind, method, old))
            setattr(kind, method, _as_method(function))

    def swap_back() -> None:
        for step in reversed(undo):
            step()

    return swap_back


def _as_method(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *args, **kwargs: function(self, *args, **kwargs)


def _restore(namespace: dict[str, Any], name: str, old: Any) -> None:
    if old is _ABSENT:
        namespace.pop(name, None)
    else:
        namespace[name] = old


def _restore_method(kind: type, method: str, old: Any) -> None:
    if old is _ABSENT:
        delattr(kind, method)
    else:
        setattr(kind, method, old)
