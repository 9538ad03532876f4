"""For root in a container with no Landlock: each folder's processes get a user of their own.

File modes then decide what they can read and write, and the probes check the result.
"""

import contextlib
import os
import stat

SHARED_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm", "/dev/mqueue", "/run/lock", "/run", "/usr/tmp")
"""Where any user may usually write, and so leave something for a later student."""
_FIRST_USER, _USERS = 20_000, 40_000
_SIGNS_OF_A_CONTAINER = ("/.dockerenv", "/run/.containerenv")


def is_possible() -> bool:
    """On a shared machine, too much is open to every user."""
    return os.geteuid() == 0 and any(map(os.path.exists, _SIGNS_OF_A_CONTAINER))


def take_over_container() -> None:
    """Only for a container that is there just to grade."""
    for folder in SHARED_FOLDERS:
        with contextlib.suppress(OSError):
            os.chmod(folder, stat.S_IMODE(os.stat(folder).st_mode) & ~stat.S_IWOTH)
    with contextlib.suppress(OSError), open(_SIGNS_OF_A_CONTAINER[0], "a"):
        pass  # Not every engine leaves a sign.


class OwnUsers:
    def __init__(self) -> None:
        self._users: dict[str, int] = {}

    def prepare(self, scratch: str) -> None:
        number = 2 * os.getpid() + len(self._users)  # A worker has its students', and a painter's.
        user = self._users.setdefault(scratch, _FIRST_USER + number % _USERS)
        os.chmod(os.path.dirname(scratch), 0o711)
        for parent, _, names in os.walk(scratch):
            for path in (parent, *(os.path.join(parent, name) for name in names)):
                os.lchown(path, user, user)

    def apply(self, scratch: str) -> None:
        user = self._users[scratch]
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
