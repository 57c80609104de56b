"""Folders that a plugin has reserved, such as the metadata framework's tables. Only that plugin may write there.

The host refuses what reaches it, but a local path leads past it. So the reserved folders of each mount are kept here,
and Python's audit events show each change to a file before it is made.

Invariant: nothing is watched until a reserved folder has a local path.
"""

import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from muslin_kernel.context import session
from muslin_kernel.errors import HostError, KernelError
from muslin_kernel.paths import LakePath

WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# Among an event's arguments: each path that is changed, with the descriptor of the folder that it may be relative to.
CHANGES: dict[str, list[tuple[int, int | None]]] = {
    **{event: [(0, None)] for event in ("open", "os.truncate")},
    **{event: [(0, -1)] for event in ("os.chmod", "os.chown", "os.mkdir", "os.remove", "os.rmdir", "os.utime")},
    **{event: [(1, -1)] for event in ("os.link", "os.symlink")},
    "os.rename": [(0, 2), (1, 3)],
    "shutil.move": [(0, None)],
    "shutil.rmtree": [(0, 1)],
}
OF_TREES = {"os.rename", "shutil.move", "shutil.rmtree"}
FOLLOWING_LINKS = {"open", "os.chmod", "os.truncate", "os.utime"}

# By a local folder, the reserved ones in it. Those are in lower case, as the host compares them, and end in a slash.
_watched: dict[Path, dict[str, LakePath]] = {}


def ask(place: LakePath) -> Any:
    return session().host.get(f"/_muslin/workspaces/{place.workspace_id}/items/{place.item_id}/place", path=place.path)


def inside(answer: Any) -> list[str]:
    """Paths from the place that was asked about. A refusal without a hint is of another kind, such as a role's."""
    return [""] if answer["refusal"] and answer["hint"] else list(answer["reserved"])


def refusal(place: LakePath, is_tree: bool = False) -> str | None:
    """In the host's words. A change to a whole tree also reaches what is reserved inside it."""
    # The write itself tells what else is wrong with the place.
    with suppress(HostError):
        found = inside(answer := ask(place))
        if found == [""]:
            return str(KernelError(answer["refusal"], answer["hint"]))
        if found and is_tree:
            return refusal(place / found[0])
    return None


def refuse(place: LakePath, is_tree: bool = False) -> None:
    if reason := refusal(place, is_tree):
        raise PermissionError(reason) from None


def watch(folder: Path, place: LakePath, inner: list[str]) -> None:
    """`folder` shows `place`, and `inner` replaces what was known to be reserved in it."""
    if inner:
        _watched[folder] = {f"{folder.resolve() / path}/".lower(): place / path for path in inner}
        listen()
    else:
        _watched.pop(folder, None)


def refuse_local(path: str, is_tree: bool = False, follows_link: bool = True) -> None:
    if not _watched:
        return
    parent, name = (path, "") if follows_link else os.path.split(path)
    real = f"{os.path.normpath(Path(os.path.realpath(parent), name))}/".lower()
    for folders in list(_watched.values()):
        for folder, place in folders.items():
            if real.startswith(folder) or (is_tree and folder.startswith(real)):
                refuse(place)


@cache
def listen() -> None:
    sys.addaudithook(audit)


def audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in CHANGES or (event == "open" and not arguments[2] & WRITING_FLAGS):
        return
    for position, base in CHANGES[event]:
        if isinstance(arguments[position], int):
            continue
        path = os.fsdecode(arguments[position])
        # `rmtree` goes by descriptors, and has been judged as a whole.
        if path.startswith("/") or base is None or arguments[base] in (None, -1):
            refuse_local(path, event in OF_TREES, event in FOLLOWING_LINKS)
