"""Spark's Kusto format: a query's result as a frame, and a frame's rows as one ingestion."""

import io
import json
import uuid
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import requests
from pyspark.errors import AnalysisException, IllegalArgumentException
from pyspark.sql import DataFrame

from muslin_kernel.context import session
from muslin_kernel.errors import Unsupported
from muslin_kernel.host import refusal
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.files.options import Options

RESOURCE = "https://kusto.kusto.windows.net"
# Half of what the host takes in one request, since a piece's size is a guess.
PIECE_BYTES = 32 << 20
# The connector reads every other type as a string.
ARROW_TYPES = {
    "bool": pa.bool_(),
    "int": pa.int32(),
    "long": pa.int64(),
    "real": pa.float64(),
    "decimal": pa.decimal128(38, 18),
    "datetime": pa.timestamp("us", "UTC"),
}
# By the start of Spark's name. Every other type is written as a string.
KUSTO_TYPES = {
    "bool": ("boolean",),
    "int": ("int", "smallint", "tinyint"),
    "long": ("bigint",),
    "real": ("double", "float"),
    "decimal": ("decimal",),
    "datetime": ("date", "timestamp"),
    "dynamic": ("array", "map", "struct"),
}
# What the connector's JSON of ingestion properties may hold.
PROPERTIES = {"ingestIfNotExists", "creationTime"}
TAG_PREFIXES = {"ingestByTags": "ingest-by:", "dropByTags": "drop-by:", "additionalTags": ""}


class Database:
    def __init__(self, options: Options) -> None:
        host, self.name = session().host, required(options, "kustoDatabase")
        if cluster := options.get("kustoCluster"):
            self.url = cluster.rstrip("/").replace("//ingest-", "//")
        else:
            item = host.find("KQLDatabase", self.name)
            found = host.get(f"/v1/workspaces/{item.workspace_id}/kqlDatabases/{item.id}")
            self.url = found["properties"]["queryServiceUri"]
        if not (urlsplit(self.url).hostname or "").endswith(".kusto.fabric.microsoft.com"):
            raise Unsupported(f"`{self.url}` is not an eventhouse's address, and other clusters are not reached")
        self.http = requests.Session()
        self.http.trust_env, self.http.verify, self.http.proxies = False, str(host.ca_bundle), {"https": host.url}
        self.http.headers["Authorization"] = f"Bearer {options.get('accessToken') or host.token(RESOURCE)}"

    def send(self, method: str, url: str, **options: Any) -> requests.Response:
        response = self.http.request(method, url, **options)
        if not response.ok:
            raise refusal(response)
        return response

    def run(self, text: str) -> Any:
        """The first table of a query or a command."""
        path = "mgmt" if text.lstrip().startswith(".") else "query"
        body = {"db": self.name, "csl": text, "properties": {"Options": {"notruncation": True}}}
        return self.send("POST", f"{self.url}/v1/rest/{path}", json=body).json()["Tables"][0]


def required(options: Options, *names: str) -> str:
    if not (value := options.get(*names)):
        raise IllegalArgumentException(f"The Kusto format needs the option {names[0]}.")
    return value


def quoted(name: str) -> str:
    return f"[{json.dumps(name)}]"


def read(options: Options) -> DataFrame:
    query = options.get("kustoQuery") or quoted(required(options, "kustoTable"))
    table = Database(options).run(query)
    columns = {
        column["ColumnName"]: array([row[place] for row in table["Rows"]], column["ColumnType"])
        for place, column in enumerate(table["Columns"])
    }
    return engine().spark.createDataFrame(pa.table(columns))


def array(values: list[Any], kind: str) -> pa.Array:
    def text(value: Any) -> str:
        if kind == "datetime":
            return f"{value.removesuffix('Z')[:26]}Z"
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))

    texts = pa.array([None if value is None else text(value) for value in values], pa.string())
    return texts.cast(ARROW_TYPES.get(kind, pa.string()))


def write(frame: DataFrame, options: Options, is_append: bool) -> None:
    if not is_append:
        raise AnalysisException("The Kusto format supports only the save mode Append.")
    database, table = Database(options), required(options, "kustoTable")
    if options.text("tableCreateOptions", "").lower() == "createifnotexist":
        columns = ", ".join(f"{quoted(name)}: {kusto_type(kind)}" for name, kind in frame.dtypes)
        database.run(f".create table {quoted(table)} ({columns})")
    names = [row[0] for row in database.run(f".show table {quoted(table)}")["Rows"]]
    rows = frame.toArrow()
    if options.text("adjustSchema", "NoAdjustment").lower() == "noadjustment":
        if rows.num_columns > len(names):
            raise AnalysisException(
                f"The frame has {rows.num_columns} columns, and the table {table} has {len(names)}."
            )
        rows = rows.rename_columns(names[: rows.num_columns])
    elif strays := [name for name in rows.column_names if name not in names]:
        raise AnalysisException(f"The table {table} lacks the columns {strays}.")
    if rows.num_rows:
        ingest(database, table, rows, properties(options))


def kusto_type(spark_type: str) -> str:
    return next((name for name, starts in KUSTO_TYPES.items() if spark_type.startswith(starts)), "string")


def properties(options: Options) -> dict[str, str]:
    given = {
        name: value for name, value in json.loads(options.text("sparkIngestionPropertiesJson", "{}")).items() if value
    }
    if strays := given.keys() - {*PROPERTIES, *TAG_PREFIXES, "flushImmediately"}:
        raise Unsupported(f"the ingestion properties {sorted(strays)} are not supported")
    found = {name: given[name] for name in given.keys() & PROPERTIES}
    found["tags"] = [prefix + tag for name, prefix in TAG_PREFIXES.items() for tag in given.get(name, [])]
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in found.items()}


def ingest(database: Database, table: str, rows: pa.Table, settings: dict[str, str]) -> None:
    container = dict(database.run(".get ingestion resources")["Rows"])["TempStorage"].partition("?")[0]
    step, blobs = max(1, rows.num_rows * PIECE_BYTES // max(1, rows.nbytes)), []
    try:
        for start in range(0, rows.num_rows, step):
            pq.write_table(rows.slice(start, step), content := io.BytesIO())
            blobs.append(f"{container}/{uuid.uuid4()}.parquet")
            database.send("PUT", blobs[-1], data=content.getvalue())
        listed = ", ".join(f"{name} = {json.dumps(value)}" for name, value in settings.items())
        database.run(f".ingest into table {quoted(table)} ({', '.join(map(json.dumps, blobs))}) with ({listed})")
    finally:
        for blob in blobs:
            database.send("DELETE", blob)
