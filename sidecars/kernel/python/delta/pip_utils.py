"""How a program outside Fabric asks for Delta."""

from pyspark.sql import SparkSession

from muslin_kernel.errors import Unsupported


def configure_spark_with_delta_pip(
    spark_session_builder: SparkSession.Builder, extra_packages: list[str] | None = None
) -> SparkSession.Builder:
    """The session has Delta already."""
    if extra_packages:
        raise Unsupported("a running session cannot load Maven packages", "add the jars to your Apache Spark cluster")
    return spark_session_builder
