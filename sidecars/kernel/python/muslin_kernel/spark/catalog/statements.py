"""The SQL statements about names and the session."""

from collections.abc import Callable
from functools import partial

from pyspark.sql import DataFrame

from muslin_kernel.spark import caching, settings
from muslin_kernel.spark.catalog import changing, showing, views
from muslin_kernel.spark.sql_text import Cursor

SCHEMA = ("DATABASE", "NAMESPACE", "SCHEMA")
DESCRIBE = ("DESC", "DESCRIBE")
CREATE = {"CREATE": False, "CREATE OR REPLACE": True}

HANDLERS: dict[str, Callable[[Cursor], DataFrame | None]] = {
    "ALTER VIEW": views.alter,
    "CACHE TABLE": caching.cache_statement,
    "CACHE LAZY TABLE": caching.cache_statement,
    "CLEAR CACHE": caching.clear,
    "DROP TABLE": partial(changing.drop, is_view=False),
    "DROP VIEW": partial(changing.drop, is_view=True),
    "REFRESH TABLE": caching.refresh_statement,
    "RESET": settings.reset_statement,
    "SET": settings.set_statement,
    "SET CATALOG": changing.use_catalog,
    "SHOW CATALOGS": showing.catalogs,
    "SHOW COLUMNS": showing.columns,
    "SHOW TABLE EXTENDED": showing.tables_extended,
    "SHOW TABLES": showing.tables,
    "SHOW VIEWS": showing.views,
    "UNCACHE TABLE": caching.uncache_statement,
    "USE": changing.use,
    "USE CATALOG": changing.use_catalog,
    **dict.fromkeys(DESCRIBE, showing.describe),
    **{f"{verb} QUERY": showing.describe_query for verb in DESCRIBE},
    **{f"{verb} {noun}": showing.describe_schema for verb in DESCRIBE for noun in SCHEMA},
    **{f"CREATE {noun}": changing.create_schema for noun in SCHEMA},
    **{f"DROP {noun}": changing.drop_schema for noun in SCHEMA},
    **{f"SHOW {noun}S": showing.schemas for noun in SCHEMA},
    **{f"SHOW CURRENT {noun}": showing.current for noun in SCHEMA},
    **{f"USE {noun}": changing.use for noun in SCHEMA},
    **{f"{verb} VIEW": partial(views.create, replace=replace) for verb, replace in CREATE.items()},
    **{
        f"{verb} {scope} {temporary} VIEW": partial(views.create_temporary, is_global=bool(scope), replace=replace)
        for verb, replace in CREATE.items()
        for scope in ("", "GLOBAL")
        for temporary in ("TEMP", "TEMPORARY")
    },
}
