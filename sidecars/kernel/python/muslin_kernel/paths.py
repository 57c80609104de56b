"""The ways in which a notebook spells a place in OneLake."""

import posixpath
import re
from dataclasses import dataclass, replace
from pathlib import Path

from muslin_kernel.context import session
from muslin_kernel.errors import KernelError
from muslin_kernel.host import Item

ONELAKE = "onelake.dfs.fabric.microsoft.com"
ADDRESS = re.compile(
    r"abfss?://(?P<workspace>[^@/]+)@(?:[\w-]+-)?onelake\.(?:dfs|blob)\.fabric\.microsoft\.com/+(?P<item>[^/]+)(?P<path>.*)",
    re.IGNORECASE | re.DOTALL,
)
SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:/", re.IGNORECASE)
GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


@dataclass(frozen=True)
class LakePath:
    """Both ids are the host's own, never names or aliases."""

    workspace_id: str
    item_id: str
    # Such as `Files/a.csv`, with no slash at either end.
    path: str = ""

    @classmethod
    def of(cls, item: Item, path: str = "") -> "LakePath":
        return cls(item.workspace_id, item.id) / path

    def __truediv__(self, inner: str) -> "LakePath":
        # Rooted first, so that `..` cannot leave the item.
        return replace(self, path=posixpath.normpath(f"/{self.path}/{inner}").strip("/"))

    @property
    def url(self) -> str:
        """Nothing in it is escaped, as in Fabric."""
        return f"abfss://{self.workspace_id}@{ONELAKE}/{self.item_id}/{self.path}".rstrip("/")

    @property
    def on_disk(self) -> Path:
        """Going there passes by roles and shortcuts, which only the host applies."""
        return session().host.lake / self.workspace_id / self.item_id / self.path


def default_lakehouse(wanted_for: str) -> Item:
    if lakehouse := session().default_lakehouse:
        return lakehouse
    raise KernelError(f"`{wanted_for}` needs a default lakehouse, and none is attached", "attach one to the notebook")


def in_lake(text: str) -> LakePath | None:
    """Reads a path as Spark and `notebookutils.fs` do. `None` means another store, or `file:`."""
    if address := ADDRESS.fullmatch(text):
        workspace, item = address["workspace"], address["item"]
        name, _, item_type = (item, "", "Lakehouse") if GUID.fullmatch(item) else item.rpartition(".")
        return LakePath.of(session().host.find(item_type, name, workspace), address["path"])
    return None if SCHEME.match(text) else LakePath.of(default_lakehouse(text), text)
