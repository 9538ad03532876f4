"""A course folder: its configuration, its paths and its lock."""

import contextlib
import difflib
import glob
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
from jupyter_core.paths import jupyter_config_path
from nbgrader.coursedir import CourseDirectory
from traitlets import TraitError
from traitlets.config.loader import Config, PyFileConfigLoader

from logitlab.course.settings import Logitlab
from logitlab.errors import LogitlabError
from logitlab.files import replace_file
from logitlab.sandbox.limits import Limits

CONFIG_FILE = "nbgrader_config.py"
STATE_FORMAT = 1

# nbgrader runs `alembic` to make a gradebook, and finds it only on the PATH.
if (_scripts := os.path.dirname(sys.executable)) not in os.get_exec_path():
    os.environ["PATH"] = os.pathsep.join([_scripts, *os.get_exec_path()])


class Course:
    def __init__(self, config: Config, directory: CourseDirectory) -> None:
        self.config, self.directory = config, directory
        self.root = Path(directory.root).resolve()
        self.state = self.root / ".logitlab"
        known = Logitlab.class_trait_names(config=True)
        for name in config.Logitlab.keys() - set(known):
            guess = "".join(f" Is it {m}?" for m in difflib.get_close_matches(name, known, 1))
            raise LogitlabError(f"{CONFIG_FILE}: c.Logitlab.{name} is not a setting.{guess}")
        try:
            self.settings = Logitlab(config=config)
        except TraitError as error:
            raise LogitlabError(f"{CONFIG_FILE}: {error}") from error

    @classmethod
    def find(cls, start: Path) -> "Course":
        """The course that contains `start`, configured as nbgrader would configure it."""
        start = start.resolve()
        root = next((p for p in (start, *start.parents) if (p / CONFIG_FILE).is_file()), None)
        if root is None:
            raise LogitlabError(
                f"There is no {CONFIG_FILE} in {start} or above it. Run this inside a course, or "
                "make one with `logitlab init DIR`."
            )
        config = Config({"CourseDirectory": {"root": str(root)}})
        for folder in [*reversed(jupyter_config_path()), str(root)]:
            if (path := Path(folder, CONFIG_FILE)).is_file():
                try:
                    config.merge(PyFileConfigLoader(path.name, folder).load_config())
                except Exception as error:
                    raise LogitlabError(f"{path} could not be run: {error!r}") from error
        return cls(config, CourseDirectory(config=config))

    def path(self, step: str, assignment: str, student: str = ".") -> Path:
        """A folder of nbgrader's; `step` is "source", "submitted" and so on."""
        name = getattr(self.directory, f"{step}_directory")
        return Path(os.path.normpath(self.directory.format_path(name, student, assignment)))

    def show(self, path: Path) -> str:
        """A path as a message should give it."""
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def _matches(self, pattern: Path) -> list[str]:
        """The names that a NUL in `pattern` can stand for to make it a folder."""
        before, _, after = str(pattern).partition("\0")
        found = glob.glob(f"{glob.escape(before)}*{glob.escape(after)}/")
        return sorted(path[len(before) : len(path) - len(after) - 1] for path in found)

    def assignments(self) -> list[str]:
        names = self._matches(self.path("source", "\0"))
        return [name for name in names if any(self.path("source", name).glob("*.ipynb"))]

    def submitters(self, assignment: str) -> list[str]:
        excluded = self.directory.student_id_exclude.split(",")
        names = self._matches(self.path("submitted", assignment, "\0"))
        return [name for name in names if name not in excluded]

    def limits(self) -> Limits:
        steps = ("source", "submitted", "autograded", "feedback")
        folders = [self.root / getattr(self.directory, f"{step}_directory") for step in steps]
        return self.settings.limits([str(folder) for folder in (self.root, *folders)])

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the course for one command. The lock goes with the process, however that ends."""
        self.state.mkdir(exist_ok=True)
        lock = filelock.FileLock(self.state / "lock", timeout=0)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise LogitlabError(
                f"Another logitlab command is working on {self.root}. Wait for it to finish."
            ) from None
        try:
            yield
        finally:
            lock.release()

    def read_state(self, name: str) -> dict[str, Any]:
        """One of our JSON files under `.logitlab/`, or {} if it is not there."""
        path = self.state / f"{name}.json"
        try:
            content: dict[str, Any] = json.loads(path.read_bytes())
            is_newer = content["format"] > STATE_FORMAT
            data: dict[str, Any] = content["data"]
        except FileNotFoundError:
            return {}
        except (ValueError, KeyError, TypeError) as error:
            raise LogitlabError(
                f"{self.show(path)} is damaged. Restore it from a backup, or delete it."
            ) from error
        if is_newer:
            raise LogitlabError(f"{self.show(path)} is from a newer logitlab. Upgrade this one.")
        return data

    def write_state(self, name: str, data: dict[str, Any]) -> None:
        content = json.dumps({"format": STATE_FORMAT, "data": data}, sort_keys=True)
        replace_file(self.state / f"{name}.json", content.encode())
