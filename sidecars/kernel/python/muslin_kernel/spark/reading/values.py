"""Typed values out of the text of CSV fields, a column at a time.

Each type has a usual spelling, which Spark, Arrow and Sail all read alike. Other spellings follow Java's rules here.
"""

import decimal
import re
from contextlib import suppress
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from muslin_kernel.spark.files import patterns
from muslin_kernel.spark.files.options import Options
from muslin_kernel.spark.files.patterns import Column
from muslin_kernel.spark.files.rendering import BLANKS, with_exceptions
from muslin_kernel.spark.reading import times

NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
JAVA_DOUBLE = re.compile(rf"({NUMBER})[dDfF]?|([+-]?(?:NaN|Infinity))", re.ASCII)
ROUNDING = decimal.Context(prec=38, rounding=decimal.ROUND_HALF_UP)
NEVER = r"[^\x00-\xff]"


def at_most(limit: int) -> str:
    """Matches the digits of the numbers up to this."""
    digits = str(limit)
    same_length = [
        rf"{digits[:index]}[0-{int(digit) - 1}]\d{{{len(digits) - index - 1}}}"
        for index, digit in enumerate(digits)
        if digit != "0"
    ]
    return "|".join([rf"\d{{1,{len(digits) - 1}}}", *same_length, digits])


def whole_number(kind: pa.DataType, text: str) -> int | None:
    limit = 1 << kind.bit_width - 1
    return int(text) if re.fullmatch(r"[+-]?\d{1,100}", text) and -limit <= int(text) < limit else None


def decimal_number(kind: pa.DataType, text: str) -> decimal.Decimal | None:
    if re.fullmatch(NUMBER, digits := text.replace(",", "")):
        with suppress(decimal.InvalidOperation):
            rounded = decimal.Decimal(digits).quantize(decimal.Decimal(1).scaleb(-kind.scale), context=ROUNDING)
            return rounded if len(rounded.as_tuple().digits) <= kind.precision else None
    return None


class Spelling:
    def __init__(self, options: Options) -> None:
        options.refuse(locale="en-US")
        self.zone = options.zone
        self.date_format, self.timestamp_format = options.get("dateFormat"), options.get("timestampFormat")
        self.local_format = options.get("timestampNTZFormat")
        self.falls_back = options.flag("enableDateTimeParsingFallback")
        self.prefers_date = options.flag("preferDate", True)
        self.special = {
            options.text("nanValue", "NaN"): float("nan"),
            options.text("positiveInf", "Inf"): float("inf"),
            options.text("negativeInf", "-Inf"): float("-inf"),
        }

    def usual(self, kind: pa.DataType) -> str:
        """A regular expression."""
        if pa.types.is_integer(kind):
            return f"-?(?:{at_most((1 << kind.bit_width - 1) - 1)})"
        if pa.types.is_floating(kind) and not any(re.fullmatch(NUMBER, text) for text in self.special):
            return r"-?\d{1,30}(?:\.\d+)?" + r"(?:[eE][+-]?\d\d?)?" * bool(pa.types.is_float64(kind))
        if pa.types.is_decimal(kind):
            whole = rf"\d{{1,{kind.precision - kind.scale}}}" if kind.precision > kind.scale else "0"
            return f"-?{whole}" + rf"(?:\.\d{{1,{kind.scale}}})?" * bool(kind.scale)
        if pa.types.is_boolean(kind):
            return "(?i:true|false)"
        if pa.types.is_date(kind) and self.date_format in (None, "yyyy-MM-dd"):
            return times.DATE
        if pa.types.is_timestamp(kind) and (self.zone == "UTC" or not kind.tz):
            pattern = self.timestamp_format if kind.tz else self.local_format
            seconds = times.TIMESTAMP.removesuffix(r"(?:\.\d{1,6})?").replace("[ T]", " ")
            return {None: times.TIMESTAMP + "Z?" * bool(kind.tz), "yyyy-MM-dd HH:mm:ss": seconds}.get(pattern, NEVER)
        return NEVER

    def read(self, texts: Column, kind: pa.DataType) -> Column:
        """What does not fit becomes null."""
        if pa.types.is_string(kind) or pa.types.is_binary(kind):
            return texts.cast(kind)
        if pa.types.is_null(kind):
            return pa.nulls(len(texts))
        usual = times.only(texts, self.usual(kind))
        values = (pc.ascii_rtrim(usual, "Z").cast(pa.timestamp("us")) if pa.types.is_timestamp(kind) else usual).cast(
            kind
        )
        if usual.null_count == texts.null_count or pa.types.is_boolean(kind):
            return values
        if pa.types.is_temporal(kind):
            return self.times(texts, kind)
        convert = partial(whole_number if pa.types.is_integer(kind) else decimal_number, kind)
        return with_exceptions(
            values,
            pc.and_(usual.is_null(), texts.is_valid()),
            texts,
            self.double if pa.types.is_floating(kind) else convert,
        )

    def double(self, text: str) -> float | None:
        number = JAVA_DOUBLE.fullmatch(text.strip(BLANKS))
        return self.special.get(text, float(number[1] or number[2]) if number else None)

    def times(self, texts: Column, kind: pa.DataType) -> Column:
        is_date = pa.types.is_date(kind)

        def by(regex: str, texts: Column) -> Column:
            clock, zones = times.parse(texts, regex)
            return times.instants(clock, zones, self.zone) if not is_date and kind.tz else clock.cast(kind)

        def as_cast() -> Column:
            if is_date:
                return by(times.ANY_DATE, texts)
            return by(times.ANY_TIMESTAMP, times.with_today(texts) if kind.tz else texts)

        pattern = self.date_format if is_date else self.timestamp_format if kind.tz else self.local_format
        if pattern is None:
            return as_cast()
        values = by(patterns.regex_of(pattern), texts)
        return pc.coalesce(values, as_cast()) if self.falls_back else values
