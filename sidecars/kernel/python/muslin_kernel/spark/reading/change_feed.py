"""A table's change data feed. Sail has none, so the changes are put in a file for it to read."""

import uuid
from collections.abc import Iterator
from functools import cache
from typing import Any

from pyspark.errors import AnalysisException, IllegalArgumentException
from pyspark.sql import DataFrame
from pyspark.sql.types import LongType, StringType, StructField, StructType, TimestampType

from muslin_kernel.context import session
from muslin_kernel.spark import names
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.maintaining import fields, times
from muslin_kernel.spark.maintaining.log import Log

ENABLED = "delta.enableChangeDataFeed"
CHANGE_COLUMNS = [
    StructField("_change_type", StringType()),
    StructField("_commit_version", LongType()),
    StructField("_commit_timestamp", TimestampType()),
]


def read(table: names.Table, options: dict[str, str]) -> DataFrame:
    """The options' names are in lower case."""
    log = Log(table.url)
    start, end = first_version(log, options), last_version(log, options)
    if start > end:
        raise IllegalArgumentException(
            f"[DELTA_INVALID_CDC_RANGE] CDC range from start {start} to end {end} was invalid. "
            "End cannot be before start."
        )
    state = log.snapshot(start)
    for version in range(start, end + 1):
        for action in log.actions(version):
            state.apply(action)
        if not state.has(ENABLED):
            raise AnalysisException(
                f"[DELTA_MISSING_CHANGE_DATA] Error getting change data for range [{start}, {end}] as change data was "
                f"not recorded for version [{version}]. To start recording change data, use "
                f"`ALTER TABLE table_name SET TBLPROPERTIES ({ENABLED}=true)`."
            )
    columns = [StructField(column.name, column.dataType) for column in log.snapshot().schema.toNullable()]
    schema = StructType([*columns, *CHANGE_COLUMNS])
    return engine().spark.read.parquet(file_of(table.url, state.metadata["id"], start, end, schema))


def bound(options: dict[str, str], side: str) -> int | str | None:
    """A version, or a timestamp's text."""
    version, timestamp = options.get(f"{side}version"), options.get(f"{side}timestamp")
    if version is not None and timestamp is not None:
        raise AnalysisException(
            f"[DELTA_MULTIPLE_CDC_BOUNDARY] Multiple {side} arguments provided for CDC read. "
            f"Please provide one of either {side}Timestamp or {side}Version."
        )
    if version is not None and not version.strip().isdecimal():
        raise IllegalArgumentException(f"[DELTA_VERSION_INVALID] The provided version ({version}) is not valid.")
    return timestamp if version is None else int(version)


def first_version(log: Log, options: dict[str, str]) -> int:
    start = bound(options, "starting")
    if start is None:
        raise AnalysisException(
            "[DELTA_NO_START_FOR_CDC_READ] No startingVersion or startingTimestamp provided for CDC read."
        )
    if isinstance(start, int):
        return start
    before = times.last_version_by(log, times.parse(start) - 1)
    if before == log.latest:
        raise times.too_late(log, start)
    return log.earliest if before is None else before + 1


def last_version(log: Log, options: dict[str, str]) -> int:
    end = bound(options, "ending")
    if isinstance(end, str):
        return times.version_at(log, end)
    return log.latest if end is None else min(end, log.latest)


@cache
def file_of(url: str, table_id: str, start: int, end: int, schema: StructType) -> str:
    """Each action on a frame reads it anew, and a range of one table's commits never changes."""
    from pyarrow import parquet
    from pyspark.sql.pandas.types import to_arrow_schema

    from muslin_kernel.spark.reading import mapped_changes

    target, log = session().scratch / f"changes-{uuid.uuid4()}.parquet", Log(url)
    wanted = to_arrow_schema(schema, timezone="UTC")
    batches = mapped_changes.batches if fields.is_mapped(log.snapshot().properties) else plain_batches
    with parquet.ParquetWriter(target, wanted) as writer:
        for batch in batches(log, start, end, wanted):
            writer.write_batch(batch)
    return target.as_uri()


def plain_batches(log: Log, start: int, end: int, wanted: Any) -> Iterator[Any]:
    import pyarrow
    from deltalake import DeltaTable

    for batch in pyarrow.RecordBatchReader.from_stream(DeltaTable(log.folder.url).load_cdf(start, end)):
        yield batch.select(wanted.names).cast(wanted)
