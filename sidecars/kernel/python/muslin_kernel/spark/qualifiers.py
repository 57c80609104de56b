"""Lets `alias.column` be used after `select`, `withColumn` and `drop`, where Sail forgets aliases."""

from typing import TYPE_CHECKING

from pyspark.sql.connect import proto

from muslin_kernel.spark.sql_text import quoted, tokens

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from muslin_kernel.spark.analysis import Step

FORGETTING = {"drop", "project", "with_columns"}
PASSING = {"filter", "hint", "limit", "repartition", "sort"}
USING = {"aggregate", "filter", "sort", *FORGETTING}

# An alias and a column's name, in lower case.
Pair = tuple[str, str]


def pair_of(identifier: str) -> Pair:
    alias, _, name = identifier.replace("`", "").lower().rpartition(".")
    return alias, name


def input_of(step: "Step", side: str = "input") -> "Step | None":
    return step.given.get(getattr(getattr(step.written, step.kind), side).common.plan_id)


def has_forgotten(step: "Step") -> bool:
    while step.kind in PASSING and (inner := input_of(step)):
        step = inner
    return step.kind in FORGETTING


def aliased(step: "Step") -> list[Pair]:
    """The columns that Spark still knows by an alias. Only of two with one name does the order count."""
    node, inner = getattr(step.written, step.kind), step.kind in PASSING | FORGETTING and input_of(step)
    if step.kind == "subquery_alias":
        return [(node.alias.lower(), name.lower()) for name in step.schema.names]
    if step.kind == "join":
        sides = [input_of(step, side) for side in ("left", "right")]
        return [pair for side in sides if side for pair in side.aliased]
    if not inner:
        return []
    if step.kind == "with_columns":
        replaced = {alias.name[0].lower() for alias in node.aliases}
        return [pair for pair in inner.aliased if pair[1] not in replaced]
    if step.kind == "drop":
        dropped = {pair_of(column.unresolved_attribute.unparsed_identifier) for column in node.columns}
        dropped |= {("", name.lower()) for name in node.column_names}
        return [pair for pair in inner.aliased if not {pair, ("", pair[1])} & dropped]
    if step.kind == "project":
        return [pair for output in node.expressions for pair in selected(output, inner.aliased)]
    return inner.aliased


def selected(output: proto.Expression, known: list[Pair]) -> list[Pair]:
    if output.HasField("unresolved_star"):
        alias = pair_of(output.unresolved_star.unparsed_target)[0]
        return [pair for pair in known if alias in ("", pair[0])]
    alias, name = pair_of(output.unresolved_attribute.unparsed_identifier)
    found = [pair for pair in known if pair[1] == name and alias in ("", pair[0])]
    return found if len(found) == 1 else []


def restore(step: "Step", parts: "list[Message]") -> None:
    """`parts` are all the messages within the step's relation."""
    node = getattr(step.relation, step.kind)
    if step.kind == "join":
        for side in ("left", "right"):
            inner = input_of(step, side)
            if inner and has_forgotten(inner) and len(aliases := {alias for alias, _ in inner.aliased}) == 1:
                gap = getattr(node, side)
                gap.CopyFrom(proto.Relation(subquery_alias=proto.SubqueryAlias(input=gap, alias=aliases.pop())))
    elif step.kind in USING and (inner := input_of(step)) and has_forgotten(inner) and inner.aliased:
        names, kept = list(inner.schema.names), {}

        def stand_in(pair: Pair) -> str | None:
            places = [n for n, name in enumerate(inner.schema.names) if name.lower() == pair[1]]
            rivals = [other for other in inner.aliased if other[1] == pair[1]]
            if pair not in rivals or len(rivals) != len(places):
                return None
            place = places[rivals.index(pair)]
            if len(places) > 1:
                names[place] = f"muslin_twin_{place}"
                kept[names[place]] = inner.schema.names[place]
            return quoted(names[place])

        for part in parts:
            if isinstance(part, proto.Expression.UnresolvedAttribute):
                part.unparsed_identifier = stand_in(pair_of(part.unparsed_identifier)) or part.unparsed_identifier
            elif isinstance(part, proto.Expression.ExpressionString):
                found = tokens(text := part.expression)
                for first, dot, last in reversed(list(zip(found, found[1:], found[2:], strict=False))):
                    if dot.text == "." and (name := stand_in(pair_of(f"{first.text}.{last.text}"))):
                        text = text[: first.start] + name + text[last.end :]
                part.expression = text
        if kept:
            node.input.CopyFrom(proto.Relation(to_df=proto.ToDF(input=node.input, column_names=names)))
            renames = [proto.WithColumnsRenamed.Rename(col_name=twin, new_col_name=name) for twin, name in kept.items()]
            step.relation.ClearField("common")
            renamed = proto.WithColumnsRenamed(input=step.relation, renames=renames)
            step.relation = proto.Relation(common=proto.RelationCommon(plan_id=step.id), with_columns_renamed=renamed)
