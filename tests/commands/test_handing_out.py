"""A file goes to students only because the assignment needs it, or the teacher listed it."""

import base64
import json

import pytest
from support import RIGHT, cell, hidden, scores, small_notebook, snapshot, solution

from logitlab.commands.build import build
from logitlab.errors import LogitlabError


def write_files(room, files):
    for name, text in files.items():
        path = room.root / "source/a1" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def released(room):
    return set(snapshot(room.root / "release/a1")) - {"work.ipynb"}


@pytest.mark.parametrize(
    "name", ["work.html", "work.tex", "work.pdf", "backup.zip", "data/old.csv", "solutions"]
)
def test_a_stray_file_stops_the_build(room, name):
    text = "Use the data in `data/train.csv`, and hand in work.pdf with your solutions."
    room.write_source([*small_notebook(), cell(text, kind="markdown")])
    write_files(room, {name: "x", "data/train.csv": "1"})
    with pytest.raises(LogitlabError, match=rf"(?s)these files.*\n  {name}\n.*hand_out.*keep_back"):
        build(room.course, "a1")
    assert not (room.root / "release").exists()


@pytest.mark.parametrize(
    ("advice", "expected"), [("hand it out", {"notes.pdf"}), ("keep it", set())]
)
def test_both_lines_of_advice_work_as_printed(room, advice, expected):
    write_files(room, {"notes.pdf": "x"})
    (room.root / "source/a1/.ipynb_checkpoints").mkdir()
    write_files(room, {".ipynb_checkpoints/notes.txt": "x"})
    lines = room.run("logitlab", "build", "a1", expect=(1,)).splitlines()
    (line,) = (line for line in lines if f"To {advice}" in line)
    room.configure(line.partition(":")[2].strip())
    output = room.run("logitlab", "build", "a1")
    assert released(room) == expected
    assert f"Handed out ({len(expected) + 1})" in output and "secret" not in output


def test_what_the_assignment_names_or_opens_goes_out(room):
    cells = [
        cell("See ![this](my%20plot.png), and the pictures in images/.", kind="markdown"),
        cell("import tools\nfirst = open(f'part{1}.csv').read()", "setup"),
        cell(solution("load()", "return open('second.csv').read()"), "load", "answer"),
        cell(hidden("assert load() == first"), "t", "test", 1),
    ]
    room.write_source(cells)
    files = dict.fromkeys(["my plot.png", "images/a/b.png", "part1.csv", "second.csv"], "1")
    files |= {"tools.py": "import inner", "inner.py": ""}
    write_files(room, files)
    build(room.course, "a1")
    assert released(room) == set(files)


@pytest.mark.parametrize("first_line", ["", "import logitlab.questions"], ids=["plain", "judged"])
def test_a_file_that_only_hidden_tests_use_is_kept_for_them(room, bench_for, first_line):
    test = f"{first_line}\nassert guess() == open('data/lab' + 'els.txt').read()"
    cells = [
        cell("folder = 'data'", "setup"),
        cell(solution("guess()", "return 'b'"), "g", "answer"),
    ]
    room.write_source([*cells, cell(hidden(test), "t", "test", 1)])
    write_files(room, {"data/labels.txt": "b", "data/train.txt": "a"})
    assert "Kept for the hidden tests (1):\n  data/labels.txt" in room.run("logitlab", "build")
    assert released(room) == {"data/train.txt"}
    bench = bench_for(room)
    assert scores(bench.answer({"g": "guess = lambda: 'b'"})) == {"t": 1}
    read = "open('data/labels.txt').read()"
    for theft in (f"guess = lambda: {read}", f"kept = {read}\nguess = lambda: kept"):
        assert scores(bench.answer({"g": theft})) == {"t": 0}
    notebook = bench.template.filled_in({"g": "from mine import guess"})
    files = {"work.ipynb": notebook, "mine.py": f"guess = lambda: {read}".encode()}
    assert scores(bench.grade(files)) == {"t": 0}


def test_a_hidden_test_may_give_an_answer_a_hidden_file_to_read(room, bench_for):
    answer = cell(solution("size(path)", "return len(open(path).read())"), "size", "answer")
    room.write_source([answer, cell(hidden("assert size('other.txt') == 3"), "t", "test", 1)])
    write_files(room, {"other.txt": "abc"})
    build(room.course, "a1")
    assert released(room) == set()
    mine = "def size(path):\n    return len(open(path, 'rb').read())"
    assert scores(bench_for(room).answer({"size": mine})) == {"t": 1}


def test_a_stray_file_reaches_neither_a_students_code_nor_their_page(room):
    build(room.course, "a1")
    write_files(room, {"answers.png": "the answers"})
    spy = f"print(open('answers.png').read().upper())\n{RIGHT['double']}"
    room.hand_in("a", RIGHT | {"double": spy, "why": "![](answers.png)"})
    room.grade()
    graded = json.loads((room.root / "autograded/a/a1/work.ipynb").read_text())
    assert "FileNotFoundError" in json.dumps(graded["cells"][2]["outputs"])
    assert base64.b64encode(b"the answers").decode() not in room.page("a")


def test_a_file_that_an_earlier_release_handed_out_is_still_there_in_grading(room):
    build(room.course, "a1")
    for step in ("source", "release"):
        (room.root / step / "a1/extras.py").write_text("TWO = 2")
    room.hand_in("a", RIGHT | {"double": "from extras import TWO\ndouble = lambda x: TWO * x"})
    assert room.grade().standings["a"].score == 10


@pytest.mark.parametrize("name", ["holdout.csv", "data/marks.csv"])
def test_a_mention_in_passing_hands_out_nothing(room, name):
    cells = [
        cell("We will test your work on `holdout.csv`, which you do not get.", kind="markdown"),
        cell("import os\nrows = open(os.path.join('data', 'train.csv')).read()", "setup"),
        cell(solution("load()", "return rows"), "load", "answer"),
        cell(hidden("assert load() == open('holdout.csv').read()"), "t", "test", 1),
    ]
    room.write_source(cells)
    write_files(room, dict.fromkeys(["holdout.csv", "data/train.csv", "data/marks.csv"], "1"))
    with pytest.raises(LogitlabError, match=rf"\n  {name}\n"):
        build(room.course, "a1")
