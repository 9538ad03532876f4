"""Making a student's Markdown and rich output harmless before it is stored.

The formgrader puts both into the instructor's browser as they are.
"""

import base64
import re
import string
from collections.abc import Mapping
from typing import Any

import nh3

IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif")
_MAX_HTML = 1 << 18
_BASE64 = f"{string.ascii_letters}{string.digits}+/={string.whitespace}".encode()
_PLAIN_TAGS = "b|i|u|em|strong|sub|sup|br|br ?/|p|pre|code|ul|ol|li"
_OPENS_A_TAG = re.compile(rf"<(?=[A-Za-z/!?])(?!/?(?:{_PLAIN_TAGS})>)")
_ACTIVE_TEX = re.compile(r"\\(?=href|require|style|class|cssId|unicode|mmlToken|csname)")
_CODE = re.compile(r"```\w*\n(?P<block>[^`]+)\n```|`(?P<span>[^`\n]+)`")
_ACTIVE_LINK = re.compile(r"\](?=\((?!https?://|attachment:|#)|:)")


def markdown(text: str) -> str:
    """Add a space wherever a tag, a script link or an active TeX command would begin.

    This keeps every word, and holds whichever Markdown parser reads the result.
    """
    text = _OPENS_A_TAG.sub("< ", _CODE.sub(_spelt_out, text))
    return _ACTIVE_LINK.sub("] ", _ACTIVE_TEX.sub(r"\\ ", text))


def _spelt_out(match: re.Match[str]) -> str:
    """Write code as character references, which no parser acts on, if a space would change it."""
    code = match["block"] or match["span"]
    if not any(pattern.search(code) for pattern in (_OPENS_A_TAG, _ACTIVE_LINK, _ACTIVE_TEX)):
        return match[0]
    spelt = re.sub(r"[^A-Za-z0-9 ]", lambda m: f"&#{ord(m[0])};", _ACTIVE_TEX.sub(r"\\ ", code))
    return f"<pre><code>{spelt}</code></pre>" if match["block"] else f"<code>{spelt}</code>"


def images(data: Mapping[str, Any]) -> dict[str, str]:
    """The bitmap images in a MIME bundle."""
    return {
        mime: image
        for mime in IMAGE_TYPES
        if isinstance(image := data.get(mime), str)
        if image.isascii() and not image.encode().translate(None, _BASE64)
    }


def display_data(data: Mapping[str, Any]) -> dict[str, str]:
    """The richest safe form of a MIME bundle, without its plain text."""
    if found := images(data):
        return found
    if "image/svg+xml" in data:  # As the source of an image, SVG runs no script.
        image = base64.b64encode(data["image/svg+xml"].encode()).decode()
        return {"text/html": f'<img alt="Figure" src="data:image/svg+xml;base64,{image}">'}
    page = data.get("text/html")
    if page is not None and len(page) <= _MAX_HTML and page.count("<") <= 20_000:
        clean = nh3.clean(page, tags=nh3.ALLOWED_TAGS - {"img"})
        return {"text/html": _ACTIVE_TEX.sub(r"\\ ", clean)}
    text = data.get("text/markdown") or data.get("text/latex")
    return {"text/markdown": markdown(text[:_MAX_HTML])} if text else {}
