"""The SQL statements that create tables and change rows."""

from collections.abc import Callable
from functools import partial

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql.connect import functions

from muslin_kernel.errors import Unsupported
from muslin_kernel.spark import guard, names, references
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.maintaining import columns, ddl
from muslin_kernel.spark.maintaining.committing import Commit
from muslin_kernel.spark.sql_text import Cursor, dotted, quoted
from muslin_kernel.spark.writing import changing, declaring, inserting, loading, merging, storing
from muslin_kernel.spark.writing.creating import How
from muslin_kernel.spark.writing.inserting import Insert
from muslin_kernel.spark.writing.merging import Merge, When
from muslin_kernel.spark.writing.scoping import Scope
from muslin_kernel.spark.writing.staging import DELETED, INSERTED, UPDATED
from muslin_kernel.spark.writing.transaction import Draft, transact

CLAUSE_STARTS = "WHEN MATCHED", "WHEN NOT MATCHED"
SCOPE_WORDS = dict(zip(merging.SCOPES, ("MATCHED", "NOT MATCHED", "NOT MATCHED BY SOURCE"), strict=True))


def target_of(parts: list[str]) -> names.Table:
    if table := names.unless_view(parts):
        return guard.before_write(table.existing())
    raise Unsupported(f"{dotted(parts)} is a view, whose rows cannot be changed", "name the table itself")


def read_target(cursor: Cursor, scope: Scope, *stops: str) -> tuple[names.Table, str]:
    """The table and its alias."""
    parts = cursor.name()
    has_alias = not (cursor.is_at_end() or any(map(cursor.sees, stops)))
    cursor.take("AS")
    table, alias = target_of(parts), cursor.identifier() if has_alias else scope.alias_for(parts)
    scope.reads(table.sql, alias)
    return table, alias


def read_condition(cursor: Cursor, keyword: str, *stops: str) -> str:
    """Empty if the keyword is not there."""
    if not cursor.take(keyword):
        return ""
    return cursor.until(*stops) or cursor.fail("a condition")


def read_assignments(cursor: Cursor, scope: Scope, *stops: str) -> changing.Assignments:
    found: changing.Assignments = []
    while not found or cursor.take(","):
        name = Cursor(scope.expression(dotted(cursor.name()))).name()
        cursor.expect("=")
        found.append((name, scope.expression(cursor.until(",", *stops) or cursor.fail("a value"))))
    return found


def assignments_text(assignments: changing.Assignments) -> str:
    return ", ".join(f"{dotted(name)} = {value}" for name, value in assignments)


def where(condition: str) -> str:
    return f" WHERE {condition}" if condition else ""


def counts(commit: Commit | None, **metrics: list[str]) -> DataFrame:
    """One row, in which each column is a sum of the commit's metrics."""
    sums = {name: sum(commit.metrics[key] for key in keys) if commit else 0 for name, keys in metrics.items()}
    return engine().spark.range(1).select(*(functions.lit(n).cast("bigint").alias(name) for name, n in sums.items()))


def update(cursor: Cursor, ctes: str = "") -> DataFrame:
    scope = Scope(ctes)
    table, alias = read_target(cursor, scope, "SET")
    cursor.expect("SET")
    assignments = read_assignments(cursor, scope, "WHERE")
    condition = scope.expression(read_condition(cursor, "WHERE"))
    if engine().sail is None:
        return engine().sql(f"UPDATE {table.sql} {quoted(alias)} SET {assignments_text(assignments)}{where(condition)}")
    commit = transact(table, lambda draft: changing.update(draft, alias, assignments, condition))
    return counts(commit, num_affected_rows=["numUpdatedRows"])


def delete(cursor: Cursor, ctes: str = "") -> DataFrame:
    scope = Scope(ctes)
    table, alias = read_target(cursor, scope, "WHERE")
    condition = scope.expression(read_condition(cursor, "WHERE"))
    cursor.end()
    if engine().sail is None:
        return engine().sql(f"DELETE FROM {table.sql} {quoted(alias)}{where(condition)}")
    commit = transact(table, lambda draft: changing.delete(draft, alias, condition))
    return counts(commit, num_affected_rows=["numDeletedRows"])


def truncate(cursor: Cursor) -> None:
    table = target_of(cursor.name())
    if cursor.sees("PARTITION"):
        raise AnalysisException(
            "[DELTA_TRUNCATE_TABLE_PARTITION_NOT_SUPPORTED] Delta does not truncate partitions. Use DELETE."
        )
    cursor.end()
    if engine().sail is None:
        engine().sql(f"TRUNCATE TABLE {table.sql}")
    else:
        transact(table, changing.truncate)


def insert(cursor: Cursor, ctes: str = "") -> None:
    verb = "OVERWRITE" if cursor.take("OVERWRITE") else "INTO"
    if verb == "INTO":
        cursor.expect("INTO")
    elif cursor.sees("DIRECTORY") or cursor.sees("LOCAL DIRECTORY"):
        raise Unsupported("INSERT OVERWRITE DIRECTORY is not supported", "use spark.sql(query).write.save(path)")
    cursor.take("TABLE")
    table, start = target_of(cursor.name()), cursor.tokens[cursor.position - 1].end
    partition = dict(columns.listed(cursor, read_partition_value)) if cursor.take("PARTITION") else {}
    is_listed = cursor.sees("(") and not any(cursor.sees(f"( {word}") for word in ("SELECT", "WITH", "VALUES", "("))
    listed = columns.listed(cursor, Cursor.identifier) if is_listed else []
    by_name = cursor.take("BY NAME")
    if cursor.sees("REPLACE ON") or cursor.sees("REPLACE USING"):
        raise Unsupported("INSERT ... REPLACE ON and REPLACE USING are not supported", "use MERGE or REPLACE WHERE")
    condition = read_condition(cursor, "REPLACE WHERE", "SELECT", "VALUES", "WITH", "TABLE", "( SELECT", "( WITH")
    clauses, query = (
        cursor.text[start : cursor.tokens[cursor.position - 1].end],
        cursor.until() or cursor.fail("a query"),
    )
    if engine().sail is None:
        engine().sql(f"INSERT {verb} {table.sql}{clauses} {Scope(ctes).query(query)}")
        return
    mode = loading.OVERWRITE if verb == "OVERWRITE" or condition else loading.APPEND
    statement = Insert(mode, listed, by_name, partition, condition)

    def work(draft: Draft) -> Commit:
        defaults = [storing.default_text(column) for column in inserting.targets(draft, statement)]
        return inserting.insert(draft, engine().sql(Scope(ctes).query(with_defaults(query, defaults))), statement)

    transact(table, work)


def read_partition_value(cursor: Cursor) -> tuple[str, str]:
    return cursor.identifier(), cursor.until(",") if cursor.take("=") else ""


def with_defaults(query: str, defaults: list[str]) -> str:
    """Puts the columns' defaults in the place of each DEFAULT in the rows of VALUES."""
    cursor = Cursor(query)
    if not cursor.take("VALUES") or all(token.key != "DEFAULT" for token in cursor.tokens):
        return query
    rows: list[str] = []
    while not rows or cursor.take(","):
        values = columns.listed(cursor, lambda inner: inner.until(","))
        filled = [
            defaults[n] if value.upper() == "DEFAULT" and n < len(defaults) else value for n, value in enumerate(values)
        ]
        rows.append(f"({', '.join(filled)})")
    return f"VALUES {', '.join(rows)} {cursor.until()}"


def merge(cursor: Cursor, ctes: str = "") -> DataFrame:
    scope, evolves = Scope(ctes), cursor.take("WITH SCHEMA EVOLUTION")
    cursor.expect("INTO")
    table, alias = read_target(cursor, scope, "USING")
    cursor.expect("USING")
    query, source_alias = scope.source(cursor.until("ON") or cursor.fail("a source"))
    scope.reads(f"({query}\n)", source_alias)
    condition = scope.expression(read_condition(cursor, "ON", *CLAUSE_STARTS) or cursor.fail("ON"))
    clauses = []
    while cursor.take("WHEN"):
        clauses.append(read_when(cursor, scope))
    cursor.end()
    statement = Merge(alias, engine().sql(query), source_alias, condition, clauses, evolves)
    if engine().sail is None:
        return merge_on_apache_spark(table, f"({query})", statement)
    updated, deleted, inserted = (f"numTargetRows{word}" for word in ("Updated", "Deleted", "Inserted"))
    return counts(
        transact(table, lambda draft: merging.merge(draft, statement)),
        num_affected_rows=[updated, deleted, inserted],
        num_updated_rows=[updated],
        num_deleted_rows=[deleted],
        num_inserted_rows=[inserted],
    )


def merge_on_apache_spark(table: names.Table, source: str, statement: Merge) -> DataFrame:
    return engine().sql(
        f"MERGE {'WITH SCHEMA EVOLUTION ' * statement.evolves}INTO {table.sql} {quoted(statement.alias)} "
        f"USING {source} {quoted(statement.source_alias)} ON {statement.condition} "
        + " ".join(map(when_text, statement.clauses))
    )


def when_text(when: When) -> str:
    if when.kind == DELETED:
        action = "DELETE"
    elif when.assignments is None:
        action = "INSERT *" if when.kind == INSERTED else "UPDATE SET *"
    elif when.kind == INSERTED:
        listed, values = zip(*when.assignments, strict=True)
        action = f"INSERT ({', '.join(map(dotted, listed))}) VALUES ({', '.join(values)})"
    else:
        action = f"UPDATE SET {assignments_text(when.assignments)}"
    return f"WHEN {SCOPE_WORDS[when.scope]}{f' AND {when.condition}' * bool(when.condition)} THEN {action}"


def read_when(cursor: Cursor, scope: Scope) -> When:
    rows = merging.BY_SOURCE if cursor.take("NOT MATCHED BY SOURCE") else merging.MATCHED
    if rows == merging.MATCHED and (cursor.take("NOT MATCHED BY TARGET") or cursor.take("NOT MATCHED")):
        rows = merging.NOT_MATCHED
    elif rows == merging.MATCHED:
        cursor.expect("MATCHED")
    condition = scope.expression(read_condition(cursor, "AND", "THEN"))
    cursor.expect("THEN")
    if rows == merging.NOT_MATCHED:
        cursor.expect("INSERT")
        return When(rows, INSERTED, condition, None if cursor.take("*") else read_inserted(cursor, scope))
    if cursor.take("DELETE"):
        return When(rows, DELETED, condition, [])
    cursor.expect("UPDATE SET")
    is_star = rows == merging.MATCHED and cursor.take("*")
    return When(rows, UPDATED, condition, None if is_star else read_assignments(cursor, scope, *CLAUSE_STARTS))


def read_inserted(cursor: Cursor, scope: Scope) -> changing.Assignments:
    listed = ddl.read_names(cursor)
    cursor.expect("VALUES")
    values = columns.listed(cursor, lambda inner: scope.expression(inner.until(",")))
    if len(listed) != len(values):
        cursor.fail(f"as many values as columns, which are {len(listed)}")
    return list(zip(listed, values, strict=True))


def after_ctes(cursor: Cursor) -> DataFrame | None:
    """WITH may lead to a write as well as to a query."""
    cursor.take("RECURSIVE")
    while True:
        cursor.until("AS", "( SELECT", "( WITH")
        cursor.take("AS")
        cursor.bracketed()
        if not cursor.take(","):
            break
    ctes = cursor.text[cursor.tokens[0].start : cursor.tokens[cursor.position - 1].end]
    for words, handle in CHANGES.items():
        if cursor.take(words):
            return handle(cursor, ctes)
    return engine().sql(references.resolved(cursor.text))


CHANGES: dict[str, Callable[..., DataFrame | None]] = {
    "DELETE FROM": delete,
    "INSERT": insert,
    "MERGE": merge,
    "UPDATE": update,
}
HANDLERS: dict[str, Callable[[Cursor], DataFrame | None]] = {
    **CHANGES,
    **{how.value: partial(declaring.create, how) for how in (How.CREATE, How.REPLACE, How.EITHER)},
    "CREATE EXTERNAL TABLE": partial(declaring.create, How.CREATE),
    "TRUNCATE TABLE": truncate,
    "WITH": after_ctes,
}
