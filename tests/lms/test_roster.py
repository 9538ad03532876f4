import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from logitlab.errors import LogitlabError
from logitlab.lms.roster import Roster
from logitlab.lms.upload import GradeColumn

ROWS = [
    ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "a1 (9917)"],
    ["    Points Possible", "", "", "", "", "15.00"],
    ["Sample, Zoë", "4101", "00731", "zs1", "ML; evening", ""],
    ["=Sample, Two", "4102", "00732", "ts2", "ML", "3.00"],
]


def people(path):
    return [(person.name, person.keys("a1")) for person in Roster(path).people]


def saved(separator=",", ending="\n", bom="", above=(), quoting=csv.QUOTE_MINIMAL, edit=str):
    file = io.StringIO()
    rows = [*above, *([edit(cell) for cell in row] for row in ROWS), *above[1:]]
    csv.writer(file, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(rows)
    return (bom + file.getvalue()).encode()


@given(
    separator=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    bom=st.sampled_from(["", "\ufeff"]),
    above=st.sampled_from([(), (["Gradebook, spring"], [], [""] * 6)]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    edit=st.sampled_from(
        [str, lambda cell: cell.lstrip("0"), lambda cell: cell.replace(".00", ",00")]
    ),
)
def test_any_way_of_saving_gives_the_same_people_and_changes_one_cell(tmp_path_factory, **style):
    path = tmp_path_factory.getbasetemp() / "roster.csv"
    path.write_bytes(saved())
    clean = people(path)
    path.write_bytes(content := saved(**style))
    assert people(path) == clean
    roster = Roster(path)
    assert GradeColumn(roster, ["a1"], None).fill(roster.people[1].row, 0.5) == ""
    assert roster.table.content() == content.replace(b"3.00", b"7.50").replace(b"3,00", b"7,50")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,name\n1,Zoë".encode("cp1252"), "not UTF-8"),
        (b"colour,size\nred,1", "no header row"),
        (b"id,name\n7,One\n007,Two", "line 3 has the same id"),
        (b"id,name\n1.23457E+11,One", "spreadsheet has rounded"),
        (b"id,name\n1,Sample, One", "line 2 has more cells"),
    ],
)
def test_an_unclear_file_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "roster.csv").write_bytes(content)
    with pytest.raises(LogitlabError, match=cause):
        Roster(tmp_path / "roster.csv")
