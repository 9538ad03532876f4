"""Groups and anonymous marking, from the download to the upload, with synthetic students."""

import zipfile

import pytest
from downloads import MOODLE_LAYOUTS, table, uploads, write
from support import read_csv

from logitlab.commands.export import export, export_totals
from logitlab.commands.extend import extend
from logitlab.commands.import_ import import_download
from logitlab.errors import LogitlabError

# A login, a name, a number and a team. Each team has the number of somebody in another.
PEOPLE = [
    ("jd", "Jane Doe", 11, "Team_B"),
    ("ko", "Kim Oh", 12, "Team_B"),
    ("la", "Lu Ash", 13, "A"),
    ("mb", "Mo Bay", 14, "A"),
    ("nc", "Ned Cox", 15, "Idle"),
]
TEAMS = {"A": (11, "mean", "6.00"), "Team_B": (13, "double", "4.00")}
BY_TEAM = {11: "4.00", 12: "4.00", 13: "6.00", 14: "6.00"}
PAIR = {11: "double", 13: "mean"}


def work(room, kind):
    return uploads(room, kind)["work.ipynb"]


def worksheet(has_teams=True, is_blind=False):
    rows = [["Identifier", "Full name", "Email address", "Group", "Grade", "Maximum grade"]]
    for login, name, number, team in PEOPLE:
        person = ["", ""] if is_blind else [name, f"{login}@example.org"]
        rows.append([f"Participant {number}", *person, team * has_teams, "", "12.00"])
    return rows


def gradebook(grade=""):
    rows = [["Student", "ID", "SIS Login ID", "Section", "a1 (9)"]]
    rows.append(["Points Possible", "", "", "", "12.00"])
    return rows + [[name, number, login, "ML", grade] for login, name, number, _ in PEOPLE]


def uploaded(room, roster):
    """The grades by the LMS's number, the names in the feedback zip, and who is held back."""
    result = export(room.course, "a1", roster, None, None)
    grades = {
        int(number.split()[-1]): row.get("Grade") or row["a1 (9)"]
        for row in read_csv(room.root / "exports/a1-upload.csv")
        if (number := row.get("Identifier") or row["ID"])
    }
    with zipfile.ZipFile(room.root / "exports/a1-feedback.zip") as archive:
        return grades, sorted(archive.namelist()), result.held_back


def team_download(room, layout):
    return {
        layout.format(f"{team.replace('_', ' ')}_{number}", "work.ipynb"): work(room, kind)
        for team, (number, kind, _) in TEAMS.items()
    }


@pytest.mark.parametrize("is_blind", [False, True])
@pytest.mark.parametrize("layout", MOODLE_LAYOUTS)
def test_a_moodle_teams_grade_goes_to_every_member_and_nobody_else(room, layout, is_blind):
    archive, roster = write(room, team_download(room, layout), worksheet(is_blind=is_blind))
    result = import_download(room.course, "a1", archive, roster)
    assert (len(result.missing), result.unmatched, len(room.grade().graded)) == (1, {}, 2)
    back = [f"{team}_assignsubmission_file/work-feedback.html" for team in ("A_11", "Team B_13")]
    assert uploaded(room, roster) == (BY_TEAM, back, {})
    assert room.page_score("participant-14" if is_blind else "mb@example.org") == 6


def test_an_older_moodle_gives_each_member_a_copy(room):
    files = {
        MOODLE_LAYOUTS[1].format(f"{team.replace('_', ' ')}-{name}_{number}", "work.ipynb"): work(
            room, TEAMS[team][1]
        )
        for _, name, number, team in PEOPLE[:4]
    }
    archive, roster = write(room, files, worksheet())
    import_download(room.course, "a1", archive, roster)
    assert len(room.grade().graded) == 2
    grades, back, held = uploaded(room, roster)
    assert (grades, len(back), held) == (BY_TEAM, 4, {})


def test_a_team_imported_without_the_worksheet_is_never_taken_for_a_person(room):
    archive, roster = write(room, team_download(room, MOODLE_LAYOUTS[2]), worksheet())
    import_download(room.course, "a1", archive, None)
    room.grade()
    with pytest.raises(LogitlabError, match="import it with the worksheet"):
        uploaded(room, roster)
    room.mark("a", "why", 1)
    import_download(room.course, "a1", archive, roster)
    grades, _, held = uploaded(room, roster)
    assert (grades, held) == (BY_TEAM | {13: "7.00", 14: "7.00"}, {})


@pytest.mark.parametrize("is_graded_as_one", [False, True])
def test_a_canvas_groups_grade_goes_to_every_member(room, is_graded_as_one):
    files = {
        f"{team.lower() if is_graded_as_one else name.lower().replace(' ', '')}_{number}_"
        f"{880 + TEAMS[team][0]}_work.ipynb": work(room, TEAMS[team][1])
        for _, name, number, team in PEOPLE[: 4 : 1 + is_graded_as_one]
    }
    archive, roster = write(room, files, gradebook())
    result = import_download(room.course, "a1", archive, roster)
    assert ("--groups" in " ".join(result.notes)) is is_graded_as_one
    if is_graded_as_one:
        rows = [["login_id", "group_name"], *([login, team] for login, *_, team in PEOPLE)]
        (groups := room.root / "groups.csv").write_bytes(table(rows))
        result = import_download(room.course, "a1", None, None, groups)
    assert (result.missing, len(room.grade().graded)) == (["nc"], 2)
    grades, back, held = uploaded(room, roster)
    assert (grades, len(back), held) == (BY_TEAM, len(files), {})


def test_a_teams_work_and_marks_stay_with_it_when_its_members_move(room):
    archive, roster = write(room, team_download(room, MOODLE_LAYOUTS[2]), worksheet())
    import_download(room.course, "a1", archive, roster)
    room.grade()
    room.mark("team-a", "why", 1)
    rows = worksheet()
    rows[1][3], rows[3][3] = "A", "Idle"
    roster.write_bytes(table(rows))
    with pytest.raises(LogitlabError, match="line 2 has another group"):
        uploaded(room, roster)
    import_download(room.course, "a1", None, roster)
    assert uploaded(room, roster)[0] == {11: "7.00", 12: "4.00", 14: "7.00"}


def test_a_canvas_group_that_changes_and_resubmits_through_another_member(room):
    def hand_in(files, members):
        rows = [["id", "group"], *([who, team] for team in members for who in members[team])]
        (groups := room.root / "groups.csv").write_bytes(table(rows))
        archive, roster = write(room, {n: work(room, k) for n, k in files.items()}, gradebook())
        import_download(room.course, "a1", archive, roster, groups)
        room.grade()
        return uploaded(room, roster)[:2]

    old = {"a_11_881_w.ipynb": "mean", "b_13_882_w.ipynb": "blank"}
    hand_in(old, {"A": ["jd", "ko"], "B": ["la", "mb"]})
    new = {"a_12_881_w.ipynb": "mean", "b_11_890_w.ipynb": "double"}
    members = {"A": ["ko"], "B": ["jd", "la", "mb"]}
    wanted = {11: "4.00", 12: "6.00", 13: "4.00", 14: "4.00"}
    assert hand_in(new, members) == (wanted, list(new))
    assert hand_in(old, members)[0] == wanted  # The old download, by mistake.


def test_the_worksheet_of_another_assignment_is_not_kept(room):
    files = {MOODLE_LAYOUTS[2].format("Jane Doe_11", "work.ipynb"): work(room, "mean")}
    rows = [[cell.replace("Participant ", "Participant 9") for cell in r] for r in worksheet(False)]
    with pytest.raises(LogitlabError, match="nothing was imported"):
        import_download(room.course, "a1", *write(room, files, rows))
    result = import_download(room.course, "a1", *write(room, files, worksheet(False)))
    assert list(result.matched) == ["jd@example.org"]


def test_anonymous_marking_in_canvas(room):
    files = {f"anon_x{n}K_{880 + n}_work.ipynb": work(room, kind) for n, kind in PAIR.items()}
    archive, roster = write(room, files, gradebook("N/A"))
    assert import_download(room.course, "a1", archive, roster).missing == []
    room.grade()
    room.mark("anon-x11K", "why", 2)
    grades, back, held = uploaded(room, roster)
    assert (grades, back) == ({}, sorted(files)) and "are revealed" in held["anon-x11K"]

    named = dict(
        zip(["doejane_11_891_work.ipynb", "ashlu_13_893_work.ipynb"], files.values(), strict=True)
    )
    import_download(room.course, "a1", *write(room, named, gradebook()))
    assert uploaded(room, roster) == ({11: "6.00", 13: "6.00"}, sorted(named, key=len), {})
    assert list(room.exported()) == [login for login, *_ in PEOPLE]


@pytest.mark.parametrize("layout", MOODLE_LAYOUTS)
def test_anonymous_marking_in_moodle(room, layout):
    files = {layout.format(f"Participant_{n}", "w.ipynb"): work(room, k) for n, k in PAIR.items()}
    archive, roster = write(room, files, worksheet(False, is_blind=True))
    import_download(room.course, "a1", archive, roster)
    room.grade()
    back = [f"Participant_{n}_assignsubmission_file/work-feedback.html" for n in PAIR]
    for is_blind in (True, False):
        write(room, files, worksheet(False, is_blind))
        assert uploaded(room, roster) == ({11: "4.00", 13: "6.00"}, back, {})
    assert "anonymous" in export_totals(room.course, None).held_back["a1"]
    import_download(room.course, "a1", None, roster)
    assert export_totals(room.course, None).held_back == {}
    totals = [row["total"] for row in read_csv(room.root / "exports/totals.csv")]
    assert totals == ["4", "0", "6", "0", "0"]


def test_pairs_with_no_lms_share_the_work_and_the_later_deadline(room):
    room.configure("c.Logitlab.due = {'a1': '2027-03-01 12:00 UTC'}")
    room.configure("c.Logitlab.late_percent_per_day = 50")
    room.submit("ab", uploads(room, "mean") | {"timestamp.txt": b"2027-03-01 13:00:00 UTC"})
    (groups := room.root / "groups.csv").write_text("Pairs\n\nID;Group\nab;1\ncd;1\nef;1\n")
    room.run("logitlab", "import", "a1", "--groups", groups)
    assert [s.score for s in room.grade().standings.values()] == [3, 3, 3]
    extend(room.course, "a1", "cd", "1 day")
    assert [room.page_score(who) for who in ("ab", "cd", "ef")] == [6, 6, 6]

    room.submit("cd", uploads(room, "double"))
    standings = room.grade().standings
    assert [s.score for s in standings.values()] == [6, 4, None]
    assert "scores differently (ab, cd)" in room.page("ef")
