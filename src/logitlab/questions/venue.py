"""The two places where a test cell can run: in the judge, or in a stock kernel."""

import contextlib
import io
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from logitlab.model.results import Finding
from logitlab.sandbox.standins import swap_in


class Venue(Protocol):
    findings: list[Finding]

    def lookup(self, name: str) -> Any:
        """The student's value for a name. Raises `NameError`."""

    def names(self) -> list[str]:
        """The student's functions and classes."""

    def trying(
        self, stand_ins: Mapping[str, Callable[..., Any]], stops: list[str]
    ) -> contextlib.AbstractContextManager[None]:
        """Try an answer with these stand-ins. A hang or crash ends the block and joins `stops`."""

    def when_safe(self, explain: Callable[[], None]) -> None:
        """Call `explain` at a time when what the answers return may be shown to the student."""


class Kernel:
    """The student's own interpreter, where nothing can be kept from them."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self.findings: list[Finding] = []

    def lookup(self, name: str) -> Any:
        if name not in self._namespace:
            raise NameError(name)
        return self._namespace[name]

    def names(self) -> list[str]:
        return [name for name, value in self._namespace.items() if callable(value)]

    @contextlib.contextmanager
    def trying(
        self, stand_ins: Mapping[str, Callable[..., Any]], stops: list[str]
    ) -> Iterator[None]:
        swap_back = swap_in(self._namespace, stand_ins)
        try:
            yield
        finally:
            swap_back()

    def when_safe(self, explain: Callable[[], None]) -> None:
        explain()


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
