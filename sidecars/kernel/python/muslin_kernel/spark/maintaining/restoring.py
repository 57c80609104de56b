"""RESTORE: a commit that brings back the files and the definition of an earlier version."""

from pyspark.errors import IllegalArgumentException, UnsupportedOperationException
from pyspark.sql import DataFrame

from muslin_kernel.spark import names
from muslin_kernel.spark.files.options import setting_of
from muslin_kernel.spark.maintaining import ddl, fields, times
from muslin_kernel.spark.maintaining.committing import Commit, addition, redefinition, removal, transact
from muslin_kernel.spark.maintaining.describing import frame
from muslin_kernel.spark.maintaining.log import Json, Log, Snapshot
from muslin_kernel.spark.maintaining.vacuuming import missing
from muslin_kernel.spark.sql_text import Cursor

RESULT = (
    "table_size_after_restore bigint, num_of_files_after_restore bigint, num_removed_files bigint, "
    "num_restored_files bigint, removed_files_size bigint, restored_files_size bigint"
)
LAST_IDENTITY = "delta.identity.highWaterMark"


def read_version(log: Log, cursor: Cursor) -> int | None:
    cursor.take("FOR")
    if cursor.take("VERSION AS OF") or cursor.take("SYSTEM_VERSION AS OF"):
        return ddl.read_count(Cursor(cursor.string()) if ddl.sees_string(cursor) else cursor)
    if cursor.take("TIMESTAMP AS OF") or cursor.take("SYSTEM_TIME AS OF"):
        return times.version_at(log, cursor.string(), may_be_later=True)
    return None


def restore(table: names.Table, cursor: Cursor) -> DataFrame:
    cursor.take("TO")
    version = read_version(log := Log(table.url), cursor)
    if version is None:
        cursor.fail("VERSION AS OF or TIMESTAMP AS OF")
    cursor.end()
    old = log.snapshot(version)
    commit = transact(table, lambda state: restoration(table, state, old))
    return frame([tuple(commit.metrics.values())], RESULT)


def restoration(table: names.Table, state: Snapshot, old: Snapshot) -> Commit:
    added = [file for key, file in old.files.items() if key not in state.files]
    removed = [file for key, file in state.files.items() if key not in old.files]
    if gone := missing(table, added):
        if setting_of("spark.sql.files.ignoreMissingFiles").lower() != "true":
            raise IllegalArgumentException(
                f"Not all files from version {old.version} are available in file system. Missing: {gone[0]['path']}"
            )
        added = [file for file in added if file not in gone]
    if removed and state.has("delta.appendOnly") and old.has("delta.appendOnly"):
        raise UnsupportedOperationException("[DELTA_CANNOT_MODIFY_APPEND_ONLY] This table only allows appends.")
    metrics = {
        "tableSizeAfterRestore": size(list(state.files.values())) + size(added) - size(removed),
        "numOfFilesAfterRestore": len(state.files) + len(added) - len(removed),
        "numRemovedFiles": len(removed),
        "numRestoredFiles": len(added),
        "removedFilesSize": size(removed),
        "restoredFilesSize": size(added),
    }
    actions = [*definition(state, old), *map(addition, added), *map(removal, removed)]
    return Commit("RESTORE", {"version": old.version}, actions, metrics)


def definition(state: Snapshot, old: Snapshot) -> list[Json]:
    """Ids of columns and values of identities that were given out since are not given out again."""
    schema, configuration = fields.schema_of(old), old.properties
    if fields.LAST_ID in configuration:
        configuration[fields.LAST_ID] = state.properties.get(fields.LAST_ID, configuration[fields.LAST_ID])
    for newer in state.schema:
        if LAST_IDENTITY in newer.metadata and (field := fields.named(schema["fields"], newer.name)):
            field["metadata"][LAST_IDENTITY] = newer.metadata[LAST_IDENTITY]
    return redefinition(state, None, schema, **{"description": None, **old.metadata, "configuration": configuration})


def size(files: list[Json]) -> int:
    return sum(file["size"] for file in files)
