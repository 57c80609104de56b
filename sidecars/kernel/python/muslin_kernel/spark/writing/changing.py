"""UPDATE, DELETE and TRUNCATE."""

from functools import reduce
from operator import and_

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql.connect import functions

from muslin_kernel.spark.maintaining.committing import Commit
from muslin_kernel.spark.maintaining.log import Json
from muslin_kernel.spark.sql_text import Cursor, tokens
from muslin_kernel.spark.writing import casting, removing, rewriting, storing
from muslin_kernel.spark.writing.rewriting import Clause, Path
from muslin_kernel.spark.writing.staging import COPIED, DELETED, UPDATED
from muslin_kernel.spark.writing.transaction import Draft

HIT = "muslin_hit"
# Each is a column's name, perhaps after the table's alias, and an expression as SQL.
Assignments = list[tuple[list[str], str]]


def update(draft: Draft, alias: str, assignments: Assignments, condition: str) -> Commit:
    draft.existing().require_removable()
    values = {path: functions.expr(text) for path, text in paths_of(draft, alias, assignments).items()}
    change(draft, alias, condition, Clause(UPDATED, functions.col(HIT), values))
    return described(draft, "UPDATE", condition, numUpdatedRows=draft.count(UPDATED))


def delete(draft: Draft, alias: str, condition: str) -> Commit:
    draft.existing().require_removable()
    return described(draft, "DELETE", condition, numDeletedRows=remove_where(draft, alias, condition))


def truncate(draft: Draft) -> Commit:
    draft.existing().removed += draft.old.files.values()
    return Commit("TRUNCATE", {}, metrics={"numRemovedFiles": len(draft.removed)})


def remove_where(draft: Draft, alias: str, condition: str) -> int:
    """Returns the number of rows."""
    files = removing.matching(draft.old, condition) if condition else list(draft.old.files.values())
    if files is None:
        change(draft, alias, condition, Clause(DELETED, functions.col(HIT)))
        return draft.count(DELETED)
    draft.removed += files
    return count_of(draft, files, draft.rows().where(condition or "true"))


def count_of(draft: Draft, files: list[Json], rows: DataFrame) -> int:
    """`rows` are those of the files, and are read only if statistics are missing."""
    counts = removing.rows_by_partition(draft.old, files)
    return rows.count() if counts is None else counts.total()


def change(draft: Draft, alias: str, condition: str, clause: Clause) -> None:
    rows, files = draft.rows(), list(draft.old.files.values())
    narrowing = " AND ".join(
        f"({part})" for part in conjuncts(condition) if removing.matching(draft.old, part) is not None
    )
    if narrowing and (chosen := removing.matching(draft.old, narrowing)) is not None:
        rows, files = rows.where(narrowing), chosen
    rewriting.rewrite(draft, marked(draft, rows.alias(alias), condition or "true").alias(alias), [clause])
    rewriting.replace_changed(draft, files)


def conjuncts(condition: str) -> list[str]:
    """None are found where AND may mean something else, or binds more tightly than another operator."""
    cursor, parts = Cursor(condition), []
    while not cursor.is_at_end():
        parts.append(cursor.until("AND", "OR", "BETWEEN"))
        if not (cursor.is_at_end() or cursor.take("AND")):
            return [condition]
    return parts


def marked(draft: Draft, rows: DataFrame, condition: str) -> DataFrame:
    words = {token.key.strip("`") for token in tokens(condition)}
    if "SELECT" not in words:
        hit = functions.expr(condition)
        if (found := rows.select(hit).schema[0].dataType.simpleString()) not in ("boolean", "void"):
            raise AnalysisException(f"[DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN] The condition {condition} is a {found}.")
        return rewriting.with_old(draft, rows, {HIT: hit.cast("boolean")})
    # Sail takes IN and EXISTS only in a filter. Rows that agree in the columns it uses all pass or all fail.
    used = {f"muslin_key_{n}": storing.column(name) for n, name in enumerate(rows.columns) if name.upper() in words}
    keys = [column.alias(name) for name, column in used.items()]
    hits = rows.where(condition).select(*keys, functions.lit(True).alias(HIT)).distinct()
    same = reduce(and_, (column.eqNullSafe(functions.col(name)) for name, column in used.items()), functions.lit(True))
    return rewriting.with_old(draft, rows, {}).join(hits, same, "left")


def paths_of(draft: Draft, alias: str, assignments: Assignments) -> dict[Path, str]:
    """Takes the alias off the names, and gives DEFAULT its meaning."""
    schema, found = draft.old.schema, {}
    for parts, text in assignments:
        path = tuple(parts[1:] if parts[1:] and parts[0].lower() == alias.lower() else parts)
        if path in found:
            raise rewriting.conflict(path)
        field = casting.named(schema, path[0])
        is_default = text.upper() == "DEFAULT" and not casting.named(schema, text)
        found[path] = storing.default_text(field) if field and is_default else text
    return found


def described(draft: Draft, operation: str, condition: str, **counts: int) -> Commit:
    files = {
        "numAddedFiles": len(draft.added),
        "numAddedBytes": sum(file.action["size"] for file in draft.added),
        "numRemovedFiles": len(draft.removed),
        "numRemovedBytes": sum(file["size"] for file in draft.removed),
    }
    metrics = {**counts, "numCopiedRows": draft.count(COPIED), **files}
    return Commit(operation, {"predicate": [condition] if condition else []}, metrics=metrics)
