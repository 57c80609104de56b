"""Sail as the engine: a server inside the run's own process, which only that process can call."""

import json
import os
import socket
from contextlib import suppress
from pathlib import Path

from pysail.spark import SparkConnectServer

from muslin_kernel.context import session
from muslin_kernel.errors import KernelError

Address = tuple[str, int]


def start() -> SparkConnectServer:
    spill = session().scratch / "spill"
    spill.mkdir(exist_ok=True)
    variables = {
        "RUST_LOG": "off",
        # Sail recurses over a plan, and its default stack ends near 400 chained steps.
        "SAIL_RUNTIME__STACK_SIZE": str(256 << 20),
        "SAIL_EXECUTION__CHECKPOINT__PATH": (session().scratch / "checkpoints").as_uri(),
        "SAIL_SPARK__SESSION_TIMEOUT_SECS": str(10**7),
        # The pool counts only what sorts, joins and aggregates hold. Scans and Python need the rest.
        "SAIL_RUNTIME__MEMORY_POOL__TYPE": "fair",
        "SAIL_RUNTIME__MEMORY_POOL__FAIR__MAX_SIZE": str((session().host.settings.memory_limit_mb << 20) // 2),
        "SAIL_RUNTIME__TEMPORARY_FILES__PATHS": json.dumps([str(spill)]),
    }
    os.environ.update(variables)
    try:
        server = SparkConnectServer()
    finally:
        for name in variables:
            del os.environ[name]
    server.start()
    return server


def close_door(address: Address) -> None:
    """Call it once connected. Sail asks for no token, and would run any local user's code with the job's rights."""
    for descriptor, (local, peer) in own_sockets().items():
        if local == address and peer is None:
            # Sail keeps a descriptor that never has a caller, where stopping it would end the session too.
            with socket.socket() as deaf:
                os.dup2(deaf.fileno(), descriptor, inheritable=False)
    ends = own_sockets().values()
    ours = {local for local, peer in ends if peer == address}
    if any(local == address and peer not in ours for local, peer in ends):
        raise KernelError("another process connected to this run's Spark as it started", "run it again")


def own_sockets() -> dict[int, tuple[Address, Address | None]]:
    """Both ends of each TCP socket, by descriptor. A listener has no peer."""
    found: dict[int, tuple[Address, Address | None]] = {}
    for descriptor in [int(entry.name) for entry in Path("/dev/fd").iterdir()]:
        # Most are no sockets.
        with suppress(OSError):
            borrowed = socket.socket(fileno=descriptor)
            try:
                if borrowed.family in (socket.AF_INET, socket.AF_INET6):
                    local = plain(borrowed.getsockname())
                    found[descriptor] = local, None
                    found[descriptor] = local, plain(borrowed.getpeername())
            finally:
                borrowed.detach()
    return found


def plain(address: Address) -> Address:
    """gRPC reaches an IPv4 address through an IPv6 socket."""
    return address[0].removeprefix("::ffff:"), address[1]
