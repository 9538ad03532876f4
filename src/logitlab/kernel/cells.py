"""A request to run a cell, and its reply, as both ends of the wire know them."""

import enum
from dataclasses import dataclass, field

OWN = "the student's"


class Pinning(enum.IntEnum):
    """Whether a cell's functions keep the names that they have now; see `scopes.py`."""

    NONE = 0
    SHARED = 1
    """A helper that takes a given name keeps it in the student's later cells."""
    PRIVATE = 2
    """It keeps it only in its own cell."""


@dataclass
class CellRequest:
    source: str
    is_own: bool = False
    """The student wrote it, so a statement that fails, hangs or crashes costs only itself."""
    is_test: bool = False
    answers: list[str] = field(default_factory=list)
    """The names that the student is asked to define in it."""
    skipped: list[int] = field(default_factory=list)
    """The lines of the statements that have hung or crashed before."""
    watched: list[str] = field(default_factory=list)
    """The helpers whose origins are wanted, by their dotted names."""
    pinning: int = Pinning.NONE
    draws: bool = True
    """If not, no figure is drawn from here on."""
    code: bytes = b""
    """The same, compiled, if the judge could do that."""


@dataclass
class CellReply:
    reached_end: bool
    value: float | bool | None = None
    """The cell's final value, if that is a number."""
    complained: bool = False
    """The instructor's code wrote to standard error."""
    was_refused: bool = False
    """It failed because the sandbox does not allow what it tried."""
    lacks_library: bool = False
    failed_line: int = 0
    origins: dict[str, str] = field(default_factory=dict)
    """Where each watched helper was defined: `OWN`, another text, or "" if there is none."""
