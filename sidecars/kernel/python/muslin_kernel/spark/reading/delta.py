"""Reads a Delta table: as it is, as it was, or its changes."""

import re
from dataclasses import replace

from pyspark.errors import AnalysisException, IllegalArgumentException
from pyspark.sql import DataFrame

from muslin_kernel import paths
from muslin_kernel.spark import names
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.maintaining import times
from muslin_kernel.spark.maintaining.log import Log
from muslin_kernel.spark.reading import change_feed

# `path@v3`, or `path@yyyyMMddHHmmssSSS`.
SUFFIX = re.compile(r"(.*)@(?:[vV](\d+)|(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d{3}))", re.DOTALL)


def read(table: names.Table, options: dict[str, str]) -> DataFrame:
    """Returns a frame of the engine's. Like Delta, it passes over the options that it does not know."""
    reader = engine().spark.read.format("delta")
    if engine().sail is None:
        return reader.options(**options).load(table.url)
    options = {name.lower(): value for name, value in options.items()}
    moments: list[tuple[str, str]] = [
        (name, options[name]) for name in ("versionasof", "timestampasof") if name in options
    ]
    if table.lakehouse is None and not table.exists():
        table, suffix = without_suffix(table)
        moments.append(suffix)
    if len(moments) > 1:
        raise IllegalArgumentException(
            "[DELTA_ONEOF_IN_TIMETRAVEL] Please either provide 'timestampAsOf' or 'versionAsOf' for time travel."
        )
    if options.get("readchangefeed", options.get("readchangedata", "")).lower() == "true":
        if moments:
            raise AnalysisException("The change data feed cannot be read together with time travel.")
        return change_feed.read(table, options)
    if moments:
        reader = reader.option("versionAsOf", version_of(table, *moments[0]))
    return reader.load(table.url)


def without_suffix(table: names.Table) -> tuple[names.Table, tuple[str, str]]:
    found = SUFFIX.fullmatch(table.url)
    if not found or not (bare := replace(table, url=found[1])).exists():
        raise AnalysisException(f"[PATH_NOT_FOUND] Path does not exist, or is not a Delta table: {table.url}.")
    if found[2]:
        return bare, ("versionasof", found[2])
    return bare, ("timestampasof", "{}-{}-{} {}:{}:{}.{}".format(*found.groups()[2:]))


def version_of(table: names.Table, option: str, value: str) -> int:
    if option == "timestampasof":
        return times.version_at(Log(table.url), value)
    if not re.fullmatch(r"-?\d+", value):
        raise IllegalArgumentException(
            f"[DELTA_TIME_TRAVEL_INVALID_BEGIN_VALUE] versionAsOf needs to be a number: {value}"
        )
    return Log(table.url).require(int(value)) if paths.ADDRESS.fullmatch(table.url) else int(value)
