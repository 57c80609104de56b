"""Messages on a socket: four bytes of length, and then JSON."""

import json
import socket
from typing import Any

from muslin_kernel.errors import KernelError

# The most that the host takes.
LARGEST = 32 << 20


class Channel:
    def __init__(self, connected: socket.socket) -> None:
        self.socket = connected

    def send(self, message: Any) -> None:
        body = json.dumps(message, allow_nan=False).encode()
        if len(body) > LARGEST:
            raise KernelError(f"a result of {len(body) >> 20} MB is too large: the limit is {LARGEST >> 20} MB")
        self.socket.sendall(len(body).to_bytes(4, "little") + body)

    def receive(self, begun: bytes = b"") -> Any:
        """`None` if the other end has gone. `begun` is what has been read already."""
        try:
            return json.loads(self._read(int.from_bytes(begun + self._read(4 - len(begun)), "little")))
        except (EOFError, ConnectionError):
            return None

    def close(self) -> None:
        self.socket.close()

    def _read(self, count: int) -> bytes:
        content = bytearray()
        while len(content) < count:
            if not (more := self.socket.recv(count - len(content))):
                raise EOFError
            content += more
        return bytes(content)


def receive_channel(carrier: socket.socket) -> tuple[bytes, Channel] | None:
    """A byte, and the channel that came attached to it. `None` if the sender has gone."""
    first, descriptors, _, _ = socket.recv_fds(carrier, 1, 1)
    if not descriptors:
        return None
    received = socket.socket(fileno=descriptors[0])
    received.set_inheritable(False)
    return first, Channel(received)
