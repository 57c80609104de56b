"""The change data feed of a table with column mapping, which delta-rs does not read."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import pyarrow
from pyarrow import parquet
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from muslin_kernel.errors import Unsupported
from muslin_kernel.spark.maintaining import fields, times
from muslin_kernel.spark.maintaining.log import Json, Log

CHANGE_OF_ACTION = {"add": "insert", "remove": "delete"}


def batches(log: Log, start: int, end: int, wanted: Any) -> Iterator[Any]:
    """`wanted` is the Arrow schema of the table's latest columns, and then the feed's own."""
    state = log.snapshot()
    stored = fields.schema_of(state)
    for field in fields.within(stored):
        field["name"] = fields.physical_name(field, state)
    physical = to_arrow_schema(StructType.fromJson(stored).toNullable(), timezone="UTC")
    own = list(wanted)[len(physical) :]
    for version in range(start, end + 1):
        time = times.moment(log.time_of(version))
        for file, change in changed_files(log.actions(version)):
            if file.get("deletionVector"):
                message = "the change data feed of a table with column mapping and deletion vectors cannot be read"
                raise Unsupported(message, "run the notebook on Apache Spark")
            constants = {
                **file["partitionValues"],
                **dict(zip(wanted.names[-3:], (change, version, time), strict=True)),
            }
            for batch in parquet.ParquetFile(pyarrow.py_buffer(log.folder.read(unquote(file["path"])))).iter_batches():
                columns = [column(batch, field, constants.get(field.name)) for field in [*physical, *own]]
                renamed = [values.view(field.type) for values, field in zip(columns, wanted, strict=True)]
                yield pyarrow.RecordBatch.from_arrays(renamed, schema=wanted)


def changed_files(actions: list[Json]) -> list[tuple[Json, str | None]]:
    """A commit that has change files says all in them. In any other, whole files come and go."""
    if recorded := [action["cdc"] for action in actions if action.get("cdc")]:
        return [(file, None) for file in recorded]
    return [
        (action[kind], change)
        for action in actions
        for kind, change in CHANGE_OF_ACTION.items()
        if action.get(kind) and action[kind]["dataChange"]
    ]


def column(batch: Any, field: Any, constant: object) -> Any:
    if constant is None and field.name in batch.schema.names:
        return batch[field.name].cast(field.type)
    if constant in (None, ""):
        return pyarrow.nulls(batch.num_rows, field.type)
    values = pyarrow.repeat(constant, batch.num_rows)
    if isinstance(constant, str) and pyarrow.types.is_timestamp(field.type) and not constant.endswith("Z"):
        values = values.cast(pyarrow.timestamp("us"))
    return values.cast(field.type)
