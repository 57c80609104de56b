"""Fabric's utilities for notebooks. Each module is imported when it is first used."""

from importlib import import_module
from typing import Any

HELPFUL = ["credentials", "data", "env", "fs", "lakehouse", "notebook", "runtime", "session", "variableLibrary"]
MODULES = [*HELPFUL, "common", "conf", "connections", "fabricClient", "handlers", "handlers", "mssparkutils", "udf"]
__all__ = [*MODULES]  # noqa: PLE0604


def help(module_name: str = "") -> None:
    if module_name:
        __getattr__(module_name).help()
    else:
        print(f"notebookutils has these modules, each with a `help()` of its own: {', '.join(HELPFUL)}")


def __getattr__(name: str) -> Any:
    if name in MODULES:
        return import_module(f"notebookutils.{name}")
    if name == "nbResPath":
        return import_module("muslin_kernel.notebooks.resources").of_running_notebook()
    raise AttributeError(f"module 'notebookutils' has no attribute {name!r}")
