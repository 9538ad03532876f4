"""The whole course's scores, in the columns that `nbgrader export` writes."""

import sqlalchemy as sql

from logitlab.batch.gradebook import open_gradebook
from logitlab.course.database import open_database
from logitlab.course.folder import Course
from logitlab.feedback.tables import as_csv
from logitlab.model.groups import with_groups
from logitlab.model.standing import Standing
from logitlab.store import tables
from logitlab.store.outline import points_of, read_outline
from logitlab.store.people import read_directory
from logitlab.store.standings import read_standings

_COLUMNS = """assignment duedate timestamp student_id last_name first_name email raw_score
    late_submission_penalty score max_score""".split()


def score_table(course: Course, assignments: list[str], students: list[str]) -> bytes:
    """Tabulate these assignments and students. An empty list means all of them."""
    by_date = tables.assignment.c.duedate, tables.assignment.c.name
    by_name = tables.student.c.last_name, tables.student.c.first_name, tables.student.c.id
    with course.locked(), open_database(course) as database, database.reading() as db:
        people = db.execute(sql.select(tables.student).order_by(*by_name)).all()
        teams = {who for who, known in read_directory(db, "").students.items() if known.is_team}
        chosen = db.execute(sql.select(tables.assignment).order_by(*by_date)).all()
    rows: list[list[object]] = [list(_COLUMNS)]
    for assignment in chosen:
        if assignments and assignment.name not in assignments:
            continue
        standings, points = _standings(course, assignment.name, assignment.id)
        for person in people:
            if person.id in teams or (students and person.id not in students):
                continue
            standing = standings.get(person.id) or Standing(person.id)
            row = [assignment.name, assignment.duedate, standing.handed_in, person.id]
            row += [person.last_name, person.first_name, person.email]
            rows.append([*row, *_scores(standing), float(points)])
    return as_csv(rows, for_excel=False)


def _standings(course: Course, name: str, assignment_id: str) -> tuple[dict[str, Standing], float]:
    """Return an assignment's standings and points, from the database alone if it has no source."""
    if name in course.assignments():
        with open_gradebook(course, name) as book:
            return book.standings(), book.assignment.points
    with course.locked(), open_database(course) as database, database.reading() as db:
        outline = read_outline(db, name)
        policy = course.settings.late_policy()
        groups = read_directory(db, name).groups()
        standings = read_standings(db, assignment_id, outline, policy, groups)
        return with_groups(standings, groups), points_of(outline)


def _scores(standing: Standing) -> list[float | None]:
    if standing.score is None or not standing.is_final:
        return [None] * 3
    figures = standing.score + standing.penalty, standing.penalty, standing.score
    return [round(float(figure), 6) for figure in figures]
