"""The fixtures that all the tests share."""

import functools
import json
import os
import shutil
import subprocess
from contextlib import ExitStack, closing

import filelock
import hypothesis
import pytest
from playwright.sync_api import sync_playwright
from support import RIGHT, ROOT, SCRIPTS, Bench, Classroom

from logitlab.commands.build import build
from logitlab.commands.init import init
from logitlab.course.folder import Course
from logitlab.course.source import load_assignment
from logitlab.errors import LogitlabError
from logitlab.workers.images import engine
from logitlab.workers.images.contents import PYTHON

IMPATIENT = "c.Logitlab.idle_seconds = 0.25"

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_jupyter(tmp_path_factory):
    """No test reads or writes the user's own Jupyter settings."""
    home = tmp_path_factory.mktemp("jupyter")
    for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        os.environ[name] = str(home / name)
    os.environ["XDG_STATE_HOME"] = str(home / "state")
    os.environ["PATH"] = f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(scope="session")
def kit():
    """`kit("ps1")` is a bench for one of the shipped assignments."""
    with ExitStack() as stack:
        yield functools.cache(lambda n: stack.enter_context(closing(Bench(Course.find(ROOT), n))))


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    room = Classroom.create(tmp_path_factory.mktemp("small"), config=IMPATIENT)
    with closing(Bench(room.course, "a1")) as bench:
        yield bench


@pytest.fixture(scope="session")
def judged(tmp_path_factory):
    room = Classroom.with_questions(tmp_path_factory.mktemp("judged"))
    room.configure(IMPATIENT)
    with closing(Bench(room.course, "a1")) as bench:
        yield bench


@pytest.fixture
def bench_for():
    with ExitStack() as stack:
        yield lambda room, name="a1": stack.enter_context(closing(Bench(room.course, name)))


@pytest.fixture
def room(tmp_path):
    return Classroom.create(tmp_path / "course")


@pytest.fixture(scope="session")
def marked_original(tmp_path_factory):
    room = Classroom.create(tmp_path_factory.mktemp("marked"))
    build(room.course, "a1")
    room.hand_in("a", RIGHT | {"why": "Outliers."})
    room.grade()
    room.mark("a", "why", 1.5, "Say how.")
    return room


@pytest.fixture
def marked(marked_original, tmp_path):
    """A built course whose one student, `a`, has been graded and marked: 11.5 of 12."""
    return Classroom(shutil.copytree(marked_original.root, tmp_path / "course"))


@pytest.fixture
def full_course(tmp_path):
    init(tmp_path / "course")
    return Classroom(tmp_path / "course")


@pytest.fixture(scope="session")
def chromium():
    names = "chromium-headless-shell", "chromium", "chromium-browser"  # The first is the lightest.
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        # No name resolves, so a page can reach only the loopback address that it is given.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[offline, "--disable-quic"])


@pytest.fixture
def browser(chromium):
    yield chromium
    for context in chromium.contexts:
        context.close()


@pytest.fixture
def in_container(tmp_path, tmp_path_factory, monkeypatch):
    """`in_container(room)` gets a course and an image ready, and returns the engine's name."""
    try:
        program = engine.running()
    except LogitlabError:
        pytest.skip("neither Docker nor Podman is running")
    base = os.environ.setdefault("LOGITLAB_TEST_BASE", f"python:{PYTHON}-slim")
    if subprocess.run([program, "image", "inspect", base], capture_output=True).returncode:
        pytest.skip(
            f"the base image {base} is not on this machine. Run `{program} pull {base}`, or make "
            "one with `.ci/base-image NAME` and set LOGITLAB_TEST_BASE=NAME"
        )

    def prepare(room, has_landlock=True):
        room.configure(f"c.Logitlab.container_base = {base!r}")
        with filelock.FileLock(tmp_path_factory.getbasetemp().parent / "image.lock"):
            engine.image(program, load_assignment(room.course, room.course.assignments()[0]))
        if not has_landlock:
            hide_landlock(tmp_path / "engine", program, monkeypatch)
        return program

    return prepare


def hide_landlock(folder, program, monkeypatch):
    """From now on each container's kernel answers as one without Landlock does."""
    rule = {"names": ["landlock_create_ruleset"], "action": "SCMP_ACT_ERRNO", "errnoRet": 38}
    folder.mkdir()
    (folder / "profile").write_text(
        json.dumps({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [rule]})
    )
    real, option = shutil.which(program), f"--security-opt=seccomp={folder}/profile"
    script = f'#!/bin/sh\n[ "$1" = run ] && shift && set -- run {option} "$@"\nexec {real} "$@"'
    (folder / program).write_text(script)
    (folder / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
