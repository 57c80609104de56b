"""Mounts shortcuts whose folders are listed, and whose files are downloaded, when a program first opens them.

A process of its own answers the system, since a native library may hold Python's lock while it waits for a file.
"""

import json
import os
import select
import subprocess
import sys
from dataclasses import astuple, dataclass
from email.utils import parsedate_to_datetime
from pathlib import Path

from muslin_kernel import context, shortcuts
from muslin_kernel.context import session
from muslin_kernel.errors import KernelError
from muslin_kernel.host import Host
from muslin_kernel.mounting import fuse, namespace
from muslin_kernel.mounting.fuse import Entry
from muslin_kernel.paths import LakePath

# Python warns of a process that is forgotten while it runs. They end with their mounts, or with the run.
_servers: list[subprocess.Popen[str]] = []


@dataclass(frozen=True)
class Shortcut:
    link: LakePath

    def children(self, folder: Entry) -> dict[str, Entry]:
        place, found = self.link / folder.path, {}
        for each in session().host.lake_listing(place.workspace_id, f"{place.item_id}/{place.path}", recursive=False):
            name, is_folder = each["name"].rpartition("/")[2], each.get("isDirectory") == "true"
            modified = int(parsedate_to_datetime(each["lastModified"]).timestamp())
            found[name] = Entry(f"{folder.path}/{name}", is_folder, int(each.get("contentLength", 0)), modified)
        return found

    def content(self, file: Entry) -> Path:
        copy = shortcuts.download(place := self.link / file.path, shortcuts.new_folder() / "content")
        # The system would cut the file at the size that it was told.
        if copy.stat().st_size != file.size:
            raise KernelError(f"`{place.path}` has changed since this run listed it", "run the notebook again")
        return copy

    def report(self, error: Exception) -> None:
        print(f"error: the shortcut `{self.link.path}` cannot be read: {error}", file=sys.stderr, flush=True)


def mount(links: dict[str, LakePath]) -> dict[str, LakePath]:
    """Takes them by their mount points, and returns those that the system has let it mount."""
    devices = {device: point for point in links if (device := namespace.cover_with_fuse(Path(point)))}
    if not devices:
        return {}
    host = session().host
    handover = {
        "host": host.introduction,
        "grant": host.grant,
        "scratch": str(session().scratch),
        "links": [[device, *astuple(links[point])] for device, point in devices.items()],
    }
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    # The kernel's own packages, whatever the notebook has installed.
    variables = {"PYTHONPATH": session().package_variables["PYTHONPATH"], "PYTHONDONTWRITEBYTECODE": "1"}
    try:
        server = subprocess.Popen(
            command, stdin=subprocess.PIPE, text=True, env=variables, cwd="/", pass_fds=[*devices]
        )
    finally:
        # Should the server die, a reader then gets an error, and does not wait for ever.
        for device in devices:
            os.close(device)
    _servers.append(server)
    assert server.stdin
    # The grant holds a token, so it is not an argument.
    with server.stdin as pipe:
        json.dump(handover, pipe)
    return {point: links[point] for point in devices.values()}


def serve() -> None:
    handover = json.load(sys.stdin)
    host = Host(handover["host"], handover["grant"], hide=lambda _: None)
    context.begin(context.Session(host, [], Path(handover["scratch"]), {}))
    trees = {device: Shortcut(LakePath(*link)) for device, *link in handover["links"]}
    connections = {device: fuse.Connection(device, tree, tree.report) for device, tree in trees.items()}
    waiting = select.poll()
    for device in connections:
        waiting.register(device, select.POLLIN)
    while connections:
        for device, _ in waiting.poll():
            if not connections[device].serve_one():
                waiting.unregister(device)
                del connections[device]
