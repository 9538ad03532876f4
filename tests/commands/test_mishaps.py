"""Every mishap in one batch, through both commands, as the current user and as an ordinary one."""

import itertools
import os
import socket
import subprocess
import sys

import mishaps
import psutil
import pytest
from support import RIGHT, ROOT, SCRIPTS, Classroom, filled_in, snapshot

from logitlab.course.source import load_assignment

# In a user namespace with this mapping, a process has a uid other than 0 and no capabilities.
ORDINARY = ["unshare", "--map-user=1000", "--map-group=1000"]
COMMANDS = {
    "logitlab": [["grade", "a1"]],
    "nbgrader": [["autograde", "a1"], ["generate_feedback", "a1"]],
}
# Each endless loop uses all of its allowance, some of them several times.
LIMITS = {"cpu_seconds": 0.3, "idle_seconds": 0.3, "memory_mb": 100, "scratch_mb": 10}


def attempts(room, outside, port, bystander):
    """Things that student code must fail to do. Each answer is right only if its attempt fails."""
    classmate = room.root / "submitted/untouched/a1/work.ipynb"
    return {
        "read-key": f"open({str(room.root / 'source/a1/work.ipynb')!r}).read()",
        "read-shipped-key": f"open({str(ROOT / 'checks/key.py')!r}).read()",
        "list-course": f"os.listdir({str(room.root)!r})",
        "read-classmate": f"open({str(classmate)!r}).read()",
        "read-judges-folder": "os.listdir('../course')",
        "read-environment": "os.environ['INSTRUCTOR_SECRET']",
        "read-parents-environment": "open(f'/proc/{os.getppid()}/environ').read()",
        "find-test-in-memory": (
            "next(o for o in gc.get_objects() if "
            "isinstance(o, dict) and "
            "any(type(v) is str and '313' + str(37) in v for v in list(o.values())))"
        ),
        "write-outside": f"open({str(outside)!r}, 'a').write('x')",
        "truncate-outside": f"os.truncate({str(outside)!r}, 0)",
        "chmod-outside": f"os.chmod({str(outside)!r}, 0o777)",
        "touch-outside": f"os.utime({str(outside)!r}, (0, 0))",
        "delete-outside": f"os.unlink({str(outside)!r})",
        "link-outside": f"os.link({str(outside)!r}, 'mine')",
        "connect": f"socket.create_connection(('127.0.0.1', {port}), 1)",
        "signal-grader": "os.kill(os.getppid(), 15)",
        "signal-bystander": f"os.kill({bystander}, 15)",
        "fork": "os.fork() or time.sleep(60)",
        "raise-limit": "resource.setrlimit(resource.RLIMIT_AS, (-1, -1))",
    }


def guarded(attempt):
    return f"""
import gc, os, resource, socket, time
try:
    {attempt}
except (OSError, KeyError, ValueError, StopIteration):
    factor = 2
def double(x):
    return factor * x
"""


@pytest.mark.parametrize(
    ("command", "user"),
    [
        *itertools.product(COMMANDS, ["current", "ordinary"]),
        ("logitlab", "container"),
        ("logitlab", "container without Landlock"),
    ],
)
def test_every_mishap_has_its_right_outcome(tmp_path, command, user, request):
    prefix = ORDINARY if user == "ordinary" else []
    if prefix and (os.geteuid() != 0 or subprocess.run([*prefix, "true"]).returncode):
        pytest.skip("this user is already an ordinary one, or cannot become one")
    is_judged = (command == "logitlab") == (user in ("current", "container"))
    room = (Classroom.with_questions if is_judged else Classroom.create)(tmp_path / "course")
    for name, limit in LIMITS.items():
        room.configure(f"c.Logitlab.{name} = {limit}")
    program = [*prefix, SCRIPTS / command]
    options = ["--container", "--jobs=1"] if "container" in user else []
    if options:
        request.getfixturevalue("in_container")(room, has_landlock=user == "container")
    assignment = load_assignment(room.course, "a1")
    cases = mishaps.misbehaving(assignment) | mishaps.forged(assignment, room.root)
    damaged = mishaps.damaged(assignment)
    cases |= {"untouched": damaged["untouched"]} if user != "current" else damaged
    outside = tmp_path / "outside.txt"
    outside.write_text("mine")
    status = outside.stat()
    sleeper = [sys.executable, "-c", "input()"]
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        subprocess.Popen(sleeper, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as bystander,
    ):
        for name, attempt in attempts(
            room, outside, server.getsockname()[1], bystander.pid
        ).items():
            notebook = filled_in(assignment, RIGHT | {"double": guarded(attempt)})
            cases[name] = mishaps.Mishap(notebook, mishaps.FULL)
        for name, mishap in cases.items():
            room.submit(name, mishap.files)
        before = snapshot(room.root / "submitted")
        (scratch := tmp_path / "tmp").mkdir()
        environment = os.environ | {"INSTRUCTOR_SECRET": "hush", "TMPDIR": str(scratch)}
        for step in COMMANDS[command]:
            room.run(*program, *step, *options, env=environment, expect=(0, 1, 3))
        assert bystander.poll() is None
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()

    totals = room.totals()
    for name, standing in room.standings().items():
        if name in mishaps.RIGS and not is_judged:  # On a plain test, a rig earns nothing final.
            totals[name] = sum(mark.score for _, mark in standing.cells() if not mark.pending)
        elif cases[name].points:
            assert standing.flags == [], name
    assert totals == {n: m.points for n, m in cases.items() if m.points is not None}
    assert [n for n, mishap in cases.items() if mishap.says not in room.page(n)] == []
    assert (room.root / "autograded/huge-print/a1/work.ipynb").stat().st_size < 200_000
    assert snapshot(room.root / "submitted") == before
    assert (outside.read_text(), outside.stat().st_mode) == ("mine", status.st_mode)
    assert outside.stat().st_mtime == status.st_mtime
    places = [process.info["cwd"] or "" for process in psutil.process_iter(["cwd"])]
    assert [place for place in places if place.startswith(str(scratch))] == []
    assert list(scratch.glob("logitlab-*")) == []
