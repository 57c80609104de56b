"""DESCRIBE HISTORY and DETAIL, and SHOW TBLPROPERTIES, PARTITIONS and CREATE TABLE, all from the log."""

from collections.abc import Iterable
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from muslin_kernel.spark import guard, names
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.maintaining import ddl, features, fields, partitions, properties
from muslin_kernel.spark.maintaining.committing import parameter_text
from muslin_kernel.spark.maintaining.log import Json, Log, Snapshot
from muslin_kernel.spark.maintaining.times import moment
from muslin_kernel.spark.sql_text import Cursor, literal, quoted

HISTORY = (
    "version bigint, timestamp timestamp, userId string, userName string, operation string, "
    "operationParameters map<string,string>, job struct<jobId:string,jobName:string,jobRunId:string,runId:string,"
    "jobOwnerId:string,triggerType:string>, notebook struct<notebookId:string>, clusterId string, readVersion bigint, "
    "isolationLevel string, isBlindAppend boolean, operationMetrics map<string,string>, userMetadata string, "
    "engineInfo string"
)
DETAIL = (
    "format string, id string, name string, description string, location string, createdAt timestamp, "
    "lastModified timestamp, partitionColumns array<string>, clusteringColumns array<string>, numFiles bigint, "
    "sizeInBytes bigint, properties map<string,string>, minReaderVersion int, minWriterVersion int, "
    "tableFeatures array<string>"
)


def frame(rows: Iterable[Any], schema: str) -> DataFrame:
    return engine().spark.createDataFrame(list(rows), schema)


def history(table: names.Table, cursor: Cursor) -> DataFrame:
    limit = ddl.read_count(cursor) if cursor.take("LIMIT") else None
    cursor.end()
    log = Log(table.url)
    return frame((history_row(log.information(version)) for version in log.versions[::-1][:limit]), HISTORY)


def history_row(info: Json) -> Json:
    maps = {
        name: {key: parameter_text(value) for key, value in (info.get(name) or {}).items() if value is not None}
        for name in ("operationParameters", "operationMetrics")
    }
    return {**info, **maps, "timestamp": moment(info["timestamp"])}


def detail(table: names.Table, cursor: Cursor) -> DataFrame:
    cursor.end()
    log = Log(table.url)
    state = log.snapshot()
    row = {
        **state.protocol,
        "format": "delta",
        "id": state.metadata["id"],
        "description": state.metadata.get("description"),
        "location": table.url,
        "createdAt": moment(state.metadata.get("createdTime") or 0),
        "lastModified": moment(log.time_of(state.version)),
        "partitionColumns": state.partition_columns,
        "clusteringColumns": [".".join(path) for path in properties.clustering_columns(state)],
        "numFiles": len(state.files),
        "sizeInBytes": sum(file["size"] for file in state.files.values()),
        "properties": {key: value for key, value in state.properties.items() if key != properties.CLUSTERING},
        "tableFeatures": sorted(features.of(state.protocol)),
    }
    return frame([row], DETAIL)


def shown_properties(state: Snapshot) -> dict[str, str]:
    listed = {properties.FEATURE + name: "supported" for name in state.protocol.get("writerFeatures") or []}
    versions = {f"delta.{name}": str(state.protocol[name]) for name in ("minReaderVersion", "minWriterVersion")}
    return dict(sorted({**state.properties, **listed, **versions}.items()))


def table_properties(table: names.Table, cursor: Cursor) -> DataFrame:
    keys = list(ddl.read_properties(cursor)) if cursor.sees("(") else None
    cursor.end()
    shown = shown_properties(Log(table.url).snapshot())
    rows = [(key, shown.get(key, f"Table {table.shown} does not have property: {key}")) for key in keys or shown]
    return frame(rows, "key string, value string")


def table_partitions(table: names.Table, cursor: Cursor) -> DataFrame:
    wanted = []
    if cursor.take("PARTITION"):
        inner = Cursor(cursor.bracketed())
        while not inner.is_at_end():
            wanted.append(f"({inner.until(',')})")
            inner.take(",")
    cursor.end()
    state = Log(table.url).snapshot()
    if not state.partition_columns:
        raise AnalysisException(f"[INVALID_PARTITION_OPERATION] The table {table.shown} is not partitioned.")
    pairs = (
        zip(state.partition_columns, found, strict=True) for found in partitions.matching(state, " AND ".join(wanted))
    )
    texts = ("/".join(f"{name}={value or partitions.NULL_FOLDER}" for name, value in pair) for pair in pairs)
    return frame(((text,) for text in sorted(texts)), "partition string")


def create_table(table: names.Table, cursor: Cursor) -> DataFrame:
    cursor.end()
    state = Log(table.url).snapshot()
    columns = ",\n".join(f"  {ddl.column_text(field)}" for field in state.schema)
    lines = [f"CREATE TABLE {table.shown} (\n{columns})", "USING delta"]
    if state.partition_columns:
        lines.append(f"PARTITIONED BY {ddl.names_text(state.partition_columns)}")
    if keys := properties.clustering_columns(state):
        lines.append(f"CLUSTER BY ({', '.join('.'.join(map(quoted, key)) for key in keys)})")
    if description := state.metadata.get("description"):
        lines.append(f"COMMENT {literal(description)}")
    managed = properties.CLUSTERING, properties.CONSTRAINT, fields.LAST_ID, guard.PROPERTY
    own = {key: value for key, value in shown_properties(state).items() if not key.startswith(managed)}
    lines.append(f"TBLPROPERTIES {ddl.properties_text(own)}")
    return frame([("\n".join(lines) + "\n",)], "createtab_stmt string")
