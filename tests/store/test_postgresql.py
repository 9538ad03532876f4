import glob
import os
import shutil
import sqlite3
import subprocess
import tempfile

import pytest
from support import RIGHT, small_notebook

from logitlab.commands.build import build
from logitlab.commands.extend import extend


@pytest.fixture
def postgresql():
    """The address of a new server, which listens only on a socket in its own folder."""
    found = [shutil.which("initdb"), *sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))]
    if not (programs := os.path.dirname(next(filter(None, found), ""))):
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # It will not run as root.
    with tempfile.TemporaryDirectory() as home:
        if user:
            shutil.chown(home, user)

        def run(program, *words):
            command = [f"{programs}/{program}", "-D", f"{home}/data", *words]
            subprocess.run(command, user=user, cwd=home, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--auth=trust", "--username=teacher", "--encoding=UTF8")
        run("pg_ctl", "start", "-l", "log", "-o", f"-k {home} -c listen_addresses= -c fsync=off")
        try:
            yield f"postgresql+psycopg://teacher@/postgres?host={home}"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def test_a_week_on_postgresql(room, postgresql):
    room.configure(f"c.CourseDirectory.db_url = {postgresql!r}")
    room.configure('c.Logitlab.due = {"a1": "2027-03-01 12:00 UTC"}')
    room.configure("c.Logitlab.late_percent_per_day = 10")
    late = {"timestamp.txt": b"2027-03-03 09:00:00 UTC"}
    extend(room.course, "a1", "a", "1 day")
    room.hand_in("a", RIGHT | {"why": "Outliers."}, **late)
    room.submit("b", {"bad\udcff.ipynb": b"\0"})
    room.grade()
    room.mark("a", "why", 2, "Good.")
    cells = small_notebook()[:-1]
    cells[6].metadata.nbgrader.grade_id = "reason"
    room.write_source(cells)
    build(room.course, "a1")
    for text in ("Hm.", "Outliers."):
        room.hand_in("a", RIGHT | {"reason": text}, **late)
        room.grade()
    assert [row["score"] for row in room.exported().values()] == ["5.4", ""]
    assert "Good." in room.page("a")

    assert not (room.root / "gradebook.db").exists()
    (backup,) = room.root.glob(".logitlab/backups/*before-building.db")
    assert ("Good.",) in sqlite3.connect(backup).execute("select manual_comment from comment")
    with room.api() as book:  # Our tables must not stand in the way of nbgrader's own deletions.
        book.remove_assignment("a1")
        book.remove_student("a")
    assert room.facts()["logitlab_answer"] == []
