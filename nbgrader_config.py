"""This course's settings, read by both `logitlab` and `nbgrader`."""

from pathlib import Path

from logitlab.course import plugins

c = get_config()  # noqa: F821

c.CourseDirectory.course_id = "logitlab"
c.CourseDirectory.root = str(Path(__file__).resolve().parent)

# Limits on a student's code. Times are for each cell; time spent waiting for a core is not counted.
c.Logitlab.cpu_seconds = 10
c.Logitlab.idle_seconds = 10
c.Logitlab.memory_mb = 1024

# Deadlines. With no late policy, late work is noted and loses nothing.
# c.Logitlab.timezone = "America/Chicago"
# c.Logitlab.due = {"ps1": "2027-02-05 11:59 PM"}
# c.Logitlab.late_percent_per_day = 10
# c.Logitlab.late_grace_minutes = 15
# c.Logitlab.late_cap_percent = 50

# This makes nbgrader's own commands and the formgrader's buttons go through logitlab. Keep it last.
plugins.configure(c)
