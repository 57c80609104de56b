"""A file or a folder, in OneLake or on this machine."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import requests

from muslin_kernel import paths
from muslin_kernel.context import session
from muslin_kernel.errors import HostError, Unsupported
from muslin_kernel.host import STORAGE
from muslin_kernel.paths import LakePath

Kind = Literal["file", "folder"]


@dataclass(frozen=True)
class InLake:
    """The host lists and changes it, so roles apply. Only a file that the host has shown is read from the disk."""

    place: LakePath

    def __truediv__(self, inner: str) -> "InLake":
        return InLake(self.place / inner)

    @property
    def url(self) -> str:
        return self.place.url

    def _request(self, method: str, **options: Any) -> requests.Response:
        return session().host.request(method, f"/onelake{self.place.address}", STORAGE, **options)

    def kind(self) -> Kind | None:
        try:
            headers = self._request("HEAD").headers
        except HostError as error:
            if error.status == 404:
                return None
            raise
        return "folder" if headers.get("x-ms-resource-type") == "directory" else "file"

    def entries(self, recursive: bool) -> Iterator[tuple[str, Kind]]:
        """Paths from this folder."""
        folder = f"{self.place.item_id}/{self.place.path}".rstrip("/")
        for entry in session().host.lake_listing(self.place.workspace_id, folder, recursive):
            yield entry["name"][len(folder) + 1 :], "folder" if entry.get("isDirectory") == "true" else "file"

    def put(self, source: Path) -> None:
        with source.open("rb") as content:
            self._request(
                "PUT", data=content if source.stat().st_size else b"", headers={"x-ms-blob-type": "BlockBlob"}
            )

    def make_folder(self) -> None:
        self._request("PUT", params={"resource": "directory"})

    def take(self, source: "Place") -> None:
        assert isinstance(source, InLake)
        self._request("PUT", headers={"x-ms-rename-source": source.place.address})

    def remove(self) -> None:
        self._request("DELETE", params={"recursive": "true"})


@dataclass(frozen=True)
class Local:
    on_disk: Path

    def __truediv__(self, inner: str) -> "Local":
        return Local(Path(os.path.normpath(self.on_disk / inner)))

    @property
    def url(self) -> str:
        return f"file://{self.on_disk}"

    def kind(self) -> Kind | None:
        return "folder" if self.on_disk.is_dir() else "file" if self.on_disk.exists() else None

    def entries(self, recursive: bool) -> Iterator[tuple[str, Kind]]:
        for path in self.on_disk.glob("**/*" if recursive else "*"):
            yield path.relative_to(self.on_disk).as_posix(), "folder" if path.is_dir() else "file"

    def put(self, source: Path) -> None:
        self.on_disk.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, self.on_disk)

    def make_folder(self) -> None:
        self.on_disk.mkdir(parents=True, exist_ok=True)

    def take(self, source: "Place") -> None:
        assert isinstance(source, Local)
        source.on_disk.replace(self.on_disk)

    def remove(self) -> None:
        if self.on_disk.is_dir() and not self.on_disk.is_symlink():
            shutil.rmtree(self.on_disk)
        else:
            self.on_disk.unlink()


Place = InLake | Local


def url_for_apache_spark(path: str) -> str:
    """It has its own means of reaching other stores."""
    place = paths.in_lake(path)
    return place.url if place else path


def place_of(path: str) -> Place:
    if place := paths.in_lake(path):
        return InLake(place)
    if scheme := paths.FILE.match(path):
        return Local(Path(os.path.normpath(path[scheme.end() :])))
    paths.refuse_other_account(path)
    raise Unsupported(
        f"Spark cannot reach `{path}`, which is outside OneLake",
        "copy the files into a lakehouse with a pipeline, or run the notebook on Apache Spark",
    )
