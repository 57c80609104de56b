"""Gives the process a root folder of its own, on Linux and without privileges.

The new root is a read-only tmpfs that shows all of the old one's entries. It is read-only so that a write to a place
where nothing is mounted fails, and is not lost with the run.

Invariant: no mount appears under the scratch folder, in any process, so deleting that folder deletes nothing else.
"""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_NOSUID, MS_NODEV = 2, 4
MS_RDONLY, MS_REMOUNT, MS_BIND, MS_REC, MS_UNBINDABLE, MS_SLAVE = 1, 32, 1 << 12, 1 << 14, 1 << 17, 1 << 19
MNT_DETACH = 2


def enter(spare: Path, hidden: list[str]) -> bool:
    """False if the system forbids it. `spare` is an empty folder. The new root lacks the `hidden` entries."""
    if sys.platform != "linux":
        return False
    # Ubuntu lets a process unshare and then denies it the rest, and there is no way back.
    if (trial := os.fork()) == 0:
        status = 1
        try:
            status = 0 if unshare() and change_root(spare, hidden) else 1
        finally:
            os._exit(status)
    return os.waitpid(trial, 0)[1] == 0 and unshare() and change_root(spare, hidden)


def unshare() -> bool:
    """A process that has a second thread is refused too."""
    user, group = os.geteuid(), os.getegid()
    if ctypes.CDLL(None).unshare(CLONE_NEWUSER | CLONE_NEWNS):
        return False
    for name, text in {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}.items():
        Path("/proc/self", name).write_text(text)
    return True


def change_root(root: Path, hidden: list[str]) -> bool:
    mount(None, "/", MS_REC | MS_SLAVE)
    mount("tmpfs", root, 0, "tmpfs")
    # Otherwise the folder that holds the new root would bring a copy of it along.
    mount(None, root, MS_UNBINDABLE)
    for entry in Path("/").iterdir():
        if entry.name in hidden:
            continue
        twin = root / entry.name
        if entry.is_symlink():
            twin.symlink_to(entry.readlink())
            continue
        (twin.mkdir if entry.is_dir() else twin.touch)()
        mount(entry, twin, MS_BIND | MS_REC)
    os.chdir(root)
    call("pivot_root", b".", b".")
    call("umount2", b".", MNT_DETACH)
    os.chdir("/")
    mount(None, "/", MS_REMOUNT | MS_BIND | MS_RDONLY)
    return True


def attach(folder: Path, point: Path) -> None:
    with writable_root():
        point.mkdir(parents=True, exist_ok=True)
    mount(folder, point, MS_BIND)


def cover(folder: Path, point: Path) -> None:
    """Read-only, so that a program that removes the tree around `point` cannot empty `folder`."""
    mount(folder, point, MS_BIND)
    # A namespace may not drop these from a mount that it has inherited.
    kept = os.statvfs(folder).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
    mount(None, point, MS_REMOUNT | MS_BIND | MS_RDONLY | kept)


def uncover(point: Path) -> None:
    call("umount2", bytes(point), MNT_DETACH)


def cover_with_fuse(point: Path) -> int | None:
    """The device on which to answer for the read-only mount, unless the system forbids it."""
    try:
        device = os.open("/dev/fuse", os.O_RDWR | os.O_NONBLOCK)
    except OSError:
        return None
    options = f"fd={device},rootmode=40000,user_id={os.geteuid()},group_id={os.getegid()}"
    try:
        mount("muslin", point, MS_RDONLY | MS_NOSUID | MS_NODEV, "fuse", options)
    except OSError:
        os.close(device)
        return None
    return device


def detach(point: Path) -> None:
    uncover(point)
    with writable_root():
        os.removedirs(point)


@contextmanager
def writable_root() -> Iterator[None]:
    mount(None, "/", MS_REMOUNT | MS_BIND)
    try:
        yield
    finally:
        mount(None, "/", MS_REMOUNT | MS_BIND | MS_RDONLY)


def mount(source: Path | str | None, target: Path | str, flags: int, kind: str = "", options: str = "") -> None:
    places = source and os.fsencode(source), os.fsencode(target)
    call("mount", *places, kind.encode(), ctypes.c_ulong(flags), options.encode() or None)


def call(function: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        number = ctypes.get_errno()
        raise OSError(number, f"{function}: {os.strerror(number)}")
