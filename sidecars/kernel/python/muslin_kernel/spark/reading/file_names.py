"""`input_file_name()` and `_metadata`, which Sail lacks.

The relation that asks gets a hidden column, which is carried up to it from the read through each relation between.
"""

import itertools
import re
from collections.abc import Iterator
from datetime import UTC, datetime

import pyarrow as pa
from google.protobuf.message import Message
from pyspark.errors import AnalysisException
from pyspark.sql import Column
from pyspark.sql.connect import functions, proto

from muslin_kernel.errors import Unsupported
from muslin_kernel.spark import sql_text
from muslin_kernel.spark.engine import engine, relation_of
from muslin_kernel.spark.reading import delta_files, files, staging
from muslin_kernel.spark.reading.inference import TIMESTAMP
from muslin_kernel.spark.reading.listing import File

FUNCTION, COLUMN = "input_file_name", "_metadata"
# These keep every column of their input.
TRANSPARENT = ["filter", "with_columns", "with_columns_renamed", "drop", "subquery_alias", "hint", "sample", "fill_na"]
# Spark forgets the file's name at a shuffle, but not `_metadata`.
SHUFFLES = ["deduplicate", "aggregate", "sort", "limit", "repartition", "repartition_by_expression"]
_serials = itertools.count()


def leaves(message: Message) -> Iterator[proto.Expression]:
    """The expressions of one relation, at any depth."""
    if isinstance(message, proto.Expression):
        yield message
    for field, value in message.ListFields():
        if (
            field.message_type
            and field.message_type.name != "Relation"
            and not field.message_type.GetOptions().map_entry
        ):
            for inner in value if field.is_repeated else [value]:
                yield from leaves(inner)


def as_sql(expression: proto.Expression) -> str:
    if expression.unresolved_function.function_name.lower() == FUNCTION:
        return f"{FUNCTION}()"
    name = expression.unresolved_attribute.unparsed_identifier
    return name if name.partition(".")[0] == COLUMN else expression.expression_string.expression


def substituted(text: str, name: str, metadata: str) -> str:
    found = sql_text.tokens(text)
    for index, token in reversed(list(enumerate(found))):
        if token.text.lower() == FUNCTION and [each.text for each in found[index + 1 : index + 3]] == ["(", ")"]:
            text = text[: token.start] + name + text[found[index + 2].end :]
        elif token.text == COLUMN and (index == 0 or found[index - 1].key not in (".", "AS")):
            text = text[: token.start] + metadata + text[token.end :]
    return text


def rewrite(relation: proto.Relation) -> None:
    """Its inputs must have been rewritten."""
    kind = relation.WhichOneof("rel_type")
    if kind is None:
        return
    body = getattr(relation, kind)
    asking = [each for each in leaves(body) if re.search(f"(?i){FUNCTION}|{COLUMN}", as_sql(each))]
    if not asking or "input" not in body.DESCRIPTOR.fields_by_name:
        return
    wants_name = any(substituted(as_sql(each), "", COLUMN) != as_sql(each) for each in asking)
    wants_column = any(substituted(as_sql(each), f"{FUNCTION}()", "") != as_sql(each) for each in asking)
    wants_column = wants_column and COLUMN not in engine().frame(body.input).columns
    name = carry(body.input, FUNCTION) if wants_name else None
    metadata = carry(body.input, COLUMN) if wants_column else None
    outputs = [*getattr(body, "expressions", []), *getattr(body, "grouping_expressions", [])]
    for expression in asking:
        text = as_sql(expression)
        keeps_title = text in (f"{FUNCTION}()", COLUMN) and any(expression is output for output in outputs)
        expression.expression_string.expression = substituted(text, name or "''", metadata or COLUMN)
        if keeps_title:
            expression.CopyFrom(aliased(expression, text))
    if hidden := [each for each in (name, metadata) if each]:
        wrap(relation, proto.Relation(drop=proto.Drop(input=relation, column_names=hidden)))


def aliased(expression: proto.Expression, name: str) -> proto.Expression:
    return proto.Expression(alias=proto.Expression.Alias(expr=expression, name=[name]))


def wrap(relation: proto.Relation, outer: proto.Relation) -> None:
    """Columns refer to a relation by its id, which stays on the outside."""
    outer.common.plan_id = relation.common.plan_id
    getattr(outer, str(outer.WhichOneof("rel_type"))).input.common.ClearField("plan_id")
    relation.CopyFrom(outer)


def append(relation: proto.Relation, value: Column, instead_of: str | None = None) -> str:
    hidden, frame = f"__muslin_source_{next(_serials)}", engine().frame(relation)
    added = frame.withColumn(hidden, value)
    wrap(relation, relation_of(added.drop(instead_of) if instead_of else added))
    return hidden


def described(found: list[File], wanted: str) -> Column:
    urls = [file.escaped_url for file in found]
    if wanted == FUNCTION:
        return files.by_file(urls, pa.string())
    times = [datetime.fromtimestamp(file.modified, UTC).isoformat(timespec="milliseconds") for file in found]
    sizes = files.by_file([file.size for file in found], pa.int64())
    return functions.struct(
        files.by_file([url.replace("file:///", "file:/") for url in urls], pa.string()).alias("file_path"),
        files.by_file([url.rpartition("/")[2] for url in urls], pa.string()).alias("file_name"),
        sizes.alias("file_size"),
        functions.lit(0).cast("long").alias("file_block_start"),
        sizes.alias("file_block_length"),
        files.by_file(times, TIMESTAMP).alias("file_modification_time"),
    )


def carry(relation: proto.Relation, wanted: str) -> str | None:
    """Gives the relation one more column, at the end, and returns its name. `None` if its rows come from no file."""
    kind = str(relation.WhichOneof("rel_type"))
    body, source = getattr(relation, kind), relation.read.data_source
    if kind == "read" and source.format == "delta":
        plan_id = relation.common.plan_id
        relation.CopyFrom(relation_of(delta_files.by_file(engine().frame(relation), source)))
        relation.common.plan_id = plan_id
        return carry(relation, wanted)
    if source.paths and source.paths[0] in staging.FILES:
        return append(relation, described(staging.FILES[source.paths[0]], wanted))
    is_shuffle = kind in SHUFFLES and (kind != "repartition" or body.shuffle)
    if kind in ("range", "local_relation") or (is_shuffle and (wanted == FUNCTION or kind == "aggregate")):
        return None
    if kind == "set_op" and body.set_op_type == body.SET_OP_TYPE_UNION and body.is_all:
        return carry_both(body, wanted)
    has_keys = kind == "deduplicate" and not body.all_columns_as_keys
    if kind not in (*TRANSPARENT, *SHUFFLES, "project", "to_df", "replace", "drop_na") or (
        kind == "deduplicate" and not has_keys
    ):
        raise refusal(wanted, "a table, a view or SQL" if kind in ("read", "sql") else f"`{kind}`")
    if not body.HasField("input") or not (hidden := carry(body.input, wanted)):
        return None
    if kind == "to_df":
        body.column_names.append(hidden)
    elif kind == "drop_na" and not body.cols and body.HasField("min_non_nulls"):
        body.min_non_nulls += 1
    elif kind == "replace" and not body.cols:
        body.cols.extend(map(sql_text.quoted, engine().frame(body.input).columns[:-1]))
    elif kind == "project" and not any(map(is_star, body.expressions)):
        body.expressions.add().unresolved_attribute.unparsed_identifier = hidden
    if any(is_star(each) and not any(each is top for top in getattr(body, "expressions", [])) for each in leaves(body)):
        raise refusal(wanted, "a function of `*`")
    return append(relation, functions.col(hidden), hidden) if kind in ("project", "with_columns") else hidden


def is_star(expression: proto.Expression) -> bool:
    is_bare = expression.HasField("unresolved_star") and not expression.unresolved_star.unparsed_target
    return is_bare or expression.expression_string.expression.strip() == "*"


def carry_both(union: proto.SetOperation, wanted: str) -> str | None:
    sides = union.left_input, union.right_input
    carried = [carry(side, wanted) for side in sides]
    if not all(carried) and wanted == COLUMN:
        raise AnalysisException(f"[UNRESOLVED_COLUMN] `{COLUMN}` is missing from one side of the union.")
    left, right = (name or append(side, functions.lit("")) for name, side in zip(carried, sides, strict=True))
    wrap(union.right_input, relation_of(engine().frame(union.right_input).withColumnRenamed(right, left)))
    if union.allow_missing_columns:
        raise refusal(wanted, "a union that allows missing columns")
    return left


def refusal(wanted: str, obstacle: str) -> Unsupported:
    return Unsupported(
        f"`{wanted}` cannot be used after {obstacle} on Sail", "add it as a column right after `spark.read`"
    )
