"""The SQL statements that describe, alter and tidy a Delta table."""

from collections.abc import Callable

from pyspark.sql import DataFrame

from muslin_kernel.spark.sql_text import Cursor

HANDLERS: dict[str, Callable[[Cursor], DataFrame | None]] = {}
