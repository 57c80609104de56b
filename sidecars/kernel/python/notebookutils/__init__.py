"""Fabric's utilities for notebooks. Each module is imported when it is first used."""

from importlib import import_module
from typing import Any

MODULES = [
    "common",
    "conf",
    "connections",
    "credentials",
    "data",
    "env",
    "fabricClient",
    "fs",
    "lakehouse",
    "mssparkutils",
    "notebook",
    "runtime",
    "session",
    "udf",
    "variableLibrary",
]
__all__ = [*MODULES]  # noqa: PLE0604


def __getattr__(name: str) -> Any:
    if name in MODULES:
        return import_module(f"notebookutils.{name}")
    raise AttributeError(f"module 'notebookutils' has no attribute {name!r}")
