"""Which folder a table's name means."""

from dataclasses import dataclass

from pyspark.errors import AnalysisException

from muslin_kernel import paths
from muslin_kernel.host import Item
from muslin_kernel.paths import LakePath
from muslin_kernel.spark.catalog import databases, metastore, temporary
from muslin_kernel.spark.catalog.databases import Database, NoDatabaseError
from muslin_kernel.spark.catalog.metastore import External, View
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.maintaining.folder import Folder
from muslin_kernel.spark.sql_text import Cursor, dotted, quoted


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

    @property
    def database(self) -> Database | None:
        return Database(self.lakehouse, self.schema) if self.lakehouse else None

    def exists(self) -> bool:
        if paths.ADDRESS.fullmatch(self.url):
            return any(entry.path.endswith((".json", ".parquet")) for entry in Folder(self.url).entries("_delta_log"))
        from deltalake import DeltaTable

        return DeltaTable.is_deltatable(self.url)

    def existing(self) -> "Table":
        if not self.exists():
            raise not_found(self.shown)
        return self

    def register_at(self, path: str) -> None:
        """Makes its name mean the Delta table at this path, whose files outlive the name."""
        assert self.database
        if (url := url_of(path).rstrip("/")) != self.url:
            metastore.save(self.database, self.name, External(url))


def not_found(shown: str) -> AnalysisException:
    return AnalysisException(f"[TABLE_OR_VIEW_NOT_FOUND] The table or view {shown} cannot be found.")


def split(identifier: str) -> list[str]:
    cursor = Cursor(identifier)
    parts = cursor.name()
    cursor.end()
    return parts


def url_of(path: str) -> str:
    paths.refuse_other_account(path)
    place = paths.in_lake(path)
    return place.url if place else path


def at(path: str) -> Table:
    return Table(url_of(path), path.rstrip("/").rpartition("/")[2], f"delta.{quoted(path)}")


def is_path(parts: list[str], file_format: str = "delta") -> bool:
    return len(parts) == 2 and parts[0].lower() == file_format and "/" in parts[1]


def database_of(parts: list[str], base: Database | None = None) -> Database:
    return databases.named(parts[:-1], base) if len(parts) > 1 else base or databases.current(parts[0])


def as_stored(name: str) -> str:
    """Fabric's metastore keeps a new name in lower case, unless Spark is told to mind case."""
    keeps = name == name.lower() or engine().spark.conf.get("spark.sql.caseSensitive", "false") == "true"
    return name if keeps else name.lower()


def lookup(parts: list[str], base: Database | None = None) -> Table | View:
    """Passes over temporary views. The database must exist, and the table need not."""
    if is_path(parts):
        return at(parts[1])
    database, name = database_of(parts, base), parts[-1]
    entry = metastore.find(database, name)
    if isinstance(entry, View):
        return entry
    if entry:
        return Table(entry.url, name, dotted(parts), database.lakehouse, database.schema)
    found = databases.ask(database.lakehouse, schema=database.schema, table=name)
    if not found["exists"] and (stored := as_stored(name)) != name:
        found = databases.ask(database.lakehouse, schema=database.schema, table=stored)
    url = LakePath.of(database.lakehouse, found["path"]).url
    return Table(url, name, dotted(parts), database.lakehouse, database.schema)


def find(parts: list[str], base: Database | None = None) -> Table | View | None:
    """What a query would read by this name."""
    if view := temporary.find(parts):
        return view
    if len(parts) == 1 and not (base or databases.has_current()):
        return None
    try:
        found = lookup(parts, base)
    except NoDatabaseError:
        return None
    return found if isinstance(found, View) or found.exists() else None


def existing(parts: list[str], base: Database | None = None) -> Table | View:
    if found := find(parts, base):
        return found
    advice = "" if databases.has_current() else " No default lakehouse is attached to the notebook."
    raise AnalysisException(f"{not_found(dotted(parts))}{advice}")


def table(parts: list[str]) -> Table:
    if isinstance(found := lookup(parts), View):
        raise AnalysisException(f"[EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE] {dotted(parts)} is a view, and not a table.")
    return found


def unless_view(parts: list[str]) -> Table | None:
    """A temporary view hides a table of its name."""
    found = temporary.find(parts) or lookup(parts)
    return None if isinstance(found, View) else found
