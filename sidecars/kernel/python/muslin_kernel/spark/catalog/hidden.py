"""The engine's own temporary views, by which SQL text reads a frame.

Invariant: a name means one frame for ever, so a query keeps its meaning when the notebook's view is replaced.
"""

import itertools
import re
from dataclasses import dataclass

from pyspark.sql.connect import proto

from muslin_kernel.spark.engine import engine

NAME = re.compile(rb"_muslin_view_\d+_")
STORAGE = re.compile(rb"abfss://|file:|delta")


@dataclass(frozen=True)
class Hidden:
    relation: proto.Relation
    # The views that it reads, itself or through others.
    inner: set[bytes]
    reads_storage: bool


_numbers = itertools.count()
_views: dict[bytes, Hidden] = {}


def view_of(relation: proto.Relation) -> str:
    name, plan = f"_muslin_view_{next(_numbers)}_", relation.SerializeToString()
    refresh(plan)
    register(name, relation)
    inner = read_by(plan)
    _views[name.encode()] = Hidden(
        relation, inner, bool(STORAGE.search(plan)) or any(_views[each].reads_storage for each in inner)
    )
    return name


def refresh(plan: bytes) -> None:
    """Sail's view keeps the version of each table that it first saw, where Spark's follows the table."""
    # A view reads only older ones.
    for name in sorted(read_by(plan), key=lambda name: (len(name), name)):
        if engine().sail and _views[name].reads_storage:
            register(name.decode(), _views[name].relation)


def read_by(plan: bytes) -> set[bytes]:
    return {each for name in set(NAME.findall(plan)) if name in _views for each in (name, *_views[name].inner)}


def with_views(plan: bytes) -> list[bytes]:
    return [plan, *(_views[name].relation.SerializeToString() for name in read_by(plan))]


def register(name: str, relation: proto.Relation) -> None:
    command = proto.Command()
    command.create_dataframe_view.name, command.create_dataframe_view.replace = name, True
    command.create_dataframe_view.input.CopyFrom(relation)
    engine().spark.client.execute_command(command)
