"""Work that is not where it was asked for goes to a marker, and pictures are shown."""

import base64
import io

import pytest
from matplotlib.figure import Figure
from support import RIGHT, cell, position, remarks, scores

from logitlab.pysource import parsing

SENTENCE = "Outliers pull the mean towards them, but they do not move the median."


@pytest.mark.parametrize("code", ["print({!r})", "{!r}", "answer = {!r}"])
@pytest.mark.parametrize("is_in_place", [True, False])
def test_a_written_answer_in_a_code_cell_reaches_a_marker(small, code, is_in_place):
    notebook = small.template.filled_in(RIGHT)
    where = position(notebook, "why") + 1 if is_in_place else 1
    notebook["cells"].insert(where, cell(code.format(SENTENCE)))
    outcome = small.grade(notebook)
    assert scores(outcome)["why"] is None or "why" in remarks(outcome).doubts


@pytest.mark.parametrize(
    ("answers", "name", "content", "doubted"),
    [
        (RIGHT, "answers.pdf", b"%PDF", {"why"}),
        ({}, "work.py", "\n".join(RIGHT.values()).encode(), {"double-hidden", "mean-hidden"}),
        (RIGHT, "results.csv", b"1,2", set()),
    ],
)
def test_a_blank_beside_another_file_is_no_final_zero(small, answers, name, content, doubted):
    outcome = small.grade({"work.ipynb": small.template.filled_in(answers), name: content})
    assert remarks(outcome).doubts.keys() == doubted


def test_pictures_and_code_in_a_written_answer_are_shown(room):
    Figure(figsize=(0.2, 0.2)).savefig(png := io.BytesIO())
    link = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    text = f'![a]({link}) <img width=9 src="{link}"> ![b](my%20plot.png) when `h<threshold`'
    room.hand_in("a", RIGHT | {"why": text}, **{"my plot.png": png.getvalue()})
    room.grade()
    assert room.page("a").count('src="data:image/png') == 3
    assert "<code>h&lt;threshold</code>" in room.page("a")


def test_pasted_octave_is_read_in_linear_time(monkeypatch):
    read, real = [], parsing._tree
    monkeypatch.setattr(parsing, "_tree", lambda text: read.append(len(text)) or real(text))
    for count in (200, 800):
        lines = [f"% step {n}\nJ{n} = (1/m) * sum(-y .* log(h));" for n in range(count)]
        source = "\n".join([*lines, "def kept():\n    return 1"])
        read.clear()
        assert parsing.parse(source).body[-1].name == "kept"
        assert sum(read) < 10 * len(source)
