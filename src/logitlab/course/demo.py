"""`logitlab demo`: putting a synthetic class into a course, and taking it out again."""

import shutil

from logitlab.course.folder import Course
from logitlab.course.gradebook import Gradebook, open_gradebook
from logitlab.course.report import report_path
from logitlab.course.samples import Catalogue, Sample, samples_file
from logitlab.course.source import load_assignment
from logitlab.errors import LogitlabError
from logitlab.files import mirror


def sample_ids(course: Course) -> set[str]:
    """The students that `demo` made. A real student is never taken for one, whatever their id."""
    return set(course.read_state("samples").get("students", []))


def add_samples(course: Course, size: int, seed: int) -> dict[str, list[Sample]]:
    """Write a class into `submitted/` for each assignment that has sample answers."""
    names = [name for name in course.assignments() if samples_file(course, name).is_file()]
    if not names:
        raise LogitlabError("No assignment has a checks/<assignment>/samples.toml to draw on.")
    classes = {
        name: list(Catalogue(course, load_assignment(course, name)).make_class(size, seed))
        for name in names
    }
    wanted = {sample.student for sample in classes[names[0]]}
    with course.locked(), open_gradebook(course) as book:
        present = {s for name in course.assignments() for s in course.submitters(name)}
        if real := sorted({*present, *book.names()} - sample_ids(course)):
            raise LogitlabError(
                f"This course has real students (such as {real[0]}), so no samples were added. "
                "Try the demo in a new course: `logitlab init DIR`."
            )
        _remove(course, book, sample_ids(course) - wanted)
        course.write_state("samples", {"students": sorted(wanted)})
        for name, samples in classes.items():
            for sample in samples:
                mirror(course.path("submitted", name, sample.student), sample.files)
    return classes


def remove_samples(course: Course) -> int:
    with course.locked(), open_gradebook(course) as book:
        students = sample_ids(course)
        _remove(course, book, students)
        course.write_state("samples", {"students": []})
        return len(students)


def _remove(course: Course, book: Gradebook, students: set[str]) -> None:
    book.remove_students(students)
    for name in course.assignments() if students else []:
        report_path(course, name).unlink(missing_ok=True)
        for student in students:
            (course.state / name / "records" / f"{student}.json").unlink(missing_ok=True)
            for step in ("submitted", "autograded", "feedback"):
                if (folder := course.path(step, name, student)).exists():
                    shutil.rmtree(folder)
                    if folder.parent.name == student and not any(folder.parent.iterdir()):
                        folder.parent.rmdir()
