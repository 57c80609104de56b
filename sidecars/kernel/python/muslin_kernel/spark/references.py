"""Finds the tables that a piece of SQL reads, and puts their paths in their place."""

from muslin_kernel.spark import names
from muslin_kernel.spark.sql_text import Cursor


def resolved(text: str) -> str:
    """Takes a query, or an expression that may hold some."""
    cursor, pieces, copied = Cursor(text), [], 0
    while not cursor.is_at_end():
        if cursor.next().key in ("FROM", "JOIN") and not cursor.sees("("):
            start = cursor.tokens[cursor.position].start
            if table := names.unless_view(cursor.name()):
                pieces += [text[copied:start], table.existing().sql]
                copied = cursor.tokens[cursor.position - 1].end
    return "".join(pieces) + text[copied:]
