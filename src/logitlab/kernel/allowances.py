"""Making ordinary code work within the sandbox, and recognising what cannot."""

import errno
import functools
import os
import shutil
import socket
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, NoReturn

from logitlab.kernel import thread_pools, torch_loaders

_PATCHES = {
    "multiprocessing.pool": thread_pools.patch,
    "torch.utils.data.dataloader": torch_loaders.patch,
}


def is_refusal(error: BaseException | None) -> bool:
    """Whether the sandbox caused this error, however a library has wrapped it."""
    for _ in range(10):
        if isinstance(error, PermissionError | socket.gaierror):
            return error.errno is not None
        error = error and (error.__cause__ or error.__context__)
    return False


def install() -> None:
    """Call this once in the fork server. A child's own folder is its `HOME`."""
    for name in ("chmod", "utime", "chown"):
        setattr(os, name, _harmless_in_own_folder(getattr(os, name)))
    for name in ("rename", "replace"):
        setattr(os, name, _copying_between_folders(getattr(os, name)))
    os.system = _no_programs  # type: ignore[assignment]
    for name in _PATCHES.keys() & sys.modules.keys():
        _PATCHES[name](sys.modules[name])
    sys.meta_path.insert(0, _PatchingFinder())


class _PatchingFinder:
    """Patches a library that was not loaded beforehand, at the moment when it is imported."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _PATCHES else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                execute(module)
                _PATCHES[name](module)

            spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec


def _harmless_in_own_folder(change: Callable[..., None]) -> Callable[..., None]:
    """Landlock cannot tell whose mode or date is changed, so the kernel refuses them all."""

    @functools.wraps(change)
    def allowed(path: Any, *args: Any, **kwargs: Any) -> None:
        try:
            change(path, *args, **kwargs)
        except PermissionError:
            own = os.path.join(os.path.realpath(os.environ["HOME"]), "")
            if not (isinstance(path, int) or os.path.realpath(os.fsdecode(path)).startswith(own)):
                raise
            os.stat(path)  # Callers count on the error for a file that is not there.

    return allowed


def _copying_between_folders(move: Callable[..., None]) -> Callable[..., None]:
    """Before Linux 5.19, Landlock lets nothing be renamed into another folder."""

    @functools.wraps(move)
    def allowed(source: Any, target: Any, **options: Any) -> None:
        try:
            move(source, target, **options)
        except OSError as error:
            if error.errno != errno.EXDEV or options:
                raise
            if os.path.isdir(source):
                shutil.copytree(source, target, dirs_exist_ok=True)
                shutil.rmtree(source)
            else:
                shutil.copyfile(source, target)
                os.unlink(source)

    return allowed


def _no_programs(command: str) -> NoReturn:
    """The real one would only return a status, which few callers look at."""
    raise PermissionError(errno.EPERM, "no other program can be started during grading")
