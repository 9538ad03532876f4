"""Work that is not where it was asked for goes to a marker, and pictures are shown."""

import base64
import io
import re

import pytest
from matplotlib.figure import Figure
from support import RIGHT, cell, position, remarks, scores, total

from logitlab.pysource.parsing import parse
from logitlab.repair.elsewhere import doubts_in_notebook
from logitlab.repair.identify import identify
from logitlab.repair.placing import place
from logitlab.repair.reading import MAX_CELLS, SubmittedCell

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


def test_a_written_answer_in_two_cells_keeps_both_pictures_of_one_name(small):
    notebook = small.template.filled_in(RIGHT)
    where = position(notebook, "why")
    pictures = [base64.b64encode(b"\x89PNG\r\n\x1a\n" + end).decode() for end in (b"1", b"2")]
    notebook["cells"][where : where + 1] = [
        cell("![plot](attachment:image.png)", kind="markdown")
        | {"attachments": {"image.png": {"image/png": picture}}}
        for picture in pictures
    ]
    graded = small.grade(notebook).notebooks[0].notebook
    answer = graded["cells"][position(graded, "why")]
    shown = re.findall(r"attachment:(.+)\)", answer["source"])
    assert [answer["attachments"][name]["image/png"] for name in shown] == pictures


@pytest.mark.parametrize(
    "answer",
    [
        "import functools\n!ls\n@functools.lru_cache(\n    2\n)\ndef double(x):\n    return 2 * x",
        "%matplotlib inline\rdef double(x):\r    return 2 * x",
        "def double(x):\n    return 2 * x" + " + 0" * 600,
    ],
    ids=["decorator", "carriage-returns", "long-sum"],
)
def test_an_answer_is_found_however_it_is_laid_out(small, answer):
    assert total(small.answer({"double": answer})) == 10


def test_an_answer_that_is_too_deep_to_compile_costs_no_other(small):
    answer = "def double(x):\n    return 2 * x" + " + 0" * 1200
    assert scores(small.answer({"double": answer}))["mean-hidden"] == 6


def test_each_cell_of_the_longest_notebook_is_parsed_once(small):
    cells = [SubmittedCell(f"J{n} = sum(y .* h)") for n in range(MAX_CELLS)]
    before = parse.cache_info().misses
    placement = place(small.template, identify(small.template, cells, []), [])
    doubts_in_notebook(placement, set())
    assert MAX_CELLS <= parse.cache_info().misses - before < MAX_CELLS + 20
