"""What a materialized lake view is declared to be."""

import json
from dataclasses import asdict, dataclass, field

from pyspark.errors import AnalysisException

from muslin_kernel.spark import names
from muslin_kernel.spark.guard import PROPERTY
from muslin_kernel.spark.maintaining import ddl
from muslin_kernel.spark.maintaining.log import Log
from muslin_kernel.spark.sql_text import Cursor, literal, quoted


@dataclass
class Definition:
    query: str = ""
    # Each has a `name`, a `condition`, and an `action`, which is DROP or FAIL.
    constraints: list[dict[str, str]] = field(default_factory=list)
    partition_columns: list[str] = field(default_factory=list)
    comment: str | None = None
    properties: dict[str, str] = field(default_factory=dict)
    # The database in which the query's names are read, as seen from the view's own.
    database: list[str] = field(default_factory=list)
    # The id and version of each table when it was last read. None if it reads something that has no versions.
    versions: dict[str, int] | None = None

    def clauses(self, properties: dict[str, str]) -> list[str]:
        """Those that it shares with CREATE TABLE."""
        partitions = [f"PARTITIONED BY {ddl.names_text(self.partition_columns)}"] if self.partition_columns else []
        comment = [f"COMMENT {literal(self.comment)}"] if self.comment else []
        return [*partitions, *comment, *([f"TBLPROPERTIES {ddl.properties_text(properties)}"] if properties else [])]

    def table_clauses(self) -> str:
        return " ".join(self.clauses({**self.properties, PROPERTY: json.dumps(asdict(self))}))

    def statement(self, name: str) -> str:
        checks = [
            f"  CONSTRAINT {quoted(check['name'])} CHECK ({check['condition']}) ON MISMATCH {check['action']}"
            for check in self.constraints
        ]
        listed = ["(\n" + ",\n".join(checks) + "\n)"] if checks else []
        lines = [f"CREATE MATERIALIZED LAKE VIEW {name}", *listed, *self.clauses(self.properties), f"AS {self.query}"]
        return "\n".join(lines)


def stored(table: names.Table) -> Definition | None:
    text = Log(table.url).snapshot().properties.get(PROPERTY)
    return Definition(**json.loads(text)) if text else None


def required(table: names.Table) -> Definition:
    if found := stored(table.existing()):
        return found
    raise AnalysisException(f"{table.shown} is a table, and not a materialized lake view.")


def read(cursor: Cursor) -> Definition:
    """From past the view's name."""
    found = Definition()
    if cursor.take("("):
        found.constraints.append(read_constraint(cursor))
        while cursor.take(","):
            found.constraints.append(read_constraint(cursor))
        cursor.expect(")")
    while not cursor.take("AS"):
        if cursor.take("PARTITIONED BY"):
            found.partition_columns = [".".join(parts) for parts in ddl.read_names(cursor)]
        elif cursor.take("COMMENT"):
            found.comment = cursor.string()
        elif cursor.take("TBLPROPERTIES"):
            found.properties = ddl.read_properties(cursor)
        else:
            cursor.fail("PARTITIONED BY, COMMENT, TBLPROPERTIES or AS")
    found.query = cursor.until() or cursor.fail("a query")
    if len({check["name"].lower() for check in found.constraints}) < len(found.constraints):
        raise AnalysisException("Each constraint of a materialized lake view needs a name of its own.")
    return found


def read_constraint(cursor: Cursor) -> dict[str, str]:
    cursor.expect("CONSTRAINT")
    name = cursor.identifier()
    cursor.expect("CHECK")
    condition, drops = cursor.bracketed(), cursor.take("ON MISMATCH DROP")
    if not drops:
        cursor.take("ON MISMATCH FAIL")
    return {"name": name, "condition": condition, "action": "DROP" if drops else "FAIL"}
