"""Times T-SQL over TDS: TPC-H beside DuckDB, a trivial query, and one-row inserts. Usage: sql.py BINARY [SCALE].

Both engines read the same Parquet files, which Muslin loads with COPY INTO. A query's time is the median of its runs
after the first, for both. The temporary folder must be on a disk that really syncs. From scale 10 the server has a
memory limit, and each query runs once.
"""

import json
import math
import os
import re
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import mssql_python
from server import Server, serve
from verdict import report

TPCH = Path(__file__).parent / "tpch"
QUERIES = sorted(TPCH.glob("[0-9]*.sql"))
RUNS = 3
SAMPLES = 500
INSERTS = 10_000
LARGE_SCALE, LIMIT_MB = 10, 4_000

Rows = list[tuple[Any, ...]]


def generate(scale: str) -> list[Path]:
    folder = Path(os.environ.get("CACHE", Path.home() / ".cache/muslin"), f"tpch-{scale}")
    if not (folder / "ready").exists():
        program = Path(sys.executable).with_name("tpchgen-cli")
        subprocess.run([program, "parquet", "--scale-factor", scale, "--output-dir", folder], check=True)
        (folder / "ready").touch()
    return sorted(folder.glob("*.parquet"))


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """In milliseconds."""
    started = time.perf_counter()
    result = work()
    return (time.perf_counter() - started) * 1000, result


def median(work: Callable[[], object], runs: int) -> float:
    return statistics.median(timed(work)[0] for _ in range(runs))


class Muslin:
    """A new workspace, with a lakehouse for the files."""

    def __init__(self, server: Server) -> None:
        self.api, self.lake = server.endpoint("", "fabric"), server.endpoint("/onelake", "storage")
        self.token = server.endpoint("", "database").token.encode("utf-16-le")
        os.environ["SSL_CERT_FILE"] = json.loads((server.data_dir / "server.json").read_text())["ca_bundle"]
        self.workspace = self.api.call("POST", "/v1/workspaces", {"displayName": "bench"})["id"]
        self.files = f"{self.workspace}/{self.create('lakehouses')['id']}/Files"

    def create(self, collection: str) -> Any:
        path = f"/v1/workspaces/{self.workspace}/{collection}"
        self.api.call("POST", path, {"displayName": collection})
        while not (found := self.api.call("GET", path)["value"]):
            time.sleep(0.1)
        return found[0]

    def connect(self, collection: str, address: str) -> mssql_python.Cursor:
        """To a new item. `address` is its property that has the server."""
        target = f"Server={self.create(collection)['properties'][address]};Database={collection};Encrypt=yes"
        attributes: dict[int, Any] = {1256: struct.pack("<I", len(self.token)) + self.token}
        return mssql_python.connect(target, autocommit=True, attrs_before=attributes).cursor()

    def load(self, cursor: mssql_python.Cursor, file: Path) -> None:
        with closing(self.lake.connect()) as connection, file.open("rb") as content:
            self.lake.send(connection, "PUT", f"/{self.files}/{file.name}", (content, 0, file.stat().st_size)).read()
        url = f"https://onelake.dfs.fabric.microsoft.com/{self.files}/{file.name}"
        cursor.execute(f"COPY INTO {file.stem} FROM '{url}' WITH (FILE_TYPE = 'PARQUET')")


def ask(cursor: Any, query: str) -> Rows:
    return [tuple(row) for row in cursor.execute(query).fetchall()]


def for_duckdb(query: str) -> str:
    query = re.sub(r"(?i)dateadd\((\w+), *(-?\d+), *('[\d-]+')\)", r"(date \3 + interval (\2) \1)", query)
    top = re.search(r"(?i)\btop \(?(\d+)\)?", query)
    return f"{query.replace(top[0], '').rstrip().rstrip(';')} limit {top[1]}" if top else query


def is_same(ours: object, theirs: object) -> bool:
    """T-SQL cuts a decimal quotient to six places, where DuckDB gives a float."""
    if isinstance(ours, Decimal) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-6)
    return ours == theirs


def tpch(muslin: Muslin, cursor: mssql_python.Cursor, files: list[Path], runs: int) -> dict[str, bool]:
    duck = duckdb.connect()
    cursor.execute((TPCH / "schema.sql").read_text())
    for file in files:
        duck.read_parquet(str(file)).create_view(file.stem)
    print(f"loaded in {sum(timed(partial(muslin.load, cursor, file))[0] for file in files):.0f} ms")
    print(f"{'ms':<8}{'Muslin':>9}{'first':>9}{'DuckDB':>9}{'first':>9}")
    times, wrong = [], []
    for path in QUERIES:
        query, line, answers = path.read_text(), [], []
        for work in partial(ask, cursor, query), partial(ask, duck, for_duckdb(query)):
            first, answer = timed(work)
            line += [median(work, runs) if runs else first, first]
            answers.append([cell for row in answer for cell in row])
        if len(answers[0]) != len(answers[1]) or not all(map(is_same, *answers)):
            wrong.append(path.stem)
        times.append(line)
        print(f"{path.stem:<8}" + "".join(f"{each:>9.0f}" for each in line), flush=True)
    ours, _, theirs, _ = totals = [sum(column) for column in zip(*times, strict=True)]
    print(f"{'total':<8}" + "".join(f"{each:>9.0f}" for each in totals))
    right = len(QUERIES) - len(wrong)
    speed = {f"TPC-H runs {theirs / ours:.2f} times as fast as in DuckDB (target 2)": theirs >= 2 * ours}
    return {f"{right} of 22 queries have DuckDB's answers {wrong or ''}": right == 22, **(speed if runs else {})}


def within_limit(files: list[Path]) -> dict[str, bool]:
    os.environ["MUSLIN_MEMORY_LIMIT"] = f"{LIMIT_MB}MB"
    with tempfile.TemporaryDirectory() as scratch, serve(Path(scratch, "data")) as server:
        muslin = Muslin(server)
        answers = tpch(muslin, muslin.connect("warehouses", "connectionString"), files, 0)
        peak = server.megabytes("VmHWM")
    return {**answers, f"the server took at most {peak:.0f} MB (target {LIMIT_MB:,})": peak <= LIMIT_MB}


def inserts(label: str, cursor: mssql_python.Cursor, key: str, scratch: Path, count: int) -> dict[str, bool]:
    """Each timed insert has a timed sync beside it, since a disk's speed drifts."""
    cursor.execute(f"CREATE TABLE log (id int NOT NULL {key}, note varchar(50))")
    numbers = iter(range(sys.maxsize))

    def insert() -> None:
        cursor.execute("INSERT log VALUES (?, ?)", next(numbers), "one row")

    def beside_syncs() -> tuple[float, float]:
        with (scratch / "synced").open("ab", buffering=0) as file:

            def sync() -> None:
                file.write(bytes(4096))
                os.fdatasync(file)

            pairs = [(timed(insert)[0], timed(sync)[0]) for _ in range(min(SAMPLES, count))]
        return statistics.median(pair[0] for pair in pairs), statistics.median(pair[1] for pair in pairs)

    early, sync = beside_syncs()
    for _ in range(count):
        insert()
    late, late_sync = beside_syncs()
    # The allowance is for noise.
    is_no_slower = late - late_sync <= early - sync + 0.25
    return {
        f"{label}: an insert takes {early:.2f} ms, and a sync {sync:.2f} (target: a sync and 2 ms)": early <= sync + 2,
        f"{label}: {late:.2f} ms after {count:,}, and a sync {late_sync:.2f} (target: no slower)": is_no_slower,
    }


def main() -> int:
    scale = sys.argv[2] if len(sys.argv) > 2 else "1"
    files, count = generate(scale), round(INSERTS * min(float(scale), 1))
    if float(scale) >= LARGE_SCALE:
        return report(within_limit(files))
    with tempfile.TemporaryDirectory() as scratch, serve(Path(scratch, "data")) as server:
        muslin = Muslin(server)
        warehouse, database = (
            muslin.connect("warehouses", "connectionString"),
            muslin.connect("sqlDatabases", "serverFqdn"),
        )
        trivial = median(partial(ask, warehouse, "SELECT 1"), 4 * SAMPLES)
        targets = {
            f"SELECT 1 takes {trivial:.2f} ms (target 1)": trivial <= 1,
            **inserts("warehouse", warehouse, "", Path(scratch), count),
            **inserts("SQL database", database, "PRIMARY KEY", Path(scratch), count),
            **tpch(muslin, warehouse, files, RUNS),
        }
    return report(targets)


if __name__ == "__main__":
    sys.exit(main())
