"""What we keep about a submission beside nbgrader's gradebook, one JSON file for each."""

from dataclasses import asdict, dataclass, field

from logitlab.course.folder import Course
from logitlab.model.results import Finding, Remarks


@dataclass
class NotebookRecord:
    remarks: Remarks
    scores: dict[str, float | None]
    blank: list[str]
    """The answer cells that were left as released."""
    file_digest: str


@dataclass
class Record:
    """It is written last, so a run that was killed earlier leaves the submission still to do."""

    submission_digest: str = ""
    assignment_digest: str = ""
    problem: str = ""
    notebooks: dict[str, NotebookRecord] = field(default_factory=dict)
    """From the last submission that could be graded."""
    page_digest: str = ""
    """A hash of the marks and remarks that the feedback pages show."""


def read_record(course: Course, assignment: str, student: str) -> Record | None:
    if not (data := course.read_state(f"{assignment}/records/{student}")):
        return None
    for name, notebook in data["notebooks"].items():
        remarks = notebook["remarks"]
        remarks["findings"] = [Finding(**finding) for finding in remarks["findings"]]
        data["notebooks"][name] = NotebookRecord(**{**notebook, "remarks": Remarks(**remarks)})
    return Record(**data)


def write_record(course: Course, assignment: str, student: str, record: Record) -> None:
    course.write_state(f"{assignment}/records/{student}", asdict(record))
