"""Corrects the expressions of the DataFrame API, in their messages."""

from collections.abc import Callable, Iterator

from google.protobuf.message import Message
from pyspark.sql.connect import proto
from pyspark.sql.connect.types import proto_schema_to_pyspark_data_type
from pyspark.sql.types import DataType, StructType

from muslin_kernel.errors import Unsupported
from muslin_kernel.spark.correcting import queries, rules
from muslin_kernel.spark.correcting.names import as_spelled
from muslin_kernel.spark.correcting.terms import CONSTANT, OTHER, Term, call, cast, of_text
from muslin_kernel.spark.expression_text import literal_text
from muslin_kernel.spark.sql_text import dotted

Attribute = proto.Expression.UnresolvedAttribute
Columns = Callable[[Attribute], DataType | None]
TRY = proto.Expression.Cast.EVAL_MODE_TRY


def parts_of(message: Message) -> Iterator[Message]:
    for field, value in message.ListFields():
        if field.message_type and not field.message_type.GetOptions().map_entry:
            yield from value if field.is_repeated else [value]


def correct_within(message: Message, columns: Columns) -> None:
    """Stops at what has columns of its own."""
    for part in parts_of(message):
        if isinstance(part, proto.Expression):
            corrected(part, columns)
        elif not isinstance(part, proto.Relation | proto.Expression.Literal | proto.DataType):
            correct_within(part, columns)


def corrected(expression: proto.Expression, columns: Columns, has_clause: bool = False) -> Term:
    term = read(expression, columns)
    term.message, term.has_clause = expression, has_clause
    if (new := rules.corrected(term)) is not term:
        expression.CopyFrom(message_of(new))
        new.message = expression
    return new


def read(expression: proto.Expression, columns: Columns) -> Term:
    kind = str(expression.WhichOneof("expr_type"))
    node = getattr(expression, kind, None)
    if node is None:
        return Term(OTHER, [], [""])
    match kind:
        case "unresolved_function":
            term = call(node.function_name.lower(), *(corrected(part, columns) for part in node.arguments))
            term.is_distinct = node.is_distinct
            return term
        case "cast":
            target = node.type_str or proto_schema_to_pyspark_data_type(node.type)
            return cast(corrected(node.expr, columns), target, "try_cast" if node.eval_mode == TRY else "cast")
        case "literal":
            return constant_of(node)
        case "unresolved_attribute":
            name = Attribute.FromString(node.SerializeToString())
            return Term(OTHER, [], [""], typing=lambda: columns(name))
        case "expression_string":
            return read_text(node, columns)
        case "alias" | "window":
            inner = corrected(node.expr if kind == "alias" else node.window_function, columns, kind == "window")
            for part in [] if kind == "alias" else [*node.partition_spec, *(order.child for order in node.order_spec)]:
                corrected(part, columns)
            return Term(OTHER, [], [""], typing=lambda: inner.type)
        case "update_fields":
            if isinstance(struct := corrected(node.struct_expression, columns).type, StructType):
                node.field_name = as_spelled(node.field_name, struct.names)
            if node.HasField("value_expression"):
                corrected(node.value_expression, columns)
            return Term(OTHER, [], [""])
        case "unresolved_extract_value":
            holder = Term("[]", [corrected(node.child, columns), corrected(node.extraction, columns)], ["", "[", "]"])
            return Term(OTHER, [], [""], typing=lambda: holder.type)
    correct_within(node, columns)
    if kind == "common_inline_user_defined_function" and node.HasField("python_udf"):
        result = proto_schema_to_pyspark_data_type(node.python_udf.output_type)
        return Term(OTHER, [], [""], typing=lambda: result)
    return Term(CONSTANT, [], ["*"]) if kind == "unresolved_star" else Term(OTHER, [], [""])


def constant_of(value: proto.Expression.Literal) -> Term:
    kind = str(value.WhichOneof("literal_type"))
    try:
        return Term(
            CONSTANT, [], [literal_text(value)], getattr(value, kind) if kind in ("string", "integer", "long") else None
        )
    except Unsupported:
        return Term(OTHER, [], [""])


def read_text(node: proto.Expression.ExpressionString, columns: Columns) -> Term:
    editor = queries.Editor(node.expression)
    block = queries.Block([], lambda parts: columns(Attribute(unparsed_identifier=dotted(parts))))
    parsed = editor.expression(block)
    node.expression = editor.edited(0, len(editor.text))
    return Term(OTHER, [], [""], typing=lambda: parsed.term.type if parsed else None)


def message_of(term: Term) -> proto.Expression:
    if term.message is not None:
        return term.message
    given = [message_of(part) for part in term.given]
    if term.name == CONSTANT:
        return of_text(term.text)
    if term.name in ("cast", "try_cast"):
        mode = TRY if term.name == "try_cast" else proto.Expression.Cast.EVAL_MODE_UNSPECIFIED
        return proto.Expression(cast=proto.Expression.Cast(expr=given[0], type_str=str(term.value), eval_mode=mode))
    function = proto.Expression.UnresolvedFunction(
        function_name=term.name, arguments=given, is_distinct=term.is_distinct
    )
    return proto.Expression(unresolved_function=function)
