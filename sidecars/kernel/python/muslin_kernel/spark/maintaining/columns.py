"""ALTER TABLE on columns. No data file changes: readers find a column by its name, or by its mapping."""

import json
import re
from collections.abc import Callable
from typing import TypeVar

from pyspark.errors import AnalysisException

from muslin_kernel.errors import Unsupported
from muslin_kernel.spark.maintaining import ddl, features, fields, properties
from muslin_kernel.spark.maintaining.committing import Commit, compact, redefinition
from muslin_kernel.spark.maintaining.log import Json, Snapshot
from muslin_kernel.spark.sql_text import Cursor, tokens

NOT_IN_PARQUET = re.compile(r"[ ,;{}()\n\t=]")
DECLARED_TYPE = "__CHAR_VARCHAR_TYPE_STRING"
REWRITE = "overwrite the table with the option overwriteSchema"

T = TypeVar("T")


def add(state: Snapshot, cursor: Cursor) -> Commit:
    schema, added = fields.schema_of(state), []
    for path in listed(cursor, lambda inner: add_one(schema, inner)):
        added.append({"column": {**fields.find(schema, path), "name": ".".join(path)}})
    return commit(state, schema, "ADD COLUMNS", {"columns": added})


def add_one(schema: Json, cursor: Cursor) -> list[str]:
    path = cursor.name()
    holder = fields.siblings(schema, path)
    require_free(holder, path[-1])
    field = {"name": path[-1], "nullable": True, **read_type(cursor)}
    holder.append(field)
    while not cursor.is_at_end() and not cursor.sees(","):
        if cursor.take("NOT NULL") or cursor.take("DEFAULT") or cursor.take("GENERATED"):
            raise AnalysisException(
                "[DELTA_OPERATION_NOT_ALLOWED] A column that is added to a Delta table cannot be NOT NULL, "
                "be generated, or have a default."
            )
        describe_or_move(holder, field, cursor)
    return path


def replace(state: Snapshot, cursor: Cursor) -> Commit:
    """Columns that stay keep their values, so they must keep their types."""
    old, schema = fields.schema_of(state)["fields"], {"type": "struct", "fields": []}
    listed(cursor, lambda inner: add_one(schema, inner))
    if fields.is_mapped(state.properties):
        raise Unsupported(
            "REPLACE COLUMNS does not work on Sail with column mapping", "add, drop and alter them singly"
        )
    for field in old:
        new = fields.named(fields.siblings(schema, [""]), field["name"])
        if not new or (new["name"], new["type"]) != (field["name"], field["type"]):
            raise AnalysisException(
                f"[DELTA_UNSUPPORTED_ALTER_TABLE_REPLACE_COL_OP] REPLACE COLUMNS cannot drop, rename or change the "
                f"type of the column {field['name']}."
            )
        new["metadata"] |= {key: value for key, value in field["metadata"].items() if key != "comment"}
    return commit(state, schema, "REPLACE COLUMNS", {"columns": schema["fields"]})


def rename(state: Snapshot, cursor: Cursor) -> Commit:
    schema, path = fields.schema_of(state), cursor.name()
    cursor.expect("TO")
    new, field = cursor.identifier(), fields.find(schema, path)
    require_free([other for other in fields.siblings(schema, path) if other is not field], new)
    require_unbound(state, path, "RENAME")
    partitions = [new if is_under([name], path) else name for name in state.partition_columns]
    field["name"], configuration = new, state.properties
    if properties.CLUSTERING in configuration:
        keys = properties.clustering_columns(state)
        renamed = [[*path[:-1], new, *key[len(path) :]] if is_under(key, path) else key for key in keys]
        configuration[properties.CLUSTERING] = compact(renamed)
    parameters = {"oldColumnPath": ".".join(path), "newColumnPath": ".".join([*path[:-1], new])}
    actions = redefinition(state, None, schema, partitionColumns=partitions, configuration=configuration)
    return Commit("RENAME COLUMN", parameters, actions)


def drop(state: Snapshot, cursor: Cursor) -> Commit:
    schema, may_be_missing = fields.schema_of(state), cursor.take("IF EXISTS")
    paths = listed(cursor, Cursor.name)
    for path in paths:
        holder = fields.siblings(schema, path)
        if may_be_missing and not fields.named(holder, path[-1]):
            continue
        holder.remove(fields.find(schema, path))
        require_unbound(state, path, "DROP")
        keys = [*([name] for name in state.partition_columns), *properties.clustering_columns(state)]
        if any(is_under(key, path) for key in keys):
            raise AnalysisException(
                f"[DELTA_UNSUPPORTED_DROP_PARTITION_COLUMN] The table is partitioned or clustered by {path[-1]}."
            )
        if all(field["name"] in state.partition_columns for field in holder):
            raise AnalysisException("[DELTA_EMPTY_DATA] The last column of a table or a struct cannot be dropped.")
    return commit(state, schema, "DROP COLUMNS", {"columns": [".".join(path) for path in paths]})


def change(state: Snapshot, cursor: Cursor) -> Commit:
    schema = fields.schema_of(state)
    changed = listed(cursor, lambda inner: change_one(state, schema, inner))
    return commit(state, schema, "CHANGE COLUMN", {"column": changed[0]})


def change_one(state: Snapshot, schema: Json, cursor: Cursor) -> Json:
    path = cursor.name()
    holder, field = fields.siblings(schema, path), fields.find(schema, path)
    if cursor.take("SET NOT NULL"):
        if field["nullable"]:
            raise AnalysisException(f"Cannot change nullable column to non-nullable: {'.'.join(path)}.")
    elif cursor.take("DROP NOT NULL"):
        field["nullable"] = True
    elif cursor.take("SET DEFAULT"):
        if "allowColumnDefaults" not in features.of(state.protocol):
            raise AnalysisException(
                "[WRONG_COLUMN_DEFAULTS_FOR_DELTA_FEATURE_NOT_ENABLED] Set the table property "
                "'delta.feature.allowColumnDefaults' to 'supported' first."
            )
        field["metadata"]["CURRENT_DEFAULT"] = ddl.checked_default(cursor.until(","), field["type"])
    elif cursor.take("DROP DEFAULT"):
        field["metadata"].pop("CURRENT_DEFAULT", None)
    elif cursor.sees("SYNC IDENTITY"):
        raise Unsupported("SYNC IDENTITY does not work on Sail", "run the notebook on Apache Spark")
    elif any(map(cursor.sees, ("COMMENT", "FIRST", "AFTER"))):
        describe_or_move(holder, field, cursor)
    else:
        # Hive's form repeats the name.
        if not cursor.take("TYPE") and cursor.identifier().lower() != path[-1].lower():
            raise AnalysisException("Renaming a column is not supported in CHANGE COLUMN. Use RENAME COLUMN instead.")
        retype(state, field, read_type(cursor))
        while not cursor.is_at_end() and not cursor.sees(","):
            describe_or_move(holder, field, cursor)
    return field


def retype(state: Snapshot, field: Json, new: Json) -> None:
    if new["type"] == field["type"] and longest_text(new) >= longest_text(field):
        field["metadata"] = {k: v for k, v in field["metadata"].items() if k != DECLARED_TYPE} | new["metadata"]
    elif state.has("delta.enableTypeWidening"):
        raise Unsupported("a column's type cannot be widened in place on Sail", REWRITE)
    else:
        raise AnalysisException(
            f"[DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP] ALTER TABLE CHANGE COLUMN is not supported for changing "
            f"column {field['name']} from {field['type']} to {new['type']}."
        )


def longest_text(field: Json) -> float:
    length = re.fullmatch(r"\w+\((\d+)\)", field["metadata"].get(DECLARED_TYPE, ""))
    return int(length[1]) if length else float("inf")


def describe_or_move(holder: list[Json], field: Json, cursor: Cursor) -> None:
    if cursor.take("COMMENT"):
        field["metadata"]["comment"] = cursor.string()
        return
    holder.remove(field)
    if cursor.take("FIRST"):
        holder.insert(0, field)
    else:
        cursor.expect("AFTER")
        holder.insert(holder.index(fields.find({"type": "struct", "fields": holder}, [cursor.identifier()])) + 1, field)


def read_type(cursor: Cursor) -> Json:
    """A field's `type` and `metadata`. Delta stores CHAR and VARCHAR as strings."""
    text = ddl.read_type_text(cursor)
    if re.fullmatch(r"(var)?char\(\d+\)", declared := "".join(text.lower().split())):
        return {"type": "string", "metadata": {DECLARED_TYPE: declared}}
    return {"type": json.loads(re.sub(r'"(var)?char\(\d+\)"', '"string"', ddl.parse_type(text).json())), "metadata": {}}


def listed(cursor: Cursor, read: Callable[[Cursor], T]) -> list[T]:
    inner = Cursor(cursor.bracketed()) if cursor.sees("(") else cursor
    found = [read(inner)]
    while inner.take(","):
        found.append(read(inner))
    inner.end()
    return found


def is_under(inner: list[str], outer: list[str]) -> bool:
    return [name.lower() for name in inner[: len(outer)]] == [name.lower() for name in outer]


def require_free(holder: list[Json], name: str) -> None:
    if fields.named(holder, name):
        raise AnalysisException(f"[FIELD_ALREADY_EXISTS] The column `{name}` already exists.")


def require_unbound(state: Snapshot, path: list[str], verb: str) -> None:
    """Neither files nor expressions may know the column by its name."""
    if not fields.is_mapped(state.properties):
        code = "DELTA_UNSUPPORTED_RENAME_COLUMN" if verb == "RENAME" else "DELTA_UNSUPPORTED_DROP_COLUMN"
        raise AnalysisException(
            f"[{code}] {verb} COLUMN is not supported for your Delta table. Enable column mapping first: "
            f"ALTER TABLE table_name SET TBLPROPERTIES ('{fields.MAPPING_MODE}' = 'name')"
        )
    expressions = [text for key, text in state.properties.items() if key.startswith(properties.CONSTRAINT)]
    expressions += [field.metadata.get("delta.generationExpression", "") for field in state.schema]
    for text in expressions:
        if any(token.text.strip("`").lower() == path[-1].lower() for token in tokens(text)):
            raise AnalysisException(
                f"[DELTA_CONSTRAINT_DEPENDENT_COLUMN_CHANGE] The column {path[-1]} is used by the expression: {text}"
            )


def commit(state: Snapshot, schema: Json, operation: str, parameters: Json) -> Commit:
    configuration = state.properties
    if fields.is_mapped(configuration):
        configuration = fields.number(schema, configuration, keeps_names=False)
    elif bad := [field["name"] for field in fields.within(schema) if NOT_IN_PARQUET.search(field["name"])]:
        raise AnalysisException(
            f"[DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES] Found invalid character(s) among ' ,;{{}}()\\n\\t=' in the "
            f"column names {bad}. Enable column mapping to use them."
        )
    if state.has("delta.enableChangeDataFeed"):
        properties.refuse_reserved_columns(schema)
    needs = features.of_types(compact(schema))
    return Commit(operation, parameters, redefinition(state, needs, schema, configuration=configuration))
