"""The one error that commands report without a traceback."""

from collections.abc import Sequence


class LogitlabError(Exception):
    """Something the user can fix. The message names the file, the cause and the next step."""


def listed(lines: Sequence[str], limit: int | None = None) -> str:
    """For a message: each line indented below what comes before it, up to any limit."""
    shown = list(lines[:limit])
    if len(shown) < len(lines):
        shown.append(f"and {len(lines) - len(shown)} more")
    return "".join(f"\n  {line}" for line in shown)
