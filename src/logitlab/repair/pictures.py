"""Making attachments of the pictures in a student's text, however they were put there."""

import base64
import mimetypes
import posixpath
import re
from collections.abc import Mapping
from urllib.parse import unquote

from logitlab.model import inert
from logitlab.repair.reading import SubmittedCell

_MAX_BYTES = 20 << 20
_PICTURE = re.compile(
    r"""!\[[^\[\]\n]*\]\( *+<?([^()<>"\n]++)>? *+(?:"[^"\n]*" *)?\)"""
    r"""|<img\b(?>[^<>]*?\bsrc=["']([^"'<>]+)["'])[^<>]*>""",
    re.IGNORECASE,
)


def attach_pictures(cell: SubmittedCell, folder: str, files: Mapping[str, bytes]) -> None:
    """Attach the pictures that a cell shows. `folder` is where its notebook is among `files`."""
    room = _MAX_BYTES

    def attach(match: re.Match[str]) -> str:
        nonlocal room
        address = (match[1] or match[2]).strip()
        if address.startswith("attachment:"):
            return match[0] if match[1] else f"![picture]({address})"
        bundle = inert.images(_bundle(address, folder, files) if room > 0 else {})
        if not bundle:
            return match[0]
        room -= sum(map(len, bundle.values()))
        name = f"picture-{len(cell.attachments) + 1}"
        cell.attachments[name] = bundle
        return f"![picture](attachment:{name})"

    cell.source = _PICTURE.sub(attach, cell.source)


def move_attachments(cells: list[SubmittedCell], home: SubmittedCell) -> None:
    """Give `home` the attachments of other cells, renaming those of a cell whose names clash."""
    for number, cell in enumerate(cells, start=2):
        prefix = f"part-{number}-" if cell.attachments.keys() & home.attachments.keys() else ""
        home.attachments |= {prefix + name: bundle for name, bundle in cell.attachments.items()}
        cell.source = re.sub(r"attachment:(?=\S)", f"attachment:{prefix}", cell.source)


def _bundle(address: str, folder: str, files: Mapping[str, bytes]) -> dict[str, str]:
    if address.startswith("data:"):
        kind, _, content = address.removeprefix("data:").partition(";base64,")
        return {kind: content}
    path = unquote(address).replace("\\", "/")
    for name in (posixpath.normpath(posixpath.join(folder, path)), posixpath.basename(path)):
        if name in files:
            return {mimetypes.guess_type(name)[0] or "": base64.b64encode(files[name]).decode()}
    return {}
