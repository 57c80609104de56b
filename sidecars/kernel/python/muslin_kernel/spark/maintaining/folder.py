"""A table's folder in OneLake, reached through the host so that roles, shortcuts and events apply."""

from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, BinaryIO
from urllib.parse import quote

import requests

from muslin_kernel import paths
from muslin_kernel.context import session
from muslin_kernel.errors import HostError, Unsupported
from muslin_kernel.host import STORAGE

NOT_FOUND, CONFLICT, PRECONDITION_FAILED = 404, 409, 412


@dataclass(frozen=True)
class Entry:
    # From the table's folder.
    path: str
    size: int
    # In milliseconds, though only the seconds are known.
    modified: int
    is_folder: bool


class Folder:
    def __init__(self, url: str) -> None:
        address = paths.ADDRESS.fullmatch(url.rstrip("/"))
        if not address:
            raise Unsupported(f"this works only on tables in OneLake, and {url} is not", "put it in a lakehouse")
        self.url, self._workspace, self._root = address[0], address["workspace"], address["item"] + address["path"]

    def entries(self, inner: str = "", recursive: bool = False) -> list[Entry]:
        """A folder that is missing has none."""
        try:
            return list(
                map(self._entry, session().host.lake_listing(self._workspace, f"{self._root}/{inner}", recursive))
            )
        except HostError as error:
            if error.status != NOT_FOUND:
                raise
            return []

    def read(self, path: str) -> bytes:
        return self._call("GET", path).content

    def add(self, path: str, content: bytes | BinaryIO) -> bool:
        """False if the file is there already."""
        try:
            self._call("PUT", path, data=content, headers={"If-None-Match": "*", "x-ms-blob-type": "BlockBlob"})
        except HostError as error:
            if error.status not in (CONFLICT, PRECONDITION_FAILED):
                raise
            return False
        return True

    def delete(self, path: str = "", recursive: bool = False) -> None:
        self._call("DELETE", path, params={"recursive": str(recursive).lower()})

    def copy_in(self, path: str, source: "Folder", source_path: str) -> None:
        origin = f"{session().host.url}/onelake{source._address(source_path)}"
        self._call("PUT", path, headers={"x-ms-copy-source": origin})

    def move_to(self, target: "Folder") -> None:
        target._call("PUT", "", headers={"x-ms-rename-source": self._address("")})

    def _address(self, path: str) -> str:
        return quote(f"/{self._workspace}/{self._root}/{path}".rstrip("/"))

    def _call(self, method: str, path: str, **options: Any) -> requests.Response:
        return session().host.request(method, f"/onelake{self._address(path)}", STORAGE, **options)

    def _entry(self, listed: dict[str, str]) -> Entry:
        modified = int(parsedate_to_datetime(listed["lastModified"]).timestamp() * 1000)
        path = listed["name"][len(self._root) + 1 :]
        return Entry(path, int(listed.get("contentLength", 0)), modified, listed.get("isDirectory") == "true")
