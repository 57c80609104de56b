"""A column's expression as SQL, for the statements that the DataFrame API has no message for."""

import uuid
from collections.abc import Callable
from datetime import date, timedelta
from decimal import Decimal

from pyspark.sql.connect import proto
from pyspark.sql.connect.types import proto_schema_to_pyspark_data_type

from muslin_kernel.errors import Unsupported
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.maintaining.ddl import type_text
from muslin_kernel.spark.sql_text import literal, quoted

OPERATORS = {"+", "-", "*", "/", "%", "=", "==", "<=>", "<", "<=", ">", ">=", "&", "|", "^", "and", "or"}
PATTERNS = {"like", "ilike", "rlike"}
NUMBERS = {"byte": "TINYINT", "short": "SMALLINT", "long": "BIGINT", "float": "FLOAT", "double": "DOUBLE"}

# Gives the alias of the frame with this plan id.
Qualifier = Callable[[int], str]


def text_of(expression: proto.Expression, qualifier: Qualifier) -> str:
    def inner(part: proto.Expression) -> str:
        return text_of(part, qualifier)

    kind = str(expression.WhichOneof("expr_type"))
    node = getattr(expression, kind)
    match kind:
        case "literal":
            return literal_text(node)
        case "expression_string":
            # It may end in a comment.
            return f"({node.expression}\n)" if "--" in node.expression else f"({node.expression})"
        case "unresolved_attribute":
            name = attribute_text(node.unparsed_identifier)
            return f"{quoted(qualifier(node.plan_id))}.{name}" if node.HasField("plan_id") else name
        case "unresolved_star":
            return str(node.unparsed_target or "*")
        case "alias":
            return inner(node.expr)
        case "cast":
            function = "TRY_CAST" if node.eval_mode == proto.Expression.Cast.EVAL_MODE_TRY else "CAST"
            target = node.type_str or type_text(proto_schema_to_pyspark_data_type(node.type))
            return f"{function}({inner(node.expr)} AS {target})"
        case "unresolved_extract_value":
            return f"{inner(node.child)}[{inner(node.extraction)}]"
        case "unresolved_named_lambda_variable":
            return ".".join(map(quoted, node.name_parts))
        case "lambda_function":
            return f"({', '.join(quoted(name.name_parts[0]) for name in node.arguments)}) -> {inner(node.function)}"
        case "unresolved_function" if node.function_name == "struct":
            pairs = (f"{literal(field_name(part, n))}, {inner(part)}" for n, part in enumerate(node.arguments, 1))
            return f"named_struct({', '.join(pairs)})"
        case "unresolved_function" | "call_function":
            return call_text(node.function_name, [inner(argument) for argument in node.arguments])
        case "common_inline_user_defined_function":
            return f"{registered(node)}({', '.join(map(inner, node.arguments))})"
    raise Unsupported(f"a column of the kind `{kind}` cannot be used here", "give the expression as SQL text")


def attribute_text(identifier: str) -> str:
    """`col` takes spaces and keywords without backticks."""
    return identifier if "`" in identifier else ".".join(map(quoted, identifier.split(".")))


def field_name(part: proto.Expression, position: int) -> str:
    column = part.unresolved_attribute.unparsed_identifier.rpartition(".")[2].strip("`")
    return part.alias.name[0] if part.HasField("alias") else column or f"col{position}"


def call_text(function: str, arguments: list[str]) -> str:
    name = function.lower()
    if name in OPERATORS | PATTERNS and len(arguments) == 2:
        return f"({arguments[0]} {'=' if name == '==' else name.upper()} {arguments[1]})"
    match name, arguments:
        case "not" | "!", [value]:
            return f"(NOT {value})"
        case "~", [value]:
            return f"(~{value})"
        case "in", [value, *choices]:
            return f"({value} IN ({', '.join(choices)}))" if choices else "FALSE"
        case "when", _:
            branches = [
                f"WHEN {test} THEN {value}" for test, value in zip(arguments[::2], arguments[1::2], strict=False)
            ]
            return f"(CASE {' '.join(branches)}{f' ELSE {arguments[-1]}' if len(arguments) % 2 else ''} END)"
    return f"{name}({', '.join(arguments)})"


def literal_text(value: proto.Expression.Literal) -> str:
    kind = str(value.WhichOneof("literal_type"))
    held = getattr(value, kind)
    if kind in NUMBERS:
        return f"CAST('{str(held).replace('inf', 'Infinity').replace('nan', 'NaN')}' AS {NUMBERS[kind]})"
    match kind:
        case "null":
            return "NULL"
        case "boolean" | "integer":
            return f"({held})"
        case "string":
            return literal(held)
        case "binary":
            return f"X'{held.hex()}'"
        case "decimal":
            whole, _, fraction = f"{Decimal(held.value):f}".lstrip("-").partition(".")
            return f"CAST('{Decimal(held.value):f}' AS DECIMAL({len(whole + fraction)}, {len(fraction)}))"
        case "date":
            return f"DATE '{date(1970, 1, 1) + timedelta(held)}'"
        case "timestamp":
            return f"timestamp_micros({held})"
        case "day_time_interval":
            return f"INTERVAL {held} MICROSECONDS"
        case "array":
            return f"array({', '.join(map(literal_text, held.elements))})"
    raise Unsupported(f"a literal of the kind `{kind}` cannot be used here", "give the expression as SQL text")


def registered(function: proto.CommonInlineUserDefinedFunction) -> str:
    command = proto.Command(register_function=function)
    command.register_function.function_name = f"muslin_udf_{uuid.uuid4().hex}"
    del command.register_function.arguments[:]
    engine().spark.client.execute_command(command)
    return command.register_function.function_name
