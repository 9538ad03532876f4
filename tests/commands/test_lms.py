"""Download, grade and upload, with synthetic students."""

import io
import json
import stat
import zipfile

import nbformat
import pytest
from downloads import CLASS, MOODLE_LAYOUTS, canvas, moodle, uploads, zipped
from support import read_csv, snapshot

from logitlab.commands.export import export, export_totals
from logitlab.commands.extend import extend
from logitlab.commands.grade import grade
from logitlab.commands.import_ import import_download
from logitlab.errors import LogitlabError


@pytest.mark.parametrize("layout", ["canvas", *MOODLE_LAYOUTS])
def test_round_trip(room, layout):
    def download(people):
        return canvas(room, people) if layout == "canvas" else moodle(room, people, layout)

    first_try = [("zoe", "Zoë", "Sámple", "blank", 0), *CLASS[1:]]
    import_download(room.course, "a1", *download(first_try))
    archive, roster = download(CLASS)
    result = import_download(room.course, "a1", archive, roster)
    changes = {who: change for who, (_, change) in result.matched.items()}
    assert changes == {login: "unchanged" for login, *_ in CLASS[1:-1]} | {"zoe": "replaced"}
    assert (result.missing, result.unmatched, len(result.ignored)) == (["absent"], {}, 1)
    assert (room.root / ".logitlab/a1/replaced/zoe/1/work.ipynb").is_file()

    grade(room.course, "a1", jobs=1)
    sent = export(room.course, "a1", roster, None, None)
    assert (set(sent.held_back), sent.missing) == ({"broken", "waiting"}, ["absent"])
    column = "A1 (9917)" if layout == "canvas" else "Grade"
    before, after = read_csv(roster), read_csv(room.root / "exports/a1-upload.csv")
    uploaded = [row for row in after if row.get("Student") != "    Points Possible"]
    assert uploaded == [
        {name: value for name, value in row.items() if name != "Quiz (1)"}
        | {column: f"{2 * n:.2f}"}
        for row, (*_, n) in zip(before[-len(CLASS) :], CLASS, strict=True)
        if n is not None
    ]
    assert "Scores out of 12 were scaled to the column's 24." in sent.notes

    grades = {row["student"]: row for row in read_csv(room.root / "exports/a1-grades.csv")}
    assert grades["formula"]["name"] == "'=1+1 Sample"
    assert (grades["waiting"]["score"], grades["waiting"]["why"]) == ("", "pending")
    assert (grades["broken"]["score"], grades["broken"]["status"]) == ("", "not graded")
    assert "cut off" in grades["broken"]["notes"]

    returned = {}
    with zipfile.ZipFile(room.root / "exports/a1-feedback.zip") as feedback:
        for name in feedback.namelist():
            numbers = [int(part) for part in name.split("/")[0].split("_") if part.isdigit()]
            content = feedback.read(name)
            if layout == "canvas":
                assert numbers[1] == 880000 + 10 * (numbers[0] - 4100)
                if name.endswith(".zip"):
                    content = zipfile.ZipFile(io.BytesIO(content)).read("work-feedback.ipynb")
                nbformat.validate(json.loads(content))
            returned[CLASS[numbers[0] - (4100 if layout == "canvas" else 70310)][0]] = (
                content.decode()
            )
    assert list(returned) == sorted(login for login, *_ in CLASS[:6])
    assert "cut off" in returned["broken"] and "This is not a zero" in returned["broken"]
    for login, *_, points in CLASS[:5]:
        assert f": {points} of 12" in returned[login] or f">{points} <span>of 12" in returned[login]
        assert "31337" not in returned[login]


def test_ids_last_across_assignments_and_namesakes_stay_apart(room):
    room.write_source(nbformat.read(room.root / "source/a1/work.ipynb", 4).cells, "a2")
    twins = CLASS[1:3]
    import_download(room.course, "a1", *moodle(room, twins))
    archive, roster = moodle(room, twins[::-1], first_number=90000)
    assert len(import_download(room.course, "a2", archive, None).unmatched) == 2
    import_download(room.course, "a2", archive, roster)
    for login, *_ in twins:
        first, second = (room.root / f"submitted/{login}/{a}/work.ipynb" for a in ("a1", "a2"))
        assert first.read_bytes() == second.read_bytes()


def test_a_plain_folder_and_nbgraders_release_feedback(room, tmp_path):
    (folder := tmp_path / "work" / "cd456").mkdir(parents=True)
    (folder / "mine.ipynb").write_bytes(uploads(room, "mean")["work.ipynb"])
    (folder.parent / "ab123_work.ipynb").write_bytes(uploads(room, "double")["work.ipynb"])
    (exchange := tmp_path / "exchange").mkdir()
    room.configure(f"c.Exchange.root = {str(exchange)!r}")
    assert "Read a plain folder: 2 new" in room.run("logitlab", "import", "a1", folder.parent)
    grade(room.course, "a1", jobs=1)
    assert room.totals() == {"ab123": 4, "cd456": 6}
    room.run("nbgrader", "release_feedback", "a1")
    assert len(list(exchange.glob("logitlab/feedback/*.html"))) == 2


@pytest.mark.parametrize("kind", ["../../escape.ipynb", "/tmp/escape.ipynb", "link", "bomb"])
def test_an_unsafe_archive_is_refused_with_nothing_written(room, tmp_path, kind):
    with zipfile.ZipFile(path := tmp_path / "bad.zip", "w") as archive:
        archive.writestr("ab123/work.ipynb", "{}")
        archive.writestr(info := zipfile.ZipInfo(kind), "source/a1/work.ipynb")
        info.external_attr = stat.S_IFLNK << 16 if kind == "link" else 0
        info.file_size = 600 << 20 if kind == "bomb" else info.file_size
    before = snapshot(tmp_path)
    with pytest.raises(LogitlabError, match=r"unsafe path|holds a link|passes the limit"):
        import_download(room.course, "a1", path, None)
    assert {n: c for n, c in snapshot(tmp_path).items() if not n.endswith("lock")} == before


LATE_POLICY = """
c.Logitlab.timezone = "America/New_York"
c.Logitlab.due = {"a1": "March 13, 2027 11:59 PM"}
c.Logitlab.late_percent_per_day = 10
c.Logitlab.late_grace_minutes = 15
c.Logitlab.late_cap_percent = 30
"""


def test_the_late_policy_covers_manual_marks_and_yields_to_extensions(room):
    room.configure(LATE_POLICY)
    extend(room.course, "a1", "before", "2 days")
    times = {"grace": "03-14 05:10", "day": "03-14 05:20", "cap": "04-01 00:00"}
    times |= {"before": "03-16 03:58", "after": "03-16 03:58"}
    for student, time in times.items():
        stamp = {"timestamp.txt": f"2027-{time}:00.000000 UTC".encode()}
        room.submit(student, uploads(room, "written") | stamp)
    grade(room.course, "a1", jobs=1)
    room.mark("day", "why", 2)
    assert "Mon 15 Mar 2027, 23:59 EDT" in extend(room.course, "a1", "after", "2027-03-15 11:59 PM")
    scores = {student: s.score for student, s in grade(room.course, "a1").standings.items()}
    assert scores == {"grace": 10, "day": 10.8, "cap": 7, "before": 10, "after": 10}
    assert "after a penalty of 1.2 points" in room.page("day")


def test_moodles_times_are_used_and_canvas_lateness_is_left_to_canvas(room):
    room.configure(LATE_POLICY)
    import_download(room.course, "a1", *canvas(room, CLASS[:1], late=["zoe"]))
    assert grade(room.course, "a1").standings["zoe"].score == 10
    assert room.standings()["zoe"].handed_in is None
    assert "Canvas marked this late" in room.page("zoe")
    assert extend(room.course, "a1", "4100", "1 day").startswith("zoe's deadline")
    import_download(
        room.course, "a1", *moodle(room, CLASS[2:3], when="Sunday, 14 March 2027, 9:41 PM")
    )
    assert grade(room.course, "a1").standings["twin2"].score == pytest.approx(5.4)


def test_an_older_download_does_not_replace_newer_work(room):
    room.configure(LATE_POLICY)
    for kind, day in (("mean", "Friday, 5"), ("double", "Monday, 1")):
        download = moodle(room, [("zoe", "Z", "S", kind, 0)], when=f"{day} March 2027, 9:41 PM")
        result = import_download(room.course, "a1", *download)
    assert "older" in result.matched["zoe"][1]
    assert room.grade().standings["zoe"].score == 6


@pytest.mark.parametrize("folder", [".venv", "output"])
def test_one_students_heap_of_files_holds_up_nobody(room, tmp_path, folder):
    heap = {f"cd456/{folder}/{number}.py": b"" for number in range(2100)}
    work = uploads(room, "mean")["work.ipynb"]
    (path := tmp_path / "all.zip").write_bytes(
        zipped({"ab123/work.ipynb": work, "cd456/work.ipynb": work} | heap)
    )
    result = import_download(room.course, "a1", path, None)
    is_clutter = folder == ".venv"
    assert list(result.matched) == ["ab123", "cd456"][: 1 + is_clutter]
    assert list(result.unmatched) == ["cd456 <- cd456"][is_clutter:]


def test_early_feedback_has_no_grade_and_nothing_of_a_markers(room):
    import_download(room.course, "a1", *canvas(room, CLASS[5:7]))
    room.grade()
    room.mark("waiting", "why", 1.5, "Say how.")
    assert "Early feedback for 2" in room.run("logitlab", "export", "a1", "--early", expect=(3,))
    (path,) = (room.root / "exports").iterdir()
    with zipfile.ZipFile(path) as archive:
        broken, waiting = (archive.read(name).decode() for name in sorted(archive.namelist()))
    assert "cut off" in broken and "10 of 12" in waiting and "Say how" not in waiting


def test_the_terms_totals_wait_for_each_of_their_grades(room):
    room.write_source(nbformat.read(room.root / "source/a1/work.ipynb", 4).cells, "a2")
    for name, people in (("a1", CLASS), ("a2", CLASS[:2])):
        import_download(room.course, name, *canvas(room, people))
        grade(room.course, name, jobs=1)
    assert export_totals(room.course, None).held_back.keys() == {"a1"}
    rows = {r["student"]: list(r.values())[2:] for r in read_csv(room.root / "exports/totals.csv")}
    assert rows["twin1"] == ["4", "4", "8", "24"]
    assert rows["twin2"] == ["6", "missing", "6", "24"]
    assert rows["waiting"] == ["waiting for manual marks", "missing", "", "24"]


def test_grades_never_go_into_a_column_that_says_who_a_student_is(room):
    archive, roster = canvas(room, CLASS[:1])
    import_download(room.course, "a1", archive, roster)
    grade(room.course, "a1", jobs=1)
    with pytest.raises(LogitlabError, match="Name one with --column"):
        export(room.course, "a1", roster, None, "Section")
