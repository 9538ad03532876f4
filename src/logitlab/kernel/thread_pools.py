"""Lets `multiprocessing`'s pool of threads work in the sandbox.

That pool starts no process, but it asks for a lock in shared memory, which the sandbox refuses.
"""

import sys
import threading
from typing import Any

_DEFAULT_THREADS = 4
"""One thread for each core would pass the limit on threads on a large machine."""


def patch(module: Any) -> None:
    """Give each `ThreadPool` of `multiprocessing.pool` the locks that threads use."""
    context = sys.modules["multiprocessing.context"].BaseContext()
    context.Lock = threading.Lock

    def start(
        pool: Any, processes: int | None = None, initializer: Any = None, initargs: Any = ()
    ) -> None:
        size = _DEFAULT_THREADS if processes is None else processes
        module.Pool.__init__(pool, size, initializer, initargs, context=context)

    module.ThreadPool.__init__ = start
