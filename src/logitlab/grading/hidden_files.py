"""The instructor's files that are in a student's folder only while a hidden test runs."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from logitlab.grading.process import StudentProcess

_CHUNK_BYTES = 32 << 20


@dataclass
class HiddenFiles:
    contents: Mapping[str, bytes] = field(default_factory=dict)
    forbidden: list[str] = field(default_factory=list)
    """The student's own code may not open these even then."""
    supplied: list[str] = field(default_factory=list)
    """These are all the instructor's files, whose modules are not the student's code."""
    is_watched: bool = False
    """The process notes each file that any cell opens."""

    @contextlib.contextmanager
    def present(self, process: StudentProcess, is_wanted: bool) -> Iterator[None]:
        """Have the files in the process's folder during the block, if they are wanted."""
        if self.is_watched:
            process.insist("watch_files", self.supplied, [])
        if not (is_wanted and self.contents):
            yield
            return
        process.insist("watch_files", self.supplied, [])
        process.insist("remove_files", list(self.contents))
        for name, content in self.contents.items():
            for start in range(0, len(content) + 1, _CHUNK_BYTES):
                chunk = np.frombuffer(content[start : start + _CHUNK_BYTES], np.uint8)
                process.insist("append_to_file", name, chunk)
        process.insist("watch_files", self.supplied, self.forbidden)
        yield
        process.insist("watch_files", self.supplied, [])
        process.insist("remove_files", list(self.contents))
