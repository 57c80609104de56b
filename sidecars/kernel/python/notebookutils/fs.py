"""Files and folders, in OneLake and on this machine."""

import posixpath
from dataclasses import dataclass
from typing import Any

from muslin_kernel import mounting, paths
from muslin_kernel.context import session
from muslin_kernel.errors import KernelError, Unsupported
from notebookutils._failures import as_from_java
from notebookutils._help import helper
from notebookutils._places import Place, place
from notebookutils.runtime import _is_python_notebook

help = helper(__name__)

# Nothing is cached and nothing takes time, so these change no result.
_MOUNT_SETTINGS = {"fileCacheTimeout", "timeout", "scope"}
_mounts: dict[str, "MountPointInfo"] = {}


@dataclass(repr=False)
class FileInfo:
    path: str
    name: str
    size: int
    isDir: bool
    isFile: bool
    # In milliseconds since 1970.
    modifyTime: int

    def __repr__(self) -> str:
        return f"FileInfo(path={self.path}, name={self.name}, size={self.size})"


@dataclass(frozen=True)
class MountPointInfo:
    mountPoint: str
    source: str
    localPath: str
    scope: str = "job"
    storageType: str = "Lakehouse"
    linkedService: str | None = None


@as_from_java
def ls(dir: str) -> list[FileInfo]:
    """What a folder holds, by name. Of a file, the file itself."""
    folder, found = place(dir), []
    is_file = folder.existing_kind() == "file"
    for entry in folder.entries():
        name, is_folder = posixpath.basename(entry["name"]), entry["type"] == "directory"
        seconds = entry["last_modified"].timestamp() if entry.get("last_modified") else entry.get("mtime", 0)
        shown, size = folder.shown if is_file else (folder / name).shown, 0 if is_folder else entry["size"]
        found.append(FileInfo(shown, name, size, is_folder, not is_folder, int(seconds * 1000)))
    return found


@as_from_java
def exists(file: str) -> bool:
    """Whether there is such a file or folder."""
    return place(file).kind() is not None


@as_from_java
def mkdirs(dir: str) -> bool:
    """Makes a folder, and those that lead to it."""
    folder = place(dir)
    folder.store.makedirs(folder.path, exist_ok=True)
    return True


@as_from_java
def put(file: str, content: str, overwrite: bool = False) -> bool:
    """Writes text as UTF-8."""
    place(file).write(content.encode(), overwrite)
    return True


@as_from_java
def append(file: str, content: str, createFileIfNotExists: bool = False) -> bool:
    """Adds text to the end of a file."""
    target, encoded = place(file), content.encode()
    if not createFileIfNotExists:
        target.existing_kind()
    target.make_parent()
    with target.store.open(target.path, "ab") as opened:
        opened.write(encoded)
    return True


@as_from_java
def head(file: str, max_bytes: int = 1024 * 100) -> str:
    """The first bytes of a file, read as UTF-8."""
    source = place(file)
    if source.existing_kind() == "directory":
        raise IsADirectoryError(f"`{source.shown}` is a folder")
    if max_bytes < 0:
        raise ValueError(f"`max_bytes` is {max_bytes}, and must not be negative")
    return str(source.store.head(source.path, max_bytes).decode(errors="replace"))


@as_from_java
def rm(dir: str, recurse: bool = False) -> bool:
    """Removes a file or an empty folder, or with `recurse` any folder."""
    target = place(dir)
    target.existing_kind()
    target.remove(recurse)
    return True


@as_from_java
def cp(src: str, dest: str, recurse: bool = False) -> bool:
    """Copies a file, or with `recurse` a folder. If `dest` is a folder, the copy goes inside it."""
    return _copy(src, dest, recurse, slash_means_folder=_is_python_notebook())


@as_from_java
def fastcp(src: str, dest: str, recurse: bool = True, extraConfigs: dict[str, Any] | None = None) -> bool:
    """Copies as `cp` does."""
    if unknown := set(extraConfigs or {}) - {"timeout"}:
        raise Unsupported(f"`fastcp` does not take `{min(unknown)}`, since azcopy is not used", "leave it out")
    return _copy(src, dest, recurse, slash_means_folder=True)


def _copy(src: str, dest: str, recurse: bool, slash_means_folder: bool) -> bool:
    source = place(src)
    kind = source.existing_kind()
    if kind == "directory" and not recurse:
        raise IsADirectoryError(f"`{source.shown}` is a folder, which is copied only with `recurse=True`")
    source.copy_to(_target(source, place(dest), slash_means_folder and str(dest).endswith("/")), kind)
    return True


def _target(source: Place, given: Place, is_folder: bool = False) -> Place:
    target = given / source.name if is_folder or given.kind() == "directory" else given
    if source.holds(target) or target.holds(source):
        raise OSError(f"`{source.shown}` cannot go to `{target.shown}`, since one is or holds the other")
    return target


@as_from_java
def mv(src: str, dest: str, create_path: bool | None = None, overwrite: bool = False) -> bool:
    """Moves a file or folder, into `dest` if that is a folder. Only Python notebooks default to `create_path`."""
    source = place(src)
    kind = source.existing_kind()
    if source.is_in_lake and source.path.count("/") < 3:
        raise PermissionError(f"OperationNotAllowedOnThePath: `{source.shown}` cannot be moved")
    target = _target(source, place(dest))
    if not (_is_python_notebook() if create_path is None else create_path):
        target.parent.existing_kind()
    if present := target.kind():
        if not overwrite:
            raise FileExistsError(f"PathAlreadyExists: `{target.shown}` is replaced only with `overwrite=True`")
        if "directory" in (kind, present):
            target.remove(recurse=True)
    if source.is_in_lake and target.is_in_lake:
        target.store.makedirs(target.parent.path, exist_ok=True)
        source.store.rename_path(source.path, target.path, overwrite)
    else:
        source.copy_to(target, kind)
        source.remove(recurse=True)
    return True


def getProperties(path: str) -> dict[str, str]:
    """The headers with which OneLake describes a file or folder."""
    target = place(path)
    if not (_is_python_notebook() and target.is_in_lake):
        raise KernelError("`getProperties` works only in a Python notebook, and on a path in OneLake")
    target.existing_kind()
    return {name.lower(): value for name, value in target.store.send("HEAD", target.path).headers.items()}


def mount(source: str, mountPoint: str, extraConfigs: dict[str, Any] | None = None) -> bool:
    """Gives a lakehouse, or one of its folders, a local path until the session ends."""
    paths.refuse_other_account(source)
    if not paths.ADDRESS.fullmatch(source) or not (folder := paths.in_lake(source)):
        raise Unsupported(f"`{source}` cannot be mounted", "give the `abfss://` address of a lakehouse or its folder")
    if unknown := set(extraConfigs or {}) - _MOUNT_SETTINGS:
        raise KernelError(f"a lakehouse is not mounted with `{min(unknown)}`", "leave it out")
    point = _point(mountPoint)
    if mounting.mounted.get(_fabric_path(point)) != folder:
        mounting.mount(folder, _fabric_path(point))
        _mounts[point] = MountPointInfo(point, source, getMountPath(point))
    return True


def unmount(mountPoint: str, extraOptions: dict[str, Any] | None = None) -> bool:
    """Takes a mount's local path away. Its files stay."""
    point = _point(mountPoint)
    if _fabric_path(point) not in mounting.mounted:
        raise KernelError(f"nothing is mounted at `{point}`")
    mounting.unmount(_fabric_path(point))
    _mounts.pop(point, None)
    return True


def mounts(extraOptions: dict[str, Any] | None = None) -> list[MountPointInfo]:
    """What is mounted, the default lakehouse included."""
    found = dict(_mounts)
    if default := mounting.mounted.get(mounting.DEFAULT):
        found["/default"] = MountPointInfo("/default", default.url, getMountPath("/default"), "default_lh")
    return list(found.values())


def getMountPath(mountPoint: str, scope: str = "") -> str:
    """The local path of a mount point."""
    return mounting.local(_fabric_path(_point(mountPoint)))


def refreshMounts() -> bool:
    """Mounts are never out of date."""
    return True


mountToDriverNode, unmountFromDriverNode = mount, unmount


def _point(text: str) -> str:
    if (point := posixpath.normpath("/" + text.lstrip("/"))) == "/":
        raise ValueError(f"`{text}` is no mount point: give a name such as `/data`")
    return point


def _fabric_path(point: str) -> str:
    if point == "/default":
        return mounting.DEFAULT
    runs = session().runs
    return f"/synfs/notebook/{runs[0].id if runs else 'interactive'}{point}"
