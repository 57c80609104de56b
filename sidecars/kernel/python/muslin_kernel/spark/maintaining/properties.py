"""Table properties: which ones Delta knows, what they may hold, and what they ask of the protocol."""

import json
import re

from pyspark.errors import AnalysisException, UnsupportedOperationException
from pyspark.errors.exceptions.connect import SparkException

from muslin_kernel.errors import Unsupported
from muslin_kernel.spark.files.options import setting_of
from muslin_kernel.spark.maintaining import features, fields
from muslin_kernel.spark.maintaining.committing import redefinition
from muslin_kernel.spark.maintaining.log import Json, Snapshot

CONSTRAINT, FEATURE, CLUSTERING = "delta.constraints.", "delta.feature.", "clusteringColumns"
READER, WRITER = "delta.minReaderVersion", "delta.minWriterVersion"
LAX = "spark.databricks.delta.allowArbitraryProperties.enabled"
RETENTION = "delta.deletedFileRetentionDuration"
SECONDS = {"week": 604800, "day": 86400, "hour": 3600, "minute": 60, "second": 1, "millisecond": 1e-3}
FLAG, NUMBER, ANY = "true|false", r"-?\d+", ".*"
INTERVAL = rf"(interval)?(\s*\d+\s+({'|'.join(SECONDS)})s?)+\s*"

FEATURE_OF_FLAG = {
    "delta.appendOnly": "appendOnly",
    "delta.enableChangeDataFeed": "changeDataFeed",
    "delta.enableDeletionVectors": "deletionVectors",
    "delta.enableInCommitTimestamps": "inCommitTimestamp",
    "delta.enableRowTracking": "rowTracking",
    "delta.enableTypeWidening": "typeWidening",
    "delta.enableIcebergCompatV1": "icebergCompatV1",
    "delta.enableIcebergCompatV2": "icebergCompatV2",
}
# Apache Spark does not know these. They change only how Fabric lays out files.
FABRICS = {
    "delta.parquet.vorder.default": FLAG,
    "delta.parquet.vorder.enabled": FLAG,
    "delta.stats.extended.collect": FLAG,
    "delta.stats.extended.inject": FLAG,
    "delta.targetFileSize": r"\d+\s*[kmgt]?b?",
    "delta.targetFileSize.adaptive.enabled": FLAG,
}
FORMS = {
    **dict.fromkeys(FEATURE_OF_FLAG, FLAG),
    **FABRICS,
    READER: "[1-3]",
    WRITER: "[1-7]",
    RETENTION: INTERVAL,
    fields.MAPPING_MODE: "none|name|id",
    "delta.autoOptimize": FLAG,
    "delta.autoOptimize.autoCompact": f"{FLAG}|auto|legacy",
    "delta.autoOptimize.optimizeWrite": FLAG,
    "delta.checkpoint.writeStatsAsJson": FLAG,
    "delta.checkpoint.writeStatsAsStruct": FLAG,
    "delta.checkpointInterval": r"[1-9]\d*",
    "delta.checkpointPolicy": "classic|v2",
    "delta.checkpointRetentionDuration": INTERVAL,
    "delta.dataSkippingNumIndexedCols": NUMBER,
    "delta.dataSkippingStatsColumns": ANY,
    "delta.enableExpiredLogCleanup": FLAG,
    "delta.isolationLevel": "Serializable",
    "delta.logRetentionDuration": INTERVAL,
    "delta.randomPrefixLength": NUMBER,
    "delta.randomizeFilePrefixes": FLAG,
    "delta.setTransactionRetentionDuration": INTERVAL,
}
SPELLINGS = {key.lower(): key for key in FORMS}


def spelled(key: str) -> str:
    return SPELLINGS.get(key.lower(), key)


def checked(given: dict[str, str]) -> dict[str, str]:
    found = {spelled(key): value for key, value in given.items()}
    for key, value in found.items():
        if key in FORMS:
            if not re.fullmatch(FORMS[key], value, re.IGNORECASE):
                raise SparkException(f"`{value}` is no valid value for the table property {key}.")
            # Other readers than Spark take a flag only in lower case.
            found[key] = value.lower() if FORMS[key] == FLAG or key == fields.MAPPING_MODE else value
        elif key.lower().startswith(CONSTRAINT):
            raise AnalysisException(
                "[DELTA_INVALID_CONSTRAINT_NAME] Use ALTER TABLE ADD CONSTRAINT to add a constraint."
            )
        elif key.lower().startswith("delta.") and not key.lower().startswith(FEATURE) and setting_of(LAX) != "true":
            raise AnalysisException(f"[DELTA_UNKNOWN_CONFIGURATION] Unknown configuration was specified: {key}")
    return found


def reconfiguration(state: Snapshot, properties: dict[str, str]) -> list[Json]:
    """The actions that make these the table's properties. Those that speak of the protocol go there instead."""
    kept = without_protocol(properties)
    description, schema = kept.pop("comment", state.metadata.get("description")), fields.schema_of(state)
    needs = needed_features(properties) - features.of(state.protocol)
    require_known(needs)
    old, new = (side.get(fields.MAPPING_MODE, "none").lower() for side in (state.properties, kept))
    if (old, new) == ("none", "name"):
        kept = fields.number(schema, kept, keeps_names=True)
    elif old != new and new == "none":
        raise Unsupported("column mapping cannot be removed on Sail", "copy the table with CREATE TABLE ... AS SELECT")
    elif old != new:
        raise UnsupportedOperationException(
            f"[DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE_CHANGE] Changing column mapping mode from '{old}' to '{new}' "
            "is not supported."
        )
    if kept.get("delta.enableChangeDataFeed") == "true":
        refuse_reserved_columns(schema)
    if "inCommitTimestamp" in needs:
        raise Unsupported("in-commit timestamps cannot be turned on later on Sail", "set them in CREATE TABLE")
    return redefinition(state, needs, schema, configuration=kept, description=description)


def without_protocol(properties: dict[str, str]) -> dict[str, str]:
    return {k: v for k, v in properties.items() if k not in (READER, WRITER) and not k.lower().startswith(FEATURE)}


def require_known(needs: set[str]) -> None:
    if unknown := needs - features.KNOWN:
        message = f"the Delta feature {', '.join(sorted(unknown))} cannot be turned on here"
        raise Unsupported(message, "run the notebook on Apache Spark")


def needed_features(properties: dict[str, str]) -> set[str]:
    needs = {feature for flag, feature in FEATURE_OF_FLAG.items() if properties.get(flag, "").lower() == "true"}
    spellings = {feature.lower(): feature for feature in features.KNOWN}
    named = [key[len(FEATURE) :] for key in properties if key.lower().startswith(FEATURE)]
    needs |= {spellings.get(name.lower(), name) for name in named}
    needs |= {"columnMapping"} if fields.is_mapped(properties) else set()
    needs |= {"v2Checkpoint"} if properties.get("delta.checkpointPolicy") == "v2" else set()
    writer = int(properties.get(WRITER, 1))
    return needs | (features.implied_by(writer) if writer < features.LISTING_WRITER else set())


def refuse_reserved_columns(schema: Json) -> None:
    for name in ("_change_type", "_commit_version", "_commit_timestamp"):
        if fields.named(schema["fields"], name):
            raise AnalysisException(
                f"[DELTA_TABLE_ALREADY_CONTAINS_CDC_COLUMNS] The column {name} is reserved by the change data feed."
            )


def retention_hours(state: Snapshot) -> float:
    parts = re.findall(r"(\d+)\s+([a-z]+?)s?\b", state.properties.get(RETENTION, "1 week").lower())
    return sum(int(count) * SECONDS.get(unit, 0) for count, unit in parts) / SECONDS["hour"]


def clustering_columns(state: Snapshot) -> list[list[str]]:
    """Spark keeps them in a domain, by physical name. Sail cannot write such a table, so ours are a property."""
    if CLUSTERING in state.properties:
        return list(json.loads(state.properties[CLUSTERING]))
    logical = {fields.physical_name(field, state): field["name"] for field in fields.within(fields.schema_of(state))}
    listed = json.loads(state.domains.get("delta.clustering", "{}")).get(CLUSTERING, [])
    return [[logical[name] for name in path] for path in listed]
