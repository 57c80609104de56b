"""The parts of classic PySpark that notebooks touch in passing. Spark Connect has no JVM, and so no RDDs."""
# ruff: noqa: N802, N803

import os
import uuid
from collections.abc import Callable, Iterable
from functools import wraps
from types import SimpleNamespace
from typing import Any, NoReturn

from pyspark import SparkConf
from pyspark.sql import DataFrame, functions

from muslin_kernel.context import session
from muslin_kernel.errors import Unsupported
from muslin_kernel.spark import settings

WAY_OUT = "use DataFrames, with `udf` or `mapInPandas` for Python code, and `notebookutils.fs` for files"


def refuse(what: str) -> NoReturn:
    raise Unsupported(f"`{what}` needs the JVM or RDDs, which Spark Connect does not have", WAY_OUT)


class Absent:
    """Refuses each name that it has not been given."""

    def __init__(self, shown: str, **present: Any) -> None:
        vars(self).update(present, _shown=shown)

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("__", "_repr_", "_ipython_")):
            raise AttributeError(name)
        refuse(f"{self._shown}.{name}")


class RDD(Absent):
    """Local values on their way to `spark.read.json` or `createDataFrame`."""

    def __init__(self, spark: Any, values: Iterable[Any]) -> None:
        super().__init__("RDD")
        self._spark, self.values_given = spark, list(values)

    def toDF(self, schema: Any = None) -> DataFrame:
        frame: DataFrame = self._spark.createDataFrame(self.values_given, schema)
        return frame


def reading_lines(read: Callable[..., DataFrame]) -> Callable[..., DataFrame]:
    """Lets a method of `spark.read` take an RDD of text, by way of a file."""

    @wraps(read)
    def method(reader: object, path: Any, *arguments: Any, **options: Any) -> DataFrame:
        if isinstance(path, RDD):
            # In JSON a line's end is only ever white space.
            records = (
                str(each).replace("\n", " ") if read.__name__ == "json" else str(each) for each in path.values_given
            )
            file = session().scratch / f"{uuid.uuid4().hex}.txt"
            file.write_text("".join(f"{record}\n" for record in records))
            path, options = file.as_uri(), {**options, "multiLine": False}
        return read(reader, path, *arguments, **options)

    return method


def rdd_of(frame: DataFrame) -> Absent:
    def partitions() -> int:
        return (
            int(frame.select(functions.spark_partition_id().alias("id")).groupBy().max("id").collect()[0][0] or 0) + 1
        )

    return Absent("rdd", isEmpty=frame.isEmpty, count=frame.count, collect=frame.collect, getNumPartitions=partitions)


class SparkContext(Absent):
    _active_spark_context: "SparkContext | None" = None

    def __init__(self, *_arguments: object, **_options: object) -> None:
        raise ValueError("Cannot run multiple SparkContexts at once: use `SparkContext.getOrCreate()`")

    @classmethod
    def start(cls, spark: Any) -> "SparkContext":
        context = cls._active_spark_context = cls.__new__(cls)
        known = settings.values()
        Absent.__init__(
            context,
            "sc",
            _spark=spark,
            _properties={},
            applicationId=known["spark.app.id"],
            appName=known["spark.app.name"],
            master=known["spark.master"],
            version=settings.VERSION,
            defaultParallelism=os.cpu_count(),
        )
        return context

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> "SparkContext | None":
        return cls._active_spark_context

    def getConf(self) -> SparkConf:
        return SparkConf().setAll(list(settings.values().items()))

    @property
    def _conf(self) -> SparkConf:
        return self.getConf()

    def setLocalProperty(self, key: str, value: str) -> None:
        self._properties[key] = value

    def getLocalProperty(self, key: str) -> Any:
        return self._properties.get(key)

    def setJobDescription(self, value: str) -> None:
        self.setLocalProperty("spark.job.description", value)

    def setJobGroup(self, groupId: str, description: str, interruptOnCancel: bool = False) -> None:
        self.setLocalProperty("spark.jobGroup.id", groupId)
        self.setJobDescription(description)

    def setLogLevel(self, logLevel: str) -> None:
        """The engine's log is not shown."""

    def setCheckpointDir(self, dirName: str) -> None:
        """Checkpoints last only as long as the session, and are kept with it."""

    def parallelize(self, c: Iterable[Any], numSlices: int | None = None) -> RDD:
        return RDD(self._spark, c)

    def emptyRDD(self) -> RDD:
        return self.parallelize([])

    def broadcast(self, value: object) -> SimpleNamespace:
        """It travels inside each function that uses it, so there is nothing to release."""
        return SimpleNamespace(value=value, unpersist=lambda blocking=False: None, destroy=lambda blocking=False: None)

    def stop(self) -> None:
        self._spark.stop()


class SQLContext:
    def __init__(self, sparkContext: SparkContext, sparkSession: object = None) -> None:
        spark = self.sparkSession = sparkContext._spark
        self.setConf, self.getConf = spark.conf.set, spark.conf.get
        self.cacheTable, self.uncacheTable = spark.catalog.cacheTable, spark.catalog.uncacheTable
        self.clearCache, self.dropTempTable = spark.catalog.clearCache, spark.catalog.dropTempView

    @classmethod
    def getOrCreate(cls, sc: SparkContext) -> "SQLContext":
        return cls(sc)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.sparkSession, name)

    def tableNames(self, dbName: str | None = None) -> list[str]:
        return [table.name for table in self.sparkSession.catalog.listTables(dbName)]

    def registerDataFrameAsTable(self, df: DataFrame, tableName: str) -> None:
        df.createOrReplaceTempView(tableName)


def java_session(catalog: Any) -> Absent:
    """Java's methods take the database first."""

    def table_exists(*parts: str) -> Any:
        return catalog.tableExists(*reversed(parts))

    java_catalog = Absent(
        "_jsparkSession.catalog()",
        tableExists=table_exists,
        databaseExists=catalog.databaseExists,
        currentDatabase=catalog.currentDatabase,
    )
    return Absent("_jsparkSession", catalog=lambda: java_catalog)
