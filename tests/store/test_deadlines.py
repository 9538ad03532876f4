"""Due dates and extensions have one owner, whoever writes them."""

import pytest
from downloads import CLASS, moodle
from support import RIGHT

from logitlab.commands.extend import extend
from logitlab.commands.import_ import import_download
from logitlab.errors import LogitlabError

POLICY = 'c.Logitlab.timezone = "UTC"\nc.Logitlab.late_percent_per_day = 10'


def due(room, day):
    room.configure(f'{POLICY}\nc.Logitlab.due = {{"a1": "2027-03-{day:02} 12:00"}}')


def score(room, student):
    """The same in the grades file, on the page and in nbgrader's columns."""
    exported = float(room.exported()[student]["score"])
    with room.api() as book:
        work = book.find_submission("a1", student)
        assert exported == room.page_score(student) == work.score - work.late_submission_penalty
    return exported


def test_nbgraders_extension_outlasts_moodles_and_ours(room):
    due(room, 1)
    archive, roster = moodle(room, CLASS[:1], when="Friday, 5 March 2027, 9:00 AM")

    def moodle_extends(until):
        status = f'"Submitted - Extension granted until: {until} March 2027, 12:00 PM"'
        changed = roster.with_name("changed.csv")
        changed.write_bytes(roster.read_bytes().replace(b"Submitted for grading", status.encode()))
        import_download(room.course, "a1", archive, changed)
        room.grade()

    moodle_extends(2)
    assert score(room, "zoe") == 7
    extend(room.course, "a1", "zoe", "2 days")
    assert score(room, "zoe") == 8
    with room.api() as book:
        book.grant_extension("a1", "zoe", days=3)
    for until in (2, 3):
        moodle_extends(until)
        assert score(room, "zoe") == 9
    moodle_extends(6)
    assert score(room, "zoe") == 10


def test_a_due_date_has_one_owner(room):
    due(room, 1)
    for student in "ab":
        room.hand_in(student, RIGHT, **{"timestamp.txt": b"2027-03-05 09:00:00 UTC"})
    extend(room.course, "a1", "b", "2027-03-04 12:00")
    room.grade()
    assert (score(room, "a"), score(room, "b")) == (6, 9)

    due(room, 2)
    with pytest.raises(LogitlabError, match="Run `logitlab grade a1` first"):
        room.exported()
    assert "a1 is now due on Tue 2 Mar" in room.run("logitlab", "grade", "a1")
    assert (score(room, "a"), score(room, "b")) == (7, 9)

    with room.api() as book:  # What the formgrader's form does.
        book.update_or_create_assignment("a1", duedate="2027-03-03 12:00:00 UTC")
    before = room.facts()
    for command in (room.grade, room.exported):
        with pytest.raises(LogitlabError, match=r"two due dates.*3 Mar.*gradebook.*2 Mar"):
            command()
    assert room.facts() == before
    room.configure("c.Logitlab.due = {}")
    assert (score(room, "a"), score(room, "b")) == (8, 9)
