"""Which cells are run again for a wrong answer's example."""

import pytest

from logitlab.kernel.cells import CellRequest
from logitlab.repair.names import without_demonstrations

ANSWER = CellRequest("def fit(x):\n    return rate * table[x]", is_own=True, answers=["fit"])


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        (["model = fit(1)", "print(model)"], []),
        (["model = fit(1)", "rate = model / 2"], [0, 1]),
        (["model = fit(1)", "table[0] = model"], [0, 1]),
        (["model = fit(1)", "model = 3", "seed(model)"], [0, 1, 2]),
        (["import numpy as table", "table.sort(fit(1))"], [0]),
    ],
)
def test_a_cell_is_left_out_only_if_the_answers_do_not_need_it(given, kept):
    cells = [CellRequest(source) for source in given]
    assert without_demonstrations([ANSWER, *cells]) == [ANSWER, *(cells[n] for n in kept)]
