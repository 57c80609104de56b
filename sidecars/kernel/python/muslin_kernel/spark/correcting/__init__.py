"""Expressions that Sail computes unlike Spark, put in terms that it computes alike.

    SQL text ──queries, parsing──┐                        ┌─ conversions
                                 ├──▶ Term ──▶ rules ─────┼─ operators
    DataFrame API ──messages─────┘                        └─ functions

Most rules depend on types, which Sail itself is asked for. Where one is unknown, the expression stays as written.
"""
