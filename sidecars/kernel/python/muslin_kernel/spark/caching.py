"""Caches and checkpoints on Sail, which has only the second.

A cache changes a result only if computing the frame again could give other rows, so only then are its rows kept.
"""

import re

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql.connect import proto

from muslin_kernel.spark import names, references
from muslin_kernel.spark.catalog import hidden, temporary
from muslin_kernel.spark.catalog.metastore import View
from muslin_kernel.spark.correcting import queries
from muslin_kernel.spark.engine import engine, relation_of
from muslin_kernel.spark.sql_text import Cursor, quoted

VOLATILE = re.compile(
    rb"(?i)(?<![a-z_])(uuid|rand[n]?|random|shuffle|now|current_timestamp|monotonically_increasing_id)(?![a-z_])|cloudpickle"
)

# The engine drops a checkpoint's rows with its frame, which a view may outlive.
_checkpoints: list[DataFrame] = []
_cached: set[View | str] = set()


def is_volatile(relation: proto.Relation) -> bool:
    return bool(engine().sail) and any(map(VOLATILE.search, hidden.with_views(relation.SerializeToString())))


def checkpoint(relation: proto.Relation) -> proto.Relation:
    hidden.refresh(relation.SerializeToString())
    _checkpoints.append(kept := engine().frame(relation).localCheckpoint())
    return relation_of(kept)


def key(parts: list[str]) -> View | str:
    found = names.existing(parts)
    return found if isinstance(found, View) else found.url


def cache(parts: list[str]) -> None:
    if view := temporary.find(parts):
        relation = proto.Relation(sql=proto.SQL(query=queries.corrected(references.query_of(view))))
        if is_volatile(relation):
            kept = View(f"SELECT * FROM {hidden.view_of(checkpoint(relation))}")
            temporary.add(parts[-1], kept, is_global=len(parts) > 1, replace=True)
    _cached.add(key(parts))


def is_cached(parts: list[str]) -> bool:
    return key(parts) in _cached


def uncache(parts: list[str]) -> None:
    _cached.discard(key(parts))


def clear(cursor: Cursor | None = None) -> None:
    _cached.clear()


def cache_statement(cursor: Cursor) -> None:
    parts = cursor.name()
    if cursor.take("OPTIONS"):
        cursor.bracketed()
    if cursor.take("AS") or not cursor.is_at_end():
        if len(parts) > 1:
            raise AnalysisException(f"[TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS] {quoted(parts[-1])} cannot have a database.")
        name = references.hidden_view(engine().sql(references.resolved(cursor.until())))
        temporary.add(parts[0], View(f"SELECT * FROM {name}"), is_global=False, replace=False)
    cache(parts)


def uncache_statement(cursor: Cursor) -> None:
    may_lack, parts = cursor.take("IF EXISTS"), cursor.name()
    cursor.end()
    if not may_lack or names.find(parts):
        uncache(parts)


def refresh_statement(cursor: Cursor) -> None:
    """Each query reads the table's log anew."""
    names.existing(cursor.name())
    cursor.end()
