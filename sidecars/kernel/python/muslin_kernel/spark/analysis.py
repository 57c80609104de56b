"""Analyses each DataFrame as it is made, as classic PySpark does and Spark Connect does not.

A frame's plan becomes a `Step`: its own relation, rewritten once, with a gap for each input. To learn its schema the
gaps are filled with empty relations of the inputs' schemas, so no storage is read and a chain's cost stays linear.
Only if that fails, or could mislead, is the whole plan analysed, and only that can raise an error.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from google.protobuf.message import Message
from pyspark.errors import PySparkException
from pyspark.sql.connect import proto
from pyspark.sql.connect.client import SparkConnectClient
from pyspark.sql.connect.plan import LogicalPlan
from pyspark.sql.types import DataType, StructType

from muslin_kernel.spark import qualifiers, relations, wording
from muslin_kernel.spark.correcting import messages, steps
from muslin_kernel.spark.correcting.terms import column_type
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.sql_text import quoted

# Their schemas follow from those of their inputs.
BY_SCHEMA = {
    "aggregate",
    "deduplicate",
    "drop",
    "drop_na",
    "fill_na",
    "filter",
    "hint",
    "join",
    "limit",
    "offset",
    "project",
    "repartition",
    "replace",
    "sample",
    "sort",
    "repartition_by_expression",
    "set_op",
    "subquery_alias",
    "to_df",
    "with_columns",
    "with_columns_renamed",
}
# They cannot be wrong, or are run at once.
UNCHECKED = set(["catalog", "html_string", "limit", "local_relation", "cached_remote_relation", "range", "show_string"])

# These reach down to the read, so their relation is rewritten together with its inputs.
OF_THE_FILE = re.compile(rb"(?i)input_file_name|_metadata")

_gaps = threading.local()


class Step:
    """Stands in for a plan's `plan` method."""

    def __init__(self, plan: LogicalPlan, client: SparkConnectClient) -> None:
        self.id = plan._plan_id
        self.inputs: dict[int, Step] = {}
        self.relation = proto.Relation()
        _gaps.inputs = self.inputs
        try:
            self.relation.CopyFrom(plan.plan(client))
        finally:
            _gaps.inputs = None
        self.kind = str(self.relation.WhichOneof("rel_type"))
        # As the notebook gave them, whatever becomes of the relation and its inputs.
        self.written, self.given = proto.Relation(), dict(self.inputs)
        if self.kind in BY_SCHEMA:
            self.written.CopyFrom(self.relation)
        if engine().sail and self.inputs:
            qualifiers.restore(self, list(within(self.relation)))
        if engine().sail and any(map(is_star_of_frame, self.relation.project.expressions)):
            self.expand_stars()
        if self.inputs and OF_THE_FILE.search(self.relation.SerializeToString()):
            self.relation, self.inputs = self(), {}
        written = [output.SerializeToString() for output in outputs(self.relation)]
        relations.rewrite_within(self.relation)
        if engine().sail and self.given:
            steps.correct(self)
        if self.inputs:
            self.keep_titles(written)

    @cached_property
    def aliased(self) -> list[qualifiers.Pair]:
        return qualifiers.aliased(self)

    def type_of(self, column: messages.Attribute) -> DataType | None:
        name, inputs = column.unparsed_identifier, list(self.given.values())
        if column.plan_id in self.given:
            inputs = [self.given[column.plan_id]]
        if found := column_type(StructType([each for step in inputs for each in step.schema]), name.strip("`")):
            return found
        # It is qualified, or a field of a struct, or one of two that have its name.
        for step in inputs:
            asked = proto.Project(input=step(), expressions=[proto.Expression(unresolved_attribute=column)])
            with suppress(PySparkException):
                return schema_of(proto.Relation(project=asked))[0].dataType
        return None

    def keep_titles(self, written: list[bytes]) -> None:
        """A column without an alias is named after its expression as that was written."""
        for output, text in zip(outputs(self.relation), written, strict=True):
            old = proto.Expression.FromString(text)
            if old == output or old.HasField("alias"):
                continue
            source = proto.Relation(project=proto.Project(input=next(iter(self.inputs.values()))(), expressions=[old]))
            # Sail may be unable to analyse what needed correcting, and then has no name for it.
            with suppress(PySparkException):
                output.CopyFrom(
                    proto.Expression(alias=proto.Expression.Alias(expr=output, name=schema_of(source).names))
                )

    def expand_stars(self) -> None:
        """Sail does not know `frame["*"]`."""
        steps, expanded = {step.id: step for step in self.ancestors()}, []
        for output in self.relation.project.expressions:
            if is_star_of_frame(output) and (step := steps.get(output.unresolved_star.plan_id)):
                for name in step.schema.names:
                    column = proto.Expression.UnresolvedAttribute(unparsed_identifier=quoted(name), plan_id=step.id)
                    expanded.append(proto.Expression(unresolved_attribute=column))
            else:
                expanded.append(output)
        self.relation.project.CopyFrom(proto.Project(input=self.relation.project.input, expressions=expanded))

    def __call__(self, _client: object = None) -> proto.Relation:
        if (inputs := getattr(_gaps, "inputs", None)) is not None:
            inputs[self.id] = self
            return proto.Relation(
                common=proto.RelationCommon(plan_id=self.id, source_info=relations.REWRITTEN), unknown=proto.Unknown()
            )
        whole = proto.Relation()
        waiting = [(self, whole)]
        while waiting:
            step, place = waiting.pop()
            place.CopyFrom(step.relation)
            waiting += [(step.inputs[gap.common.plan_id], gap) for gap in (list(gaps(place)) if step.inputs else [])]
        return whole

    def check(self) -> StructType | None:
        return None if self.kind in UNCHECKED else self.schema

    @cached_property
    def schema(self) -> StructType:
        if self.inputs and self.kind in BY_SCHEMA and (outline := self.outline()):
            try:
                return schema_of(outline)
            except PySparkException:
                # An outline lacks what only the whole plan has, such as the aliases of a join's sides.
                pass
        try:
            return schema_of(self())
        except PySparkException as error:
            raise wording.as_spark(
                error, [name for step in self.inputs.values() for name in step.schema.names]
            ) from None

    def outline(self) -> proto.Relation | None:
        outline = proto.Relation()
        outline.CopyFrom(self.relation)
        if (
            outline.aggregate.HasField("pivot")
            or outline.drop.columns
            or any("." in name for name in outline.drop.column_names)
        ):
            return None
        for part in within(outline):
            if isinstance(part, proto.Expression.UnresolvedStar) and part.HasField("plan_id"):
                return None
            if isinstance(part, proto.Expression.UnresolvedAttribute) and part.plan_id not in self.inputs:
                part.ClearField("plan_id")
        for gap in list(gaps(outline)):
            relations.replace(gap, self.inputs[gap.common.plan_id].empty)
        return outline

    @cached_property
    def empty(self) -> proto.Relation:
        empty = proto.Relation(local_relation=proto.LocalRelation(schema=self.schema.json()))
        alias = self.relation.subquery_alias.alias
        return proto.Relation(subquery_alias=proto.SubqueryAlias(input=empty, alias=alias)) if alias else empty

    def become(self, kept: proto.Relation) -> None:
        """Its rows are now these. Columns may still refer to it by an alias, or by the frames that it came from."""
        for step in self.ancestors():
            alias = step.relation.subquery_alias.alias
            if alias:
                kept = proto.Relation(subquery_alias=proto.SubqueryAlias(input=kept, alias=alias))
            else:
                kept = proto.Relation(to_df=proto.ToDF(input=kept, column_names=self.schema.names))
            kept.common.plan_id, kept.common.source_info = step.id, relations.REWRITTEN
        self.relation, self.inputs = kept, {}

    def ancestors(self) -> list["Step"]:
        """It comes last."""
        found, waiting = {}, [self]
        while waiting:
            if (step := waiting.pop()).id not in found:
                found[step.id] = step
                waiting += step.inputs.values()
        return list(found.values())[::-1]


def is_star_of_frame(expression: proto.Expression) -> bool:
    return expression.unresolved_star.HasField("plan_id")


def outputs(relation: proto.Relation) -> list[proto.Expression]:
    grouped = relation.aggregate
    return [*relation.project.expressions, *grouped.grouping_expressions, *grouped.aggregate_expressions]


def within(message: Message) -> Iterator[Message]:
    for part in messages.parts_of(message):
        yield part
        yield from within(part)


def gaps(relation: proto.Relation) -> Iterator[proto.Relation]:
    return (part for part in within(relation) if isinstance(part, proto.Relation) and part.HasField("unknown"))


def schema_of(relation: proto.Relation) -> StructType:
    plan = proto.Plan()
    plan.root.CopyFrom(relation)
    return engine().spark.client.schema(plan)
