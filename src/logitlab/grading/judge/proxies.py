"""Proxies, in the judge, for objects that live in the student's process."""

import operator
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np

_COMPARISONS = "eq ne lt le gt ge".split()
_ARITHMETIC = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift".split()


class Origin:
    """What the proxies for one process's objects share."""

    def __init__(self) -> None:
        self.methods: set[tuple[str, str]] = set()
        """Each class and method that it is known to have, and need not be asked for."""


class Owner(Protocol):
    def request(self, kind: str, *fields: Any) -> Any: ...


class Proxy:
    """Forwards attributes, items and calls.

    Comparisons and arithmetic with the judge's own values happen in the judge, on the plain data
    inside the object. Otherwise an object could claim to equal anything, or to differ by zero.
    """

    __slots__ = ("_kind", "_number", "_origin", "_owner")
    _origin: Origin
    _kind: str
    _number: int
    _owner: Owner
    __array_priority__ = 1000

    def __init__(self, owner: Owner, origin: Origin, number: int, kind: str) -> None:
        for name, value in zip(Proxy.__slots__, (kind, number, origin, owner), strict=True):
            object.__setattr__(self, name, value)

    def _apply(self, name: str, *operands: Any) -> Any:
        return self._owner.request("apply", name, self, *operands)

    def _plain(self) -> Any:
        return self._owner.request("plain", self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__array"):  # NumPy would read these as pointers into our memory.
            raise AttributeError(name)
        if (self._kind, name) in self._origin.methods:
            return lambda *args, **kwargs: self._owner.request(
                "call_method", [self, name], list(args), kwargs
            )
        found = self._apply("getattr", name)
        if isinstance(found, CallableProxy) and found._kind == "method":
            self._origin.methods.add((self._kind, name))
        return found

    def __setattr__(self, name: str, value: Any) -> None:
        self._apply("setattr", name, value)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if isinstance(plain := self._plain(), Proxy):
            raise TypeError(f"a {self._kind} is not an array")
        return np.asarray(plain, dtype)

    def __iter__(self) -> Iterator[Any]:
        iterator = self._apply("iter")
        if not isinstance(iterator, Proxy):
            raise TypeError("not an iterator")
        return iterator

    def __next__(self) -> Any:
        try:
            return self._apply("next")
        except RuntimeError as error:
            if type(error).__name__ == "StopIteration":
                raise StopIteration from None
            raise

    def __getstate__(self) -> Any:
        """Its attributes, slots included. Every object has this method, so it needs forwarding."""
        return self._owner.request("call_method", [self, "__getstate__"], [], {})

    def __hash__(self) -> int:
        return int(self._apply("hash"))

    def _operate(self, name: str, other: Any, reflected: bool) -> Any:
        if isinstance(other, Proxy):
            operands = (other, self) if reflected else (self, other)
            return self._owner.request("apply", f"__{name}__", *operands)
        if isinstance(plain := self._plain(), Proxy):
            return NotImplemented
        function = getattr(operator, f"__{name}__")
        return function(other, plain) if reflected else function(plain, other)


class CallableProxy(Proxy):
    __slots__ = ()

    def __getattribute__(self, name: str) -> Any:
        """A test may make an object of a class without calling its constructor."""
        is_theirs = name == "__new__"
        return self._apply("getattr", name) if is_theirs else object.__getattribute__(self, name)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._owner.request("call", self, list(args), kwargs)


def _forwarded(name: str) -> Callable[..., Any]:
    return lambda self, *operands: self._apply(name, *operands)


def _operator(name: str, reflected: bool) -> Callable[..., Any]:
    return lambda self, other: self._operate(name, other, reflected)


for _name in "repr str format bool len int float abs round neg pos invert index".split():
    setattr(Proxy, f"__{_name}__", _forwarded(_name))
for _name in "getitem setitem delitem delattr".split():
    setattr(Proxy, f"__{_name}__", _forwarded(_name))
for _name in _COMPARISONS + _ARITHMETIC:
    setattr(Proxy, f"__{_name}__", _operator(_name, reflected=False))
for _name in _ARITHMETIC:
    setattr(Proxy, f"__r{_name}__", _operator(_name, reflected=True))


def call_each(function: Proxy, calls: list[list[Any]]) -> list[Any]:
    """The results of several calls with as many arguments each, in one request."""
    flat = [argument for arguments in calls for argument in arguments]
    results = function._owner.request("call_each", function, flat, {"width": len(calls[0])})
    if type(results) is not list or any(isinstance(result, Proxy) for result in results):
        raise TypeError("the results are not plain data")
    return results
