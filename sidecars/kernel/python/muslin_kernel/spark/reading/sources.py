"""Which reader a format has."""

from pyspark.sql import DataFrame
from pyspark.sql.connect import proto

from muslin_kernel.spark import names
from muslin_kernel.spark.engine import engine


def read(source: proto.Read.DataSource) -> DataFrame:
    """Returns a frame of the engine's."""
    source.paths[:] = [names.url_of(path) for path in source.paths]
    return engine().frame(proto.Relation(read=proto.Read(data_source=source)))


def read_table(table: names.Table, options: dict[str, str]) -> DataFrame:
    return engine().spark.read.format("delta").options(**options).load(table.url)
