"""Length-prefixed frames on a socket."""

import socket
import struct
from collections.abc import Callable

from logitlab.wire.values import MAX_ARRAY_BYTES, MAX_STRUCTURE_BYTES, WireError

_HEADER = struct.Struct("!II")


class Channel:
    """Sends and receives frames, calling `watch` at every turn so that it can stop a long wait."""

    def __init__(self, connection: socket.socket, watch: Callable[[], None] = lambda: None) -> None:
        self._connection = connection
        self._watch = watch
        self._buffer = bytearray()

    def send(self, structure: bytes, arrays: bytes) -> None:
        rest = memoryview(_HEADER.pack(len(structure), len(arrays)) + structure + arrays)
        while rest:
            try:
                rest = rest[self._connection.send(rest) :]
            except TimeoutError:
                self._watch()

    def receive(self) -> tuple[bytes, bytes]:
        self._fill(_HEADER.size)
        structure, arrays = _HEADER.unpack_from(self._buffer)
        if structure > MAX_STRUCTURE_BYTES or arrays > MAX_ARRAY_BYTES:
            raise WireError("the frame is too large")
        middle = _HEADER.size + structure
        end = middle + arrays
        self._watch()
        self._fill(end)
        frame = bytes(self._buffer[_HEADER.size : middle]), bytes(self._buffer[middle:end])
        del self._buffer[:end]
        return frame

    def close(self) -> None:
        self._connection.close()

    def _fill(self, size: int) -> None:
        while len(self._buffer) < size:
            self._watch()
            try:
                chunk = self._connection.recv(1 << 16)
            except TimeoutError:
                continue
            if not chunk:
                raise ConnectionResetError("the other process has gone")
            self._buffer += chunk
