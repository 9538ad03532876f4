"""Starting the marking screen."""

import asyncio
import contextlib
import errno
import html
import os
import signal
import socket
import sys
import threading
import webbrowser
from urllib.parse import quote

from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets

from logitlab.course.folder import Course
from logitlab.errors import LogitlabError
from logitlab.marking.access import Access
from logitlab.marking.routes import application
from logitlab.marking.session import open_session

_USUAL_PORTS = range(8765, 8785)
_MAX_REQUEST = 8 << 20


def serve(
    course: Course, assignment: str | None, access: Access, port: int | None, opens_browser: bool
) -> None:
    with open_session(course) as session:
        if assignment:
            session.queues(assignment)
        sockets = _listen(access.host, [port] if port else list(_USUAL_PORTS))
        query = f"?only={quote(assignment)}" if assignment else ""
        links = {
            name: access.link(name, sockets[0].getsockname()[1]) + query for name in access.tokens
        }

        async def run() -> None:
            app = application(session, access)
            HTTPServer(app, ssl_options=access.tls, max_body_size=_MAX_REQUEST).add_sockets(sockets)
            stop = asyncio.Event()
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
            for name, link in links.items():
                course.announce(f"{name or 'Mark here'}: {link}")
            course.announce("Whoever has a link can read and mark the work. Ctrl-C stops this.")
            if opens_browser and "" in links:
                _open(links[""], access)
            await stop.wait()

        with contextlib.suppress(KeyboardInterrupt):
            asyncio.run(run())


def _listen(host: str, ports: list[int]) -> list[socket.socket]:
    for port in ports:
        try:
            return bind_sockets(port, host)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise LogitlabError(f"{host}, port {port}, cannot be served: {error}") from error
    raise LogitlabError(f"Port {ports[0]} is in use. Choose another with --port.")


def _open(link: str, access: Access) -> None:
    """Open the link through a private file, since other users can see a browser's command line."""
    has_screen = {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys()
    if sys.platform == "linux" and not has_screen:
        return
    page = access.folder / "open.html"
    page.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(link)}">')
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
