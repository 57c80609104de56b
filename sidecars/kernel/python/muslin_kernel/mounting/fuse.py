"""As much of Linux's FUSE protocol as a read-only tree needs. The layouts are those of `linux/fuse.h`."""

import errno
import os
import stat
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

LOOKUP, FORGET, GETATTR, OPEN, READ, STATFS, RELEASE = 1, 2, 3, 14, 15, 17, 18
INIT, OPENDIR, READDIR, RELEASEDIR, INTERRUPT, BATCH_FORGET = 26, 27, 28, 29, 36, 42
UNANSWERED = (FORGET, INTERRUPT, BATCH_FORGET)
VERSION = 7, 23
REQUEST, REPLY = struct.Struct("IIQQ16x"), struct.Struct("IiQ")
KEEP_CACHE = 2
# The tree never changes, so the system may remember every answer.
VALID_SECONDS = 2**31


@dataclass(frozen=True)
class Entry:
    # From the top of the tree.
    path: str
    is_folder: bool
    size: int = 0
    modified: int = 0

    @property
    def mode(self) -> int:
        """The mount refuses writes. A mode that did would pass to copies."""
        return stat.S_IFDIR | 0o755 if self.is_folder else stat.S_IFREG | 0o644


class Tree(Protocol):
    """Each is asked at most once about an entry, unless it fails."""

    def children(self, folder: Entry) -> dict[str, Entry]: ...

    def content(self, file: Entry) -> Path: ...


class Connection:
    """A node's number is its place in `entries`, from 1."""

    def __init__(self, device: int, tree: Tree, report: Callable[[Exception], None]) -> None:
        self.device, self.tree, self.report = device, tree, report
        self.entries = [Entry("", is_folder=True)]
        self.listings: dict[int, dict[bytes, int]] = {}
        self.open_folders: dict[int, list[tuple[bytes, int]]] = {}
        self.files: dict[int, Path] = {}

    def serve_one(self) -> bool:
        """False once the tree is unmounted."""
        try:
            request = os.read(self.device, 1 << 16)
            _, operation, unique, node = REQUEST.unpack_from(request)
            if operation not in UNANSWERED:
                answer = self.outcome(operation, node, request[REQUEST.size :])
                error, body = (answer, b"") if isinstance(answer, int) else (0, answer)
                os.write(self.device, REPLY.pack(REPLY.size + len(body), -error, unique) + body)
        except (BlockingIOError, FileNotFoundError):
            # The program that asked has been killed.
            return True
        except OSError as error:
            if error.errno not in (errno.ENODEV, errno.ECONNABORTED):
                raise
            return False
        return True

    def outcome(self, operation: int, node: int, arguments: bytes) -> bytes | int:
        """The reply, or the number of an error. That cannot hold a cause, so the cause is reported."""
        try:
            return self.answer(operation, node, arguments)
        except Exception as error:
            self.report(error)
            return errno.EIO

    def answer(self, operation: int, node: int, arguments: bytes) -> bytes | int:
        if operation == INIT:
            (readahead,) = struct.unpack_from("8xI", arguments)
            return struct.pack("III8xII36x", *VERSION, readahead, 4096, 1)
        if operation == LOOKUP:
            if not (found := self.listing(node).get(arguments.rstrip(b"\0"))):
                return errno.ENOENT
            return struct.pack("Q8xQQ8x", found, VALID_SECONDS, VALID_SECONDS) + self.attributes(found)
        if operation == GETATTR:
            return struct.pack("Q8x", VALID_SECONDS) + self.attributes(node)
        if operation == OPEN:
            if node not in self.files:
                self.files[node] = self.tree.content(self.entries[node - 1])
            return struct.pack("8xI4x", KEEP_CACHE)
        if operation == READ:
            offset, size = struct.unpack_from("8xQI", arguments)
            with self.files[node].open("rb") as file:
                return os.pread(file.fileno(), size, offset)
        if operation == OPENDIR:
            # Some programs take an error in reading a folder for its end, but none an error in opening it.
            self.open_folders[node] = list(self.listing(node).items())
            return bytes(16)
        if operation == READDIR:
            return self.page(self.open_folders[node], *struct.unpack_from("8xQI", arguments))
        if operation == STATFS:
            return struct.pack("40xIII28x", 4096, 255, 4096)
        return b"" if operation in (RELEASE, RELEASEDIR) else errno.ENOSYS

    def listing(self, node: int) -> dict[bytes, int]:
        if node not in self.listings:
            children = self.tree.children(self.entries[node - 1])
            self.listings[node] = {os.fsencode(name): n for n, name in enumerate(children, len(self.entries) + 1)}
            self.entries += children.values()
        return self.listings[node]

    def page(self, children: list[tuple[bytes, int]], offset: int, size: int) -> bytes:
        page = b""
        for index in range(offset, len(children)):
            name, node = children[index]
            record = struct.pack("QQII", node, index + 1, len(name), self.entries[node - 1].mode >> 12) + name
            record += bytes(-len(record) % 8)
            if len(page) + len(record) > size:
                break
            page += record
        return page

    def attributes(self, node: int) -> bytes:
        entry = self.entries[node - 1]
        numbers = node, entry.size, -(-entry.size // 512), *[entry.modified] * 3
        return struct.pack("6Q12x4I12x", *numbers, entry.mode, 1, os.geteuid(), os.getegid())
