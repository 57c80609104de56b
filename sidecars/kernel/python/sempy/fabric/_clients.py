"""Clients of Fabric's and Power BI's APIs. They use the real host names, which the proxy leads to Muslin."""

import time
from collections.abc import Iterator
from functools import partialmethod
from itertools import islice
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from muslin_kernel.operations import SECONDS_BETWEEN_POLLS
from notebookutils.credentials import AUDIENCES, getToken
from sempy.fabric.exceptions import FabricHTTPException

LONGEST_WAIT_SECONDS = 600


class BaseRestClient:
    default_base_url: str

    def __init__(self, token_provider: Any = None, retry_config: Any = None, credential: Any = None) -> None:
        self.token_provider, self.credential, self.http = token_provider, credential, requests.Session()
        if retry_config:
            self.http.mount("https://", HTTPAdapter(max_retries=Retry(**{"raise_on_status": False, **retry_config})))

    def _token(self) -> str:
        if self.credential:
            return str(self.credential.get_token(AUDIENCES["pbi"] + "/.default").token)
        return str(self.token_provider()) if self.token_provider else getToken("pbi")

    def request(self, method: str, path_or_url: str, **options: Any) -> requests.Response:
        url = path_or_url if path_or_url.startswith("https://") else self.default_base_url + path_or_url.lstrip("/")
        headers = {"Authorization": f"Bearer {self._token()}", **(options.pop("headers", None) or {})}
        response = self.http.request(method, url, headers=headers, **options)
        if not response.ok:
            raise FabricHTTPException(response)
        return response

    def _verb(self, method: str, path_or_url: str, **options: Any) -> requests.Response:
        return self.request(method, path_or_url, **options)

    get, head, delete = partialmethod(_verb, "GET"), partialmethod(_verb, "HEAD"), partialmethod(_verb, "DELETE")
    post, put, patch = partialmethod(_verb, "POST"), partialmethod(_verb, "PUT"), partialmethod(_verb, "PATCH")

    def get_paged(
        self, path_or_url: str, headers: Any = None, key: str = "value", top_n: int | None = None, **options: Any
    ) -> list[Any]:
        return list(self.get_paged_iterator(path_or_url, headers=headers, key=key, top_n=top_n, **options))

    def get_paged_iterator(
        self, path_or_url: str, key: str = "value", top_n: int | None = None, **options: Any
    ) -> Iterator[Any]:
        return islice(self._entries(path_or_url, key, options), top_n)

    def _entries(self, url: str, key: str, options: dict[str, Any]) -> Iterator[Any]:
        while url:
            page = {name.lower(): value for name, value in self.get(url, **options).json().items()}
            yield from page[key.lower()]
            url, options = page.get("continuationuri", ""), {"headers": options.get("headers")}


class PowerBIRestClient(BaseRestClient):
    default_base_url = "https://api.powerbi.com/"


class FabricRestClient(BaseRestClient):
    default_base_url = "https://api.fabric.microsoft.com/"

    def request(
        self, method: str, path_or_url: str, lro_wait: bool = False, lro_config: Any = None, **options: Any
    ) -> requests.Response:
        """With `lro_wait`, the result of a long-running operation. Of its settings only the time limit matters."""
        older = {name.removeprefix("lro_"): options.pop(name) for name in list(options) if name.startswith("lro_")}
        response = super().request(method, path_or_url, **options)
        if not lro_wait or response.status_code != 202:
            return response
        seconds = (lro_config or older).get("max_wait_seconds", LONGEST_WAIT_SECONDS)
        deadline, polled = time.monotonic() + (seconds or float("inf")), response.headers["Location"]
        while (state := self.request("GET", polled)).json()["status"] in ("NotStarted", "Running", "InProgress"):
            if time.monotonic() > deadline:
                raise TimeoutError(f"`{path_or_url}` has not ended after {seconds} s: its state is at {polled}")
            time.sleep(SECONDS_BETWEEN_POLLS)
        if state.json()["status"] not in ("Succeeded", "Completed"):
            raise RuntimeError(f"`{path_or_url}` failed: {state.text}")
        return self.request("GET", state.headers["Location"]) if "Location" in state.headers else state
