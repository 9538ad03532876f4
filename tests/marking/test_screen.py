"""The marking screen in a real browser, by keyboard."""

from playwright.sync_api import expect
from support import ATTACK, RIGHT, SHOWS_ATTACK, cell

from logitlab.course.source import load_assignment

expect.set_options(timeout=30_000)
BY_RUBRIC = {"ada": 12, "bo": 12, "cy": 7, "di": 7, "ed": 10, "flo": 11}


class Marker:
    def __init__(self, browser, link, name, question="why"):
        self.page = page = browser.new_page(viewport={"width": 1366, "height": 768})
        self.requests, self.errors = [], []
        page.on("request", lambda request: self.requests.append(request))
        page.on("pageerror", lambda error: self.errors.append(error))
        page.clock.install()
        page.goto(link)
        page.fill("#who", name)
        page.get_by_role("link", name=question, exact=True).press("Enter")
        self.wait()

    def wait(self):
        self.page.wait_for_selector("#panes[aria-busy=false]")

    def press(self, *keys):
        if keys == ("Enter",):
            self.page.clock.fast_forward(700)  # Any sooner, it would be taken for a double press.
        for key in keys:
            is_named = key in ("Enter", "Control+a", "ArrowLeft", "ArrowDown")
            (self.page.keyboard.press if is_named else self.page.keyboard.type)(key)
            self.wait()

    @property
    def answer(self):
        is_shown = self.page.is_visible("#answer")
        return self.page.inner_text("#answer").casefold() if is_shown else None

    def mark(self):
        """As the rubric says."""
        text = self.answer
        self.press(*"1" * ("outliers" in text), *"2" * ("stays" in text), "Enter")
        return text

    def finish(self):
        seen = list(iter(lambda: self.answer and self.mark(), None))
        self.saved()
        return seen

    def saved(self):
        expect(self.page.locator("#saving")).to_have_text("All saved")
        assert self.errors == []

    def find(self, words):
        self.press("/", words)
        expect(self.page.locator("#matches")).to_have_text("1 found")
        self.press("Enter")
        expect(self.page.locator("#search")).to_be_hidden()
        self.wait()


def exported(room):
    rows = room.exported().items()
    return {who: float(row["score"]) for who, row in rows if row["status"].startswith("graded")}


def test_a_class_is_marked_by_keyboard_with_no_page_load(unmarked, start, browser):
    _, link = start(unmarked)
    marker = Marker(browser, link, "First")
    page = marker.page
    assert "The secret model answer" in page.inner_text("aside")
    assert "Why is the mean" in page.inner_text("aside")
    assert page.evaluate("document.documentElement.scrollHeight") <= 768
    marker.find("spelt")
    assert "ed" not in page.inner_text("#about").split()
    marker.press("n")
    expect(page.locator("#about")).to_contain_text("· ed")
    marker.press("1", "2", "Enter", "u", "1", "2", "a", "0.5", "c", "Think of *outliers*.", "Enter")
    marker.press("s")
    assert len(marker.finish()) == 3
    marker.press("s")
    assert len(marker.finish()) == 1
    assert [r.resource_type for r in marker.requests].count("document") == 2
    assert all(request.url.startswith((link, "data:")) for request in marker.requests)

    assert exported(unmarked) == unmarked.totals() == BY_RUBRIC | {"ed": 10.5}
    page.goto((unmarked.root / "feedback/flo/a1/work.html").as_uri())
    assert page.locator(".rubric .good p").all_inner_texts() == ["Names outliers."]
    assert page.locator(".rubric .soft p").all_inner_texts() == ["Says that the median stays."]
    assert "<em>outliers</em>" in unmarked.page("ed")
    assert "secret model" not in unmarked.page("ed")


def test_a_double_press_gives_no_unread_answer_a_zero(unmarked, start, browser):
    marker = Marker(browser, start(unmarked)[1], "First")
    clock = marker.page.clock
    clock.pause_at(marker.page.evaluate("Date.now()") / 1000 + 30)
    marker.mark()
    unread = marker.answer
    clock.run_for(600)
    marker.page.keyboard.press("Enter")
    marker.wait()
    assert marker.answer == unread
    marker.press("Enter")
    assert marker.answer != unread


def test_a_mark_is_taken_as_soon_as_the_page_opens(unmarked, start, browser):
    marker = Marker(browser, start(unmarked)[1], "First")
    marker.page.evaluate("() => { performance.now = () => 1 }")
    first = marker.answer
    marker.press("1", "Enter")
    assert marker.answer != first


def test_two_markers_get_different_answers_and_a_clash_is_shown(unmarked, start, browser):
    for number in range(14):
        unmarked.hand_in(f"s{number}", RIGHT | {"why": f"Outliers, {number} of them."})
    unmarked.grade()
    _, link = start(unmarked)
    first, second = (Marker(browser, link, name) for name in ("First", "Second"))
    for marker in (first, second):
        marker.find("spelt")
    first.press("1", "c", "Generous.", "Enter")
    first.saved()
    second.press("Enter")  # A blank, which in the formgrader would erase the first mark.
    expect(second.page.locator("#trouble")).to_contain_text("Not saved: 1 mark")
    seen = [second.mark()] if second.page.is_hidden("#notice") else []
    expect(second.page.locator("#notice")).to_contain_text("First has changed its mark")
    second.press("s")
    seen += [first.mark(), second.mark(), *first.finish(), *second.finish()]
    assert len(seen) == len(set(seen)) == 18
    assert exported(unmarked) == BY_RUBRIC | {"ed": 11} | {f"s{n}": 11 for n in range(14)}
    second.find("spelt")
    assert "First gave 1, with the comment: Generous." in second.page.inner_text("#history")


def test_a_rubric_changed_halfway_applies_to_everyone(unmarked, start, browser):
    marker = Marker(browser, start(unmarked)[1], "First")
    for words in ("ada", "pull it."):
        marker.find(words)
        marker.mark()
    marker.press("r", "Control+a", "0.25", "Enter")
    assert "2 students: 2 → 1.25" in marker.page.inner_text("#effect")
    assert unmarked.totals()["ada"] == 12
    marker.press("Enter")
    marker.finish()
    assert exported(unmarked) == BY_RUBRIC | {"ada": 11.25, "bo": 11.25, "cy": 6.25, "flo": 10.25}


def test_a_mark_never_lands_on_an_answer_that_nobody_saw(unmarked, start, browser):
    marker = Marker(browser, start(unmarked)[1], "First")
    marker.finish()
    marker.find("flo")
    unmarked.hand_in("flo", RIGHT | {"why": "I have changed my mind."})
    unmarked.grade()
    marker.press("2", "Enter")
    expect(marker.page.locator("#notice")).to_contain_text("has changed since you saw it")
    assert "changed my mind" in marker.answer
    marker.press("s")  # Paging past does not make the old mark final.
    assert "flo" not in exported(unmarked)
    marker.press("ArrowLeft")
    marker.finish()
    assert exported(unmarked) == BY_RUBRIC | {"flo": 10}


def test_marks_outlast_a_killed_server_and_a_closed_page(unmarked, start, browser):
    server, link = start(unmarked)
    marker = Marker(browser, link, "First")
    marker.mark()
    marker.page.keyboard.press("Enter")  # A slip of the finger marks nothing.
    marker.saved()
    server.kill()
    marker.mark()
    marker.mark()
    expect(marker.page.locator("#trouble")).to_contain_text("2 marks not saved yet")
    marker.page.on("dialog", lambda dialog: dialog.accept())
    address = marker.page.url
    marker.page.goto("about:blank")
    assert start(unmarked)[1] == link
    marker.page.goto(address)
    marker.wait()
    assert len(marker.finish()) == 2
    assert exported(unmarked) == BY_RUBRIC


def test_wrong_code_takes_one_mark_and_a_flag_holds_the_grade(unmarked, start, browser):
    _, link = start(unmarked)
    marker = Marker(browser, link, "First", "double")
    assert all(text in marker.answer for text in ("x * x", "x**2", "expected"))
    marker.press("a", "5", "Enter")
    assert "from 0 to 4" in marker.page.inner_text("#unfit")
    marker.press("Control+a", "1", "c", "That is the square.", "Enter")
    marker.saved()
    marker = Marker(browser, link, "First")
    marker.find("spelt")
    marker.press("f", "Is this a joke?", "Enter")
    marker.finish()
    assert exported(unmarked).keys() == BY_RUBRIC.keys() - {"ed"}
    assert "That is the square." in unmarked.page("di") and "joke" not in unmarked.page("ed")

    page = marker.page
    marker.page.goto(link)
    page.get_by_text("Class report").click()
    assert "Is this a joke?" in page.inner_text("main")
    assert "by hand" not in "".join(page.locator(".alert").all_inner_texts())
    page.locator("table").last.get_by_text("Score").click()
    names = page.locator("table").last.locator("tbody th").all_inner_texts()
    assert {*names[:2]} == {"cy", "di"}
    page.get_by_role("link", name="cy", exact=True).last.click()
    assert page.inner_text(".score") == "8 of 12 points"
    page.goto(link)
    page.get_by_text("1 flagged").click()
    marker.wait()
    marker.finish()
    assert exported(unmarked) == BY_RUBRIC | {"cy": 8, "di": 8}


def test_with_no_rubric_there_are_points_and_reusable_comments(plain, start, browser):
    _, link = start(plain)
    marker = Marker(browser, link, "First")
    marker.press("-1", "Enter")
    assert "from 0 to 2" in marker.page.inner_text("#unfit")
    marker.press("Control+a", "1.5/2", "c", "Say how.", "Enter")
    marker.saved()
    marker.press("1", "c", "ArrowDown", "Enter")
    marker.saved()
    marker = Marker(browser, link, "First", "plot")
    assert "Axes." in marker.page.inner_text("aside")
    marker.press("3", "Enter", "d", "Enter")
    marker.saved()
    assert sorted(exported(plain).values()) == [14, 14.5]
    assert all("Say how." in plain.page(s) and "Axes" not in plain.page(s) for s in ("cy", "di"))


def test_students_content_is_inert(unmarked, start, browser):
    template = load_assignment(unmarked.course, "a1").templates[0]
    notebook = template.filled_in(RIGHT | {"why": f"Trap {ATTACK}"})
    notebook["cells"].insert(2, cell(SHOWS_ATTACK))
    unmarked.submit("trap", notebook)
    unmarked.grade()
    marker = Marker(browser, start(unmarked)[1], ATTACK)
    marker.find("trap")
    for key in ("n", "w", "w", "/"):  # With names, then the whole notebook, then the search.
        marker.press(key)
        marker.page.wait_for_timeout(500)
        for frame in marker.page.frames:
            assert frame.evaluate("window.hacked") is None
            assert frame.locator("[onerror], a[href^=javascript], body script").count() == 0
    assert "window.hacked" in marker.page.frames[1].inner_text("body")
