"""Requests to a running server."""

import json
import urllib.error
import urllib.request
from dataclasses import dataclass, field
from typing import Any

from muslin.commands import MuslinError

# A proxy of the environment must not see the secret.
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Connection:
    url: str = ""
    token: str = field(default="", repr=False)

    def send(self, method: str, path: str, body: object = None) -> bytes:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        try:
            with DIRECT.open(urllib.request.Request(self.url + path, data, headers, method=method)) as response:
                return bytes(response.read())
        except urllib.error.HTTPError as error:
            with error:
                text = error.read().decode()
            is_json = error.headers.get_content_type() == "application/json"
            raise MuslinError(json.loads(text).get("message", text) if is_json else text) from None

    def call(self, method: str, path: str, body: object = None) -> Any:
        return json.loads(self.send(method, path, body) or "null")
