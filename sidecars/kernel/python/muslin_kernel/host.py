"""The Muslin server, as the principal who started the run may call it."""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import requests

from muslin_kernel.errors import HostError
from muslin_kernel.settings import Settings

FABRIC = "https://api.fabric.microsoft.com"
STORAGE = "https://storage.azure.com"


@dataclass(frozen=True)
class Item:
    id: str
    name: str
    type: str
    workspace_id: str
    workspace_name: str
    # What the item's plugin makes of its definition.
    properties: dict[str, Any] = field(compare=False, repr=False)


class Host:
    def __init__(self, introduction: dict[str, Any], grant: dict[str, str], hide: Callable[[str], None]) -> None:
        """`grant` is the part of a token request that says who asks. `hide` is told of each token."""
        self.introduction = introduction
        self.url: str = introduction["url"]
        self.ca_bundle = Path(introduction["caBundle"])
        # Holds OneLake's files, as `WORKSPACE_ID/ITEM_ID/`.
        self.lake = Path(introduction["lake"])
        self.tenant_id: str = introduction["tenantId"]
        self.workspace_id: str = introduction["workspaceId"]
        self.principal_id: str = introduction["principal"]["id"]
        self.principal_name: str = introduction["principal"]["name"]
        self.settings = Settings.read(introduction["settings"])
        self.grant, self._hide = grant, hide
        self._tokens: dict[str, tuple[str, float]] = {}
        self._threads = threading.local()

    def token(self, resource: str) -> str:
        token, renewal = self._tokens.get(resource, ("", 0))
        if time.time() >= renewal:
            form = {**self.grant, "scope": f"{resource.removesuffix('/.default')}/.default"}
            reply = self._send("POST", f"/{self.tenant_id}/oauth2/v2.0/token", data=form).json()
            token = reply["access_token"]
            self._hide(token)
            self._tokens[resource] = token, time.time() + reply["expires_in"] / 2
        return token

    def request(self, method: str, path: str, resource: str = FABRIC, **options: Any) -> requests.Response:
        """Paths are those of loopback: `/v1/...`, `/onelake/...`, `/vaults/NAME/...`. A refusal is a `HostError`."""
        headers = {"Authorization": f"Bearer {self.token(resource)}", **options.pop("headers", {})}
        return self._send(method, path, headers=headers, **options)

    def get(self, path: str, /, **query: str | None) -> Any:
        return self.request("GET", path, params=query).json()

    def listing(self, path: str, **query: str | None) -> Iterator[Any]:
        """The entries of every page."""
        while True:
            page = self.get(path, **query)
            yield from page["value"]
            if not page.get("continuationToken"):
                return
            query["continuationToken"] = page["continuationToken"]

    def lake_listing(self, workspace: str, folder: str, recursive: bool) -> Iterator[dict[str, Any]]:
        """As OneLake's DFS API lists. `folder` starts with the item."""
        query = {"resource": "filesystem", "directory": folder or None, "recursive": str(recursive).lower()}
        while True:
            page = self.request("GET", f"/onelake/{quote(workspace)}", STORAGE, params=query)
            yield from page.json()["paths"]
            if not page.headers.get("x-ms-continuation"):
                return
            query["continuation"] = page.headers["x-ms-continuation"]

    def find(self, item_type: str, reference: str, workspace: str | None = None) -> Item:
        """Takes a name, or any id that a definition could hold. So does `workspace`, which defaults to the run's."""
        path = f"/_muslin/workspaces/{self.workspace_id}/find"
        found = self.get(path, type=item_type, reference=reference, workspace=workspace or None)
        names = "id", "name", "type", "workspaceId", "workspaceName", "properties"
        return Item(*(found[name] for name in names))

    def part(self, item: Item, path: str) -> bytes:
        """One file of an item's definition."""
        address = f"/_muslin/workspaces/{item.workspace_id}/items/{item.id}/part"
        return self.request("GET", address, params={"path": path}).content

    def _send(self, method: str, path: str, **options: Any) -> requests.Response:
        if not hasattr(self._threads, "http"):
            self._threads.http = requests.Session()
            self._threads.http.trust_env = False
        response: requests.Response = self._threads.http.request(method, self.url + path, **options)
        if not response.ok:
            raise refusal(response)
        return response


def refusal(response: requests.Response) -> HostError:
    """Fabric, Entra and Azure's services each have a shape of their own."""
    is_json = "json" in response.headers.get("Content-Type", "") and response.content
    body = response.json() if is_json else {}
    body = body["error"] if isinstance(body.get("error"), dict) else body
    code = body.get("errorCode") or body.get("code") or body.get("error") or response.headers.get("x-ms-error-code")
    message = body.get("message") or body.get("error_description") or response.text or response.reason
    return HostError(response.status_code, code or "HostError", message)
