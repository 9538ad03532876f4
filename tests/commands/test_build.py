import pytest
from support import ASSIGNMENTS, ROOT, cell, hidden, small_notebook

from logitlab.commands.build import build
from logitlab.course.folder import Course
from logitlab.course.release import prove
from logitlab.errors import LogitlabError
from logitlab.files import read_tree


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_the_tracked_release_is_not_stale(name):
    course = Course.find(ROOT)
    assert prove(course, name).files == read_tree(ROOT / "release" / name, course.directory.ignore)


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        (
            cell(hidden("assert double(2) == 5"), "typo", "test", 1),
            "`typo`.*own answers earn 0 of 1",
        ),
        (cell("# Hint: return x + x  # the secret solution", "hint"), "would give students"),
        (cell("## begin solution\nx = 1\n## end solution", "loose"), "marked exactly"),
        (cell("### BEGIN HIDEN TESTS\nx = 1\n### END HIDEN TESTS", "typo"), "marked exactly"),
        (cell("double(2)", "value", "test", 1), "ends in a number"),
    ],
    ids=["key-fails", "solution-leaks", "bad-marker", "misspelt-marker", "final-value"],
)
def test_an_unsound_assignment_is_not_released(room, extra, cause):
    room.write_source([*small_notebook(), extra])
    with pytest.raises(LogitlabError, match=cause):
        build(room.course, "a1")
    assert not (room.root / "release").exists()


def test_a_missing_kernel_is_caught(room):
    room.write_source(small_notebook(), kernel="conda-env-ml")
    with pytest.raises(LogitlabError, match="'conda-env-ml', which is not installed"):
        build(room.course, "a1")


def test_a_misspelt_setting_is_named(room):
    room.configure("c.Logitlab.cpu_second = 5")
    with pytest.raises(LogitlabError, match="Is it cpu_seconds"):
        Course.find(room.root)
