"""INSERT and `insertInto`, which pair columns by position unless told otherwise, and cast each value."""

from dataclasses import dataclass, field

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql.connect import functions
from pyspark.sql.types import StringType, StructField, StructType

from muslin_kernel.spark.maintaining import ddl
from muslin_kernel.spark.maintaining.committing import Commit
from muslin_kernel.spark.sql_text import quoted
from muslin_kernel.spark.writing import casting, loading, schemas, storing
from muslin_kernel.spark.writing.defining import DEFAULT
from muslin_kernel.spark.writing.transaction import Draft


@dataclass(frozen=True)
class Insert:
    mode: str
    columns: list[str] = field(default_factory=list)
    by_name: bool = False
    # Each column of the PARTITION clause, and the SQL of its value if it has one.
    partition: dict[str, str] = field(default_factory=dict)
    # That of REPLACE WHERE.
    condition: str = ""

    @property
    def constants(self) -> dict[str, str]:
        return {name.lower(): text for name, text in self.partition.items() if text}


def targets(draft: Draft, statement: Insert) -> list[StructField]:
    """The columns that the query fills, in its order."""
    schema = draft.existing().old.schema
    for name in statement.partition:
        if name.lower() not in map(str.lower, draft.old.partition_columns):
            raise AnalysisException(f"[NON_PARTITION_COLUMN] PARTITION clause cannot contain the column `{name}`.")
    schemas.require_distinct([*statement.columns, *statement.constants])
    listed = [column_named(schema, name) for name in statement.columns]
    return listed or [column for column in schema if column.name.lower() not in statement.constants]


def column_named(schema: StructType, name: str) -> StructField:
    if found := casting.named(schema, name):
        return found
    raise AnalysisException(f"[UNRESOLVED_COLUMN] The table has no column `{name}`. It has {schema.names}.")


def insert(draft: Draft, rows: DataFrame, statement: Insert) -> Commit:
    wanted, given = targets(draft, statement), rows.schema
    if statement.by_name:
        names = given.names
    elif len(given) == len(wanted) or (len(given) > len(wanted) and draft.merges_schema and not statement.columns):
        names = [*(column.name for column in wanted), *given.names[len(wanted) :]]
    elif not statement.columns and len(given) < len(wanted) and all(map(is_optional, wanted[len(given) :])):
        names = [column.name for column in wanted[: len(given)]]
    else:
        raise AnalysisException(
            f"[DELTA_INSERT_COLUMN_ARITY_MISMATCH] Cannot write to {draft.table.shown}: it takes {len(wanted)} "
            f"column(s), and the inserted data has {len(given)}."
        )
    schemas.require_distinct([*names, *statement.constants])
    schema = draft.old.schema
    # By position, the fields of a struct take the table's names, so only a new column can change the schema.
    evolving = [
        StructField(name, column.dataType)
        for name, column in zip(names, given, strict=True)
        if statement.by_name or not casting.named(schema, name)
    ]
    loading.evolve(draft, StructType(evolving), casts=True)
    schema, values = draft.new.schema, []
    for name, column in zip(names, given, strict=True):
        if target := casting.named(schema, name):
            value = casting.stored(storing.column(name), column.dataType, target.dataType, name, statement.by_name)
            values.append(value.alias(name))
    filled = {name.lower() for name in [*names, *statement.constants]}
    values += [storing.default_of(column_named(schema, name)).alias(name) for name in unfilled_keys(draft, filled)]
    tests = []
    for name, text in statement.constants.items():
        data_type = column_named(schema, name).dataType
        constant = functions.expr(text).cast("string")
        values.append(casting.stored(constant, StringType(), data_type, name).alias(name))
        tests.append(f"{quoted(name)} <=> CAST({text} AS {ddl.type_text(data_type)})")
    by_partition, condition = loading.is_dynamic(draft), ""
    if statement.mode == loading.OVERWRITE:
        condition = (
            statement.condition or draft.options.get("replaceWhere") or ("" if by_partition else " AND ".join(tests))
        )
    return loading.load(draft, rows.toDF(*names).select(*values), statement.mode, condition, by_partition)


def is_optional(column: StructField) -> bool:
    return storing.is_computed(column) or DEFAULT in column.metadata


def unfilled_keys(draft: Draft, filled: set[str]) -> list[str]:
    """Unlike a frame's writer, SQL may leave out a partition column."""
    unfilled = [name for name in draft.new.partition_columns if name.lower() not in filled]
    return [name for name in unfilled if not storing.is_computed(column_named(draft.new.schema, name))]
