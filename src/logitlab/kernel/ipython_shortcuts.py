"""Our shortcuts through IPython, and all that we know of its private names.

Each of these has a test in `tests/kernel/test_ipython_shortcuts.py`.
"""

import re
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

_MAY_BE_SPECIAL = re.compile(r"(?m)\A\n*[ \t]|\?[ \t]*$|^[ \t]*(?:[%!?,;/>]|In \[|\.\.\.)|=\s*[%!]")


class QuickShell(InteractiveShell):
    # As traits, these would be checked and watched several times for each cell.
    execution_count, last_execution_succeeded, last_execution_result = 1, True, None

    def forget_history(self) -> None:
        """Make the next cell the first, as if no other had run."""
        history: Any = self.history_manager
        history.reset(new_session=False)
        history.input_hist_parsed[:] = history.input_hist_raw[:] = [""]
        history._i00 = history._i = history._ii = history._iii = ""
        for number in range(self.execution_count):
            self.user_ns.pop(f"_i{number}", None)
        self.execution_count = 1

    def _format_exception_for_storage(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """IPython would spend long on a traceback for a history that is never saved."""
        return {}

    def transform_cell(self, raw_cell: str) -> str:
        """Looking for magics is slow, and most cells of several lines plainly hold none."""
        is_plain = "\n" in raw_cell.strip() and not _MAY_BE_SPECIAL.search(raw_cell)
        if is_plain and not self.input_transformers_post:
            return raw_cell.lstrip("\n") + "\n"
        return str(super().transform_cell(raw_cell))  # type: ignore[no-untyped-call]

    def should_run_async(self, raw_cell: str, **options: Any) -> bool:
        """IPython would compile each cell once more to find out."""
        may_wait = "await" in raw_cell or "async" in raw_cell
        return may_wait and super().should_run_async(raw_cell, **options)
