"""Only its own refresh may write to a materialized lake view."""

from collections.abc import Mapping
from contextvars import ContextVar

from pyspark.errors import AnalysisException

from muslin_kernel import paths
from muslin_kernel.spark import names
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.maintaining.log import Log

PROPERTY = "muslin.lakeView"

is_refreshing: ContextVar[bool] = ContextVar("is_refreshing", default=False)


def refuse_write(shown: str, properties: Mapping[str, str]) -> None:
    """`properties` are those of the table that is about to be changed."""
    if PROPERTY in properties and not is_refreshing.get():
        raise AnalysisException(
            f"{shown} is a materialized lake view, which cannot be written to or altered. "
            "Use REFRESH or CREATE OR REPLACE MATERIALIZED LAKE VIEW."
        )


def writable(table: names.Table) -> names.Table:
    if paths.ADDRESS.fullmatch(table.url) and (log := Log(table.url)).latest >= 0:
        refuse_write(table.shown, log.snapshot().properties)
    return table


def before_apache_spark(table: names.Table) -> names.Table:
    """A write on Sail reads the log itself, and asks then."""
    return table if engine().sail else writable(table)
