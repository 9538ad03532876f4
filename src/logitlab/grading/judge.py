"""Running test cells, here, against answers that live in the student's process."""

import ast
import builtins
import contextlib
import functools
import linecache
import numbers
import signal
import warnings
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FrameType
from typing import Any

import numpy as np

from logitlab.files import digest
from logitlab.grading.outputs import Output
from logitlab.grading.process import Stopped, StudentProcess, stop_output
from logitlab.model.assignment import Role, Slot, Template
from logitlab.model.results import Finding
from logitlab.sandbox.statements import Import, bound_names, parse
from logitlab.wire.failures import CELL_PREFIX, error_output

JUDGE_NAME = "__judge__"
"""The name by which `logitlab.questions` finds the judge among a test cell's globals."""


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
    """One notebook's test cells, which share their variables as they would in a kernel."""

    def __init__(
        self,
        template: Template,
        student: StudentProcess,
        student_modules: set[str],
        cpu_seconds: float,
    ) -> None:
        self.student = student
        self.findings: list[Finding] = []
        self.explanations: list[Callable[[], None]] = []
        """To be run once `student` is a process that has seen no hidden case."""
        self._cpu_seconds, self._student_modules = cpu_seconds, student_modules
        self._trusted = _trusted_names(template, student_modules)
        fallback = _Builtins(self._find, template.answer_names)
        fallback["__import__"] = self._import
        self._namespace: dict[str, Any] = {
            "__builtins__": fallback,
            "__name__": "__test__",
            JUDGE_NAME: self,
        }

    def lookup(self, name: str) -> Any:
        return self.student.request("lookup", name)

    def names(self) -> list[str]:
        try:
            names = self.student.request("names")
        except Exception:
            return []
        return [n for n in names[:5000] if isinstance(n, str)] if isinstance(names, list) else []

    @contextlib.contextmanager
    def trying(
        self, stand_ins: Mapping[str, Callable[..., Any]], stops: list[str]
    ) -> Iterator[None]:
        self.student.renew()
        try:
            with (
                self._timed(),
                self.student.standing_in(stand_ins) if stand_ins else contextlib.nullcontext(),
            ):
                yield
        except Stopped as stop:
            self.student.excuse(stop)
            stops.append(str(stop))

    def when_safe(self, explain: Callable[[], None]) -> None:
        self.explanations.append(explain)

    def run(self, slot: Slot, source: str, share: float) -> list[Output]:
        """Run a test cell. Its outputs are such that nbgrader's scoring rule reads them rightly."""
        outputs = self.student.new_outputs()
        value, failure = None, None
        if slot.runs_in_student_process:
            value = self.student.run(source, None, share, replay=False)
            if value is False and not any(o["output_type"] == "error" for o in outputs.items):
                failure = error_output(AssertionError("the test did not pass"))
        else:
            stream = outputs.stream()
            self.student.renew(share)
            try:
                with (
                    contextlib.redirect_stdout(stream),
                    contextlib.redirect_stderr(stream),
                    self._timed(),
                ):
                    value = self._evaluate(source)
            except Stopped as stop:
                failure = stop_output(stop)
            except (Exception, SystemExit) as error:
                failure = error_output(error)
            if self.student.unexcused:
                failure = stop_output(self.student.unexcused[0])
                self.student.unexcused.clear()
        for output in outputs.items:
            if output["output_type"] == "stream":
                output["name"] = "stdout"
            elif output["output_type"] == "error" and not slot.runs_in_student_process:
                output.clear()
                output.update(output_type="stream", name="stdout", text="")
        last = failure or _score_output(value, slot.points or 0)
        return [*outputs.items, last] if last else outputs.items

    @contextlib.contextmanager
    def _timed(self) -> Iterator[None]:
        """Bound the judge's own work, which an endless or enormous answer could drag out."""

        def expire(number: int, frame: FrameType | None) -> None:
            if self.student.interruptible:
                self.student.stop(f"kept a test busy for more than {self._cpu_seconds:g} seconds")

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
        except NameError:
            raise KeyError(name) from None

    def _import(self, name: str, *args: Any, **kwargs: Any) -> Any:
        if name.partition(".")[0] in self._student_modules:
            return self.student.request("import", name)
        return builtins.__import__(name, *args, **kwargs)


def _score_output(value: Any, points: float) -> Output | None:
    """nbgrader reads a final value as partial credit, but gives full marks for an odd one."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, bool | np.bool_):
        value = points if value else 0
    if not isinstance(value, numbers.Real):
        return None
    number: Any = value  # It may be too large for a float.
    if number > points + 1e-9:
        return error_output(ValueError(f"the cell's value is more than its {points:g} points"))
    score = min(float(number), points) if number > 0 else 0.0
    return {"output_type": "execute_result", "data": {"text/plain": repr(score)}, "metadata": {}}


@functools.lru_cache(maxsize=1024)
def _compile(source: str) -> tuple[CodeType, CodeType | None]:
    """A cell's statements, and its final expression if a kernel would show it."""
    parsed = parse(source)
    if parsed.errors:
        raise parsed.errors[0]
    filename = f"{CELL_PREFIX}{digest(source)[:8]}>"
    linecache.cache[filename] = len(source), None, source.splitlines(keepends=True), filename
    body, last = list(parsed.body), None
    if body and isinstance(final := body[-1], ast.Expr) and not source.rstrip().endswith(";"):
        last = compile(ast.Expression(final.value), filename, "eval")
        body.pop()
    return compile(ast.Module(body, []), filename, "exec"), last


def _trusted_names(template: Template, student_modules: set[str]) -> dict[str, list[CodeType]]:
    """What the judge makes for itself: the notebook's imports and its locked helper functions."""
    trusted: dict[str, list[CodeType]] = {}
    for slot in template.slots:
        if slot.is_code and not slot.is_test:
            for name, module, code in _setup_statements(slot.released, slot.role is Role.GIVEN):
                if module not in student_modules and name not in template.answer_names:
                    trusted.setdefault(name, []).append(code)
    return trusted


@functools.lru_cache(maxsize=1024)
def _setup_statements(source: str, is_locked: bool) -> list[tuple[str, str, CodeType]]:
    found = []
    for statement in parse(source).body:
        if isinstance(statement, Import):
            module = getattr(statement, "module", None) or statement.names[0].name
        elif is_locked and isinstance(statement, ast.FunctionDef):
            module = ""
            if any(isinstance(node, ast.Global) for node in ast.walk(statement)):
                continue  # It works on the student's variables, so it stays with them.
        else:
            continue
        code = compile(ast.Module([statement], []), "<given>", "exec")
        found += [(name, module.partition(".")[0], code) for name in bound_names(statement)]
    return found
