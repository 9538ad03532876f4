"""What a teacher posts: a zip of the release, and notebooks that carry the other files inside."""

import base64
import io
import json
import zipfile
from collections.abc import Mapping

from logitlab.model.assignment import FILES_CELL, Assignment, Cell

MAX_CARRIED = 10 << 20
_UNPACK = """{heading}
def _unpack(packed, yours={editable!r}):
    import base64, importlib, io, pathlib, zipfile

    archive = zipfile.ZipFile(io.BytesIO(base64.b64decode(packed)))
    for name in archive.namelist():
        path, content = pathlib.Path(name), archive.read(name)
        if path.exists() and name not in yours and path.read_bytes() != content:
            path.replace(f"{{name}}.old")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    importlib.invalidate_caches()


_unpack("{packed}")"""


def handouts(assignment: Assignment, release: Mapping[str, bytes]) -> dict[str, bytes]:
    """Make the zip and, unless the other files are too large to carry, stand-alone notebooks."""
    name = assignment.name
    found = {f"{name}.zip": zipped({f"{name}/{file}": data for file, data in release.items()})}
    others = assignment.without_notebooks(release)
    packed = zipped(others)
    if len(packed) <= MAX_CARRIED:
        text = base64.b64encode(packed).decode()
        code = _UNPACK.format(heading=FILES_CELL, editable=assignment.editable, packed=text)
        for file, data in release.items():
            if file not in others:
                found[file] = _with_first_cell(data, code) if others else data
    return found


def zipped(files: Mapping[str, bytes]) -> bytes:
    """Zip files, giving the same bytes each time. A file that starts with `#!` is executable."""
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in sorted(files.items()):
            info = zipfile.ZipInfo(name)
            info.external_attr = (0o100755 if data.startswith(b"#!") else 0o100644) << 16
            archive.writestr(info, data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _with_first_cell(content: bytes, code: str) -> bytes:
    """Insert code below any title, in a cell that JupyterLab and Colab show folded."""
    notebook = json.loads(content)
    metadata = {"jupyter": {"source_hidden": True}, "cellView": "form"}
    cell: Cell = {"cell_type": "code", "execution_count": None, "outputs": [], "metadata": metadata}
    cell |= {"source": code} | ({"id": "logitlab-files"} if notebook["nbformat_minor"] >= 5 else {})
    has_title = notebook["cells"] and notebook["cells"][0]["cell_type"] == "markdown"
    notebook["cells"].insert(1 if has_title else 0, cell)
    return json.dumps(notebook, indent=1).encode()
