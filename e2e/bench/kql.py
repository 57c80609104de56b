"""Times KQL over REST beside duckdb-kql, and streaming ingestion. Usage: kql.py BINARY [EVENTS].

Both engines get the same Parquet files, which Muslin ingests. A query's time is the median of its runs after the
first, for both. The temporary folder must be on a disk that really syncs.
"""

import gzip
import json
import math
import os
import sys
import tempfile
import time
from contextlib import closing
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import duckdb_kql
import requests
from server import Server, serve
from side_by_side import Work, compare
from sql import Muslin, median, timed
from verdict import report

FILES = 4
BATCH, BATCHES = 5_000, 200
COLUMNS = """Timestamp: datetime, StoreId: long, CustomerId: long, Kind: string, Region: string, Amount: real,
    Millis: long, Message: string, Payload: dynamic"""
EVENTS = """
select timestamp '2026-01-01' + to_microseconds(n * (2592000000000 // {count})) as Timestamp,
    (hash(n, 1) % 500)::bigint as StoreId, (hash(n, 2) % 200000)::bigint as CustomerId,
    ['view', 'view', 'view', 'cart', 'sale', 'sale', 'refund', 'error'][1 + (hash(n, 3) % 8)::int] as Kind,
    'region-' || (hash(n, 1) % 500 % 12) as Region, (hash(n, 4) % 20000) / 100 as Amount,
    (hash(n, 5) % 100 * (hash(n, 6) % 50))::bigint as Millis,
    ['request served', 'cache miss', 'upstream timeout', 'retry queued'][1 + (hash(n, 7) % 4)::int]
        || ' on node' || (hash(n, 8) % 64) || ' status=' || [200, 200, 404, 503][1 + (hash(n, 9) % 4)::int] as Message,
    json_object('device', ['web', 'ios', 'android'][1 + (hash(n, 10) % 3)::int],
        'items', (hash(n, 11) % 9)::int) as Payload
from range({start}, {end}) as numbers(n)
"""
QUERIES = {
    "count by": "Events | summarize n = count() by Kind",
    "one day": """Events | where Timestamp between (datetime(2026-01-10) .. datetime(2026-01-11)) and Kind == 'sale'
        | summarize revenue = sum(Amount) by Region""",
    "time bins": "Events | summarize n = count(), mean = avg(Millis) by bin(Timestamp, 1h)",
    "top": "Events | where Kind == 'sale' | summarize spent = sum(Amount) by CustomerId | top 10 by spent",
    "dcount": "Events | summarize customers = dcount(CustomerId) by Region",
    "has": "Events | where Message has 'timeout' | summarize n = count() by Region",
    "extract": """Events | where Kind == 'error' | extend status = toint(extract('status=([0-9]+)', 1, Message))
        | summarize n = count() by status""",
    "dynamic": "Events | summarize items = sum(tolong(Payload.items)) by device = tostring(Payload.device)",
    "latest": "Events | summarize arg_max(Timestamp, Amount, Kind) by StoreId",
    "join": """Events | where Kind == 'refund' | summarize refunds = count() by CustomerId
        | join kind=inner (Events | where Kind == 'sale' | summarize sales = count() by CustomerId) on CustomerId
        | where refunds > sales | count""",
}


def generate(count: int) -> list[Path]:
    folder = Path(os.environ.get("CACHE", Path.home() / ".cache/muslin"), f"events-{count}")
    if not (folder / "ready").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for part in range(FILES):
            rows = EVENTS.format(count=count, start=count * part // FILES, end=count * (part + 1) // FILES)
            duckdb.connect().sql(rows).write_parquet(str(folder / f"{part}.parquet"))
        (folder / "ready").touch()
    return sorted(folder.glob("*.parquet"))


class Eventhouse:
    def __init__(self, server: Server) -> None:
        self.muslin, info = Muslin(server), json.loads((server.data_dir / "server.json").read_text())
        self.url, self.http = self.muslin.create("eventhouses")["properties"]["queryServiceUri"], requests.Session()
        self.http.trust_env, self.http.verify, self.http.proxies = False, info["ca_bundle"], {"https": info["proxy"]}
        self.http.headers["Authorization"] = f"Bearer {server.endpoint('', 'https://kusto.kusto.windows.net').token}"

    def post(self, path: str, **options: Any) -> Any:
        response = self.http.post(f"{self.url}/v1/rest/{path}", **options)
        return response.json()["Tables"][0]["Rows"] if response.ok else sys.exit(response.text)

    def run(self, text: str) -> Any:
        return self.post("mgmt" if text.startswith(".") else "query", json={"db": "eventhouses", "csl": text})

    def load(self, file: Path) -> None:
        lake, path = self.muslin.lake, f"/{self.muslin.files}/{file.name}"
        with closing(lake.connect()) as connection, file.open("rb") as content:
            lake.send(connection, "PUT", path, (content, 0, file.stat().st_size)).read()
        self.run(f".ingest into table Events ('https://onelake.dfs.fabric.microsoft.com{path}')")


def are_same(ours: Any, theirs: Any) -> bool:
    def cells(rows: Any) -> list[Any]:
        def plain(cell: Any) -> Any:
            is_time = isinstance(cell, str) and cell.endswith("Z")
            return datetime.fromisoformat(cell[:-1]) if is_time else cell

        return [cell for row in sorted(tuple(map(plain, row)) for row in rows) for cell in row]

    a, b = cells(ours), cells(theirs)
    return len(a) == len(b) and all(
        x == y or isinstance(y, float) and math.isclose(x, y) for x, y in zip(a, b, strict=True)
    )


def queries(house: Eventhouse, files: list[Path]) -> dict[str, bool]:
    duck = duckdb_kql.connect()
    duck.read_parquet([str(file) for file in files]).create_view("Events")
    house.run(f".create table Events ({COLUMNS})")
    print(f"ingested in {sum(timed(partial(house.load, file))[0] for file in files):.0f} ms")

    def fetch(text: str) -> Any:
        return duckdb_kql.kql(duck, text).fetchall()

    pairs: dict[str, tuple[Work, Work]] = {
        name: (partial(house.run, it), partial(fetch, it)) for name, it in QUERIES.items()
    }
    wrong, total, mean = compare(pairs, are_same, lambda ours, theirs: theirs / ours)
    speed = f"they run {total:.1f} times as fast in all, and {mean:.1f} by geometric mean (target 2)"
    return {
        f"{len(QUERIES) - len(wrong)} of {len(QUERIES)} queries have duckdb-kql's answers {wrong or ''}": not wrong,
        speed: min(total, mean) >= 2,
    }


def streaming(house: Eventhouse) -> dict[str, bool]:
    """One client sends gzipped JSON and waits for each commit. The second table keeps a materialized view."""
    relation = duckdb.connect().sql(
        f"select to_json(it) from ({EVENTS.format(count=10**7, start=0, end=BATCH * BATCHES)}) as it"
    )
    lines = [row[0] for row in relation.fetchall()]
    bodies = [gzip.compress("\n".join(lines[at : at + BATCH]).encode(), 1) for at in range(0, len(lines), BATCH)]
    house.run(f".create tables Plain ({COLUMNS}), Viewed ({COLUMNS})")
    view = "Viewed | summarize count(), sum(Amount) by StoreId, bin(Timestamp, 1h)"
    house.run(f".create materialized-view Hourly on table Viewed {{ {view} }}")
    results = {}
    for table, label in ("Plain", "into a table"), ("Viewed", "with a materialized view"):
        started = time.perf_counter()
        for body in bodies:
            house.post(f"ingest/eventhouses/{table}?streamFormat=json", data=body, headers={"Content-Encoding": "gzip"})
        rate = BATCH * BATCHES / (time.perf_counter() - started)
        is_whole = house.run(f"{table} | where isnotnull(Timestamp) | count") == [[BATCH * BATCHES]]
        results[f"{rate:,.0f} events a second are streamed {label} (target 100,000)"] = is_whole and rate >= 100_000
    return results


def main() -> int:
    files = generate(int(sys.argv[2]) if sys.argv[2:] else 10_000_000)
    with tempfile.TemporaryDirectory() as scratch, serve(Path(scratch, "data")) as server:
        house = Eventhouse(server)
        results = streaming(house) | queries(house, files)
        print(f"a trivial query takes {median(partial(house.run, 'print 1'), 200):.1f} ms")
        print(f"the server took at most {server.megabytes('VmHWM'):.0f} MB")
    return report(results)


if __name__ == "__main__":
    sys.exit(main())
