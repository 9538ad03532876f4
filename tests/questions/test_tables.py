"""Questions on DataFrames, Series, sparse matrices and variables."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from support import cell, hidden, scores

from logitlab.commands.build import build
from logitlab.questions import Close, Mismatch
from logitlab.wire.values import WireError, decode, encode

FRAME = pd.DataFrame(
    {
        "n": [1, 2, 3],
        "x": [0.5, np.nan, 2.0],
        "text": ["a", None, "c"],
        "mixed": pd.Series([1, "b", [2]], dtype=object),
        "kind": pd.Categorical(["u", "v", "u"], ordered=True),
        "bin": pd.cut([1, 5, 9], 2),
        "maybe": pd.array([1, None, 3], dtype="Int64"),
        "day": pd.to_datetime(["2027-01-01", None, "2027-03-01"]),
        "zoned": pd.date_range("2027-03-13", periods=3, tz="America/Chicago"),
        "month": pd.period_range("2027-01", periods=3, freq="M"),
        "gap": pd.to_timedelta([1, 2, 3], unit="h"),
    }
)


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.iloc[:0],
        FRAME.set_index(["kind", "n"]),
        FRAME.set_index("zoned"),
        FRAME.groupby("bin", observed=False)[["n", "x"]].agg(["sum", "max"]),
        pd.DataFrame([[1, 2]], columns=["same", "same"]),
    ],
)
def test_a_table_crosses_the_wire_whole(frame):
    pd.testing.assert_frame_equal(decode(*encode(frame)), frame, check_freq=False)
    pd.testing.assert_series_equal(decode(*encode(frame.iloc[:, 0])), frame.iloc[:, 0])
    Close()(frame.copy(), frame)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "dia"])
def test_a_sparse_matrix_does_too(form):
    matrix = scipy.sparse.random(30, 40, 0.05, form, random_state=0)
    assert (decode(*encode(matrix)) != matrix).nnz == 0


def test_a_sparse_matrix_that_points_outside_itself_is_refused():
    matrix = scipy.sparse.csr_array(np.eye(2))
    matrix.indices[0] = 10**6
    with pytest.raises(WireError):
        decode(*encode(matrix))


SMALL = FRAME[["n", "x", "text"]]
MEANS = pd.Series([1.0, 2.0], pd.Index(["a", "b"], name="group"))


@pytest.mark.parametrize(
    ("actual", "expected", "fault"),
    [
        (SMALL[["text", "x", "n"]].astype({"n": float}), SMALL, None),
        (SMALL[1:].reset_index(drop=True), SMALL[1:], None),
        (SMALL.assign(x=SMALL.x + 1e-12), SMALL, None),
        (SMALL.fillna({"x": 0}), SMALL, "values"),
        (SMALL[::-1], SMALL, "values"),
        (SMALL.rename(columns={"n": "N"}), SMALL, "shape"),
        (SMALL[1:], SMALL, "shape"),
        (SMALL.to_numpy(), SMALL, "type"),
        ([1, 2, 3], SMALL.n, None),
        (SMALL.n, np.array([1, 2, 3]), None),
        (MEANS.to_dict(), MEANS, None),
        (MEANS.set_axis(["b", "a"]), MEANS, "values"),
        (MEANS.to_numpy(), MEANS, "type"),
        (SMALL.columns, ["n", "x", "text"], None),
        (np.eye(3), scipy.sparse.eye(3), None),
        (scipy.sparse.eye(3, k=1), scipy.sparse.eye(3), "values"),
        (scipy.sparse.eye(10**6), scipy.sparse.eye(10**6), None),
    ],
)
def test_tables_are_compared_sensibly(actual, expected, fault):
    if fault is None:
        Close()(actual, expected)
    else:
        with pytest.raises(Mismatch) as mismatch:
            Close()(actual, expected)
        assert mismatch.value.fault == fault


def test_rows_may_come_in_any_order_if_the_author_says_so():
    Close(any_order=True)(SMALL[::-1], SMALL)
    Close(any_order=True)(MEANS[::-1], MEANS)


CHECKS = """
import pandas as pd
from logitlab.questions import Question, Variable

def totals(sales):
    return sales.groupby("shop").sum()

sales = lambda *amounts: {"sales": pd.DataFrame({"shop": list("aba"), "amount": amounts})}
question = Question(totals, examples=[sales(1, 2, 3)], cases=[sales(71, 5, 9), sales(4, 4, 88)])
prices = Variable("prices", pd.Series([31337, 2], ["tea", "jam"]))

@prices.mistake("These are in pence.")
def in_pence():
    return pd.Series([3133700, 200], ["tea", "jam"])

QUESTIONS = [question, prices]
"""
KEY = "def totals(sales):\n    return sales.groupby('shop').sum()\n"
KEY += "prices = pd.Series({'tea': 31337, 'jam': 2})"


def test_a_question_on_a_table_and_one_on_a_variable(room, bench_for):
    first = "from logitlab.questions import marker\ngrader = marker('a1', globals())\n"
    room.write_source(
        [
            cell("import pandas as pd", "setup"),
            cell(f"### BEGIN SOLUTION\n{KEY}\n### END SOLUTION", "all", "answer"),
            cell(hidden(f"{first}grader.agrees_with_key('totals')"), "totals-hidden", "test", 2),
            cell(hidden("grader.leaves_arguments_alone('totals')"), "totals-inputs", "test", 1),
            cell(hidden("grader.agrees_with_key('prices')"), "prices-hidden", "test", 1),
        ]
    )
    (room.root / "checks").mkdir()
    (room.root / "checks/a1.py").write_text(CHECKS)
    assert build(room.course, "a1").warnings == [
        "In a1, no visible check fails on `prices`: in pence."
    ]
    bench = bench_for(room)

    def result(old, new):
        outcome = bench.answer({"all": KEY.replace(old, new)})
        (finding,) = outcome.notebooks[0].remarks.findings
        return list(scores(outcome).values()), f"{finding.hint}\n{finding.example}"

    earned, text = result(".sum()", ".mean()")
    assert earned[::2] == [0, 1] and "the column 'amount'" in text
    assert "expected: a DataFrame\n          amount\n    shop\n    a          4" in text
    earned, text = result(
        "    return", "    sales['twice'] = 2\n    sales = sales.iloc[:, :2]\n    return"
    )
    assert earned == [2, 0, 1] and "changes its argument `sales`" in text
    earned, text = result("31337, 'jam': 2", "3133700, 'jam': 200")
    assert earned == [2, 1, 0] and "in pence" in text
    earned, text = result("31337", "5")
    assert "`prices` has the wrong values" in text and "31337" not in text
