"""The SQL statements that describe, alter and tidy a Delta table.

Apache Spark gets each as it was written, with the table's path for its name, unless the statement is Fabric's own.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, functions

from muslin_kernel.spark import guard, names
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.maintaining import (
    adopting,
    altering,
    ddl,
    describing,
    optimizing,
    properties,
    restoring,
    vacuuming,
)
from muslin_kernel.spark.sql_text import Cursor, quoted

Handler = Callable[[Cursor], DataFrame | None]
# Gets the cursor past the table's name.
Work = Callable[[names.Table, Cursor], DataFrame | None]


def read_table(cursor: Cursor) -> names.Table:
    if ddl.sees_string(cursor):
        return names.at(cursor.string()).existing()
    parts = cursor.name()
    if table := names.unless_view(parts):
        return table.existing()
    raise AnalysisException(f"[EXPECT_TABLE_NOT_VIEW] This statement expects a table, but {parts[-1]} is a view.")


def rest(cursor: Cursor) -> str:
    return cursor.text[cursor.tokens[cursor.position - 1].end :]


def perform(words: str, work: Work, table: names.Table, cursor: Cursor) -> DataFrame | None:
    return work(table, cursor) if engine().sail else engine().sql(f"{words} {table.sql}{rest(cursor)}")


def of_delta(words: str, work: Work, cursor: Cursor) -> DataFrame | None:
    return perform(words, work, read_table(cursor), cursor)


def changing(words: str, work: Work, cursor: Cursor) -> DataFrame | None:
    return perform(words, work, guard.writable(read_table(cursor)), cursor)


def tidying(words: str, work: Work, cursor: Cursor) -> DataFrame | None:
    return perform(words, work, read_tidied(cursor), cursor)


def read_tidied(cursor: Cursor) -> names.Table:
    """Its files change and its rows do not, so it may be a lake view."""
    table = read_table(cursor)
    is_dry = ("DRY", "RUN") in pairwise(token.key for token in cursor.tokens[cursor.position :])
    return table if is_dry else guard.unreserved(table)


def of_fabric(work: Work, cursor: Cursor) -> DataFrame | None:
    return work(read_table(cursor), cursor)


def describe(word: str, work: Work, cursor: Cursor) -> DataFrame | None:
    if cursor.is_at_end() or cursor.sees("."):
        from muslin_kernel.spark.statements import execute

        # The word begins the name of a table.
        return execute(f"DESCRIBE {quoted(word.lower())}{rest(cursor)}")
    table = read_table(cursor)
    shown = perform(f"DESCRIBE {word}", work, table, cursor)
    if shown is not None and word == "DETAIL" and table.lakehouse:
        name = ".".join(filter(None, ["spark_catalog", table.lakehouse.name, table.schema, table.name])).lower()
        return shown.withColumn("name", functions.lit(name))
    return shown


def optimize(cursor: Cursor) -> DataFrame | None:
    table = read_tidied(cursor)
    # V-Order changes only how Fabric lays out a file.
    if cursor.tokens[-1].key == "VORDER" and not cursor.is_at_end():
        position, cursor = cursor.position, Cursor(cursor.text[: cursor.tokens[-1].start])
        cursor.position = position
    return perform("OPTIMIZE", optimizing.optimize, table, cursor)


def alter(cursor: Cursor) -> DataFrame | None:
    table = guard.unless_lake_view(read_table(cursor))
    if cursor.take("RENAME TO"):
        parts = cursor.name()
        cursor.end()
        altering.rename(table, parts)
        return None
    guard.refuse_reserved(table.url)
    if cursor.sees("SET TBLPROPERTIES") and any(key.lower() in rest(cursor).lower() for key in properties.FABRICS):
        altering.alter(table, cursor)
        return None
    return perform("ALTER TABLE", altering.alter, table, cursor)


def convert(cursor: Cursor) -> DataFrame | None:
    parts = cursor.name()
    is_path = len(parts) == 2 and parts[0].lower() == "parquet"
    table = guard.unreserved(names.at(parts[1]) if is_path else names.table(parts))
    if engine().sail is None:
        return engine().sql(f"CONVERT TO DELTA parquet.{quoted(table.url)}{rest(cursor)}")
    adopting.convert(table, cursor)
    return None


def clone(target: names.Table, cursor: Cursor, replaces: bool, may_exist: bool) -> DataFrame | None:
    """The cursor is at SHALLOW CLONE."""
    cursor.expect("SHALLOW CLONE")
    source = read_table(cursor)
    if may_exist and target.exists():
        return None
    guard.writable(target)
    if engine().sail is None:
        return engine().sql(
            f"CREATE {'OR REPLACE ' * replaces}TABLE {target.sql} SHALLOW CLONE {source.sql}{rest(cursor)}"
        )
    return adopting.clone(target, source, cursor, replaces)


def generate(cursor: Cursor) -> DataFrame | None:
    mode = cursor.identifier()
    cursor.expect("FOR TABLE")
    return tidying(f"GENERATE {quoted(mode)} FOR TABLE", lambda table, _: optimizing.generate(table, mode), cursor)


def refuse_repair(table: names.Table, _: Cursor) -> None:
    raise AnalysisException(
        f"[NOT_SUPPORTED_COMMAND_FOR_V2_TABLE] MSCK REPAIR TABLE is not supported for the Delta table {table.shown}, "
        "whose log lists its partitions."
    )


FABRICS: dict[str, Work] = {
    "ANALYZE TABLE": optimizing.analyze,
    "MSCK REPAIR TABLE": refuse_repair,
    "REPAIR TABLE": refuse_repair,
    "SHOW CREATE TABLE": describing.create_table,
    "SHOW PARTITIONS": describing.table_partitions,
}
HANDLERS: dict[str, Handler] = {
    **{words: partial(of_fabric, work) for words, work in FABRICS.items()},
    **dict.fromkeys(["DESC DETAIL", "DESCRIBE DETAIL"], partial(describe, "DETAIL", describing.detail)),
    **dict.fromkeys(["DESC HISTORY", "DESCRIBE HISTORY"], partial(describe, "HISTORY", describing.history)),
    **dict.fromkeys(["RESTORE", "RESTORE TABLE"], partial(changing, "RESTORE TABLE", restoring.restore)),
    "ALTER TABLE": alter,
    "COMMENT ON TABLE": partial(changing, "COMMENT ON TABLE", altering.comment_on),
    "CONVERT TO DELTA": convert,
    "FSCK REPAIR TABLE": lambda cursor: vacuuming.repair(read_tidied(cursor), cursor),
    "GENERATE": generate,
    "OPTIMIZE": optimize,
    "REORG TABLE": partial(tidying, "REORG TABLE", optimizing.reorganize),
    "SHOW TBLPROPERTIES": partial(of_delta, "SHOW TBLPROPERTIES", describing.table_properties),
    "VACUUM": partial(tidying, "VACUUM", vacuuming.vacuum),
}
