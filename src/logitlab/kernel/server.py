"""The student's end of the wire. Student code can alter all of this, so nothing here is trusted."""

import builtins
import copy
import functools
import importlib
import operator
import os
import sys
import threading
import types
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from matplotlib.figure import Figure

from logitlab.kernel.cells import CellRequest
from logitlab.kernel.figures import CachedBackground, figure_png
from logitlab.kernel.opening import FileWatch
from logitlab.kernel.shell import StudentShell
from logitlab.kernel.stand_ins import swap_in
from logitlab.model.limits import OUT_OF_MEMORY
from logitlab.sandbox import probes
from logitlab.wire import failures
from logitlab.wire.calls import CALLS, watch_arguments
from logitlab.wire.channel import Channel
from logitlab.wire.values import WireError, decode, encode

_PLAIN_BASES: tuple[Any, ...] = (float, int, str, list, tuple, dict, set)


class _Callback:
    """A function that lives in the judge."""

    def __init__(self, server: "Server", number: int) -> None:
        self._server, self.number = server, number

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._server.call_back(self.number, args, kwargs)


class _Whole:
    """Marks a value to be sent as a handle because a copy would be too large."""

    def __init__(self, value: Any) -> None:
        self.value = value


class Server:
    """Answers the judge's requests, each named after one of the `do_` methods."""

    def __init__(self, shell: StudentShell, channel: Channel, output_bytes: int) -> None:
        self._shell, self._channel, self._output_bytes = shell, channel, output_bytes
        self._objects: dict[int, Any] = {}
        self._swap_back: Callable[[], None] = lambda: None
        self._sending = threading.Lock()
        self._preloaded = len(sys.modules)
        self._folder = Path.cwd()
        self._file_watch: FileWatch | None = None
        shell.emit = self._emit
        shell.begin_statement = lambda line: self._send("statement", line)
        builtins.__logitlab_picture__ = self._hand_over  # type: ignore[attr-defined]

    def serve(self) -> Any:
        """Answer requests until the judge replies to a callback."""
        while True:
            kind, *fields = decode(*self._channel.receive(), self._resolve)
            if kind == "return":
                return fields[0]
            if kind == "raise":
                raise failures.rebuild(*fields[0])
            self._answer(kind, fields)

    def call_back(self, number: int, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self._send("callback", number, list(args), kwargs)
        return self.serve()

    def _answer(self, kind: str, fields: list[Any]) -> None:
        self._shell.flush()
        self._shell.reset_output(self._output_bytes)
        changed = watch_arguments([*fields[1], *fields[2].values()] if kind in CALLS else [])
        try:
            outcome, value = "return", getattr(self, f"do_{kind}")(*fields)
        except MemoryError:
            os._exit(OUT_OF_MEMORY)
        except BaseException as error:
            outcome, value = "raise", failures.describe(error)
        self._shell.flush()
        try:
            self._send(outcome, value, changed())
        except WireError:
            self._send(outcome, _Whole(value), changed())

    def _send(self, *message: Any) -> None:
        frame = encode(list(message), self._refer)
        with self._sending:
            self._channel.send(*frame)

    def _emit(self, output: dict[str, Any]) -> None:
        try:
            self._send("output", output)
        except WireError:
            self._shell.print("stdout", "[An output was too large to keep.]\n")

    def _hand_over(self, module: str, name: str, args: tuple[Any, ...], kwargs: Any) -> None:
        self._shell.flush()
        structure, arrays = encode([module, name, list(args), kwargs])
        self._send("picture", structure, np.frombuffer(arrays, np.uint8))

    def _refer(self, value: Any) -> list[Any]:
        if isinstance(value, _Callback):
            return ["callback", value.number]
        if isinstance(value, _Whole):
            value = value.value
        if isinstance(value, type) and value in vars(builtins).values():
            return ["type", value.__name__]
        self._objects[id(value)] = value
        return ["object", id(value), type(value).__name__, callable(value)]

    def _resolve(self, kind: str, key: Any) -> Any:
        if kind == "type":
            return getattr(builtins, key)
        return self._objects[key] if kind == "object" else _Callback(self, key)

    def do_run(self, token: int, cell: dict[str, Any]) -> list[Any]:
        return [token, msgspec.to_builtins(self._shell.run(CellRequest(**cell)))]

    def do_probe(self, *targets: Any) -> list[Any]:
        return [probes.try_all(*targets), probes.missing_libraries()]

    def do_watch_files(self, supplied: list[str], forbidden: list[str]) -> None:
        self._file_watch = self._file_watch or FileWatch(str(self._folder), supplied)
        self._file_watch.forbidden = forbidden

    def do_opened_files(self) -> dict[str, bool]:
        return self._file_watch.opened if self._file_watch else {}

    def do_append_to_file(self, name: str, content: Any) -> None:
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(content)

    def do_remove_files(self, names: list[str]) -> None:
        for name in names:
            (self._folder / name).unlink(missing_ok=True)

    def do_modules(self) -> list[str]:
        """The libraries that were imported here, rather than before the fork."""
        own = os.environ["HOME"]
        files = {
            name: getattr(module, "__dict__", {}).get("__file__")
            for name, module in list(sys.modules.items())[self._preloaded :]
        }
        return [
            name
            for name, file in files.items()
            if file and os.path.isabs(file) and not file.startswith(own)
        ]

    def do_lookup(self, name: str) -> Any:
        if name in self._shell.unreadable and name not in self._shell.user_ns:
            raise self._shell.unreadable[name]
        if name not in self._shell.user_ns:
            raise NameError(f"name {name!r} is not defined")
        return self._shell.user_ns[name]

    def do_names(self) -> list[str]:
        return [name for name, value in self._shell.user_ns.items() if callable(value)]

    def do_call(self, function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return function(*args, **kwargs)

    def do_call_each(self, function: Any, args: list[Any], shape: dict[str, int]) -> list[Any]:
        """Several calls, whose arguments come one after another. Each result is as it was then."""
        starts = range(0, len(args), shape["width"])
        calls = (self.do_call(function, args[n : n + shape["width"]], {}) for n in starts)
        return [copy.deepcopy(result) for result in calls]

    def do_call_method(self, method: list[Any], args: list[Any], kwargs: dict[str, Any]) -> Any:
        return self.do_call(getattr(*method), args, kwargs)

    def do_may_call(self, answer: str, names: list[str]) -> bool:
        """Whether a function's code, or that of a helper that it names, has one of these names."""
        pending, seen = [self._shell.user_ns[answer]], set[str]()
        while pending:
            function = pending.pop()
            if getattr(function, "__module__", None) != "__main__":
                continue
            if not isinstance(function, types.FunctionType):
                return True
            codes = [function.__code__]
            for code in codes:
                codes += [inner for inner in code.co_consts if isinstance(inner, types.CodeType)]
                pending += [function.__globals__.get(n) for n in set(code.co_names) - seen]
                seen.update(code.co_names)
        return not seen or bool(seen.intersection(names))

    def do_apply(self, name: str, *operands: Any) -> Any:
        """Apply a built-in function or an operator."""
        return getattr(operator if hasattr(operator, name) else builtins, name)(*operands)

    def do_plain(self, value: Any) -> Any:
        """The plain data inside an object, such as a table's array or a subclass's list."""
        for base in _PLAIN_BASES:
            if isinstance(value, base):
                return base(value)
        if hasattr(value, "__array__"):
            return np.array(value)
        return float(value) if hasattr(value, "__float__") else value

    def do_swap_in(self, stand_ins: dict[str, Any]) -> None:
        self._swap_back = swap_in(self._shell.user_ns, stand_ins)

    def do_swap_back(self) -> None:
        self._swap_back()

    def do_paint(self, structure: bytes, arrays: Any) -> list[Any]:
        """Draw a picture that a helper handed over. Only a process with no student is asked."""
        module, name, args, kwargs = decode(structure, arrays.tobytes())
        if not os.path.isfile(f"{module}.py"):
            raise ValueError("only a released module can draw")
        picture = getattr(importlib.import_module(module), name)
        if getattr(picture, "backdrop", None):
            backdrop = _backdrop(picture.backdrop, *encode(args[0]))
            png, description = backdrop.with_more(lambda f: picture.draw(f, *args, **kwargs))
        else:
            description = picture.draw(figure := Figure(), *args, **kwargs)
            png = figure_png(figure) or b""
        return [png, str(description)]


@functools.lru_cache(maxsize=16)
def _backdrop(draw: Callable[..., None], structure: bytes, arrays: bytes) -> CachedBackground:
    draw(figure := Figure(), decode(structure, arrays))
    return CachedBackground(figure)
