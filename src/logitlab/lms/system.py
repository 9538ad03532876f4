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
    """The placeholder student whose folder takes the work, if it is a team's or anonymous."""
    is_personal: bool = True
    """Feedback on it goes back to its owner alone, and not to the whole team."""

    @property
    def keeper(self) -> str:
        """The student whose folder under `submitted/` takes the work."""
        return self.team or self.owners[0]


@dataclass
class Download:
    submissions: list[LmsSubmission] = field(default_factory=list)
    unmatched: dict[str, str] = field(default_factory=dict)
    """The work whose owner is not certain, each with the reason."""
    ignored: dict[str, str] = field(default_factory=dict)
    """The files that are not work, each with the reason."""
    notes: list[str] = field(default_factory=list)

    def leave_out(self, file: ArchiveFile, reason: str) -> None:
        left_out = self.unmatched if file.is_work else self.ignored
        left_out[file.name] = reason


@dataclass(frozen=True)
class Names:
    """The names of the course's assignments, and of this assignment's notebooks."""

    assignments: list[str]
    """All of the course's assignments, with the one that is being imported first."""
    notebooks: list[str]


@dataclass
class Times:
    """A student's times as a roster spells them. A time that it does not give is ""."""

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
    """The LMS's ids of the attempts that have been imported, the present one last."""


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
    """How messages refer to this system's download, such as "a Canvas download"."""
    LATE_NOTE: str
    """The sentence for a student whose work the system marked late without giving a time."""

    def is_download(self, files: list[ArchiveFile]) -> bool: ...

    def read_download(
        self, files: list[ArchiveFile], names: Names, directory: Directory
    ) -> Download:
        """Sort the files and find their owners. The directory learns what the download shows."""

    def is_roster(self, table: Table) -> bool: ...

    def read_person(self, table: Table, row: Row, assignment: str) -> Person | None:
        """Read a row of a roster, or return None if it is not a student's."""

    def read_times(self, table: Table, row: Row) -> Times | None: ...

    def upload(self, table: Table, assignments: list[str], title: str | None) -> Upload:
        """An empty upload for the first of the assignments, in the form of this roster."""

    def package(
        self, feedback: Feedback, delivery: Delivery | None, directory: Directory
    ) -> dict[str, bytes]:
        """The entries of the feedback zip. There is no delivery if only a partner handed in."""
