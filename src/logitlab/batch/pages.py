"""Keeping what is derived from the standings in step with them: the pages, and the penalties."""

import contextlib
import os
import re
from pathlib import Path

from logitlab.batch.gradebook import Gradebook
from logitlab.course.submissions import Submission, read_submission
from logitlab.feedback.page import PageWriter
from logitlab.files import digest, replace_file
from logitlab.model.assignment import Notebook
from logitlab.model.standing import Standing
from logitlab.repair.choose import MAX_NOTEBOOKS
from logitlab.store.attempts import Attempt
from logitlab.store.saving import save_penalties
from logitlab.store.standings import stale_penalties

_MAX_LISTED = 30
_FOOTER = "<!-- made from {} -->\n"
_FOOTER_START = _FOOTER.partition("{")[0].encode()


class Pages:
    """Each page ends with a hash of what it was made from, so it is rewritten only when stale."""

    def __init__(self, book: Gradebook) -> None:
        self._book, self._writer = book, PageWriter(book.assignment)

    def path(self, student: str, notebook: str) -> Path:
        folder = self._book.course.path("feedback", self._book.assignment.name, student)
        return folder / f"{notebook}.html"

    def warm_up(self) -> None:
        """Fill the formatting caches with the text and the code that every page has."""
        for template in self._book.assignment.templates:
            self._writer.page(template, Standing(""), template.filled_in({}))

    def refresh(self, standings: dict[str, Standing]) -> None:
        """Update the page of each of these students whose work has been looked at."""
        book, attempts = self._book, self._book.attempts()
        with book.database.reading() as db:
            penalties = stale_penalties(db, book.id, standings)
        if penalties:
            with book.database.writing() as db:
                save_penalties(db, penalties)
            changes = [f"{p.student} {p.stored:g} → {p.current:g}" for p in penalties]
            more = f", and {len(changes) - _MAX_LISTED} more" if len(changes) > _MAX_LISTED else ""
            book.course.announce(
                f"Late penalties changed: {', '.join(changes[:_MAX_LISTED])}{more}."
            )
        for standing in standings.values():
            if standing.marks or (standing.owner in attempts and standing.flags):
                self.write(standing, attempts.get(standing.owner, Attempt()), {})

    def write(self, standing: Standing, attempt: Attempt, fresh: dict[str, Notebook]) -> None:
        """Write a student's pages if stale. `fresh` has graded notebooks that are in memory."""
        book, student = self._book, standing.student
        made_from = digest(_shown(standing, attempt), book.assignment.digest, book.grader)
        footer = _FOOTER.format(made_from).encode()
        paths = {t.name: self.path(student, t.name) for t in book.assignment.templates}
        if all(_ends_with(path, footer) for path in paths.values()):
            return
        submission = read_submission(book.course, book.assignment.name, student)
        pages = {}
        for template in book.assignment.templates:
            name, notebook = template.name, None
            if standing.marks and not standing.is_outdated:
                notebook = fresh.get(name) or book.graded_notebook(standing.owner, name)
            pages[name] = self._writer.content(template, standing, notebook) + footer
        folder = book.course.path("feedback", book.assignment.name, student)
        files = submission.receipts | _under_other_names(pages, submission)
        files |= {f"{name}.html": page for name, page in pages.items()}
        for old in folder.glob("*.html"):
            if old.name not in files and _FOOTER_START in old.read_bytes()[-100:]:
                old.unlink()
        for name, content in files.items():
            replace_file(folder / name, content)
        book.course.share(folder)


def _under_other_names(pages: dict[str, bytes], submission: Submission) -> dict[str, bytes]:
    """Copy the pages under the student's own notebook names, by which the exchange fetches them."""
    names = {n.removesuffix(".ipynb") for n in submission.files if re.fullmatch(r"[^/]+\.ipynb", n)}
    renamed = [page for name, page in pages.items() if name not in names]
    others = sorted(name for name in names - pages.keys() if len(os.fsencode(name)) < 250)
    return {f"{name}.html": b"".join(renamed or pages.values()) for name in others[:MAX_NOTEBOOKS]}


def _shown(standing: Standing, attempt: Attempt) -> str:
    """Describe what a page shows, in a text that does not depend on the database's order."""
    by_cell = [
        sorted((notebook, sorted(cells.items())) for notebook, cells in part.items())
        for part in (standing.marks, standing.comments)
    ]
    facts = (
        (standing.name, *standing.partners),
        standing.flags,
        standing.lateness,
        sorted(standing.penalties.items()),
    )
    graded = attempt.files_digest, sorted(attempt.notebook_digests.items())
    return repr((by_cell, sorted(map(repr, facts)), graded))


def _ends_with(path: Path, ending: bytes) -> bool:
    with contextlib.suppress(OSError), path.open("rb") as file:
        file.seek(-len(ending), os.SEEK_END)
        return file.read() == ending
    return False
