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

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from matplotlib.figure import Figure
from matplotlib_inline.backend_inline import flush_figures
from traitlets.config import Config

from logitlab.kernel.absent import Absent, one_by_one
from logitlab.kernel.allowances import is_refusal
from logitlab.kernel.cells import OWN, CellReply, CellRequest
from logitlab.kernel.compiler import Compiler
from logitlab.kernel.compiling import as_run
from logitlab.kernel.figures import figure_png
from logitlab.kernel.final_values import final_value
from logitlab.kernel.scopes import Scopes
from logitlab.model.limits import OUT_OF_MEMORY
from logitlab.pysource.parsing import Import, bound_names, parse
from logitlab.wire.failures import CELL_PREFIX, OWN_CELL_PREFIX, error_output

_REPEATS = re.compile(r"^(?:\s*-[nr] ?\d+|(\s*-[oq]+\b))+")
_MAY_BE_SPECIAL = re.compile(r"\A\n*[ \t]|\?|(?m:^[ \t]*(?:[%!,;/>]|In \[|\.\.\.))|=\s*[%!]")
_KEPT_MAGIC = re.compile(r"\s*%%(writefile|file|html|latex|markdown|capture +\w)")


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


class StudentShell(InteractiveShell):
    """Runs cells as a kernel would, and passes their output to `emit`."""

    compile: Compiler
    emit: Callable[..., None]
    begin_statement: Callable[[int], None]
    _own_cells: set[str]
    _reply: CellReply
    _streams: dict[str, "_Stream"]
    _cell = CellRequest("")
    _statement: ast.stmt | None = None
    _is_next = _has_failed = _has_skipped_a_command = False
    # As traits, these would be checked and watched several times for each cell.
    execution_count, last_execution_succeeded, last_execution_result = 1, True, None
    scopes: Scopes
    unreadable: dict[str, SyntaxError]
    """The functions and classes that were left out because they are not Python."""

    @classmethod
    def start(cls) -> "StudentShell":
        config = Config({"HistoryManager": {"enabled": False}})
        shell = cls.instance(
            config=config,
            display_pub_class=_Publisher,
            displayhook_class=_ResultHook,
            compiler_class=Compiler,
        )
        shell.reset_output(0)
        shell.scopes, shell.unreadable = Scopes(shell.user_ns), {}
        shell._own_cells = set()
        shell.db = {}  # Magics would write to a folder that is closed.
        shell._reply = CellReply(False)
        for magic in ("pip", "conda", "autoreload"):
            shell.register_magic_function(lambda line: None, "line", magic)
        shell.user_ns["exit"] = shell.user_ns["quit"] = sys.exit
        builtins.input = _no_input
        shell._streams = {name: _Stream(shell, name) for name in ("stdout", "stderr")}
        sys.stdout, sys.stderr = shell._streams.values()
        return shell

    def forget_history(self) -> None:
        history: Any = self.history_manager
        history.reset(new_session=False)
        history.input_hist_parsed[:] = history.input_hist_raw[:] = [""]
        history._i00 = history._i = history._ii = history._iii = ""
        for number in range(self.execution_count):
            self.user_ns.pop(f"_i{number}", None)
        self.execution_count = 1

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
        if not any(file in self._own_cells or file == warnings.__file__ for file in files):
            self._reply.complained |= not any(
                f.startswith(os.environ["HOME"] + "/") for f in files[:4]
            )

    def run(self, cell: CellRequest) -> CellReply:
        source, self._cell, self._reply = cell.source, cell, CellReply(False)
        self.compile.prefix = OWN_CELL_PREFIX if cell.is_own else CELL_PREFIX
        if not cell.draws:
            self.draw_figures(False)
        errors: tuple[tuple[str, SyntaxError], ...] = ()
        if cell.is_own and not _KEPT_MAGIC.match(source):
            errors, source = parse(source).errors, parse(source).text
        for name, error in errors:
            self.unreadable[name] = error
            self._report(error)
        self._is_next, self._blank_lines = True, len(source) - len(source.lstrip("\n"))
        is_pinned = cell.pinning and not cell.is_test
        if is_pinned:
            self.scopes.begin(cell)
        elif not self.ast_transformers and self.ast_node_interactivity == "last_expr":
            self.compile.offer(source, cell.code)
        self._has_failed = self._has_skipped_a_command = False
        with self._hooks_restored() if cell.is_own or cell.is_test else contextlib.nullcontext():
            result = self.run_cell(source, store_history=True)  # type: ignore[no-untyped-call]
        if is_pinned:
            self.scopes.end()
        self._reply.reached_end = result.success and not (errors or self._has_failed)
        self._reply.origins = {name: self._origin(name) for name in cell.watched}
        self._reply.value = final_value(result.result)
        return self._reply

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
        if file in self._own_cells:
            return OWN
        return f"{'given' if file.startswith(CELL_PREFIX) else place} {label}"[:200]

    @property
    def user_global_ns(self) -> dict[str, Any]:
        return self.scopes.current if hasattr(self, "scopes") else self.user_module.__dict__

    def run_line_magic(self, magic_name: str, line: str, _stack_depth: int = 1) -> Any:
        if self._cell.is_own and magic_name in ("reset", "load_ext"):
            return None
        if magic_name == "matplotlib":
            return None if self._cell.is_own else self._choose_backend(line.strip().lower())
        if self._cell.is_own and magic_name == "timeit":  # Nobody is waiting for an exact time.
            line = "-n1 -r1 " + _REPEATS.sub(r"\1", line)
        return super().run_line_magic(magic_name, line, _stack_depth + 1)

    def _choose_backend(self, name: str) -> None:
        """Under Agg a figure stays open from cell to cell. Any other name means inline."""
        if name == "agg":
            self.enable_matplotlib(name)  # type: ignore[no-untyped-call]
        elif flush_figures not in self.events.callbacks["post_execute"]:
            self.show_figures_inline()
            self.draw_figures(self._cell.draws)

    def _format_exception_for_storage(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """IPython would spend long on a traceback for a history that is never saved."""
        return {}

    def transform_cell(self, raw_cell: str) -> str:
        """Looking for magics is slow, and plain Python of several lines can hold none."""
        if "\n" in raw_cell.strip() and not self.input_transformers_post:
            with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
                if _MAY_BE_SPECIAL.search(raw_cell):
                    ast.parse(raw_cell)
                return as_run(raw_cell)
        return str(super().transform_cell(raw_cell))  # type: ignore[no-untyped-call]

    def should_run_async(self, raw_cell: str, **options: Any) -> bool:
        """IPython would compile each cell once more to find out."""
        may_wait = "await" in raw_cell or "async" in raw_cell
        return may_wait and super().should_run_async(raw_cell, **options)

    async def run_ast_nodes(  # type: ignore[override]
        self, nodelist: list[ast.stmt], cell_name: str, interactivity: str, **options: Any
    ) -> bool:
        """A student's cell goes on past a statement that fails. A cell that it runs does not."""
        cell, is_the_cell, self._is_next = self._cell, self._is_next, False
        run: Any = functools.partial(super().run_ast_nodes, **options)
        for code in self.compile.ready.pop(cell_name, ()):
            if await self.run_code(code, options["result"]):  # type: ignore[no-untyped-call]
                return True
        if cell.is_own:
            self._own_cells.add(cell_name)
        if not (is_the_cell and (cell.is_own or (cell.pinning and not cell.is_test))):
            return bool(await run(nodelist, cell_name, interactivity))
        if self._blank_lines:  # IPython drops them, which would shift the lines in a traceback.
            size, time, lines, name = linecache.cache[cell_name]  # type: ignore[misc]
            linecache.cache[cell_name] = size, time, ["\n"] * self._blank_lines + lines, name
            ast.increment_lineno(ast.Module(nodelist, []), self._blank_lines)
        failed = False
        for node in one_by_one([node for node in nodelist if node.lineno not in cell.skipped]):
            self.begin_statement(node.lineno)
            self._statement = node
            failed |= await run(
                [node], cell_name, interactivity if node is nodelist[-1] else "none"
            )
            self._statement = None
            self._mend_streams()
            if cell.pinning:
                self.scopes.after(node)
        return failed

    def _mend_streams(self) -> None:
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
        if isinstance(error, ModuleNotFoundError) and isinstance(self._statement, Import):
            for name in bound_names(self._statement):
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


def _no_input(prompt: object = "") -> NoReturn:
    raise EOFError("nobody can answer input() during grading")
