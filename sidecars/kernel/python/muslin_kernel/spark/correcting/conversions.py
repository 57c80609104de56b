"""Spark's casts, and the type in which it has several values meet."""

from functools import reduce

from pyspark.sql import types as t

from muslin_kernel.spark.correcting.spelling import spelled
from muslin_kernel.spark.correcting.terms import Term, call, cast, try_cast
from muslin_kernel.spark.files.options import setting_of

# The bits of each, and the digits that it counts for among decimals.
INTEGRAL: dict[t.DataType, tuple[int, int]] = {
    t.ByteType(): (8, 3),
    t.ShortType(): (16, 5),
    t.IntegerType(): (32, 10),
    t.LongType(): (64, 20),
}
FLOATING = t.FloatType, t.DoubleType
MOMENTS = t.DateType, t.TimestampNTZType, t.TimestampType
NESTED = t.ArrayType, t.MapType, t.StructType
STRING, DOUBLE, DATE, TIMESTAMP = t.StringType(), t.DoubleType(), t.DateType(), t.TimestampType()
MOST_DIGITS = 38

WHOLE_PART = r"^\s*([+-]?\d+)\.\d*\s*$"
# Of a text to which `-01-01` has been added, so that a year or a month alone is a date too.
DAY_PART = r"^(\d{4}-\d\d?-\d\d?)((-01){0,2}$|[T ])"


def is_lenient() -> bool:
    return setting_of("spark.sql.ansi.enabled", "false").lower() == "false"


def converted(value: Term, target: t.DataType) -> Term:
    is_same = value.type is not None and value.type.simpleString() == target.simpleString()
    return value if is_same else corrected_cast(value, target) or cast(value, target)


def corrected_cast(value: Term, target: t.DataType) -> Term | None:
    """None where Sail's own cast is right."""
    if target == STRING:
        return as_text(value)
    if target == DATE:
        day = cast(call("regexp_extract", call("concat", call("trim", value), "-01-01"), DAY_PART, 1), DATE)
        return call("coalesce", cast(value, DATE), day) if value.type == STRING and is_lenient() else None
    if not isinstance(target, t.NumericType | t.BooleanType):
        return None
    if isinstance(target, t.IntegralType):
        new = as_integer(value, target)
    else:
        new = try_cast(value, target) if value.type in (STRING, None) or isinstance(target, t.DecimalType) else None
    return new if new and is_lenient() else None


def as_text(value: Term) -> Term | None:
    if isinstance(value.type, NESTED):
        return spelled(value, "text")
    if not isinstance(value.type, FLOATING):
        return None
    # Beyond these bounds Java writes an exponent.
    size = call("abs", value)
    is_tiny = call("and", call("<", call("*", size, 1000), 1), call(">", size, 0))
    return call("when", call("or", is_tiny, call(">=", size, 10**7)), spelled(value, "text"), cast(value, STRING))


def as_integer(value: Term, target: t.IntegralType) -> Term | None:
    bits, attempt = INTEGRAL[target][0], try_cast(value, target)
    if value.type == STRING:
        return call("coalesce", attempt, try_cast(call("regexp_extract", value, WHOLE_PART, 1), target))
    if isinstance(value.type, t.IntegralType) and INTEGRAL[value.type][0] > bits:
        return cast(call("shiftright", call("shiftleft", cast(value, "bigint"), 64 - bits), 64 - bits), target)
    if isinstance(value.type, FLOATING) and bits >= 32:
        most, least = (cast(call("trim", str(bound)), target) for bound in (2 ** (bits - 1) - 1, -(2 ** (bits - 1))))
        zero = cast(call("trim", "0"), target)
        beyond = call("when", call("isnan", value), zero, call(">", value, 0), most, call("<", value, 0), least)
        return call("coalesce", attempt, beyond)
    return None


def as_decimal(data_type: t.DataType | None) -> t.DecimalType | None:
    if isinstance(data_type, t.IntegralType):
        return t.DecimalType(INTEGRAL[data_type][1])
    return data_type if isinstance(data_type, t.DecimalType) else None


def wider(first: t.DataType | None, second: t.DataType | None) -> t.DataType | None:
    if first == second or None in (first, second):
        return first if first == second else None
    both = first, second
    if t.NullType() in both:
        return second if first == t.NullType() else first
    if isinstance(first, t.ArrayType) and isinstance(second, t.ArrayType):
        return t.ArrayType(element) if (element := wider(first.elementType, second.elementType)) else None
    if isinstance(first, t.MapType) and isinstance(second, t.MapType):
        keys, values = wider(first.keyType, second.keyType), wider(first.valueType, second.valueType)
        return t.MapType(keys, values) if keys and values else None
    if isinstance(first, t.StructType) and isinstance(second, t.StructType) and first.names == second.names:
        pairs = zip(first, second, strict=True)
        fields = [
            t.StructField(one.name, kind) for one, other in pairs if (kind := wider(one.dataType, other.dataType))
        ]
        return t.StructType(fields) if len(fields) == len(first) else None
    if all(isinstance(each, t.NumericType) for each in both):
        return wider_number(first, second)
    if all(isinstance(each, MOMENTS) for each in both):
        return TIMESTAMP if TIMESTAMP in both else t.TimestampNTZType()
    is_promoted = STRING in both and any(isinstance(each, (t.NumericType, *MOMENTS)) for each in both)
    return STRING if is_promoted and is_lenient() else None


def wider_number(first: t.DataType | None, second: t.DataType | None) -> t.DataType:
    if isinstance(first, t.IntegralType) and isinstance(second, t.IntegralType):
        return max(first, second, key=INTEGRAL.__getitem__)
    if (left := as_decimal(first)) and (right := as_decimal(second)):
        whole = max(left.precision - left.scale, right.precision - right.scale)
        scale = max(0, min(max(left.scale, right.scale), MOST_DIGITS - whole))
        return t.DecimalType(whole + scale, scale)
    is_single = all(isinstance(each, t.FloatType | t.IntegralType) for each in (first, second))
    return t.FloatType() if is_single else DOUBLE


def unified(values: list[Term]) -> list[Term]:
    """Sail would take the first one's type for that of all."""
    target = reduce(wider, (value.type for value in values)) if len(values) > 1 else None
    return [value if target is None or value.type == t.NullType() else converted(value, target) for value in values]
