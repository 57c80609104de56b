"""Where printing and `display` go: to the listener of the running thread, such as its cell."""

import io
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any, Protocol

# Text without a line's end is held back, so that a secret is seen whole. This much is sent all the same.
LONGEST_LINE = 1 << 20

# Maps media types to forms of one value, as in Jupyter.
Bundle = dict[str, Any]


class Listener(Protocol):
    def print(self, lines: str) -> None: ...

    def display(self, bundle: Bundle) -> None: ...


listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
# What `%%capture` takes instead: `stdout` and `stderr` into streams, and `display` into a list.
captured: ContextVar[Mapping[str, Any]] = ContextVar("captured", default=MappingProxyType({}))
_unended = threading.local()


def text_of(bundle: Bundle) -> str:
    """For a terminal."""
    return str(bundle.get("text/plain", f"({', '.join(bundle)})"))


class Stream(io.TextIOBase):
    """Without a listener, as in a thread that a cell has started, it writes to its descriptor."""

    encoding = "utf-8"

    def __init__(self, descriptor: int) -> None:
        self.buffer = io.FileIO(descriptor, "w", closefd=False)

    def fileno(self) -> int:
        return self.buffer.fileno()

    def writable(self) -> bool:
        return True

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        if (target := captured.get().get("stdout" if self.fileno() == 1 else "stderr")) is not None:
            return int(target.write(text))
        # A lone surrogate is no JSON.
        encoded = text.encode(errors="backslashreplace")
        if (current := listener.get()) is None:
            self.buffer.write(encoded)
            return len(text)
        waiting = getattr(_unended, "text", "") + encoded.decode()
        end = len(waiting) if len(waiting) > LONGEST_LINE else waiting.rfind("\n") + 1
        _unended.text = waiting[end:]
        for start in range(0, end, 2 * LONGEST_LINE):
            current.print(waiting[start : min(end, start + 2 * LONGEST_LINE)])
        return len(text)

    def close(self) -> None:
        """Every cell shares it."""


def capture() -> None:
    sys.stdout, sys.stderr = Stream(1), Stream(2)
    os.register_at_fork(after_in_child=lambda: listener.set(None))


def end_line() -> None:
    waiting, _unended.text = getattr(_unended, "text", ""), ""
    if waiting and (current := listener.get()):
        current.print(waiting + "\n")


@contextmanager
def listening(new: Listener) -> Iterator[None]:
    end_line()
    token = listener.set(new)
    try:
        yield
    finally:
        end_line()
        listener.reset(token)
