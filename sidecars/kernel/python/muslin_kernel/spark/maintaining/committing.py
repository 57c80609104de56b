"""Adds a commit to a table's log. Of two writers of one version only the first succeeds, and the other starts again."""

import json
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from muslin_kernel.errors import KernelError, Unsupported
from muslin_kernel.spark import names
from muslin_kernel.spark.files.options import setting_of
from muslin_kernel.spark.maintaining import features
from muslin_kernel.spark.maintaining.log import Json, Log, Snapshot, commit_path

ATTEMPTS = 20


@dataclass
class Commit:
    operation: str
    parameters: Mapping[str, object] = field(default_factory=dict)
    actions: list[Json] = field(default_factory=list)
    metrics: Mapping[str, int] = field(default_factory=dict)
    # The writer's `userMetadata`, which overrides the session's.
    note: str | None = None


def now() -> int:
    return time.time_ns() // 10**6


def transact(table: names.Table, change: Callable[[Snapshot], Commit]) -> Commit:
    """`change` is given the latest state, anew for each attempt."""
    for _ in range(ATTEMPTS):
        log = Log(table.url)
        state = log.snapshot()
        require_writable(table, state)
        if append(log, state, commit := change(state)):
            return commit
    raise KernelError(f"other writers kept changing {table.shown}, so nothing was committed", "run it again")


def require_writable(table: names.Table, state: Snapshot) -> None:
    if unknown := features.of(state.protocol) - features.KNOWN - features.TOLERATED:
        message = f"{table.shown} uses the Delta features {', '.join(sorted(unknown))}, whose rules are not known here"
        raise Unsupported(message, "run the notebook on Apache Spark")


def append(log: Log, state: Snapshot, commit: Commit) -> bool:
    """False if another writer was quicker."""
    info: Json = {
        "timestamp": now(),
        "operation": commit.operation,
        "operationParameters": {key: parameter_text(value) for key, value in commit.parameters.items()},
        "isolationLevel": "Serializable",
        "isBlindAppend": not any("remove" in action for action in commit.actions),
        "operationMetrics": {key: str(value) for key, value in commit.metrics.items()},
        "engineInfo": "Muslin",
        "txnId": str(uuid.uuid4()),
    }
    after = Snapshot(state.version + 1, state.metadata)
    for action in commit.actions:
        after.apply(action)
    if state.version >= 0:
        info["readVersion"] = state.version
    if after.has("delta.enableInCommitTimestamps"):
        info["inCommitTimestamp"] = max(now(), log.time_of(state.version) + 1 if state.version >= 0 else 0)
    if note := commit.note or setting_of("spark.databricks.delta.commitInfo.userMetadata"):
        info["userMetadata"] = note
    lines = "".join(compact(action) + "\n" for action in [{"commitInfo": info}, *commit.actions])
    return log.folder.add(commit_path(after.version), lines.encode())


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def parameter_text(value: object) -> str:
    return value if isinstance(value, str) else compact(value)


def redefinition(
    state: Snapshot, needs: set[str] | None = None, schema: Json | None = None, **changes: object
) -> list[Json]:
    """The actions that change fields of the table's metadata, and give it the features that it now needs."""
    metadata = {**state.metadata, **changes, **({"schemaString": compact(schema)} if schema else {})}
    protocol = features.including(state.protocol, needs or set())
    return [{"metaData": metadata}, *([] if protocol == state.protocol else [{"protocol": protocol}])]


def addition(file: Json) -> Json:
    return {"add": {**file, "dataChange": True}}


def removal(file: Json) -> Json:
    kept = "path", "partitionValues", "size", "deletionVector", "baseRowId", "defaultRowCommitVersion"
    fields = {name: file[name] for name in kept if file.get(name) is not None}
    return {"remove": {**fields, "deletionTimestamp": now(), "dataChange": True, "extendedFileMetadata": True}}
