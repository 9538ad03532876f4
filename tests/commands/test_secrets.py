"""A marker text in every secret place, and a search for it in all that students receive."""

import base64
import contextlib
import io
import re
import zipfile

import nbformat
import pytest
from downloads import canvas, moodle
from support import QUESTIONS, RIGHT, Classroom, cell, hidden, small_notebook

from logitlab.commands.build import build
from logitlab.commands.export import export, export_early
from logitlab.commands.import_ import import_download
from logitlab.commands.solutions import export_solutions
from logitlab.errors import LogitlabError

PICTURE = base64.b64encode(b"\x89PNG\r\n\x1a\n PLANTED_picture").decode()
SCHEME = "=== BEGIN MARK SCHEME ===\nPLANTED_scheme\n=== END MARK SCHEME ==="


def planted(root):
    cells = small_notebook()
    cells[2].source = cells[2].source.replace("the secret solution", "PLANTED_solution")
    cells[2].outputs = [nbformat.v4.new_output("stream", text="PLANTED_output")]
    cells[
        6
    ].source = f"PLANTED_model ![](attachment:a.png)\n\n{SCHEME}\n\nRubric:\n- 2: PLANTED_item"
    cells[6].attachments = {"a.png": {"image/png": PICTURE}}
    call = "marker('a1', globals()).agrees_with_key('double')"
    cells[7].source = hidden(f"from logitlab.questions import marker\n{call}  # PLANTED_judged")
    cells[8].source = hidden("print('PLANTED_printed')\nassert mean(['PLANTED_plain']) is None")
    cells[8].metadata.tags = ["raises-exception"]
    task = cell(f"Say more.\n\n{SCHEME}", "task", kind="markdown")
    task.metadata.nbgrader |= {"task": True, "points": 1}
    cells += [
        task,
        cell(f"x = 1\n{hidden('print(chr(80) + str(x), 0)  # PLANTED_locked')}", "locked"),
    ]
    room = Classroom.create(root, cells, "c.ClearHiddenTests.enforce_metadata = False")
    room.configure("c.Logitlab.hand_out = {'a1': ['notes.txt']}")
    (root / "source/a1/notes.txt").write_text("For students.")
    (root / "checks").mkdir()
    checks = QUESTIONS.replace("31337", "'PLANTED_case'").replace("2 * x", "2 * x  # PLANTED_key")
    (root / "checks/a1.py").write_text(checks)
    return room


def markers(content):
    """Those in a file, in the zips within it, and in whatever it holds as base64."""
    found = {name.decode() for name in re.findall(rb"PLANTED_([a-z]+)", content)}
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        return found.union(*(markers(archive.read(name)) for name in archive.namelist()))
    for text in re.findall(rb"[A-Za-z0-9+/]{30,}={0,2}", content):
        with contextlib.suppress(ValueError):
            found |= markers(base64.b64decode(text))
    return found | markers(re.sub(rb"<[^>]*>", b"", content)) if b"<span" in content else found


def received(room, *patterns):
    paths = [path for pattern in patterns for path in room.root.glob(pattern) if path.is_file()]
    assert paths
    return set().union(*(markers(path.read_bytes()) for path in paths))


def test_no_route_to_a_student_carries_a_secret(tmp_path):
    room = planted(tmp_path / "course")
    (tmp_path / "exchange").mkdir()
    room.configure(f"c.Exchange.root = {str(tmp_path / 'exchange')!r}")
    build(room.course, "a1")
    for download, login in ((canvas, "one"), (moodle, "two")):
        import_download(room.course, "a1", *download(room, [(login, login, "S", "written", 0)]))
    spy = "def {}(x):\n    print(x)\n    raise ValueError(x)"
    room.hand_in("spy", {name: spy.format(name) for name in RIGHT})
    room.grade()
    export_early(room.course, "a1", None)
    for student in ("one", "two", "spy"):
        room.mark(student, "why", 1)
        room.mark(student, "task", 1)
    assert export(room.course, "a1", None, None, None).sent == 3
    routes = "release/**/*", "handouts/**/*", "feedback/**/*", "exports/*.zip"
    assert received(room, *routes) == set()
    assert received(room, "source/a1/*") >= {"picture", "output", "scheme", "locked", "item"}

    export_solutions(room.course, "a1", None)
    assert received(room, "exports/a1-solutions.html") == {"solution", "model", "picture"}
    with pytest.raises(LogitlabError, match="Students get what is in handouts/"):
        export_solutions(room.course, "a1", room.root / "handouts/a1")
