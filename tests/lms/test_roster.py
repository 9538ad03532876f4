import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from logitlab.errors import LogitlabError
from logitlab.lms.systems import read_roster

ROWS = [
    ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "a1 (9917)"],
    ["    Points Possible", "", "", "", "", "15.00"],
    ["Sample, Zoë", "4101", "00731", "zs1", "ML; evening", ""],
    ["=Sample, Two", "4102", "00732", "ts2", "ML", "3.00"],
]
GERMAN = """ID,Vollständiger Name,E-Mail-Adresse,Status,Bewertung,Bestwertung,\
Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung)
Teilnehmer/in70310,Ein Muster,em@example.org,Abgegeben,,"100,00",-,-
"""


def people(path):
    return [(person.name, person.keys()) for person in read_roster(path, "a1").people]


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
def test_any_way_of_saving_gives_the_same_people_and_upload(tmp_path_factory, **style):
    path = tmp_path_factory.getbasetemp() / "roster.csv"
    path.write_bytes(saved())
    clean = people(path)
    path.write_bytes(saved(**style))
    assert people(path) == clean
    roster = read_roster(path, "a1")
    upload = roster.system.upload(roster.table, ["a1"], None)
    assert upload.fill(roster.people[1].row, 6, 12) == ""
    text = upload.content().decode("utf-8-sig").replace("7,50", "7.50").replace("15,00", "15.00")
    header, points, row = csv.reader(io.StringIO(text), delimiter=style["separator"])
    assert (header, points[-1], row[:2], row[-1]) == (ROWS[0], "15.00", ROWS[3][:2], "7.50")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,name\n1,Zoë".encode("cp1252"), "not UTF-8"),
        (b"colour,size\nred,1", "no header row"),
        (b"id,name\n7,One\n007,Two", "line 3 has the same id"),
        (b"id,name\n1.23457E+11,One", "spreadsheet has rounded"),
        (b"id,name\n1,Sample, One", "line 2 has more cells"),
        (GERMAN.encode(), "Moodle worksheet in another language"),
    ],
)
def test_an_unclear_file_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "roster.csv").write_bytes(content)
    with pytest.raises(LogitlabError, match=cause):
        read_roster(tmp_path / "roster.csv", "a1")


@pytest.mark.parametrize(
    "text",
    [
        'Student,ID,SIS Login ID,Section\nOne,1,one,A\n"Student, Test",2,x,A',
        "LastName,FirstName,ID,SIS Login ID,Section\n,One,1,one,A\nStudent,Test,2,x,A",
        f"Student,ID,SIS Login ID,Section\nOne,1,one,A\nTestteilnehmer,2,{'3f' * 20},A",
    ],
)
def test_canvass_test_student_is_nobody(tmp_path, text):
    (tmp_path / "roster.csv").write_text(text)
    assert [name for name, _ in people(tmp_path / "roster.csv")] == ["One"]


def test_a_moodle_upload_has_no_stale_comment_and_takes_three_decimals(tmp_path):
    header = "Identifier,Grade,Maximum grade,Last modified (grade)"
    rows = "Participant 1,,100.000,-,Old\nParticipant 2,5,100.000,-,Old"
    (tmp_path / "roster.csv").write_text(f"{header},Feedback comments\n{rows}")
    roster = read_roster(tmp_path / "roster.csv", "a1")
    upload = roster.system.upload(roster.table, ["a1"], None)
    upload.fill(roster.people[0].row, 55, 110)
    assert upload.content().decode() == f"{header}\r\nParticipant 1,50.00,100.000,-\r\n"
    assert upload.notes == {"Scores out of 110 were scaled to the column's 100."}
