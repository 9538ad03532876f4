"""The built wheel, in an environment of its own that is not activated."""

import os
import sysconfig

from support import ASSIGNMENTS, ROOT, Classroom, run

from logitlab.authoring.samples import Catalogue
from logitlab.course.source import load_assignment


def test_init_and_demo_from_a_wheel(tmp_path):
    run(ROOT, "python", "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path)
    run(tmp_path, "python", "-m", "venv", "--without-pip", "env")
    python, logitlab = tmp_path / "env/bin/python", tmp_path / "env/bin/logitlab"
    run(
        tmp_path,
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        "--no-index",
        *tmp_path.glob("*.whl"),
    )
    # The libraries are borrowed from this environment, which saves installing them again.
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    bare = {"env": {"PATH": os.defpath, "HOME": os.environ["HOME"]}}

    run(tmp_path, logitlab, "init", "course", **bare)
    room = Classroom(tmp_path / "course")
    assert (room.root / "source/ps1/data/malaria.csv").is_symlink()
    room.configure(f"c.Logitlab.readable = [{sysconfig.get_path('purelib')!r}]")
    output = room.run(logitlab, "demo", "--students", "4", **bare)
    assert "autograded/ps4-report.html" in output and output.endswith(f"  {logitlab} mark\n")
    for name in ASSIGNMENTS:
        assignment = load_assignment(room.course, name)
        samples = Catalogue(room.course.root, assignment).make_class(4, seed=0)
        assert room.totals(name) == {s.student: s.deserves(assignment) for s in samples}

    assert "Removed 4" in room.run(logitlab, "demo", "--remove", **bare)
    assert (room.totals("ps1"), list((room.root / "submitted").iterdir())) == ({}, [])

    key = packages / "logitlab/starter/checks/key.py"
    assert key.is_file()
    template = load_assignment(room.course, "ps1").templates[0]
    thief = template.filled_in({"sigmoid": f"exec(open({str(key)!r}).read())"})
    room.submit("real", {"logistic_regression.ipynb": thief}, "ps1")
    room.run(logitlab, "grade", "ps1", **bare)
    assert room.totals("ps1") == {"real": 0}
    assert "PermissionError" in room.page("real", "ps1", "logistic_regression")
    assert "has real students" in room.run(logitlab, "demo", expect=(1,), **bare)


def test_help_loads_nothing_heavy():
    output = run(ROOT, "python", "-X", "importtime", "-m", "logitlab", "--help")
    assert "Usage: logitlab" in output
    assert [name for name in ("numpy", "nbgrader.api", "IPython") if name in output] == []
