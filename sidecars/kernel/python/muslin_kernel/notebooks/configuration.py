"""What a notebook's session starts with. Its metadata comes first, then `%%configure`, and last the job's request."""

import json
import re
import sys
from dataclasses import dataclass, field
from typing import Any

import notebookutils
from muslin_kernel.configuring import configure
from muslin_kernel.context import session
from muslin_kernel.errors import HostError, KernelError, Unsupported
from muslin_kernel.host import Item
from muslin_kernel.notebooks.cells import Cell
from muslin_kernel.notebooks.parameters import Untyped

Reference = dict[str, Any]

# They size or name a pool or a session, and change no result.
HARMLESS = {
    *("drivermemory", "drivercores", "executormemory", "executorcores", "numexecutors", "vcores", "name", "queue"),
    *("usestarterpool", "useworkspacepool", "instancepool", "highconcurrencymodeoptions"),
    *("sessiontimeoutinseconds", "heartbeattimeoutinsecond", "ttl"),
}
LIBRARIES = {"jars", "pyfiles", "files", "archives"}
# A string is matched too, so that the `//` of an address stays.
COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


@dataclass
class Configuration:
    lakehouse: Reference | None = None
    environment: Reference | None = None
    conf: dict[str, str] = field(default_factory=dict)
    mounts: list[dict[str, str]] = field(default_factory=list)

    def update(self, given: Any, where: str) -> None:
        try:
            for key, value in given.items():
                if value not in (None, "", [], {}):
                    self.set(key, value, where)
        except (AttributeError, KeyError, TypeError):
            raise KernelError(f"{where} does not have the shape of a session's configuration") from None

    def set(self, key: str, value: Any, where: str) -> None:
        match key.lower():
            case "defaultlakehouse":
                self.lakehouse = reference(value)
            case "environment" | "attachedenvironment":
                self.environment = reference(value)
            case "conf":
                self.conf |= {name: each if isinstance(each, str) else json.dumps(each) for name, each in value.items()}
            case "sparkproperties":
                self.set("conf", {each["key"]: each["value"] for each in value}, where)
            case "mountpoints":
                points = ((each["source"], each.get("mountPoint") or each["mountPointPath"]) for each in value)
                self.mounts = [{"source": source, "mountPoint": point} for source, point in points]
            case name if name in LIBRARIES:
                raise Unsupported(f"`{key}` in {where} is not supported", "put Python libraries in an environment")
            case name if name not in HARMLESS:
                warn(f"`{key}` in {where} is no setting of a session, and is passed over")

    def apply(self) -> None:
        """What cannot be found fails only the code that uses it: real notebooks often keep a stale attachment."""
        lakehouse = environment = None
        try:
            lakehouse = self.lakehouse and resolve("Lakehouse", self.lakehouse)
        except HostError as error:
            session().missing_lakehouse = error
            warn(f"the default lakehouse is missing, so what uses it will fail: {error}")
        try:
            environment = self.environment and resolve("Environment", self.environment)
        except HostError as error:
            warn(f"the environment is missing, so its libraries and settings are too: {error}")
        found = (
            {"id": item.id, "workspaceId": item.workspace_id} if item else None for item in (lakehouse, environment)
        )
        configure(next(found), next(found), self.conf)
        for mount in self.mounts:
            notebookutils.fs.mount(**mount)


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


def reference(given: dict[str, Any]) -> Reference | None:
    found = {"id": given.get("id") or given.get("itemId"), "name": given.get("name")}
    return {**found, "workspaceId": given.get("workspaceId")} if any(found.values()) else None


def resolve(item_type: str, wanted: Reference) -> Item:
    """A file from another tenant has ids that mean nothing here, and a name that may."""
    host, workspace = session().host, wanted["workspaceId"]
    try:
        return host.find(item_type, wanted["id"] or wanted["name"], workspace)
    except HostError as error:
        if error.status != 404 or not (wanted["id"] and wanted["name"]):
            raise
        try:
            return host.find(item_type, wanted["name"], workspace)
        except HostError:
            raise error from None


def attached(notebook: Item) -> Configuration:
    dependencies = notebook.properties["metadata"].get("dependencies") or {}
    lakehouse, environment = dependencies.get("lakehouse") or {}, dependencies.get("environment") or {}
    names = {
        "id": "default_lakehouse",
        "name": "default_lakehouse_name",
        "workspaceId": "default_lakehouse_workspace_id",
    }
    found = Configuration(
        reference({key: lakehouse.get(name) for key, name in names.items()}),
        reference({"id": environment.get("environmentId"), "workspaceId": environment.get("workspaceId")}),
    )
    # Git has zeros for the notebook's own workspace, which need not be the session's.
    for each in filter(None, [found.lakehouse, found.environment]):
        if not (each["workspaceId"] or "").strip("0-"):
            each["workspaceId"] = notebook.workspace_id
    return found


def of_job(notebook: Item, cells: list[Cell], values: dict[str, Any], request: dict[str, Any]) -> Configuration:
    configuration, has_begun = attached(notebook), False
    for cell in cells:
        if cell.magic != "configure":
            has_begun = has_begun or not (cell.is_blank or cell.holds_parameters)
        elif has_begun:
            raise KernelError(f"{cell.label}: `%%configure` comes after other code", "make it the first cell of code")
        else:
            where = f"`%%configure` ({cell.label})"
            configuration.update(read_magic(cell.text.partition("%%configure")[2], values, where), where)
    for key, given in request.items():
        if key.lower() in ("configuration", "computeconfiguration") and given:
            configuration.update(given, f"`executionData.{key}`")
    return configuration


def read_magic(text: str, values: dict[str, Any], where: str) -> Any:
    """`text` is all that follows the magic's name."""
    text = COMMENT.sub(lambda found: found[1] or "", re.sub(r"^\s*(-f|--force)\b", "", text))
    try:
        return json.loads(text.strip() or "{}", object_hook=lambda found: filled(found, values))
    except json.JSONDecodeError as error:
        raise KernelError(f"{where} is no JSON: {error}") from None


def filled(found: dict[str, Any], values: dict[str, Any]) -> Any:
    if isinstance(name := found.get("parameterName"), str) and name in values:
        return values[name].text if isinstance(values[name], Untyped) else values[name]
    if "variableName" in found:
        try:
            return notebookutils.variableLibrary.get(str(found["variableName"]))
        except (KeyError, ValueError) as error:
            raise KernelError(f"`%%configure`: {error.args[0]}") from None
    if name and "defaultValue" not in found:
        raise KernelError(f"`%%configure` needs the parameter `{name}`, which has no value", "give it a `defaultValue`")
    return found["defaultValue"] if name else found
