"""The private connection between a server and one of its workers."""

import pickle
import socket
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

NUMBER = struct.Struct("=q")


class Link:
    """Carries Python values and open files. It raises OSError once the other process has gone.

    Only the server's own processes write to it, so it can use pickle.
    """

    def __init__(self, end: socket.socket) -> None:
        self._socket = end

    def send(self, value: Any, descriptors: Sequence[int] = ()) -> None:
        """Send a value. Its arrays go straight from their own memory, with no copy."""
        buffers: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        self._socket.sendall(NUMBER.pack(1 + len(buffers)) + NUMBER.pack(len(descriptors)))
        for part in (memoryview(pickled), *(buffer.raw() for buffer in buffers)):
            self._socket.sendall(NUMBER.pack(len(part)))
            self._socket.sendall(part)
        for descriptor in descriptors:
            socket.send_fds(self._socket, [b"."], [descriptor])

    def receive(self) -> tuple[Any, list[int]]:
        """Return the next value, and the descriptors that came with it."""
        parts, files = self._number(), self._number()
        pickled, *buffers = (self._read(self._number()) for _ in range(parts))
        descriptors = [d for _ in range(files) for d in socket.recv_fds(self._socket, 1, 1)[1]]
        return pickle.loads(pickled, buffers=buffers), descriptors

    def close(self) -> None:
        self._socket.close()

    def _number(self) -> int:
        return int(NUMBER.unpack(self._read(NUMBER.size))[0])

    def _read(self, size: int) -> memoryview:
        rest = whole = np.empty(size, np.uint8).data
        while len(rest):
            if not (count := self._socket.recv_into(rest, 0, socket.MSG_WAITALL)):
                raise ConnectionError("the other process has gone")
            rest = rest[count:]
        return whole
