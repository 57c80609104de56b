"""The engine behind the gateway, through a client that shares the notebook's session and has nothing rewritten."""

import atexit
import threading
import uuid
from dataclasses import dataclass
from typing import cast

from pysail.spark import SparkConnectServer
from pyspark.sql.connect import proto
from pyspark.sql.connect.client import DefaultChannelBuilder
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.plan import LogicalPlan
from pyspark.sql.connect.session import SparkSession

from muslin_kernel.context import session
from muslin_kernel.spark import cluster, sail

CHANNEL = [
    # The notebook's proxy is the host, which leads to no cluster.
    ("grpc.enable_http_proxy", 0),
    # Sail takes no second connection, so all clients share the first, and never let it go.
    ("grpc.client_idle_timeout_ms", 2**31 - 1),
]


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
    spark = SparkSession(DefaultChannelBuilder(address, CHANNEL), userId="muslin")
    client = spark.client.disable_reattachable_execute()
    # An engine that has gone would be tried for ten minutes, and a write could be made twice.
    client.set_retry_policies([])
    # It would only ask the engine to drop models, which go with the session.
    atexit.unregister(client._on_exit)
    # The gateway must be able to read each plan.
    client._plan_compression_threshold, client._plan_compression_algorithm = -1, "NONE"
    return spark


_starting = threading.Lock()
_started: list[Engine] = []


def engine() -> Engine:
    with _starting:
        if not _started:
            _started.append(join_cluster() if session().host.settings.spark else start_sail())
    return _started[0]


def join_cluster() -> Engine:
    address = f"{cluster.address()};session_id={uuid.uuid4()}"
    spark = connect(address)
    cluster.prepare(spark)
    atexit.register(spark.client.release_session)
    return Engine(address, spark, None)


def start_sail() -> Engine:
    server = sail.start()
    assert server.listening_address
    address = "sc://{}:{}/;session_id={}".format(*server.listening_address, uuid.uuid4())
    spark = connect(address)
    # The first call makes the connection.
    spark.client.get_configs("spark.sql.session.timeZone")
    sail.close_door(server.listening_address)
    return Engine(address, spark, server)
