"""Only its own refresh may write to a materialized lake view."""

from collections.abc import Mapping
from contextvars import ContextVar

from pyspark.errors import AnalysisException

PROPERTY = "muslin.lakeView"

is_refreshing: ContextVar[bool] = ContextVar("is_refreshing", default=False)


def refuse_write(shown: str, properties: Mapping[str, str]) -> None:
    """`properties` are those of the table that is about to be changed."""
    if PROPERTY in properties and not is_refreshing.get():
        raise AnalysisException(
            f"{shown} is a materialized lake view, which cannot be written to or altered. "
            "Use REFRESH or CREATE OR REPLACE MATERIALIZED LAKE VIEW."
        )
