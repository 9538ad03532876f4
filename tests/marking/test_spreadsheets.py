"""Marking by spreadsheet."""

import csv
import io

import pytest
from support import RIGHT, read_csv

from logitlab.errors import LogitlabError
from logitlab.marking.spreadsheets import receive, send

AUTOMATIC = {"ada": 10, "bo": 10, "cy": 6, "di": 6, "ed": 10, "flo": 10}
BY_RUBRIC = {"ada": 12, "bo": 12, "cy": 7, "di": 7, "ed": 10.5, "flo": 11}


def filled(path):
    rows = read_csv(path)
    for row in rows:
        text = row["answer"].casefold()
        row["items"] = " ".join("a" * ("outliers" in text) + "b" * ("stays" in text))
        row["points"] = "" if row["items"] else "0.5"
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def save(path, rows, **style):
    csv.writer(text := io.StringIO(), **style).writerows(rows)
    path.write_text(text.getvalue(), encoding="utf-8-sig", newline="")
    return path


def test_the_work_is_split_and_comes_back(unmarked):
    unmarked.run("logitlab", "mark", "a1", "--send", "First", "--send", "Second")
    paths = sorted(unmarked.root.glob("exports/a1-marking/*.csv"))
    assert [len(read_csv(path)) for path in paths] == [2, 3]
    for path in paths:
        assert "secret model answer" in path.with_suffix(".html").read_text()
        unmarked.run("logitlab", "mark", "a1", "--receive", save(path, filled(path)))
    assert unmarked.totals() == BY_RUBRIC
    again = receive(unmarked.course, "a1", paths[0])
    assert (again.saved, again.unchanged, again.stale) == (0, 2, [])


@pytest.mark.parametrize(
    ("edit", "style"),
    [
        (lambda rows: [[c.replace("0.5", "0,5") for c in r] for r in rows], {"delimiter": ";"}),
        (lambda rows: [["My marks"], [], *rows, [""] * 10], {"delimiter": "\t"}),
        (lambda rows: [[f" {c.upper()} " for c in row] for row in rows], {}),
        (lambda rows: [row[::-1] for row in [rows[0], *rows[:0:-1]]], {"quoting": csv.QUOTE_ALL}),
        (lambda rows: [[{"a b": "all", "0.5": ".5/2"}.get(c, c) for c in r] for r in rows], {}),
    ],
)
def test_a_spreadsheet_as_people_save_it_gives_the_same_marks(unmarked, edit, style):
    (path,) = send(unmarked.course, "a1", ["First"])
    receive(unmarked.course, "a1", save(path, edit(filled(path)), **style))
    assert unmarked.totals() == BY_RUBRIC


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("points", "50", "50 is not between 0 and 2"),
        ("points", "-1", "-1 is not between 0 and 2"),
        ("points", "1-Feb", "should be a number up to 2"),
        ("points", "1/10", "should be a number up to 2"),
        ("items", "a z", "letters from a to b"),
        ("id", "", "its id is missing"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_saved(unmarked, column, value, cause):
    (path,) = send(unmarked.course, "a1", ["First"])
    rows = filled(path)
    rows[4][rows[0].index(column)] = value
    before = unmarked.facts()
    with pytest.raises(LogitlabError, match=f"line 5: .*{cause}"):
        receive(unmarked.course, "a1", save(path, rows))
    assert unmarked.facts() == before and unmarked.totals() == AUTOMATIC


def test_a_stale_row_is_listed_and_not_applied(unmarked):
    (path,) = send(unmarked.course, "a1", ["First"])
    unmarked.mark("cy", "why", 0)
    unmarked.hand_in("flo", RIGHT | {"why": "=1+1"})
    unmarked.grade()
    result = receive(unmarked.course, "a1", save(path, filled(path)))
    assert (result.saved, len(result.stale)) == (3, 2)
    assert unmarked.totals() == BY_RUBRIC | {"cy": 6, "flo": 10}
    (path,) = send(unmarked.course, "a1", ["First"])
    assert [row["answer"] for row in read_csv(path)] == ["'=1+1"]
