"""The `spark` of a notebook, and the ways in which code asks PySpark for it."""
# ruff: noqa: N802

import sys
import threading
from functools import cache, cached_property
from types import ModuleType
from typing import Any, NoReturn, cast

import pyspark
import pyspark.sql.context
from pyspark.sql import DataFrame
from pyspark.sql.connect import session as remote

from muslin_kernel.errors import Unsupported
from muslin_kernel.spark import classic, frames, settings, wording
from muslin_kernel.spark.catalog import api, temporary
from muslin_kernel.spark.engine import connect, engine
from muslin_kernel.spark.gateway import Gateway


class SparkSession(remote.SparkSession):
    version = settings.VERSION

    # For `isinstance(spark, pyspark.sql.SparkSession)`.
    __class__ = cast(Any, property(lambda _: pyspark.sql.SparkSession))

    @cached_property
    def catalog(self) -> api.Catalog:
        return api.Catalog(self)

    @property
    def conf(self) -> settings.Conf:
        return settings.Conf(self.client)

    @cached_property
    def sparkContext(self) -> classic.SparkContext:
        return classic.SparkContext.start(self)

    def __getattr__(self, name: str) -> Any:
        if name == "_sc":
            return self.sparkContext
        if name == "_jsparkSession":
            return classic.java_session(self.catalog)
        if name in ("_jvm", "_jsc", "_jconf"):
            return classic.Absent(name)
        return object.__getattribute__(self, name)

    def createDataFrame(self, data: Any, *arguments: Any, **options: Any) -> DataFrame:
        return super().createDataFrame(
            data.values_given if isinstance(data, classic.RDD) else data, *arguments, **options
        )

    def newSession(self) -> NoReturn:
        raise Unsupported("`spark.newSession` is not supported", "use `spark`, with other names for temporary views")

    def stop(self) -> None:
        """The engine ends with the run, so that `getOrCreate` can give a session again."""
        temporary.clear()


_starting = threading.Lock()


def spark() -> SparkSession:
    with _starting:
        return start()


@cache
def start() -> SparkSession:
    settings.apply(settings.at_start())
    started: Any = connect(engine().address)
    started.__class__ = SparkSession
    client, handle = started.client, started.client._handle_error
    client._stub = Gateway(client._stub)
    # The gateway's own replies repeat it.
    client._server_session_id = engine().spark.client._server_session_id

    def handle_as_spark(error: Exception) -> None:
        try:
            handle(error)
        except Exception as converted:
            raise wording.as_spark(converted) from None

    client._handle_error = handle_as_spark
    remote.SparkSession._set_default_and_active_session(started)
    frames.install(started)
    answer_for_pyspark(started)
    return cast(SparkSession, started)


def answer_for_pyspark(started: SparkSession) -> None:
    def get_or_create(builder: Any) -> SparkSession:
        settings.apply(
            {name: value for name, value in builder._options.items() if name not in ("spark.master", "spark.remote")}
        )
        return started

    classes: list[Any] = [pyspark.sql.SparkSession, remote.SparkSession]
    for session_class in classes:
        session_class.Builder.getOrCreate = get_or_create
        # PySpark keeps one for each thread.
        session_class.getActiveSession = session_class.active = staticmethod(lambda: started)
    for name, present in {"context": "SparkContext", "rdd": "RDD"}.items():
        module = sys.modules[f"pyspark.{name}"] = ModuleType(f"pyspark.{name}")
        vars(module)[present] = getattr(classic, present)
        vars(pyspark).update({name: module, present: getattr(classic, present)})
    for package in (pyspark, pyspark.sql, pyspark.sql.context):
        vars(package).update(SQLContext=classic.SQLContext, HiveContext=classic.SQLContext)
    pyspark.__all__[:] = [name for name in pyspark.__all__ if name in vars(pyspark)]
    assert started.sparkContext


def predefined() -> dict[str, Any]:
    """The names that a PySpark notebook starts with."""
    context = spark().sparkContext
    return {"spark": spark(), "sc": context, "sqlContext": classic.SQLContext(context)}
