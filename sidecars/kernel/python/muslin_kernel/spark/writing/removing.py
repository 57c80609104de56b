"""Which of a table's files a write takes away whole."""

import json
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal

from pyspark.errors import AnalysisException
from pyspark.sql import types as t

from muslin_kernel.spark.maintaining import partitions
from muslin_kernel.spark.maintaining.log import Json, Snapshot
from muslin_kernel.spark.sql_text import tokens

RANDOM = {"RAND", "RANDN", "RANDOM", "RANDSTR", "SHUFFLE", "UNIFORM", "UUID"}

# A partition's values, in a form that is the same whoever wrote them.
Key = tuple[object, ...]


def keys_of(state: Snapshot, files: list[Json]) -> list[Key]:
    types = {field.name.lower(): field.dataType for field in state.schema}
    wanted = [types[name.lower()] for name in state.partition_columns]
    return [tuple(map(value_of, texts, wanted)) for texts in partitions.of_files(state, files)]


def value_of(text: str | None, data_type: t.DataType) -> object:
    if text is None:
        return None
    if isinstance(data_type, t.TimestampType | t.TimestampNTZType):
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if isinstance(data_type, t.NumericType) and text != "NaN":
        return Decimal(text)
    return text.lower() if isinstance(data_type, t.BooleanType) else text


def in_partitions(state: Snapshot, keys: set[Key]) -> list[Json]:
    files = list(state.files.values())
    return [file for file, key in zip(files, keys_of(state, files), strict=True) if key in keys]


def rows_by_partition(state: Snapshot, files: list[Json]) -> Counter[Key] | None:
    """None if a file does not say how many rows it has."""
    counts: Counter[Key] = Counter()
    for file, key in zip(files, keys_of(state, files), strict=True):
        if (rows := json.loads(file.get("stats") or "{}").get("numRecords")) is None:
            return None
        counts[key] += rows - (file.get("deletionVector") or {}).get("cardinality", 0)
    return counts


def matching(state: Snapshot, condition: str) -> list[Json] | None:
    """None unless the partition alone decides the condition."""
    words = {token.key.strip("`") for token in tokens(condition) if token.kind != "string"}
    used = words & {name.upper() for name in state.schema.names}
    if not used or used - {name.upper() for name in state.partition_columns} or words & {"SELECT", *RANDOM}:
        return None
    try:
        chosen = set(partitions.matching(state, condition))
    except AnalysisException:
        # It qualifies its columns, or is wrong in a way that reading the rows will tell.
        return None
    files = list(state.files.values())
    return [file for file, values in zip(files, partitions.of_files(state, files), strict=True) if values in chosen]
