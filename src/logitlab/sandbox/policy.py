"""The sandbox itself: Landlock or a user's modes for files, seccomp for the rest."""

import contextlib
import ctypes
import errno
import functools
import os
import site
import sys
import sysconfig
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from logitlab.model.limits import Limits
from logitlab.sandbox import users

_SYSTEM = """/lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /usr/share/fonts /usr/share/zoneinfo
    /etc/ld.so.cache /etc/localtime /etc/mime.types /dev/urandom /sys/devices/system/cpu"""

# Everything else is refused: new processes, sockets, signals, links, modes, owners and times.
_SYSCALLS = """read readv pread64 write writev pwrite64 lseek close close_range dup dup2 dup3
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink
    readlinkat getdents getdents64 getcwd chdir fchdir umask fsync fdatasync ftruncate sendfile
    mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 flock
    brk mmap munmap mremap mprotect madvise msync mbind membarrier
    futex set_robust_list set_tid_address rseq sched_yield sched_getaffinity getcpu
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait sigaltstack
    restart_syscall alarm pause setitimer getitimer nanosleep clock_nanosleep
    clock_gettime clock_getres gettimeofday time times getrusage getrlimit sysinfo uname getrandom
    getpid getppid gettid getuid geteuid getgid getegid getgroups getpgrp exit exit_group
    pipe pipe2 poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2
    sendto recvfrom getsockname getsockopt shutdown"""
_CLONE_THREAD = 0x10000
_NO_NEW_PRIVILEGES, _SET_SECCOMP, _MODE_FILTER, _INSTRUCTION_BYTES = 38, 22, 2, 8


class _Program(ctypes.Structure):
    """The kernel's `sock_fprog`."""

    _fields_ = (("length", ctypes.c_ushort), ("code", ctypes.c_void_p))


def missing() -> str | None:
    """Why this system has no sandbox, or None if it has one."""
    if sys.platform != "linux":
        return f"the sandbox needs Linux, and this is {sys.platform}"
    if not (has_landlock() or users.is_possible()):
        return "this kernel does not offer Landlock"
    try:
        import pyseccomp  # noqa: F401
    except (RuntimeError, OSError):
        return "the libseccomp library is not installed"
    return None


def has_landlock() -> bool:
    import landlock

    try:
        landlock.landlock_abi_version()
    except (landlock.LandlockError, OSError, ValueError):  # The last is for a kernel's odd name.
        return False
    return True


class Policy:
    """Rules prepared once in the fork server, which each child then applies to itself."""

    def __init__(self, limits: Limits) -> None:
        self._files = _Landlock(limits) if has_landlock() else users.OwnUsers()
        code = compiled_filter()
        self._code = ctypes.create_string_buffer(code, len(code))
        self._program = _Program(len(code) // _INSTRUCTION_BYTES, ctypes.addressof(self._code))
        self._prctl = ctypes.CDLL(None, use_errno=True).prctl
        self._prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]

    def prepare(self, scratch: str) -> None:
        """Get ready for a child that works in this folder."""
        self._files.prepare(scratch)

    def close_files(self, scratch: str) -> None:
        self._files.apply(scratch)

    def close_system_calls(self) -> None:
        program = ctypes.addressof(self._program)
        for request in ((_NO_NEW_PRIVILEGES, 1, 0), (_SET_SECCOMP, _MODE_FILTER, program)):
            if self._prctl(*request, 0, 0):
                raise OSError(ctypes.get_errno(), "the system call filter was refused")


class _Landlock:
    def __init__(self, limits: Limits) -> None:
        packages = [*site.getsitepackages([sys.prefix, sys.base_prefix])]
        if site.ENABLE_USER_SITE:
            packages.append(site.getusersitepackages())
        # An installed logitlab carries a copy of the course, with its key.
        hidden = [*limits.hidden, *(f"{folder}/logitlab" for folder in packages)]
        roots = [
            *_SYSTEM.split(),
            *packages,
            *(f"{prefix}/lib" for prefix in (sys.prefix, sys.base_prefix)),
            sysconfig.get_path("stdlib"),
            *limits.readable,
        ]
        self._readable = _without(_existing(roots), _existing(hidden))
        self._listable = _existing(packages)
        self._rulesets: dict[str, Any] = {}

    def prepare(self, scratch: str) -> None:
        from landlock import FSAccess as Access
        from landlock import Ruleset

        if scratch in self._rulesets:
            return
        rules = self._rulesets[scratch] = Ruleset()
        listing = Access.READ_FILE | Access.READ_DIR
        for path, is_folder in self._readable.items():
            with contextlib.suppress(FileNotFoundError):  # It has gone since it was listed.
                rules.allow(path, rules=listing if is_folder else Access.READ_FILE)
        rules.allow(*self._listable, rules=Access.READ_DIR)
        rules.allow(os.devnull, rules=Access.READ_FILE | Access.WRITE_FILE)
        special = Access.MAKE_CHAR | Access.MAKE_BLOCK | Access.MAKE_SOCK | Access.MAKE_FIFO
        rules.allow(scratch, rules=Access.all() & ~(special | Access.MAKE_SYM | Access.EXECUTE))

    def apply(self, scratch: str) -> None:
        self._rulesets[scratch].apply()


def _existing(paths: Iterable[str]) -> list[Path]:
    return sorted({Path(path).resolve() for path in paths if os.path.exists(path)})


def _without(roots: Iterable[Path], hidden: list[Path]) -> dict[str, bool]:
    """Paths that cover `roots` but not `hidden`, since Landlock can only allow, never deny.

    Each comes with whether it is a folder.
    """
    secrets = set(map(str, hidden))
    above = {str(folder) for secret in hidden for folder in secret.parents}
    found = {str(root): root.is_dir() for root in roots}
    for folder in sorted(above - secrets):  # A folder comes before those inside it.
        if found.pop(folder, False):
            found |= {e.path: e.is_dir() for e in os.scandir(folder) if not e.is_symlink()}
    return {path: is_folder for path, is_folder in found.items() if path not in secrets}


@functools.cache
def compiled_filter() -> bytes:
    """libseccomp's own `load` would compile it again for each child."""
    with tempfile.TemporaryFile() as file:  # Not every build of Python has `os.memfd_create`.
        _syscall_filter().export_bpf(file)
        file.seek(0)
        return file.read()


def _syscall_filter() -> Any:
    import fcntl
    import socket
    import termios

    from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, Arg, SyscallFilter

    rules = SyscallFilter(ERRNO(errno.EPERM))
    for name in _SYSCALLS.split():
        rules.add_rule(ALLOW, name)
    # Before Linux 6.2, Landlock lets O_RDONLY | O_TRUNC empty a file that may only be read.
    for name, flags in (("open", 1), ("openat", 2)):
        rules.add_rule(ALLOW, name, Arg(flags, MASKED_EQ, os.O_TRUNC, 0))
        for mode in (os.O_WRONLY, os.O_RDWR):
            rules.add_rule(ALLOW, name, Arg(flags, MASKED_EQ, os.O_ACCMODE, mode))
    # Threads only. A filter cannot read clone3's flags; ENOSYS makes libc fall back to clone.
    rules.add_rule(ALLOW, "clone", Arg(0, MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
    rules.add_rule(ERRNO(errno.ENOSYS), "clone3")
    for name in "listxattr llistxattr flistxattr getxattr lgetxattr fgetxattr".split():
        rules.add_rule(ERRNO(errno.ENOTSUP), name)  # Any other error would stop `shutil.copy2`.
    # asyncio needs a connected pair, which cannot address anything else.
    unix_stream = Arg(0, EQ, socket.AF_UNIX), Arg(1, MASKED_EQ, 0xF, socket.SOCK_STREAM)
    rules.add_rule(ALLOW, "socketpair", *unix_stream)
    rules.add_rule(ALLOW, "prlimit64", Arg(0, EQ, 0), Arg(2, EQ, 0))
    # Not F_SETOWN or FIOASYNC, which would send SIGIO to a process of the caller's choice.
    for command in "DUPFD DUPFD_CLOEXEC GETFD SETFD GETFL SETFL GETLK SETLK".split():
        rules.add_rule(ALLOW, "fcntl", Arg(1, EQ, getattr(fcntl, f"F_{command}")))
    for request in "TCGETS TIOCGWINSZ FIONBIO FIONREAD FIOCLEX FIONCLEX".split():
        rules.add_rule(ALLOW, "ioctl", Arg(1, EQ, getattr(termios, request)))
    return rules
