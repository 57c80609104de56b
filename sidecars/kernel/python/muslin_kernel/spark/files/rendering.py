"""Rows as lines of CSV and JSON, spelled as Spark spells them, a column at a time."""

import base64
import json
import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from muslin_kernel.spark.files.options import Options
from muslin_kernel.spark.files.patterns import Column, escaped, joined, written

# What Java's `trim` takes for white space.
BLANKS = "".join(map(chr, range(33)))


def with_exceptions(usual: Column, is_exception: Column, values: Column, convert: Callable[[Any], Any]) -> Column:
    """Only the rare values that Arrow would get wrong go through Python, once each."""
    is_exception = is_exception.fill_null(False)
    if not is_exception.true_count:
        return usual
    distinct = values.filter(is_exception).dictionary_encode()
    converted = pa.array([convert(value) for value in distinct.dictionary.to_pylist()], usual.type)
    return pc.replace_with_mask(usual, is_exception, converted.take(distinct.indices))


def scientific(text: str) -> str:
    if not math.isfinite(number := float(text)):
        return json.dumps(number)
    sign, digits, _ = Decimal(text).normalize().as_tuple()
    return f"{'-' * sign}{digits[0]}.{''.join(map(str, digits[1:])) or 0}E{Decimal(text).adjusted()}"


def plain(values: Column, options: Options) -> Column:
    """A value that has no parts, without quotes."""
    kind = values.type
    if pa.types.is_floating(kind):
        text, size = values.cast(pa.string()), pc.abs(values)
        is_usual = pc.or_(pc.equal(size, 0), pc.and_(pc.greater_equal(size, 1e-3), pc.less(size, 1e7)))
        usual = pc.if_else(pc.match_substring(text, "."), text, joined(text, ".0"))
        return with_exceptions(usual, pc.invert(is_usual), text, scientific)
    if pa.types.is_date(kind):
        return written(values, options.text("dateFormat", "yyyy-MM-dd"), "UTC")
    if pa.types.is_timestamp(kind) and kind.tz:
        return written(values, options.text("timestampFormat", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"), options.zone)
    if pa.types.is_timestamp(kind):
        return written(values, options.text("timestampNTZFormat", "yyyy-MM-dd'T'HH:mm:ss.SSS"), "UTC")
    return values.cast(pa.string())


def csv_field(values: Column, options: Options, is_first: bool) -> Column:
    # Told to use no quote, Spark uses the null character.
    quote, escape = options.character("quote", '"') or "\0", options.character("escape", "\\")
    text, quotes_all = plain(values, options), options.flag("quoteAll")
    if options.flag("ignoreLeadingWhiteSpace", True):
        text = pc.ascii_ltrim(text, BLANKS)
    # White space that is about to go can still be the reason for quotes.
    untrimmed = text
    if options.flag("ignoreTrailingWhiteSpace", True):
        text = pc.ascii_rtrim(text, BLANKS)
    is_empty, null = pc.equal(text, ""), options.text("nullValue", "")
    reasons = [options.separator, "\n", "\r", *[quote] * options.flag("escapeQuotes", True)]
    starts = [quote, *[options.character("comment", "") or "#"] * is_first]
    reason = "|".join([*map(escaped, reasons), *(f"^{escaped(start)}" for start in starts)])
    needs_quotes = pc.match_substring_regex(untrimmed, "" if quotes_all else reason)
    if needs_quotes.true_count:
        inner = pc.replace_substring(text, escape, escape * 2) if escape not in ("", quote) else text
        text = pc.if_else(needs_quotes, joined(quote, pc.replace_substring(inner, quote, escape + quote), quote), text)
    if (line_end := options.text("lineSep", "\n")) != "\n":
        text = pc.replace_substring(text, "\n", line_end)
    empty = options.text("emptyValue", '""') or quote * 2 * quotes_all
    return pc.if_else(is_empty, empty, text).fill_null(quote + null + quote if quotes_all else null)


def csv_lines(columns: list[Column], options: Options) -> Column:
    fields = [csv_field(values, options, index == 0) for index, values in enumerate(columns)]
    lines = pc.binary_join_element_wise(*fields, options.separator)
    # Spark leaves out a row that is one null.
    return lines.filter(pc.not_equal(lines, ""))


def json_string(text: Column) -> Column:
    def spelled(value: str) -> str:
        return "".join(
            f"\\u{ord(c):04X}" if c < " " and c not in "\b\t\n\f\r" else json.dumps(c, ensure_ascii=False)[1:-1]
            for c in value
        )

    usual = text
    for character in '\\"\n\r\t':
        usual = pc.replace_substring(usual, character, json.dumps(character)[1:-1])
    has_control = pc.match_substring_regex(text, r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
    return joined('"', with_exceptions(usual, has_control, text, spelled), '"')


def listed(lists: Column, members: Column, brackets: str, separator: str = ",") -> Column:
    """`members` are those of all the lists, one after another."""
    ends = pc.cumulative_sum(pc.list_value_length(lists).fill_null(0)).cast(pa.int32())
    grouped = pa.ListArray.from_arrays(pa.concat_arrays([pa.array([0], pa.int32()), ends]), members)
    return pc.if_else(lists.is_valid(), joined(brackets[0], pc.binary_join(grouped, separator), brackets[1]), None)


def json_value(values: Column, options: Options, keeps_nulls: bool) -> Column:
    def inner(column: Column) -> Column:
        return json_value(column, options, keeps_nulls)

    kind = values.type
    if pa.types.is_struct(kind):
        members = [pa.repeat("", len(values))]
        for field, column in zip(kind, values.flatten(), strict=True):
            text = inner(column).fill_null("null") if keeps_nulls else inner(column)
            members.append(joined(f",{json.dumps(field.name, ensure_ascii=False)}:", text).fill_null(""))
        return pc.if_else(values.is_valid(), joined("{", pc.ascii_ltrim(joined(*members), ","), "}"), None)
    if pa.types.is_map(kind):
        lists = values.cast(pa.list_(pa.struct([kind.key_field, kind.item_field])))
        keys, items = lists.flatten().flatten()
        return listed(lists, joined(json_string(plain(keys, options)), ":", inner(items).fill_null("null")), "{}")
    if pa.types.is_nested(kind):
        return listed(values, inner(values.flatten()).fill_null("null"), "[]")
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        nulls = pa.nulls(len(values), pa.string())
        return with_exceptions(nulls, values.is_valid(), values, lambda data: f'"{base64.b64encode(data).decode()}"')
    text = plain(values, options)
    if pa.types.is_floating(kind):
        return pc.if_else(pc.is_finite(values), text, joined('"', text, '"'))
    is_bare = pa.types.is_integer(kind) or pa.types.is_decimal(kind) or pa.types.is_boolean(kind)
    return text if is_bare else json_string(text)
