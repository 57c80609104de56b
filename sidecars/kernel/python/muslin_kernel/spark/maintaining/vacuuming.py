"""VACUUM removes the files that the log has let go. FSCK lets go of those that are gone."""

import re

from pyspark.errors import IllegalArgumentException
from pyspark.sql import DataFrame

from muslin_kernel.spark import names
from muslin_kernel.spark.files.options import setting_of
from muslin_kernel.spark.maintaining import files, properties
from muslin_kernel.spark.maintaining.committing import Commit, now, removal, require_writable, transact
from muslin_kernel.spark.maintaining.describing import frame
from muslin_kernel.spark.maintaining.folder import Entry, Folder
from muslin_kernel.spark.maintaining.log import Json, Log, Snapshot
from muslin_kernel.spark.sql_text import Cursor

CHECK = "spark.databricks.delta.retentionDurationCheck.enabled"
HOUR = 3_600_000


def vacuum(table: names.Table, cursor: Cursor) -> DataFrame:
    hours, is_dry, is_lite = None, False, False
    while not cursor.is_at_end():
        if cursor.take("RETAIN"):
            if not re.fullmatch(r"-?\d+(\.\d*)?", number := cursor.until("HOURS")):
                cursor.fail("a number of HOURS")
            hours = float(number)
            cursor.expect("HOURS")
        elif cursor.take("DRY RUN"):
            is_dry = True
        elif cursor.take("LITE"):
            is_lite = True
        elif not cursor.take("FULL"):
            cursor.fail("RETAIN, DRY RUN, LITE or FULL")
    # The time is taken first: a file that is older is either in this state, or belongs to a write as old.
    began, log = now(), Log(table.url)
    state = log.snapshot()
    require_writable(table, state)
    own = properties.retention_hours(state)
    if hours is not None and (hours < 0 or (hours < own and is_checked())):
        raise IllegalArgumentException(
            f"requirement failed: Are you sure you would like to vacuum files with such a low retention period? Use at "
            f"least {own:g} hours. If no other operation is under way on this table, you may set {CHECK} = false."
        )
    doomed = unused(table, state, began - (own if hours is None else hours) * HOUR, is_lite)
    if is_dry:
        return frame(((f"{table.url}/{entry.path}",) for entry in doomed), "path string")
    parameters = {"retentionCheckEnabled": is_checked(), "defaultRetentionMillis": int(own * HOUR)}
    parameters |= {} if hours is None else {"specifiedRetentionMillis": int(hours * HOUR)}
    plan = {"numFilesToDelete": len(doomed), "sizeOfDataToDelete": sum(entry.size for entry in doomed)}
    transact(table, lambda _: Commit("VACUUM START", parameters, metrics=plan))
    for entry in doomed:
        log.folder.delete(entry.path)
    transact(table, lambda _: Commit("VACUUM END", {"status": "COMPLETED"}, metrics={"numDeletedFiles": len(doomed)}))
    return frame([(table.url,)], "path string")


def is_checked() -> bool:
    return setting_of(CHECK).lower() != "false"


def unused(table: names.Table, state: Snapshot, cutoff: float, is_lite: bool) -> list[Entry]:
    recent = [file for file in state.tombstones.values() if file.get("deletionTimestamp", 0) >= cutoff]
    needed = {path for file in [*state.files.values(), *recent] for path in files.of(table, file)}
    let_go = {path for file in state.tombstones.values() for path in files.of(table, file)}
    return [
        entry
        for entry in Folder(table.url).entries(recursive=True)
        if not entry.is_folder and entry.modified < cutoff and entry.path not in needed
        if (entry.path in let_go if is_lite else not is_hidden(entry.path))
    ]


def is_hidden(path: str) -> bool:
    return any(part[0] in "._" and part != "_change_data" and "=" not in part for part in path.split("/"))


def missing(table: names.Table, wanted: list[Json]) -> list[Json]:
    present = {entry.path for entry in Folder(table.url).entries(recursive=True)}
    return [file for file in wanted if not present.issuperset(files.of(table, file))]


def repair(table: names.Table, cursor: Cursor) -> DataFrame:
    is_dry = cursor.take("DRY RUN")
    cursor.end()
    gone = missing(table, list(Log(table.url).snapshot().files.values()))
    if gone and not is_dry:
        transact(table, lambda _: Commit("FSCK", {}, [*map(removal, gone)], {"numFilesMissing": len(gone)}))
    return frame(((file["path"], True) for file in gone), "dataFilePath string, dataFileMissing boolean")
