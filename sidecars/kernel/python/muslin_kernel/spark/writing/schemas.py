"""Delta's rules for the schema that a table has after a frame has been written to it."""

from pyspark.errors import AnalysisException
from pyspark.sql import types as t

from muslin_kernel.spark.writing.casting import NESTED, bare, named, widens

# The only changes of type that need no table feature.
SMALL_INTEGERS = t.ByteType, t.ShortType, t.IntegerType
NOT_IN_DELTA = t.DayTimeIntervalType, t.YearMonthIntervalType, t.CalendarIntervalType, t.TimeType


def storable(struct: t.StructType) -> t.StructType:
    """A frame's columns as a table gets them: all nullable, and without the void ones, which Delta never stores."""
    require_distinct(struct.names)
    fields = [
        t.StructField(field.name, storable_type(field.dataType, field.name), True, comment_of(field))
        for field in struct
        if not isinstance(field.dataType, t.NullType)
    ]
    return t.StructType(fields)


def comment_of(field: t.StructField) -> dict[str, str]:
    return {key: value for key, value in field.metadata.items() if key == "comment"}


def storable_type(data_type: t.DataType, column: str) -> t.DataType:
    match data_type:
        case t.StructType():
            return storable(data_type)
        case t.ArrayType():
            return t.ArrayType(storable_type(data_type.elementType, column))
        case t.MapType():
            return t.MapType(storable_type(data_type.keyType, column), storable_type(data_type.valueType, column))
        case t.NullType():
            raise AnalysisException(
                f"[DELTA_COMPLEX_TYPE_COLUMN_CONTAINS_NULL_TYPE] Found nested NullType in column {column}. "
                "Delta doesn't support writing NullType in complex types."
            )
    if isinstance(data_type, NOT_IN_DELTA):
        raise AnalysisException(
            f"[DELTA_UNSUPPORTED_DATA_TYPES] The column {column} has the type {data_type.simpleString()}, "
            "which Delta does not support."
        )
    return bare(data_type)


def require_distinct(names: list[str]) -> None:
    lowered = [name.lower() for name in names]
    if twice := sorted({name for name in lowered if lowered.count(name) > 1}):
        raise AnalysisException(f"[DELTA_DUPLICATE_COLUMNS_FOUND] Found duplicate column(s): {', '.join(twice)}")


def merged(table: t.StructType, given: t.StructType, casts: bool = False) -> t.StructType:
    """The table's fields, and then the new ones. With `casts`, as in SQL, a type that differs stays the table's."""
    require_distinct(given.names)
    fields = []
    for field in table:
        other = named(given, field.name)
        data_type = merged_type(field.dataType, other.dataType, field.name, casts) if other else field.dataType
        fields.append(t.StructField(field.name, data_type, field.nullable, field.metadata))
    return t.StructType([*fields, *storable(t.StructType([new for new in given if not named(table, new.name)]))])


def merged_type(old: t.DataType, new: t.DataType, column: str, casts: bool) -> t.DataType:
    if isinstance(old, t.StructType) and isinstance(new, t.StructType):
        return merged(old, new, casts)
    if isinstance(old, t.ArrayType) and isinstance(new, t.ArrayType):
        return t.ArrayType(merged_type(old.elementType, new.elementType, column, casts), old.containsNull)
    if isinstance(old, t.MapType) and isinstance(new, t.MapType):
        keys = merged_type(old.keyType, new.keyType, column, casts)
        return t.MapType(keys, merged_type(old.valueType, new.valueType, column, casts), old.valueContainsNull)
    if casts or isinstance(new, t.NullType) or widens(bare(new), old):
        return old
    if isinstance(old, SMALL_INTEGERS) and isinstance(new, SMALL_INTEGERS):
        return new
    raise AnalysisException(
        f"[DELTA_FAILED_TO_MERGE_FIELDS] Failed to merge fields '{column}' and '{column}': "
        f"the table has {old.simpleString()}, and the data has {new.simpleString()}."
    )


def mismatch(table: t.StructType, given: t.StructType) -> AnalysisException:
    return AnalysisException(
        "[DELTA_METADATA_MISMATCH] A schema mismatch detected when writing to the Delta table.\n"
        'To add columns, set .option("mergeSchema", "true"), or spark.databricks.delta.schema.autoMerge.enabled. '
        'To replace the schema in an overwrite, set .option("overwriteSchema", "true").\n\n'
        f"Table schema:\n{table.treeString()}\nData schema:\n{given.treeString()}"
    )


def partition_columns(schema: t.StructType, wanted: list[str]) -> list[str]:
    """As the schema spells them."""
    require_distinct(wanted)
    found = []
    for name in wanted:
        if not (field := named(schema, name)):
            raise AnalysisException(
                f"[DELTA_PARTITION_COLUMN_NOT_FOUND] Partition column `{name}` not found in schema {schema.names}."
            )
        if isinstance(field.dataType, (*NESTED, t.VariantType)):
            raise AnalysisException(
                f"[DELTA_INVALID_PARTITION_COLUMN_TYPE] Using column {name} of type {field.dataType.simpleString()} "
                "as a partition column is not supported."
            )
        found.append(field.name)
    if found and len(found) == len(schema):
        raise AnalysisException(
            "[DELTA_CANNOT_USE_ALL_COLUMNS_FOR_PARTITION] Cannot use all columns for partition columns."
        )
    return found
