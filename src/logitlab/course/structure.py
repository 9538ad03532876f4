"""Bringing the gradebook's cells in line with `source/`, even after grading has begun."""

import contextlib
import json
import sqlite3
from datetime import date
from typing import Any

from nbgrader import api

from logitlab.course.folder import Course
from logitlab.course.gradebook import Gradebook, database_file
from logitlab.files import digest, replace_file
from logitlab.model.assignment import Assignment, Role, Template

Cells = dict[tuple[type, str], dict[str, Any]]
_KINDS = (api.GradeCell, api.TaskCell, api.SolutionCell, api.SourceCell)


def sync_structure(course: Course, book: Gradebook, assignment: Assignment) -> None:
    """Add, change and remove cells in one transaction. Marks on the cells that stay are kept."""
    db = book.api.db
    row = db.query(api.Assignment).filter_by(name=assignment.name).one_or_none()
    if row is None:
        row = api.Assignment(assignment.name, course_id=course.directory.course_id)
        db.add(row)
    state_name = f"{assignment.name}/assignment"
    state = course.read_state(state_name)
    late = set(state.get("added_late", []))
    notebooks = {notebook.name: notebook for notebook in row.notebooks}
    wanted = {template.name: _wanted(template) for template in assignment.templates}
    stored = {name: _stored(db, notebook) for name, notebook in notebooks.items()}
    is_same = wanted.keys() == stored.keys() and all(_same(wanted[n], stored[n]) for n in wanted)
    has_grades = bool(row.num_submissions)
    if has_grades and not (is_same and state.get("digest") == assignment.digest):
        _back_up(course, assignment.name)
    if has_grades:
        late |= {
            f"{name}/{cell}"
            for name, cells in wanted.items()
            for _, cell in cells.keys() - stored.get(name, {}).keys()
        }
    if (new_state := {"digest": assignment.digest, "added_late": sorted(late)}) != state:
        course.write_state(state_name, new_state)
    if not is_same:
        for name in notebooks.keys() - wanted.keys():
            _apply(db, notebooks[name], {}, stored[name])
            for doomed in (*notebooks[name].submissions, notebooks[name]):
                db.delete(doomed)
        for template in assignment.templates:
            if (notebook := notebooks.get(template.name)) is None:
                notebook = api.Notebook(name=template.name, assignment=row)
                db.add(notebook)
                db.add_all(
                    api.SubmittedNotebook(notebook=notebook, assignment=submission)
                    for submission in list(row.submissions)
                )
            notebook.kernelspec = json.dumps(template.metadata.get("kernelspec", {}))
            _apply(db, notebook, wanted[template.name], stored.get(template.name, {}))
    db.commit()


def _wanted(template: Template) -> Cells:
    cells: Cells = {}
    for slot in template.slots:
        if not any(slot.options.get(flag) for flag in ("grade", "solution", "locked", "task")):
            continue
        cell_type = slot.cell["cell_type"]
        if slot.points is not None:
            kind = api.TaskCell if slot.options.get("task") else api.GradeCell
            cells[kind, slot.grade_id] = {"max_score": slot.points, "cell_type": cell_type}
        if slot.role is Role.ANSWER:
            cells[api.SolutionCell, slot.grade_id] = {}
        cells[api.SourceCell, slot.grade_id] = {
            "cell_type": cell_type,
            "locked": slot.is_test or (slot.role is not Role.ANSWER and slot.options["locked"]),
            "source": slot.cell["source"],
            "checksum": slot.options.get("checksum"),
        }
    return cells


def _stored(db: Any, notebook: api.Notebook) -> dict[tuple[type, str], Any]:
    return {
        (kind, cell.name): cell
        for kind in _KINDS
        for cell in db.query(kind).filter_by(notebook_id=notebook.id)
    }


def _same(wanted: Cells, stored: dict[tuple[type, str], Any]) -> bool:
    return wanted.keys() == stored.keys() and all(
        getattr(stored[key], name) == value
        for key, fields in wanted.items()
        for name, value in fields.items()
    )


def _apply(db: Any, notebook: api.Notebook, wanted: Cells, stored: dict[Any, Any]) -> None:
    for key in stored.keys() - wanted.keys():
        for table in (api.Grade, api.Comment):
            db.query(table).filter_by(cell_id=stored[key].id).delete()
        db.delete(stored[key])
    for (kind, name), fields in wanted.items():
        if cell := stored.get((kind, name)):
            for field, value in fields.items():
                setattr(cell, field, value)
            continue
        db.add(cell := kind(name=name, notebook=notebook, **fields))
        db.flush()
        for table, kinds in (
            (api.Grade, (api.GradeCell, api.TaskCell)),
            (api.Comment, (api.SolutionCell, api.TaskCell)),
        ):
            if kind in kinds:
                db.add_all(table(cell_id=cell.id, notebook_id=s.id) for s in notebook.submissions)


def _back_up(course: Course, assignment: str) -> None:
    if path := database_file(course):
        with contextlib.closing(sqlite3.connect(path)) as database:
            content = database.serialize()
        name = f"gradebook-{date.today()}-before-{assignment}-{digest(content)[:8]}.db"
        replace_file(course.state / "backups" / name, content)
