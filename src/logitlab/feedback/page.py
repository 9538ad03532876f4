"""The student's page: one HTML file that opens offline."""

import functools
import json
import mimetypes
from typing import Any
from urllib.parse import quote

from markupsafe import Markup

from logitlab.feedback import markup
from logitlab.feedback.view import student_cells, summarise
from logitlab.model import inert
from logitlab.model.assignment import Assignment, Cell, Notebook, Role, Template
from logitlab.model.standing import Standing


class PageWriter:
    def __init__(self, assignment: Assignment, shows_solutions: bool = False) -> None:
        """Only a page that `shows_solutions` may have a picture that was not handed out."""
        self._assignment = assignment
        self._files = assignment.support | (assignment.unlisted if shows_solutions else {})

    def page(self, template: Template, standing: Standing, notebook: Notebook | None) -> str:
        return markup.render(
            "page.html",
            assignment=self._assignment.name,
            notebook=template.name,
            summary=summarise(template, standing),
            cells=student_cells(template, notebook) if notebook else [],
            answers={cell.grade_id for cell in template.cells if cell.role is Role.ANSWER},
            text=self.text,
        )

    def content(self, template: Template, standing: Standing, notebook: Notebook | None) -> bytes:
        return self.page(template, standing, notebook).encode(errors="replace")

    def cells(self, cells: list[Cell]) -> str:
        macros: Any = markup.templates().get_template("cells.html").module
        return "".join(macros.whole(cell, self.text) for cell in cells)

    def solutions(self, notebooks: dict[Template, list[Cell]]) -> bytes:
        facts = {"assignment": self._assignment.name, "notebooks": notebooks, "text": self.text}
        return markup.render("solutions.html", **facts).encode(errors="replace")

    @functools.cached_property
    def _images(self) -> dict[str, str]:
        return {
            quote(name): markup.data_address(name, content)
            for name, content in self._files.items()
            if (mimetypes.guess_type(name)[0] or "").startswith("image/")
        }

    def text(self, cell: Cell) -> Markup:
        images = {k: v for k, v in self._images.items() if k in cell["source"]}
        for name, bundle in cell.get("attachments", {}).items():
            for mime, image in inert.images(bundle).items():
                images[f"attachment:{quote(name)}"] = f"data:{mime};base64,{''.join(image.split())}"
        return markup.markdown(cell["source"], images)


def returned_text(template: Template, standing: Standing) -> str:
    return markup.render("returned.md", summary=summarise(template, standing), inert=inert.markdown)


def returned_notebook(template: Template, standing: Standing, notebook: Notebook | None) -> bytes:
    """A real notebook with the feedback in its first cell, for an LMS that keeps the file name."""
    first = returned_text(template, standing)
    cells = [{"cell_type": "markdown", "id": "logitlab-feedback", "source": first}]
    cells += student_cells(template, notebook) if notebook else []
    return json.dumps(template.notebook([{**c, "metadata": {}} for c in cells]), indent=1).encode()
