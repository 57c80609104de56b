"""The last steps of any rows on their way into a table: computed columns, and the table's constraints."""

import json
import re
from collections.abc import Iterator

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql.connect import functions
from pyspark.sql.connect.window import Window
from pyspark.sql.types import DataType, StringType, StructField, StructType

from muslin_kernel.spark.maintaining import ddl, fields
from muslin_kernel.spark.maintaining.columns import DECLARED_TYPE
from muslin_kernel.spark.maintaining.committing import compact
from muslin_kernel.spark.maintaining.properties import CONSTRAINT
from muslin_kernel.spark.sql_text import quoted
from muslin_kernel.spark.writing import casting, staging
from muslin_kernel.spark.writing.defining import DEFAULT, GENERATED, IDENTITY
from muslin_kernel.spark.writing.staging import KIND, Check
from muslin_kernel.spark.writing.transaction import Draft

TEXT_LENGTH = re.compile(r"(var)?char\((\d+)\)")
VIOLATED = "[DELTA_VIOLATE_CONSTRAINT_WITH_VALUES] CHECK constraint"
HIGH_WATER_MARK = f"{IDENTITY}highWaterMark"


def column(name: str) -> Column:
    return functions.col(quoted(name))


def default_text(field: StructField) -> str:
    return str(field.metadata.get(DEFAULT, "NULL"))


def default_of(field: StructField) -> Column:
    return functions.expr(default_text(field)).cast(casting.bare(field.dataType))


def is_identity(field: StructField) -> bool:
    return f"{IDENTITY}step" in field.metadata


def is_computed(field: StructField) -> bool:
    return GENERATED in field.metadata or is_identity(field)


def require_insertable(field: StructField) -> None:
    if is_identity(field) and not field.metadata.get(f"{IDENTITY}allowExplicitInsert"):
        raise AnalysisException(
            "[DELTA_IDENTITY_COLUMNS_EXPLICIT_INSERT_NOT_SUPPORTED] Providing values for GENERATED ALWAYS AS IDENTITY "
            f"column {field.name} is not supported."
        )


def store(draft: Draft, rows: DataFrame, computes: dict[str, Column], checks: list[Check] | None = None) -> None:
    """`rows` has the table's columns and types. `computes` says, of a computed column, in which rows it is unset."""
    schema, has_kinds = draft.new.schema, KIND in rows.columns
    for field in schema:
        if field.name in computes:
            value = functions.when(computes[field.name], computed(field, has_kinds)).otherwise(column(field.name))
            rows = rows.withColumn(field.name, value)
    finished = [normalised(field, draft.new.partition_columns).alias(field.name) for field in schema]
    rows = rows.select(*finished, *[KIND] * has_kinds)
    files = staging.stage(draft.scratch, draft.new, rows, [*constraints(draft), *(checks or [])])
    draft.staged += files
    if inserted := sum(file.rows for file in files if file.kind == staging.INSERTED):
        for field in schema:
            if field.name in computes and is_identity(field):
                raise_high_water_mark(draft, field, inserted)


def computed(field: StructField, has_kinds: bool) -> Column:
    if GENERATED in field.metadata:
        return functions.expr(field.metadata[GENERATED]).cast(casting.bare(field.dataType))
    is_inserted = functions.col(KIND).startswith(staging.INSERTED) if has_kinds else functions.lit(True)
    position = functions.row_number().over(Window.partitionBy(is_inserted).orderBy(functions.lit(1)))
    return functions.lit(last_identity(field)) + position.cast("bigint") * int(field.metadata[f"{IDENTITY}step"])


def last_identity(field: StructField) -> int:
    before_first = field.metadata[f"{IDENTITY}start"] - field.metadata[f"{IDENTITY}step"]
    return int(field.metadata.get(HIGH_WATER_MARK, before_first))


def raise_high_water_mark(draft: Draft, field: StructField, count: int) -> None:
    shape = fields.schema_of(draft.new)
    mark = last_identity(field) + count * field.metadata[f"{IDENTITY}step"]
    fields.find(shape, [field.name])["metadata"][HIGH_WATER_MARK] = mark
    draft.new.metadata = {**draft.new.metadata, "schemaString": compact(shape)}


def normalised(field: StructField, partitions: list[str]) -> Column:
    value = column(field.name)
    if limit := TEXT_LENGTH.fullmatch(field.metadata.get(DECLARED_TYPE, "")):
        # CHAR is padded, and both kinds drop the blanks that go beyond their length.
        length = int(limit[2])
        fitted = functions.substring(value, 1, length) if limit[1] else functions.rpad(value, length, " ")
        value = functions.when(functions.length(functions.rtrim(value)) <= length, fitted).otherwise(value)
    # A partition cannot tell empty text from null.
    is_text_key = field.name in partitions and isinstance(field.dataType, StringType)
    return functions.nullif(value, functions.lit("")) if is_text_key else value


def constraints(draft: Draft) -> Iterator[Check]:
    for key, text in draft.new.properties.items():
        if key.startswith(CONSTRAINT):
            yield Check(text, f"{VIOLATED} {key.removeprefix(CONSTRAINT)} ({text}) violated by a row.")
    for field in draft.new.schema:
        name = quoted(field.name)
        yield from not_null_checks(name, field.dataType, field.nullable, field.name)
        if text := field.metadata.get(GENERATED, ""):
            condition = f"{name} <=> CAST(({text}) AS {ddl.type_text(casting.bare(field.dataType))})"
            yield Check(condition, f"{VIOLATED} Generated Column ({field.name} <=> {text}) violated by a row.")
        if invariant := field.metadata.get("delta.invariants"):
            condition = json.loads(invariant)["expression"]["expression"]
            yield Check(condition, f"{VIOLATED} ({condition}) violated by a row.")
        if limit := TEXT_LENGTH.fullmatch(field.metadata.get(DECLARED_TYPE, "")):
            message = f"[DELTA_EXCEED_CHAR_VARCHAR_LIMIT] A value of {field.name} exceeds its type, {limit[0]}."
            yield Check(f"{name} IS NULL OR length({name}) <= {limit[2]}", message)


def not_null_checks(value: str, data_type: DataType, is_nullable: bool, shown: str) -> Iterator[Check]:
    """Delta allows no constraint within an array or a map."""
    if not is_nullable:
        message = f"[DELTA_NOT_NULL_CONSTRAINT_VIOLATED] NOT NULL constraint violated for column: {shown}."
        yield Check(f"{value} IS NOT NULL", message)
    if isinstance(data_type, StructType):
        for field in data_type:
            inner = f"{value}.{quoted(field.name)}"
            yield from not_null_checks(inner, field.dataType, field.nullable, f"{shown}.{field.name}")
