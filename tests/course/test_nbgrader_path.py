"""Through nbgrader's own commands, its exchange, and its formgrader in a real browser."""

import contextlib
import getpass
import os

import nbformat
from downloads import CLASS, canvas
from support import (
    ATTACK,
    SHOWS_ATTACK,
    cell,
    free_port,
    is_listening,
    read_csv,
    run,
    serving,
    wait_until,
)

from logitlab.course.source import load_assignment


@contextlib.contextmanager
def formgrader(room, browser, place):
    port, log = free_port(), room.root.with_name("server.log")
    server = ["jupyter-server", "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    server += ["--IdentityProvider.token=test", "--ServerApp.port_retries=0"]
    with serving(room.root, *server, log=log, env=os.environ):
        wait_until(lambda: is_listening(port))
        page = browser.new_page()
        page.set_default_timeout(40_000)
        page.goto(f"http://127.0.0.1:{port}/login?next=/formgrader/{place}")
        page.fill("#password_input", "test")
        page.click("#login_submit")
        yield page, f"http://127.0.0.1:{port}/formgrader"


def enter_mark(page, cell, score, comment):
    page.get_by_text("Submission #1").click()
    page.wait_for_load_state("load")
    page.wait_for_function("window.formgrader?.grades?.loaded && formgrader.comments?.loaded")
    for box, text in ((f"input#{cell}", score), (f"textarea#{cell}-comment", comment)):
        page.locator(box).fill(text)
        with page.expect_response(lambda response: response.request.method == "PUT"):
            page.locator(box).blur()


def test_from_an_lms_download_to_its_upload(room, browser):
    archive, roster = canvas(room, [person for person in CLASS if person[0] == "waiting"])
    room.run("logitlab", "import", "a1", archive, "--roster", roster)
    with formgrader(room, browser, "manage_submissions/a1") as (page, address):
        page.locator("td.autograde a").click()
        page.get_by_text("Successfully autograded").wait_for()
        page.goto(f"{address}/gradebook/a1/work")
        enter_mark(page, "why", "1.5", "Say how.")
        page.goto(f"{address}/manage_submissions/a1")
        page.locator("td.generate-feedback a").click()
        page.get_by_text("Successfully generated feedback").wait_for()
        page.goto((room.root / "feedback/waiting/a1/work.html").as_uri())
        assert page.inner_text(".score") == "11.5 of 12 points"
        assert "Say how." in page.inner_text(".comment")
    assert "Exported 1 final" in room.run("logitlab", "export", "a1", "--into", roster)
    assert read_csv(room.root / "exports/a1-upload.csv")[-1]["A1 (9917)"] == "23.00"


def test_from_release_to_export(full_course, tmp_path, browser):
    room, student, home = full_course, getpass.getuser(), tmp_path / "student"
    (exchange := tmp_path / "exchange").mkdir()
    setting = f"c.Exchange.root = {str(exchange)!r}\nc.CourseDirectory.course_id = 'logitlab'"
    room.configure(setting)
    home.mkdir()
    (home / "nbgrader_config.py").write_text(f"c = get_config()\n{setting}")
    room.run("nbgrader", "generate_assignment", "ps1")
    room.run("nbgrader", "release_assignment", "ps1")

    run(home, "nbgrader", "fetch_assignment", "ps1")
    path = home / "ps1/logistic_regression.ipynb"
    notebook, key = nbformat.read(path, 4), load_assignment(room.course, "ps1").templates[0].key
    for each in notebook.cells:
        if each.cell_type == "code" and each.id != "predict":
            each.source = key.get(each.id, each.source)
        if each.id == "choosing-lambda":
            each.source = f"One, since zero overfits. {ATTACK}"
    notebook.cells.insert(2, cell(SHOWS_ATTACK))
    nbformat.write(notebook, path)
    report = run(home, "nbgrader", "validate", path)
    assert "predict(*small)" in report and "cost(*small)" not in report
    run(home, "nbgrader", "submit", "ps1")
    room.run("nbgrader", "collect", "ps1")

    with formgrader(room, browser, "manage_submissions/ps1") as (page, address):
        page.locator("td.autograde a").click()
        page.get_by_text("Successfully autograded").wait_for()
        assert room.totals("ps1") == {student: 72}

        page.goto(f"{address}/gradebook/ps1/logistic_regression")
        enter_mark(page, "choosing-lambda", "4.5", "And what of 100?")
        assert page.locator("img[src^='data:image/png']").count() == 4
        assert page.locator("a[href^='javascript:window'], img[onerror]").count() == 0
        assert page.evaluate("window.hacked") is None

    room.run("nbgrader", "autograde", "ps1", "--force")
    room.run("nbgrader", "generate_feedback", "ps1")
    room.run("nbgrader", "release_feedback", "ps1")
    room.run("nbgrader", "export")
    (row,) = read_csv(room.root / "grades.csv")
    assert (row["student_id"], row["score"], row["max_score"]) == (student, "76.5", "100.0")
    run(home, "nbgrader", "fetch_feedback", "ps1")
    (feedback,) = (home / "ps1/feedback").glob("*/logistic_regression.html")
    assert "And what of 100?" in feedback.read_text()
    assert "agrees_with_key" not in feedback.read_text()
