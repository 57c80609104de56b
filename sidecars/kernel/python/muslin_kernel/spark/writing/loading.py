"""Puts a frame's rows in a table: beside the old ones, or in place of some or all of them."""

from pyspark.errors import AnalysisException, IllegalArgumentException
from pyspark.sql import DataFrame
from pyspark.sql.connect import functions
from pyspark.sql.types import StructType

from muslin_kernel.errors import Unsupported
from muslin_kernel.spark.maintaining.committing import Commit
from muslin_kernel.spark.writing import casting, changing, defining, removing, schemas, storing
from muslin_kernel.spark.writing.defining import Definition
from muslin_kernel.spark.writing.staging import INSERTED, Check
from muslin_kernel.spark.writing.transaction import Draft

APPEND, OVERWRITE = "Append", "Overwrite"
MODE_SETTING = "spark.sql.sources.partitionOverwriteMode"


def create(draft: Draft, rows: DataFrame | None, schema: StructType, definition: Definition, operation: str) -> Commit:
    """Creates the table, or replaces it."""
    draft.removed += draft.old.files.values()
    defining.define(draft, schema, definition)
    if rows is not None:
        add(draft, rows, draft.options.get("replaceWhere") or "")
    parameters = {
        "partitionBy": draft.new.partition_columns,
        "clusterBy": [".".join(path) for path in definition.clustering],
        "description": definition.comment,
        "isManaged": draft.table.lakehouse is not None,
        "properties": draft.new.properties,
    }
    return Commit(operation, parameters, metrics={} if rows is None else metrics(draft))


def save(draft: Draft, rows: DataFrame, mode: str, definition: Definition) -> Commit:
    """`DataFrameWriter`, which pairs columns by name and never casts away a value."""
    if draft.options.get("replaceOn", "replaceUsing") is not None:
        raise Unsupported("the options replaceOn and replaceUsing do not work on Sail", "use MERGE or replaceWhere")
    condition = draft.options.get("replaceWhere") or "" if mode == OVERWRITE else ""
    overwrites_schema = draft.options.flag("overwriteSchema") and mode == OVERWRITE and not condition
    if not draft.exists:
        defining.define(draft, schemas.storable(rows.schema), definition)
    elif overwrites_schema:
        if is_dynamic(draft) and (definition.partitions or draft.old.partition_columns):
            raise IllegalArgumentException(
                "[DELTA_OVERWRITE_SCHEMA_WITH_DYNAMIC_PARTITION_OVERWRITE] 'overwriteSchema' cannot be used in dynamic "
                "partition overwrite mode."
            )
        defining.reshape(draft, schemas.storable(rows.schema), definition.partitions, definition.clustering)
    else:
        require_partitioning(draft, definition.partitions)
        evolve(draft, rows.schema)
    return load(draft, rows, mode, condition, is_dynamic(draft))


def require_partitioning(draft: Draft, given: list[str], error: type[Exception] = AnalysisException) -> None:
    if given and [name.lower() for name in given] != [name.lower() for name in draft.old.partition_columns]:
        raise error(
            "[DELTA_METADATA_MISMATCH] Partition columns do not match the partition columns of the table.\n"
            f"Given: {given}\nTable: {draft.old.partition_columns}"
        )


def evolve(draft: Draft, given: StructType, casts: bool = False) -> None:
    schema = schemas.merged(draft.old.schema, given, casts)
    if schema != draft.old.schema and not draft.merges_schema:
        raise schemas.mismatch(draft.old.schema, given)
    defining.extend(draft, schema)


def is_dynamic(draft: Draft) -> bool:
    option = draft.options.get("partitionOverwriteMode")
    mode = (option or draft.settings.get(MODE_SETTING, "static")).lower()
    if mode not in ("static", "dynamic"):
        raise IllegalArgumentException(
            f"[DELTA_ILLEGAL_OPTION] partitionOverwriteMode is static or dynamic, not {mode}."
        )
    if option and mode == "dynamic" and draft.options.get("replaceWhere") and draft.new.partition_columns:
        raise IllegalArgumentException(
            "[DELTA_REPLACE_WHERE_WITH_DYNAMIC_PARTITION_OVERWRITE] A 'replaceWhere' expression and "
            "'partitionOverwriteMode'='dynamic' cannot both be set in the DataFrameWriter options."
        )
    return mode == "dynamic"


def load(draft: Draft, rows: DataFrame, mode: str, condition: str, by_partition: bool) -> Commit:
    """An overwrite replaces the rows that meet `condition`, or else the partitions that it writes to, or else all."""
    add(draft, rows, condition)
    counts = metrics(draft)
    if mode == OVERWRITE and draft.exists:
        if condition:
            counts["numDeletedRows"] = changing.remove_where(draft, draft.table.name, condition)
        elif by_partition and draft.new.partition_columns:
            written = removing.keys_of(draft.new, [file.action for file in draft.staged])
            draft.removed += removing.in_partitions(draft.old, set(written))
        else:
            draft.removed += draft.old.files.values()
    parameters = {"mode": mode, "partitionBy": draft.new.partition_columns}
    return Commit("WRITE", {**parameters, **({"predicate": [condition]} if condition else {})}, metrics=counts)


def add(draft: Draft, rows: DataFrame, condition: str) -> None:
    """The table's schema has room for the rows by now. They must meet the condition, if there is one."""
    given, columns, computes = rows.schema, [], {}
    for field in draft.new.schema:
        if source := casting.named(given, field.name):
            storing.require_insertable(field)
            value = casting.stored(storing.column(source.name), source.dataType, field.dataType, field.name)
        else:
            value = storing.default_of(field)
            if storing.is_computed(field):
                computes[field.name] = functions.lit(True)
            elif field.name in draft.new.partition_columns and defining.DEFAULT not in field.metadata:
                raise AnalysisException(
                    f"[DELTA_PARTITION_COLUMN_NOT_FOUND] Partition column `{field.name}` not found in {given.names}."
                )
        columns.append(value.alias(field.name))
    checks = []
    if condition and draft.settings.get("spark.databricks.delta.replaceWhere.constraintCheck.enabled") != "false":
        message = (
            f"[DELTA_REPLACE_WHERE_MISMATCH] Written data does not conform to the overwrite condition '{condition}'."
        )
        checks.append(Check(condition, message, AnalysisException))
    storing.store(draft, rows.select(*columns), computes, checks)


def metrics(draft: Draft) -> dict[str, int]:
    size = sum(file.action["size"] for file in draft.added)
    return {"numFiles": len(draft.added), "numOutputRows": draft.count(INSERTED), "numOutputBytes": size}
