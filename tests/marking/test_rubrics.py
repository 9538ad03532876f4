import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ASSIGNMENTS, small_notebook

from logitlab.course.source import load_assignment
from logitlab.marking.similarity import similar_order
from logitlab.model.marking import parts_of
from logitlab.model.rubric import Item, Rubric, split_rubric


@pytest.mark.parametrize(
    "text",
    [
        "Model.\nRubric:\n- 1.5: One.\n- -1: Two\n  lines.",
        "Model.\n**Rubric**\n\n* (1,5 points) One.\n* −1 pt: Two lines.",
        "Model.\n# RUBRIC\n# - +1.5: One.\n# - -1: Two lines.",
    ],
)
def test_a_rubric_as_people_type_it(text):
    items = Item("n1", 1.5, "One."), Item("n2", -1, "Two lines.")
    assert split_rubric(text) == ("Model.", Rubric(items))


def test_half_a_rubric_is_none():
    assert split_rubric("Rubric:\n- 1: One.\n- Two.")[1] == Rubric()


@given(st.lists(st.integers(-9, 9), max_size=5), st.sets(st.sampled_from("01234")))
def test_items_never_take_a_mark_out_of_range(points, ticked):
    rubric = Rubric(tuple(Item(str(n), value, "") for n, value in enumerate(points)))
    assert 0 <= rubric.earned(ticked, 6) <= 6


def test_deductions_start_from_full_marks():
    assert Rubric((Item("a", -1, ""), Item("b", -2, ""))).earned("b", 6) == 4
    assert Rubric((Item("a", -1, ""), Item("b", 0.5, ""))).earned("ab", 6) == 5.5


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_each_written_question_has_a_rubric_that_adds_up(kit, name):
    written = [part for part in parts_of(kit(name).template) if not part.is_tested]
    sums = [sum(item.points for item in part.written_rubric.items) for part in written]
    assert written and sums == [part.points for part in written]


@pytest.mark.parametrize("size", [6, 900])
def test_similar_answers_come_together(size):
    texts = [("lower the threshold", "fit with more data")[n % 2] + f" {n}" for n in range(size)]
    order = similar_order(texts)
    assert sorted(order) == list(range(size))
    assert len({position % 2 for position in order[: size // 2]}) == 1


def test_a_model_answer_keeps_a_last_line_that_has_no_word(room):
    cells = small_notebook()
    cells[-3].source = "### BEGIN SOLUTION\n$$\nx = 1\n$$\n### END SOLUTION"
    room.write_source(cells)
    parts = parts_of(load_assignment(room.course, "a1").templates[0])
    assert [part.model_answer for part in parts if not part.is_tested] == ["$$\nx = 1\n$$"]
