"""The SQL statements that create tables and change rows."""

from collections.abc import Callable

from pyspark.sql import DataFrame

from muslin_kernel.spark.sql_text import Cursor

HANDLERS: dict[str, Callable[[Cursor], DataFrame | None]] = {}
