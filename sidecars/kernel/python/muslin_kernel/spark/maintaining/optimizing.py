"""OPTIMIZE and REORG, by delta-rs, and the statements about a table's layout that have nothing to do here."""

import math
from typing import Any

from pyspark.errors import AnalysisException, IllegalArgumentException
from pyspark.sql import DataFrame

from muslin_kernel.errors import Unsupported
from muslin_kernel.spark import names
from muslin_kernel.spark.maintaining import ddl, fields, partitions, properties
from muslin_kernel.spark.maintaining.committing import now
from muslin_kernel.spark.maintaining.describing import frame
from muslin_kernel.spark.maintaining.log import Json, Log, Snapshot
from muslin_kernel.spark.sql_text import Cursor

SIZES = "struct<min:bigint,max:bigint,avg:double,totalFiles:bigint,totalSize:bigint>"
COUNT = "struct<num:bigint,size:bigint>"
RESULT = (
    f"path string, metrics struct<numFilesAdded:bigint,numFilesRemoved:bigint,filesAdded:{SIZES},filesRemoved:{SIZES},"
    f"partitionsOptimized:bigint,zOrderStats:struct<strategyName:string,inputCubeFiles:{COUNT},inputOtherFiles:{COUNT},"
    f"inputNumCubes:bigint,mergedFiles:{COUNT},numOutputCubes:bigint,mergedNumCubes:bigint>,numBatches:bigint,"
    "totalConsideredFiles:bigint,totalFilesSkipped:bigint,preserveInsertionOrder:boolean,startTimeMs:bigint,"
    "endTimeMs:bigint,numTableColumns:bigint>"
)


def optimize(table: names.Table, cursor: Cursor) -> DataFrame:
    is_full = cursor.take("FULL")
    condition = cursor.until("ZORDER BY") if cursor.take("WHERE") else ""
    order = ddl.read_names(cursor) if cursor.take("ZORDER BY") else []
    cursor.end()
    state = Log(table.url).snapshot()
    keys = properties.clustering_columns(state)
    if keys and (condition or order):
        raise AnalysisException("[DELTA_CLUSTERING_WITH_ZORDER_BY] A clustered table takes no WHERE and no ZORDER BY.")
    if is_full and not keys:
        raise AnalysisException("[DELTA_OPTIMIZE_FULL_NOT_SUPPORTED] OPTIMIZE FULL needs a clustered table.")
    columns = [".".join(fields.spelled(fields.schema_of(state), path)) for path in order or keys]
    for name in set(columns) & set(state.partition_columns):
        raise IllegalArgumentException(
            f"[DELTA_ZORDERING_ON_PARTITION_COLUMN] {name} is a partition column, and Z-ordering is for data columns."
        )
    return rewrite(table, state, condition, columns)


def reorganize(table: names.Table, cursor: Cursor) -> DataFrame:
    condition = cursor.until("APPLY") if cursor.take("WHERE") else ""
    if cursor.sees("APPLY ( UPGRADE"):
        raise Unsupported("REORG cannot upgrade a table for Iceberg on Sail", "run the notebook on Apache Spark")
    cursor.expect("APPLY ( PURGE )")
    cursor.end()
    state = Log(table.url).snapshot()
    # A Z-order rewrites every file, and so leaves out deleted rows and dropped columns.
    flat = [
        f.name for f in state.schema if f.name not in state.partition_columns and "<" not in f.dataType.simpleString()
    ]
    has_remains = fields.is_mapped(state.properties) or any(file.get("deletionVector") for file in state.files.values())
    return rewrite(table, state, condition, flat[:1]) if has_remains else result(table, state, state, now())


def rewrite(table: names.Table, state: Snapshot, condition: str, order: list[str]) -> DataFrame:
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    began = now()
    for chosen in filters(state, condition):
        try:
            optimizer = DeltaTable(table.url).optimize
            optimizer.z_order(order, chosen) if order else optimizer.compact(chosen)
        except DeltaError as error:
            if "Unsupported" not in str(error):
                raise
            hint = "run the notebook on Apache Spark"
            raise Unsupported(f"the files of {table.shown} cannot be rewritten on Sail: {error}", hint) from None
    return result(table, state, Log(table.url).snapshot(), began)


def filters(state: Snapshot, condition: str) -> list[Any]:
    """delta-rs takes a list of values for each column. Partitions that are no such product go one by one."""
    if not condition:
        return [None]
    chosen, columns = partitions.matching(state, condition), state.partition_columns
    values = [set(column) for column in zip(*chosen, strict=True)]
    if values and math.prod(map(len, values)) == len(chosen) and not any(None in column for column in values):
        return [[(name, "in", list(column)) for name, column in zip(columns, values, strict=True)]]
    return [[(name, "=", value or "") for name, value in zip(columns, one, strict=True)] or None for one in chosen]


def result(table: names.Table, before: Snapshot, after: Snapshot, began: int) -> DataFrame:
    added = [file for key, file in after.files.items() if key not in before.files]
    removed = [file for key, file in before.files.items() if key not in after.files]
    metrics = {
        "numFilesAdded": len(added),
        "numFilesRemoved": len(removed),
        "filesAdded": sizes(added),
        "filesRemoved": sizes(removed),
        "partitionsOptimized": len(set(partitions.of_files(before, removed))),
        "numBatches": after.version - before.version,
        "totalConsideredFiles": len(before.files),
        "totalFilesSkipped": len(before.files) - len(removed),
        "preserveInsertionOrder": False,
        "startTimeMs": began,
        "endTimeMs": now(),
        "numTableColumns": len(before.schema),
    }
    return frame([(table.url, metrics)], RESULT)


def sizes(files: list[Json]) -> tuple[int | None, int | None, float, int, int]:
    found = [file["size"] for file in files]
    return min(found, default=None), max(found, default=None), sum(found) / (len(found) or 1), len(found), sum(found)


def analyze(table: names.Table, cursor: Cursor) -> None:
    """Statistics only steer a planner, which takes those of a Delta table from its log. So this only checks."""
    if cursor.take("PARTITION"):
        cursor.bracketed()
    cursor.expect("COMPUTE STATISTICS")
    if cursor.take("FOR COLUMNS"):
        schema = fields.schema_of(Log(table.url).snapshot())
        for path in ddl.read_names(cursor):
            fields.find(schema, path)
    elif not cursor.take("FOR ALL COLUMNS"):
        cursor.take("NOSCAN")
    cursor.end()


def generate(table: names.Table, mode: str) -> None:
    from deltalake import DeltaTable

    if mode.lower() != "symlink_format_manifest":
        raise IllegalArgumentException(f"[DELTA_UNSUPPORTED_GENERATE_MODE] Specified mode '{mode}' is not supported.")
    DeltaTable(table.url).generate()
