"""Java's patterns for dates and times, applied to whole Arrow columns."""

import calendar
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from muslin_kernel.errors import Unsupported

# Arrow ships no types.
Column = Any

PIECE = re.compile(r"'((?:[^']|'')*)'|([A-Za-z])\2*|.", re.DOTALL)
NUMBERS = {"M": "month", "L": "month", "d": "day", "H": "hour", "h": "clock", "m": "minute", "s": "second"}
OFFSETS = {1: r"[+-]\d\d(?:\d\d)?", 2: r"[+-]\d{4}", 3: r"[+-]\d\d:\d\d", 4: r"[+-]\d{4}", 5: r"[+-]\d\d:\d\d"}
MONTHS = [name.lower() for name in calendar.month_abbr[1:]]
FORMATS = {"yyyy": "%Y", "yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "EEEE": "%A", "a": "%p", "DDD": "%j"}
FORMATS |= dict.fromkeys(["E", "EE", "EEE"], "%a")


def pieces(pattern: str) -> Iterator[tuple[str, str]]:
    """Each is a run of one letter, a bracket, or else plain text: `(letter or bracket or nothing, text)`."""
    for piece in PIECE.finditer(pattern):
        if piece[1] is not None:
            yield "", piece[1].replace("''", "'") or "'"
        else:
            yield piece[2] or (piece[0] if piece[0] in "[]" else ""), piece[0]


def unsupported(pattern: str, piece: str) -> Unsupported:
    return Unsupported(
        f"`{piece}` in the pattern `{pattern}` is not supported for files on Sail",
        "keep the column as a string, and convert it with `to_timestamp` or `date_format`",
    )


def escaped(text: str) -> str:
    """For RE2."""
    return "".join(rf"\x{{{ord(character):x}}}" for character in text)


def regex_of(pattern: str) -> str:
    """Its groups are those that `reading.times` puts together."""
    parts, seen = [], set()
    for letter, text in pieces(pattern):
        count = len(text)
        if letter.isalpha() and letter in seen:
            raise unsupported(pattern, text)
        seen.add(letter)
        if letter in ("[", "]"):
            parts.append("(?:" if letter == "[" else ")?")
        elif not letter:
            parts.append(escaped(text))
        elif letter == "y":
            parts.append(r"(?P<short_year>\d\d)" if count == 2 else rf"(?P<year>\d{{{min(count, 4)},4}})")
        elif letter in "ML" and count in (3, 4):
            parts.append(
                f"(?P<month_name>{'|'.join((calendar.month_abbr if count == 3 else calendar.month_name)[1:])})"
            )
        elif letter in NUMBERS and count <= 2:
            parts.append(rf"(?P<{NUMBERS[letter]}>\d{{{count},2}})")
        elif letter == "S" and count <= 9:
            parts.append(rf"(?P<fraction>\d{{1,{count}}})")
        elif text == "a":
            parts.append("(?P<half>AM|PM)")
        elif letter in "Xx" and count <= 5:
            parts.append(f"(?P<zone>{'Z|' * (letter == 'X')}{OFFSETS[count]})")
        elif letter == "Z" and count != 4:
            parts.append(f"(?P<zone>{OFFSETS[2] if count < 4 else 'Z|' + OFFSETS[3]})")
        elif text in ("z", "zz", "zzz", "VV"):
            parts.append(r"(?P<zone>[\w/+:-]+)")
        else:
            raise unsupported(pattern, text)
    return f"(?i)^{''.join(parts)}$"


def joined(*parts: Column) -> Column:
    return pc.binary_join_element_wise(*parts, "")


def padded(numbers: Column, width: int) -> Column:
    return pc.utf8_lpad(numbers.cast(pa.string()), width, "0")


def written(values: Column, pattern: str, zone: str) -> Column:
    is_instant = pa.types.is_timestamp(values.type) and values.type.tz is not None
    local = pc.local_timestamp(values.cast(pa.timestamp("us", zone))) if is_instant else values.cast(pa.timestamp("us"))
    parts = [pc.if_else(values.is_valid(), "", None)]
    for letter, text in pieces(pattern):
        if letter in ("[", "]"):
            continue
        if not letter:
            parts.append(text)
        elif text == "yyyy":
            parts.append(padded(pc.year(local), 4))
        elif text in FORMATS:
            parts.append(pc.strftime(local, FORMATS[text]))
        elif letter == "h" and len(text) <= 2:
            parts.append(padded(pc.strftime(local, "%I").cast(pa.int8()), len(text)))
        elif letter in NUMBERS and len(text) <= 2:
            parts.append(padded(pc.call_function(NUMBERS[letter], [local]), len(text)))
        elif letter == "S":
            micros = padded(pc.add(pc.multiply(pc.millisecond(local), 1000), pc.microsecond(local)), 6)
            parts.append(pc.utf8_slice_codeunits(joined(micros, "000"), 0, len(text)))
        elif text in ("XX", "XXX", "xx", "xxx", "Z", "ZZ", "ZZZ") and is_instant:
            offset = "+0000" if zone == "UTC" else pc.strftime(values.cast(pa.timestamp("us", zone)), "%z")
            if text in ("XXX", "xxx"):
                offset = pc.utf8_replace_slice(offset, 3, 3, ":")
            parts.append(pc.replace_substring_regex(offset, r"^\+00:?00$", "Z") if letter == "X" else offset)
        else:
            raise unsupported(pattern, text)
    return joined(*parts)
