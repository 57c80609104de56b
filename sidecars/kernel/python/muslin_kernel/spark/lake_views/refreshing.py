"""Fills a materialized lake view. Its rows and its definition change in one commit, or not at all."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, functions

from muslin_kernel.errors import KernelError
from muslin_kernel.spark import names, references
from muslin_kernel.spark.catalog import databases, hidden, temporary
from muslin_kernel.spark.catalog.databases import Database
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.guard import is_refreshing
from muslin_kernel.spark.lake_views.definition import Definition, stored
from muslin_kernel.spark.maintaining.log import Log
from muslin_kernel.spark.sql_text import dotted, tokens


class ConstraintViolation(KernelError):
    code = "ConstraintViolation"


@dataclass
class Reading:
    """A query as the engine takes it, and the tables that it reads."""

    text: str
    tables: list[names.Table] = field(default_factory=list)

    def versions(self) -> dict[str, int] | None:
        # Files are read through a hidden view.
        if hidden.NAME.search(self.text.encode()):
            return None
        states = [Log(table.url).snapshot() for table in self.tables]
        return {state.metadata["id"]: state.version for state in states}


def reading_of(view: names.Table, definition: Definition) -> Reading:
    base = databases.named(definition.database, view.database) if definition.database else view.database
    return reading(definition.query, base)


def reading(query: str, base: Database | None) -> Reading:
    keys = [token.key for token in tokens(query)]
    if "@" in keys or ("AS", "OF") in pairwise(keys):
        raise AnalysisException("A materialized lake view cannot be defined with time travel.")
    resolver = references.Resolver(query, base, ())
    found = Reading(resolver.result())
    for parts in resolver.read:
        if temporary.find(parts):
            raise AnalysisException(f"A materialized lake view cannot read the temporary view {dotted(parts)}.")
        source = names.existing(parts, base)
        if isinstance(source, names.Table):
            found.tables.append(source)
        else:
            found.tables += reading(source.query, databases.find(source.database)).tables
    return found


def refuse_cycle(view: names.Table, tables: list[names.Table], seen: set[str]) -> None:
    for table in tables:
        if table.url == view.url:
            raise AnalysisException(f"[RECURSIVE_VIEW] The materialized lake view {view.shown} would read itself.")
        if table.url not in seen and (definition := stored(table)):
            seen.add(table.url)
            refuse_cycle(view, reading_of(table, definition).tables, seen)


def refresh(view: names.Table, definition: Definition, is_full: bool) -> dict[str, int] | None:
    """Returns how many rows broke each constraint, or None if no source has changed."""
    from muslin_kernel.spark.statements import execute

    source = reading_of(view, definition)
    # Taken before the rows are read, so that a write in between is not missed by the next refresh.
    versions = source.versions()
    if not is_full and versions is not None and versions == definition.versions:
        return None
    rows: DataFrame = engine().sql(source.text)
    passes = [functions.expr(f"coalesce(({check['condition']}), false)") for check in definition.constraints]
    counts = rows.agg(*(functions.count_if(~test) for test in passes)).collect()[0] if passes else ()
    for check, count, test in zip(definition.constraints, counts, passes, strict=True):
        if check["action"] == "DROP":
            rows = rows.where(test)
        elif count:
            raise ConstraintViolation(
                f"{count} rows break the constraint `{check['name']}` ({check['condition']}) of {view.shown}",
                "correct the source rows, or declare the constraint ON MISMATCH DROP",
            )
    assert view.database
    name, clauses = dotted([*view.database.parts, view.name]), replace(definition, versions=versions).table_clauses()
    token = is_refreshing.set(True)
    try:
        execute(f"CREATE OR REPLACE TABLE {name} USING delta {clauses} AS SELECT * FROM {references.hidden_view(rows)}")
    finally:
        is_refreshing.reset(token)
    return {check["name"]: count or 0 for check, count in zip(definition.constraints, counts, strict=True)}


def views_in(database: Database) -> dict[names.Table, Definition]:
    tables = [names.table([*database.parts, name]) for name in sorted(database.tables())]
    return {table: definition for table in tables if (definition := stored(table))}
