"""The partitions that a table's files are in."""

from pyspark.errors import AnalysisException
from pyspark.sql import functions

from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.maintaining import fields
from muslin_kernel.spark.maintaining.log import Json, Snapshot
from muslin_kernel.spark.sql_text import quoted

NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"

# The values as the log has them, in the order of the table's partition columns.
Partition = tuple[str | None, ...]


def of_files(state: Snapshot, files: list[Json]) -> list[Partition]:
    schema = fields.schema_of(state)
    keys = [fields.physical_name(fields.find(schema, [name]), state) for name in state.partition_columns]
    return [tuple(file["partitionValues"].get(key) or None for key in keys) for file in files]


def matching(state: Snapshot, condition: str = "") -> list[Partition]:
    """The engine judges the condition, over a row for each partition."""
    found = list(dict.fromkeys(of_files(state, list(state.files.values()))))
    if not condition:
        return found
    declared = ["muslin_position int", *(f"{quoted(name)} string" for name in state.partition_columns)]
    texts = engine().spark.createDataFrame([(n, *values) for n, values in enumerate(found)], ", ".join(declared))
    types = {field.name.lower(): field.dataType for field in state.schema}
    typed = [functions.col(quoted(name)).cast(types[name.lower()]).alias(name) for name in state.partition_columns]
    try:
        return [found[row[0]] for row in texts.select("muslin_position", *typed).where(condition).collect()]
    except AnalysisException as error:
        raise AnalysisException(
            f"[DELTA_NON_PARTITION_COLUMN_REFERENCE] Only the partition columns {state.partition_columns} may be "
            f"referenced in `{condition}`: {error}"
        ) from None
