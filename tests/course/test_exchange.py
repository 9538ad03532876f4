"""nbgrader's exchange between two Unix users, with the student's Assignment List in a browser."""

import os
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path

import nbformat
import pytest
from support import RIGHT, free_port, is_listening, run, serving, wait_until

from logitlab.commands.build import build

pytestmark = pytest.mark.skipif(os.getuid() != 0, reason="only root can act as a second user")
STUDENT = "daemon"


@pytest.fixture
def shared():
    with tempfile.TemporaryDirectory() as folder:
        for name, mode in (("", 0o755), ("exchange", 0o777), ("home", 0o700)):
            Path(folder, name).mkdir(exist_ok=True)
            Path(folder, name).chmod(mode)
        shutil.chown(Path(folder, "home"), STUDENT)
        yield Path(folder)


def python_for_anyone(folder):
    """This environment, with a copy of its interpreter, which may lie in a private folder."""
    stdlib, base = Path(sysconfig.get_path("stdlib")), folder / "base"
    unwanted = shutil.ignore_patterns("site-packages", "test", "config-*", "*.opt-?.pyc")
    shutil.copytree(stdlib, base / "lib" / stdlib.name, ignore=unwanted)
    for library in Path(sys.base_prefix, "lib").glob("libpython*.so*"):
        shutil.copy(library, base / "lib")
    (folder / "bin").mkdir()
    shutil.copy(sys.executable, folder / "bin/python")
    (folder / "pyvenv.cfg").write_text(f"home = {base}/bin")
    for name in ("lib", "etc", "share"):
        (folder / name).symlink_to(Path(sys.prefix, name))
    return folder / "bin/python", {"LD_LIBRARY_PATH": str(base / "lib")}


def test_a_renamed_notebook_a_stray_one_and_a_resubmission_get_their_feedback(
    room, shared, browser
):
    home = shared / "home"
    settings = f"c.Exchange.root = '{shared}/exchange'\nc.Exchange.timezone = 'America/Chicago'"
    room.configure(settings)
    (home / "nbgrader_config.py").write_text(
        f"{settings}\nc.CourseDirectory.course_id = 'logitlab'"
    )
    python, environment = python_for_anyone(shared / "env")
    environment["HOME"] = str(home)
    student = {"user": STUDENT, "group": STUDENT, "extra_groups": [], "env": environment}
    build(room.course, "a1")
    room.run("nbgrader", "release_assignment", "a1")
    run(home, python, "-m", "nbgrader", "fetch_assignment", "a1", **student)
    notebook = nbformat.read(home / "a1/work.ipynb", 4)
    (home / "a1/work.ipynb").unlink()
    for answer in RIGHT:
        next(cell for cell in notebook.cells if cell.id == answer).source = RIGHT[answer]
        nbformat.write(notebook, home / "a1/My work.ipynb")
        if answer == "mean":
            nbformat.write(nbformat.v4.new_notebook(), home / "a1/Untitled.ipynb")
        run(home, python, "-m", "nbgrader", "submit", "a1", **student)
        room.run("nbgrader", "collect", "a1")
        room.grade()
        room.run("nbgrader", "release_feedback", "a1")
    assert room.exported()[STUDENT]["score"] == "10"

    port, log = free_port(), shared / "lab.log"
    lab = python, "-m", "jupyterlab", "--no-browser", "--ip=127.0.0.1", f"--port={port}"
    options = "--IdentityProvider.token=test", "--expose-app-in-browser"
    options += "--LabApp.news_url=None", "--LabApp.extension_manager=readonly"
    with serving(home, *lab, *options, log=log, **student):
        wait_until(lambda: is_listening(port))
        page = browser.new_page()
        page.set_default_timeout(60_000)
        page.goto(f"http://127.0.0.1:{port}/lab?token=test")
        page.get_by_role("menuitem", name="Nbgrader").click()
        page.get_by_role("menuitem", name="Assignment List").click()
        page.get_by_role("button", name="Fetch Feedback").click()
        page.get_by_text("(view feedback)").nth(1).wait_for()
    pages = sorted(home.glob("a1/feedback/*/*.html"))
    shown = [(path.stem, path.read_text().split('class="score">')[1][:2]) for path in pages]
    assert shown == [("My work", "4 "), ("My work", "10"), ("Untitled", "10")]
