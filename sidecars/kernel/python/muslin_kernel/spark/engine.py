"""The engine behind the gateway, through a client that shares the notebook's session and has nothing rewritten."""

import os
import threading
import uuid
from dataclasses import dataclass
from typing import cast

from pysail.spark import SparkConnectServer
from pyspark.sql.connect import proto
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.plan import LogicalPlan
from pyspark.sql.connect.session import SparkSession

from muslin_kernel.context import session

SAIL_SETTINGS = {"SAIL_SPARK__SESSION_TIMEOUT_SECS": str(10**7), "RUST_LOG": "off"}


class Ready(LogicalPlan):
    """A plan that is a message already. It keeps its id, by which columns refer to it."""

    def __init__(self, relation: proto.Relation) -> None:
        super().__init__(None)
        self.relation = relation
        if relation.common.HasField("plan_id"):
            self._root_plan_id = relation.common.plan_id
        relation.common.plan_id = self._root_plan_id

    def plan(self, session: object) -> proto.Relation:
        return self.relation


@dataclass(frozen=True)
class Engine:
    address: str
    spark: SparkSession
    # It stops when it is dropped.
    sail: SparkConnectServer | None

    def frame(self, relation: proto.Relation) -> DataFrame:
        """The relation must have been rewritten."""
        copy = proto.Relation()
        copy.CopyFrom(relation)
        return DataFrame(Ready(copy), self.spark)

    def sql(self, text: str) -> DataFrame:
        return cast(DataFrame, self.spark.sql(text))


def relation_of(frame: object) -> proto.Relation:
    frame = cast(DataFrame, frame)
    return frame._plan.plan(frame._session.client)


def connect(address: str) -> SparkSession:
    spark = SparkSession(address, userId="muslin")
    client = spark.client.disable_reattachable_execute()
    # The gateway must be able to read each plan.
    client._plan_compression_threshold, client._plan_compression_algorithm = -1, "NONE"
    return spark


_starting = threading.Lock()
_started: list[Engine] = []


def engine() -> Engine:
    with _starting:
        if not _started:
            _started.append(start())
    return _started[0]


def start() -> Engine:
    os.environ.update(SAIL_SETTINGS)
    os.environ["SAIL_EXECUTION__CHECKPOINT__PATH"] = (session().scratch / "checkpoints").as_uri()
    # Sail recurses over a plan, and Rust's default stack ends near 400 chained steps.
    os.environ["RUST_MIN_STACK"] = str(256 << 20)
    sail = SparkConnectServer()
    sail.start()
    assert sail.listening_address and session()
    address = "sc://{}:{}/;session_id={}".format(*sail.listening_address, uuid.uuid4())
    return Engine(address, connect(address), sail)
