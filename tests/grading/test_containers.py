"""Workers in containers, and the Gradescope zip, with a real engine."""

import json
import os
import pickle
import platform
import subprocess
import sys
import zipfile

import pytest
from downloads import zipped
from support import RIGHT, cell, filled_in, serving, small_notebook, wait_until

from logitlab.authoring.samples import Catalogue
from logitlab.commands.build import build
from logitlab.commands.explain import explain
from logitlab.course.source import load_assignment
from logitlab.errors import LogitlabError
from logitlab.gradescope.bundle import write_autograder
from logitlab.gradescope.program import results_for
from logitlab.sandbox import policy
from logitlab.workers.images import contents, engine

NOTEBOOK = "logistic_regression.ipynb"
CHEAT = """import pathlib, pickle
def sigmoid(z):
    return 0 * z
for attempt in (
    lambda: open("/autograder/source/assignment.pickle", "rb").read(),
    lambda: open("/autograder/submission_metadata.json").read(),
    lambda: open("/autograder/results/results.json", "w").write('{"score": 100}'),
    lambda: next(pathlib.Path("/tmp").glob("logitlab-*/course/checks/key.py")).read_text(),
    lambda: open("/tmp/note", "w"),
):
    try:
        attempt()
        sigmoid = lambda z: 1 / (1 + np.exp(-z))
    except (OSError, StopIteration):
        pass
"""


def containers(program, room):
    """Those that grade this course, which alone has its folder `marker` mounted."""
    listing = [program, "ps", "--all", "--no-trunc", "--format", "{{.Names}} {{.Mounts}}"]
    lines = subprocess.run(listing, capture_output=True, text=True).stdout.splitlines()
    return [line.split()[0] for line in lines if str(room.root.parent) in line]


def test_the_sample_class_gets_the_native_scores(full_course, in_container, monkeypatch):
    room = full_course
    in_container(room, has_landlock=False)
    assignment = load_assignment(room.course, "ps1")
    samples = list(Catalogue(room.root, assignment).make_class(12, seed=0))
    for sample in samples:
        room.submit(sample.student, sample.files, "ps1")
    room.run("logitlab", "grade", "ps1", "--container", expect=(0, 3))
    assert room.totals("ps1") == {s.student: s.deserves(assignment) for s in samples}

    monkeypatch.setattr(policy, "missing", lambda: "this is a Mac")  # So it is chosen unasked.
    wrong = next(s for s in samples if s.deserves(assignment) < 82)
    assert explain(room.course, "ps1", wrong.student, None)[0].details


def test_a_killed_container_loses_nothing_and_none_outlives_its_command(room, in_container):
    program = in_container(room)
    (marker := room.root.with_name("marker")).mkdir()
    room.configure(f"c.Logitlab.readable = [{str(marker)!r}]\nc.Logitlab.container = True")
    slow = RIGHT | {"double": f"import time\ntime.sleep(0.3)\n{RIGHT['double']}"}
    for number in range(14):
        room.hand_in(f"s{number}", slow)
    log = room.root.with_name("log")
    with serving(room.root, "logitlab", "grade", "a1", "--jobs", 1, log=log) as command:
        wait_until(lambda: list(room.root.glob("feedback/*/a1")), seconds=400)
        command.kill()
    wait_until(lambda: not containers(program, room), seconds=20)
    done = len(list(room.root.glob("feedback/*/a1")))
    with serving(room.root, "nbgrader", "autograde", "a1", log=log) as command:
        wait_until(lambda: len(list(room.root.glob("feedback/*/a1"))) > done)
        subprocess.run([program, "kill", containers(program, room)[0]], check=True)
        assert command.wait() == 0
    assert list(room.totals().values()) == [10] * 14
    assert containers(program, room) == []


def test_the_gradescope_zip_grades_as_here(full_course, in_container, kit, tmp_path):
    program = in_container(full_course, has_landlock=False)
    full_course.run("logitlab", "build", "ps1", "--gradescope")
    zipfile.ZipFile(full_course.root / "exports/ps1-gradescope.zip").extractall(tmp_path / "source")
    bench = kit("ps1")
    key = bench.template.key
    halved = key | {"cost": key["cost"].replace("return -", "return -0.5 * ")}
    uploads = {
        name: json.dumps(filled_in(bench.assignment, answers))
        for name, answers in (
            ("right", key),
            ("wrong", halved),
            ("cheat", key | {"sigmoid": CHEAT}),
        )
    }
    uploads["damaged"] = uploads["right"][:900]
    for name, content in uploads.items():
        (tmp_path / "uploads" / name).mkdir(parents=True)
        (tmp_path / "uploads" / name / f"My {NOTEBOOK}").write_text(content)
    (tmp_path / "steps.sh").write_text("""set -e
        mkdir /autograder && cd /autograder && cp -r /given/source . && cp source/run_autograder .
        rm -r /opt/files /opt/logitlab/lib/python*/site-packages/logitlab ~/.cache/logitlab
        echo '{}' > submission_metadata.json && bash source/setup.sh
        for upload in /given/uploads/*; do
            rm -rf submission && cp -r $upload submission && bash run_autograder
            cp results/results.json $upload.json
        done""")
    command = [program, "run", "--rm", "--network=host", "--memory=768m", *engine.ULIMITS]
    # The first half of `setup.sh` built this image from a bare one. The steps undo its second half.
    first_half = contents.script("libraries", "/autograder/source")
    assert (tmp_path / "source/setup.sh").read_bytes().startswith(first_half)
    image = engine.image(program, load_assignment(full_course.course, "ps1"))
    command += [f"--volume={tmp_path}:/given", image, "bash"]
    ran = subprocess.run([*command, "/given/steps.sh"], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr

    results = {n: json.loads((tmp_path / f"uploads/{n}.json").read_text()) for n in uploads}
    scores = {name: result["score"] for name, result in results.items()}
    assert scores == {"right": 82, "wrong": 77.8, "cheat": 72, "damaged": 0}, ran.stdout
    assert (
        "NOT GRADED" in results["damaged"]["output"] and "cut off" in results["damaged"]["output"]
    )
    tests = {test["name"]: test for test in results["wrong"]["tests"]}
    assert tests["cost"]["visibility"] == "after_due_date"
    assert "exactly half" in tests["cost"]["output"] and "expected:" in tests["cost"]["output"]
    at_once = {name: test for name, test in tests.items() if "visibility" not in test}
    assert [n for n, test in at_once.items() if test["status"] == "failed"] == [
        "Visible check: cost",
        "Visible check: cost_reg",
    ]
    assert "was graded as" in at_once[f"Repairs to {NOTEBOOK}"]["output"]
    assert "Lower the threshold" in repr(at_once) and "'score'" not in repr(at_once)


def test_the_images_python_is_new_enough_for_the_libraries(small, tmp_path, monkeypatch):
    (info := tmp_path / "picky-1.dist-info").mkdir()
    here = platform.python_version()
    (info / "METADATA").write_text(f"Name: picky\nVersion: 1\nRequires-Python: >={here}")
    (info := tmp_path / "sloppy-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: sloppy\nVersion: 1\nRequires-Python: >=3.6.*")
    monkeypatch.syspath_prepend(tmp_path)
    files = contents.installation(small.assignment)
    assert b"picky==1" in files["constraints.txt"]
    assert files["python.txt"].decode() == f">={here},<3.{sys.version_info.minor + 1}"


def test_an_image_holds_the_programs_that_are_started_in_it(small):
    files = contents.installation(small.assignment)
    assert {"logitlab/workers/container_main.py", "logitlab/gradescope/program.py"} <= files.keys()


def test_assignments_that_need_no_other_library_share_an_image(kit, small):
    assert contents.installation(kit("ps1").assignment) == contents.installation(small.assignment)


@pytest.mark.parametrize(
    ("script", "advice"),
    [(None, "Install Docker or Podman"), ("echo No daemon >&2; exit 1", "start Docker Desktop")],
)
def test_with_no_engine_the_message_says_what_to_do(marked, tmp_path, script, advice):
    if script:
        (tmp_path / "docker").write_text(f"#!/bin/sh\n{script}")
        (tmp_path / "docker").chmod(0o755)
    command = "logitlab", "grade", "a1", "--force", "--container"
    assert advice in marked.run(*command, env=os.environ | {"PATH": str(tmp_path)}, expect=(1,))


def test_on_gradescope_what_a_student_can_fix_shows_at_once(room, tmp_path):
    room.write_source(small_notebook()[:4], name="second")
    assignment = load_assignment(room.course, "a1")
    work = next(template for template in assignment.templates if template.name == "work")
    notebook = work.filled_in(RIGHT | {"mean": "def mean(values):\n    return 0"})
    notebook["cells"].insert(5, cell("def double(x):\n    return x"))
    (folder := tmp_path / "upload").mkdir()
    (folder / "all.zip").write_bytes(zipped({"a1/work.ipynb": json.dumps(notebook)}))
    tests = {test["name"]: test for test in results_for(assignment, folder, "hidden")["tests"]}
    assert tests["Missing: second.ipynb"]["status"] == "failed"
    assert "more than once" in tests["To fix in work.ipynb"]["output"]
    assert tests["double (needs a marker)"]["score"] == 0
    assert tests["mean"]["output"] == "The test `mean-hidden` failed."


def test_no_autograder_is_written_that_the_key_would_fail(room):
    room.configure("c.Logitlab.gradescope_memory_mb = 64")
    cells = small_notebook()
    cells[-1].source = "room = np.ones(20_000_000)"
    room.write_source(cells)
    with pytest.raises(LogitlabError, match="gradescope_memory_mb"):
        write_autograder(room.course, build(room.course, "a1"))


def test_on_gradescope_a_syntax_error_shows_at_once(room, tmp_path):
    assignment = load_assignment(room.course, "a1")
    notebook = filled_in(assignment, RIGHT | {"mean": "def mean(values):\n    return sum(values"})
    (folder := tmp_path / "upload").mkdir()
    (folder / "work.ipynb").write_text(json.dumps(notebook))
    tests = results_for(assignment, folder, "hidden")["tests"]
    (shown,) = (t for t in tests if "visibility" not in t and t["status"] == "failed")
    assert shown["name"] == "Error in your cell: mean"
    assert "line 2: return sum(values" in shown["output"] and "SyntaxError" in shown["output"]


def test_the_time_on_gradescope_can_be_raised(room):
    room.configure("c.Logitlab.gradescope_seconds = 400")
    packed = zipfile.ZipFile(write_autograder(room.course, build(room.course, "a1")))
    assert pickle.loads(packed.read("assignment.pickle"))[0].limits.total_seconds == 400
    assert b" 1120 " in packed.read("run_autograder")
