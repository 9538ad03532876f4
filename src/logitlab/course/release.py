"""Releasing an assignment: the proof, then its structure into the gradebook, then `release/`."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace

from jupyter_client.kernelspec import KernelSpecManager

from logitlab.authoring import hints, proof, quotes
from logitlab.authoring.handouts import MAX_CARRIED, handouts
from logitlab.authoring.leaks import leak_warnings
from logitlab.course import due, shared, structure
from logitlab.course.database import back_up, open_database
from logitlab.course.folder import CONFIG_FILE, Course
from logitlab.course.source import load_assignment
from logitlab.course.submissions import remove_empty_timestamps
from logitlab.errors import LogitlabError, listed
from logitlab.files import mirror, read_tree
from logitlab.lms.systems import is_a_class_list
from logitlab.model.assignment import Assignment
from logitlab.model.results import Supplies, Task
from logitlab.store.database import Connection, Database
from logitlab.store.outline import (
    Outline,
    add_assignment,
    assignment_names,
    find_assignment,
    has_submissions,
    is_built,
    read_outline,
    write_outline,
)
from logitlab.workers.local import Worker, trusted


@dataclass
class Release:
    assignment: Assignment
    files: dict[str, bytes]
    handouts: dict[str, bytes]
    warnings: list[str]
    """What the teacher should look at."""
    changes: list[str] = field(default_factory=list)
    """How it differs from the one before."""


def prove(course: Course, name: str) -> Release:
    assignment = load_assignment(course, name, is_for_release=True)
    _require_kernel(assignment)
    with closing(Worker(trusted(assignment))) as worker:
        key = worker.grade(assignment.key, Task.REHEARSE)
        assignment = _with_files_sorted(assignment, key.supplies)
        warnings = leak_warnings(assignment) + list(proof.rubric_warnings(assignment))
        warnings += _check_files(course, assignment)
        quoting = quotes.key_with_quotes(assignment)
        stale = list(quotes.stale_quotes(assignment, worker.grade(quoting))) if quoting else []
        proof.require_fit_to_release(assignment, key, stale)
        _require_all_used(course, name, key.supplies.unclear)
        warnings += proof.key_warnings(assignment, key)
        warnings += proof.blank_warnings(assignment, worker.grade(assignment.release))
    warnings += hints.unseen_mistakes(name, key.rehearsal)
    files = assignment.release | hints.hints_file(key.rehearsal, course.settings.visible_hints)
    posted = handouts(assignment, files)
    if len(posted) == 1:
        limit = f"{MAX_CARRIED >> 20} MB"
        warnings.append(f"Its files pass {limit} when zipped, so no notebook can stand alone.")
    return Release(assignment, files, posted, warnings)


def _with_files_sorted(assignment: Assignment, supplies: Supplies) -> Assignment:
    """Return the assignment with all that goes out as support, and the hidden files unlisted."""
    needed = {name: assignment.unlisted[name] for name in supplies.handed_out}
    hidden = {name: assignment.unlisted[name] for name in supplies.hidden}
    return replace(assignment, support=assignment.support | needed, unlisted=hidden)


def _require_all_used(course: Course, name: str, unused: list[str]) -> None:
    if unused:
        folder = course.show(course.path("source", name))
        example = {name: unused[:1]}
        raise LogitlabError(
            f"{name} was not built, because its released cells do not need these files in "
            f"{folder}, which may give answers away:{listed(unused, limit=20)}\n"
            f"Move each out of that folder, or add one of these lines to {CONFIG_FILE}.\n"
            f"  To hand it out:   c.Logitlab.hand_out = {example}\n"
            f"  To keep it back:  c.Logitlab.keep_back = {example}"
        )


def _check_files(course: Course, assignment: Assignment) -> Iterator[str]:
    """Refuse a class list among the released files, and warn of a copy that has fallen behind."""
    folder = course.path("source", assignment.name)
    for name, content in assignment.support.items():
        place = course.show(folder / name)
        is_small_table = name.lower().endswith(".csv") and len(content) < 5 << 20
        if is_small_table and is_a_class_list(folder / name):
            raise LogitlabError(f"{place} is an LMS's class list, and would be released. Move it.")
        if assignment.private.get(name, content) != content:
            yield f"{place} differs from {name}, which the checks use. Is it an old copy?"


def side_effects(course: Course, built: list[str]) -> list[str]:
    """What a change to shared files has done to the other assignments."""
    changed, found = shared.changed_files(course.root), []
    others = [name for name in course.assignments() if name not in built]
    for name in others if changed else []:
        try:
            proven = prove(course, name)
        except LogitlabError as error:
            found.append(f"{name} does not pass its proof with {_some(changed)}:\n{error}")
            continue
        released = read_tree(course.path("release", name), course.directory.ignore)
        if released and released != proven.files:
            course.announce(f"{name}'s release is out of date too. Run `logitlab build {name}`.")
    if changed and not found:
        shared.note_as_sound(course.root)
    return found


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (" and more" if len(names) > 3 else "")


def release(course: Course, proven: Release, discard_marks: bool = False) -> Release:
    assignment = proven.assignment
    with course.locked(), open_database(course) as database:
        proven.changes = _save_structure(course, database, assignment, discard_marks)
        write_release(course, proven)
        remove_empty_timestamps(course, assignment.name)
    return proven


def write_release(course: Course, proven: Release) -> None:
    name = proven.assignment.name
    folders = {course.path("release", name): proven.files, course.handouts(name): proven.handouts}
    for folder, files in folders.items():
        mirror(folder, files)
        course.share(folder)


def _save_structure(
    course: Course, database: Database, assignment: Assignment, discard_marks: bool
) -> list[str]:
    name = assignment.name
    with database.writing() as db:  # A rehearsal, since a backup has to come before the change.
        planned = structure.plan(course, db, assignment)
        assignment_id = add_assignment(db, name, database.course_id)
        is_in_use = bool(planned.changes) and has_submissions(db, assignment_id)
        if planned.reused and (is_in_use or course.submitters(name)):
            raise LogitlabError(
                f"{name} was not built, because an id has passed to another cell:"
                f"{listed(planned.reused)}\n"
                "The work that is in knows the cells by their old ids. Give those back, and give a "
                "new cell an id that has not been used."
            )
        lost = write_outline(db, assignment_id, planned.outline) if is_in_use else {}
        stranded = [] if is_built(db, name) else list(_stranded(course, db, planned.outline))
        db.rollback()
    _require_no_loss(name, {} if discard_marks else lost)
    if is_in_use:
        back_up(course, database, "before-building")
    with database.writing() as db:
        assignment_id = add_assignment(db, name, database.course_id)
        due.take_due_date(course, db, name)
        lost = write_outline(db, assignment_id, planned.outline)
        _require_no_loss(name, {} if discard_marks else lost)  # A marker may have just saved.
    return planned.changes + stranded + [f"discarded {line}" for line in _losses(lost)]


def _stranded(course: Course, db: Connection, outline: Outline) -> Iterator[str]:
    """A new assignment may be an old one whose folder was renamed."""
    for other in set(assignment_names(db)) - set(course.assignments()):
        is_alike = read_outline(db, other).keys() == outline.keys()
        if is_alike and has_submissions(db, find_assignment(db, other)):
            yield (
                f"the gradebook has marks for the same notebooks under {other}, whose source is "
                "gone. They stay there: to use them, give the folders that name again"
            )


def _require_no_loss(name: str, lost: dict[str, Counter[str]]) -> None:
    if losses := _losses(lost):
        raise LogitlabError(
            f"{name} was not built, because this would be lost:{listed(losses)}\n"
            "Marks follow a notebook or cell whose name alone changes, but not a cell that moves "
            "to another notebook or becomes another kind.\n"
            f"To go ahead, run `logitlab build {name} --discard-marks`, which makes a backup first."
        )


def _losses(lost: dict[str, Counter[str]]) -> list[str]:
    lines = []
    for cell, counts in lost.items():
        amounts = (f"{number} {what}{'s' * (number > 1)}" for what, number in counts.items())
        lines.append(f"{' and '.join(amounts)} on {cell}")
    return lines


def _require_kernel(assignment: Assignment) -> None:
    kernels = sorted(KernelSpecManager().find_kernel_specs())
    for template in assignment.templates:
        kernel = template.metadata.get("kernelspec", {}).get("name", "python")
        if kernel.lower() not in (*kernels, "python"):
            raise LogitlabError(
                f"source/{assignment.name}/{template.name}.ipynb names the kernel {kernel!r}, "
                f"which is not installed. Save it with one of: {', '.join(kernels)}."
            )
