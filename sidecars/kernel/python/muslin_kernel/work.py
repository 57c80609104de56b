"""The kinds of job that the plugin asks for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from muslin_kernel.errors import Failure
from muslin_kernel.process.frames import Channel

# Each module has `def work(order: Order) -> Outcome`.
MODULES = {
    "PythonFunction": "muslin_kernel.functions.calling",
    "PythonTests": "muslin_kernel.functions.testing",
    "databricks": "muslin_kernel.databricks",
    "lakeViews": "muslin_kernel.spark.lake_views.job",
    "livy": "muslin_kernel.livy.job",
    "notebook": "muslin_kernel.notebooks.job",
    "program": "muslin_kernel.applications",
}


@dataclass(frozen=True)
class Order:
    details: dict[str, Any]
    # Each is a channel that a route has opened to this job, for the principal who started it.
    callers: Iterator[Channel]


@dataclass(frozen=True)
class Outcome:
    output: dict[str, Any] = field(default_factory=dict)
    error: Failure | None = None


def named(name: str) -> Callable[[Order], Outcome]:
    work: Callable[[Order], Outcome] = import_module(MODULES[name]).work
    return work
