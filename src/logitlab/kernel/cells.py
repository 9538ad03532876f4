"""A request to run a cell, and its reply, as both ends of the wire know them."""

import enum
from dataclasses import dataclass, field
from typing import Any

OWN = "the student's"
GIVEN_NAMES = ""
"""A change to one of the instructor's names, or to one of Python's, is reported under this."""


class Change(enum.IntEnum):
    """What a later cell has done to an answer."""

    HARMLESS = 1
    """It took a name that the answer uses, or bound the answer's name to what cannot be it."""
    UNCLEAR = 2
    """It built on data that the student had changed, perhaps on purpose."""
    CONTESTED = 3
    """It gave the answer, or the student's helper for it, another value or definition."""


@dataclass
class CellRequest:
    source: str
    is_own: bool = False
    """The student wrote or changed the cell."""
    goes_on: bool = False
    """A statement that fails costs only itself."""
    is_test: bool = False
    is_added: bool = False
    """The cell is none of the instructor's, nor a copy or a part of one."""
    unreadable: list[list[Any]] = field(default_factory=list)
    """The syntax errors that were cut out of the source, each after the name that it spoils."""
    skipped: list[int] = field(default_factory=list)
    """The statements on these lines have hung or crashed before, and are left out."""
    ends_at: int = 0
    """The statement on this line has hung or crashed before, and the cell ends above it."""
    draws: bool = True
    """If this is false, no figure is drawn from here on."""

    answers: dict[str, bool] = field(default_factory=dict)
    """The answers that stand in this cell, each with whether it is a function or a class."""
    may_set: list[str] = field(default_factory=list)
    """The instructor's version of this cell sets or changes these names."""
    still_tested: list[str] = field(default_factory=list)
    """The tests below this cell read these answers."""
    ends_block: bool = True
    """Changes in place are looked for after this cell. A row of added cells is one block."""
    keeps_names: bool = False
    """What later cells do to an answer is undone, and not only reported."""

    helpers: list[str] = field(default_factory=list)
    """The reply is to say where these functions come from."""
    control: str = ""
    """The cell is a control, which leaves what it found in the variable of this name."""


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
    went_on: bool = False
    """A statement was run below one that had failed or was left out."""
    changes: dict[str, Change] = field(default_factory=dict)
    """What the cell did to earlier answers, by their names."""
    origins: dict[str, str] = field(default_factory=dict)
    """Where each helper was defined: `OWN`, another text, or "" if there is none."""
    visits: list[tuple[int, tuple[int, ...]]] | None = None
    """What a control found."""
