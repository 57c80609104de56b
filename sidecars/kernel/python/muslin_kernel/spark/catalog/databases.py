"""A database is a schema of a lakehouse, or a whole lakehouse that has no schemas."""

from dataclasses import dataclass
from typing import Any

from pyspark.errors import AnalysisException

from muslin_kernel import paths
from muslin_kernel.context import session
from muslin_kernel.errors import HostError
from muslin_kernel.host import Item
from muslin_kernel.paths import LakePath
from muslin_kernel.spark.sql_text import dotted

CATALOG = "spark_catalog"
NOT_FOUND = 404


class NoDatabaseError(AnalysisException):
    def __init__(self, parts: list[str]) -> None:
        super().__init__(f"[SCHEMA_NOT_FOUND] The schema {dotted(parts)} cannot be found.")


# Notebooks and their logs know it by Spark's name.
NoDatabaseError.__name__ = NoDatabaseError.__qualname__ = "AnalysisException"


@dataclass(frozen=True)
class Database:
    lakehouse: Item
    schema: str | None

    @property
    def name(self) -> str:
        return self.schema or self.lakehouse.name.lower()

    @property
    def parts(self) -> list[str]:
        """Means it from anywhere."""
        return [self.lakehouse.workspace_name, self.lakehouse.name, *filter(None, [self.schema])]

    @property
    def place(self) -> LakePath:
        return LakePath.of(self.lakehouse, "Tables") / (self.schema or "")

    def tables(self) -> list[str]:
        """Those that have a folder in it."""
        return [table["name"] for table in ask(self.lakehouse)["tables"] if self.schema in (None, table["schema"])]


_used: list[Database] = []


def use(database: Database) -> None:
    _used[:] = [database]


def current(wanted_for: str = "Spark SQL") -> Database:
    return _used[0] if _used else default_of(paths.default_lakehouse(wanted_for))


def has_current() -> bool:
    return bool(_used or session().default_lakehouse)


def default_of(lakehouse: Item) -> Database:
    return Database(lakehouse, lakehouse.properties.get("defaultSchema"))


def ask(lakehouse: Item, **question: str | None) -> Any:
    route = f"/_muslin/workspaces/{lakehouse.workspace_id}/lakehouses/{lakehouse.id}/catalog"
    return session().host.get(route, **question)


def without_catalog(parts: list[str]) -> list[str]:
    return parts[1:] if len(parts) > 1 and parts[0].lower() == CATALOG else parts


def named(parts: list[str], base: Database | None = None) -> Database:
    """`base` is where the name was written, if not in the current database."""
    if found := find(parts, base):
        return found
    raise NoDatabaseError(parts)


def find(parts: list[str], base: Database | None = None) -> Database | None:
    here = base or (current() if has_current() else None)
    match without_catalog(parts):
        case [name] if name.lower() == CATALOG:
            return here
        case [name]:
            if here and (own := schema_of(here.lakehouse, name)):
                return own
            lakehouse = here.lakehouse if here and name.lower() == "default" else lakehouse_named(name, None, here)
            return default_of(lakehouse) if lakehouse else None
        case [first, second]:
            if (lakehouse := lakehouse_named(first, None, here)) and (found := schema_of(lakehouse, second)):
                return found
            return default_of(lakehouse) if (lakehouse := lakehouse_named(second, first, here)) else None
        case [workspace, name, schema]:
            return schema_of(lakehouse, schema) if (lakehouse := lakehouse_named(name, workspace, here)) else None
    return None


def schema_of(lakehouse: Item, name: str) -> Database | None:
    default = default_of(lakehouse)
    if name.lower() == (default.schema or "dbo").lower():
        return default
    alike = [schema for schema in schemas(lakehouse) if schema.lower() == name.lower()]
    return Database(lakehouse, name if name in alike else alike[0]) if alike else None


def schemas(lakehouse: Item) -> list[str]:
    return ask(lakehouse)["schemas"] if default_of(lakehouse).schema else []


def lakehouse_named(name: str, workspace: str | None, here: Database | None) -> Item | None:
    if workspace is None and here and name.lower() == here.lakehouse.name.lower():
        return here.lakehouse
    try:
        found = session().host.find("Lakehouse", name, workspace or (here.lakehouse.workspace_id if here else None))
    except HostError as error:
        if error.status != NOT_FOUND:
            raise
        return None
    # Finding takes the run's own workspace in place of one that it does not know.
    is_there = workspace is None or workspace.lower() in (found.workspace_name.lower(), found.workspace_id)
    return found if is_there else None


def within(lakehouse: Item) -> list[Database]:
    return [Database(lakehouse, schema) for schema in sorted(schemas(lakehouse))] or [default_of(lakehouse)]


def visible() -> list[Database]:
    """The current lakehouse's schemas, or else the workspace's lakehouses."""
    here, host = current(), session().host
    if here.schema:
        return within(here.lakehouse)
    workspace = here.lakehouse.workspace_id
    listed = host.listing(f"/v1/workspaces/{workspace}/items", type="Lakehouse")
    found = [default_of(host.find("Lakehouse", item["id"], workspace)) for item in listed]
    return sorted((database for database in found if not database.schema), key=lambda database: database.name)
