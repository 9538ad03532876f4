"""Seeing which files of the working folder are opened, through one of Python's audit hooks."""

import errno
import os
import sys
import traceback
from collections.abc import Collection
from typing import Any

from logitlab.wire.failures import OWN_CELL_PREFIX

_EVENTS = ("open", "sqlite3.connect")


class FileWatch:
    """Notes each file that is opened below a folder, and keeps some of them from student code.

    Student code is a cell of the student's, or a module in the folder that is not among the
    `supplied` files. Code that sets out to get round the hook can.
    """

    def __init__(self, folder: str, supplied: Collection[str] = ()) -> None:
        self._folder = os.path.join(os.path.realpath(folder), "")
        self._supplied = {self._folder + name for name in supplied}
        self.opened: dict[str, bool] = {}
        """For each file that was opened, this says whether student code opened it."""
        self.forbidden: Collection[str] = ()
        sys.addaudithook(self._on_event)

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or isinstance(arguments[0], int):
            return
        path = os.path.realpath(os.fsdecode(arguments[0]))
        if not path.startswith(self._folder):
            return
        name = path.removeprefix(self._folder)
        frames = traceback.walk_stack(sys._getframe())
        is_student = any(self._is_student_code(frame.f_code.co_filename) for frame, _ in frames)
        self.opened[name] = self.opened.get(name, False) or is_student
        if is_student and name in self.forbidden:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)

    def _is_student_code(self, file: str) -> bool:
        is_own_module = file.startswith(self._folder) and file not in self._supplied
        return is_own_module or file.startswith(OWN_CELL_PREFIX)
