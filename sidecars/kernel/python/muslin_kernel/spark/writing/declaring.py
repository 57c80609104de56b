"""Reads CREATE TABLE and REPLACE TABLE."""

import re
from dataclasses import dataclass, field

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from muslin_kernel.errors import Unsupported
from muslin_kernel.spark import names, references
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.maintaining import columns, ddl, fields, properties
from muslin_kernel.spark.maintaining import statements as maintaining
from muslin_kernel.spark.maintaining.log import Json, Log
from muslin_kernel.spark.sql_text import Cursor, dotted
from muslin_kernel.spark.writing import creating, schemas
from muslin_kernel.spark.writing.creating import How, Target
from muslin_kernel.spark.writing.defining import DEFAULT, GENERATED, IDENTITY, Definition

QUERY_STARTS = "AS", "SELECT", "WITH", "VALUES", "FROM", "TABLE", "( SELECT", "( WITH"
COLUMN_OPTIONS = ",", "NOT NULL", "COMMENT", "GENERATED"
NESTED_LENGTH = re.compile(r"<.*\b(var)?char\s*\(", re.IGNORECASE | re.DOTALL)


@dataclass
class Declaration:
    definition: Definition = field(default_factory=Definition)
    columns: list[Json] = field(default_factory=list)
    location: str | None = None
    like: list[str] | None = None
    # All but the location and the query, as Apache Spark is to get them.
    clauses: list[str] = field(default_factory=list)


def create(how: How, cursor: Cursor) -> DataFrame | None:
    if how == How.CREATE and cursor.take("IF NOT EXISTS"):
        how = How.IF_MISSING
    table = names.table(cursor.name())
    if cursor.sees("SHALLOW CLONE"):
        return maintaining.clone(table, cursor, how.replaces, how == How.IF_MISSING)
    declared = Declaration()
    while not cursor.is_at_end() and not any(map(cursor.sees, QUERY_STARTS)):
        read_clause(cursor, declared)
    cursor.take("AS")
    query, target = cursor.until(), Target(table, declared.location)
    if how == How.IF_MISSING and table.exists():
        return None
    if engine().sail is None:
        forward(target, how, declared, query)
    elif declared.like:
        creating.create(target, how, *likeness(declared))
    elif not query:
        creating.create(target, how, StructType.fromJson({"fields": declared.columns}), declared.definition)
    elif declared.columns:
        raise ParseException(
            "Operation not allowed: Schema may not be specified in a Create Table As Select statement."
        )
    else:
        creating.create(target, how, engine().sql(references.resolved(query)), declared.definition)
    return None


def forward(target: Target, how: How, declared: Declaration, query: str) -> None:
    if not target.admits(how):
        return
    # Apache Spark takes the columns first, and then the provider.
    leading = [clause for clause in declared.clauses if clause.startswith("(")]
    like = [f"LIKE {names.table(declared.like).existing().sql}"] if declared.like else []
    others = [clause for clause in declared.clauses if clause not in leading]
    selection = [f"AS {references.resolved(query)}"] if query else []
    if declared.columns or query or like or not (target.is_elsewhere and target.table.exists()):
        engine().sql(" ".join([how.value, target.table.sql, *leading, *like, "USING delta", *others, *selection]))
    target.register()


def likeness(declared: Declaration) -> tuple[StructType, Definition]:
    source = names.existing(declared.like or [])
    if not isinstance(source, names.Table):
        schema = engine().sql(references.resolved(f"SELECT * FROM {dotted(declared.like or [])}")).schema
        return schemas.storable(schema), declared.definition
    state = Log(source.url).snapshot()
    kept = {key: value for key, value in state.properties.items() if properties.spelled(key) in properties.FORMS}
    kept |= {key: value for key, value in state.properties.items() if not key.startswith(("delta.", "muslin."))}
    shape = fields.schema_of(state)
    for column in fields.within(shape):
        column["metadata"] = {key: value for key, value in column["metadata"].items() if "columnMapping" not in key}
    given = kept | declared.definition.properties
    return StructType.fromJson(shape), Definition(state.partition_columns, [], given, state.metadata.get("description"))


def read_clause(cursor: Cursor, declared: Declaration) -> None:
    start, definition = cursor.tokens[cursor.position].start, declared.definition
    if cursor.take("USING") or cursor.take("STORED AS"):
        creating.require_delta(".".join(cursor.name()))
    elif cursor.take("LOCATION"):
        declared.location = cursor.string()
    elif cursor.take("LIKE"):
        declared.like = cursor.name()
    elif cursor.take("OPTIONS"):
        given = ddl.read_properties(cursor)
        declared.location = next((given.pop(key) for key in list(given) if key.lower() == "path"), declared.location)
        definition.properties |= given
        declared.clauses += [f"OPTIONS {ddl.properties_text(given)}"] if given else []
    else:
        if cursor.sees("("):
            declared.columns += columns.listed(cursor, read_column)
        elif cursor.take("PARTITIONED BY"):
            definition.partitions = columns.listed(cursor, lambda inner: read_partition(inner, declared))
        elif cursor.take("CLUSTER BY"):
            definition.clustering = ddl.read_names(cursor)
        elif cursor.take("COMMENT"):
            definition.comment = cursor.string()
        elif cursor.take("TBLPROPERTIES"):
            definition.properties |= ddl.read_properties(cursor)
        elif cursor.sees("CLUSTERED BY"):
            raise AnalysisException("[DELTA_OPERATION_NOT_ALLOWED] Bucketing is not supported for Delta tables.")
        elif cursor.sees("DEEP CLONE") or cursor.sees("CLONE"):
            raise ParseException("[PARSE_SYNTAX_ERROR] Delta has only SHALLOW CLONE. Copy a table with AS SELECT.")
        else:
            cursor.fail("a clause of CREATE TABLE")
        declared.clauses.append(cursor.text[start : cursor.tokens[cursor.position - 1].end])


def read_partition(cursor: Cursor, declared: Declaration) -> str:
    """Hive's form declares the column here."""
    start, name = cursor.position, cursor.identifier()
    if cursor.sees("("):
        raise AnalysisException("[DELTA_OPERATION_NOT_ALLOWED] A Delta table cannot be partitioned by expressions.")
    if not (cursor.is_at_end() or cursor.sees(",")):
        cursor.position = start
        declared.columns.append(read_column(cursor))
    return name


def read_column(cursor: Cursor) -> Json:
    if any(map(cursor.sees, ("PRIMARY KEY", "FOREIGN KEY", "CONSTRAINT", "CHECK (", "UNIQUE ("))):
        raise ParseException(
            "[PARSE_SYNTAX_ERROR] CREATE TABLE takes no constraints. Add a CHECK with ALTER TABLE ... ADD CONSTRAINT."
        )
    name, start = cursor.identifier(), cursor.position
    if NESTED_LENGTH.search(ddl.read_type_text(cursor)) and engine().sail:
        raise Unsupported(f"CHAR and VARCHAR within the type of `{name}` are not checked on Sail", "use STRING there")
    cursor.position = start
    column = {"name": name, "nullable": True, **columns.read_type(cursor)}
    while not (cursor.is_at_end() or cursor.sees(",")):
        if cursor.take("NOT NULL"):
            column["nullable"] = False
        elif cursor.take("COMMENT"):
            column["metadata"]["comment"] = cursor.string()
        elif cursor.take("DEFAULT"):
            column["metadata"][DEFAULT] = ddl.checked_default(cursor.until(*COLUMN_OPTIONS), column["type"])
        elif cursor.take("GENERATED BY DEFAULT AS IDENTITY"):
            column["metadata"] |= read_identity(cursor, column, is_optional=True)
        elif cursor.take("GENERATED ALWAYS AS IDENTITY"):
            column["metadata"] |= read_identity(cursor, column, is_optional=False)
        elif cursor.take("GENERATED ALWAYS AS"):
            column["metadata"][GENERATED] = cursor.bracketed()
        else:
            cursor.fail("NOT NULL, COMMENT, DEFAULT, GENERATED or a comma")
    return column


def read_identity(cursor: Cursor, column: Json, is_optional: bool) -> Json:
    inner, numbers = Cursor(cursor.bracketed() if cursor.sees("(") else ""), {"start": 1, "step": 1}
    while not inner.is_at_end():
        key = (
            "start" if inner.take("START WITH") else "step" if inner.take("INCREMENT BY") else inner.fail("START WITH")
        )
        numbers[key] = (-1 if inner.take("-") else 1) * ddl.read_count(inner)
    if column["type"] != "long" or not numbers["step"]:
        raise AnalysisException(
            "[DELTA_IDENTITY_COLUMNS_UNSUPPORTED_DATA_TYPE] An IDENTITY column must be a BIGINT whose step is not 0."
        )
    return {f"{IDENTITY}{key}": value for key, value in {**numbers, "allowExplicitInsert": is_optional}.items()}
