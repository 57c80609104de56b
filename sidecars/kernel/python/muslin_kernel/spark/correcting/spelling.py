"""Values as text, where no expression of Sail's spells them as Spark does. Arrow does it, a batch at a time."""

import threading
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions

from muslin_kernel.spark.correcting.terms import Term, call
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.files import rendering
from muslin_kernel.spark.files.options import Options, setting_of
from muslin_kernel.spark.files.patterns import joined, written

_registering = threading.Lock()


def spelled(value: Term, style: str) -> Term:
    """`style` is `text` or `json`."""
    with _registering:
        return call(registered(style, setting_of("spark.sql.session.timeZone", "UTC")), value)


@cache
def registered(style: str, zone: str) -> str:
    def spell(values: pa.Array) -> pa.Array:
        options = Options({"timeZone": zone})
        return (rendering.json_value(values, options, False) if style == "json" else as_text(values, options)).cast(
            pa.string()
        )

    name = f"muslin_{style}_{zone.encode().hex()}"
    engine().spark.udf.register(name, functions.arrow_udf(spell, "string"))  # type: ignore[attr-defined]
    return name


def as_text(values: pa.Array, options: Options) -> pa.Array:
    def inner(members: pa.Array) -> pa.Array:
        return as_text(members, options).fill_null("null")

    kind = values.type
    if pa.types.is_struct(kind):
        members = pc.binary_join_element_wise(*map(inner, values.flatten()), ", ")
        return pc.if_else(values.is_valid(), joined("{", members, "}"), None)
    if pa.types.is_map(kind):
        lists = values.cast(pa.list_(pa.struct([kind.key_field, kind.item_field])))
        keys, items = map(inner, lists.flatten().flatten())
        return rendering.listed(lists, joined(keys, " -> ", items), "{}", ", ")
    if pa.types.is_nested(kind):
        return rendering.listed(values, inner(values.flatten()), "[]", ", ")
    if pa.types.is_timestamp(kind):
        full = written(values, "yyyy-MM-dd HH:mm:ss.SSSSSS", options.zone if kind.tz else "UTC")
        return pc.replace_substring_regex(full, r"\.?0+$", "")
    return rendering.plain(values, options)
