"""Has Sail write rows into a Delta table in the scratch folder, which is shaped like the real one.

That gives files with the right physical names, partitions and statistics. Rows that play different parts in a change
go to different files, through one more partition column, so that a single pass also counts them.
"""

import json
import re
import uuid
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from pyspark.errors import (
    AnalysisException,
    ArithmeticException,
    DateTimeException,
    NumberFormatException,
    PySparkException,
    SparkRuntimeException,
    UnknownException,
)
from pyspark.sql import DataFrame

from muslin_kernel.spark.maintaining import features, fields
from muslin_kernel.spark.maintaining.committing import compact
from muslin_kernel.spark.maintaining.log import LOG, Json, Snapshot, commit_path
from muslin_kernel.spark.maintaining.properties import CONSTRAINT
from muslin_kernel.spark.writing import casting

KIND = "muslin_kind"
# All but the first are as the change data feed calls them.
COPIED, INSERTED, DELETED, BEFORE, UPDATED = "copied", "insert", "delete", "update_preimage", "update_postimage"
LAYOUT = fields.MAPPING_MODE, fields.LAST_ID, "delta.dataSkippingNumIndexedCols", "delta.dataSkippingStatsColumns"
WITH_CONSTRAINTS = {"minReaderVersion": 1, "minWriterVersion": 3}


@dataclass(frozen=True)
class Check:
    """What every row must satisfy, as SQL, and what is said if one does not."""

    condition: str
    message: str
    # Spark Connect has no class for Delta's InvariantViolationException.
    error: type[PySparkException] = UnknownException


@dataclass(frozen=True)
class File:
    local: Path
    # Its `add`, for the real table.
    action: Json
    kind: str = INSERTED
    # The kind of clause that gave its rows, if it matters.
    origin: str = ""

    @property
    def rows(self) -> int:
        return int(json.loads(self.action["stats"])["numRecords"])


def stage(scratch: Path, table: Snapshot, rows: DataFrame, checks: list[Check]) -> list[File]:
    """`rows` has the table's columns, and perhaps `KIND`, whose values are `KIND` or `KIND-ORIGIN`."""
    folder = scratch / uuid.uuid4().hex
    (folder / LOG).mkdir(parents=True)
    (folder / commit_path(0)).write_text("\n".join(map(compact, first_commit(table, KIND in rows.columns, checks))))
    try:
        rows.write.format("delta").mode("append").save(str(folder))
    except PySparkException as error:
        raise reworded(error, checks) from None
    # Sail commits nothing when there are no rows.
    lines = [line for commit in folder.glob(commit_path(1)) for line in commit.read_text().splitlines()]
    files = [file_of(folder, action["add"]) for action in map(json.loads, lines) if "add" in action]
    return [file for file in files if file.rows]


def first_commit(table: Snapshot, has_kinds: bool, checks: list[Check]) -> list[Json]:
    schema: Json = table.schema.toNullable().jsonValue()
    for field in fields.within(schema):
        field["metadata"] = {key: value for key, value in field["metadata"].items() if "columnMapping" in key}
    configuration = {key: value for key, value in table.properties.items() if key in LAYOUT}
    configuration |= {f"{CONSTRAINT}muslin_{number}": check.condition for number, check in enumerate(checks)}
    needs = features.of_types(compact(schema))
    if has_kinds:
        schema["fields"].append({"name": KIND, "type": "string", "nullable": True, "metadata": {}})
    if fields.is_mapped(configuration):
        configuration = fields.number(schema, configuration, keeps_names=True)
        needs.add("columnMapping")
    metadata = {
        **table.metadata,
        "schemaString": compact(schema),
        "partitionColumns": [KIND] * has_kinds + table.partition_columns,
        "configuration": configuration,
    }
    return [{"protocol": features.including(WITH_CONSTRAINTS, needs)}, {"metaData": metadata}]


def file_of(folder: Path, add: Json) -> File:
    values = dict(add["partitionValues"])
    kind, _, origin = values.pop(KIND, INSERTED).partition("-")
    path = unquote(add["path"])
    inner = "/".join(part for part in path.split("/") if not part.startswith(f"{KIND}="))
    kept = {name: add[name] for name in ("size", "modificationTime", "stats")}
    return File(folder / path, {"path": quote(inner, safe="/="), "partitionValues": values, **kept}, kind, origin)


def reworded(error: PySparkException, checks: list[Check]) -> PySparkException:
    """Sail calls most faults in the data an error of analysis."""
    message = str(error)
    if violated := re.search(r"CHECK constraint muslin_(\d+)", message):
        check = checks[int(violated[1])]
        return check.error(check.message)
    if isinstance(error, AnalysisException) and casting.OVERFLOW in message:
        return ArithmeticException(message)
    if isinstance(error, AnalysisException) and casting.INVALID in message:
        if re.search(r"type (DATE|TIMESTAMP\w*)\.$", message):
            return DateTimeException(message)
        return (SparkRuntimeException if message.endswith("BOOLEAN.") else NumberFormatException)(message)
    return error


def as_change(file: File) -> File:
    """A file for the change data feed, with the same rows."""
    import pyarrow
    from pyarrow import parquet

    name, column = f"cdc-{uuid.uuid4()}.snappy.parquet", pyarrow.field("_change_type", pyarrow.string())
    local = file.local.with_name(name)
    with (
        parquet.ParquetFile(file.local) as source,
        parquet.ParquetWriter(local, source.schema_arrow.append(column)) as target,
    ):
        for batch in source.iter_batches():
            target.write_batch(batch.append_column(column, pyarrow.repeat(file.kind, len(batch))))
    path = "/".join(["_change_data", *file.action["path"].split("/")[:-1], name])
    return File(local, {"path": path, "partitionValues": file.action["partitionValues"], "size": local.stat().st_size})
