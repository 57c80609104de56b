"""UNION, INTERSECT and EXCEPT. Sail converts the rows, and yet reports the first side's types, which a write trusts."""

from functools import reduce

from pyspark.sql.connect import proto
from pyspark.sql.types import DataType, StructType

from muslin_kernel.spark.correcting.conversions import converted, wider
from muslin_kernel.spark.correcting.terms import OTHER, Term, column_type, null_of, of_text
from muslin_kernel.spark.sql_text import quoted

Types = list[DataType | None]


def meeting(sides: list[Types]) -> Types:
    """The type of each column. None leaves one as it is."""
    return [reduce(wider, column) for column in zip(*sides, strict=False)]


def conversions(schema: StructType, targets: Types) -> list[Term] | None:
    """Of the side's columns, renamed by their positions. None if all have their types."""
    columns = [
        Term(OTHER, [], [f"muslin_{number}"], typing=lambda kind=column.dataType: kind)  # type: ignore[misc]
        for number, column in enumerate(schema)
    ]
    if len(targets) != len(columns):
        return None
    new = [converted(column, target) if target else column for column, target in zip(columns, targets, strict=True)]
    return None if new == columns else new


def converted_query(query: str, schema: StructType, targets: Types) -> str:
    if (new := conversions(schema, targets)) is None:
        return query
    outputs = ", ".join(f"{term.text} AS {quoted(name)}" for term, name in zip(new, schema.names, strict=True))
    return f"SELECT {outputs} FROM ({query}\n) AS side ({', '.join(f'muslin_{n}' for n in range(len(new)))})"


def correct(operation: proto.SetOperation, left: StructType, right: StructType) -> None:
    if operation.by_name:
        known = {column.name.lower() for column in left}
        added = [column for column in right if column.name.lower() not in known] * operation.allow_missing_columns
        left_types = [wider(column.dataType, column_type(right, column.name)) for column in left]
        right_types = [wider(column.dataType, column_type(left, column.name)) for column in right]
    else:
        added, left_types = [], meeting([[column.dataType for column in side] for side in (left, right)])
        right_types = left_types
    convert(operation.left_input, left, left_types)
    convert(operation.right_input, right, right_types)
    if added:
        nulls = [proto.Expression.Alias(expr=of_text(null_of(each.dataType)), name=[each.name]) for each in added]
        widened = proto.WithColumns(input=operation.left_input, aliases=nulls)
        operation.left_input.CopyFrom(proto.Relation(with_columns=widened))


def convert(side: proto.Relation, schema: StructType, targets: Types) -> None:
    if (new := conversions(schema, targets)) is None:
        return
    renamed = proto.Relation(to_df=proto.ToDF(input=side, column_names=[f"muslin_{n}" for n in range(len(new))]))
    outputs = [
        proto.Expression(alias=proto.Expression.Alias(expr=of_text(term.text), name=[name]))
        for term, name in zip(new, schema.names, strict=True)
    ]
    side.CopyFrom(proto.Relation(project=proto.Project(input=renamed, expressions=outputs)))
