"""The SQL of materialized lake views. It is Fabric's own, so it is the same on both engines."""

from collections.abc import Callable
from functools import partial

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame

from muslin_kernel.spark import names
from muslin_kernel.spark.catalog import databases
from muslin_kernel.spark.lake_views import definition, refreshing
from muslin_kernel.spark.maintaining import altering
from muslin_kernel.spark.maintaining.describing import frame
from muslin_kernel.spark.maintaining.folder import Folder
from muslin_kernel.spark.sql_text import Cursor


def read_view(cursor: Cursor) -> names.Table:
    *database, name = cursor.name()
    view = names.table([*database, name.lower()])
    if view.schema is None:
        raise AnalysisException(f"{view.shown} is not in a lakehouse with schemas, which materialized lake views need.")
    return view


def create(replaces: bool, cursor: Cursor) -> None:
    may_exist, view = cursor.take("IF NOT EXISTS"), read_view(cursor)
    wanted = definition.read(cursor)
    if replaces and may_exist:
        raise ParseException("[PARSE_SYNTAX_ERROR] OR REPLACE and IF NOT EXISTS cannot be used together.")
    if databases.has_current():
        here = databases.current()
        wanted.database = [here.name] if here.lakehouse == view.lakehouse else here.parts
    if view.exists():
        if may_exist:
            return
        if not replaces:
            raise AnalysisException(f"[TABLE_OR_VIEW_ALREADY_EXISTS] Cannot create {view.shown}, which exists.")
        definition.required(view)
        refreshing.refuse_cycle(view, refreshing.reading_of(view, wanted).tables, set())
    refreshing.refresh(view, wanted, is_full=True)


def refresh(cursor: Cursor) -> None:
    view, is_full = read_view(cursor), cursor.take("FULL")
    cursor.end()
    refreshing.refresh(view, definition.required(view), is_full)


def show(cursor: Cursor) -> DataFrame:
    database = databases.named(cursor.name()) if cursor.take("IN") or cursor.take("FROM") else databases.current()
    cursor.end()
    return frame(
        ((database.name, view.name) for view in refreshing.views_in(database)), "namespace string, name string"
    )


def show_create(cursor: Cursor) -> DataFrame:
    view = read_view(cursor)
    cursor.end()
    return frame([(definition.required(view).statement(view.shown),)], "createtab_stmt string")


def rename(cursor: Cursor) -> None:
    view = read_view(cursor)
    cursor.expect("RENAME TO")
    *database, name = cursor.name()
    cursor.end()
    definition.required(view)
    altering.rename(view, [*database, name.lower()])


def drop(cursor: Cursor) -> None:
    may_be_missing, view = cursor.take("IF EXISTS"), read_view(cursor)
    cursor.end()
    if view.exists() or not may_be_missing:
        definition.required(view)
        Folder(view.url).delete(recursive=True)


HANDLERS: dict[str, Callable[[Cursor], DataFrame | None]] = {
    "ALTER MATERIALIZED LAKE VIEW": rename,
    "CREATE MATERIALIZED LAKE VIEW": partial(create, False),
    "CREATE OR REPLACE MATERIALIZED LAKE VIEW": partial(create, True),
    "DROP MATERIALIZED LAKE VIEW": drop,
    "REFRESH MATERIALIZED LAKE VIEW": refresh,
    "SHOW CREATE MATERIALIZED LAKE VIEW": show_create,
    "SHOW MATERIALIZED LAKE VIEWS": show,
}
