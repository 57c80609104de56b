"""Parsed JSON as Arrow columns of a wanted type. A value that does not fit becomes null, and marks its record."""

import base64
import binascii
import json
from itertools import accumulate
from typing import Any

import pyarrow as pa

from muslin_kernel.spark.files.patterns import Column
from muslin_kernel.spark.reading.json_text import Array, Number, Object, Padded, members
from muslin_kernel.spark.reading.values import Spelling, decimal_number

NOT_NUMBERS = {"NaN": "nan", "Infinity": "inf", "+Infinity": "inf", "+INF": "inf", "-Infinity": "-inf", "-INF": "-inf"}


class NeedsText(Exception):
    """An object or an array is wanted as a string, and was parsed without keeping its text."""


def as_string(value: Any) -> str:
    if isinstance(value, Object | Array | Padded):
        return value.text
    if isinstance(value, dict | list):
        raise NeedsText
    return value if isinstance(value, str) else json.dumps(value)


def as_scalar(value: Any, kind: pa.DataType) -> Any:
    is_whole = type(value) in (int, Padded)
    if pa.types.is_integer(kind):
        return value if is_whole and -(1 << kind.bit_width - 1) <= value < 1 << kind.bit_width - 1 else None
    if pa.types.is_floating(kind):
        if isinstance(value, str) and value in NOT_NUMBERS:
            return float(NOT_NUMBERS[value])
        return float(str(value)) if is_whole or isinstance(value, Number) else None
    if pa.types.is_decimal(kind):
        return decimal_number(kind, str(value)) if is_whole or isinstance(value, str) else None
    if pa.types.is_binary(kind) and type(value) is str:
        try:
            return base64.b64decode(value, validate=True)
        except binascii.Error:
            return None
    return value if isinstance(value, bool) and pa.types.is_boolean(kind) else None


def strings(values: list[str | None]) -> Column:
    try:
        return pa.array(values, pa.string())
    except UnicodeEncodeError:
        # Half of a surrogate pair, which Java writes as a question mark.
        return pa.array([value and value.encode(errors="replace") for value in values], pa.string())


def column(values: list[Any], kind: pa.DataType, spelling: Spelling) -> tuple[Column, set[int]]:
    """Also gives the positions of the values that did not fit, wholly or in part."""
    bad: set[int] = set()
    if pa.types.is_string(kind):
        return strings([value if value is None or type(value) is str else as_string(value) for value in values]), bad
    if pa.types.is_nested(kind):
        found, bad = nested(values, kind, spelling)
    elif pa.types.is_temporal(kind):
        found = spelling.read(strings([value if type(value) is str else None for value in values]), kind)
        if pa.types.is_timestamp(kind) and kind.tz:
            micros = [value * 10**6 if type(value) is int and abs(value) < 9 * 10**12 else None for value in values]
            found = pa.compute.coalesce(found, pa.array(micros, pa.int64()).cast(kind))
    else:
        found = pa.array([None if value is None else as_scalar(value, kind) for value in values], kind)
    nulls = pa.compute.indices_nonzero(found.is_null()).to_pylist() if found.null_count else []
    return found, bad | {index for index in nulls if values[index] is not None}


def nested(values: list[Any], kind: pa.DataType, spelling: Spelling) -> tuple[Column, set[int]]:
    fitting: list[Any] = [
        value if isinstance(value, list if pa.types.is_list(kind) else dict) else None for value in values
    ]
    is_null = pa.array([value is None for value in fitting], pa.bool_())
    if pa.types.is_struct(kind):
        parts = [column([v.get(field.name) if v else None for v in fitting], field.type, spelling) for field in kind]
        found = pa.StructArray.from_arrays([part for part, _ in parts], fields=list(kind), mask=is_null)
        return found, set().union(*(bad for _, bad in parts))
    offsets = pa.array(accumulate((len(value or ()) for value in fitting), initial=0), pa.int32())
    is_map = pa.types.is_map(kind)
    inner = list(members([value and value.values() for value in fitting] if is_map else fitting))
    inner_kind = kind.item_type if is_map else kind.value_type
    items, bad_items = column(inner, inner_kind, spelling)
    owners = [index for index, value in enumerate(fitting) for _ in value or ()] if bad_items else []
    # A member of the wrong kind spoils the whole, while one that is only partly wrong is kept.
    if spoiled := {owners[index] for index in bad_items if not items[index].is_valid}:
        is_null = pa.array([value is None or index in spoiled for index, value in enumerate(fitting)])
    if is_map:
        found = pa.MapArray.from_arrays(offsets, strings(list(members(fitting))), items, type=kind, mask=is_null)
    else:
        found = pa.ListArray.from_arrays(offsets, items, type=kind, mask=is_null)
    return found, {owners[index] for index in bad_items}
