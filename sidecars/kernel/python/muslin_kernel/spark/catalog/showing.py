"""SHOW and DESCRIBE, with Spark's columns."""

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql.types import StructField

from muslin_kernel.spark import references
from muslin_kernel.spark.catalog import databases, listing
from muslin_kernel.spark.catalog.listing import Listed, frame
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.sql_text import Cursor, dotted

COLUMNS = "col_name string, data_type string, comment string"


def container(cursor: Cursor) -> list[str] | None:
    return cursor.name() if cursor.take("FROM") or cursor.take("IN") else None


def pattern(cursor: Cursor) -> str | None:
    found = cursor.string() if cursor.take("LIKE") or not cursor.is_at_end() else None
    cursor.end()
    return found


def row(listed: Listed) -> tuple[str, str, bool]:
    return listed.namespace, listed.name, listed.kind == "TEMPORARY"


def tables(cursor: Cursor) -> DataFrame:
    found = listing.contents(container(cursor), pattern(cursor))
    return frame(map(row, found), "namespace string, tableName string, isTemporary boolean")


def views(cursor: Cursor) -> DataFrame:
    found = [
        each for each in listing.contents(container(cursor), pattern(cursor)) if each.kind in ("VIEW", "TEMPORARY")
    ]
    return frame(map(row, found), "namespace string, viewName string, isTemporary boolean")


def tables_extended(cursor: Cursor) -> DataFrame:
    rows = [(*row(listed), information(listed)) for listed in listing.contents(container(cursor), pattern(cursor))]
    return frame(rows, "namespace string, tableName string, isTemporary boolean, information string")


def information(listed: Listed) -> str:
    described = listing.describe(listed.parts)
    kind = "VIEW" if listed.kind == "TEMPORARY" else listed.kind
    details = {"Catalog": databases.CATALOG, "Database": listed.namespace, "Table": listed.name, "Type": kind}
    lines = "".join(f"{name}: {value}\n" for name, value in (details | described.details).items() if name != "Name")
    return f"{lines}Schema: {described.schema.treeString()}"


def schemas(cursor: Cursor) -> DataFrame:
    parts = container(cursor)
    is_whole = parts is None or parts == [databases.CATALOG]
    found = databases.visible() if is_whole else databases.within(databases.named(parts or []).lakehouse)
    wanted = pattern(cursor)
    return frame([[each.name] for each in found if listing.matches(each.name, wanted)], "namespace string")


def catalogs(cursor: Cursor) -> DataFrame:
    return frame([[databases.CATALOG]] * listing.matches(databases.CATALOG, pattern(cursor)), "catalog string")


def current(cursor: Cursor) -> DataFrame:
    cursor.end()
    return frame([(databases.CATALOG, databases.current().name)], "catalog string, namespace string")


def columns(cursor: Cursor) -> DataFrame:
    name = container(cursor) or cursor.fail("FROM or IN")
    parts = [*(container(cursor) or []), *name]
    cursor.end()
    return frame([[column] for column in listing.describe(parts).schema.names], "col_name string")


def column_row(column: StructField) -> tuple[str, str, str | None]:
    return column.name, column.dataType.simpleString(), column.metadata.get("comment")


def describe_query(cursor: Cursor) -> DataFrame:
    return frame(map(column_row, engine().sql(references.resolved(cursor.until())).schema), COLUMNS)


def describe(cursor: Cursor) -> DataFrame:
    if any(map(cursor.sees, ("SELECT", "WITH", "VALUES", "("))):
        return describe_query(cursor)
    cursor.take("TABLE")
    is_extended = cursor.take("EXTENDED") or cursor.take("FORMATTED")
    described = listing.describe(cursor.name())
    if not cursor.is_at_end():
        return describe_column(cursor, described)
    rows = [column_row(column) for column in described.schema]
    if described.partition_columns:
        rows += [("# Partition Information", "", ""), ("# col_name", "data_type", "comment")]
        rows += [column_row(described.schema[name]) for name in described.partition_columns]
    if is_extended and described.details:
        rows += [("", "", ""), ("# Detailed Table Information", "", "")]
        rows += [(name, value, "") for name, value in described.details.items()]
    return frame(rows, COLUMNS)


def describe_column(cursor: Cursor, described: listing.Description) -> DataFrame:
    wanted = cursor.identifier()
    cursor.end()
    for column in described.schema:
        if column.name.lower() == wanted.lower():
            values = [value or "NULL" for value in column_row(column)]
            return frame(
                zip(("col_name", "data_type", "comment"), values, strict=True), "info_name string, info_value string"
            )
    raise AnalysisException(
        f"[UNRESOLVED_COLUMN.WITHOUT_SUGGESTION] A column with name {dotted([wanted])} cannot be resolved."
    )


def describe_schema(cursor: Cursor) -> DataFrame:
    cursor.take("EXTENDED")
    database = databases.named(cursor.name())
    cursor.end()
    details = {
        "Catalog Name": databases.CATALOG,
        "Namespace Name": database.name,
        "Comment": "",
        "Location": database.place.url,
    }
    return frame(details.items(), "info_name string, info_value string")
