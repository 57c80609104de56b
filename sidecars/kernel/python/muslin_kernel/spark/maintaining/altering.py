"""ALTER TABLE and COMMENT ON."""

from collections.abc import Callable
from functools import partial

from pyspark.errors import AnalysisException

from muslin_kernel.errors import Unsupported
from muslin_kernel.spark import guard, names
from muslin_kernel.spark.catalog import metastore
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.maintaining import columns, ddl, fields, properties
from muslin_kernel.spark.maintaining.committing import Commit, compact, redefinition, transact
from muslin_kernel.spark.maintaining.folder import Folder
from muslin_kernel.spark.maintaining.log import Snapshot
from muslin_kernel.spark.sql_text import Cursor

MOST_CLUSTERING_COLUMNS = 4
NOT_FOR_DELTA = ["ADD PARTITION", "ADD IF NOT EXISTS PARTITION", "DROP PARTITION", "DROP IF EXISTS PARTITION"]
NOT_FOR_DELTA += ["PARTITION", "RECOVER PARTITIONS", "SET SERDE", "SET SERDEPROPERTIES", "SET FILEFORMAT"]

Change = Callable[[Snapshot, Cursor], Commit]


def alter(table: names.Table, cursor: Cursor) -> None:
    changes: dict[str, Change] = {**CHANGES, "ADD CONSTRAINT": partial(add_constraint, table)}
    for words, change in changes.items():
        if cursor.take(words):
            return apply(table, change, cursor.text[cursor.tokens[cursor.position - 1].end :])
    for words in filter(cursor.sees, NOT_FOR_DELTA):
        raise AnalysisException(f"[DELTA_OPERATION_NOT_ALLOWED] ALTER TABLE {words} is not supported for Delta tables.")
    if cursor.sees("DROP FEATURE"):
        raise Unsupported("ALTER TABLE DROP FEATURE does not work on Sail", "run the notebook on Apache Spark")
    if cursor.sees("SET LOCATION"):
        raise Unsupported("a table's LOCATION cannot be changed", "drop the table, and create it at the new LOCATION")
    cursor.fail("ADD, ALTER, CHANGE, CLUSTER BY, DROP, RENAME, SET or UNSET")


def apply(table: names.Table, change: Change, text: str) -> None:
    def attempt(state: Snapshot) -> Commit:
        commit = change(state, cursor := Cursor(text))
        cursor.end()
        return commit

    transact(table, attempt)


def set_properties(state: Snapshot, cursor: Cursor) -> Commit:
    return setting(state, properties.checked(ddl.read_properties(cursor)))


def setting(state: Snapshot, given: dict[str, str]) -> Commit:
    actions = properties.reconfiguration(state, state.properties | given)
    return Commit("SET TBLPROPERTIES", {"properties": given}, actions)


def unset_properties(state: Snapshot, cursor: Cursor) -> Commit:
    """Like Spark, it passes over a property that is not set."""
    cursor.take("IF EXISTS")
    keys = [properties.spelled(key) for key in ddl.read_properties(cursor)]
    kept = {key: value for key, value in state.properties.items() if key not in keys}
    if fields.LAST_ID in keys:
        raise AnalysisException(f"[DELTA_CANNOT_MODIFY_TABLE_PROPERTY] {fields.LAST_ID} cannot be changed.")
    actions = properties.reconfiguration(state, kept | ({"comment": ""} if "comment" in keys else {}))
    return Commit("UNSET TBLPROPERTIES", {"properties": keys, "ifExists": True}, actions)


def comment_on(table: names.Table, cursor: Cursor) -> None:
    cursor.expect("IS")
    text = "" if cursor.take("NULL") else cursor.string()
    cursor.end()
    transact(table, lambda state: setting(state, {"comment": text}))


def add_constraint(table: names.Table, state: Snapshot, cursor: Cursor) -> Commit:
    name = cursor.identifier()
    cursor.expect("CHECK")
    condition, key = cursor.bracketed(), properties.CONSTRAINT + name.lower()
    if key in state.properties:
        raise AnalysisException(f"[DELTA_CONSTRAINT_ALREADY_EXISTS] Constraint '{name}' already exists.")
    rows = engine().spark.read.format("delta").option("versionAsOf", state.version).load(table.url)
    if rows.selectExpr(f"({condition})").dtypes[0][1] != "boolean":
        raise AnalysisException(f"[DELTA_NON_BOOLEAN_CHECK_CONSTRAINT] CHECK constraint '{name}' is not a condition.")
    if count := rows.where(f"NOT coalesce(({condition}), false)").count():
        raise AnalysisException(
            f"[DELTA_NEW_CHECK_CONSTRAINT_VIOLATION] {count} rows in {table.shown} violate the new CHECK constraint "
            f"({condition})"
        )
    actions = redefinition(state, {"checkConstraints"}, configuration={**state.properties, key: condition})
    return Commit("ADD CONSTRAINT", {"name": name, "expr": condition}, actions)


def drop_constraint(state: Snapshot, cursor: Cursor) -> Commit:
    may_be_missing, name, kept = cursor.take("IF EXISTS"), cursor.identifier(), state.properties
    condition = kept.pop(properties.CONSTRAINT + name.lower(), None)
    if condition is None and not may_be_missing:
        raise AnalysisException(f"[DELTA_CONSTRAINT_DOES_NOT_EXIST] Cannot drop nonexistent constraint {name}.")
    parameters = {"name": name, "existed": condition is not None} | ({"expr": condition} if condition else {})
    return Commit("DROP CONSTRAINT", parameters, redefinition(state, configuration=kept))


def cluster_by(state: Snapshot, cursor: Cursor) -> Commit:
    keys = [] if cursor.take("NONE") else ddl.read_names(cursor)
    if state.partition_columns:
        raise AnalysisException(
            "[DELTA_ALTER_TABLE_CLUSTER_BY_ON_PARTITIONED_TABLE_NOT_ALLOWED] A partitioned table cannot be clustered."
        )
    if len(keys) > MOST_CLUSTERING_COLUMNS:
        raise AnalysisException(
            "[DELTA_CLUSTER_BY_INVALID_NUM_COLUMNS] CLUSTER BY supports up to 4 clustering columns."
        )
    keys = [fields.spelled(fields.schema_of(state), key) for key in keys]
    parameters = {
        f"{side}ClusteringColumns": ",".join(map(".".join, paths))
        for side, paths in (("old", properties.clustering_columns(state)), ("new", keys))
    }
    configuration = {**state.properties, properties.CLUSTERING: compact(keys)}
    return Commit("CLUSTER BY", parameters, redefinition(state, configuration=configuration))


def rename(table: names.Table, parts: list[str]) -> None:
    """A lakehouse knows a table by its folder, so that is moved, unless the table lies elsewhere."""
    if table.database is None:
        raise AnalysisException(f"{table.shown} is known by its path, and has no name to change.")
    target = names.table(parts if len(parts) > 1 else [*table.database.parts, *parts])
    if target.database is None or target.lakehouse != table.lakehouse:
        raise AnalysisException(f"{table.shown} cannot be renamed into another lakehouse.")
    if Folder(target.url).entries():
        raise AnalysisException(f"[TABLE_OR_VIEW_ALREADY_EXISTS] Cannot rename to {target.shown}, which exists.")
    if external := metastore.find(table.database, table.name):
        metastore.save(target.database, target.name, external)
        metastore.remove(table.database, table.name)
    else:
        guard.refuse_removal(table.url)
        guard.refuse_reserved(target.url)
        Folder(table.url).move_to(Folder(target.url))


CHANGES: dict[str, Change] = {
    "SET TBLPROPERTIES": set_properties,
    "UNSET TBLPROPERTIES": unset_properties,
    "DROP CONSTRAINT": drop_constraint,
    "CLUSTER BY": cluster_by,
    "RENAME COLUMN": columns.rename,
    "REPLACE COLUMNS": columns.replace,
    **dict.fromkeys(["ADD COLUMN", "ADD COLUMNS"], columns.add),
    **dict.fromkeys(["DROP COLUMN", "DROP COLUMNS"], columns.drop),
    **dict.fromkeys(["ALTER COLUMN", "CHANGE COLUMN", "ALTER", "CHANGE"], columns.change),
}
