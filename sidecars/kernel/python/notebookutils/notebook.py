"""Runs other notebooks in this session, ends this one, and manages notebooks as items."""

import base64
import builtins
import json
from itertools import islice
from typing import Any, NoReturn
from urllib.parse import quote

from muslin_kernel import operations
from muslin_kernel.context import session
from muslin_kernel.errors import KernelError
from muslin_kernel.host import Item
from muslin_kernel.notebooks import calling, cells
from muslin_kernel.notebooks import dag as dags
from muslin_kernel.notebooks.endings import NotebookExit
from notebookutils._help import helper
from notebookutils.lakehouse import Artifact

help = helper(__name__)


def run(
    path: str,
    timeout_seconds: float = calling.SECONDS_PER_CELL,
    arguments: dict[str, Any] | None = None,
    workspace: str = "",
    *,
    timeoutSeconds: float | None = None,
    workspaceId: str = "",
) -> str:
    """Returns the notebook's exit value. The time limit is that of each cell."""
    seconds = timeout_seconds if timeoutSeconds is None else timeoutSeconds
    return calling.Call(path, path, arguments or {}, workspace or workspaceId, seconds).run()


def runMultiple(dag: Any, config: dict[str, Any] | None = None) -> dict[str, dict[str, Any]]:
    """Takes a list of names or a DAG, and gives each activity's `exitVal` and `exception`. `config` only draws it."""
    return dags.read(dag).run()


def validateDAG(dag: Any) -> bool:
    """Raises what `runMultiple` would before it runs anything."""
    dags.read(dag)
    return True


def exit(value: object = "") -> NoReturn:
    """Ends the notebook. Its caller gets the value as text."""
    raise NotebookExit(str(value))


def create(
    name: str,
    description: str = "",
    content: Any = "",
    defaultLakehouse: str = "",
    defaultLakehouseWorkspace: str = "",
    workspaceId: str = "",
) -> Artifact:
    """`content` is a notebook in Jupyter's format: text, bytes or a dictionary."""
    document = _document(content)
    _attach_lakehouse(document, defaultLakehouse, defaultLakehouseWorkspace)
    body = {"displayName": name, "description": description, "definition": _definition(document)}
    return Artifact(operations.call("POST", _collection(workspaceId), body))


def get(name: str, workspaceId: str = "") -> Artifact:
    """By its name or id."""
    return Artifact(session().host.get(_address(name, workspaceId)))


def getDefinition(name: str, workspaceId: str = "", format: str = "ipynb") -> str:
    """Its content, as text."""
    definition = operations.call("POST", _address(name, workspaceId) + "/getDefinition", format=format)["definition"]
    own = (part for part in definition["parts"] if "/" not in part["path"])
    content = next(part for part in own if part["path"].lower().endswith((".ipynb", ".py", ".sql", ".scala", ".r")))
    return base64.b64decode(content["payload"]).decode("utf-8-sig")


def update(name: str, newName: str, description: str = "", workspaceId: str = "") -> Artifact:
    """Renames it. Without a description, it keeps its own."""
    body = {"displayName": newName} | ({"description": description} if description else {})
    return Artifact(operations.call("PATCH", _address(name, workspaceId), body))


def updateDefinition(
    name: str,
    content: Any = None,
    defaultLakehouse: str = "",
    defaultLakehouseWorkspace: str = "",
    workspaceId: str = "",
    environmentId: str = "",
    environmentWorkspaceId: str = "",
) -> bool:
    """Changes its content, what is attached to it, or both. Its resources stay."""
    address, document = _address(name, workspaceId), _document(content or getDefinition(name, workspaceId))
    _attach_lakehouse(document, defaultLakehouse, defaultLakehouseWorkspace)
    if environmentId:
        found = _find("Environment", environmentId, environmentWorkspaceId)
        _dependencies(document)["environment"] = {"environmentId": found.id, "workspaceId": found.workspace_id}
    definition = _definition(document)
    before = operations.call("POST", f"{address}/getDefinition")["definition"]["parts"]
    definition["parts"] += [part for part in before if "/" in part["path"] or part["path"].endswith(".json")]
    operations.call("POST", f"{address}/updateDefinition", {"definition": definition})
    return True


def delete(name: str, workspaceId: str = "") -> bool:
    """Deletes it for good."""
    operations.call("DELETE", _address(name, workspaceId))
    return True


def list(workspaceId: str = "", maxResults: int = 1000) -> builtins.list[Artifact]:
    """The notebooks of a workspace."""
    return [Artifact(each) for each in islice(session().host.listing(_collection(workspaceId)), maxResults)]


def _collection(workspace: str) -> str:
    return f"/v1/workspaces/{quote(workspace or cells.current_workspace(), safe='')}/notebooks"


def _find(item_type: str, name: str, workspace: str) -> Item:
    return session().host.find(item_type, name, cells.known_workspace(workspace))


def _address(name: str, workspace: str) -> str:
    notebook = _find("Notebook", name, workspace)
    return f"{_collection(notebook.workspace_id)}/{notebook.id}"


def _document(content: Any) -> dict[str, Any]:
    try:
        document = json.loads(content if isinstance(content, str | bytes) else json.dumps(content))
    except ValueError:
        document = None
    if not isinstance(document, dict) or "cells" not in document:
        raise KernelError("`content` is no notebook", "give the JSON of an .ipynb file")
    return document


def _dependencies(document: dict[str, Any]) -> dict[str, Any]:
    metadata = document.setdefault("metadata", {})
    dependencies = metadata["dependencies"] = dict(metadata.get("dependencies") or {})
    return dependencies


def _attach_lakehouse(document: dict[str, Any], name: str, workspace: str) -> None:
    if name:
        found = _find("Lakehouse", name, workspace)
        _dependencies(document)["lakehouse"] = {
            "default_lakehouse": found.id,
            "default_lakehouse_name": found.name,
            "default_lakehouse_workspace_id": found.workspace_id,
            "known_lakehouses": [{"id": found.id}],
        }


def _definition(document: dict[str, Any]) -> dict[str, Any]:
    payload = base64.b64encode(json.dumps(document).encode()).decode()
    part = {"path": "notebook-content.ipynb", "payload": payload, "payloadType": "InlineBase64"}
    return {"format": "ipynb", "parts": [part]}
