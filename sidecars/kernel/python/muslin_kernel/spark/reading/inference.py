"""The type that Spark infers for a column of text."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from muslin_kernel.spark.files import patterns
from muslin_kernel.spark.files.patterns import Column
from muslin_kernel.spark.reading import times
from muslin_kernel.spark.reading.values import Spelling

TIMESTAMP = pa.timestamp("us", "UTC")
DIGITS = {pa.int32(): 10, pa.int64(): 20}
WHOLE_DECIMAL = r"[+-]?\d+\.?"


def fits(texts: Column, kind: pa.DataType, spelling: Spelling) -> Column:
    if pa.types.is_decimal(kind):
        texts = times.only(texts, WHOLE_DECIMAL)
    elif pa.types.is_date(kind):
        # Reading is more lenient than this.
        texts = pc.if_else(
            pc.match_substring_regex(texts, patterns.regex_of(spelling.date_format or "yyyy-MM-dd")), texts, None
        )
    return spelling.read(texts, kind).is_valid()


def candidates(text: str, so_far: pa.DataType, spelling: Spelling) -> Iterator[pa.DataType]:
    digits = len("".join(filter(str.isdigit, text)).lstrip("0"))
    numbers = [pa.int32(), pa.int64(), *[pa.decimal128(min(max(digits, 1), 38), 0)] * (digits <= 38), pa.float64()]
    if not pa.types.is_temporal(so_far):
        yield from numbers[2:] if pa.types.is_decimal(so_far) else numbers
    if spelling.prefers_date:
        yield pa.date32()
    yield from (TIMESTAMP, pa.bool_())


def common_number(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    if pa.float64() in (first, second):
        return pa.float64()
    if first in DIGITS and second in DIGITS:
        return pa.int64()
    sizes = [
        (DIGITS[kind], 0) if kind in DIGITS else (kind.precision - kind.scale, kind.scale) for kind in (first, second)
    ]
    whole, scale = map(max, zip(*sizes, strict=True))
    return pa.decimal128(whole + scale, scale) if whole + scale <= 38 else pa.float64()


def is_number(kind: pa.DataType) -> bool:
    return kind in DIGITS or kind == pa.float64() or pa.types.is_decimal(kind)


def common(first: pa.DataType, second: pa.DataType, spelling: Spelling) -> pa.DataType:
    if first == second or pa.types.is_null(first):
        return second
    if is_number(first) and is_number(second):
        return common_number(first, second)
    are_alike = spelling.timestamp_format is None and spelling.date_format in (None, "yyyy-MM-dd", "yyyy-M-d")
    return TIMESTAMP if {first, second} == {pa.date32(), TIMESTAMP} and are_alike else pa.string()


def widened(kind: pa.DataType, texts: Column, spelling: Spelling) -> pa.DataType:
    """Each round looks only at the first value that the type so far does not hold."""
    texts = texts.filter(pc.not_equal(texts, ""))
    while kind != pa.string() and len(texts := texts.filter(pc.invert(fits(texts, kind, spelling)))):
        first, texts = texts[:1], texts[1:]
        own = (own for own in candidates(first[0].as_py(), kind, spelling) if fits(first, own, spelling).true_count)
        kind = common(kind, next(own, pa.string()), spelling)
    return kind
