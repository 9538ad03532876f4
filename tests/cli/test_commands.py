"""The commands whose other tests only call their functions also work as the real program."""

from datetime import timedelta

from support import small_notebook


def test_extend_gives_one_student_more_time(marked):
    marked.configure('c.Logitlab.timezone = "UTC"')
    marked.configure('c.Logitlab.due = {"a1": "2027-02-05 11:59 PM"}')
    output = marked.run("logitlab", "extend", "a1", "a", "2", "days")
    assert "a's deadline for a1 is Sun 7 Feb" in output
    with marked.api() as book:
        assert book.find_submission("a1", "a").extension == timedelta(days=2)


def test_mutate_names_a_wrong_solution_that_the_tests_miss(room):
    cells = small_notebook()
    cells[-2].source = "assert double(2) == 4"
    room.write_source(cells)
    assert "x * x" in room.run("logitlab", "mutate", "a1", expect=(3,))
