"""Types, columns and properties, to and from the SQL that declares them."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

from pyspark.sql.types import ArrayType, DataType, MapType, StructField, StructType

from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.sql_text import Cursor, literal, quoted


def type_text(data_type: DataType) -> str:
    if isinstance(data_type, StructType):
        return f"STRUCT<{', '.join(column_text(field, ': ') for field in data_type)}>"
    if isinstance(data_type, ArrayType):
        return f"ARRAY<{type_text(data_type.elementType)}>"
    if isinstance(data_type, MapType):
        return f"MAP<{type_text(data_type.keyType)}, {type_text(data_type.valueType)}>"
    return data_type.simpleString().upper()


def column_text(field: StructField, separator: str = " ") -> str:
    declared = field.metadata.get("__CHAR_VARCHAR_TYPE_STRING", "").upper() or type_text(field.dataType)
    generated, comment = field.metadata.get("delta.generationExpression"), field.metadata.get("comment")
    return "".join(
        [
            f"{quoted(field.name)}{separator}{declared}",
            "" if field.nullable else " NOT NULL",
            f" GENERATED ALWAYS AS ({generated})" if generated else "",
            f" COMMENT {literal(comment)}" if comment else "",
        ]
    )


def names_text(names: Iterable[str]) -> str:
    return f"({', '.join(map(quoted, names))})"


def properties_text(properties: Mapping[str, str]) -> str:
    return f"({', '.join(f'{literal(key)} = {literal(value)}' for key, value in properties.items())})"


def read_properties(cursor: Cursor) -> dict[str, str]:
    """`(key = value, ...)`. A key without a value has an empty one."""
    inner, properties = Cursor(cursor.bracketed()), {}
    while True:
        key = inner.string() if sees_string(inner) else ".".join(inner.name())
        inner.take("=")
        properties[key] = inner.string() if sees_string(inner) else inner.until(",").lower()
        if not inner.take(","):
            inner.end()
            return properties


def read_names(cursor: Cursor) -> list[list[str]]:
    """`(a, b.c)`, or the same without brackets."""
    is_bracketed, found = cursor.take("("), [cursor.name()]
    while cursor.take(","):
        found.append(cursor.name())
    if is_bracketed:
        cursor.expect(")")
    return found


def read_type_text(cursor: Cursor) -> str:
    start, depth = cursor.next("word").start, 0
    while depth or cursor.sees("(") or cursor.sees("<"):
        key = cursor.next().key
        depth += (key in ("(", "<")) - (key in (")", ">"))
    return cursor.text[start : cursor.tokens[cursor.position - 1].end]


def parse_type(text: str) -> DataType:
    return parse_columns(f"c {text}")[0].dataType


def parse_columns(text: str) -> StructType:
    return cast(StructType, engine().spark._parse_ddl(text))


def checked_default(expression: str, data_type: Any) -> str:
    """`data_type` is as the log has it."""
    field = StructField.fromJson({"name": "", "type": data_type, "nullable": True, "metadata": {}})
    engine().sql(f"SELECT CAST(({expression}) AS {type_text(field.dataType)})").collect()
    return expression


def sees_string(cursor: Cursor) -> bool:
    return not cursor.is_at_end() and cursor.tokens[cursor.position].kind == "string"


def read_count(cursor: Cursor) -> int:
    if cursor.is_at_end() or not cursor.tokens[cursor.position].text.isdecimal():
        cursor.fail("a whole number")
    return int(cursor.next().text)
