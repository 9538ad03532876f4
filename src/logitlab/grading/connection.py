"""The judge's end of the wire to one student process. Whatever arrives is treated as hostile."""

import builtins
from collections.abc import Callable
from typing import Any

from logitlab.grading.judge.proxies import CallableProxy, Origin, Owner, Proxy
from logitlab.grading.outputs import Outputs
from logitlab.wire import failures
from logitlab.wire.calls import write_back
from logitlab.wire.channel import Channel
from logitlab.wire.values import WireError, decode, encode

MAX_CALLBACK_DEPTH = 40
_TYPES = "bool int float complex str bytes list tuple dict set frozenset".split()


class Garbled(Exception):
    """The other side sent something that is not part of the protocol."""


class Connection:
    """Makes requests and serves callbacks."""

    def __init__(self, channel: Channel, owner: Owner) -> None:
        self._channel, self._owner = channel, owner
        self._origin = Origin()
        self._callbacks: dict[int, Callable[..., Any]] = {}
        self._proxies: dict[int, Proxy] = {}
        self._depth = 0
        self.statement = 0
        """The line of the last top-level statement that the process said it had begun."""

    def encode(self, *message: Any) -> tuple[bytes, bytes]:
        return encode(list(message), self._refer)

    def forget(self, callback: Callable[..., Any]) -> None:
        """Make a function uncallable from the other side, even by code that kept hold of it."""
        self._callbacks.pop(id(callback), None)

    def exchange(
        self,
        frame: tuple[bytes, bytes],
        arguments: list[Any],
        outputs: Outputs,
        on_print: Callable[[str, str], None],
    ) -> tuple[Any, Exception | None]:
        """Send a request and return its value or its exception. Changed `arguments` are updated."""
        self._channel.send(*frame)
        while True:
            try:
                message = decode(*self._channel.receive(), self._resolve)
            except WireError as error:
                raise Garbled from error
            try:
                match message:
                    case ["return" | "raise" as kind, value, list(changes)] if type(kind) is str:
                        for position, new in changes:
                            write_back(arguments[position], new)
                        return (value, None) if kind == "return" else (None, _exception(value))
                    case ["output", {"output_type": "stream", "name": str(n), "text": str(text)}]:
                        on_print(text, "stderr" if n == "stderr" else "stdout")
                    case ["output", dict(output)]:
                        outputs.add(output)
                    case ["picture", bytes(structure), arrays]:
                        outputs.picture(structure, arrays.tobytes())
                    case ["statement", int(line)]:
                        self.statement = line
                    case ["callback", int(number), list(args), dict(kwargs)]:
                        self._channel.send(*self._call_back(number, args, kwargs))
                    case _:
                        raise Garbled
            except (TypeError, ValueError, LookupError, AttributeError, RecursionError) as error:
                raise Garbled from error

    def _call_back(self, number: int, args: list[Any], kwargs: Any) -> tuple[bytes, bytes]:
        self._depth += 1
        try:
            if self._depth > MAX_CALLBACK_DEPTH:
                raise RecursionError("calls between a test and an answer are nested too deeply")
            if number not in self._callbacks:
                raise ReferenceError("this function belonged to a test that has ended")
            return self.encode("return", self._callbacks[number](*args, **kwargs))
        except Exception as error:
            return self.encode("raise", [*failures.describe(error)[:3], []])
        finally:
            self._depth -= 1

    def _refer(self, value: Any) -> list[Any]:
        if isinstance(value, Proxy):
            if value._origin is not self._origin:
                raise ReferenceError("this object was lost when the student's process stopped")
            return ["object", value._number]
        if isinstance(value, type) and value.__module__ == "builtins":
            return ["type", value.__name__]
        if not callable(value):
            raise WireError(
                f"a test can pass plain data and functions to an answer, not a {type(value)}"
            )
        self._callbacks[id(value)] = value
        return ["callback", id(value)]

    def _resolve(self, *reference: Any) -> Any:
        match reference:
            case ("object", int(number), str(kind), bool(is_callable)):
                make = CallableProxy if is_callable else Proxy
                if number not in self._proxies:
                    self._proxies[number] = make(self._owner, self._origin, number, kind[:100])
                return self._proxies[number]
            case ("callback", int(number)):
                return self._callbacks.get(number)
            case ("type", str(name)):
                return getattr(builtins, name) if name in _TYPES else object
        raise WireError("not a reference")


def _exception(description: Any) -> Exception:
    match description:
        case [str(name), str(base), str(message), list(frames)]:
            return failures.rebuild(name, base, message, frames)
    raise Garbled
