"""The marking screen beside nbgrader's formgrader, in headless Chromium, on one graded class."""

import contextlib
import random
import re
import shutil
import socket
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page, ViewportSize, sync_playwright

from benchmarks.measure import SCRIPTS

_READING_MS = 800
"""A pause on each answer, far shorter than anybody takes to read one."""
# From the key that goes on, until the frame with the next answer has been drawn.
_STOPWATCH = """() => {
  window.keys = 0, window.waits = [];
  let pressed = 0;
  addEventListener("keydown", (event) => { keys += 1; pressed = event.timeStamp; }, true);
  new MutationObserver(() => requestAnimationFrame(() => setTimeout(() => {
    waits.push(performance.now() - pressed);
  }))).observe(document.getElementById("answer"), { childList: true });
}"""
_FORMGRADER_READY = "window.formgrader?.grades?.loaded && formgrader.comments?.loaded"


@contextlib.contextmanager
def _serving(folder: Path, *command: str) -> Iterator[str]:
    """Yields the first link that the server prints."""
    log = folder / "server.log"
    with log.open("w") as file:
        program = [str(SCRIPTS / command[0]), *command[1:]]
        server = subprocess.Popen(program, cwd=folder, stdout=file, stderr=file)
    try:
        while not (link := re.search(r"http://127\S+", log.read_text())):
            if server.poll() is not None:
                raise RuntimeError(log.read_text())
            time.sleep(0.05)
        yield link[0]
    finally:
        server.terminate()
        server.wait()


def screen(page: Page, folder: Path, name: str, count: int) -> None:
    start = time.perf_counter()
    with _serving(folder, "logitlab", "mark", name, "--no-browser") as link:
        page.goto(link)
        home = time.perf_counter()
        page.keyboard.press("Enter")
        page.wait_for_selector("#items li")
        first = time.perf_counter()
        loads: list[Page] = []
        page.on("load", lambda loaded: loads.append(loaded))
        page.evaluate(_STOPWATCH)
        rng, ticked, done = random.Random(0), 0, 0
        while done < count and page.is_visible("#answer"):
            page.wait_for_timeout(_READING_MS)
            for key in rng.sample("123", rng.randrange(4)):
                page.keyboard.press(key)
                ticked += 1
            page.keyboard.press("Enter")
            done += 1
            page.wait_for_function(
                f"waits.length >= {done} || !document.getElementById('finished').hidden"
            )
        page.get_by_text("All saved").wait_for()
        keys, waits = page.evaluate("[keys, waits]")
    print(f"logitlab mark: first page {home - start:.1f} s, first answer {first - home:.1f} s")
    print(f"  next answer: median {statistics.median(waits):.0f} ms, slowest {max(waits):.0f} ms")
    print(f"  {done} answers, {ticked} items ticked, {keys} keys, {len(loads)} page loads")
    if keys > ticked + done or loads:
        raise SystemExit("It took a key or a page load too many.")


def formgrader(page: Page, folder: Path, count: int) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with contextlib.closing(sqlite3.connect(folder / "gradebook.db")) as db:
        (sheet,) = db.execute("select min(id) from submitted_notebook").fetchone()
    options = "--allow-root", "--ip=127.0.0.1", f"--port={port}", "--IdentityProvider.token=local"
    with _serving(folder, "jupyter", "server", *options):
        time.sleep(1)
        page.goto(f"http://127.0.0.1:{port}/login?next=/api")
        page.fill("#password_input", "local")
        page.click("#login_submit")
        start = time.perf_counter()
        page.goto(f"http://127.0.0.1:{port}/formgrader/submissions/{sheet}/")
        page.wait_for_function(_FORMGRADER_READY)
        first, waits = time.perf_counter() - start, []
        for _ in range(count):
            page.locator("input.score").first.fill("0.5")
            page.locator("input.score").first.blur()
            page.wait_for_timeout(_READING_MS)
            start = time.perf_counter()
            with page.expect_navigation():
                page.locator("li.next a").click()
            page.wait_for_function(_FORMGRADER_READY)
            waits.append(1000 * (time.perf_counter() - start))
    print(f"formgrader: first answer {first:.1f} s")
    print(f"  next answer: median {statistics.median(waits):.0f} ms, slowest {max(waits):.0f} ms")
    print(f"  {count} answers, {count} page loads")


@contextlib.contextmanager
def browser_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        program = shutil.which("chromium") or shutil.which("chromium-headless-shell")
        browser = playwright.chromium.launch(executable_path=program, args=[offline])
        size: ViewportSize = {"width": 1366, "height": 768}
        page = browser.new_page(viewport=size, bypass_csp=True)  # For the stopwatch.
        page.set_default_timeout(300_000)
        yield page
