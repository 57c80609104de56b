"""Tables with one writer: a materialized lake view has its refresh, and a reserved table has its plugin.

Spark writes through the host, which refuses a reserved table too. Asking first spares the work, and brings the hint.
"""

from collections.abc import Mapping
from contextvars import ContextVar

from pyspark.errors import AnalysisException

from muslin_kernel import paths, reserved, shortcuts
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


def refusal(url: str, is_tree: bool = False) -> str | None:
    place = paths.as_written(url) if paths.ADDRESS.fullmatch(url) else None
    return reserved.refusal(place, is_tree) if place else None


def refuse_reserved(url: str, is_tree: bool = False) -> None:
    if reason := refusal(url, is_tree):
        raise AnalysisException(reason)


def refuse_removal(url: str) -> None:
    """A shortcut may be dropped or renamed, whatever it leads to."""
    if (place := paths.as_written(url)) and shortcuts.holding(place) != place:
        refuse_reserved(url, is_tree=True)


def unreserved(table: names.Table) -> names.Table:
    refuse_reserved(table.url)
    return table


def unless_lake_view(table: names.Table) -> names.Table:
    if paths.ADDRESS.fullmatch(table.url) and (log := Log(table.url)).latest >= 0:
        refuse_write(table.shown, log.snapshot().properties)
    return table


def writable(table: names.Table) -> names.Table:
    return unless_lake_view(unreserved(table))


def before_write(table: names.Table) -> names.Table:
    """A write on Sail reads the log itself, and learns then if it is a lake view's."""
    return unreserved(table) if engine().sail else writable(table)
