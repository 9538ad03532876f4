"""nbgrader with every setting at its default: the baseline, and the oracle for scores."""

from traitlets.config import Config

c: Config = get_config()  # type: ignore[name-defined]  # noqa: F821
c.CourseDirectory.course_id = "logitlab"
