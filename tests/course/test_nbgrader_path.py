"""One student through ps1 with nbgrader's own commands, its exchange and its formgrader."""

import csv
import getpass

import nbformat
from support import ATTACK, SHOWS_ATTACK, cell, free_port, run, serving, wait_until

from logitlab.course.source import load_assignment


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

    port, log = free_port(), tmp_path / "server.log"
    server = ["jupyter", "server", "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    server += ["--IdentityProvider.token=test", "--ServerApp.port_retries=0"]
    with serving(room.root, *server, log=log):
        wait_until(lambda: "is running at" in log.read_text())
        page, address = browser.new_page(), f"http://127.0.0.1:{port}/formgrader"
        page.set_default_timeout(40_000)
        page.goto(f"http://127.0.0.1:{port}/login?next=/formgrader/manage_submissions/ps1")
        page.fill("#password_input", "test")
        page.click("#login_submit")
        page.locator("td.autograde a").click()
        page.get_by_text("Successfully autograded").wait_for()
        assert room.totals("ps1") == {student: 72}

        page.goto(f"{address}/gradebook/ps1/logistic_regression")
        page.get_by_text("Submission #1").click()
        page.wait_for_load_state("load")
        score = page.locator("input#choosing-lambda")
        wait_until(
            lambda: page.evaluate(
                "window.formgrader?.grades?.loaded && formgrader.comments?.loaded"
            )
        )
        score.fill("4.5")
        score.blur()
        page.locator("textarea#choosing-lambda-comment").fill("And what of 100?")
        page.locator("textarea#choosing-lambda-comment").blur()
        wait_until(lambda: room.standings("ps1")[student].comments)
        assert page.locator("img[src^='data:image/png']").count() == 4
        assert page.locator("a[href^='javascript:window'], img[onerror]").count() == 0
        assert page.evaluate("window.hacked") is None

    room.run("nbgrader", "autograde", "ps1", "--force")
    room.run("nbgrader", "generate_feedback", "ps1")
    room.run("nbgrader", "release_feedback", "ps1")
    room.run("nbgrader", "export")
    (row,) = csv.DictReader((room.root / "grades.csv").read_text().splitlines())
    assert (row["student_id"], row["score"], row["max_score"]) == (student, "76.5", "100.0")
    run(home, "nbgrader", "fetch_feedback", "ps1")
    (feedback,) = (home / "ps1/feedback").glob("*/logistic_regression.html")
    assert "And what of 100?" in feedback.read_text()
    assert "agrees_with_key" not in feedback.read_text()
