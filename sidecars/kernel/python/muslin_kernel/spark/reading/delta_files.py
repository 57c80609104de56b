"""A Delta table read as its Parquet files, for when each row's file is wanted."""

from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.connect import proto
from pyspark.sql.pandas.types import to_arrow_schema

from muslin_kernel.errors import Unsupported
from muslin_kernel.spark.files.options import Options
from muslin_kernel.spark.files.places import place_of
from muslin_kernel.spark.reading import files, listing, parquet_files
from muslin_kernel.spark.reading.staging import Request


def by_file(frame: DataFrame, source: proto.Read.DataSource) -> DataFrame:
    from deltalake import DeltaTable

    root, version = place_of(source.paths[0]), Options(source.options).get("versionAsOf")
    table = DeltaTable(root.url, version=int(version) if version else None)
    metadata = table.metadata()
    maps_columns = metadata.configuration.get("delta.columnMapping.mode", "none") != "none"
    added = pa.table(table.get_add_actions(flatten=True))
    paths = [unquote(path) for path in added["path"].to_pylist()]
    if maps_columns or "deletionVectors" in (table.protocol().reader_features or []) or any(":/" in p for p in paths):
        raise Unsupported(
            "on Sail, a row's file is not known in a table with deletion vectors, column mapping or cloned files",
            "run the notebook on Apache Spark",
        )
    schema, keys = to_arrow_schema(frame.schema.toNullable(), timezone="UTC"), metadata.partition_columns
    found = list(listing.files_at((root / path for path in paths), root.url))
    rows = parquet_files.read(Request(found, Options({}), pa.schema([f for f in schema if f.name not in keys])))
    columns = files.named(rows, {key: added[f"partition.{key}"].cast(schema.field(key).type) for key in keys})
    return rows.frame.select(*(columns[name.lower()] for name in schema.names))
