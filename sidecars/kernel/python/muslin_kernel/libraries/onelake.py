"""OneLake as a file system of fsspec. It uses the host's API, so roles and events apply.

Its paths are `abfss://` addresses, or `WORKSPACE/ITEM/Files/...` as adlfs has them.
"""

import html
import io
import posixpath
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import IO, Any
from urllib.parse import quote

import requests
from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

from muslin_kernel import paths, reserved
from muslin_kernel.context import session
from muslin_kernel.errors import HostError
from muslin_kernel.host import STORAGE

FAILURES: dict[int, type[OSError]] = {403: PermissionError, 404: FileNotFoundError, 412: FileExistsError}
EXISTING = ("BlobAlreadyExists", "PathAlreadyExists")
BLOB_MESSAGE = re.compile(r"<Message>(.*)</Message>", re.DOTALL)
SCHEME = re.compile(r"abfss?://", re.IGNORECASE)


def adlfs() -> Any:
    from adlfs import AzureBlobFileSystem

    return AzureBlobFileSystem


class OneLake(AbstractFileSystem):  # type: ignore[misc]
    protocol = ("abfss", "abfs")

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        """Any other account is adlfs's, which gets none of our tokens."""
        if options.get("account_name", "onelake") != "onelake" or options.get("connection_string"):
            return adlfs()(*arguments, **options)
        return super().__new__(cls)

    @staticmethod
    def _get_kwargs_from_urls(url: str) -> Any:
        return adlfs()._get_kwargs_from_urls(url) if paths.is_other_account(url) else {}

    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        if isinstance(path, list):
            return [cls._strip_protocol(each) for each in path]
        if paths.is_other_account(text := str(path)):
            return adlfs()._strip_protocol(text)
        first, _, rest = SCHEME.sub("", text, count=1).lstrip("/").partition("/")
        return (first.partition("@")[0] + posixpath.normpath("/" + rest.lstrip("/"))).rstrip("/")

    def unstrip_protocol(self, name: str) -> str:
        workspace, _, rest = self._strip_protocol(name).partition("/")
        return f"abfss://{workspace}@{paths.ONELAKE}/{rest}"

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        headers = self.send("HEAD", path, params={"action": "getStatus"}).headers
        is_file = headers.get("x-ms-resource-type") == "file"
        return entry(self._strip_protocol(path), is_file, headers.get("Content-Length"), headers.get("Last-Modified"))

    def exists(self, path: str, **_: Any) -> bool:
        """fsspec's own would take a refusal for absence."""
        with suppress(FileNotFoundError):
            return bool(self.info(path))
        return False

    def modified(self, path: str) -> datetime:
        time: datetime = self.info(path)["last_modified"]
        return time

    def ls(self, path: str, detail: bool = False, **_: Any) -> list[Any]:
        paths.refuse_other_account(path)
        is_item = self._strip_protocol(path).count("/") < 2
        own = None if is_item else self.info(path)
        entries = [own] if own and own["type"] == "file" else list(self.children(path))
        return entries if detail else [each["name"] for each in entries]

    def children(self, path: str) -> Iterator[dict[str, Any]]:
        workspace, _, folder = self.resolved(path).partition("/")
        with self.failing_as_a_file(path):
            for found in session().host.lake_listing(workspace, folder, recursive=False):
                name = f"{self._strip_protocol(path)}/{posixpath.basename(found['name'])}"
                yield entry(name, not found.get("isDirectory"), found.get("contentLength"), found.get("lastModified"))

    def mkdir(self, path: str, create_parents: bool = True, **_: Any) -> None:
        self.makedirs(path)

    def makedirs(self, path: str, exist_ok: bool = False) -> None:
        if not self.exists(path):
            self.send("PUT", path, params={"resource": "directory"})
        elif not (exist_ok and self.isdir(path)):
            raise FileExistsError(f"`{self.unstrip_protocol(path)}` exists already")

    def rm(self, path: Any, recursive: bool = False, maxdepth: int | None = None) -> None:
        if maxdepth is not None or not isinstance(path, str) or (re.search(r"[*?[]", path) and not self.exists(path)):
            return super().rm(path, recursive, maxdepth)  # type: ignore[no-any-return]
        self.send("DELETE", path, params={"recursive": str(bool(recursive)).lower()})

    def rm_file(self, path: str) -> None:
        self.send("DELETE", path, params={"recursive": "false"})

    rmdir = rm_file

    def cp_file(self, path1: str, path2: str, **_: Any) -> None:
        if self.isdir(path1):
            return self.makedirs(path2, exist_ok=True)
        self.send("PUT", path2, headers={"x-ms-copy-source": f"https://{paths.ONELAKE}/{quote(self.resolved(path1))}"})

    def rename_path(self, source: str, target: str, overwrite: bool = True) -> None:
        """In one step, also for a folder."""
        headers = {"x-ms-rename-source": "/" + quote(self.resolved(source))}
        self.send("PUT", target, headers=headers | condition(overwrite))

    def store(self, path: str, content: IO[bytes] | bytes, overwrite: bool = True) -> None:
        self.send("PUT", path, data=content, headers={"x-ms-blob-type": "BlockBlob"} | condition(overwrite))

    def append(self, path: str, content: bytes) -> None:
        if not self.exists(path):
            self.store(path, content, overwrite=False)
        elif content:
            query = {"action": "append", "position": self.size(path), "flush": "true"}
            self.send("PATCH", path, params=query, data=content)

    def _open(self, path: str, mode: str = "rb", block_size: Any = None, **options: Any) -> "File":
        return File(self, path, mode, block_size or "default", **options)

    def resolved(self, path: str) -> str:
        """With the host's own ids. What is no known item stays as it is, for OneLake to judge."""
        with suppress(HostError):
            if paths.ADDRESS.fullmatch(url := self.unstrip_protocol(path)) and (place := paths.in_lake(url)):
                return f"{place.workspace_id}/{place.item_id}/{place.path}".rstrip("/")
        return str(self._strip_protocol(path))

    def send(self, method: str, path: str, **options: Any) -> requests.Response:
        paths.refuse_other_account(path)
        try:
            with self.failing_as_a_file(path):
                return session().host.request(method, "/onelake/" + quote(self.resolved(path)), STORAGE, **options)
        except PermissionError:
            # OneLake's errors have no place for a hint.
            if method not in ("GET", "HEAD"):
                self.refuse_reserved(path)
            raise

    def refuse_reserved(self, path: str) -> None:
        with suppress(HostError):
            if paths.ADDRESS.fullmatch(url := self.unstrip_protocol(path)) and (place := paths.in_lake(url)):
                reserved.refuse(place)

    @contextmanager
    def failing_as_a_file(self, path: str) -> Iterator[None]:
        try:
            yield
        except HostError as error:
            kind = FileExistsError if error.code in EXISTING else FAILURES.get(error.status, OSError)
            reason = html.unescape(found[1]) if (found := BLOB_MESSAGE.search(error.message)) else error.message
            raise kind(f"{error.code}: `{self.unstrip_protocol(path)}`: {reason}") from None


def condition(overwrite: bool) -> dict[str, str]:
    return {} if overwrite else {"If-None-Match": "*"}


def entry(name: str, is_file: bool, size: str | None, modified: str | None) -> dict[str, Any]:
    return {
        "name": name,
        "type": "file" if is_file else "directory",
        "size": int(size or 0) if is_file else 0,
        "last_modified": modified and parsedate_to_datetime(modified),
    }


class File(AbstractBufferedFile):  # type: ignore[misc]
    """What is written is sent whole when the file is closed, so no reader sees a part."""

    def _fetch_range(self, start: int, end: int) -> bytes:
        if start >= min(end, self.size):
            return b""
        return bytes(self.fs.send("GET", self.path, headers={"Range": f"bytes={start}-{end - 1}"}).content)

    def _initiate_upload(self) -> None:
        self.draft = tempfile.TemporaryFile()  # noqa: SIM115

    def _upload_chunk(self, final: bool = False) -> bool:
        self.draft.write(self.buffer.getvalue())
        if final and self.autocommit:
            self.commit()
        return True

    def commit(self) -> None:
        with self.draft as draft:
            size = draft.seek(0, io.SEEK_END)
            draft.seek(0)
            if "a" in self.mode:
                self.fs.append(self.path, draft.read())
            else:
                self.fs.store(self.path, draft if size else b"", overwrite="x" not in self.mode)
