"""`spark.read.parquet`. Sail reads each set of files that share a schema, and the sets are fitted together here."""

from collections import defaultdict
from functools import reduce

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.errors import AnalysisException
from pyspark.errors.exceptions.connect import SparkException
from pyspark.sql import Column
from pyspark.sql.connect import functions
from pyspark.sql.pandas.types import from_arrow_type

from muslin_kernel.errors import Unsupported
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.files.options import setting_of
from muslin_kernel.spark.reading import staging
from muslin_kernel.spark.reading.inference import TIMESTAMP
from muslin_kernel.spark.reading.listing import File
from muslin_kernel.spark.reading.staging import Malformed, Request, Rows
from muslin_kernel.spark.sql_text import quoted

UNSIGNED = {8: pa.int16(), 16: pa.int32(), 32: pa.int64(), 64: pa.decimal128(20, 0)}


def as_in_spark(kind: pa.DataType) -> pa.DataType:
    kind = without_hints(kind)
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, as_in_spark(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(as_in_spark(kind.key_type), as_in_spark(kind.item_type))
    if pa.types.is_nested(kind):
        return pa.list_(as_in_spark(kind.value_type))
    if pa.types.is_timestamp(kind) and kind.unit != "ns":
        # INT96, which is an instant, shows as seconds.
        return TIMESTAMP if kind.tz or kind.unit == "s" else pa.timestamp("us")
    if pa.types.is_unsigned_integer(kind):
        return UNSIGNED[kind.bit_width]
    if pa.types.is_fixed_size_binary(kind):
        return pa.binary()
    return pa.int32() if pa.types.is_null(kind) else kind


def check_legal(field: pa.Field) -> None:
    kind = field.type
    if pa.types.is_time(kind) or (pa.types.is_timestamp(kind) and kind.unit == "ns"):
        if setting_of("spark.sql.legacy.parquet.nanosAsLong", "false").lower() == "true":
            raise Unsupported("`spark.sql.legacy.parquet.nanosAsLong` does not work on Sail", "write microseconds")
        raise AnalysisException(f"[PARQUET_TYPE_ILLEGAL] Illegal Parquet type: `{field.name}` is {kind}.")
    for index in range(kind.num_fields):
        check_legal(kind.field(index))


def type_of(file: File) -> pa.StructType:
    try:
        with pq.ParquetFile(file.on_disk, coerce_int96_timestamp_unit="s") as content:
            fields = list(content.schema_arrow)
    except (pa.ArrowInvalid, OSError) as error:
        raise Malformed(f"[FAILED_READ_FILE.CANNOT_READ_FILE_FOOTER] {file.url} is no Parquet file: {error}") from None
    return pa.struct([(field.name, as_in_spark(field.type)) for field in fields])


def without_hints(kind: pa.DataType) -> pa.DataType:
    """A writer that used Arrow leaves a note of its own types, which Spark does not read."""
    if pa.types.is_dictionary(kind):
        return without_hints(kind.value_type)
    if pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        return pa.string()
    return pa.binary() if pa.types.is_large_binary(kind) or pa.types.is_binary_view(kind) else kind


def merged(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(first) and pa.types.is_struct(second):
        fields = {field.name.lower(): field for field in first}
        for field in second:
            known = fields.get(field.name.lower(), field)
            fields[field.name.lower()] = known.with_type(merged(known.type, field.type))
        return pa.struct(list(fields.values()))
    if pa.types.is_list(first) and pa.types.is_list(second):
        return pa.list_(merged(first.value_type, second.value_type))
    if pa.types.is_decimal(first) and pa.types.is_decimal(second) and first.scale == second.scale:
        return max(first, second, key=lambda kind: kind.precision)
    if first != second:
        raise SparkException(f"[CANNOT_MERGE_SCHEMAS] Failed to merge the types {first} and {second}.")
    return first


def widens(found: pa.DataType, wanted: pa.DataType) -> bool:
    if pa.types.is_integer(found):
        return bool(
            pa.types.is_integer(wanted)
            and wanted.bit_width >= found.bit_width
            or (found.bit_width <= 32 and wanted == pa.float64())
        )
    if pa.types.is_decimal(found) and pa.types.is_decimal(wanted):
        return bool(wanted.precision - found.precision >= wanted.scale - found.scale >= 0)
    alike = [{pa.string(), pa.binary()}, {TIMESTAMP, pa.timestamp("us")}]
    return found == wanted or {found, wanted} in alike or (found, wanted) == (pa.float32(), pa.float64())


def cast(value: Column, kind: pa.DataType) -> Column:
    return value.cast(from_arrow_type(kind, prefer_timestamp_ntz=True))


def member(source: Column | None, found: pa.StructType, wanted: pa.Field) -> Column:
    """A field of a struct, or else a column. Names match in any case."""
    own = next((field for field in found if field.name.lower() == wanted.name.lower()), None)
    if own is None:
        return cast(functions.lit(None), wanted.type)
    return fitted(functions.col(quoted(own.name)) if source is None else source[own.name], own.type, wanted)


def fitted(value: Column, found: pa.DataType, field: pa.Field) -> Column:
    wanted = field.type
    if found != wanted and pa.types.is_struct(found) and pa.types.is_struct(wanted):
        parts = [member(value, found, inner).alias(inner.name) for inner in wanted]
        value = functions.when(value.isNotNull(), functions.struct(*parts))
    elif found != wanted and pa.types.is_list(found) and pa.types.is_list(wanted):
        value = functions.transform(
            value, lambda each: fitted(each, found.value_type, field.with_type(wanted.value_type))
        )
    elif not widens(found, wanted):
        raise Malformed(
            f"[FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH] `{field.name}` is {found} in a file, not {wanted}."
        )
    return cast(value, wanted)


def read(request: Request) -> Rows:
    files, options, schema = request.files, request.options, request.schema
    skips = options.or_setting("ignoreCorruptFiles", "spark.sql.files.ignoreCorruptFiles", "false").lower() == "true"
    options.refuse(datetimeRebaseMode="CORRECTED", int96RebaseMode="CORRECTED")
    sets, unread = defaultdict(list), []
    for index, file in enumerate(files):
        try:
            if file.size:
                sets[type_of(file)].append(index)
        except Malformed as error:
            unread += [] if skips else [str(error)]
    if schema is None:
        if not sets:
            raise SparkException(unread[0]) if unread else staging.cannot_infer("Parquet")
        merges = options.or_setting("mergeSchema", "spark.sql.parquet.mergeSchema", "false").lower() == "true"
        schema = pa.schema(list(reduce(merged, sets) if merges else next(iter(sets))))
        for field in schema:
            check_legal(field)
    if unread or not sets:
        return staging.failing(files, schema, unread[0]) if unread else staging.staged(files, schema, [])
    frames = []
    for found, indexes in sets.items():
        try:
            columns = [member(None, found, field).alias(f"c{index}") for index, field in enumerate(schema)]
        except Malformed as error:
            return staging.failing(files, schema, str(error))
        frame = engine().spark.read.parquet(staging.linked(files, indexes))
        frames.append(frame.select(*columns, functions.col(staging.FILE).cast("int").alias(staging.FILE)))
    return Rows(schema, reduce(lambda left, right: left.union(right), frames))
