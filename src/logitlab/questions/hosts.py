"""The two places where a test cell can run: in the judge, or in a stock kernel."""

import contextlib
import io
import json
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from logitlab.grading.judge.cells import TestCell
from logitlab.grading.process import Stopped
from logitlab.kernel.stand_ins import swap_in
from logitlab.model.results import Finding


class TestHost(Protocol):
    """A place where a test cell can run and call the student's answers."""

    wants_cases: bool
    """Staff have asked for the failing hidden cases."""

    @property
    def cell(self) -> TestCell:
        """The cell that is running."""

    def may_call(self, answer: str, names: Iterable[str]) -> bool:
        """False only if the answer certainly uses none of these functions or methods."""

    def lookup(self, name: str) -> Any:
        """The student's value for a name. Raises `NameError`."""

    def names(self) -> list[str]:
        """The student's functions and classes."""

    def trying(
        self, stand_ins: Mapping[str, Callable[..., Any]], stops: list[Stopped]
    ) -> contextlib.AbstractContextManager[None]:
        """Try an answer with these stand-ins. A hang or crash ends the block and joins `stops`."""

    def report(self, finding: Finding, add_example: Callable[[], None] | None) -> None:
        """Keep a finding. Call `add_example` when what the answers return may be shown."""


class Kernel:
    """The student's own interpreter, where nothing can be kept from them."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self.wants_cases = False
        self._cells: dict[int, TestCell] = {}

    @property
    def cell(self) -> TestCell:
        """A kernel is not told a cell's points, but nbgrader runs it beside its notebook."""
        shell = self._namespace.get("get_ipython", lambda: None)()
        history = shell.history_manager.input_hist_raw if shell else [""]
        if len(history) not in self._cells or not shell:
            self._cells[len(history)] = TestCell(history[-1], _points_of(history[-1]))
        return self._cells[len(history)]

    def may_call(self, answer: str, names: Iterable[str]) -> bool:
        return True

    def lookup(self, name: str) -> Any:
        if name not in self._namespace:
            raise NameError(name)
        return self._namespace[name]

    def names(self) -> list[str]:
        return [name for name, value in self._namespace.items() if callable(value)]

    @contextlib.contextmanager
    def trying(
        self, stand_ins: Mapping[str, Callable[..., Any]], stops: list[Stopped]
    ) -> Iterator[None]:
        swap_back = swap_in(self._namespace, stand_ins)
        try:
            yield
        finally:
            swap_back()

    def report(self, finding: Finding, add_example: Callable[[], None] | None) -> None:
        if add_example:
            add_example()


def _points_of(source: str) -> float:
    for path in Path.cwd().glob("*.ipynb"):
        with contextlib.suppress(ValueError, LookupError, TypeError):
            for cell in json.loads(path.read_bytes())["cells"]:
                if source.strip() and "".join(cell["source"]).strip() == source.strip():
                    return float(cell["metadata"]["nbgrader"]["points"])
    return 0


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """nbgrader scores a cell 0 for any warning, and what an answer prints may be a hidden case."""
    with (
        contextlib.redirect_stdout(_Nowhere()),
        contextlib.redirect_stderr(_Nowhere()),
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
    ):
        yield


class _Nowhere(io.StringIO):
    def write(self, text: str) -> int:
        return len(text)
