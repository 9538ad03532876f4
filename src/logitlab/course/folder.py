"""A course folder: its configuration, its paths and its lock."""

import contextlib
import difflib
import glob
import logging
import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock
import sqlalchemy as sql
from jupyter_core.paths import jupyter_config_path
from nbgrader.coursedir import CourseDirectory
from traitlets import TraitError
from traitlets.config.loader import Config, JSONFileConfigLoader, PyFileConfigLoader

from logitlab.course.config_migration import migrate_config
from logitlab.course.settings import Logitlab
from logitlab.errors import LogitlabError
from logitlab.model.limits import Limits

CONFIG_FILE = "nbgrader_config.py"
_CONFIG_LOADERS = {CONFIG_FILE: PyFileConfigLoader, "nbgrader_config.json": JSONFileConfigLoader}
_ANY_NAME = "<any name>"
_STATE = Path(".logitlab")
_BACKUPS = _STATE / "backups"
_WARN = logging.getLogger("logitlab").warning


def database_url(directory: CourseDirectory) -> sql.URL:
    """nbgrader puts the course's path into the address as it is, `%` and `?` and all."""
    file = directory.db_url.removeprefix("sqlite:///")
    if file.startswith(os.path.join(directory.root, "")) and "?" not in os.path.basename(file):
        return sql.URL.create("sqlite", database=file)
    try:
        url = sql.make_url(directory.db_url)
    except sql.exc.ArgumentError as error:
        raise LogitlabError(f"{CONFIG_FILE}: db_url is not a database's address.") from error
    if url.get_backend_name() == "sqlite" and url.database:
        return url.set(database=os.path.join(directory.root, url.database))
    return url


def _upgrade_config(path: Path, root: Path, announce: Callable[[str], None]) -> None:
    """Rewrite a config file of logitlab 0.1, which can no longer be loaded as it is."""
    if path.is_file() and (backup := migrate_config(path, root / _BACKUPS)):
        announce(
            f"{path} now calls `plugins.configure(c)` in place of logitlab 0.1's block. Your own "
            f"settings are kept, and the old file was backed up to {backup.relative_to(root)}."
        )


class Course:
    def __init__(self, config: Config, directory: CourseDirectory) -> None:
        self.config, self.directory = config, directory
        self.root = Path(directory.root).resolve()
        self.state = self.root / _STATE
        self.backups = self.root / _BACKUPS
        self.announce: Callable[[str], None] = _WARN
        """Tells the user of something done along the way, such as a backup."""
        known = Logitlab.class_trait_names(config=True)
        for name in config.Logitlab.keys() - set(known):
            guess = "".join(f" Is it {m}?" for m in difflib.get_close_matches(name, known, 1))
            raise LogitlabError(f"{CONFIG_FILE}: c.Logitlab.{name} is not a setting.{guess}")
        try:
            self.settings = Logitlab(config=config)
        except TraitError as error:
            raise LogitlabError(f"{CONFIG_FILE}: {error}") from error

    @classmethod
    def find(cls, start: Path, announce: Callable[[str], None] = _WARN) -> "Course":
        """The course that contains `start`, configured as nbgrader would configure it."""
        start = start.resolve()
        files = (folder / name for folder in (start, *start.parents) for name in _CONFIG_LOADERS)
        root = next((path.parent for path in files if path.is_file()), None)
        if root is None:
            raise LogitlabError(
                f"There is no {CONFIG_FILE} in {start} or above it. Run this inside a course, or "
                "make one with `logitlab init DIR`."
            )
        config = Config({"CourseDirectory": {"root": str(root)}})
        for folder in [*reversed(jupyter_config_path()), str(root)]:
            _upgrade_config(Path(folder, CONFIG_FILE), root, announce)
            for name, loader in _CONFIG_LOADERS.items():
                path = Path(folder, name)
                try:
                    config.merge(loader(name, folder).load_config() if path.is_file() else Config())
                except Exception as error:
                    raise LogitlabError(f"{path} could not be read: {error!r}") from error
        course = cls(config, CourseDirectory(config=config))
        course.announce = announce
        return course

    def path(self, step: str, assignment: str, student: str = ".") -> Path:
        """A folder of nbgrader's; `step` is "source", "submitted" and so on."""
        name = getattr(self.directory, f"{step}_directory")
        return Path(os.path.normpath(self.directory.format_path(name, student, assignment)))

    def handouts(self, assignment: str) -> Path:
        return self.root / "handouts" / assignment

    def exports(self, chosen: Path | None = None) -> Path:
        """Where grades and solutions go, which is never among what students are given."""
        folder = chosen or self.root / "exports"
        tops = "handouts", self.directory.release_directory, self.directory.source_directory
        for top in tops:
            if folder.resolve().is_relative_to((self.root / top).resolve()):
                raise LogitlabError(f"Students get what is in {top}/. Choose another --out.")
        return folder

    def show(self, path: Path) -> str:
        """A path as a message should give it."""
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def _matches(self, pattern: Path) -> list[str]:
        """The names that `_ANY_NAME` in `pattern` can stand for to make it a folder."""
        before, _, after = str(pattern).partition(_ANY_NAME)
        found = glob.glob(f"{glob.escape(before)}*{glob.escape(after)}/")
        return sorted(path[len(before) : len(path) - len(after) - 1] for path in found)

    def assignments(self) -> list[str]:
        names = self._matches(self.path("source", _ANY_NAME))
        return [name for name in names if self.notebooks("source", name)]

    def notebooks(self, step: str, assignment: str) -> list[Path]:
        """Like nbgrader, this passes over hidden files, such as the `._` twins that macOS makes."""
        return sorted(self.path(step, assignment).glob("[!.]*.ipynb"))

    def students_in(self, step: str, assignment: str) -> list[str]:
        return self._matches(self.path(step, assignment, _ANY_NAME))

    def submitters(self, assignment: str) -> list[str]:
        excluded = self.directory.student_id_exclude.split(",")
        names = self.students_in("submitted", assignment)
        for name in names:
            if not name.isprintable() or len(name) > 128:
                folder = self.show(self.path("submitted", assignment, name))
                raise LogitlabError(
                    f"{folder}: a gradebook cannot hold that student id. Rename it."
                )
        return [name for name in names if name not in excluded]

    def share(self, folder: Path) -> None:
        """Open what was written to the course's group, if nbgrader's `groupshared` asks for it."""
        if not self.directory.groupshared:
            return
        above = [parent for parent in folder.parents if self.root in parent.parents]
        for path in (*above, folder, *folder.rglob("*")):
            with contextlib.suppress(PermissionError):  # It is a colleague's, and open already.
                wanted = 0o2770 if path.is_dir() else 0o660
                path.chmod(stat.S_IMODE(path.stat().st_mode) | wanted)

    def limits(self) -> Limits:
        steps = ("source", "submitted", "autograded", "feedback")
        folders = [self.root / getattr(self.directory, f"{step}_directory") for step in steps]
        hidden = self.root, self.root / "checks", *folders
        return self.settings.limits([str(folder) for folder in hidden])

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the course for one command. The lock goes with the process, however that ends."""
        self.state.mkdir(exist_ok=True)
        mode = 0o664 if self.directory.groupshared else 0o644
        lock = filelock.FileLock(self.state / "lock", timeout=0, mode=mode)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise LogitlabError(
                f"Another logitlab command, or one of nbgrader's, is working on {self.root}. "
                "Wait for it to finish."
            ) from None
        try:
            yield
        finally:
            self.share(self.state)
            lock.release()
