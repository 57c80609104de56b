"""Calls every route of the control plane that Muslin serves, and keeps what it answered."""

import base64
import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import requests

USER = {"id": "99999999-0000-0000-0000-000000000001", "type": "User"}
NOBODY = "99999999-0000-0000-0000-000000000002"
CONFIGURATION = f'[users.ann]\nid = "{USER["id"]}"\n'

# The tour asks for these. Any other refusal means that a route was not really exercised.
EXPECTED_REFUSALS = {
    "CosmosDBDatabaseDisplayNameCannotBeChanged",
    "EnvironmentLibrariesNotFound",
    "FolderNotEmpty",
    "JobAlreadyCompleted",
    "OperationHasNoResult",
    "PrincipalNotFound",
    "UnknownError",
    "WorkspaceRoleNotAllowedForServicePrincipalProfile",
}

# The definitions of the types that cannot be created without one, or whose routes read it.
DEFINITIONS: dict[str, dict[str, Any]] = {
    "datapipelines": {"pipeline-content.json": {"properties": {"activities": []}}},
    "mirroredcatalogs": {"definition.json": {}},
    "mirroreddatabases": {"mirroring.json": {"properties": {}}},
    "paginatedreports": {"report.rdl": {}},
    "reports": {"definition.pbir": {}},
    "semanticmodels": {"definition.pbism": {}, "model.bim": {}},
}


@dataclass
class Exchange:
    method: str
    path: str
    status: int
    headers: dict[str, str]
    body: Any


def definition(parts: dict[str, Any]) -> dict[str, Any]:
    encoded = {path: base64.b64encode(json.dumps(content).encode()).decode() for path, content in parts.items()}
    return {"parts": [{"path": path, "payload": text, "payloadType": "InlineBase64"} for path, text in encoded.items()]}


class Tour:
    def __init__(self, url: str, token: str, data: Path) -> None:
        self.url, self.data, self.http = url, data, requests.Session()
        self.http.trust_env = False
        self.http.headers["Authorization"] = f"Bearer {token}"
        self.exchanges: list[Exchange] = []

    def send(self, method: str, path: str, body: Any = None) -> Exchange:
        """Also follows a long-running operation, and then returns its result."""
        path = path.removeprefix(self.url)
        response = self.http.request(method, self.url + path, json=body, timeout=120)
        headers = {name.lower(): value for name, value in response.headers.items()}
        content = response.json() if response.content else None
        self.exchanges.append(
            exchange := Exchange(method, path.partition("?")[0], response.status_code, headers, content)
        )
        if exchange.status == 202 and "x-ms-operation-id" in headers:
            while self.send("GET", headers["location"]).body["status"] == "Running":
                time.sleep(0.02)
            return self.send("GET", f"{headers['location']}/result")
        return exchange

    def create(self, path: str, body: Any) -> str:
        """Returns the path of what was created."""
        created = self.send("POST", path, body)
        assert created.status < 300, created
        return f"{path}/{created.body['id']}"

    def manage(self, path: str, update: Any) -> None:
        self.send("GET", path.rpartition("/")[0])
        self.send("GET", path)
        self.send("PATCH", path, update)

    def run(self, collections: dict[str, set[str]]) -> None:
        """`collections` gives the specified calls of each typed collection, by its name in lower case."""
        capacity = self.send("GET", "/v1/capacities").body["value"][0]["id"]
        self.send("GET", f"/v1/capacities/{capacity}")
        self.workspace = self.create("/v1/workspaces", {"displayName": "tour", "capacityId": capacity})
        self.send("POST", f"{self.workspace}/unassignFromCapacity")
        self.send("POST", f"{self.workspace}/assignToCapacity", {"capacityId": capacity})
        self.send("POST", f"{self.workspace}/provisionIdentity")
        self.manage(self.workspace, {"description": "d"})
        self.roles(self.workspace, "Viewer", "Member")
        profile = {"id": NOBODY, "type": "ServicePrincipalProfile"}
        self.send("POST", f"{self.workspace}/roleAssignments", {"principal": profile, "role": "Member"})
        self.send("POST", f"{self.workspace}/deprovisionIdentity")
        self.folder = self.folders()
        items = self.typed_items(collections)
        self.generic_items()
        self.jobs()
        self.plugin_routes(items)
        self.connections()
        self.send("DELETE", f"{self.workspace}/folders/{self.folder}")
        for path in reversed(items.values()):
            self.send("DELETE", path)
        self.send("DELETE", self.workspace)

    def roles(self, owner: str, first: str, second: str) -> None:
        self.send("POST", f"{owner}/roleAssignments", {"principal": {**USER, "id": NOBODY}, "role": first})
        assignment = self.create(f"{owner}/roleAssignments", {"principal": USER, "role": first})
        self.manage(assignment, {"role": second})
        self.send("DELETE", assignment)
        # The caller is a service principal, which shows other details.
        (own,) = self.send("GET", f"{owner}/roleAssignments").body["value"]
        self.send("PATCH", f"{owner}/roleAssignments/{own['id']}", {"role": own["role"]})

    def folders(self) -> str:
        top = id_of(self.create(f"{self.workspace}/folders", {"displayName": "top"}))
        inner = self.create(f"{self.workspace}/folders", {"displayName": "inner", "parentFolderId": top})
        self.manage(inner, {"displayName": "renamed"})
        self.send("POST", f"{inner}/move", {"targetFolderId": top})
        self.send("DELETE", inner)
        return top

    def typed_items(self, collections: dict[str, set[str]]) -> dict[str, str]:
        items: dict[str, str] = {}
        # In alphabetical order, but for the types that others need as a parent.
        for name in sorted(collections, key=lambda name: (name not in ("digitaltwinbuilders", "warehouses"), name)):
            if "create" not in collections[name]:
                self.send("GET", f"{self.workspace}/{name}")
                continue
            body = {"displayName": name, "folderId": self.folder, **self.contents(name, items)}
            items[name] = path = self.create(f"{self.workspace}/{name}", body)
            self.manage(path, {"description": "d"})
            self.send("PATCH", path, {"displayName": f"{name}2"})
            if "getDefinition" in collections[name]:
                self.send("POST", f"{path}/updateDefinition", self.send("POST", f"{path}/getDefinition").body)
        return items

    def contents(self, collection: str, items: dict[str, str]) -> dict[str, Any]:
        payload: dict[str, Any]
        match collection:
            case "digitaltwinbuilderflows":
                ids = {"itemId": id_of(items["digitaltwinbuilders"]), "workspaceId": id_of(self.workspace)}
                payload = {"digitalTwinBuilderItemReference": {"referenceType": "ById", **ids}}
            case "kqldatabases":
                payload = {"databaseType": "ReadWrite", "parentEventhouseItemId": id_of(items["eventhouses"])}
            case "lakehouses":
                payload = {"enableSchemas": True}
            case "mirroredazuredatabrickscatalogs":
                payload = {"catalogName": "c", "databricksWorkspaceConnectionId": NOBODY, "mirroringMode": "Full"}
            case "warehousesnapshots":
                payload = {"parentWarehouseId": id_of(items["warehouses"])}
            case _:
                return {"definition": definition(DEFINITIONS[collection])} if collection in DEFINITIONS else {}
        return {"creationPayload": payload}

    def generic_items(self) -> None:
        items = f"{self.workspace}/items"
        for kind in ("DataPipeline", "Notebook"):
            path = self.create(items, {"displayName": "generic", "type": kind, "folderId": self.folder})
            self.manage(path, {"description": "d"})
            self.send("POST", f"{path}/updateDefinition", self.send("POST", f"{path}/getDefinition").body)
            self.send("POST", f"{path}/move", {})
            self.send("POST", f"{items}/bulkMove", {"items": [id_of(path)], "targetFolderId": self.folder})
            chosen = {"mode": "Selective", "items": [{"id": id_of(path)}]}
            parts = self.send("POST", f"{items}/bulkExportDefinitions?beta=true", chosen).body["definitionParts"]
            self.send("POST", f"{items}/bulkImportDefinitions?beta=true", {"definitionParts": parts})
            self.send("DELETE", path)

    def jobs(self) -> None:
        activities = {"Wait": {"waitTimeInSeconds": 3600}, "Fail": {"message": "m", "errorCode": "1"}}
        for kind, settings in activities.items():
            content = {"properties": {"activities": [{"name": "a", "type": kind, "typeProperties": settings}]}}
            body = {"displayName": kind, "definition": definition({"pipeline-content.json": content})}
            typed = self.create(f"{self.workspace}/dataPipelines", body)
            item = f"{self.workspace}/items/{id_of(typed)}"
            for start in (
                f"{item}/jobs/instances?jobType=Pipeline",
                f"{item}/jobs/Pipeline/instances",
                f"{typed}/jobs/execute/instances",
            ):
                job = self.send("POST", start).headers["location"]
                while not self.send("GET", job).body["endTimeUtc"]:
                    self.send("POST", f"{job}/cancel") if kind == "Wait" else time.sleep(0.02)
            for path in (
                f"{item}/jobs/instances",
                f"{typed}/jobs/execute/instances",
                f"{typed}/jobs/execute/instances/{id_of(job)}",
            ):
                self.send("GET", path)
            self.send("POST", f"{self.workspace}/datapipelines/pipelineruns/{id_of(job)}/queryactivityruns", {})
            self.schedules(f"{item}/jobs/Pipeline/schedules")
            self.schedules(f"{typed}/jobs/execute/schedules")

    def schedules(self, path: str) -> None:
        period = {"startDateTime": "2026-01-01T00:00:00Z", "endDateTime": "2027-01-01T00:00:00Z"}
        body = {"enabled": False, "configuration": {"type": "Cron", "interval": 5, "localTimeZoneId": "UTC", **period}}
        schedule = f"{path}/{self.send('POST', path, body).body['id']}"
        for method, target in ("GET", path), ("GET", schedule), ("PATCH", schedule), ("DELETE", schedule):
            self.send(method, target, body if method == "PATCH" else None)

    def plugin_routes(self, items: dict[str, str]) -> None:
        plain = self.create(f"{self.workspace}/lakehouses", {"displayName": "plain"})
        for lakehouse, table in [(plain, "tables/t"), (items["lakehouses"], "schemas/dbo/tables/t")]:
            files = self.data / "onelake" / id_of(self.workspace) / id_of(lakehouse) / "Files"
            files.mkdir(parents=True, exist_ok=True)
            (files / "a.csv").write_text("a\n1\n")
            self.send("POST", f"{lakehouse}/{table}/load", {"relativePath": "Files/a.csv", "pathType": "File"})
            self.send("GET", f"{lakehouse}/tables")
        self.send(
            "POST",
            f"{plain}/jobs/tableMaintenance/instances",
            {"executionData": {"tableName": "t", "optimizeSettings": {}}},
        )
        endpoint = (
            f"{self.workspace}/sqlEndpoints/{self.send('GET', plain).body['properties']['sqlEndpointProperties']['id']}"
        )
        self.send("POST", f"{endpoint}/refreshMetadata", {})
        for path in (endpoint, items["warehouses"]):
            self.send("GET", f"{path}/connectionString")
        self.send("POST", f"{items['environments']}/staging/publish")
        for route in ("sparkcompute", "libraries", "staging/sparkcompute", "staging/libraries"):
            self.send("GET", f"{items['environments']}/{route}")
        self.manage(items["environments"], {})
        for route in ("getMirroringStatus", "getTablesMirroringStatus"):
            self.send("POST", f"{items['mirroreddatabases']}/{route}")

    def connections(self) -> None:
        self.send("GET", "/v1/connections/supportedConnectionTypes")
        parameters = [{"dataType": "Text", "name": "url", "value": self.url}]
        body = {
            "connectivityType": "ShareableCloud",
            "displayName": "tour",
            "connectionDetails": {"type": "Web", "creationMethod": "Web", "parameters": parameters},
            "credentialDetails": {"skipTestConnection": True, "credentials": {"credentialType": "Anonymous"}},
        }
        connection = self.create("/v1/connections", body)
        self.manage(connection, {"connectivityType": "ShareableCloud", "displayName": "renamed"})
        self.send("POST", f"{connection}/testConnection")
        self.roles(connection, "User", "Owner")
        self.send("DELETE", connection)


def id_of(path: str) -> str:
    return path.rpartition("/")[2]
