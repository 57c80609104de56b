"""A table's protocol, as the set of features that it stands for."""

import re
from collections.abc import Iterable

from muslin_kernel.spark.maintaining.log import Json

LISTING_READER, LISTING_WRITER = 3, 7
# The writer version that brings each feature, in protocols that list none.
LEGACY = {
    "appendOnly": 2,
    "invariants": 2,
    "checkConstraints": 3,
    "changeDataFeed": 4,
    "generatedColumns": 4,
    "columnMapping": 5,
    "identityColumns": 6,
}
FOR_READERS = {"deletionVectors", "timestampNtz", "typeWidening", "v2Checkpoint", "vacuumProtocolCheck", "variantType"}
# A commit of ours keeps the rules of these, but never turns one on: the table would need more than the commit, or
# Sail, delta-rs or the host would lose the use of it.
TOLERATED = {"clustering", "rowTracking", "typeWidening", "typeWidening-preview"}
KNOWN = {*LEGACY, *FOR_READERS, "allowColumnDefaults", "domainMetadata", "inCommitTimestamp"} - TOLERATED


def implied_by(writer: int) -> set[str]:
    return {feature for feature, since in LEGACY.items() if since <= writer}


def of(protocol: Json) -> set[str]:
    writer = protocol["minWriterVersion"]
    return set(protocol.get("writerFeatures") or []) if writer >= LISTING_WRITER else implied_by(writer)


def of_types(schema_json: object) -> set[str]:
    found = re.findall(r'[tT]ype":"(timestamp_ntz|variant)"', str(schema_json))
    return {"variantType" if name == "variant" else "timestampNtz" for name in found}


def including(protocol: Json, wanted: Iterable[str]) -> Json:
    """The lowest protocol that has the old features and these."""
    features = of(protocol) | set(wanted)
    if features == of(protocol):
        return protocol
    mapped = features & {"columnMapping"}
    for writer in range(1, LISTING_WRITER):
        if implied_by(writer) == features:
            return {"minReaderVersion": 2 if mapped else 1, "minWriterVersion": writer}
    listed = {"minWriterVersion": LISTING_WRITER, "writerFeatures": sorted(features)}
    if for_readers := features & FOR_READERS | set(protocol.get("readerFeatures") or []):
        return {"minReaderVersion": LISTING_READER, "readerFeatures": sorted(for_readers | mapped), **listed}
    return {"minReaderVersion": 2 if mapped else 1, **listed}
