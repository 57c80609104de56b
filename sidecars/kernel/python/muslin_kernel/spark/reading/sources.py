"""Which reader a format has."""

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql.connect import proto

from muslin_kernel.spark import names
from muslin_kernel.spark.engine import engine, relation_of
from muslin_kernel.spark.files import formats, places
from muslin_kernel.spark.files.options import Options, setting_of
from muslin_kernel.spark.reading import delta, files

# Spark lists files and infers their schema once, at the read, while a plan is rewritten at every action.
_reads: dict[tuple[int, bytes], proto.Relation] = {}


def read(source: proto.Read.DataSource, plan_id: int | None = None) -> DataFrame:
    """Returns a frame of the engine's. Reads with the same `plan_id` are one read."""
    options = Options(source.options)
    name = formats.short_name(source.format or setting_of("spark.sql.sources.default", "delta"))
    paths = [*filter(None, [options.get("path")]), *source.paths]
    if name == "delta":
        if len(paths) != 1 or source.schema:
            raise AnalysisException("A Delta table is read from exactly one path, and with no schema but its own.")
        return read_table(
            names.at(paths[0]), {key: value for key, value in source.options.items() if key.lower() != "path"}
        )
    if engine().sail is None and not formats.is_kusto(name):
        return engine().frame(proto.Relation(read=proto.Read(data_source=for_apache_spark(source))))

    def fresh() -> proto.Relation:
        if formats.is_kusto(name):
            from muslin_kernel.spark import kusto

            return relation_of(kusto.read(options))
        return relation_of(files.read(name, paths, options, source.schema))

    if plan_id is None:
        return engine().frame(fresh())
    key = plan_id, source.SerializeToString(deterministic=True)
    if key not in _reads:
        _reads[key] = fresh()
    return engine().frame(_reads[key])


def for_apache_spark(source: proto.Read.DataSource) -> proto.Read.DataSource:
    source.paths[:] = map(places.url_for_apache_spark, source.paths)
    for key in [key for key in source.options if key.lower() in ("path", "basepath")]:
        source.options[key] = places.url_for_apache_spark(source.options[key])
    return source


def read_table(table: names.Table, options: dict[str, str]) -> DataFrame:
    return delta.read(table, options)
