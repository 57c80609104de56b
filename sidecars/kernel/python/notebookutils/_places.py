"""The paths that `notebookutils.fs` takes, each with the file system that it is on."""

import os
import posixpath
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fsspec.implementations.local import LocalFileSystem

from muslin_kernel import mounting, paths
from muslin_kernel.errors import Unsupported
from muslin_kernel.libraries.onelake import OneLake
from notebookutils.runtime import _is_python_notebook


@dataclass(frozen=True)
class Place:
    store: Any
    # The same for all spellings of one place.
    path: str
    # As listings and messages give it.
    shown: str

    def __truediv__(self, name: str) -> "Place":
        return Place(self.store, posixpath.join(self.path, name), posixpath.join(self.shown, name))

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def parent(self) -> "Place":
        return replace(self, path=posixpath.dirname(self.path), shown=posixpath.dirname(self.shown))

    @property
    def is_in_lake(self) -> bool:
        return isinstance(self.store, OneLake)

    def holds(self, other: "Place") -> bool:
        return self.is_in_lake == other.is_in_lake and f"{other.path}/".startswith(self.path.rstrip("/") + "/")

    def kind(self) -> str | None:
        """`file`, `directory`, or None."""
        try:
            return str(self.store.info(self.path)["type"])
        except (FileNotFoundError, NotADirectoryError):
            return None

    def existing_kind(self) -> str:
        if kind := self.kind():
            return kind
        # Notebooks look for these words in the message.
        raise FileNotFoundError(
            f"java.io.FileNotFoundException: `{self.shown}`: The specified path does not exist. (404, PathNotFound)"
        )

    def entries(self) -> list[dict[str, Any]]:
        found = sorted(self.store.ls(self.path, detail=True), key=lambda entry: entry["name"])
        # The working folder's links to `Files` and `Tables` are not the notebook's own, to be copied with the rest.
        return [entry for entry in found if not (entry.get("islink") and mounting.place_of(entry["name"]))]

    def write(self, content: bytes, overwrite: bool) -> None:
        self.make_parent()
        with self.store.open(self.path, "wb" if overwrite else "xb") as file:
            file.write(content)

    def make_parent(self) -> None:
        """OneLake makes it by itself."""
        if not self.is_in_lake:
            Path(self.parent.path).mkdir(parents=True, exist_ok=True)

    def remove(self, recurse: bool) -> None:
        if self.is_in_lake:
            self.store.rm(self.path, recurse)
        elif (local := Path(self.path)).is_symlink() or not local.is_dir():
            local.unlink()
        else:
            (shutil.rmtree if recurse else os.rmdir)(self.path)

    def copy_to(self, target: "Place", kind: str) -> None:
        if kind == "directory":
            target.store.makedirs(target.path, exist_ok=True)
            for entry in self.entries():
                name = posixpath.basename(entry["name"])
                (self / name).copy_to(target / name, entry["type"])
            return
        target.make_parent()
        if self.is_in_lake == target.is_in_lake:
            self.store.cp_file(self.path, target.path)
        elif self.is_in_lake:
            self.store.get_file(self.path, target.path)
        else:
            with Path(self.path).open("rb") as file:
                target.store.store(target.path, file if file.peek(1) else b"")


def place(path: str | os.PathLike[str]) -> Place:
    text = os.fspath(path)
    if not text:
        raise ValueError("the path is empty")
    lake = OneLake()
    paths.refuse_other_account(text)
    if re.match(r"abfss?://", text, re.IGNORECASE):
        return Place(lake, lake.resolved(text), text.rstrip("/"))
    scheme = paths.FILE.match(text)
    if not scheme and paths.SCHEME.match(text):
        raise Unsupported(f"`notebookutils.fs` cannot reach `{text}`", "it takes paths in OneLake and on this machine")
    if not (scheme or _is_python_notebook()) and (found := paths.in_lake(text)):
        return Place(lake, lake._strip_protocol(found.url), found.url)
    whole = mounting.absolute(paths.FILE.sub("", text))
    shown = f"file:{whole}" if scheme else whole
    if found := mounting.place_of(whole):
        return Place(lake, lake._strip_protocol(found.url), shown)
    return Place(LocalFileSystem(), whole, shown)
