"""Both pages in a real browser, and a search of all that a student gets for secrets."""

import html
import json
import re
import zipfile

import numpy as np
import pytest
from support import ATTACK, ROOT, SHOWS_ATTACK, Classroom, cell, filled_in, position

from checks import ps1
from logitlab.authoring.samples import Catalogue
from logitlab.batch.gradebook import open_gradebook
from logitlab.commands.export import export
from logitlab.commands.grade import grade
from logitlab.commands.init import init
from logitlab.commands.report import write_report
from logitlab.course.source import load_assignment
from logitlab.feedback.page import returned_notebook

NOTEBOOK = "logistic_regression"
SORTER = (ROOT / "src/logitlab/feedback/templates/sort.js").read_text()
# It prints its arguments, remembers them, and hands them back in errors and results.
SPY = """
seen = globals().get("seen", [])
def {name}(*arguments):
    seen.append((arguments, repr(arguments)))
    print(seen[-1][1])
    open("notes.txt", "a").write(seen[-1][1])
    {ending}
"""


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    init(folder := tmp_path_factory.mktemp("pages") / "course")
    room = Classroom(folder)
    assignment = load_assignment(room.course, "ps1")
    catalogue = Catalogue(room.course.root, assignment)
    right = {
        name: answers[-1].source
        for name, answers in (
            (n, [a for a in every if a.mistake is None]) for n, every in catalogue.answers.items()
        )
    }
    halved = next(a.source for a in catalogue.answers["cost"] if a.mistake == "halved")
    odd = "def predict(theta, X):\n    return X @ theta > {}"
    endings = [
        "raise ValueError([text for _, text in seen])",
        "return repr([text for _, text in seen]) + open('notes.txt').read()",
        "return seen[0][0]",
    ] * 2
    spy = {n: SPY.format(name=n, ending=e) for n, e in zip(right, endings, strict=True)}
    for student, answers in {
        "perfect": right,
        "middling": right | {"cost": halved, "predict": odd.format(1), "the-intercept": ATTACK},
        "alike": right | {"cost": halved, "predict": odd.format("2 / 2")},
        "blank": {},
        "spy": spy,
    }.items():
        notebook = filled_in(assignment, answers)
        if student == "middling":
            notebook["cells"].insert(position(notebook, "cost"), cell(SHOWS_ATTACK))
        if student == "spy":
            notebook["cells"].append(cell("print(seen, open('notes.txt').read())"))
        room.submit(student, {f"{NOTEBOOK}.ipynb": notebook}, "ps1")
    room.submit("damaged", {"<img src=x onerror=hacked=1>.ipynb": b'{"cells": ['}, "ps1")
    grade(room.course, "ps1", jobs=1)
    room.mark("middling", "the-intercept", 2, "See <b>2.1</b>.", "ps1", NOTEBOOK)
    write_report(room.course, "ps1")
    return room


def opened(browser, path, width=1000):
    page = browser.new_page(viewport={"width": width, "height": 800})
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert page.evaluate("window.hacked") is None
    assert page.locator("[onerror], [onload], a[href^=javascript]").count() == 0
    assert page.locator("script").all_text_contents() == [SORTER] * ("report" in path.name)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    return page


@pytest.mark.parametrize("width", [360, 1000])
@pytest.mark.parametrize(
    ("student", "phrases"),
    [
        ("perfect", ["82 of 100 points", "Full marks"]),
        (
            "middling",
            ["69.8 of 100", "exactly half of the right one", "expected:", "See <b>2.1</b>."],
        ),
        ("blank", ["0 of 100", "still raises NotImplementedError"]),
        ("damaged", ["cut off at line 1", "This is not a zero"]),
    ],
)
def test_a_students_page_is_offline_inert_and_fits(room, browser, student, phrases, width):
    page = opened(browser, room.root / f"feedback/{student}/ps1/{NOTEBOOK}.html", width)
    text = page.inner_text("main")
    assert [phrase for phrase in phrases if phrase not in text] == []
    assert page.locator("img:not([alt]), th:not([scope]):not(.text th)").count() == 0
    if student == "perfect":
        assert page.locator("img").count() == 8
        assert page.locator("math[display=block]").count() == 6
        assert "\\frac" not in text


@pytest.mark.parametrize("width", [360, 1000])
def test_the_report_groups_mistakes_and_links_to_feedback(room, browser, width):
    page = opened(browser, room.root / "autograded/ps1-report.html", width)
    assert "cut off at line 1" in page.inner_text(".alert")
    assert "2 students" in page.locator("section", has_text="cost: halved").inner_text()
    group = page.locator("section", has_text=re.compile(r"predict · 2 students"))
    assert group.locator("a").all_inner_texts() == ["alike", "middling"]
    group.get_by_role("link", name="middling").click()
    assert "69.8 of 100" in page.inner_text(".score")


def hidden_numbers():
    """The leading digits of the numbers in the hidden cases, in a form that any printout has."""
    arrays = [v for q in ps1.QUESTIONS for case in q.cases for v in case.values() if np.ndim(v)]
    numbers = np.abs(np.concatenate([np.ravel(array)[:9] for array in arrays]))
    return {f"{x:.12f}"[:8] for x in numbers if 0.01 < x < 10 and round(x, 5) != round(x, 11)}


def test_nothing_that_a_student_receives_holds_a_secret(room):
    export(room.course, "ps1", None, None, None)
    files = [*(room.root / "feedback").glob("*/ps1/*"), *(room.root / "release/ps1").glob("*.*")]
    texts = [html.unescape(re.sub(r"</?span[^>]*>", "", path.read_text())) for path in files]
    with zipfile.ZipFile(room.root / "exports/ps1-feedback.zip") as archive:
        texts += [archive.read(name).decode() for name in archive.namelist()]
    with open_gradebook(room.course, "ps1") as book:
        template = book.assignment.templates[0]
        for student, standing in book.standings().items():
            notebook = returned_notebook(
                template, standing, book.graded_notebook(student, NOTEBOOK)
            )
            texts.append(json.dumps(json.loads(notebook), ensure_ascii=False))
    received = "\n".join(texts)

    secrets = {"BEGIN HIDDEN", "BEGIN SOLUTION", "Rubric:", "logitlab.questions"}
    for original in template.cells:
        lines = {
            line.strip()
            for line in original.key.split("\n")
            if line.strip() not in original.released
        }
        secrets |= {line for line in lines if len(line) > 25}
    secrets |= {
        line.strip()
        for line in (ROOT / "checks/key.py").read_text().split("\n")
        if "logaddexp" in line
    }
    handed_in = "".join(path.read_text() for path in room.root.glob("submitted/*/ps1/*"))
    secrets = {secret for secret in secrets if secret not in handed_in}
    assert len(secrets) > 30
    numbers = hidden_numbers()
    graded = (room.root / f"autograded/spy/ps1/{NOTEBOOK}.ipynb").read_text()
    assert len(numbers) > 300 and "agrees_with_key" in graded
    assert "array([" in room.page("spy", "ps1", NOTEBOOK)
    found = {secret for secret in secrets if secret in received}
    leaked = numbers & set(re.findall(r"\d\.\d{6}", room.page("spy", "ps1", NOTEBOOK)))
    assert (found, leaked) == (set(), set())
