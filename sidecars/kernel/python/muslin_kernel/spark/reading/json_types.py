"""The schema that Spark infers for JSON. Until it is settled, a shape is a dict, a list of one, or an Arrow type."""

from collections import defaultdict
from decimal import Decimal
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from muslin_kernel.spark.files.options import Options
from muslin_kernel.spark.files.patterns import Column
from muslin_kernel.spark.reading import inference
from muslin_kernel.spark.reading.json_text import Number, members
from muslin_kernel.spark.reading.values import Spelling

Shape = Any


def merged(first: Shape, second: Shape) -> Shape:
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {name: merged(first.get(name), shape) for name, shape in second.items()}
    if isinstance(first, list) and isinstance(second, list):
        return [merged(first[0], second[0])]
    if first is None or second is None:
        return second if first is None else first
    if not (isinstance(first, pa.DataType) and isinstance(second, pa.DataType)):
        return pa.string()
    if first != second and inference.is_number(first) and inference.is_number(second):
        return inference.common_number(first, second)
    return first if first == second else pa.string()


def decimal_type(text: str) -> pa.DataType:
    number = Decimal(text.replace("INF", "Inf")).as_tuple()
    if not isinstance(number.exponent, int) or number.exponent > 0:
        return pa.float64()
    precision = max(len(number.digits), -number.exponent)
    return pa.decimal128(precision, -number.exponent) if precision <= 38 else pa.float64()


class Shapes:
    def __init__(self, options: Options, spelling: Spelling) -> None:
        self.spelling = spelling
        self.only_strings, self.drops_nulls = options.flag("primitivesAsString"), options.flag("dropFieldIfAllNull")
        self.prefers_decimal, self.infers_timestamps = options.flag("prefersDecimal"), options.flag("inferTimestamp")

    @property
    def suits_arrow(self) -> bool:
        return not (self.only_strings or self.prefers_decimal or self.infers_timestamps)

    def of(self, values: list[Any]) -> Shape:
        """The shape that holds them all."""
        by_class = defaultdict(list)
        for value in values:
            by_class[type(value)].append(value)
        return reduce(merged, (self.of_alike(alike) for alike in by_class.values()), None)

    def of_alike(self, values: list[Any]) -> Shape:
        first = values[0]
        if isinstance(first, dict):
            fields = defaultdict(list)
            for value in values:
                for name, member in value.items():
                    fields[name].append(member)
            return {name: self.of(found) for name, found in fields.items()}
        if isinstance(first, list):
            return [self.of(list(members(values)))]
        if first is None or (type(first) is str and not any(values)):
            return None
        if type(first) is str:
            texts = pa.array(filter(None, values), pa.string()) if self.infers_timestamps else None
            are_times = texts is not None and not self.spelling.read(texts, inference.TIMESTAMP).null_count
            return inference.TIMESTAMP if are_times else pa.string()
        if self.only_strings:
            return pa.string()
        if isinstance(first, Number):
            return reduce(merged, map(decimal_type, set(values))) if self.prefers_decimal else pa.float64()
        if isinstance(first, bool):
            return pa.bool_()
        telling = (min(values), max(values), min(values, key=abs))
        return reduce(merged, (pa.int64() if -(1 << 63) <= n < 1 << 63 else decimal_type(str(n)) for n in telling))

    def of_column(self, values: Column) -> Shape:
        """Takes what Arrow has parsed."""
        kind = values.type
        if pa.types.is_struct(kind):
            return {field.name: self.of_column(inner) for field, inner in zip(kind, values.flatten(), strict=True)}
        if pa.types.is_list(kind):
            return [self.of_column(values.flatten())]
        if pa.types.is_null(kind) or (kind == pa.string() and not pc.max(pc.binary_length(values)).as_py()):
            return None
        return pa.string() if pa.types.is_temporal(kind) else kind

    def settled(self, shape: Shape) -> pa.DataType | None:
        """`None` for what Spark leaves out."""
        if isinstance(shape, dict):
            names = sorted(shape, key=lambda name: name.encode("utf-16-be", "replace"))
            fields = [(name, kind) for name in names if (kind := self.settled(shape[name])) is not None]
            return pa.struct(fields) if fields else None
        if isinstance(shape, list):
            return None if (member := self.settled(shape[0])) is None else pa.list_(member)
        return pa.string() if shape is None and not self.drops_nulls else shape
