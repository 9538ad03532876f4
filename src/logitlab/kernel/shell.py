"""The IPython shell in which a student's cells run."""

import ast
import base64
import builtins
import contextlib
import functools
import io
import linecache
import os
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from IPython.core.compilerop import CachingCompiler
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from matplotlib.figure import Figure
from matplotlib_inline.backend_inline import flush_figures
from traitlets.config import Config

from logitlab.kernel.absent import Absent, imported_names, one_by_one
from logitlab.kernel.allowances import is_refusal
from logitlab.kernel.answers import AnswerWatcher
from logitlab.kernel.cells import OWN, CellReply, CellRequest
from logitlab.kernel.figures import figure_png
from logitlab.kernel.final_values import final_value
from logitlab.kernel.ipython_shortcuts import QuickShell
from logitlab.model.limits import OUT_OF_MEMORY
from logitlab.wire.failures import CELL_PREFIX, OWN_CELL_PREFIX, error_output

_REPEATS = re.compile(r"^(?:\s*-[nr] ?\d+|(\s*-[oq]+\b))+")
_PROGRAM_MAGICS = re.compile(r"script|(ba)?sh|perl|ruby|py(thon|py)\d?|sx|system|!")


class _Compiler(CachingCompiler):
    """Gives each cell a file name that says whose it is."""

    prefix = CELL_PREFIX
    _count = 0

    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        self._count += 1
        return f"{self.prefix}{self._count}>"


class _Stream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, shell: "StudentShell", name: str) -> None:
        self._shell, self.name = shell, name

    def close(self) -> None:
        """It stays open, as a kernel's does."""

    def write(self, text: str) -> int:
        if self.name == "stderr" and text.strip():
            self._shell.note_complaint()
        self._shell.print(self.name, text)
        return len(text)


class _Publisher(DisplayPublisher):
    def publish(self, data: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        self.shell.show("display_data", data)

    def clear_output(self, wait: bool = False) -> None:
        """Earlier output is kept, so that a marker sees all of it."""


class _ResultHook(DisplayHook):
    def write_output_prompt(self) -> None:
        """A notebook has no prompt."""

    def write_format_data(self, format_dict: dict[str, Any], md_dict: Any = None) -> None:
        self.shell.show("execute_result", format_dict)  # type: ignore[union-attr]


class StudentShell(QuickShell):
    """Runs cells as a kernel would, and passes their output to `emit`."""

    compile: _Compiler
    emit: Callable[..., None]
    begin_statement: Callable[[int], None]
    _reply: CellReply
    _streams: dict[str, "_Stream"]
    _cell = CellRequest("")
    _statement: ast.stmt | None = None
    _is_next = _has_failed = _has_skipped_a_command = False
    _watcher: AnswerWatcher
    unreadable: dict[str, SyntaxError]
    """The functions and classes that were left out because they are not Python."""

    @classmethod
    def start(cls) -> "StudentShell":
        config = Config({"HistoryManager": {"enabled": False}})
        shell = cls.instance(
            config=config,
            display_pub_class=_Publisher,
            displayhook_class=_ResultHook,
            compiler_class=_Compiler,
        )
        shell.reset_output(0)
        shell._watcher, shell.unreadable = AnswerWatcher(shell.user_ns), {}
        shell.db = {}  # Magics would write to a folder that is closed.
        shell._reply = CellReply(False)
        for magic in ("pip", "conda", "autoreload"):
            shell.register_magic_function(lambda line: None, "line", magic)
        shell.user_ns["exit"] = shell.user_ns["quit"] = sys.exit
        builtins.input = _no_input
        shell._streams = {name: _Stream(shell, name) for name in ("stdout", "stderr")}
        sys.stdout, sys.stderr = shell._streams.values()
        return shell

    def reset_output(self, allowance: int) -> None:
        self._allowance = allowance
        self._printed: list[tuple[str, list[str]]] = []

    def print(self, stream: str, text: str) -> None:
        """Collect printed text. The judge has the real cap; this one saves sending the excess."""
        if self._allowance < 0:
            return
        if not self._printed or self._printed[-1][0] != stream:
            self._printed.append((stream, []))
        self._printed[-1][1].append(text[: self._allowance + 1])
        self._allowance -= len(text)

    def flush(self) -> None:
        if not self._printed:
            return
        printed, self._printed = self._printed, []
        for stream, parts in printed:
            self.emit({"output_type": "stream", "name": stream, "text": "".join(parts)})

    def show(self, kind: str, data: dict[str, Any]) -> None:
        self.flush()
        texts = {
            mime: base64.b64encode(value).decode() if isinstance(value, bytes) else value
            for mime, value in data.items()
            if isinstance(value, str | bytes)
        }
        self.emit({"output_type": kind, "data": texts})

    def show_figures_inline(self) -> None:
        self.enable_matplotlib("inline")  # type: ignore[no-untyped-call]
        self.draw_figures(True)
        # After a cell, pyplot redraws what is still open. If figures are shown first, none is.
        self.events.callbacks["post_execute"].sort(key=lambda call: call is not flush_figures)

    def draw_figures(self, is_wanted: bool) -> None:
        formatter = self.display_formatter.formatters["image/png"]  # type: ignore[union-attr]
        formatter.for_type(Figure, figure_png if is_wanted else lambda figure: None)

    def note_complaint(self) -> None:
        """Text on standard error fails a test, unless it is a warning or the student's own."""
        files = [frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe())]
        if not any(f.startswith(OWN_CELL_PREFIX) or f == warnings.__file__ for f in files):
            self._reply.complained |= not any(
                f.startswith(os.environ["HOME"] + "/") for f in files[:4]
            )

    def run(self, cell: CellRequest) -> CellReply:
        self._cell, self._reply = cell, CellReply(False)
        self._has_failed = self._has_skipped_a_command = False
        self.compile.prefix = OWN_CELL_PREFIX if cell.is_own else CELL_PREFIX
        if not cell.draws:
            self.draw_figures(False)
        for name, kind, message, line, text in cell.unreadable:
            self.unreadable[name] = getattr(builtins, kind)(message, ("", line, 0, text))
            self._report(self.unreadable[name])
        self._is_next = True
        self._watcher.begin(cell)
        with self._hooks_restored() if cell.is_own or cell.is_test else contextlib.nullcontext():
            result = self.run_cell(cell.source, store_history=True)  # type: ignore[no-untyped-call]
        reply = self._reply
        reply.changes = self._watcher.end()
        reply.reached_end = result.success and not self._has_failed
        reply.origins = {name: self._origin(name) for name in cell.helpers}
        reply.value = final_value(result.result)
        if cell.control in self.user_ns:
            reply.visits = self.user_ns[cell.control].finish()
        return reply

    @contextlib.contextmanager
    def _hooks_restored(self) -> Iterator[None]:
        """What a student's code does to the way that cells are read ends with the cell."""
        names = "ast_transformers", "input_transformers_post"
        hooks = {name: list(getattr(self, name)) for name in names}
        cleanup = list(self.input_transformers_cleanup)
        yield
        for name, kept in hooks.items():
            setattr(self, name, kept)
        self.input_transformers_cleanup[:] = cleanup

    def _origin(self, name: str) -> str:
        root, *attributes = name.split(".")
        try:
            start = self.user_ns[root] if root in self.user_ns else getattr(builtins, root)
            value = functools.reduce(getattr, attributes, start)
            file = getattr(getattr(value, "__code__", None), "co_filename", "")
            label = getattr(value, "__name__", type(value).__name__)
            place = f"{getattr(value, '__module__', '')} {file.rpartition('/')[2]}"
        except Exception:
            return ""
        if file.startswith(OWN_CELL_PREFIX):
            return OWN
        return f"{'given' if file.startswith(CELL_PREFIX) else place} {label}"[:200]

    @property
    def user_global_ns(self) -> dict[str, Any]:
        return self._watcher.globals if hasattr(self, "_watcher") else self.user_module.__dict__

    def run_line_magic(self, magic_name: str, line: str, _stack_depth: int = 1) -> Any:
        if self._cell.is_own and magic_name in ("reset", "load_ext"):
            return None
        if magic_name == "matplotlib":
            return None if self._cell.is_own else self._choose_backend(line.strip().lower())
        return super().run_line_magic(magic_name, self._once(magic_name, line), _stack_depth + 1)

    def run_cell_magic(self, magic_name: str, line: str, cell: str) -> Any:
        if _PROGRAM_MAGICS.fullmatch(magic_name):
            return self.system(f"%%{magic_name} {line}")
        line = self._once(magic_name, line)
        return super().run_cell_magic(magic_name, line, cell)  # type: ignore[no-untyped-call]

    def _once(self, magic_name: str, line: str) -> str:
        """Make a student's `timeit` run just once, since nobody is waiting for an exact time."""
        if self._cell.is_own and magic_name == "timeit":
            return "-n1 -r1 " + _REPEATS.sub(r"\1", line)
        return line

    def _choose_backend(self, name: str) -> None:
        """Under Agg a figure stays open from cell to cell. Any other name means inline."""
        if name == "agg":
            self.enable_matplotlib(name)  # type: ignore[no-untyped-call]
        elif flush_figures not in self.events.callbacks["post_execute"]:
            self.show_figures_inline()
            self.draw_figures(self._cell.draws)

    async def run_ast_nodes(  # type: ignore[override]
        self, nodelist: list[ast.stmt], cell_name: str, interactivity: str, **options: Any
    ) -> bool:
        """Run the cell one statement at a time. A cell that it runs itself is left to IPython."""
        cell, is_the_cell, self._is_next = self._cell, self._is_next, False
        run: Any = functools.partial(super().run_ast_nodes, **options)
        if not is_the_cell:
            return bool(await run(nodelist, cell_name, interactivity))
        _restore_blank_lines(cell.source, cell_name, nodelist)
        has_failed = False
        for node in one_by_one(nodelist):
            if node.lineno == cell.ends_at or (has_failed and not cell.goes_on):
                break
            if node.lineno in cell.skipped:
                has_failed = True
                continue
            self._reply.went_on |= has_failed or bool(cell.unreadable)
            self.begin_statement(node.lineno)
            self._statement = node
            is_shown = node is nodelist[-1] or interactivity == "all"
            has_failed |= await run([node], cell_name, interactivity if is_shown else "none")
            self._statement = None
            self._watcher.after_statement(is_import=bool(imported_names(node)))
            if cell.is_own:
                self._fix_streams()
        return has_failed

    def _fix_streams(self) -> None:
        for name, stream in self._streams.items():
            current = getattr(sys, name, None)
            if not hasattr(current, "write") or getattr(current, "closed", False):
                setattr(sys, name, stream)

    def _report(self, error: BaseException) -> None:
        if isinstance(error, MemoryError):
            os._exit(OUT_OF_MEMORY)
        self._has_failed = True  # An error that is only shown, as under `%%capture`, counts too.
        is_unanswered = isinstance(error, NotImplementedError)
        self._reply.was_refused |= is_refusal(error)
        self._reply.was_refused |= self._has_skipped_a_command and not is_unanswered
        if isinstance(error, ModuleNotFoundError) and imported_names(self._statement):
            for name in imported_names(self._statement):
                self.user_ns.setdefault(name, Absent(error.name or name))
        elif isinstance(error, ModuleNotFoundError):
            self._reply.lacks_library = True
        frames = traceback.walk_tb(error.__traceback__)
        lines = (line for frame, line in frames if frame.f_code.co_filename.startswith(CELL_PREFIX))
        self._reply.failed_line = next(lines, 0)
        self.flush()
        self.emit(error_output(error))

    def showtraceback(self, exc_tuple: Any = None, *args: Any, **kwargs: Any) -> None:
        error = (exc_tuple or sys.exc_info())[1] or RuntimeError()
        self._report(error)
        sys.last_type, sys.last_value, sys.last_traceback = type(error), error, error.__traceback__

    def showsyntaxerror(self, *args: Any, **kwargs: Any) -> None:
        self.showtraceback()

    def showindentationerror(self) -> None:
        self.showtraceback()

    def system(self, cmd: str) -> None:
        self._has_skipped_a_command = True
        print(f"Shell commands are skipped during grading: {cmd}")

    def getoutput(self, cmd: str, *args: Any, **kwargs: Any) -> list[str]:
        self.system(cmd)
        return []

    def enable_gui(self, gui: str | None = None) -> None:
        """There is no event loop to enable."""


def _restore_blank_lines(source: str, cell_name: str, statements: list[ast.stmt]) -> None:
    """IPython drops a cell's first blank lines, which would shift the lines in a traceback."""
    if count := len(source) - len(source.lstrip("\n")):
        size, time, lines, name = linecache.cache[cell_name]  # type: ignore[misc]
        linecache.cache[cell_name] = size, time, ["\n"] * count + lines, name
        ast.increment_lineno(ast.Module(statements, []), count)


def _no_input(prompt: object = "") -> NoReturn:
    raise EOFError("nobody can answer input() during grading")
