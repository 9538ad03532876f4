"""The `logitlab` command."""

import gc
import sys

from logitlab.cli.app import app
from logitlab.errors import LogitlabError


def main() -> None:
    gc.set_threshold(100_000)  # Most of what is made here is modules, which stay.
    # jsonschema spends a second importing this optional checker, for a format no notebook uses.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="logitlab")
    except LogitlabError as error:
        sys.exit(f"logitlab: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(
            f"logitlab: {place}{error.strerror or error}. Everything saved so far is kept; "
            "fix the cause and run the command again."
        )
    finally:
        gc.freeze()  # Python would spend a quarter of a second on it as it exits.
