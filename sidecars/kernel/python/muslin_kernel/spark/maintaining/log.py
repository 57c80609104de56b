"""A table's `_delta_log`: its commits, and the state that they add up to.

Actions are kept as the JSON that they are, so what is written back keeps every field of other writers.
"""

import io
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql.types import StructType

from muslin_kernel.spark.maintaining.folder import Folder

LOG = "_delta_log"
COMMIT = re.compile(rf"{LOG}/(\d{{20}})\.json")
CHECKPOINT = re.compile(rf"{LOG}/(\d{{20}})\.checkpoint(?:\.\d{{10}}\.(\d{{10}})|\.([\w-]{{36}}))?\.(?:parquet|json)")

Json = dict[str, Any]


@dataclass
class Snapshot:
    version: int
    metadata: Json = field(default_factory=dict)
    protocol: Json = field(default_factory=dict)
    # Both by `file_key`.
    files: dict[str, Json] = field(default_factory=dict)
    tombstones: dict[str, Json] = field(default_factory=dict)
    # Each domain's configuration.
    domains: dict[str, str] = field(default_factory=dict)
    # The last version that each idempotent writer has committed.
    transactions: dict[str, int] = field(default_factory=dict)

    @property
    def properties(self) -> dict[str, str]:
        return dict(self.metadata.get("configuration") or {})

    @property
    def partition_columns(self) -> list[str]:
        return list(self.metadata.get("partitionColumns") or [])

    @property
    def schema(self) -> StructType:
        return StructType.fromJson(json.loads(self.metadata["schemaString"]))

    def has(self, flag: str) -> bool:
        return self.properties.get(flag, "").lower() == "true"

    def apply(self, action: Json) -> None:
        if add := action.get("add"):
            self.files[file_key(add)] = add
            self.tombstones.pop(file_key(add), None)
        elif remove := action.get("remove"):
            self.tombstones[file_key(remove)] = remove
            self.files.pop(file_key(remove), None)
        elif transaction := action.get("txn"):
            self.transactions[transaction["appId"]] = transaction["version"]
        elif domain := action.get("domainMetadata"):
            self.domains[domain["domain"]] = domain["configuration"]
            if domain.get("removed"):
                del self.domains[domain["domain"]]
        self.metadata = action.get("metaData") or self.metadata
        self.protocol = action.get("protocol") or self.protocol


def file_key(file: Json) -> str:
    """A file with another deletion vector is another entry of the table."""
    vector = file.get("deletionVector") or {}
    return f"{file['path']}@{vector.get('pathOrInlineDv')}@{vector.get('offset')}"


class Log:
    """As it was listed when this was made."""

    def __init__(self, url: str) -> None:
        self.folder = Folder(url)
        self._modified: dict[int, int] = {}
        parts: dict[tuple[int, int, str | None], list[str]] = defaultdict(list)
        for entry in self.folder.entries(LOG):
            if commit := COMMIT.fullmatch(entry.path):
                self._modified[int(commit[1])] = entry.modified
            elif part := CHECKPOINT.fullmatch(entry.path):
                parts[int(part[1]), int(part[2] or 1), part[3]].append(entry.path)
        self._checkpoints = {version: files for (version, count, _), files in parts.items() if len(files) == count}
        self.versions = sorted(self._modified)

    @property
    def latest(self) -> int:
        return max([-1, *self.versions[-1:], *self._checkpoints])

    @property
    def earliest(self) -> int:
        """The first version whose state can still be worked out."""
        return 0 if 0 in self._modified else min(self._checkpoints, default=0)

    def actions(self, version: int) -> list[Json]:
        return list(self._read(commit_path(version)))

    def information(self, version: int) -> Json:
        """Its `timestamp` is the commit's own: OneLake lists a file's time only to the second."""
        info: Json = next((action["commitInfo"] for action in self.actions(version) if "commitInfo" in action), {})
        time = info.get("inCommitTimestamp") or info.get("timestamp") or self._modified[version]
        return {**info, "version": version, "timestamp": time}

    def time_of(self, version: int) -> int:
        return int(self.information(version)["timestamp"])

    def require(self, version: int) -> int:
        if not self.earliest <= version <= self.latest:
            available = f"Available versions: [{self.earliest}, {self.latest}]."
            raise AnalysisException(f"Cannot time travel Delta table to version {version}. {available}")
        return version

    def snapshot(self, version: int | None = None) -> Snapshot:
        if self.latest < 0:
            raise AnalysisException(f"[DELTA_MISSING_DELTA_TABLE] {self.folder.url} is not a Delta table.")
        state = Snapshot(self.latest if version is None else self.require(version))
        start = max((number for number in self._checkpoints if number <= state.version), default=-1)
        for path in [*self._checkpoints.get(start, []), *map(commit_path, range(start + 1, state.version + 1))]:
            for action in self._read(path):
                state.apply(action)
        return state

    def _read(self, path: str) -> Iterator[Json]:
        content = self.folder.read(path)
        lines = (json.loads(line) for line in content.splitlines() if line.strip())
        for action in lines if path.endswith(".json") else checkpoint_actions(content):
            if sidecar := action.get("sidecar"):
                yield from self._read(f"{LOG}/_sidecars/{sidecar['path'].rpartition('/')[2]}")
            else:
                yield action


def commit_path(version: int) -> str:
    return f"{LOG}/{version:020}.json"


def checkpoint_actions(content: bytes) -> Iterator[Json]:
    from pyarrow import parquet

    for row in parquet.ParquetFile(io.BytesIO(content)).read().to_pylist(maps_as_pydicts="strict"):
        for kind, fields in row.items():
            if fields:
                yield {kind: {k: v for k, v in fields.items() if v is not None and not k.endswith("_parsed")}}
