"""A teacher changes the points, drops a question, swaps the data, and starts the next term."""

import re

import nbformat
import numpy as np
import pytest
from labkit import BadData, load
from support import ROOT, run, snapshot

from logitlab.commands.build import build
from logitlab.course.release import side_effects
from logitlab.errors import LogitlabError

NOTEBOOK = "ps1/logistic_regression.ipynb"


def edit(room, change):
    notebook = nbformat.read(path := room.root / "source" / NOTEBOOK, 4)
    notebook.cells = [cell for cell in notebook.cells if change(cell) is not False]
    nbformat.write(notebook, path)


def test_the_stated_points_follow_the_cells(full_course):
    def change(cell):
        points = {"sigmoid-hidden": 11, "reading-the-model": 2.5}
        cell.metadata.nbgrader |= {"points": points[cell.id]} if cell.id in points else {}
        return not cell.id.startswith(("gradient_reg", "sweep", "choosing-lambda"))

    edit(full_course, change)
    assert build(full_course.course, "ps1").warnings == []
    text = (full_course.root / "release" / NOTEBOOK).read_text()
    assert "a score becomes a probability | 15 |" in text and "Arrays earn 11 points" in text
    assert "reading the model (2.5 points)" in text
    assert "gradient_reg" not in text and "choosing-lambda" not in text and "<!--" not in text


def test_new_data_is_mended_in_one_round(full_course):
    rows = (ROOT / "data/malaria.csv").read_text().split("\n")[1:81]
    own = "\n".join(["Marker A;Marker B;Ill", "", *rows]).replace(",", ";").replace(".", ",")
    (full_course.root / "data/malaria.csv").write_text(own)
    before = snapshot(full_course.root / "release")
    with pytest.raises(LogitlabError) as refusal:
        build(full_course.course, "ps1")
    assert snapshot(full_course.root / "release") == before
    said = str(refusal.value).replace("but got", "but it is now")
    pattern = r"cell `(.+?)`(?:(?!\n  - ).)*?"
    pattern += r"(?:says|is|expected) ([-\d(\[][^\n]*?),? but it is now ([^\n]+)"
    fixes = re.findall(pattern, said, re.DOTALL)
    assert ("malaria-intro", "100", "80") in fixes and len(fixes) == said.count("it is now") > 8

    def change(cell):
        for name, old, new in fixes:
            if name == cell.id:
                cell.source = cell.source.replace(old, new.rstrip("."))

    edit(full_course, change)
    assert build(full_course.course, "ps1").warnings == []


def test_a_bad_row_is_named_and_nothing_else(full_course):
    path = full_course.root / "data/malaria.csv"
    path.write_text(path.read_text() + "#N/A,50,1\n")
    with pytest.raises(LogitlabError, match=r"malaria.csv, line 102: '#N/A' is not a number.*$"):
        build(full_course.course, "ps1")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffa,b,label\r\n1.5,2,1\r\n\r\n-3,4,0\r\n,,\r\n",
        "My data\n\na;b;label\n1,5;2;1\n-3;4;0;\n",
        '"a"\t"b"\t"c"\n 1.5\t2\t1.0\n# A note\n−3\t4\t0',
    ],
)
def test_data_as_people_save_it(tmp_path, text):
    (tmp_path / "own.csv").write_text(text, newline="")
    assert np.column_stack(load(tmp_path / "own.csv")).tolist() == [[1.5, 2, 1], [-3, 4, 0]]


@pytest.mark.parametrize("row", ["1,,1", "1,2", "1,2,3", "nan,2,1", "1,2,yes"])
def test_a_row_that_is_not_data_is_never_dropped(tmp_path, row):
    (tmp_path / "own.csv").write_text(f"1,2,1\n{row}\n3,4,0")
    with pytest.raises(BadData, match=r"own\.csv, line 2"):
        load(tmp_path / "own.csv")


def test_links_that_were_checked_out_as_text_are_followed(full_course):
    before = snapshot(full_course.root / "release")
    for path in [path for path in full_course.root.glob("source/**/*") if path.is_symlink()]:
        target = str(path.readlink())
        path.unlink()
        path.write_text(target)
    build(full_course.course, "ps1")
    assert snapshot(full_course.root / "release") == before


def test_an_edit_for_one_assignment_does_not_break_another_unseen(full_course):
    assert side_effects(full_course.course, ["ps1"]) == []
    key = full_course.root / "checks/key.py"
    key.write_text(key.read_text().replace("** 2) / (2 * m)", "** 2) / m"))
    (broken,) = side_effects(full_course.course, ["ps1", "ps2"])
    assert broken.startswith("ps4 does not pass its proof with checks/key.py")


def test_next_term_has_the_assignments_and_no_student(marked, tmp_path):
    marked.configure("c.Logitlab.due = {\n    'a1': '2027-03-01 12:00 UTC'}")
    marked.configure(f"c.CourseDirectory.db_url = 'sqlite:///{marked.root}/gradebook.db'")
    (marked.root / "roster.csv").write_text("id\na")
    said = run(tmp_path, "logitlab", "init", "next", "--from", marked.root)
    assert said.count("Left out") == 2
    assert snapshot(tmp_path / "next").keys() == {"nbgrader_config.py", "source/a1/work.ipynb"}
    assert "2027-03" not in (tmp_path / "next/nbgrader_config.py").read_text()
    assert re.fullmatch(r"logitlab [\d.]+\n", run(tmp_path, "logitlab", "--version"))


def test_a_dropped_question_lists_every_cell_that_still_uses_it(full_course):
    edit(full_course, lambda cell: not cell.id.startswith("predict"))
    with pytest.raises(LogitlabError, match=r"(?s)`new-patient` fails.*`sweep` fails.*says 89%"):
        build(full_course.course, "ps1")


def test_a_stray_gradebook_is_not_released(room):
    (room.root / "source/a1/grades.csv").write_text("Student,ID,SIS Login ID,Section\nOne,1,one,A")
    room.configure("c.Logitlab.hand_out = {'a1': ['grades.csv']}")
    with pytest.raises(LogitlabError, match="class list"):
        build(room.course, "a1")
