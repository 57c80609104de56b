"""Local files for what lies behind a shortcut, whose own folder on disk is empty.

The host decides, with the principal's rights, where a target is. One that only OneLake's API can show is downloaded.
"""

import json
import os
import uuid
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from pathlib import Path, PurePosixPath

from muslin_kernel import reserved
from muslin_kernel.context import session
from muslin_kernel.errors import HostError, Unsupported
from muslin_kernel.host import STORAGE
from muslin_kernel.paths import LakePath

LARGEST_COPY = 2**30

# A folder on disk, if there is one, and whether it may be written.
Target = tuple[Path | None, bool]


def of_item(place: LakePath) -> list[LakePath]:
    have_listed(top := LakePath(place.workspace_id, place.item_id))
    try:
        return [top / path for path in json.loads((top.on_disk / ".shortcuts").read_bytes())]
    except FileNotFoundError:
        return []


@cache
def have_listed(item: LakePath) -> None:
    """The host writes the list of a definition's shortcuts when the item's files are first opened."""
    with suppress(HostError):
        session().host.request("HEAD", f"/onelake/{item.workspace_id}/{item.item_id}/Files", STORAGE)


def holding(place: LakePath) -> LakePath | None:
    link = next((link for link in of_item(place) if PurePosixPath(place.path).is_relative_to(link.path)), None)
    if link and not link.on_disk.is_dir():
        # It has been deleted, and the list is old.
        have_listed.__wrapped__(LakePath(place.workspace_id, place.item_id))
        return None
    return link


def target(link: LakePath) -> Target:
    if not (found := reserved.ask(link))["onDisk"]:
        return None, False
    reserved.watch(folder := Path(found["onDisk"]), link, reserved.inside(found))
    return folder, not found["refusal"]


def readable(file: LakePath, target: Callable[[LakePath], Target]) -> Path:
    """`target` may remember, so that many files cost one request."""
    if not (link := holding(file)):
        return file.on_disk
    if folder := target(link)[0]:
        return folder / PurePosixPath(file.path).relative_to(link.path)
    return download(file, new_folder() / PurePosixPath(file.path).name)


def copy_of(link: LakePath) -> Path:
    folder, start = new_folder(), f"{link.item_id}/{link.path}"
    entries = session().host.lake_listing(link.workspace_id, start, recursive=True)
    sizes = {
        it["name"][len(start) + 1 :]: int(it["contentLength"]) for it in entries if it.get("isDirectory") != "true"
    }
    if sum(sizes.values()) > LARGEST_COPY:
        message = f"the shortcut `{link.path}` holds more than 1 GB, which is too much to copy for a local path"
        raise Unsupported(message, "read it with Spark, or with a client of OneLake")
    for name in sizes:
        download(link / name, folder / name)
    return folder


def new_folder() -> Path:
    (folder := session().scratch / "shortcuts" / uuid.uuid4().hex).mkdir(parents=True)
    return folder


def download(file: LakePath, copy: Path) -> Path:
    address = f"/onelake{file.address}"
    copy.parent.mkdir(parents=True, exist_ok=True)
    with session().host.request("GET", address, STORAGE, stream=True) as response, copy.open("wb") as content:
        content.writelines(response.iter_content(2**20))
    os.utime(copy, (modified := parsedate_to_datetime(response.headers["Last-Modified"]).timestamp(), modified))
    return copy
