"""`/lakehouse/default` and `/synfs`: folders of the lake, for code that knows only local files.

Where the system allows a namespace they are mounts. Elsewhere they are links under the scratch folder, to which
Python's file functions and the string literals of cells are diverted.

A shortcut's own folder is empty, so its target is mounted over it. Where that cannot be, the paths that native
libraries and other programs are given lead to the target instead.

What a plugin has reserved is covered read-only in a namespace, which stops native code and other programs too.

Invariant: the host is asked for the principal's rights before any folder of the lake is given out.
"""

import ast
import os
import re
import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from muslin_kernel import lineage, paths, reserved, shortcuts
from muslin_kernel.context import session
from muslin_kernel.errors import HostError, KernelError, Unsupported
from muslin_kernel.host import STORAGE
from muslin_kernel.mounting import namespace, on_demand, patching, texts
from muslin_kernel.paths import LakePath

DEFAULT = "/lakehouse/default"
ROOTS = ["lakehouse", "synfs"]
ROOTED = re.compile(r"/(lakehouse|synfs)(/|$)")
# Also after a quote, as in a query, or after `file:`.
IN_LITERAL = re.compile(r"""(?:^|(?<=['"`])|(?<=file:)|(?<=file://))(?=/lakehouse/default(?![\w.-])|/synfs/)""")
SECTIONS = ["Files", "Tables"]
MAY_BE_MOUNTED = re.compile(r"/(lakehouse|synfs)/|(\./)?(Files|Tables)/")
MENTION = re.compile(r"""/(lakehouse/default|synfs)/[^'"`*]*""")

# By the paths that they have in Fabric.
mounted: dict[str, LakePath] = {}
# The folder behind each shortcut that has been entered, and whether it may be written.
_entered: dict[LakePath, tuple[Path, bool]] = {}
# The shortcuts inside mounts, by those paths too: all, those whose files come on demand, and those left uncovered.
_shown: dict[str, LakePath] = {}
_served: dict[str, LakePath] = {}
_bare: dict[str, LakePath] = {}
# The mounted folders that hold something reserved, by those paths too, and the covers over it.
_guarded: dict[Path, LakePath] = {}
_covers: set[Path] = set()
_turn = threading.RLock()
# What stands for `/` where there is no namespace.
_stand_in = ""


def enter() -> None:
    """The process must have no second thread yet, or it gets no namespace."""
    global _stand_in
    root = session().scratch.resolve() / "root"
    root.mkdir()
    if not (session().host.settings.mount_namespace and namespace.enter(root, ROOTS)):
        _stand_in = str(root)
        block_default()
        patch_os()
    patching.translate_in_open(openable)


@cache
def patch_os() -> None:
    patching.translate_in_os(local)
    patching.intercept_rmtree(remove_with_shortcuts)


def remove_with_shortcuts(path: str) -> bool:
    """False if the folder holds none. Walking it would empty their targets, so the host removes it."""
    place = place_of(path)
    if not place or not any(PurePosixPath(it.path).is_relative_to(place.path) for it in shortcuts.of_item(place)):
        refuse_reserved(path, is_tree=True)
        return False
    session().host.request("DELETE", f"/onelake{place.address}", STORAGE, params={"recursive": "true"})
    return True


def refuse_reserved(path: str, is_tree: bool = False) -> None:
    """For a change that Python does not see file by file."""
    if (place := mounted_place(path)) and shortcuts.holding(place):
        reserved.refuse(place, is_tree)
    else:
        reserved.refuse_local(rooted(path), is_tree, follows_link=not is_tree)


def local(path: str) -> str:
    """A path that every library can use."""
    # With the dot, the system refuses to remove or rename the target in the shortcut's place.
    if (place := mounted_place(path)) and (link := shortcuts.holding(place)):
        behind = through(link, place)
        return f"{behind}/." if place == link else str(behind)
    return rooted(path)


def native(path: str, writes: bool = False) -> str:
    """For a library that passes by Python's file functions."""
    if (place := mounted_place(path)) and (link := shortcuts.holding(place)) and link not in _served.values():
        behind = through(link, place, writes)
        if _stand_in:
            return f"{behind}{'/' * path.endswith('/')}"
    return path


def native_in_text(text: str, before_relative: str) -> str:
    """For a query or a command. `before_relative` matches what shows that `Files/...` is a path there."""
    for point, link in list(_bare.items()):
        spellings = rf"(?<![\w.-])(?:{re.escape(_stand_in)})?{re.escape(point)}"
        if point.startswith(f"{DEFAULT}/") and link.path in text and Path.cwd() == working_folder():
            spellings += rf"|(?P<before>(?i:{before_relative}))(?:\./)?{re.escape(link.path)}"
        mention = re.compile(rf"""(?:{spellings})(?=[/\s'"`;|&)]|$)""")
        if mention.search(text) and shortcuts.holding(link):
            # With the dot, as in `local`.
            behind = f"{through(link, link)}/."
            for found in reversed(list(mention.finditer(text))) if _stand_in else []:
                text = text[: found.start()] + (found.groupdict().get("before") or "") + behind + text[found.end() :]
    return text


def rooted(path: str) -> str:
    return _stand_in + path if ROOTED.match(path) else path


def mounted_place(path: str) -> LakePath | None:
    return place_of(path) if MAY_BE_MOUNTED.match(path.removeprefix(_stand_in)) else None


def through(link: LakePath, place: LakePath, writes: bool = False) -> Path:
    """In a namespace, the target also covers the shortcut's empty folder from now on, for native libraries."""
    with _turn:
        if link not in _entered:
            folder, is_writable = shortcuts.target(link)
            _entered[link] = (folder := folder or shortcuts.copy_of(link)), is_writable
            patch_os()
            for point, top in [] if _stand_in else mounted.items():
                if top.item_id == link.item_id and PurePosixPath(link.path).is_relative_to(top.path):
                    namespace.cover(folder, Path(point, PurePosixPath(link.path).relative_to(top.path)))
    folder, is_writable = _entered[link]
    if writes and not is_writable:
        reserved.refuse(place)
        raise PermissionError(f"the shortcut `{link.path}` cannot be written through a local path")
    return folder / PurePosixPath(place.path).relative_to(link.path)


def openable(path: str, mode: str) -> str:
    is_address = paths.ADDRESS.fullmatch(path)
    if not (place := paths.in_lake(path) if is_address else mounted_place(path)):
        return local(path)
    if is_address and "/" not in place.path:
        raise PermissionError(f"`{path}` is not inside Files or Tables")
    writes = "r" not in mode or "+" in mode
    if writes and is_address:
        reserved.refuse(place)
    if link := shortcuts.holding(place):
        file = through(link, place, writes)
    else:
        file = permitted(place) if is_address else Path(rooted(path))
    if place.path.startswith("Files/") and (writes or file.is_file()):
        lineage.report(place, writes)
    # OneLake makes the folders that lead to a new file.
    if is_address and "r" not in mode:
        file.parent.mkdir(parents=True, exist_ok=True)
    return str(file)


def divert_literals(tree: ast.AST) -> None:
    """Native libraries pass by Python's file functions."""
    # An earlier cell may have made one.
    mount_shortcuts()
    # A long session outlasts changes to what is reserved.
    for point, place in list(_guarded.items()):
        with suppress(HostError):
            guard(point, place, reserved.inside(reserved.ask(place)))
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = MENTION.sub(behind_shortcut, node.value)
            node.value = IN_LITERAL.sub(lambda _: _stand_in, node.value)


def behind_shortcut(path: re.Match[str]) -> str:
    if not (place := place_of(path[0])) or not (link := shortcuts.holding(place)):
        return path[0]
    # The code may never use the path, and is told what is wrong when it does.
    with suppress(KernelError):
        behind = through(link, place)
        if _stand_in and place != link:
            return f"{behind}{'/' * path[0].endswith('/')}"
    return path[0]


def place_of(path: str) -> LakePath | None:
    """Where in the lake a local path leads, if it passes through a mount."""
    whole, work = absolute(path).removeprefix(_stand_in), working_folder()
    if any(Path(whole).is_relative_to(work / section) for section in SECTIONS):
        whole = f"{DEFAULT}/{Path(whole).relative_to(work)}"
    for point, place in list(mounted.items()):
        if Path(whole).is_relative_to(point):
            return place / whole.removeprefix(point)
    return None


def absolute(path: str) -> str:
    """Links stay as they are, since some are our mounts."""
    return os.path.normpath(path if path.startswith("/") else Path.cwd() / path)


def working_folder() -> Path:
    return session().scratch.resolve() / "work"


def permitted(place: LakePath) -> Path:
    """One role lets a principal both read and write OneLake, so a read proves the right to write."""
    host = session().host
    try:
        host.request("HEAD", f"/onelake/{place.workspace_id}/{place.item_id}", STORAGE)
    except HostError as error:
        if error.status == 403:
            raise PermissionError(f"`{host.principal_name}` needs the role Contributor for `{place.url}`") from None
        raise
    if host.get(f"/v1/workspaces/{place.workspace_id}/items/{place.item_id}")["type"] != "Lakehouse":
        raise Unsupported(f"`{place.url}` is not in a lakehouse, so it has no local path", "use `notebookutils.fs`")
    if place.path.split("/")[0] not in ["", *SECTIONS]:
        raise PermissionError(f"`{place.url}` is not inside Files or Tables")
    # The host makes them with their first file.
    for section in SECTIONS:
        LakePath(place.workspace_id, place.item_id, section).on_disk.mkdir(parents=True, exist_ok=True)
    return place.on_disk


def mount_default() -> None:
    with _turn:
        if DEFAULT in mounted:
            unmount(DEFAULT)
        if lakehouse := session().default_lakehouse:
            try:
                mount(LakePath.of(lakehouse), DEFAULT)
            except PermissionError as error:
                print(f"warning: `{lakehouse.name}` is not mounted at {DEFAULT}: {error}", file=sys.stderr)


def mount(place: LakePath, point: str) -> None:
    with _turn:
        for other in mounted:
            if Path(point).is_relative_to(other) or Path(other).is_relative_to(point):
                raise KernelError(f"`{point}` cannot be mounted, because `{other}` is", "unmount that first")
        folder = permitted(place)
        if shortcut := shortcuts.holding(place):
            folder = through(shortcut, place, writes=True)
        if not folder.is_dir() and place.path:
            raise FileNotFoundError(f"`{place.url}` is no folder")
        if _stand_in:
            link = Path(local(point))
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(folder)
        else:
            for part in parts(place):
                namespace.attach(folder / part, Path(point, part))
        mounted[point] = place
        for part in parts(place):
            guard(Path(point, part), place / part, reserved.inside(reserved.ask(place / part)))
        mount_shortcuts()
        for section in SECTIONS if point == DEFAULT else []:
            with suppress(FileExistsError):
                (working_folder() / section).symlink_to(local(f"{DEFAULT}/{section}"))


def guard(point: Path, place: LakePath, inner: list[str]) -> None:
    """`inner` is all that is now reserved in a mounted folder."""
    with _turn:
        reserved.watch(Path(rooted(str(point))), place, inner)
        if inner:
            _guarded[point] = place
        else:
            _guarded.pop(point, None)
        if _stand_in:
            return
        wanted = {point / path for path in inner}
        for released in [cover for cover in _covers - wanted if cover.is_relative_to(point)]:
            _covers.remove(released)
            # It has gone with its folder, if that was removed.
            with suppress(OSError):
                namespace.uncover(released)
        for folder in wanted:
            if folder.is_dir() and not os.statvfs(folder).f_flag & os.ST_RDONLY:
                namespace.cover(folder, folder)
                _covers.add(folder)


def mount_shortcuts() -> None:
    """Takes in the new and forgets the gone.

    One that must be downloaded waits for its first use, as does the fault of a broken one.
    """
    with _turn:
        links = {
            str(Path(point, PurePosixPath(link.path).relative_to(top.path))): link
            for point, top in mounted.items()
            for link in shortcuts.of_item(top)
            if PurePosixPath(top.path) in PurePosixPath(link.path).parents
        }
        for known in (_shown, _served, _bare):
            for point in known.keys() - links.keys():
                del known[point]
        new = {point: link for point, link in links.items() if point not in _shown}
        _shown.update(new)
        for link in new.values():
            patch_os()
            _entered.pop(link, None)
            with suppress(HostError):
                if shortcuts.target(link)[0]:
                    through(link, link)
        waiting = {point: link for point, link in new.items() if _stand_in or link not in _entered}
        _served.update({} if _stand_in else on_demand.mount(waiting))
        _bare.update({point: link for point, link in waiting.items() if point not in _served})
        if _bare:
            texts.translate(native_in_text)


def unmount(point: str) -> None:
    with _turn:
        place = mounted.pop(point)
        for part in parts(place):
            guard(Path(point, part), place / part, [])
        if _stand_in:
            Path(local(point)).unlink()
            block_default()
        else:
            for part in parts(place):
                namespace.detach(Path(point, part))
        mount_shortcuts()


def parts(place: LakePath) -> list[str]:
    """A lakehouse's own folder stays read-only, as in Fabric."""
    return [""] if place.path else SECTIONS


def block_default() -> None:
    """A link to nowhere, so that what is written there fails, and is not lost with the run."""
    link = Path(local(DEFAULT))
    link.parent.mkdir(exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to("no lakehouse/is attached")
