"""A statement's output, in Livy's shapes."""

import json
import math
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from pyspark.sql import types

from muslin_kernel import output
from muslin_kernel.errors import KernelError
from muslin_kernel.notebooks import tracebacks
from muslin_kernel.spark import sql_text
from muslin_kernel.spark.session import spark

ROWS_SETTING, MOST_ROWS = "livy.rsc.sql.num-rows", 1000
LARGEST = 4 << 20


class Printed:
    """What would pass the limit is dropped in whole lines, since a cut could halve a secret."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.size = 0

    def print(self, lines: str) -> None:
        had_room, self.size = self.size <= LARGEST, self.size + len(json.dumps(lines))
        if had_room:
            self.parts.append(lines if self.size <= LARGEST else "(the rest is dropped)\n")

    def display(self, bundle: output.Bundle) -> None:
        self.print(output.text_of(bundle) + "\n")

    def text(self) -> str:
        return "".join(self.parts)


def of_sql(code: str, most_rows: int) -> dict[str, Any]:
    """That of the last statement."""
    schema, rows = types.StructType(), []
    for statement in sql_text.statements(code):
        frame = spark().sql(statement)
        schema = frame.schema
        rows = frame.limit(most_rows + 1).collect() if schema.fields else []
    data = [as_json(row, schema)["values"] for row in rows[:most_rows]]
    if len(json.dumps(data)) > 2 * LARGEST:
        raise KernelError(f"the result is larger than {2 * LARGEST >> 20} MB", "select fewer rows or columns")
    return {"application/json": {"schema": schema.jsonValue(), "data": data, "truncated": len(rows) > most_rows}}


def as_json(value: Any, kind: types.DataType) -> Any:
    match value, kind:
        case None, _:
            return None
        case _, types.StructType():
            values = [as_json(each, field.dataType) for each, field in zip(value, kind.fields, strict=True)]
            return {"schema": kind.jsonValue()["fields"], "values": values}
        case _, types.ArrayType():
            return [as_json(each, kind.elementType) for each in value]
        case _, types.MapType():
            return {str(as_json(key, kind.keyType)): as_json(each, kind.valueType) for key, each in value.items()}
        case datetime(), types.TimestampType():
            # The worker's own zone is UTC.
            return f"{value.isoformat()}Z"
        case date(), _:
            return value.isoformat()
        case bytes() | bytearray(), _:
            return memoryview(value).cast("b").tolist()
        case Decimal(), types.DecimalType(scale=0) if abs(value) < 2**63:
            return int(value)
        case Decimal(), _:
            # As text, where a reader of JSON would lose digits.
            return float(value) if Decimal(repr(float(value))) == value else f"{value:f}"
        case float(), _ if not math.isfinite(value):
            return json.dumps(value)
        case bool() | int() | float(), _:
            return value
    return str(value)


def of_error(error: BaseException) -> dict[str, Any]:
    failure, name = tracebacks.failure(error), type(error).__name__
    value = str(error).encode(errors="backslashreplace").decode()
    return {"status": "error", "ename": name, "evalue": value, "traceback": failure.message.splitlines(keepends=True)}
