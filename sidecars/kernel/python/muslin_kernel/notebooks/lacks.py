"""Expressions that need what the session's engine lacks, as far as their text shows."""

import ast
from dataclasses import dataclass

from muslin_kernel.context import session

RDD_METHODS = {
    *("aggregate", "aggregateByKey", "cartesian", "cogroup", "collectAsMap", "combineByKey", "countByKey"),
    *("countByValue", "distinct", "filter", "flatMap", "flatMapValues", "fold", "foreach", "foreachPartition", "glom"),
    *("groupBy", "groupByKey", "keyBy", "map", "mapPartitions", "mapPartitionsWithIndex", "mapValues", "reduce"),
    *("reduceByKey", "saveAsTextFile", "sortBy", "sortByKey", "sum", "take", "takeOrdered", "zip", "zipWithIndex"),
    "zipWithUniqueId",
}
CONTEXT_METHODS = {
    *("accumulator", "binaryFiles", "hadoopFile", "newAPIHadoopFile", "pickleFile", "runJob", "sequenceFile"),
    *("textFile", "wholeTextFiles"),
}
JAVA_OBJECTS = {"_jvm", "_jsc", "_jdf", "_jconf"}
# These run in Python alone.
LOCAL_ML = ("pyspark.ml.linalg", "pyspark.ml.param")
CLASSIC_PACKAGES = ("pyspark.mllib", "pyspark.streaming")

USE_FRAMES = "in place of RDDs and the JVM, use DataFrames, with `udf` or `mapInPandas` for Python code"
USE_APACHE = "to run on Apache Spark, set `spark` under [sidecars.kernel] in muslin.toml"


@dataclass(frozen=True)
class Lack:
    what: str
    way_out: str


def last_name(node: ast.expr) -> str | None:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else None


class Names:
    """What the notebook's variables are known to hold."""

    def __init__(self) -> None:
        self.rdds: set[str] = set()
        self.imported: dict[str, str] = {}

    def forget(self, name: str) -> None:
        self.rdds.discard(name)
        self.imported.pop(name, None)

    def is_rdd(self, node: ast.expr) -> bool:
        match node:
            case ast.Attribute(attr="rdd") | ast.Call(func=ast.Attribute(attr="parallelize" | "emptyRDD")):
                return True
        return isinstance(node, ast.Name) and node.id in self.rdds

    def origin(self, node: ast.expr) -> str:
        if isinstance(node, ast.Attribute):
            return f"{self.origin(node.value)}.{node.attr}"
        return self.imported.get(node.id, "") if isinstance(node, ast.Name) else ""

    def lack(self, node: ast.AST) -> Lack | None:
        is_sail = not session().host.settings.spark
        match node:
            case ast.Attribute(value=owner, attr=name) if name in RDD_METHODS and self.is_rdd(owner):
                return Lack(f"`{name}` of an RDD is not supported", USE_FRAMES)
            case ast.Attribute(value=owner, attr=name) if name in CONTEXT_METHODS:
                if last_name(owner) in ("sc", "sparkContext", "_sc"):
                    return Lack(f"`sc.{name}` needs RDDs, which are not supported", USE_FRAMES)
            case ast.Attribute(value=ast.Attribute(attr=name)) if name in JAVA_OBJECTS:
                return Lack(f"`{name}` needs the JVM, which Spark Connect does not reach", USE_FRAMES)
            case ast.Attribute(attr="readStream" | "writeStream") if is_sail:
                return Lack("Structured Streaming needs Apache Spark", USE_APACHE)
            case ast.Call(func=function):
                origin = self.origin(function)
                if origin.startswith(CLASSIC_PACKAGES):
                    return Lack(f"`{origin}` needs RDDs, which are not supported", USE_FRAMES)
                if is_sail and origin.startswith("pyspark.ml.") and not origin.startswith(LOCAL_ML):
                    return Lack(f"`{origin}` needs Apache Spark", USE_APACHE)
        return None
