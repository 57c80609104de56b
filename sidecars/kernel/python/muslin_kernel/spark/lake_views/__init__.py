"""Materialized lake views: Delta tables that keep, in a property, the query that fills them."""
