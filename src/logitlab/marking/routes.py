"""The marking screen's addresses. Each begins with a marker's secret."""

import asyncio
import getpass
import json
import logging
import re
from importlib.resources import files
from typing import Any

import msgspec
from tornado import web

from logitlab.errors import LogitlabError
from logitlab.feedback.report import SORTER_HASH
from logitlab.marking import calls, pages
from logitlab.marking.access import Access
from logitlab.marking.queue import QuestionQueue
from logitlab.marking.session import MarkingSession

_HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; script-src 'self' {SORTER_HASH}; "
    "style-src 'self' 'unsafe-inline'; img-src data:; connect-src 'self'; frame-src 'self'; "
    "frame-ancestors 'self'; base-uri 'none'; form-action 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_STATIC = {path.name: path for path in files("logitlab.marking").joinpath("static").iterdir()}
_TYPES = {"js": "text/javascript", "css": "text/css"}


class _Guarded(web.RequestHandler):
    is_first_page = False

    def initialize(self, session: MarkingSession, access: Access) -> None:
        self.session, self.access = session, access

    def set_default_headers(self) -> None:
        for name, value in _HEADERS.items():
            self.set_header(name, value)

    def prepare(self) -> None:
        marker = self.access.marker_of(self.request.path.split("/")[1])
        if marker is None or not self.access.is_from_here(self.request.headers, self.is_first_page):
            raise web.HTTPError(403)
        self.marker = marker

    def log_exception(self, kind: Any, error: Any, trace: Any) -> None:
        """Log a failure without the secret link, which Tornado's own message would include."""
        if not isinstance(error, LogitlabError | msgspec.ValidationError | web.HTTPError):
            logging.getLogger("logitlab").error("A request failed.", exc_info=(kind, error, trace))

    def write_error(self, status_code: int, **details: Any) -> None:
        error = details.get("exc_info", (None, None))[1]
        text = {403: "Open the link that `logitlab mark` printed.", 404: "There is no such page."}
        message = text.get(status_code, "The server failed; its terminal has the cause.")
        if isinstance(error, LogitlabError | msgspec.ValidationError):
            self.set_status(409)
            message = str(error)
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.finish(message.encode(errors="replace"))

    def send(self, page: str) -> None:
        self.write(page.encode(errors="replace"))

    def arguments(self, *names: str) -> list[str]:
        return [self.get_argument(name, strip=False) for name in names]

    def queue(self) -> QuestionQueue:
        return self.session.queue(*self.arguments("assignment", "notebook", "cell"))


class _Home(_Guarded):
    is_first_page = True

    def get(self) -> None:
        self.send(pages.home(self.session, self.get_argument("only", ""), self.marker, _login()))


class _Question(_Guarded):
    def get(self) -> None:
        self.send(pages.question(self.queue(), self.marker, _login()))


class _Notebook(_Guarded):
    def get(self) -> None:
        is_named = bool(self.get_argument("names", ""))
        self.send(pages.whole_notebook(self.queue(), self.get_argument("sheet_id"), is_named))


class _Report(_Guarded):
    async def get(self) -> None:
        book = self.session.queues(self.get_argument("assignment", strip=False)).book
        self.send(await asyncio.to_thread(pages.report, book))  # Markers need not wait for it.


class _Feedback(_Guarded):
    def get(self) -> None:
        name, notebook, student = self.arguments("assignment", "notebook", "student")
        self.send(pages.feedback(self.session.queues(name).book, notebook, student))


class _Asset(_Guarded):
    def get(self, name: str) -> None:
        self.set_header("Content-Type", f"{_TYPES[name.rpartition('.')[2]]}; charset=utf-8")
        self.write(_STATIC[name].read_bytes())


class _Call(_Guarded):
    def post(self, verb: str) -> None:
        try:
            body = json.loads(self.request.body)
        except (ValueError, RecursionError):
            raise web.HTTPError(400) from None
        request = msgspec.convert(body, calls.CALLS[verb])
        request.who = self.marker or " ".join(request.who.split())[:60] or _login()
        answer = request.answer(self.queue())
        self.set_header("Content-Type", "application/json")
        self.write(json.dumps(msgspec.to_builtins(answer)))


class _Unknown(_Guarded):
    def get(self) -> None:
        raise web.HTTPError(404)


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "marker"


def application(session: MarkingSession, access: Access) -> web.Application:
    shared = {"session": session, "access": access}
    routes = {
        "": _Home,
        "question": _Question,
        "notebook": _Notebook,
        "report": _Report,
        "feedback": _Feedback,
        f"({'|'.join(map(re.escape, _STATIC))})": _Asset,
        f"call/({'|'.join(calls.CALLS)})": _Call,
    }
    return web.Application(
        [(f"/[^/]+/{path}", handler, shared) for path, handler in routes.items()],
        default_handler_class=_Unknown,
        default_handler_args=shared,
        log_function=lambda handler: None,
    )
