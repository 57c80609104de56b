"""Lakehouses and their tables. A name may also be an id, and an empty one means the default lakehouse."""

import builtins
import json
from itertools import islice
from typing import Any
from urllib.parse import quote

from muslin_kernel import operations, paths
from muslin_kernel.context import session
from muslin_kernel.host import Item
from muslin_kernel.paths import LakePath
from notebookutils._help import helper
from notebookutils.runtime import getCurrentWorkspaceId

help = helper(__name__)


class Artifact(dict[str, Any]):
    """Notebooks read its fields both as attributes and as keys."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"there is no `{name}`, only {', '.join(self)}")
        return self[name]


def create(name: str, description: str = "", definition: Any = None, workspaceId: str = "") -> Artifact:
    """The definition `{"enableSchemas": True}` gives it schemas."""
    payload = json.loads(definition) if definition and isinstance(definition, str) else definition
    body = {"displayName": name, "description": description}
    if payload and payload != {"enableSchemas": False}:
        body["creationPayload"] = payload
    created = operations.call("POST", _collection(workspaceId), body)
    return get(created["id"], created["workspaceId"])


def get(name: str = "", workspaceId: str = "") -> Artifact:
    """Its `properties` hold `abfsPath`."""
    return _artifact(session().host.get(_address(_find(name, workspaceId))))


def getWithProperties(name: str, workspaceId: str = "") -> Artifact:
    """The same as `get`, which has all properties too."""
    return get(name, workspaceId)


def update(name: str, newName: str, description: str = "", workspaceId: str = "") -> Artifact:
    """Renames it. Without a description, it keeps its own."""
    body = {"displayName": newName} | ({"description": description} if description else {})
    return _artifact(operations.call("PATCH", _address(_named(name, workspaceId)), body))


def delete(name: str, workspaceId: str = "") -> bool:
    """Deletes it, with its files and tables."""
    operations.call("DELETE", _address(_named(name, workspaceId)))
    return True


def list(workspaceId: str = "", maxResults: int = 1000) -> builtins.list[Artifact]:
    """The lakehouses of a workspace."""
    return [_artifact(each) for each in islice(session().host.listing(_collection(workspaceId)), maxResults)]


def getDefinition(name: str, workspaceId: str = "") -> str:
    """Its definition, as JSON."""
    return json.dumps(operations.call("POST", _address(_find(name, workspaceId)) + "/getDefinition")["definition"])


def updateDefinition(name: str, definition: Any, workspaceId: str = "") -> bool:
    """Takes what `getDefinition` gives."""
    body = {"definition": json.loads(definition) if isinstance(definition, str) else definition}
    operations.call("POST", _address(_named(name, workspaceId)) + "/updateDefinition", body)
    return True


def listTables(lakehouse: str = "", workspaceId: str = "", maxResults: int = 1000) -> builtins.list[Artifact]:
    """Each has a `name`, a `type`, a `location` and a `format`."""
    address, tables, token = _address(_find(lakehouse, workspaceId)) + "/tables", [], None
    while True:
        page = session().host.get(address, continuationToken=token)
        tables += [Artifact(table) for table in page["data"]]
        if len(tables) >= maxResults or not (token := page.get("continuationToken")):
            return tables[:maxResults]


def loadTable(loadOption: Any, table: str, lakehouse: str = "", workspaceId: str = "") -> bool:
    """Loads CSV or Parquet files into a table, and waits until it is done."""
    body = json.loads(loadOption) if isinstance(loadOption, str) else loadOption
    operations.call("POST", f"{_address(_find(lakehouse, workspaceId))}/tables/{quote(table, safe='')}/load", body)
    return True


def _find(name: str, workspace: str) -> Item:
    return _named(name, workspace) if name else paths.default_lakehouse("notebookutils.lakehouse")


def _named(name: str, workspace: str) -> Item:
    # Finding would fall back on this workspace, and then a mistyped id could delete a lakehouse of the same name.
    known = session().host.get(f"/v1/workspaces/{quote(workspace or getCurrentWorkspaceId(), safe='')}")
    return session().host.find("Lakehouse", name, known["id"])


def _collection(workspace: str) -> str:
    return f"/v1/workspaces/{quote(workspace or getCurrentWorkspaceId(), safe='')}/lakehouses"


def _address(lakehouse: Item) -> str:
    return f"{_collection(lakehouse.workspace_id)}/{lakehouse.id}"


def _artifact(shown: dict[str, Any]) -> Artifact:
    root = LakePath(shown["workspaceId"], shown["id"]).url
    return Artifact(shown, properties=Artifact(shown.get("properties", {}), abfsPath=root))
