"""Which folder a table's name means."""

from dataclasses import dataclass

from pyspark.errors import AnalysisException

from muslin_kernel import paths
from muslin_kernel.context import session
from muslin_kernel.host import Item
from muslin_kernel.paths import LakePath
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.sql_text import Cursor, quoted


@dataclass(frozen=True)
class Table:
    """A Delta table, or the place for one."""

    # `abfss://`, unless the notebook has named another store.
    url: str
    # Its last name, by which a query's columns are qualified.
    name: str
    # What messages call it.
    shown: str
    # None if it was given by its path.
    lakehouse: Item | None = None
    schema: str | None = None

    @property
    def sql(self) -> str:
        return f"delta.{quoted(self.url)}"

    def exists(self) -> bool:
        from deltalake import DeltaTable

        return DeltaTable.is_deltatable(self.url)

    def existing(self) -> "Table":
        if not self.exists():
            raise AnalysisException(f"[TABLE_OR_VIEW_NOT_FOUND] The table or view {self.shown} cannot be found.")
        return self


def split(identifier: str) -> list[str]:
    cursor = Cursor(identifier)
    parts = cursor.name()
    cursor.end()
    return parts


def url_of(path: str) -> str:
    place = paths.in_lake(path)
    return place.url if place else path


def at(path: str) -> Table:
    return Table(url_of(path), path.rstrip("/").rpartition("/")[2], f"delta.{quoted(path)}")


def table(parts: list[str]) -> Table:
    if len(parts) == 2 and parts[0].lower() == "delta":
        return at(parts[1])
    lakehouse, schema = paths.default_lakehouse(".".join(parts)), parts[-2] if len(parts) > 1 else None
    route = f"/_muslin/workspaces/{lakehouse.workspace_id}/lakehouses/{lakehouse.id}/catalog"
    found = session().host.get(route, schema=schema, table=parts[-1])
    return Table(LakePath.of(lakehouse, found["path"]).url, parts[-1], ".".join(map(quoted, parts)), lakehouse, schema)


def unless_view(parts: list[str]) -> Table | None:
    """A temporary view hides a table of its name."""
    return None if len(parts) == 1 and engine().spark.catalog.tableExists(quoted(parts[0])) else table(parts)
