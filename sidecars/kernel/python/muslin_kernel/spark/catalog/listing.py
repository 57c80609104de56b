"""What a database holds, and what is known of each thing in it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from muslin_kernel.spark import names, references
from muslin_kernel.spark.catalog import databases, metastore, temporary
from muslin_kernel.spark.catalog.databases import Database
from muslin_kernel.spark.catalog.metastore import View
from muslin_kernel.spark.correcting import queries
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.maintaining.log import Log
from muslin_kernel.spark.sql_text import dotted


@dataclass(frozen=True)
class Listed:
    name: str
    # MANAGED, EXTERNAL, VIEW or TEMPORARY.
    kind: str
    namespace: str
    # What means it from anywhere.
    parts: list[str]


@dataclass(frozen=True)
class Description:
    schema: StructType
    partition_columns: list[str]
    comment: str | None
    # As DESCRIBE EXTENDED labels them.
    details: dict[str, str]


def frame(rows: Iterable[Sequence[object]], schema: str) -> DataFrame:
    return engine().spark.createDataFrame([tuple(row) for row in rows], schema)


def matches(name: str, pattern: str | None) -> bool:
    """`*` is any text, and `|` separates choices."""
    choices = ["*"] if pattern is None else pattern.strip().split("|")
    return any(re.fullmatch(choice.replace("*", ".*"), name, re.IGNORECASE) for choice in choices)


def contents(parts: list[str] | None, pattern: str | None = None) -> list[Listed]:
    """Temporary views are listed in every database."""
    if parts and dotted(parts).lower() == dotted([temporary.GLOBAL]):
        found = [entry([temporary.GLOBAL, name]) for name in temporary.listing(is_global=True)]
    elif parts or databases.has_current():
        database = databases.named(parts) if parts else databases.current()
        found = [stored(database, name) for name in sorted([*database.tables(), *metastore.listing(database)])]
    else:
        found = []
    found += [entry([name]) for name in temporary.listing()]
    return [listed for listed in found if matches(listed.name, pattern)]


def stored(database: Database, name: str) -> Listed:
    held = metastore.find(database, name)
    kind = "VIEW" if isinstance(held, View) else "EXTERNAL" if held else "MANAGED"
    return Listed(name, kind, database.name, [*database.parts, name])


def entry(parts: list[str]) -> Listed:
    if temporary.find(parts):
        return Listed(parts[-1], "TEMPORARY", temporary.GLOBAL if len(parts) > 1 else "", parts)
    if names.is_path(parts):
        return Listed(parts[1], "EXTERNAL", "delta", parts)
    return stored(names.database_of(parts), names.as_stored(parts[-1]))


def describe(parts: list[str]) -> Description:
    found, listed = names.existing(parts), entry(parts)
    details = {"Catalog": databases.CATALOG, "Database": listed.namespace, "Table": listed.name, "Type": listed.kind}
    if isinstance(found, View):
        schema = engine().sql(queries.corrected(references.query_of(found))).schema
        details |= {"Comment": found.comment} if found.comment else {}
        return Description(
            schema, [], found.comment, {} if listed.kind == "TEMPORARY" else details | {"View Text": found.query}
        )
    snapshot = Log(found.url).snapshot()
    comment = snapshot.metadata.get("description")
    properties = snapshot.properties | {
        f"delta.{name}": str(snapshot.protocol[name]) for name in ("minReaderVersion", "minWriterVersion")
    }
    details = {
        "Name": f"{databases.CATALOG}.{listed.namespace}.{listed.name}",
        "Type": listed.kind,
        **({"Comment": comment} if comment else {}),
        "Location": found.url,
        "Provider": "delta",
        "Owner": "trusted-service-user",
        "Table Properties": "[" + ",".join(f"{name}={value}" for name, value in sorted(properties.items())) + "]",
    }
    return Description(snapshot.schema, snapshot.partition_columns, comment, details)
