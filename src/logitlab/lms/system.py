"""What logitlab asks of a learning management system. Each has one module that provides it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from logitlab.lms.archive import ArchiveFile
from logitlab.lms.directory import Directory
from logitlab.lms.roster import Person
from logitlab.lms.table import Row, Table
from logitlab.lms.upload import Upload

WORK = (".ipynb", ".zip")


@dataclass
class LmsSubmission:
    """What one student or group handed in, under the name and number that the download gives it."""

    label: str
    number: str = ""
    late: bool = False
    files: list[ArchiveFile] = field(default_factory=list)
    uploads: list[str] = field(default_factory=list)
    """The names under which the system would take each file back."""
    attempt: str = ""
    """The system's id for this attempt, if it gives one."""
    owners: list[str] = field(default_factory=list)
    """The students whom the download itself names."""
    team: str = ""
    """The stand-in whose folder takes it, if it does not go to its owner's."""
    is_personal: bool = True
    """Feedback on it goes back to its owner alone, and not to the whole team."""

    @property
    def keeper(self) -> str:
        """Whose folder takes it."""
        return self.team or self.owners[0]


@dataclass
class Download:
    parcels: list[LmsSubmission] = field(default_factory=list)
    """Those whose owners are certain."""
    unmatched: dict[str, str] = field(default_factory=dict)
    ignored: dict[str, str] = field(default_factory=dict)
    """Work that belongs to nobody for sure, and files that are not work, each with the reason."""
    notes: list[str] = field(default_factory=list)

    def leave_out(self, file: ArchiveFile, reason: str) -> None:
        is_work = file.name.lower().endswith(WORK)
        (self.unmatched if is_work else self.ignored)[file.name] = reason


@dataclass(frozen=True)
class Names:
    """What the course calls things."""

    assignments: list[str]
    """This one comes first."""
    notebooks: list[str]


@dataclass
class Times:
    """As a roster spells them; "" for none."""

    handed_in: str
    deadline: str
    is_draft: bool


@dataclass
class Delivery:
    """What a download said about one student's work, which export and the deadlines need."""

    system: str
    label: str = ""
    number: str = ""
    late: bool = False
    uploads: list[str] = field(default_factory=list)
    deadline: datetime | None = None
    """The student's own deadline, as the LMS last gave it."""
    attempts: list[str] = field(default_factory=list)
    """Those that have been imported, the present one last."""


@dataclass
class Feedback:
    """One student's feedback. Each form is made on demand, and has one file for each notebook."""

    student: str
    pages: Callable[[], dict[str, bytes]]
    notebooks: Callable[[], dict[str, bytes]]
    texts: Callable[[], dict[str, bytes]]


class System(Protocol):
    NAME: str
    DOWNLOAD: str
    """What to call its download."""
    LATE_NOTE: str
    """What to tell a student whose work it flagged as late, with no time."""

    def is_download(self, files: list[ArchiveFile]) -> bool: ...

    def read_download(
        self, files: list[ArchiveFile], names: Names, directory: Directory
    ) -> Download:
        """Sort the files and find their owners. The directory learns what the download shows."""

    def is_roster(self, table: Table) -> bool: ...

    def read_person(self, table: Table, row: Row, assignment: str) -> Person | None:
        """None for a row that is not a student's."""

    def read_times(self, table: Table, row: Row) -> Times | None: ...

    def upload(self, table: Table, assignments: list[str], title: str | None) -> Upload:
        """An empty upload for the first of the assignments, in the form of this roster."""

    def package(
        self, feedback: Feedback, delivery: Delivery | None, directory: Directory
    ) -> dict[str, bytes]:
        """The entries of the feedback zip. There is no delivery if only a partner handed in."""
