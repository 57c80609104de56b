"""A table's schema as the JSON of its log, in which fields are found and changed in place."""

import json
import uuid
from collections.abc import Iterator
from typing import Any

from pyspark.errors import AnalysisException

from muslin_kernel.spark.maintaining.log import Json, Snapshot

MAPPING_MODE, LAST_ID = "delta.columnMapping.mode", "delta.columnMapping.maxColumnId"
ID, PHYSICAL_NAME = "delta.columnMapping.id", "delta.columnMapping.physicalName"
INNER_TYPES = {"element": "elementType", "key": "keyType", "value": "valueType"}


def schema_of(state: Snapshot) -> Json:
    schema: Json = json.loads(state.metadata["schemaString"])
    return schema


def is_mapped(properties: dict[str, str]) -> bool:
    return properties.get(MAPPING_MODE, "none").lower() != "none"


def named(fields: list[Json], name: str) -> Json | None:
    return next((field for field in fields if field["name"].lower() == name.lower()), None)


def siblings(schema: Json, path: list[str]) -> list[Json]:
    """The fields of the struct that holds, or would hold, the last name of the path."""
    holder: Any = schema
    for name in path[:-1]:
        if isinstance(holder, str):
            raise unresolved(path)
        if holder["type"] == "struct":
            holder = (named(holder["fields"], name) or {}).get("type", "")
        else:
            holder = holder.get(INNER_TYPES.get(name.lower()), "")
    if isinstance(holder, str) or holder["type"] != "struct":
        raise unresolved(path)
    found: list[Json] = holder["fields"]
    return found


def find(schema: Json, path: list[str]) -> Json:
    if field := named(siblings(schema, path), path[-1]):
        return field
    raise unresolved(path)


def unresolved(path: list[str]) -> AnalysisException:
    return AnalysisException(f"[UNRESOLVED_COLUMN] A column or field with name `{'.'.join(path)}` cannot be resolved.")


def within(data_type: Any) -> Iterator[Json]:
    """Every field, however deep."""
    if isinstance(data_type, dict):
        for field in data_type.get("fields", []):
            yield field
            yield from within(field["type"])
        for key in INNER_TYPES.values():
            yield from within(data_type.get(key))


def number(schema: Json, properties: dict[str, str], keeps_names: bool) -> dict[str, str]:
    """Maps the fields that are not mapped yet, and returns the properties with the last id.

    Fields that files hold already must keep their names there. A new one must not, lest it find a dropped one's values.
    """
    last = int(properties.get(LAST_ID, 0))
    for field in within(schema):
        if ID not in field.setdefault("metadata", {}):
            last += 1
            field["metadata"] |= {ID: last, PHYSICAL_NAME: field["name"] if keeps_names else f"col-{uuid.uuid4()}"}
    return {**properties, LAST_ID: str(last)}


def physical_name(field: Json, state: Snapshot) -> str:
    name: str = field["metadata"][PHYSICAL_NAME] if is_mapped(state.properties) else field["name"]
    return name


def spelled(schema: Json, path: list[str]) -> list[str]:
    return [find(schema, path[:length])["name"] for length in range(1, len(path) + 1)]
