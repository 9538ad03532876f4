"""The checks in a released folder, run as a student runs them: with nothing of ours."""

import json
import subprocess
import sys

import pytest
from support import ASSIGNMENTS, ROOT

from logitlab.authoring.samples import Catalogue
from logitlab.commands.build import build
from logitlab.errors import LogitlabError

STUDENT = """
import contextlib, json, sys
sys.modules["logitlab"] = None
said = []
for cells in json.load(sys.stdin):
    names = {"__name__": "__main__"}
    said.append("")
    for source in cells:
        try:
            with contextlib.redirect_stdout(None):
                exec(source, names)
        except AssertionError as error:
            said[-1] += str(error)
print(json.dumps(said))
"""


def messages(bench, attempts, folder=None):
    """What the visible checks say to each of these (cell, source) pairs."""
    runs = [
        [
            source if original.grade_id == name else original.key
            for original in bench.template.cells
            if original.grade_id in ("setup", "given", "given-sigmoid", "example", "train")
            or (original.names and original.is_code)
            or original.grade_id == f"{name}-visible"
            or (name == "LogisticReg" and original.grade_id.endswith("-visible"))
        ]
        for name, source in attempts
    ]
    result = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", STUDENT],
        cwd=folder or ROOT / "release" / bench.assignment.name,
        input=json.dumps(runs),
        text=True,
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(result.stdout)


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_every_wrong_sample_fails_and_no_right_one(kit, name):
    answers = [a for each in Catalogue(ROOT, kit(name).assignment).answers.values() for a in each]
    answers = [answer for answer in answers if answer.mistake != "misspelt name"]
    said = messages(kit(name), [(answer.cell, answer.source) for answer in answers])
    assert [
        a.style for a, text in zip(answers, said, strict=True) if bool(text) != bool(a.loses)
    ] == []


SLIPS = [
    ("cost", "-np.mean", "-0.5 * np.mean", "exactly half of the right one"),
    ("cost", "-np.mean", "-7 * np.mean", "7 times the expected one"),
    ("cost_reg", "len(y)", "len(theta)", "expected"),
    ("cost_reg", "np.sum(theta[1:] ** 2)", "np.sum(theta[1:]) ** 2", "You square the sum"),
    ("cost_reg", "theta[1:]", "theta[:-1]", "Which end is the intercept?"),
    ("cost_reg", "np.sum", "np.mean", "takes the mean"),
    ("gradient", "X.T @", "X @", "the last size of `a`"),
    ("gradient", "X.T @ errors", "np.ones(7)", "an array of shape (7,) and not"),
]


def test_a_check_names_the_mistake(kit):
    key = kit("ps1").template.key
    said = messages(
        kit("ps1"), [(name, key[name].replace(old, new)) for name, old, new, _ in SLIPS]
    )
    for (*_, phrase), text in zip(SLIPS, said, strict=True):
        assert phrase in text


def test_a_mistake_is_named_where_the_check_leaves_out_an_argument(kit):
    source = kit("ps4").template.key["map_feature"].replace("range(degree + 1)", "range(degree)")
    assert "The highest degree is missing" in messages(kit("ps4"), [("map_feature", source)])[0]


def test_an_instructor_can_withhold_the_hints(full_course, kit):
    full_course.configure("c.Logitlab.visible_hints = False")
    build(full_course.course, "ps1")
    halved = kit("ps1").template.key["cost"].replace("-np.mean", "-0.5 * np.mean")
    (said,) = messages(kit("ps1"), [("cost", halved)], full_course.root / "release/ps1")
    assert "expected 0.4904" in said and "handouts" not in said
    assert "handouts" not in (full_course.root / "release/ps1/hints.json").read_text()


def test_a_known_mistake_must_fail_a_visible_check(full_course):
    with (full_course.root / "checks/ps1/cost.py").open("a") as file:
        file.write(
            "question.mistake('?', 'rare')(lambda t, X, y: key.cost(t, X, y) + (len(y) == 7))"
        )
    with pytest.raises(LogitlabError, match="no visible check fails on `cost`: rare"):
        build(full_course.course, "ps1")
