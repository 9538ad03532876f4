"""The sandbox proves itself, and unconfined work cannot hang where psutil knows less."""

import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import RIGHT

from logitlab.errors import LogitlabError
from logitlab.model.limits import Limits
from logitlab.sandbox import policy, watchdog
from logitlab.workers import launcher

WEAKENED = """#!{python}
import runpy, sys
from logitlab.sandbox import policy
{change}
sys.argv = sys.argv[3:]
runpy.run_module(sys.argv[0], run_name="__main__")
"""


@pytest.fixture
def alter_python(room, monkeypatch):
    """`alter_python(code)` has the workers run on a Python that runs this code first."""

    def alter(change):
        python = room.root.with_name("python")
        python.write_text(WEAKENED.format(python=sys.executable, change=change))
        python.chmod(0o755)
        monkeypatch.setattr(sys, "executable", str(python))
        monkeypatch.setattr(launcher, "_running", [])

    return alter


def test_a_python_without_memfd_create_grades(room, alter_python):
    alter_python("import os; vars(os).pop('memfd_create', None)")
    room.hand_in("a", RIGHT)
    assert room.grade().standings["a"].score == 10


@pytest.mark.parametrize("step", ["_syscall_filter", "_Landlock"])
def test_a_crash_in_warming_up_shows_its_traceback(room, alter_python, step):
    alter_python(f"policy.{step} = lambda *_: 1 / 0")
    room.hand_in("a", RIGHT)
    with pytest.raises(LogitlabError, match=r"(?s)Traceback.*policy\.py.*ZeroDivisionError"):
        room.grade()


@pytest.mark.parametrize(
    ("change", "phrases"),
    [
        ("policy._SYSCALLS += ' kill socket connect'", ["signal the judge", "connect to a socket"]),
        ("policy._Landlock.apply = lambda *_: None", ["source/a1/work.ipynb", "could write in"]),
        ("policy._existing = lambda paths: []", ["could not import its libraries"]),
    ],
)
def test_a_weakened_policy_is_caught_and_nothing_is_graded(room, alter_python, change, phrases):
    alter_python(change)
    room.hand_in("a", RIGHT)
    with pytest.raises(LogitlabError, match="failed its probes") as refusal:
        room.grade()
    assert [phrase for phrase in phrases if phrase not in str(refusal.value)] == []
    assert not (room.root / "autograded").exists()


def test_a_readable_folder_that_holds_the_judges_key_is_caught(room):
    room.configure(f"c.Logitlab.readable = [{tempfile.gettempdir()!r}]")
    room.hand_in("a", RIGHT)
    with pytest.raises(LogitlabError, match=r"could read \S+/course/key"):
        room.grade()


PLACES = [Path(*names) for depth in range(4) for names in itertools.product("ab", repeat=depth)]


@given(st.lists(st.sampled_from(PLACES)), st.lists(st.sampled_from(PLACES)))
def test_a_file_is_readable_if_its_nearest_listed_folder_is(tmp_path_factory, roots, hidden):
    top = tmp_path_factory.getbasetemp() / "tree"
    for place in PLACES:
        (top / place).mkdir(exist_ok=True)
        (top / place / "file").touch()
    allowed = policy._without([top / each for each in roots], [top / each for each in hidden])
    assert allowed == {path: Path(path).is_dir() for path in allowed}
    for file in (place / "file" for place in PLACES):
        nearest = next((folder for folder in file.parents if folder in roots + hidden), None)
        is_readable = nearest is not None and nearest not in hidden
        assert any(map((top / file).is_relative_to, allowed)) == is_readable


def test_an_oddly_named_kernel_only_lacks_landlock(monkeypatch):
    monkeypatch.setattr("landlock.landlock_abi_version", lambda: int("105+"))
    monkeypatch.setattr(policy.users, "is_possible", lambda: False)
    assert policy.missing() == "this kernel does not offer Landlock"


@pytest.mark.parametrize(
    ("code", "limits", "reason"),
    [
        ("", Limits(idle_seconds=0.2), "waited for more than"),
        ("x = b'.' * (900 << 20)", Limits(memory_mb=64), "MB of memory"),
    ],
)
def test_as_on_a_mac_sleep_and_memory_are_bounded(monkeypatch, tmp_path, code, limits, reason):
    monkeypatch.setattr(psutil.Process, "status", lambda self: psutil.STATUS_RUNNING)
    monkeypatch.setattr(watchdog, "sys", type("Mac", (), {"platform": "darwin"}))
    with subprocess.Popen(
        [sys.executable, "-c", f"{code}\ninput()"], stdin=subprocess.PIPE
    ) as child:
        dog = watchdog.Watchdog(child.pid, tmp_path, limits)
        with pytest.raises(watchdog.OverLimit, match=reason):
            for _ in range(400):
                time.sleep(0.05)
                dog.check()
        child.kill()
