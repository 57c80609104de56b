"""The other ways to copy the typed orders between formats. Usage: peers.py NAME FROM TO SOURCE TARGET.

Each imports only what it needs, since the whole process is timed. Parquet is Snappy, as Muslin's is, except from
Polars' own Delta sink, which has no such setting. TO is a format, or `upsert` into the Delta table at TARGET.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

FORMATS = ["csv", "json", "parquet", "delta"]
COLUMNS = """{order_id: BIGINT, ordered_at: TIMESTAMP, customer: VARCHAR, city: VARCHAR, quantity: INTEGER,
    price: DOUBLE, paid: BOOLEAN}"""


def polars_orders(kind: str, source: str) -> Any:
    """Parsing the timestamps afterwards, with their format, is five times as fast as leaving them to the reader."""
    import polars as pl

    if kind in ("parquet", "delta"):
        return pl.scan_parquet(source) if kind == "parquet" else pl.scan_delta(source)
    schema = {
        "order_id": pl.Int64,
        "ordered_at": pl.String,
        "customer": pl.String,
        "city": pl.String,
        "quantity": pl.Int32,
        "price": pl.Float64,
        "paid": pl.Boolean,
    }
    ordered_at = pl.col("ordered_at").str.to_datetime("%Y-%m-%d %H:%M:%S", time_zone="UTC", cache=False)
    return (pl.scan_csv if kind == "csv" else pl.scan_ndjson)(source, schema=schema).with_columns(ordered_at)


def duckdb_orders(kind: str, source: str) -> Any:
    """A Delta table's files come from deltalake, since DuckDB's own extension is a download."""
    import duckdb

    if kind == "delta":
        import deltalake

        return duckdb.read_parquet(deltalake.DeltaTable(source).file_uris())
    options = {"csv": f", header = true, auto_detect = false, columns = {COLUMNS}", "json": f", columns = {COLUMNS}"}
    literal = "'{}'".format(source.replace("'", "''"))
    return duckdb.sql(f"FROM read_{kind}({literal}{options.get(kind, '')})")


def to_delta(rows: Any, sink: str, table: str) -> None:
    import deltalake

    if sink == "delta":
        deltalake.write_deltalake(table, rows)
        return
    merger = deltalake.DeltaTable(table).merge(rows, "t.order_id = s.order_id", "s", "t", streamed_exec=False)
    merger.when_matched_update_all().when_not_matched_insert_all().execute()


def file_in(target: str, sink: str) -> str:
    Path(target).mkdir()
    return f"{target}/orders.{sink}"


def with_polars(kind: str, sink: str, source: str, target: str) -> None:
    orders = polars_orders(kind, source)
    if sink in ("delta", "upsert"):
        to_delta(orders.collect(), sink, target)
    elif sink == "parquet":
        orders.sink_parquet(file_in(target, sink), compression="snappy")
    else:
        (orders.sink_csv if sink == "csv" else orders.sink_ndjson)(file_in(target, sink))


def with_polars_sink(kind: str, _: str, source: str, target: str) -> None:
    polars_orders(kind, source).sink_delta(target)


def with_duckdb(kind: str, sink: str, source: str, target: str) -> None:
    import duckdb

    orders = duckdb_orders(kind, source)
    if sink == "delta":
        to_delta(orders.to_arrow_reader(), sink, target)
    else:
        orders.create_view("orders")
        duckdb.execute("COPY orders TO $file", {"file": file_in(target, sink)})


PEERS: dict[str, Callable[[str, str, str, str], None]] = {
    "Polars": with_polars,
    "Polars, own sink": with_polars_sink,
    "DuckDB": with_duckdb,
}


def peers_for(sink: str) -> list[str]:
    return {"delta": [*PEERS], "upsert": ["Polars"]}.get(sink, ["Polars", "DuckDB"])


if __name__ == "__main__":
    PEERS[sys.argv[1]](*sys.argv[2:])
