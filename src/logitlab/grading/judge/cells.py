"""Running the tests that use `logitlab.questions`, against answers in the student's process."""

import ast
import builtins
import contextlib
import functools
import linecache
import signal
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any

import numpy as np

from logitlab.files import digest
from logitlab.grading.process import Stopped, StudentProcess
from logitlab.kernel.final_values import final_value
from logitlab.model.assignment import Role, Template
from logitlab.model.results import CheckedMistake, Finding, Obstacle, StaleReference, Task
from logitlab.pysource.parsing import Import, bound_names, parse
from logitlab.wire.failures import CELL_PREFIX, error_output

JUDGE_NAME = "__judge__"
"""The name by which `logitlab.questions` finds the judge among a test cell's globals."""


@dataclass
class TestCell:
    """A judged test, while it runs."""

    __test__ = False
    source: str = ""
    points: float = 0
    share: float = 1
    """What is left of its points after the mistakes found so far."""
    doubt: str = ""
    obstacle: Obstacle | None = None
    stale: list[str] | None = None
    """For `build`: its reference values that the key does not give."""

    def ends_with(self, methods: Iterable[str]) -> bool:
        """Whether its final value is that of a call to one of these."""
        body = parse(self.source).body
        call = body[-1].value if body and isinstance(body[-1], ast.Expr) else None
        return isinstance(call, ast.Call) and getattr(call.func, "attr", "") in methods


class _Builtins(dict[str, Any]):
    """Python's last resort for a name, and so the place to fall back on the student."""

    def __init__(self, find: Callable[[str], Any], hidden: list[str]) -> None:
        super().__init__(vars(builtins))
        self._find = find
        for name in hidden:  # The question may be to write `sum`.
            self.pop(name, None)

    def __missing__(self, name: str) -> Any:
        return self._find(name)


class Judge:
    """One notebook's judged tests, which share their variables."""

    def __init__(
        self, template: Template, process: StudentProcess, task: Task = Task.GRADE
    ) -> None:
        self.process, self.wants_cases, self.cell = process, task is Task.EXPLAIN, TestCell()
        self._is_rehearsal = task is Task.REHEARSE
        self.rehearse: Callable[..., list[CheckedMistake]] = lambda template, run: []
        """`logitlab.questions` sets this, since only it knows the mistakes."""
        self.cells_run = 0
        """The answers cannot have changed while this count stays the same."""
        self._cpu_seconds = process.limits.cpu_seconds
        self._trusted = _trusted_names(template)
        self._namespace: dict[str, Any] = {
            "__builtins__": _Builtins(self._find, template.answer_names),
            "__name__": "__test__",
            JUDGE_NAME: self,
        }

    def lookup(self, name: str) -> Any:
        return self.process.request("lookup", name)

    def names(self) -> list[str]:
        try:
            names = self.process.request("names")
        except Exception:
            return []
        return [n for n in names[:5000] if isinstance(n, str)] if isinstance(names, list) else []

    @contextlib.contextmanager
    def trying(
        self, stand_ins: Mapping[str, Callable[..., Any]], stops: list[Stopped]
    ) -> Iterator[None]:
        try:
            self.process.renew()
            with self._timed(), contextlib.ExitStack() as stack:
                if stand_ins:
                    self._stand_in(stack, stand_ins)
                yield
        except Stopped as stop:
            self.process.excuse(stop)
            stops.append(stop)

    def _stand_in(
        self, stack: contextlib.ExitStack, stand_ins: Mapping[str, Callable[..., Any]]
    ) -> None:
        """An earlier answer may have ended the process after it replied."""
        try:
            stack.enter_context(self.process.standing_in(stand_ins))
        except Stopped as stop:
            self.process.excuse(stop)
            stack.enter_context(self.process.standing_in(stand_ins))

    def may_call(self, answer: str, names: Iterable[str]) -> bool:
        try:
            return bool(self.process.request("may_call", answer, [n.split(".")[-1] for n in names]))
        except Stopped as stop:
            self.process.excuse(stop)
        except Exception:
            pass
        return False

    def run_with(self, source: str, names: dict[str, Any]) -> None:
        """Run a cell's text here, with these names in place of the student's."""
        self._namespace.update(names)
        try:
            self.process.renew()
            self._evaluate(source)
        finally:
            for name in names:
                del self._namespace[name]

    def report(self, finding: Finding, add_example: Callable[[], None] | None) -> None:
        self.process.outputs.findings.append(finding)
        self.process.outputs.examples += [add_example] if add_example else []

    def run(self, source: str, points: float) -> None:
        """Run a test cell, and note in the process's `outputs` how it ended."""
        outputs, self.cell = self.process.outputs, TestCell(source, points)
        self.cell.stale = [] if self._is_rehearsal else None
        stream = outputs.stream()
        try:
            self.process.renew()
            with (
                contextlib.redirect_stdout(stream),
                contextlib.redirect_stderr(stream),
                self._timed(),
            ):
                outputs.reply.value = final_value(self._evaluate(source))
            if self.cell.stale:
                raise StaleReference("\n".join(self.cell.stale))
        except Stopped:
            outputs.reached_end = False
        except (Exception, SystemExit) as error:
            outputs.fail(error_output(error))
        for stop in self.process.unexcused[:1]:
            outputs.stopped(stop.obstacle, str(stop))
        self.process.unexcused.clear()
        outputs.doubt = self.cell.doubt
        outputs.obstacle = outputs.obstacle or self.cell.obstacle

    @contextlib.contextmanager
    def _timed(self) -> Iterator[None]:
        """Bound the judge's own work, which an endless or enormous answer could drag out."""

        def expire(number: int, frame: FrameType | None) -> None:
            if self.process.interruptible:
                reason = f"kept a test busy for more than {self._cpu_seconds:g} seconds"
                self.process.stop(Obstacle.TIME, reason)

        signal.signal(signal.SIGPROF, expire)
        outer = signal.setitimer(signal.ITIMER_PROF, self._cpu_seconds, 0.5)
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                yield
        finally:
            signal.setitimer(signal.ITIMER_PROF, *outer)

    def _evaluate(self, source: str) -> Any:
        body, last = _compile(source)
        exec(body, self._namespace)
        return eval(last, self._namespace) if last else None

    def _find(self, name: str) -> Any:
        if name in self._trusted:
            found: dict[str, Any] = {}
            for code in self._trusted[name]:
                exec(code, self._namespace, found)
            self._namespace[name] = found[name]
            return found[name]
        try:
            return self.lookup(name)
        except (NameError, SyntaxError):
            raise KeyError(name) from None


@functools.lru_cache(maxsize=1024)
def _compile(source: str) -> tuple[CodeType, CodeType | None]:
    """A cell's statements, and its final expression if a kernel would show it."""
    parsed = parse(source)
    if parsed.errors:
        raise parsed.errors[0][1]
    filename = f"{CELL_PREFIX}{digest(source)[:8]}>"
    linecache.cache[filename] = len(source), None, source.splitlines(keepends=True), filename
    body, last = list(parsed.body), None
    if body and isinstance(final := body[-1], ast.Expr) and not source.rstrip().endswith(";"):
        last = compile(ast.Expression(final.value), filename, "eval")
        body.pop()
    return compile(ast.Module(body, []), filename, "exec"), last


@functools.lru_cache(maxsize=64)
def _trusted_names(template: Template) -> dict[str, list[CodeType]]:
    """What the judge makes for itself: the notebook's imports and its locked helper functions."""
    trusted: dict[str, list[CodeType]] = {}
    for cell in template.cells:
        source = cell.source if cell.is_code and not cell.is_judged else ""
        for statement in parse(source).body:
            is_helper = cell.role is not Role.ANSWER and isinstance(statement, ast.FunctionDef)
            # One that works on the student's variables stays with them.
            is_helper = is_helper and not any(
                isinstance(n, ast.Global) for n in ast.walk(statement)
            )
            if isinstance(statement, Import) or (is_helper and cell.grade_id):
                code = compile(ast.Module([statement], []), "<given>", "exec")
                for name in set(bound_names(statement)) - set(template.answer_names):
                    trusted.setdefault(name, []).append(code)
    return trusted
