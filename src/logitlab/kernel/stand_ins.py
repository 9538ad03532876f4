"""Swapping a student's earlier answers for right ones while a later answer is judged."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

_ABSENT = object()


def swap_in(scopes: list[dict[str, Any]], stand_ins: Mapping[str, Any]) -> Callable[[], None]:
    """Bind each `name` or `Class.method` to its stand-in. Returns the function that undoes it.

    The first scope is the notebook's. In the others, a name may belong to a helper, which stays.
    """
    namespace = scopes[0]
    undo: list[Callable[[], None]] = []
    for name, function in stand_ins.items():
        owner, _, method = name.partition(".")
        if not method:
            old = namespace.get(name, _ABSENT)
            for scope in [scope for scope in scopes if scope.get(name, _ABSENT) is old]:
                undo.append(functools.partial(_restore, scope, name, old))
                scope[name] = function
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
