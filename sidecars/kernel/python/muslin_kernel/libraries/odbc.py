"""pyodbc and mssql-python: their driver, and the server names that notebooks give them.

TDS passes no proxy, so a name of Fabric's is replaced here.

Invariant: `connect` never goes to a host of Fabric's.
"""

import ctypes
import functools
import os
import platform
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from muslin_kernel.context import session
from muslin_kernel.errors import HostError, KernelError, Unsupported
from muslin_kernel.host import Item
from muslin_kernel.paths import GUID

DRIVERS = ["ODBC Driver 17 for SQL Server", "ODBC Driver 18 for SQL Server"]
PAIR = re.compile(r"(?P<key>[^=;]+)=\s*(?:\{(?P<braced>(?:[^}]|\}\})*)\}|(?P<bare>[^;]*))")
SYNONYMS = {"addr": "server", "address": "server", "host": "server", "initial catalog": "database"}
SERVER = re.compile(r"(?:tcp:)?\s*(?P<host>[^,:\\\s]*)\s*(?:[,:]\s*(?P<port>\d+))?", re.IGNORECASE)
FABRIC_HOST = re.compile(r".*\.(fabric\.microsoft\.com|pbidedicated\.windows\.net)\.?", re.IGNORECASE)
# Each type's collection, and the way through its properties to the workspace's SQL address.
ADDRESSES = {
    "Warehouse": ("warehouses", ["connectionString"]),
    "SQLDatabase": ("sqlDatabases", ["serverFqdn"]),
    "Lakehouse": ("lakehouses", ["sqlEndpointProperties", "connectionString"]),
}


def prepare() -> None:
    sys.meta_path.insert(0, DriverManager())


class DriverManager:
    """Sees the import of pyodbc coming. It finds nothing itself."""

    def find_spec(self, name: str, *_: object) -> None:
        if name != "pyodbc":
            return
        try:
            if sys.platform == "linux":
                ctypes.CDLL("libodbc.so.2")
        except OSError:
            hint = (
                "install it (`apt install libodbc2`, `dnf install unixODBC`), or use `mssql_python`, which needs none"
            )
            raise ImportError(f"pyodbc needs unixODBC, which this machine lacks\n\nhint: {hint}") from None
        folder = session().scratch / "odbc"
        folder.mkdir(exist_ok=True)
        (folder / "odbcinst.ini").write_text("".join(f"[{name}]\nDriver={driver()}\n" for name in DRIVERS))
        os.environ["ODBCSYSINI"] = str(folder)


@functools.cache
def driver() -> Path:
    """Microsoft's driver, as mssql-python ships it for each system."""
    package = find_spec("mssql_python_odbc")
    assert package and package.origin
    machine = platform.machine().replace("aarch64", "arm64")
    system = "macos" if sys.platform == "darwin" else "linux/debian_ubuntu"
    return next(Path(package.origin).parent.glob(f"libs/{system}/{machine}/lib/libmsodbcsql*"))


def adapt_pyodbc(pyodbc: Any) -> None:
    pyodbc.connect = redirecting(pyodbc.connect, "connstring")


def adapt_mssql_python(mssql: Any) -> None:
    mssql.connect = redirecting(mssql.connect, "connection_str")


def redirecting(connect: Callable[..., Any], parameter: str) -> Callable[..., Any]:
    @functools.wraps(connect)
    def redirected(*arguments: Any, **options: Any) -> Any:
        pairs = parse(arguments[0] if arguments else options.pop(parameter, ""))
        for name in [name for name in options if canonical(name) in ("server", "database", "authentication")]:
            pairs.append((canonical(name), str(options.pop(name))))
        return connect(";".join(f"{key}={braced(value)}" for key, value in local(pairs)), *arguments[1:], **options)

    return redirected


def canonical(key: str) -> str:
    return SYNONYMS.get(key.strip().lower(), key.strip().lower())


def parse(text: str) -> list[tuple[str, str]]:
    return [
        (canonical(pair["key"]), pair["bare"].strip() if pair["braced"] is None else pair["braced"].replace("}}", "}"))
        for pair in PAIR.finditer(text)
    ]


def braced(value: str) -> str:
    return "{" + value.replace("}", "}}") + "}" if re.search(r"[;{}=\s]", value) else value


def local(pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    # In ODBC the first of two counts.
    settings = dict(reversed(pairs))
    server = SERVER.match(settings.get("server", ""))
    assert server
    if FABRIC_HOST.fullmatch(server["host"]):
        item = database(settings.get("database", ""), server["host"])
        settings |= {"server": address(item), "database": name_of(item)}
    elif server["host"] == "localhost" and server["port"]:
        # Notebooks add `,1433` to the address that the API has given them.
        settings["server"] = f"localhost,{server['port']}"
    else:
        return list(settings.items())
    if settings.get("hostnameincertificate", "").endswith((".microsoft.com", ".windows.net")):
        del settings["hostnameincertificate"]
    way = settings.get("authentication", "")
    if way.lower() == "activedirectoryserviceprincipal":
        # The listener takes a client's id and secret as a login, whereas the driver's own call for a token fails.
        del settings["authentication"]
    elif way.lower().startswith("activedirectory"):
        hint = "pass `notebookutils.credentials.getToken('pbi')` as the access token, in `attrs_before`"
        raise Unsupported(f"`Authentication={way}` is not supported in a notebook", hint)
    return list(settings.items())


def database(name: str, place: str | None, types: tuple[str, ...] = tuple(ADDRESSES)) -> Item:
    """`place` is a workspace, or a host, which matters only as the alias of a workspace or of the item."""
    # Fabric calls a SQL database `name-id`.
    references = [name, *([name[-36:], name[:-37]] if GUID.fullmatch(name[-36:]) else []), place]
    for reference in filter(None, references):
        for item_type in types:
            with suppress(HostError):
                return session().host.find(item_type, reference, place)
    message = f"there is no database `{name}`" if name else f"the connection to `{place}` names no database"
    raise KernelError(message, "name a warehouse, SQL database or lakehouse, or give one an alias in muslin.toml")


def name_of(item: Item) -> str:
    """A lakehouse's name means its endpoint. Other names may be shared between types."""
    return item.name if item.type == "Lakehouse" else item.id


def address(item: Item) -> str:
    collection, keys = ADDRESSES[item.type]
    found = session().host.get(f"/v1/workspaces/{item.workspace_id}/{collection}/{item.id}")["properties"]
    return str(functools.reduce(dict.__getitem__, keys, found))
