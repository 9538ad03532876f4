"""Collecting a cell's outputs within a size limit, in a form that is inert in any viewer."""

import io
from collections.abc import Callable
from typing import Any

from logitlab.kernel.cells import CellReply
from logitlab.model import inert
from logitlab.model.limits import MEGABYTE
from logitlab.model.results import Finding, Obstacle

Output = dict[str, Any]

MAX_OUTPUTS = 200
MAX_RICH_BYTES = 32 * MEGABYTE
_CUT = "\n[Output cut here: it passed the size limit.]\n"


class Room:
    """The room left for figures and tables in one notebook."""

    def __init__(self) -> None:
        self.rich_bytes = MAX_RICH_BYTES
        self.pictures = 100


class Outputs:
    """The outputs of one cell, and how it ended. A malformed one raises an ordinary exception."""

    def __init__(self, text_bytes: int, room: Room) -> None:
        self.items: list[Output] = []
        self._text_room, self._room = text_bytes, room
        self.reached_end = True
        self.reply = CellReply(reached_end=False)
        self.obstacle: Obstacle | None = None
        self.stop_text = ""
        self.is_unfinished = False
        """The submission's time ran short, in this cell or in one above it."""
        self.doubt = ""
        self.findings: list[Finding] = []
        self.examples: list[Callable[[], None]] = []
        """Each of these adds an example to a judged test's finding, by calling the answer again."""

    @property
    def visits(self) -> set[tuple[int, tuple[int, ...]]]:
        return set(self.reply.visits or ())

    def ended(self, reply: CellReply) -> None:
        self.reply = reply
        self.reached_end &= reply.reached_end
        if reply.was_refused:
            self.obstacle = self.obstacle or Obstacle.SANDBOX
        if reply.lacks_library:
            self.obstacle = self.obstacle or Obstacle.LIBRARY

    def fail(self, error: Output) -> None:
        """The cell ended with this error, which is ours and is kept whatever the limit."""
        self.reached_end = False
        self.items.append(error)

    def stopped(self, obstacle: Obstacle, text: str) -> None:
        self.obstacle, self.stop_text = obstacle, text
        self.fail({"output_type": "error", "ename": "Stopped", "evalue": text, "traceback": [text]})

    def add(self, output: Output) -> None:
        kind = output["output_type"]
        if kind == "stream":
            self.print(output["text"], "stderr" if output["name"] == "stderr" else "stdout")
        elif len(self.items) >= MAX_OUTPUTS:
            self._cut()
        elif kind == "error":
            fields = {name: self._fit(output[name][:2000]) for name in ("ename", "evalue")}
            lines = [self._fit(line) for line in output["traceback"][-12:]]
            self.items.append({"output_type": kind, **fields, "traceback": lines})
        else:
            self._display(output["data"])

    def print(self, text: str, stream: str = "stdout") -> None:
        if len(self.items) >= MAX_OUTPUTS:
            self._cut()
        elif self._text_room >= 0 and (text := self._fit(text)):
            last = self.items[-1] if self.items else {}
            if last.get("name") == stream:
                last["text"] += text
            else:
                self.items.append({"output_type": "stream", "name": stream, "text": text})

    def picture(self, structure: bytes, arrays: bytes) -> None:
        """Keep a place for a picture that is drawn later, on the trusted side."""
        self._room.pictures -= 1
        if self._room.pictures < 0 or len(structure) + len(arrays) > MEGABYTE:
            self.print("[A figure was left out: it passed the size limit.]\n")
        else:
            self.items.append({"output_type": "picture", "recipe": (structure, arrays)})

    def stream(self) -> io.TextIOBase:
        """A file whose text goes into these outputs."""
        return _Writer(self)

    def _display(self, data: dict[str, Any]) -> None:
        size = sum(len(value) for value in data.values())
        kept: dict[str, str] = {}
        if size <= self._room.rich_bytes:
            self._room.rich_bytes -= size
            kept = inert.display_data(data)
        if "text/plain" in data or not kept:
            kept["text/plain"] = self._fit(data.get("text/plain", "[not shown]"))
        self.items.append({"output_type": "display_data", "data": kept, "metadata": {}})

    def _fit(self, text: str) -> str:
        if self._text_room < 0:
            return ""
        data = str.encode(text[: self._text_room + 1], errors="replace")
        fitted = data[: self._text_room].decode(errors="ignore")
        self._text_room -= len(data)
        return fitted + _CUT if self._text_room < 0 else fitted

    def _cut(self) -> None:
        if self._text_room >= 0:
            self._text_room = -1
            self.items.append({"output_type": "stream", "name": "stdout", "text": _CUT})


class _Writer(io.TextIOBase):
    def __init__(self, outputs: Outputs) -> None:
        self._outputs = outputs

    def write(self, text: str) -> int:
        self._outputs.print(text)
        return len(text)
