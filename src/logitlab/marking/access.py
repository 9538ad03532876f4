"""Who may reach the marking screen.

The secret is in the link and not in a cookie, which a browser would hand to every other server on
the same host.
"""

import hmac
import ipaddress
import os
import secrets
import ssl
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

from logitlab.errors import LogitlabError
from logitlab.files import digest


class Access:
    def __init__(
        self,
        course: Path,
        host: str = "127.0.0.1",
        markers: list[str] | None = None,
        cert: Path | None = None,
        key: Path | None = None,
        is_renewed: bool = False,
    ) -> None:
        self.host, self.tls = host, _context(cert, key) if cert else None
        if not _is_loopback(host) and not (cert and markers):
            raise LogitlabError(
                f"To serve under {host}, give --cert and --key, and a --marker for each person. "
                "An SSH tunnel needs neither; docs/marking.md shows one."
            )
        self.folder = platformdirs.user_state_path("logitlab") / digest(str(course))
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        secret = _secret(self.folder / "secret", is_renewed)
        names = [name.strip() for name in markers or [""]]
        self.tokens = {
            name: hmac.new(secret, os.fsencode(name), "sha256").hexdigest()[:32] for name in names
        }
        """The secret in each marker's link. The name "" has a link that asks who is marking."""

    def link(self, marker: str, port: int) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.tls else 'http'}://{host}:{port}/{self.tokens[marker]}/"

    def marker_of(self, token: str) -> str | None:
        given = token.encode(errors="replace")
        for name, known in self.tokens.items():
            if hmac.compare_digest(known.encode(), given):
                return name
        return None

    def is_from_here(self, headers: Mapping[str, str], is_first_page: bool) -> bool:
        """Another site may only send the browser to the first page, as a link in an email does."""
        host = headers.get("Host", "")
        if _is_loopback(self.host) and not _is_loopback(urlsplit(f"//{host}").hostname or ""):
            return False
        if "Origin" in headers and urlsplit(headers["Origin"]).netloc != host:
            return False
        is_arriving = is_first_page and headers.get("Sec-Fetch-Dest") == "document"
        return is_arriving or headers.get("Sec-Fetch-Site", "none") in ("same-origin", "none")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _context(cert: Path, key: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert, key)
    except OSError as error:
        raise LogitlabError(
            f"{cert} and its key could not be loaded as PEM files: {error}"
        ) from error
    return context


def _secret(path: Path, is_renewed: bool) -> bytes:
    """Keep the secret in a file, so that an open page carries on after the server restarts."""
    if is_renewed or not path.is_file() or path.stat().st_size < 32:
        path.write_bytes(secrets.token_bytes(32))
    return path.read_bytes()
