"""Spark, as a Fabric notebook knows it, on Sail or on Apache Spark.

    notebook ──▶ PySpark's Connect client ──▶ gateway ──▶ engine

The engine knows only paths and temporary views. The gateway turns lakehouse names into paths, and does itself, or
refuses, what the engine would fail at or get wrong.
"""
