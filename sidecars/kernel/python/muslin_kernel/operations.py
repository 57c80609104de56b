"""Fabric's long-running operations, for the kernel's own calls."""

import time
from typing import Any

from muslin_kernel.context import session
from muslin_kernel.errors import KernelError

SECONDS_BETWEEN_POLLS = 0.05


def call(method: str, path: str, body: object = None, **query: str | None) -> Any:
    """Returns the reply's JSON or the operation's result, if there is one."""
    host = session().host
    reply = host.request(method, path, json=body, params=query)
    if reply.status_code != 202:
        return reply.json() if reply.content else None
    operation = f"/v1/operations/{reply.headers['x-ms-operation-id']}"
    while (reply := host.request("GET", operation)).json()["status"] in ("NotStarted", "Running"):
        time.sleep(SECONDS_BETWEEN_POLLS)
    if error := reply.json().get("error"):
        raise KernelError(f"{error['errorCode']}: {error['message']}")
    return host.get(f"{operation}/result") if "Location" in reply.headers else None
