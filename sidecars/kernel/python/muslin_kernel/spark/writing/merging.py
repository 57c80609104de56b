"""MERGE, as one join of the table with its source."""

from dataclasses import dataclass
from functools import reduce
from operator import or_

from pyspark.errors import AnalysisException, UnsupportedOperationException
from pyspark.sql import Column, DataFrame
from pyspark.sql.connect import functions
from pyspark.sql.connect.window import Window

from muslin_kernel.spark.maintaining.committing import Commit
from muslin_kernel.spark.writing import casting, changing, rewriting, storing
from muslin_kernel.spark.writing.changing import Assignments
from muslin_kernel.spark.writing.rewriting import Clause, Path
from muslin_kernel.spark.writing.staging import COPIED, DELETED, INSERTED, UPDATED
from muslin_kernel.spark.writing.transaction import Draft

# The rows that a clause is about, as Delta's metrics call them. SQL has the clauses in this order.
SCOPES = MATCHED, NOT_MATCHED, BY_SOURCE = "Matched", "NotMatched", "NotMatchedBySource"
IN_TARGET, IN_SOURCE, ROW = "muslin_in_target", "muslin_in_source", "muslin_row"


@dataclass(frozen=True)
class When:
    scope: str
    # `INSERTED`, `UPDATED` or `DELETED`.
    kind: str
    condition: str
    # None stands for `*`.
    assignments: Assignments | None


@dataclass(frozen=True)
class Merge:
    alias: str
    source: DataFrame
    source_alias: str
    condition: str
    clauses: list[When]
    evolves: bool


class Side:
    """Expressions that may see only the source, or only the target, are worked out before the join."""

    def __init__(self, mark: str) -> None:
        self.mark, self.columns = mark, {mark: functions.lit(True)}

    def carried(self, value: Column) -> Column:
        name = f"{self.mark}_{len(self.columns)}"
        self.columns[name] = value
        return functions.col(name)


def merge(draft: Draft, statement: Merge) -> Commit:
    check(statement.clauses)
    evolves = statement.evolves or draft.existing().merges_schema
    target, source, rows = Side(IN_TARGET), Side(IN_SOURCE), draft.existing().rows().alias(statement.alias)
    clauses = [clause_of(draft, statement, when, target, source, evolves) for when in statement.clauses]
    matched = [when for when in statement.clauses if when.scope == MATCHED]
    # Only then is it clear what becomes of a row that matches several.
    forgives = not matched or (matched[0].kind == DELETED and not matched[0].condition)
    only_inserts = all(when.scope == NOT_MATCHED for when in statement.clauses)
    inserts = [clause.condition for clause in clauses if clause.kind == INSERTED]
    left = rewriting.with_old(draft, rows, target.columns)
    if forgives and not only_inserts:
        left = left.withColumn(ROW, functions.monotonically_increasing_id())
    right = statement.source.alias(statement.source_alias)
    right = right.select("*", *(value.alias(name) for name, value in source.columns.items()))
    how = "right" if only_inserts else "full" if inserts else "left"
    joined = left.alias(statement.alias).join(
        right.alias(statement.source_alias), functions.expr(statement.condition), how
    )
    joined = joined.where(reduce(or_, inserts, functions.lit(False) if only_inserts else functions.col(IN_TARGET)))
    if forgives and not only_inserts:
        joined = once_each(joined, [*map(rewriting.old_name, range(len(draft.old.schema))), *target.columns], source)
    rewriting.rewrite(draft, joined, clauses, evolves)
    if not only_inserts:
        files = list(draft.old.files.values())
        if sum(map(draft.count, (COPIED, UPDATED, DELETED))) != changing.count_of(draft, files, rows):
            raise UnsupportedOperationException(
                "[DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE] Cannot perform Merge as multiple source rows "
                "matched and attempted to modify the same target row in the Delta table in possibly conflicting ways. "
                "Make sure that at most one source row matches each target row."
            )
        rewriting.replace_changed(draft, files)
    return described(draft, statement)


def once_each(joined: DataFrame, target_columns: list[str], source: Side) -> DataFrame:
    repeat = functions.row_number().over(Window.partitionBy(ROW).orderBy(ROW))
    numbered = joined.select(*target_columns, *source.columns, repeat.alias("muslin_repeat"))
    return numbered.where(functions.col(IN_TARGET).isNull() | (functions.col("muslin_repeat") == 1))


def check(clauses: list[When]) -> None:
    if not clauses:
        raise AnalysisException(
            "[DELTA_MERGE_MISSING_WHEN] There must be at least one WHEN clause in a MERGE statement."
        )
    for scope in SCOPES:
        if not all(when.condition for when in [when for when in clauses if when.scope == scope][:-1]):
            raise AnalysisException(
                "[DELTA_NON_LAST_MATCHED_CLAUSE_OMIT_CONDITION] Of the clauses of one kind in a MERGE statement, "
                "only the last can omit the condition."
            )


def clause_of(draft: Draft, statement: Merge, when: When, target: Side, source: Side, evolves: bool) -> Clause:
    in_target, in_source = functions.col(IN_TARGET).isNotNull(), functions.col(IN_SOURCE).isNotNull()
    scope, side = {
        MATCHED: (in_target & in_source, None),
        NOT_MATCHED: (~in_target, source),
        BY_SOURCE: (~in_source, target),
    }[when.scope]
    condition = functions.expr(when.condition or "true")
    values: dict[Path, Column] = {}
    if when.assignments is None:
        columns = starred(draft, statement.source.columns, evolves)
        values = {(name,): source.carried(storing.column(name)) for name in columns}
    for path, text in changing.paths_of(draft, statement.alias, when.assignments or []).items():
        values[path] = side.carried(functions.when(condition, functions.expr(text))) if side else functions.expr(text)
    if when.condition:
        scope &= side.carried(condition) if side else condition
    return Clause(when.kind, scope, values, when.scope)


def starred(draft: Draft, given: list[str], evolves: bool) -> list[str]:
    """The columns of the source that `*` stands for."""
    schema, lowered = draft.old.schema, {name.lower() for name in given}
    missing = [field.name for field in schema if field.name.lower() not in lowered and not storing.is_computed(field)]
    if missing and not evolves:
        raise AnalysisException(
            f"[DELTA_MERGE_UNRESOLVED_EXPRESSION] Cannot resolve {missing[0]} in a MERGE clause given columns {given}."
        )
    return [name for name in given if evolves or casting.named(schema, name)]


def described(draft: Draft, statement: Merge) -> Commit:
    parameters: dict[str, object] = {"predicate": [statement.condition]}
    actions = {INSERTED: "insert", UPDATED: "update", DELETED: "delete"}
    for scope in SCOPES:
        parameters[f"{scope[0].lower()}{scope[1:]}Predicates"] = [
            {**({"predicate": when.condition} if when.condition else {}), "actionType": actions[when.kind]}
            for when in statement.clauses
            if when.scope == scope
        ]
    metrics = {
        "numTargetRowsCopied": draft.count(COPIED),
        "numTargetRowsInserted": draft.count(INSERTED),
        "numOutputRows": sum(file.rows for file in draft.added),
        "numTargetFilesAdded": len(draft.added),
        "numTargetFilesRemoved": len(draft.removed),
        "numTargetBytesAdded": sum(file.action["size"] for file in draft.added),
        "numTargetBytesRemoved": sum(file["size"] for file in draft.removed),
    }
    for word, kind in ("Updated", UPDATED), ("Deleted", DELETED):
        metrics |= {
            f"numTargetRows{scope or ''}{word}": draft.count(kind, scope) for scope in (None, MATCHED, BY_SOURCE)
        }
    return Commit("MERGE", parameters, metrics=metrics)
