"""Rewrites the `nbgrader_config.py` of logitlab 0.1, which names plugins that no longer exist.

That file cannot be executed, so it is edited as text before it is loaded. Only the lines that
logitlab 0.1 wrote are taken out. The teacher's own settings and comments stay where they are.
"""

import re
import shutil
from datetime import datetime
from pathlib import Path

from logitlab.errors import LogitlabError
from logitlab.files import replacing

_OLD_SETTINGS = (
    b"c.Autograde.sanitize_preprocessors = [plugins.GradeSubmission]",
    b"c.Autograde.autograde_preprocessors = [CheckCellMetadata]",
    b"c.Autograde.exporter_class = plugins.SubmissionReader",
    b"c.GenerateFeedback.preprocessors = []",
    b"c.GenerateFeedback.exporter_class = plugins.FeedbackPage",
    b"c.GenerateFeedback.force = True",
    b"c.GenerateAssignment.force = True",
)
_OLD_LAST_SETTING = b"""
c.GenerateAssignment.preprocessors = [
    plugins.SaveChangedCells if step is SaveCells else step
    for step in GenerateAssignment.preprocessors.default()
]"""
_USES_OLD_PLUGIN = re.compile(
    rb"^[^#\n]*\bplugins\.(GradeSubmission|SubmissionReader|FeedbackPage|SaveChangedCells)\b",
    re.MULTILINE,
)
_SETS_EXPORTER = re.compile(rb"^[^#\n]*\bExportApp\.plugin_class\b", re.MULTILINE)
_NEW_CALL = b"\nplugins.configure(c)"


def migrate_config(path: Path, backups: Path) -> Path | None:
    """Put `plugins.configure(c)` in place of the old block, if any, and return the backup."""
    old = path.read_bytes()
    if not _USES_OLD_PLUGIN.search(old):
        return None
    new = _rewritten(old)
    above, call, _ = new.partition(_NEW_CALL)
    if not call or _USES_OLD_PLUGIN.search(new) or _SETS_EXPORTER.search(above):
        raise LogitlabError(
            f"{path} names plugins that logitlab no longer has. It was not updated for you, "
            "because that could undo changes of your own.\n"
            "Replace the block that starts at `c.Autograde.sanitize_preprocessors` with "
            "`plugins.configure(c)`. If you set `c.ExportApp.plugin_class`, move it below that."
        )
    backup = backups / f"{path.stem}-{datetime.now():%Y-%m-%d-%H%M%S-%f}-before-upgrade.py"
    with replacing(backup) as part:
        shutil.copy(path, part)
    with replacing(path.resolve()) as part:
        part.write_bytes(new)
        shutil.copymode(path, part)
    return backup


def _rewritten(old: bytes) -> bytes:
    """Return the new content, with the old one's encoding and line endings."""
    newline = b"\r\n" if b"\r\n" in old else b"\n"
    lines = [line for line in old.splitlines() if line not in _OLD_SETTINGS]
    new = b"\n".join(lines).replace(_OLD_LAST_SETTING, _NEW_CALL)
    return new.replace(b"\n", newline) + newline
