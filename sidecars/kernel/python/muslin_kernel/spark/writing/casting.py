"""Makes a value fit a column. As in Spark, one that cannot be stored is an error even when ANSI mode is off."""

from pyspark.errors import AnalysisException
from pyspark.sql import Column
from pyspark.sql import types as t
from pyspark.sql.connect import functions

INVALID, OVERFLOW = "[CAST_INVALID_INPUT]", "[CAST_OVERFLOW_IN_TABLE_INSERT]"
# Each can hold every value of those before it.
WIDENINGS = [["tinyint", "smallint", "int", "bigint"], ["float", "double"]]
NESTED = t.StructType, t.ArrayType, t.MapType


def named(struct: t.StructType, name: str) -> t.StructField | None:
    return next((field for field in struct if field.name.lower() == name.lower()), None)


def bare(data_type: t.DataType) -> t.DataType:
    """Without metadata, lengths of text and NOT NULL."""
    match data_type:
        case t.StructType():
            return t.StructType([t.StructField(field.name, bare(field.dataType)) for field in data_type])
        case t.ArrayType():
            return t.ArrayType(bare(data_type.elementType))
        case t.MapType():
            return t.MapType(bare(data_type.keyType), bare(data_type.valueType))
        case t.CharType() | t.VarcharType():
            return t.StringType()
        case t.UserDefinedType():
            return bare(data_type.sqlType())
    return data_type


def widens(given: t.DataType, wanted: t.DataType) -> bool:
    """Whether `wanted` is of the same kind, and holds every value of `given`."""
    if isinstance(given, t.DecimalType) and isinstance(wanted, t.DecimalType):
        return 0 <= wanted.scale - given.scale <= wanted.precision - given.precision
    first, second = given.simpleString(), wanted.simpleString()
    return first == second or any(first in kind and second in kind[kind.index(first) :] for kind in WIDENINGS)


def null(wanted: t.DataType) -> Column:
    return functions.lit(None).cast(bare(wanted))


def stored(value: Column, given: t.DataType, wanted: t.DataType, column: str, by_name: bool = True) -> Column:
    """`by_name` says how the fields of structs are paired."""
    given, wanted = bare(given), bare(wanted)
    if given == wanted:
        return value
    match given, wanted:
        case t.NullType(), _:
            return null(wanted)
        case t.StructType() as source, t.StructType() as target:
            fields = [part.alias(name) for name, part in stored_fields(value, source, target, column, by_name).items()]
            return functions.when(value.isNotNull(), functions.struct(*fields))
        case t.ArrayType(elementType=old), t.ArrayType(elementType=new):
            return stored_elements(value, old, new, column, by_name)
        case t.MapType() as old_map, t.MapType() as new_map:
            keys = stored_elements(functions.map_keys(value), old_map.keyType, new_map.keyType, column, by_name)
            values = stored_elements(functions.map_values(value), old_map.valueType, new_map.valueType, column, by_name)
            return functions.map_from_arrays(keys, values)
    if widens(given, wanted) or isinstance(wanted, t.StringType):
        return value.cast(wanted)
    if isinstance(given, NESTED) or isinstance(wanted, NESTED):
        raise mismatch(given, wanted, column)
    code = INVALID if isinstance(given, t.StringType) else OVERFLOW
    ending = f"' cannot be stored in the column `{column}` of the type {wanted.simpleString().upper()}."
    message = functions.concat(functions.lit(f"{code} The value '"), value.cast("string"), functions.lit(ending))
    attempt = value.try_cast(wanted)
    return functions.when(value.isNotNull() & attempt.isNull(), functions.raise_error(message)).otherwise(attempt)


def stored_elements(array: Column, given: t.DataType, wanted: t.DataType, column: str, by_name: bool) -> Column:
    return functions.transform(array, lambda element: stored(element, given, wanted, column, by_name))


def stored_fields(
    value: Column, given: t.StructType, wanted: t.StructType, column: str, by_name: bool
) -> dict[str, Column]:
    sources = [named(given, field.name) for field in wanted] if by_name else list(given)
    if len(sources) != len(wanted) or sum(source is not None for source in sources) != len(given):
        raise mismatch(given, wanted, column)
    return {
        field.name: stored(value.getField(source.name), source.dataType, field.dataType, column, by_name)
        if source
        else null(field.dataType)
        for source, field in zip(sources, wanted, strict=True)
    }


def mismatch(given: t.DataType, wanted: t.DataType, column: str) -> AnalysisException:
    return AnalysisException(
        f"[DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION] Cannot store {given.simpleString()} in the column `{column}` "
        f"of the type {wanted.simpleString()}."
    )
