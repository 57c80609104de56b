"""Tables that are made of files that exist: SHALLOW CLONE and CONVERT TO DELTA."""

import uuid
from urllib.parse import quote, unquote

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from muslin_kernel.errors import KernelError, Unsupported
from muslin_kernel.spark import guard, names
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.maintaining import ddl, features, files, properties
from muslin_kernel.spark.maintaining.committing import Commit, addition, append, now, removal, require_writable
from muslin_kernel.spark.maintaining.describing import frame
from muslin_kernel.spark.maintaining.log import Json, Log, Snapshot
from muslin_kernel.spark.maintaining.partitions import NULL_FOLDER
from muslin_kernel.spark.maintaining.restoring import read_version, size
from muslin_kernel.spark.maintaining.vacuuming import is_hidden
from muslin_kernel.spark.sql_text import Cursor

CLONED = (
    "source_table_size bigint, source_num_of_files bigint, num_removed_files bigint, num_copied_files bigint, "
    "removed_files_size bigint, copied_files_size bigint"
)
FIRST_PROTOCOL = {"minReaderVersion": 1, "minWriterVersion": 2}


def clone(target: names.Table, source: names.Table, cursor: Cursor, replaces: bool) -> DataFrame:
    """The files are copied, because neither Sail nor delta-rs follows a path out of a table's folder."""
    origin, log = Log(source.url), Log(target.url)
    state = origin.snapshot(read_version(origin, cursor))
    given = properties.checked(ddl.read_properties(cursor)) if cursor.take("TBLPROPERTIES") else {}
    if cursor.sees("LOCATION"):
        raise Unsupported(
            "a clone cannot have a LOCATION", "name it by its path: CREATE TABLE delta.`path` SHALLOW CLONE"
        )
    cursor.end()
    require_writable(source, state)
    old = log.snapshot() if log.latest >= 0 else Snapshot(-1, {"id": str(uuid.uuid4()), "createdTime": now()})
    if old.version >= 0 and not replaces:
        raise AnalysisException(f"[TABLE_OR_VIEW_ALREADY_EXISTS] Cannot create {target.shown}, which exists.")
    if old.has("delta.appendOnly"):
        raise AnalysisException("[DELTA_CANNOT_MODIFY_APPEND_ONLY] This table only allows appends.")
    own = {key: value for key, value in state.properties.items() if key != guard.PROPERTY}
    for action in properties.reconfiguration(state, own | given):
        state.apply(action)
    # A table that is replaced keeps its own files for time travel, and their names may be the source's.
    inner = f"{uuid.uuid4().hex}/" if old.version >= 0 else ""
    for path in {path for file in state.files.values() for path in files.of(source, file)}:
        log.folder.copy_in(inner + path, origin.folder, path)
    kept, removed = [files.moved(file, inner) for file in state.files.values()], list(old.files.values())
    identity = {"id": old.metadata["id"], "createdTime": old.metadata.get("createdTime"), "name": None}
    actions = [
        {"protocol": features.including(state.protocol, features.of(old.protocol or FIRST_PROTOCOL))},
        {"metaData": state.metadata | identity},
        *({"domainMetadata": {"domain": k, "configuration": v, "removed": False}} for k, v in state.domains.items()),
        *map(addition, kept),
        *map(removal, removed),
    ]
    finish(target, log, old, Commit("CLONE", {"source": source.shown, "sourceVersion": state.version}, actions))
    return frame([(size(kept), len(kept), len(removed), len(kept), size(removed), size(kept))], CLONED)


def convert(table: names.Table, cursor: Cursor) -> None:
    cursor.take("NO STATISTICS")
    declared = ddl.parse_columns(cursor.bracketed()) if cursor.take("PARTITIONED BY") else StructType()
    cursor.end()
    if (log := Log(table.url)).latest >= 0:
        return
    found = [e for e in log.folder.entries(recursive=True) if not e.is_folder and e.size and not is_hidden(e.path)]
    if not found:
        raise AnalysisException(f"[DELTA_EMPTY_DIRECTORY] No file found in the directory: {table.url}.")
    added = [
        {"path": quote(e.path, "/="), "size": e.size, "modificationTime": e.modified, **partition_of(e.path, declared)}
        for e in found
    ]
    stored = engine().spark.read.option("mergeSchema", True).parquet(table.url).schema
    partition_names = {name.lower() for name in declared.names}
    schema = StructType([*(field for field in stored if field.name.lower() not in partition_names), *declared])
    metadata = {
        "id": str(uuid.uuid4()),
        "format": {"provider": "parquet", "options": {}},
        "schemaString": schema.toNullable().json(),
        "partitionColumns": declared.names,
        "configuration": {},
        "createdTime": now(),
    }
    protocol = features.including(FIRST_PROTOCOL, features.of_types(metadata["schemaString"]))
    actions = [{"protocol": protocol}, {"metaData": metadata}, *map(addition, added)]
    parameters = {"numFiles": len(added), "partitionedBy": declared.names, "sourceFormat": "parquet"}
    finish(table, log, Snapshot(-1), Commit("CONVERT", parameters, actions, {"numConvertedFiles": len(added)}))


def partition_of(path: str, declared: StructType) -> Json:
    pairs = [part.partition("=") for part in path.split("/")[:-1]]
    if [unquote(name).lower() for name, _, _ in pairs] != [name.lower() for name in declared.names]:
        raise AnalysisException(
            f"[DELTA_UNEXPECTED_NUM_PARTITION_COLUMNS_FROM_FILE_NAME] The partition columns {declared.names} "
            f"do not fit the file {path}."
        )
    values = [None if value == NULL_FOLDER else unquote(value) for _, _, value in pairs]
    return {"partitionValues": dict(zip(declared.names, values, strict=True))}


def finish(table: names.Table, log: Log, state: Snapshot, commit: Commit) -> None:
    if not append(log, state, commit):
        raise KernelError(f"another writer changed {table.shown} meanwhile, so nothing was committed", "run it again")
