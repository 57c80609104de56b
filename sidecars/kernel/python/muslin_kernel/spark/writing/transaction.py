"""One write, from the state that it reads to its commit.

The threads of a session take turns at a table. A write that another process overtakes is worked out again from the
new state, so no writer's rows are lost. A plain append only tries its commit again.
"""

import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from pyspark.errors import IllegalArgumentException, UnsupportedOperationException
from pyspark.sql import DataFrame

from muslin_kernel.context import session
from muslin_kernel.errors import KernelError, Unsupported
from muslin_kernel.spark import guard, names
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.files.options import Options
from muslin_kernel.spark.maintaining import committing, features
from muslin_kernel.spark.maintaining.committing import Commit
from muslin_kernel.spark.maintaining.folder import Folder
from muslin_kernel.spark.maintaining.log import Json, Log, Snapshot
from muslin_kernel.spark.writing import staging
from muslin_kernel.spark.writing.staging import File

ATTEMPTS = 50
# Writers that have collided wait for a random part of this, lest they collide again.
LONGEST_PAUSE_SECONDS = 0.2
NO_OPTIONS = Options({})

_turns: dict[str, threading.RLock] = {}


@dataclass
class Draft:
    """What a write has decided so far. Nothing of it is in the table yet."""

    table: names.Table
    options: Options
    scratch: Path
    # At version -1 if there is no table.
    old: Snapshot
    # The metadata and the protocol that the table will have.
    new: Snapshot
    staged: list[File] = field(default_factory=list)
    removed: list[Json] = field(default_factory=list)

    @property
    def exists(self) -> bool:
        return self.old.version >= 0

    @cached_property
    def settings(self) -> dict[str, str]:
        return {name: value for name, value in engine().spark.conf.getAll.items() if value is not None}

    @property
    def merges_schema(self) -> bool:
        automatic = self.settings.get("spark.databricks.delta.schema.autoMerge.enabled", "").lower() == "true"
        return self.options.flag("mergeSchema", automatic)

    @property
    def added(self) -> list[File]:
        return [file for file in self.staged if file.kind not in (staging.DELETED, staging.BEFORE)]

    def existing(self) -> "Draft":
        if not self.exists:
            raise names.not_found(self.table.shown)
        return self

    def rows(self) -> DataFrame:
        return engine().spark.read.format("delta").option("versionAsOf", self.old.version).load(self.table.url)

    def count(self, kind: str, origin: str | None = None) -> int:
        return sum(file.rows for file in self.staged if file.kind == kind and origin in (None, file.origin))

    def require_removable(self) -> None:
        if self.old.has("delta.appendOnly"):
            raise UnsupportedOperationException(
                f"[DELTA_CANNOT_MODIFY_APPEND_ONLY] {self.table.shown} is configured to only allow appends. "
                "To update or delete data, set its property delta.appendOnly to false."
            )


def transact(
    table: names.Table, work: Callable[[Draft], Commit | None], options: Options = NO_OPTIONS
) -> Commit | None:
    """`work` fills in a draft and describes it, anew for each attempt. None means that there is nothing to do."""
    with _turns.setdefault(table.url.rstrip("/"), threading.RLock()):
        for _ in range(ATTEMPTS):
            with TemporaryDirectory(dir=session().scratch) as scratch:
                log, old = latest(table)
                draft = Draft(table, options, Path(scratch), old, Snapshot(old.version + 1, old.metadata, old.protocol))
                marks = idempotence_marks(draft)
                if any(old.transactions.get(mark["appId"], -1) >= mark["version"] for mark in marks):
                    return None
                if (commit := work(draft)) is None or publish(log, draft, commit, marks):
                    return commit
    from delta.exceptions import ConcurrentWriteException

    raise ConcurrentWriteException(
        f"[DELTA_CONCURRENT_WRITE] Other writers kept changing {table.shown}, so nothing was written. Try again."
    )


def latest(table: names.Table) -> tuple[Log, Snapshot]:
    log = Log(table.url)
    if log.latest < 0:
        return log, Snapshot(-1)
    committing.require_writable(table, state := log.snapshot())
    guard.refuse_write(table.shown, state.properties)
    if "rowTracking" in features.of(state.protocol):
        raise Unsupported(f"{table.shown} tracks its rows, which Sail cannot do", "run the notebook on Apache Spark")
    return log, state


def idempotence_marks(draft: Draft) -> list[Json]:
    writer, version = (
        draft.options.get(name) or draft.settings.get(f"spark.databricks.delta.write.{name}")
        for name in ("txnAppId", "txnVersion")
    )
    if writer is None and version is None:
        return []
    if writer is None or version is None or not version.isdecimal():
        raise IllegalArgumentException(
            "[DELTA_INVALID_IDEMPOTENT_WRITES_OPTIONS] An idempotent write needs both txnAppId and a txnVersion "
            "that is a whole number."
        )
    return [{"appId": writer, "version": int(version), "lastUpdated": committing.now()}]


def publish(log: Log, draft: Draft, commit: Commit, marks: list[Json]) -> bool:
    """False if another writer was quicker."""
    changes_data = {"dataChange": draft.options.flag("dataChange", True)}
    if draft.removed and changes_data["dataChange"]:
        draft.require_removable()
    changes = change_files(draft)
    commit.note = draft.options.get("userMetadata")
    commit.actions = [
        *([] if draft.new.protocol == draft.old.protocol else [{"protocol": draft.new.protocol}]),
        *([] if draft.new.metadata == draft.old.metadata else [{"metaData": draft.new.metadata}]),
        *({"txn": mark} for mark in marks),
        *({"add": file.action | changes_data} for file in draft.added),
        *({"remove": committing.removal(file)["remove"] | changes_data} for file in draft.removed),
        *({"cdc": {**file.action, "dataChange": False}} for file in changes),
    ]
    if not commit.actions and commit.operation in ("WRITE", "UPDATE", "DELETE", "MERGE", "TRUNCATE"):
        return True
    is_plain = commit.parameters.get("mode") == "Append" and all("add" in action for action in commit.actions)
    state = draft.old
    paths = [upload(log.folder, file) for file in [*draft.added, *changes]]
    for _ in range(ATTEMPTS):
        if committing.append(log, state, commit):
            checkpoint(draft, state.version + 1)
            return True
        time.sleep(random.uniform(0, LONGEST_PAUSE_SECONDS))
        log, state = latest(draft.table)
        if not is_plain or (state.metadata, state.protocol) != (draft.old.metadata, draft.old.protocol):
            break
    for path in paths:
        log.folder.delete(path)
    return False


def change_files(draft: Draft) -> list[File]:
    """Readers work out the changes of a commit that only adds and removes whole files."""
    is_partial = any(file.kind != staging.INSERTED for file in draft.staged)
    if not (is_partial and draft.new.has("delta.enableChangeDataFeed")):
        return []
    return [staging.as_change(file) for file in draft.staged if file.kind != staging.COPIED]


def upload(folder: Folder, file: File) -> str:
    path = unquote(file.action["path"])
    with file.local.open("rb") as content:
        is_new = folder.add(path, content)
    if not is_new:
        raise KernelError(f"{folder.url} has a file {path} already, so nothing was committed", "run it again")
    return path


def checkpoint(draft: Draft, version: int) -> None:
    if version and version % int(draft.new.properties.get("delta.checkpointInterval", 10)) == 0:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError

        # The commit stands, and a table reads the same without a checkpoint.
        with suppress(DeltaError, OSError):
            DeltaTable(draft.table.url).create_checkpoint()
