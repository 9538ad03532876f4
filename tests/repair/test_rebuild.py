import base64
import json

import pytest
from support import RIGHT, cell, filled_in, position, scores, total

WRONG = "def double(x):\n    return 3 * x"


def source_of(outcome, grade_id):
    notebook = outcome.notebooks[0].notebook
    return notebook["cells"][position(notebook, grade_id)]["source"]


def test_a_written_answer_in_a_new_cell_is_recovered(small):
    notebook = filled_in(small.assignment, RIGHT)
    notebook["cells"][position(notebook, "why")] = cell("One big value.", kind="markdown")
    outcome = small.grade(notebook)
    assert source_of(outcome, "why") == "One big value."
    assert scores(outcome)["why"] is None


def test_a_written_answer_typed_into_the_question_is_recovered(small):
    notebook = filled_in(small.assignment, RIGHT)
    notebook["cells"][position(notebook, "why-question")]["source"] += "\n\nOne big value."
    assert "One big value." in source_of(small.grade(notebook), "why")


def test_an_answer_in_a_new_cell_beats_the_stub(small):
    notebook = filled_in(small.assignment, {"mean": RIGHT["mean"]})
    notebook["cells"].insert(2, cell(RIGHT["double"]))
    assert total(small.grade(notebook)) == 10


def test_a_helper_below_its_use_is_moved_up(small):
    notebook = filled_in(small.assignment, RIGHT | {"double": "def double(x):\n    return TWO * x"})
    notebook["cells"].append(cell("TWO = 2"))
    assert total(small.grade(notebook)) == 10


def test_rival_definitions_that_score_differently_are_flagged(small):
    notebook = filled_in(small.assignment, RIGHT)
    notebook["cells"].append(cell(WRONG))
    doubts = small.grade(notebook).notebooks[0].remarks.doubts
    assert "earns 4 with the earlier version, and 0 with the later" in doubts["double-hidden"]


def test_rival_definitions_that_agree_are_not(small):
    notebook = filled_in(small.assignment, RIGHT)
    notebook["cells"].append(cell("def double(x):\n    return x + x"))
    outcome = small.grade(notebook)
    assert (total(outcome), outcome.notebooks[0].remarks.doubts) == (10, {})


def test_a_scratch_line_cannot_replace_an_answer_with_its_result(small):
    assert total(small.answer({"double": RIGHT["double"] + "\ndouble = double(4)"})) == 10


def test_a_50_mb_notebook_is_ordinary(small):
    notebook = filled_in(small.assignment, RIGHT)
    image = {"image/png": base64.b64encode(bytes(750_000)).decode()}
    notebook["cells"][1]["outputs"] = [{"output_type": "display_data", "data": image}] * 50
    assert total(small.grade(notebook)) == 10


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps({"cells": [{"cell_type": "code"}] * 2001}), "the limit is 2,000"),
        ('{"cells": ' + "[" * 100_000 + "]" * 100_000 + "}", "nested"),
        (
            json.dumps({"cells": [{"cell_type": "code", "source": "x\n" * 2_000_000}]}),
            "2 MB of code",
        ),
        ("<html>Sign in to download</html>", "not a notebook"),
        ('{"worksheets": []}', "no list of cells"),
    ],
    ids=["cells", "nesting", "code", "web-page", "version-3"],
)
def test_what_is_past_a_limit_or_no_notebook_is_refused_with_the_cause(small, content, cause):
    assert cause in small.grade({"work.ipynb": content.encode()}).problem
