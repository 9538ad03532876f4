"""The screen and the formgrader share nbgrader's columns, and the store notices its accidents."""

import pytest
from support import RIGHT, cell, solution

from logitlab.commands.report import write_report
from logitlab.marking.calls import Save, Show
from logitlab.marking.session import open_session
from logitlab.model.marking import Marking

GIVEN = Marking(True, ("n1",), comment="Say more.")


def shown(room, student, cell="why"):
    with open_session(room.course) as session:
        return Show(student=student).answer(session.queue("a1", "work", cell))["groups"][0]


def give(room, student, marking, cell="why"):
    group = shown(room, student, cell)
    save = Save("First", seen=group["seen"], before=group["marking"], after=marking)
    with open_session(room.course) as session:
        assert save.answer(session.queue("a1", "work", cell))["refused"] == {}


def test_each_shows_the_marks_of_the_other(unmarked):
    give(unmarked, "ed", GIVEN)
    with unmarked.api() as book:
        assert book.find_grade("why", "work", "a1", "ed").manual_score == 1
        assert book.find_comment("why", "work", "a1", "ed").comment == "Say more."
    unmarked.mark("ed", "why", 0.5, "Less.")
    assert shown(unmarked, "ed")["marking"] == Marking(True, None, 0.5, comment="Less.")
    unmarked.exported()
    assert unmarked.page_score("ed") == 10.5 and "Names outliers" not in unmarked.page("ed")


@pytest.mark.parametrize("cell", ["why", "double-hidden"])
def test_a_mark_that_the_formgrader_blanks_is_asked_for_and_offered_back(unmarked, cell):
    marking = GIVEN if cell == "why" else Marking(True, points=1)
    give(unmarked, "cy", GIVEN)
    give(unmarked, "cy", marking, cell)
    score = unmarked.standings()["cy"].score
    unmarked.mark("cy", cell, None)
    assert "cleared in the formgrader" in unmarked.standings()["cy"].flags[0]
    give(unmarked, "cy", shown(unmarked, "cy", cell)["offer"], cell)
    standing = unmarked.standings()["cy"]
    assert (standing.is_final, standing.score) == (True, score)


def test_large_extra_credit_waits_until_it_is_confirmed(unmarked):
    unmarked.mark("ed", "why", 2)
    with unmarked.api() as book:
        book.find_grade("why", "work", "a1", "ed").extra_credit = 50
        book.db.commit()
    assert "50 points of extra credit" in unmarked.standings()["ed"].flags[0]
    assert unmarked.exported()["ed"]["status"] == "waiting for manual marks"
    give(unmarked, "ed", shown(unmarked, "ed")["marking"])
    assert float(unmarked.exported()["ed"]["score"]) == 62


def test_items_return_with_their_answer_and_show_only_once_final(unmarked):
    give(unmarked, "ed", GIVEN)
    for text, is_shown in (("Other.", False), ("They are spelt differently.", True)):
        unmarked.hand_in("ed", RIGHT | {"why": text})
        unmarked.grade()
        assert ("Names outliers" in unmarked.page("ed")) is is_shown


def test_the_report_lists_low_scores_and_the_formgraders_flags(unmarked):
    unmarked.hand_in("blank", {})
    unmarked.grade()
    with unmarked.api() as book:
        book.find_submission_notebook("work", "a1", "flo").flagged = True
        book.db.commit()
    attention = write_report(unmarked.course, "a1").read_text().split("Waiting for manual")[0]
    assert ">blank<" in attention and ">flo<" in attention and ">ada<" not in attention


def test_only_answers_that_mean_the_same_are_marked_together(unmarked):
    for student, text in (("five", "It is 5"), ("factorial", "It is 5!"), ("stop", "it is 5.")):
        unmarked.hand_in(student, RIGHT | {"why": text})
    unmarked.grade()
    assert [len(shown(unmarked, who)["seen"]) for who in ("five", "factorial")] == [2, 1]


def test_marked_code_is_reopened_when_a_cell_that_feeds_it_changes(room):
    parts = [cell(solution("data()", "return 1"), name, "answer") for name in ("data", "other")]
    room.write_source([*parts, cell(solution("show()", "pass"), "show", "written", 3)])
    answers = {"data": "Y = [1, 2]", "other": "Z = 0", "show": "print(Y)"}
    room.hand_in("a", answers)
    room.grade()
    give(room, "a", Marking(True, points=2), "show")
    for change, is_final in (({"other": "Z = 1"}, True), ({"data": "Y = [0]"}, False)):
        room.hand_in("a", answers | change)
        assert room.grade().standings["a"].is_final is is_final


def test_a_task_whose_notebook_changed_is_offered_its_earlier_mark(plain):
    give(plain, "cy", Marking(True, points=1, comment="Label the axes."), "plot")
    plain.hand_in("cy", RIGHT | {"why": "Other."})
    plain.grade()
    assert shown(plain, "cy", "plot")["offer"] == Marking(True, None, 1, comment="Label the axes.")
