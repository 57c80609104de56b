"""A table's metadata and protocol, as a write creates, replaces or extends them."""

import uuid
from dataclasses import dataclass, field

from pyspark.errors import AnalysisException
from pyspark.sql.types import StructType

from muslin_kernel.spark.maintaining import features, fields, properties
from muslin_kernel.spark.maintaining.adopting import FIRST_PROTOCOL
from muslin_kernel.spark.maintaining.altering import MOST_CLUSTERING_COLUMNS
from muslin_kernel.spark.maintaining.columns import NOT_IN_PARQUET
from muslin_kernel.spark.maintaining.committing import compact, now
from muslin_kernel.spark.maintaining.log import Json
from muslin_kernel.spark.writing import schemas
from muslin_kernel.spark.writing.transaction import Draft

GENERATED, DEFAULT, IDENTITY = "delta.generationExpression", "CURRENT_DEFAULT", "delta.identity."
SESSION_DEFAULTS = "spark.databricks.delta.properties.defaults.", "spark.microsoft.delta.properties.defaults."


@dataclass
class Definition:
    """All that can be said of a new table, but its columns."""

    partitions: list[str] = field(default_factory=list)
    clustering: list[list[str]] = field(default_factory=list)
    properties: dict[str, str] = field(default_factory=dict)
    comment: str | None = None


def define(draft: Draft, schema: StructType, definition: Definition) -> None:
    """Of a table that is replaced, only its identity and its features remain."""
    defaults = {
        f"delta.{name.removeprefix(prefix)}": value
        for name, value in draft.settings.items()
        for prefix in SESSION_DEFAULTS
        if name.startswith(prefix) and f"delta.{name.removeprefix(prefix)}".lower() in properties.SPELLINGS
    }
    given = properties.checked(defaults) | properties.checked(definition.properties)
    needs = properties.needed_features(given)
    properties.require_known(needs)
    kept = properties.without_protocol(given)
    if fields.is_mapped(kept) and fields.LAST_ID in draft.old.properties:
        kept[fields.LAST_ID] = draft.old.properties[fields.LAST_ID]
    draft.new.protocol = protocol_with(draft.old.protocol or FIRST_PROTOCOL, needs)
    draft.new.metadata = {
        "id": draft.old.metadata.get("id") or str(uuid.uuid4()),
        "description": kept.pop("comment", definition.comment),
        "format": {"provider": "parquet", "options": {}},
        "configuration": kept,
        "createdTime": draft.old.metadata.get("createdTime") or now(),
    }
    reshape(draft, schema, definition.partitions, definition.clustering)


def protocol_with(protocol: Json, needs: set[str]) -> Json:
    """Like Delta, it prefers a numbered protocol, which more readers know, to a list of features."""
    if protocol["minWriterVersion"] < features.LISTING_WRITER and needs and needs <= features.LEGACY.keys():
        needs = features.implied_by(max(features.LEGACY[feature] for feature in needs))
    return features.including(protocol, needs)


def reshape(draft: Draft, schema: StructType, partitions: list[str], clustering: list[list[str]] | None = None) -> None:
    if not schema.fields:
        raise AnalysisException("[DELTA_EMPTY_DATA] Data used in creating the Delta table doesn't have any columns.")
    schemas.require_distinct(schema.names)
    shape, configuration = StructType.fromJson(schema.jsonValue()).jsonValue(), draft.new.properties
    if fields.is_mapped(configuration):
        configuration = fields.number(shape, configuration, keeps_names=False)
    elif bad := [column["name"] for column in fields.within(shape) if NOT_IN_PARQUET.search(column["name"])]:
        raise AnalysisException(
            "[DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES] Found invalid character(s) among ' ,;{}()\\n\\t=' in the "
            f"column names {bad}. Rename them, or set the table property {fields.MAPPING_MODE} to name."
        )
    if draft.new.has("delta.enableChangeDataFeed"):
        properties.refuse_reserved_columns(shape)
    if clustering:
        configuration[properties.CLUSTERING] = compact(clustering_keys(shape, clustering, partitions))
    draft.new.protocol = protocol_with(draft.new.protocol, needed_features(draft, shape))
    draft.new.metadata = {
        **draft.new.metadata,
        "schemaString": compact(shape),
        "partitionColumns": schemas.partition_columns(schema, partitions),
        "configuration": configuration,
    }


def extend(draft: Draft, schema: StructType) -> None:
    if schema != draft.new.schema:
        reshape(draft, schema, draft.new.partition_columns)


def clustering_keys(shape: Json, clustering: list[list[str]], partitions: list[str]) -> list[list[str]]:
    if partitions:
        raise AnalysisException(
            "[SPECIFY_CLUSTER_BY_WITH_PARTITIONED_BY_IS_NOT_ALLOWED] Cannot specify both CLUSTER BY and PARTITIONED BY."
        )
    if len(clustering) > MOST_CLUSTERING_COLUMNS:
        raise AnalysisException(
            "[DELTA_CLUSTER_BY_INVALID_NUM_COLUMNS] CLUSTER BY supports up to 4 clustering columns."
        )
    return [fields.spelled(shape, path) for path in clustering]


def needed_features(draft: Draft, shape: Json) -> set[str]:
    keys = {key for column in shape["fields"] for key in column["metadata"]}
    if DEFAULT in keys and "allowColumnDefaults" not in features.of(draft.new.protocol):
        raise AnalysisException(
            "[WRONG_COLUMN_DEFAULTS_FOR_DELTA_FEATURE_NOT_ENABLED] A column can have a DEFAULT only if the table "
            "property 'delta.feature.allowColumnDefaults' is 'supported'."
        )
    marked = {GENERATED: "generatedColumns", f"{IDENTITY}step": "identityColumns"}
    return features.of_types(compact(shape)) | {feature for key, feature in marked.items() if key in keys}
