"""The one error that commands report without a traceback."""

from collections.abc import Sequence


class LogitlabError(Exception):
    """Something the user can mend. The message names the file, the cause and the next step."""


def listed(lines: Sequence[str], limit: int = 20) -> str:
    """For a message: each line indented below what comes before it, up to a limit."""
    shown = [*lines[:limit], f"and {len(lines) - limit} more"] if len(lines) > limit else lines
    return "".join(f"\n  {line}" for line in shown)
