"""Workspaces and items: where the notebook is, names and ids, listings, and simple changes."""

import base64
import json
from contextlib import suppress
from typing import Any
from uuid import UUID

from muslin_kernel.context import runs, session
from muslin_kernel.errors import HostError
from muslin_kernel.paths import GUID
from notebookutils.runtime import getCurrentWorkspaceId
from sempy.fabric._clients import FabricRestClient, PowerBIRestClient
from sempy.fabric.exceptions import (
    DatasetNotFoundException,
    FabricHTTPException,
    ItemNotFoundException,
    WorkspaceNotFoundException,
)

Reference = str | UUID | None
Shown = dict[str, Any]

ITEM_COLUMNS = {
    "id": "Id",
    "displayName": "Display Name",
    "description": "Description",
    "type": "Type",
    "workspaceId": "Workspace Id",
}
GROUP_COLUMNS = {
    "id": "Id",
    "isReadOnly": "Is Read Only",
    "isOnDedicatedCapacity": "Is On Dedicated Capacity",
    "capacityId": "Capacity Id",
    "defaultDatasetStorageFormat": "Default Dataset Storage Format",
    "type": "Type",
    "name": "Name",
}
WORKSPACE_COLUMNS = {
    "id": "Id",
    "displayName": "Name",
    "description": "Description",
    "type": "Type",
    "capacityId": "Capacity Id",
}
CAPACITY_COLUMNS = {"id": "Id", "displayName": "Display Name", "sku": "Sku", "region": "Region", "state": "State"}


def get_workspace_id() -> str:
    """The default lakehouse's workspace, if there is one."""
    lakehouse = session().default_lakehouse
    return lakehouse.workspace_id if lakehouse else getCurrentWorkspaceId()


def get_notebook_workspace_id() -> str:
    return getCurrentWorkspaceId()


def get_lakehouse_id() -> str:
    return lakehouse.id if (lakehouse := session().default_lakehouse) else ""


def get_artifact_id() -> str:
    return chain[0].item_id if (chain := runs()) else ""


def resolve_workspace_name_and_id(workspace: Reference = None, credential: Any = None) -> tuple[str, str]:
    client, wanted = FabricRestClient(credential=credential), str(workspace or get_workspace_id())
    if GUID.fullmatch(wanted):
        with suppress(FabricHTTPException):
            shown = client.get(f"v1/workspaces/{wanted}").json()
            return shown["displayName"], shown["id"]
    for shown in client.get_paged("v1/workspaces"):
        if shown["displayName"].lower() == wanted.lower():
            return shown["displayName"], shown["id"]
    raise WorkspaceNotFoundException(wanted)


def resolve_workspace_name(workspace: Reference = None, credential: Any = None) -> str:
    return resolve_workspace_name_and_id(workspace, credential)[0]


def resolve_workspace_id(workspace: Reference = None, credential: Any = None) -> str:
    return resolve_workspace_name_and_id(workspace, credential)[1]


def address(workspace: Reference, credential: Any) -> str:
    return f"v1/workspaces/{resolve_workspace_id(workspace, credential)}"


def find(item: Reference, item_type: str | None, workspace: Reference, credential: Any) -> Shown:
    if item is None:
        raise TypeError("`item` is required")
    client, items, wanted = (
        FabricRestClient(credential=credential),
        address(workspace, credential) + "/items",
        str(item),
    )
    found = []
    if GUID.fullmatch(wanted):
        with suppress(FabricHTTPException):
            found = [client.get(f"{items}/{wanted}").json()]
    found = found or called(wanted, client.get_paged(items))
    found = [each for each in found if each["type"].lower() == (item_type or each["type"]).lower()]
    if not found:
        raise ItemNotFoundException(wanted, item_type, resolve_workspace_name(workspace, credential))
    if len(found) > 1:
        raise ValueError(f"'{wanted}' is a {' and a '.join(each['type'] for each in found)}: give `item_type`")
    return dict(found[0])


def called(wanted: str, items: list[Shown]) -> list[Shown]:
    """By name, or by the id that an item had in Fabric, which Git keeps as its logical id and the API does not know."""
    for item_type in {each["type"] for each in items} if GUID.fullmatch(wanted) else []:
        with suppress(HostError):
            own = session().host.find(item_type, wanted, items[0]["workspaceId"]).id
            return [each for each in items if each["id"] == own]
    return [each for each in items if each["displayName"] == wanted]


def resolve_item_id(
    item: Reference = None,
    item_type: str | None = None,
    workspace: Reference = None,
    credential: Any = None,
    *,
    item_name: Reference = None,
    type: str | None = None,
) -> str:
    return str(find(item or item_name, item_type or type, workspace, credential)["id"])


def resolve_item_name(
    item: Reference = None,
    item_type: str | None = None,
    workspace: Reference = None,
    credential: Any = None,
    *,
    item_id: Reference = None,
    type: str | None = None,
) -> str:
    return str(find(item or item_id, item_type or type, workspace, credential)["displayName"])


def resolve_dataset_name_and_id(
    dataset: Reference, workspace: Reference = None, credential: Any = None
) -> tuple[str, str]:
    try:
        shown = find(dataset, "SemanticModel", workspace, credential)
    except ItemNotFoundException as error:
        raise DatasetNotFoundException(error.item, error.workspace) from None
    return shown["displayName"], shown["id"]


def resolve_dataset_id(dataset_name: str, workspace: Reference = None, credential: Any = None) -> str:
    return resolve_dataset_name_and_id(dataset_name, workspace, credential)[1]


def resolve_dataset_name(dataset_id: Reference, workspace: Reference = None, credential: Any = None) -> str:
    return resolve_dataset_name_and_id(dataset_id, workspace, credential)[0]


def frame(entries: list[Shown], columns: dict[str, str]) -> Any:
    import pandas

    return pandas.DataFrame([[entry.get(key) for key in columns] for entry in entries], columns=list(columns.values()))


def list_items(
    item_type: str | None = None,
    workspace: Reference = None,
    root_folder: Any = None,
    recursive: bool = True,
    credential: Any = None,
    *,
    type: str | None = None,
) -> Any:
    query = {"type": item_type or type, "recursive": str(recursive).lower()}
    query["rootFolderId"] = root_folder and resolve_folder_id(root_folder, workspace, credential)
    entries = FabricRestClient(credential=credential).get_paged(address(workspace, credential) + "/items", params=query)
    # A column that no item has a value for is left out.
    in_folders = {"folderId": "Folder Id"} if any("folderId" in entry for entry in entries) else {}
    return frame(entries, ITEM_COLUMNS | in_folders)


def resolve_folder_id(folder: Any, workspace: Reference = None, credential: Any = None) -> str:
    """Takes an id, or a path such as `/a/b`."""
    if GUID.fullmatch(str(folder)):
        return str(folder)
    folders = FabricRestClient(credential=credential).get_paged(address(workspace, credential) + "/folders")
    ids, found = {(each.get("parentFolderId", ""), each["displayName"]): each["id"] for each in folders}, ""
    for name in filter(None, str(folder).split("/")):
        if not (found := ids.get((found, name), "")):
            raise FileNotFoundError(f"Folder '{folder}' not found")
    return found


def list_workspaces(
    filter: str | None = None,
    top: int | None = None,
    skip: int | None = None,
    roles: str | None = None,
    endpoint: str | None = None,
    credential: Any = None,
) -> Any:
    if endpoint == "fabric":
        entries = FabricRestClient(credential=credential).get_paged("v1/workspaces", params={"roles": roles})
        return frame(entries[skip:][:top], WORKSPACE_COLUMNS)
    entries = PowerBIRestClient(credential=credential).get_paged("v1.0/myorg/groups", params={"$filter": filter})
    return frame(entries[skip:][:top], GROUP_COLUMNS)


def list_capacities(credential: Any = None) -> Any:
    return frame(FabricRestClient(credential=credential).get_paged("v1/capacities"), CAPACITY_COLUMNS)


def created(path: str, body: Shown, credential: Any, lro_config: Any = None) -> str:
    given = {key: value for key, value in body.items() if value}
    return str(
        FabricRestClient(credential=credential)
        .post(path, json=given, lro_wait=True, lro_config=lro_config)
        .json()["id"]
    )


def create_workspace(
    display_name: str, capacity_id: str | None = None, description: str | None = None, credential: Any = None
) -> str:
    body = {"displayName": display_name, "capacityId": capacity_id, "description": description}
    return created("v1/workspaces", body, credential)


def create_lakehouse(
    display_name: str,
    description: str | None = None,
    workspace: Reference = None,
    folder: Any = None,
    enable_schema: bool = False,
    lro_config: Any = None,
    credential: Any = None,
) -> str:
    body = {
        "displayName": display_name,
        "description": description,
        "folderId": folder and resolve_folder_id(folder, workspace, credential),
        "creationPayload": enable_schema and {"enableSchemas": True},
    }
    return created(address(workspace, credential) + "/lakehouses", body, credential, lro_config)


def create_notebook(
    display_name: str,
    description: str | None = None,
    content: Any = None,
    default_lakehouse: Reference = None,
    default_lakehouse_workspace: Reference = None,
    workspace: Reference = None,
    folder: Any = None,
    lro_config: Any = None,
    credential: Any = None,
) -> str:
    blank = {"nbformat": 4, "nbformat_minor": 5, "cells": [], "metadata": {}}
    notebook = json.loads(content if isinstance(content, str) else json.dumps(content or blank))
    if default_lakehouse:
        lakehouse = find(default_lakehouse, "Lakehouse", default_lakehouse_workspace or workspace, credential)
        notebook.setdefault("metadata", {}).setdefault("dependencies", {})["lakehouse"] = {
            "default_lakehouse": lakehouse["id"],
            "default_lakehouse_name": lakehouse["displayName"],
            "default_lakehouse_workspace_id": lakehouse["workspaceId"],
        }
    payload = base64.b64encode(json.dumps(notebook).encode()).decode()
    part = {"path": "notebook-content.ipynb", "payload": payload, "payloadType": "InlineBase64"}
    body = {
        "displayName": display_name,
        "description": description,
        "folderId": folder and resolve_folder_id(folder, workspace, credential),
        "definition": {"format": "ipynb", "parts": [part]},
    }
    return created(address(workspace, credential) + "/notebooks", body, credential, lro_config)


def delete_item(item_id: str, workspace: Reference = None, credential: Any = None) -> None:
    FabricRestClient(credential=credential).delete(f"{address(workspace, credential)}/items/{UUID(str(item_id))}")


def delete_workspace(workspace: str | UUID, credential: Any = None) -> None:
    if not workspace:
        raise WorkspaceNotFoundException(str(workspace))
    FabricRestClient(credential=credential).delete(address(workspace, credential))
