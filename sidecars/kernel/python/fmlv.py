"""Fabric's decorators for materialized lake views, whose refresh runs a notebook's cells again."""

from muslin_kernel.refusing import lacking

__getattr__ = lacking("fmlv", {"materialized_lake_view check": "define the view with CREATE MATERIALIZED LAKE VIEW"})
