"""Choosing, creating and dropping schemas, and dropping tables and views."""

from pyspark.errors import AnalysisException

from muslin_kernel.context import session
from muslin_kernel.errors import Unsupported
from muslin_kernel.host import STORAGE
from muslin_kernel.spark import guard, names
from muslin_kernel.spark.catalog import databases, metastore, temporary
from muslin_kernel.spark.catalog.databases import Database, NoDatabaseError
from muslin_kernel.spark.catalog.metastore import View
from muslin_kernel.spark.maintaining.folder import Folder
from muslin_kernel.spark.sql_text import Cursor, dotted


def use(cursor: Cursor) -> None:
    parts = cursor.name()
    cursor.end()
    databases.use(databases.named(parts))


def use_catalog(cursor: Cursor) -> None:
    if (name := cursor.until().strip("`'\"")).lower() != databases.CATALOG:
        raise AnalysisException(f"[CATALOG_NOT_FOUND] The catalog `{name}` not found.")


def create_schema(cursor: Cursor) -> None:
    may_exist, parts = cursor.take("IF NOT EXISTS"), databases.without_catalog(cursor.name())
    if not cursor.is_at_end():
        raise Unsupported(f"a schema is only a folder, and cannot keep `{cursor.until()}`", "leave that out")
    lakehouse = (databases.named(parts[:-1]) if len(parts) > 1 else databases.current()).lakehouse
    has_schemas = databases.default_of(lakehouse).schema
    if databases.schema_of(lakehouse, parts[-1]) if has_schemas else databases.find(parts):
        if may_exist:
            return
        raise AnalysisException(
            f"[SCHEMA_ALREADY_EXISTS] Cannot create schema {dotted(parts)} because it already exists."
        )
    if not has_schemas:
        raise AnalysisException(
            f"Cannot create schema {dotted(parts)}: the lakehouse `{lakehouse.name}` was created without schemas."
        )
    if not parts[-1].replace("_", "a").isalnum():
        raise AnalysisException(
            f"[INVALID_SCHEMA_OR_RELATION_NAME] {dotted(parts[-1:])} is not a valid name: use letters, digits and `_`."
        )
    place = Database(lakehouse, names.as_stored(parts[-1])).place
    address = f"/onelake/{place.workspace_id}/{place.item_id}/{place.path}"
    session().host.request("PUT", address, STORAGE, params={"resource": "directory"})


def drop_schema(cursor: Cursor) -> None:
    may_lack, parts = cursor.take("IF EXISTS"), cursor.name()
    cascades = not cursor.take("RESTRICT") and cursor.take("CASCADE")
    cursor.end()
    database = databases.find(parts)
    if database is None:
        if may_lack:
            return
        raise NoDatabaseError(parts)
    if database == databases.default_of(database.lakehouse):
        raise AnalysisException(f"Cannot drop {dotted(parts)}: it is a lakehouse, or a lakehouse's default schema.")
    folder, others = Folder(database.place.url), metastore.listing(database)
    if not cascades and (others or folder.entries()):
        raise AnalysisException(
            f"[SCHEMA_NOT_EMPTY] Cannot drop a schema {dotted(parts)} that contains objects, without CASCADE."
        )
    guard.refuse_removal(folder.url)
    folder.delete(recursive=True)
    for name in others:
        metastore.remove(database, name)


def drop(cursor: Cursor, is_view: bool) -> None:
    may_lack, parts = cursor.take("IF EXISTS"), cursor.name()
    cursor.take("PURGE")
    cursor.end()
    if temporary.drop(parts):
        return
    # A path has no name to drop, and Spark leaves its files.
    found = None if names.is_path(parts) else names.find(parts)
    if found and isinstance(found, View) != is_view:
        other = "TABLE" if is_view else "VIEW"
        raise AnalysisException(
            f"[WRONG_COMMAND_FOR_OBJECT_TYPE] {dotted(parts)} is a {other}. Use DROP {other} instead."
        )
    database = None if names.is_path(parts) else home(parts)
    # A table that lies elsewhere keeps its files, and its name can be dropped though they have gone.
    if database and (held := metastore.find(database, parts[-1])) and isinstance(held, View) == is_view:
        metastore.remove(database, parts[-1])
    elif isinstance(found, names.Table):
        guard.refuse_removal(found.url)
        Folder(found.url).delete(recursive=True)
    elif not may_lack:
        raise names.not_found(dotted(parts))


def home(parts: list[str]) -> Database | None:
    return databases.find(parts[:-1] or [databases.CATALOG])
