"""The part of Semantic Link that needs no .NET and no semantic model."""

from sempy import fabric

__all__ = ["fabric"]
