"""`DeltaTable.merge`: gathers clauses, and runs them as one MERGE statement over a view of the source."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql.connect.plan import LogicalPlan, Read, SubqueryAlias

from delta import _text
from delta._text import Assignments, Expression
from muslin_kernel.spark import names
from muslin_kernel.spark.sql_text import quoted, tokens

# SQL wants its clauses in this order, and the builder takes them in any.
KINDS = MATCHED, NOT_MATCHED, NOT_MATCHED_BY_SOURCE = "MATCHED", "NOT MATCHED", "NOT MATCHED BY SOURCE"


@dataclass(frozen=True, eq=False)
class DeltaMergeBuilder:
    _target: names.Table
    _target_alias: str
    _source: DataFrame
    _condition: Expression
    _clauses: tuple[tuple[str, str], ...] = ()
    _evolves: bool = False

    def whenMatchedUpdate(
        self, condition: Expression | None = None, set: Assignments | None = None
    ) -> "DeltaMergeBuilder":
        return self._when(MATCHED, condition, self._update(set))

    def whenMatchedUpdateAll(self, condition: Expression | None = None) -> "DeltaMergeBuilder":
        return self._when(MATCHED, condition, "UPDATE SET *")

    def whenMatchedDelete(self, condition: Expression | None = None) -> "DeltaMergeBuilder":
        return self._when(MATCHED, condition, "DELETE")

    def whenNotMatchedInsert(
        self, condition: Expression | None = None, values: Assignments | None = None
    ) -> "DeltaMergeBuilder":
        given = _text.assignments(self._source.sparkSession, values, self._qualifier, "values")
        return self._when(NOT_MATCHED, condition, f"INSERT ({', '.join(given)}) VALUES ({', '.join(given.values())})")

    def whenNotMatchedInsertAll(self, condition: Expression | None = None) -> "DeltaMergeBuilder":
        return self._when(NOT_MATCHED, condition, "INSERT *")

    def whenNotMatchedBySourceUpdate(
        self, condition: Expression | None = None, set: Assignments | None = None
    ) -> "DeltaMergeBuilder":
        return self._when(NOT_MATCHED_BY_SOURCE, condition, self._update(set))

    def whenNotMatchedBySourceDelete(self, condition: Expression | None = None) -> "DeltaMergeBuilder":
        return self._when(NOT_MATCHED_BY_SOURCE, condition, "DELETE")

    def withSchemaEvolution(self) -> "DeltaMergeBuilder":
        return replace(self, _evolves=True)

    def execute(self) -> DataFrame:
        if not self._clauses:
            raise AnalysisException("[DELTA_MERGE_MISSING_WHEN] There must be at least one WHEN clause in a MERGE.")
        spark, view = self._source.sparkSession, f"muslin_merged_{uuid.uuid4().hex}"
        clauses = " ".join(text for wanted in KINDS for kind, text in self._clauses if kind == wanted)
        alias, *others = self._source_aliases()
        body = requalified(f"ON {self._expression(self._condition)} {clauses}", others, alias)
        self._source.createTempView(view)
        try:
            return spark.sql(
                f"MERGE {'WITH SCHEMA EVOLUTION ' * self._evolves}INTO {self._target.sql} "
                f"AS {quoted(self._target_alias)} USING {view} AS {quoted(alias)} {body}"
            )
        finally:
            spark.catalog.dropTempView(view)

    def _when(self, kind: str, condition: Expression | None, action: str) -> "DeltaMergeBuilder":
        test = "" if condition is None else f" AND {self._expression(condition)}"
        return replace(self, _clauses=(*self._clauses, (kind, f"WHEN {kind}{test} THEN {action}")))

    def _update(self, given: Assignments | None) -> str:
        return "UPDATE " + _text.set_clause(_text.assignments(self._source.sparkSession, given, self._qualifier, "set"))

    def _expression(self, given: Expression) -> str:
        return _text.expression(self._source.sparkSession, given, self._qualifier)

    def _qualifier(self, plan_id: int) -> str:
        is_source = any(plan._plan_id == plan_id for plan in descendants(cast(Any, self._source)._plan))
        return self._source_aliases()[0] if is_source else self._target_alias

    def _source_aliases(self) -> list[str]:
        found = aliases(cast(Any, self._source)._plan)
        return [alias for alias in found if alias.lower() != self._target_alias.lower()] or ["muslin_source"]


def children(plan: LogicalPlan) -> list[LogicalPlan]:
    return [value for value in vars(plan).values() if isinstance(value, LogicalPlan)]


def descendants(plan: LogicalPlan) -> Iterator[LogicalPlan]:
    yield plan
    for child in children(plan):
        yield from descendants(child)


def aliases(plan: LogicalPlan) -> list[str]:
    """What a frame's columns may be qualified by. A join has several."""
    if isinstance(plan, SubqueryAlias):
        return [plan._alias]
    if isinstance(plan, Read):
        return names.split(plan.table_name)[-1:]
    return [alias for child in children(plan) for alias in aliases(child)]


def requalified(text: str, olds: list[str], new: str) -> str:
    keys, found = {form(old).upper() for old in olds for form in (str, quoted)}, tokens(text)
    for before, token, after in reversed(list(zip(found, found[1:], found[2:], strict=False))):
        if token.key in keys and after.key == "." and before.key != ".":
            text = text[: token.start] + quoted(new) + text[token.end :]
    return text
