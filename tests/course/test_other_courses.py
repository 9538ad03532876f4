"""Assignments that were written for stock nbgrader."""

import json
import os
import shutil
from pathlib import Path

import nbformat
import nbgrader
import pytest
from support import RIGHT, Classroom, cell, hidden, scores, small_notebook, solution, total

from logitlab.commands.build import build
from logitlab.commands.grade import grade
from logitlab.course.source import load_assignment
from logitlab.errors import LogitlabError

LISTED = os.environ.get("LOGITLAB_PLAIN_TESTS")
EXAMPLES = json.loads(Path(LISTED).read_text()) if LISTED else []
CONFIG = "from logitlab.course import plugins\nplugins.configure(get_config())"


def secret(code):
    return code if "SOLUTION" in code else f"### BEGIN SOLUTION\n{code}\n### END SOLUTION"


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example["kind"])
def test_a_listed_example(tmp_path, bench_for, example):
    cells = [cell(example["given"], None if example.get("given_is_plain") else "given")]
    cells += [cell(example["earlier_test"], "earlier", "test")] if "earlier_test" in example else []
    cells += [cell(secret(example["answer"]), "answer", "answer")]
    cells += [cell(example["test"], "test", "test", 1)]
    room = Classroom.create(tmp_path, cells, "c.Logitlab.cpu_seconds = 10")
    for name, text in example.get("files", {}).items():
        (room.root / "source/a1" / name).write_text(text)
    if "files" in example:
        room.configure("c.Logitlab.hand_out = {'a1': ['*']}")
        with pytest.raises(LogitlabError, match="would be released with"):
            build(room.course, "a1")
        return
    is_lax = example["kind"] == "build-blank-earns-points"
    if example.get("stage") == "build":
        assert ["earns 1 points" in w for w in build(room.course, "a1").warnings] == [True] * is_lax
    bench = bench_for(room)
    for which, points in (("answer", 1), ("other_right_answer", 1), ("wrong_answer", int(is_lax))):
        if which in example:
            outcome = bench.answer({"answer": example[which]})
            assert (total(outcome), outcome.notebooks[0].remarks.doubts) == (points, {}), which


def test_nbgraders_user_guide_grades_unchanged(tmp_path):
    guide = Path(nbgrader.__file__).parent / "docs/source/user_guide"
    room = Classroom(shutil.copytree(guide, tmp_path / "guide"))
    room.configure(CONFIG)
    grade(room.course, "ps1", jobs=1)
    assert room.totals("ps1") == {"bitdiddle": 1.5, "hacker": 3.0}
    assert [standing.flags for standing in room.standings("ps1").values()] == [[], []]


def test_what_a_teacher_may_have_meant_is_a_warning(room):
    extra = [
        cell("assert double(2) == 5", "worthless", "test"),
        cell(hidden("assert callable(double)"), "lax", "test", 1),
        cell("open('gone.csv')", "broken"),
        cell("def example(values):\n    return np.sum(values) / len(values)", "example"),
    ]
    room.write_source([*small_notebook(), *extra])
    output = room.run("logitlab", "build", "a1")
    for warning in (
        "`worthless` fails",
        "`lax`: the unanswered",
        "`broken` needs a file",
        "of `mean`",
    ):
        assert warning in output
    room.hand_in("a", RIGHT)
    assert room.grade().standings["a"].score == 11


def test_an_assignment_and_its_copy_both_work(room):
    shutil.copytree(room.root / "source/a1", room.root / "source/resit")
    key = load_assignment(room.course, "a1").key
    for name in ("a1", "resit"):
        room.submit("a", key, name)
        assert grade(room.course, name, jobs=1).standings["a"].score == 10


@pytest.mark.parametrize(
    "code",
    [
        "import subprocess\nsize = len(subprocess.check_output(['true'])) + 3",
        "import multiprocessing\nsize = sum(multiprocessing.Pool(1).map(abs, [1, 2]))",
        "import socket\nsize = 3 * bool(socket.socket())",
        "lines = !echo 3\nsize = int(lines[0])",
    ],
    ids=["program", "processes", "socket", "shell"],
)
def test_what_the_sandbox_forbids_is_said_with_its_cell(room, bench_for, code):
    test = cell("assert size == 3", "size-test", "test", 1)
    room.write_source([cell(secret(code), "size", "answer"), test])
    with pytest.raises(LogitlabError, match=r"cell `size` needs the network.*sandbox") as refusal:
        build(room.course, "a1")
    assert "Fix" not in str(refusal.value)
    doubts = bench_for(room).answer({"size": f"{code}\n# Mine."}).notebooks[0].remarks.doubts
    assert "`size` tried to use the network, another program" in doubts["size-test"]


def test_a_constant_message_is_shown_and_nothing_else_from_a_hidden_test(room):
    tests = [
        "assert f(0.123456) < 1, 'Give a fraction'",
        "assert f(0.654321) < 1, f'{f(0.654321)}'",
    ]
    cells = [cell(solution("f(x)", "return x"), "f", "answer")]
    cells += [cell(hidden(code), f"t{number}", "test", 1) for number, code in enumerate(tests)]
    cells += [cell("print('seen:', globals().get('seen'))", "after")]
    room.write_source(cells)
    spy = "seen = []\ndef f(x):\n    seen.append(x)\n    print(x)\n    return x + 100"
    notebook = load_assignment(room.course, "a1").templates[0].filled_in({"f": spy})
    mine = {"output_type": "stream", "name": "stdout", "text": ["as I ", "ran it"]}
    notebook["cells"][-1]["outputs"] = [mine]
    room.submit("handed-in", notebook)
    notebook["cells"].append(cell("raise ValueError(f'so far {seen}')"))
    room.submit("failing", notebook)
    room.grade()
    for student, shown in (("handed-in", "as I ran it"), ("failing", "so far []")):
        page = room.page(student)
        assert "Give a fraction" in page and shown in page
        assert "123456" not in page and "654321" not in page
        assert "[0.123456" in (room.root / f"autograded/{student}/a1/work.ipynb").read_text()


def test_a_later_notebook_finds_what_an_earlier_one_wrote(room, bench_for):
    writes = cell(secret("open('size.txt', 'w').write('3')"), "write", "answer")
    reads = "assert open('size.txt').read() == '3' and 'write' in open('first.ipynb').read()"
    (room.root / "source/a1/work.ipynb").unlink()
    room.write_source([writes], name="first")
    room.write_source([cell(reads, "read", "test", 1)], name="second")
    bench = bench_for(room)
    assert total(bench.grade(bench.assignment.key)) == 1
    assert total(bench.grade(bench.assignment.release)) == 0


def test_a_notebook_in_format_3_is_graded(small):
    notebook = nbformat.from_dict(small.template.filled_in(RIGHT))
    old = nbformat.writes(nbformat.convert(nbformat.reads(json.dumps(notebook), 4), 3))
    assert scores(small.grade({"work.ipynb": old.encode()}))["mean-hidden"] == 6


@pytest.mark.parametrize(("source_minor", "header_minor"), [(2, 5), (5, 2)])
def test_a_header_of_another_format_gives_a_valid_release(room, source_minor, header_minor):
    header = nbformat.v4.new_notebook(cells=[cell("Read me.", kind="markdown")])
    path = room.root / "source/a1/work.ipynb"
    for place, notebook, minor in (
        (path, nbformat.read(path, 4), source_minor),
        (room.root / "header.ipynb", header, header_minor),
    ):
        for each in notebook.cells if minor < 5 else ():
            del each["id"]
        place.write_text(json.dumps({**notebook, "nbformat_minor": minor}))
    room.configure("c.IncludeHeaderFooter.header = 'header.ipynb'")
    first, second = (load_assignment(room.course, "a1").release for _ in range(2))
    assert first == second
    assert list(nbformat.validator.iter_validate(json.loads(first["work.ipynb"]))) == []


def test_a_notebook_with_nothing_to_grade_is_released(room):
    room.write_source([cell("x = 1"), cell("Read this.", kind="markdown")])
    assert build(room.course, "a1").warnings == []


def test_nbgraders_own_timeout_is_the_default_limit(room):
    (room.root / "nbgrader_config.py").write_text(f"get_config().Execute.timeout = 120\n{CONFIG}")
    assert (room.course.limits().cpu_seconds, room.course.limits().idle_seconds) == (120, 120)


def test_a_picture_in_a_model_answer_is_not_released(room):
    cells = small_notebook()
    for index, name in ((5, "task.png"), (6, "answer.png")):
        cells[index].source += f"\n![](attachment:{name})"
        cells[index].attachments = {name: {"image/png": name.upper()}}
    room.write_source(cells)
    released = build(room.course, "a1").files["work.ipynb"]
    assert b"TASK.PNG" in released and b"ANSWER.PNG" not in released


def test_a_path_that_one_notebook_writes_is_only_text_to_the_next(tmp_path, bench_for):
    room = Classroom.with_questions(tmp_path)
    (room.root / "source/a1/work.ipynb").unlink()
    path = "../course/checks/a1.py"
    room.write_source([cell(f"open('note.txt', 'w').write({path!r})", "write")], name="first")
    reads = cell(f"assert open('note.txt').read() == {path!r}", "read", "test", 1)
    room.write_source([reads], name="second")
    bench = bench_for(room)
    assert total(bench.grade(bench.assignment.release)) == 1
