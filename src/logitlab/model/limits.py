"""What one student's process may use."""

from dataclasses import dataclass, field

MEGABYTE = 1 << 20
MAX_THREADS = 64
MAX_OPEN_FILES = 128
MAX_SCRATCH_FILES = 5000
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}
ONE_THREAD["VECLIB_MAXIMUM_THREADS"] = "1"  # With threads, Accelerate can crash after a fork.
OUT_OF_MEMORY = 71
"""The exit status of a process that gave up rather than carry on with its memory full."""


@dataclass(frozen=True)
class Limits:
    """The confinement of a student's process. Times are for each cell, but for the total."""

    cpu_seconds: float = 30
    idle_seconds: float = 30
    total_seconds: float = 600
    memory_mb: int = 1024
    scratch_mb: int = 128
    output_kb: int = 64
    sandbox: bool = True
    readable: tuple[str, ...] = ()
    """Folders to open to student code, beside the Python installation."""
    hidden: tuple[str, ...] = ()
    """Folders that stay closed even where they lie inside a readable one."""
    environment: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    """Variables for student code. An assignment's hash takes them in only if there are any."""
    container: bool = field(default=False, repr=False)
    base_image: str = field(default="", repr=False)
    """These two change no grade, and so stay out of the hash of an assignment."""
