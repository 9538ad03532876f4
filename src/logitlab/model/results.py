"""What grading a submission produces."""

import enum
from dataclasses import dataclass, field

from logitlab.model.assignment import Notebook

NOT_ANSWERED = "not answered"


class NotGraded(Exception):
    """The submission gets no score. The message says why, to instructor and student alike."""


class StaleReference(AssertionError):
    """A value that a test expects is not the one that the key gives."""


class Task(enum.Enum):
    """What a worker is asked to do with a submission."""

    GRADE = "grade it"
    EXPLAIN = "also list the hidden cases that it fails"
    REHEARSE = "it is the key: also try the known mistakes on the visible checks"


class Obstacle(enum.StrEnum):
    """What kept a cell from running as it would in a kernel."""

    TIME = "time"
    MEMORY = "memory"
    BUDGET = "budget"
    LIMIT = "limit"
    CRASH = "crash"
    TAMPERING = "tampering"
    SANDBOX = "sandbox"
    LIBRARY = "library"

    def __reduce_ex__(self, protocol: object) -> tuple[type, tuple[str]]:
        """Python 3.11 would pickle a call to `getattr`, which nothing from a container may make."""
        return Obstacle, (self.value,)


@dataclass(slots=True)
class Finding:
    """One thing that is wrong with one answer."""

    question: str
    mistake: str
    """The name of the mistake, or "" when it matches no known one."""
    hint: str
    example: str = ""
    """One small input with the expected and the actual value."""
    behaviour: str = ""
    """Equal for two answers that give the same results on every case. Not shown to students."""
    share: float = 0
    """Of the points of each test that it fails, the share that the answer keeps."""
    cases: list[str] = field(default_factory=list)
    """The hidden cases that it fails. They are worked out only for `explain`, and never saved."""


@dataclass(slots=True)
class Remarks:
    """Everything about one graded notebook but its scores."""

    repairs: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    doubts: dict[str, str] = field(default_factory=dict)
    """Cells that a person must settle, by grade id, each with the reason."""
    obstacles: dict[str, Obstacle] = field(default_factory=dict)
    """By grade id or, for a cell without one, its number."""
    cautions: list[str] = field(default_factory=list)
    """What may need a marker, and could be seen without running any test."""
    is_missing: bool = False
    """The notebook was not among the files."""


@dataclass
class GradedNotebook:
    name: str
    notebook: Notebook
    remarks: Remarks


@dataclass
class CheckedMistake:
    """What the visible checks made of one known mistake."""

    question: str
    mistake: str
    hint: str
    is_caught: bool = False
    results: dict[str, object] = field(default_factory=dict)


@dataclass
class Supplies:
    """What becomes of the files in an assignment's folder that no released code names."""

    handed_out: list[str] = field(default_factory=list)
    hidden: dict[str, bool] = field(default_factory=dict)
    """These are for hidden tests alone. Each comes with whether an answer has to open it."""
    unclear: list[str] = field(default_factory=list)
    """The instructor has to say whether these go out."""


@dataclass
class Outcome:
    """Either every notebook of a submission, graded, or the reason why none is."""

    notebooks: list[GradedNotebook] = field(default_factory=list)
    problem: str = ""
    our_fault: bool = False
    """The problem lay in the grader, so the next run tries again."""
    traceback: str = ""
    """Where the grader failed. It may quote anything, so it is shown only to staff."""
    rehearsal: list[CheckedMistake] = field(default_factory=list)
    supplies: Supplies = field(default_factory=Supplies)
    refusal: str = ""
    """Why the worker will grade nothing at all."""
