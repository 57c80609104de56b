"""`spark.sql`: each statement goes to the handler of its first words, or else to the engine."""

from collections.abc import Callable

from pyspark.sql import DataFrame
from pyspark.sql.connect import proto

from muslin_kernel.spark import references, sql_text
from muslin_kernel.spark.engine import engine, relation_of
from muslin_kernel.spark.maintaining import statements as maintaining
from muslin_kernel.spark.sql_text import Cursor
from muslin_kernel.spark.writing import statements as writing

# A handler gets the cursor past its first words, and returns a frame of the engine's, or None for no rows.
HANDLERS: dict[str, Callable[[Cursor], DataFrame | None]] = {**writing.HANDLERS, **maintaining.HANDLERS}


def run(statement: proto.Relation) -> proto.Relation:
    return relation_of([execute(text) for text in sql_text.statements(statement.sql.query)][-1])


def execute(text: str) -> DataFrame:
    cursor = Cursor(text)
    for words in sorted(HANDLERS, key=len, reverse=True):
        if cursor.take(words):
            frame = HANDLERS[words](cursor)
            return engine().spark.range(0).select() if frame is None else frame
    return engine().sql(references.resolved(text))
