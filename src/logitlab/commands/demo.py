"""`logitlab demo`: putting a synthetic class into a course, and taking it out again."""

import shutil

from logitlab.authoring.samples import Catalogue, Sample, samples_file
from logitlab.commands.report import report_path
from logitlab.course.database import open_database
from logitlab.course.folder import Course
from logitlab.course.source import load_assignment
from logitlab.errors import LogitlabError
from logitlab.files import mirror
from logitlab.store import people
from logitlab.store.database import Database


def add_samples(course: Course, size: int, seed: int) -> dict[str, list[Sample]]:
    """Write a class into `submitted/` for each assignment that has sample answers."""
    names = [name for name in course.assignments() if samples_file(course.root, name).is_file()]
    if not names:
        raise LogitlabError("No assignment has a checks/<assignment>/samples.toml to draw on.")
    classes = {
        name: list(Catalogue(course.root, load_assignment(course, name)).make_class(size, seed))
        for name in names
    }
    wanted = {sample.student for sample in classes[names[0]]}
    with course.locked(), open_database(course) as database:
        with database.reading() as db:
            present, samples_so_far = set(people.read_names(db)), people.read_samples(db)
        present |= {student for name in course.assignments() for student in course.submitters(name)}
        if real := sorted(present - samples_so_far):
            raise LogitlabError(
                f"This course has real students (such as {real[0]}), so no samples were added. "
                "Try the demo in a new course: `logitlab init DIR`."
            )
        _remove(course, database, samples_so_far - wanted)
        with database.writing() as db:
            people.add_samples(db, wanted)
        for name, samples in classes.items():
            for sample in samples:
                mirror(course.path("submitted", name, sample.student), sample.files)
    return classes


def remove_samples(course: Course) -> int:
    with course.locked(), open_database(course) as database:
        with database.reading() as db:
            students = people.read_samples(db)
        _remove(course, database, students)
        return len(students)


def _remove(course: Course, database: Database, students: set[str]) -> None:
    """Delete the students' folders first, since only the gradebook says that they are samples."""
    if not students:
        return
    for name in course.assignments():
        report_path(course, name).unlink(missing_ok=True)
        for student in students:
            for step in ("submitted", "autograded", "feedback"):
                folder = course.path(step, name, student)
                if folder.exists():
                    shutil.rmtree(folder)
                    if folder.parent.name == student and not any(folder.parent.iterdir()):
                        folder.parent.rmdir()
    with database.writing() as db:
        people.remove_samples(db, students)
