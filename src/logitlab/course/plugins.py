"""What `nbgrader_config.py` calls, to send nbgrader's commands and buttons through logitlab."""

import os
import sys
import traceback

from nbgrader.coursedir import CourseDirectory
from traitlets.config import Application, Config

from logitlab.course.folder import database_url
from logitlab.store.sessions import keep_sessions_fresh

_STEPS = "logitlab.commands.nbgrader_steps"


def configure(c: Config) -> None:
    """Call this last in `nbgrader_config.py`."""
    _route_commands(c)
    c.LogitlabPlugins.is_configured = True
    c.ExchangeCollect.setdefault("update", True)  # Or a resubmission would be left behind.
    keep_sessions_fresh()
    if "root" in c.CourseDirectory and "db_url" not in c.CourseDirectory:
        directory = CourseDirectory(root=os.path.abspath(c.CourseDirectory.root))
        escaped = database_url(directory).render_as_string()
        if escaped != directory.db_url:
            c.CourseDirectory.db_url = escaped
    # nbgrader runs `alembic` to make a gradebook, and finds it only on the PATH.
    scripts = os.path.dirname(sys.executable)
    if scripts not in os.get_exec_path():
        os.environ["PATH"] = os.pathsep.join([scripts, *os.get_exec_path()])


def _route_commands(c: Config) -> None:
    c.GenerateAssignment.exporter_class = f"{_STEPS}.Build"
    c.Autograde.exporter_class = f"{_STEPS}.Grade"
    c.Autograde.sanitize_preprocessors = [f"{_STEPS}.Guard"]
    c.GenerateFeedback.exporter_class = f"{_STEPS}.WriteFeedback"
    c.GenerateFeedback.preprocessors = []
    c.ExportApp.plugin_class = f"{_STEPS}.ExportScores"


def _take_over_early() -> None:
    """Make nbgrader's commands refuse, unless the file that imports us gets as far as `configure`.

    If a config file raises an error, nbgrader logs it, drops the whole file, and goes on with stock
    settings, which run student code unconfined. So these settings go straight to the application
    that is loading the file.
    """
    refusing = Config({"LogitlabPlugins": {"is_configured": False}})
    _route_commands(refusing)
    for frame, _ in traceback.walk_stack(None):
        app = frame.f_locals.get("self") if frame.f_code.co_name == "load_config_file" else None
        if isinstance(app, Application):
            app.update_config(refusing)


_take_over_early()
