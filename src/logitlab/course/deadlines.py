"""Due dates, extensions and late penalties. A penalty always follows the current marks."""

import copy
import math
from datetime import datetime, timedelta

from nbgrader.preprocessors import AssignLatePenalties

from logitlab.course.folder import CONFIG_FILE, Course
from logitlab.course.gradebook import Gradebook
from logitlab.errors import LogitlabError
from logitlab.lms.times import parse_time, show_time
from logitlab.model.standing import Entry


class Deadlines:
    def __init__(self, course: Course, book: Gradebook, assignment: str) -> None:
        self._course, self._book, self._assignment = course, book, assignment
        self._settings = course.settings
        for name in self._settings.due.keys() - set(course.assignments()):
            raise LogitlabError(f"{CONFIG_FILE}: c.Logitlab.due names {name!r}, not an assignment.")
        row = book.api.find_assignment(assignment)
        if text := self._settings.due.get(assignment):
            try:
                row.duedate = parse_time(text, self._settings.timezone)
            except LogitlabError as error:
                raise LogitlabError(f"{CONFIG_FILE}, due date of {assignment}: {error}") from error
        self.due: datetime | None = row.duedate
        book.api.db.commit()
        self._extensions = course.read_state(f"{assignment}/extensions")
        self._imported = course.read_state(f"{assignment}/imported")
        step = AssignLatePenalties(config=course.config)
        step.init_plugin()
        self._plugin = step.plugin_inst

    def extend(self, student: str, until: datetime | None) -> None:
        """Give a student their own deadline, or take it away."""
        self._extensions[student] = until.isoformat() if until else None
        self._course.write_state(f"{self._assignment}/extensions", self._extensions)

    def settle(self, student: str, entry: Entry) -> str:
        """Bring the entry's extension and penalty up to date. Returns a sentence if it was late."""
        before = copy.copy(entry), [sheet.penalty for sheet in entry.sheets.values()]
        imported = self._imported.get(student, {})
        if self.due and (student in self._extensions or imported.get("due")):
            until = self._extensions.get(student) or imported.get("due")
            is_later = until and datetime.fromisoformat(until) > self.due
            entry.extension = datetime.fromisoformat(until) - self.due if is_later else None
        deadline = self.due + (entry.extension or timedelta()) if self.due else None
        late = (entry.timestamp - deadline).total_seconds() if entry.timestamp and deadline else 0
        for sheet in entry.sheets.values():
            penalty = self._penalty(student, sheet.earned, late) if late > 0 else 0.0
            sheet.penalty = max(0.0, min(round(penalty, 2), sheet.earned))
        penalties = [sheet.penalty for sheet in entry.sheets.values()]
        if (before[0].extension, before[1]) != (entry.extension, penalties):
            self._book.save_lateness(self._assignment, student, entry)
        if late > 0 and entry.timestamp and deadline:
            handed_in, due = (
                show_time(t, self._settings.timezone) for t in (entry.timestamp, deadline)
            )
            return f"Handed in on {handed_in}, after the deadline of {due}."
        if imported.get("late") and not entry.timestamp:
            return "Canvas marked this late. Any penalty is Canvas's to apply; none is taken here."
        return ""

    def _penalty(self, student: str, earned: float, seconds_late: float) -> float:
        settings = self._settings
        if not settings.late_percent_per_day:
            return float(self._plugin.late_submission_penalty(student, earned, seconds_late) or 0)
        if seconds_late <= settings.late_grace_minutes * 60:
            return 0.0
        percent = math.ceil(seconds_late / 86400) * settings.late_percent_per_day
        return earned * min(percent, settings.late_cap_percent) / 100
