"""Times awkward shapes of data through each interface, at one size and at ten times that. Usage: scaling.py BINARY."""

import gc
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from adbc_driver_flightsql import dbapi
from kql import Eventhouse
from server import Server, serve
from sql import median
from verdict import report
from workload import dataset, step, write_pipeline

RUNS = 3
# Ten times the work may take this many times as long.
MOST_GROWTH = 15

# Prepares work of a size, and gives what to time. That returns how many rows it met.
Case = Callable[[int], Callable[[], int]]


def muslin(*words: object) -> str:
    return subprocess.check_output([sys.argv[1], *map(str, words)], text=True, stderr=subprocess.DEVNULL)


class Copies:
    """Each is a whole `muslin run`, on a new data directory."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch

    def folder(self, files: dict[str, str], times: int = 1) -> Path:
        """Its pipeline `Load` appends all the files to a table, so many times."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        source = {"datasetSettings": dataset("csv", None), "storeSettings": {"wildcardFileName": "*.csv"}}
        copy = step("Copy", "Copy", None, source=source, sink={"datasetSettings": dataset("delta", "t")})
        items = {"value": f"@range(0, {times})", "type": "Expression"}
        write_pipeline(
            folder, "Load", [step("Loop", "ForEach", None, items=items, isSequential=True, activities=[copy])]
        )
        (folder / "muslin.toml").write_text('[items."Bench.Lakehouse"]\n[connections.data]\nfolder = "data"\n')
        (folder / "data/orders").mkdir(parents=True)
        for name, text in files.items():
            (folder / "data/orders" / name).write_text(text)
        return folder

    def load(self, folder: Path) -> int:
        self.data = tempfile.mkdtemp(dir=self.scratch)
        steps = json.loads(muslin("run", folder, "Load", "--json", "--data-dir", self.data))["activities"]
        return sum(it["output"]["rowsCopied"] for it in steps if it["type"] == "Copy")

    def tiny_files(self, count: int) -> Callable[[], int]:
        return partial(self.load, self.folder({f"{n}.csv": f'id,city\n{n},"São Paulo, SP"\n' for n in range(count)}))

    def wide(self, columns: int) -> Callable[[], int]:
        rows = (",".join(str(row * column % 977) for column in range(columns)) for row in range(10_000))
        folder = self.folder({"wide.csv": "\n".join([",".join(f"c{n}" for n in range(columns)), *rows])})
        return lambda: self.load(folder) * columns // 10_000

    def appends(self, count: int) -> Callable[[], int]:
        return partial(self.load, self.folder({"one.csv": "id\n1\n"}, count))

    def history(self, count: int) -> Callable[[], int]:
        self.appends(count)()
        return lambda: len(json.loads(muslin("query", "Bench", "select id from t", "--json", "--data-dir", self.data)))


class Results:
    """The rows of a query, from the server to Python's values or to Arrow."""

    SELECT = "select value as n, concat('Köln ', value) as city, value * 0.5 as half from generate_series(1, {})"

    def __init__(self, server: Server) -> None:
        self.server, self.house = server, Eventhouse(server)
        self.cursor = self.house.muslin.connect("warehouses", "connectionString")

    def stored(self, rows: int) -> str:
        select = self.SELECT.format(rows)
        self.cursor.execute(f"if object_id('t{rows}') is null create table t{rows} as {select}")
        return f"select * from t{rows}"

    def tds(self, rows: int) -> Callable[[], int]:
        query = self.stored(rows)
        return lambda: len(self.cursor.execute(query).fetchall())

    def flight(self, database: str, query: Callable[[int], str], rows: int) -> Callable[[], int]:
        address = json.loads((self.server.data_dir / "server.json").read_text())["flight"]
        options = {
            "adbc.flight.sql.authorization_header": f"Bearer {self.house.muslin.api.token}",
            "adbc.flight.sql.rpc.call_header.database": database,
        }
        text = query(rows)

        def fetch() -> int:
            with dbapi.connect(address, db_kwargs=options, autocommit=True) as connection, connection.cursor() as it:
                it.execute(text)
                return len(it.fetch_arrow_table())

        return fetch

    def command_line(self, rows: int) -> Callable[[], int]:
        words = "query", "warehouses", self.stored(rows), "--json", "--data-dir", self.server.data_dir
        return lambda: muslin(*words).count('"city"')

    def kusto(self, rows: int) -> Callable[[], int]:
        events = f"range n from 1 to {rows} step 1 | extend city = strcat('Köln ', n), half = n * 0.5"
        self.house.run(f".set T{rows} <| {events}")
        return lambda: len(self.house.run(f"T{rows}"))

    def row_functions(self, rows: int) -> Callable[[], int]:
        query = f"select count(distinct upper(replace(city, 'n', 'N'))) from ({self.stored(rows)}) as t"
        return lambda: int(self.cursor.execute(query).fetchall()[0][0])


def measure(cases: dict[str, tuple[Case, int]]) -> dict[str, bool]:
    def checked(work: Callable[[], int], size: int) -> None:
        if (found := work()) != size:
            sys.exit(f"{found} rows, and not {size}")

    targets = {}
    for name, (case, size) in cases.items():
        small, large = (median(partial(checked, case(it), it), RUNS) for it in (size, 10 * size))
        line = f"{name}: {small:.0f} ms for {size:,}, and {large:.0f} ms for {10 * size:,}"
        print(line, flush=True)
        targets[f"{line} (target: at most {MOST_GROWTH} times as long)"] = large <= MOST_GROWTH * small
    return targets


def main() -> int:
    # Python's collector would otherwise take more time for each row of a larger result.
    gc.disable()
    with tempfile.TemporaryDirectory() as scratch, serve(Path(scratch, "data")) as server:
        copies, results = Copies(Path(scratch)), Results(server)
        cases: dict[str, tuple[Case, int]] = {
            "CSV files of one row, to Delta": (copies.tiny_files, 1_000),
            "columns of 10,000 rows, to Delta": (copies.wide, 100),
            "appends of one row to a Delta table": (copies.appends, 100),
            "versions of a Delta table that is queried": (copies.history, 100),
            "rows of a warehouse over TDS": (results.tds, 100_000),
            "rows of a warehouse over Flight SQL": (partial(results.flight, "warehouses", results.stored), 100_000),
            "rows of the engine's SQL over Flight SQL": (
                partial(results.flight, "lakehouses.Lakehouse", results.SELECT.format),
                300_000,
            ),
            "rows of a warehouse from the command line": (results.command_line, 100_000),
            "rows through T-SQL's text functions": (results.row_functions, 100_000),
            "rows of a KQL table over REST": (results.kusto, 50_000),
        }
        return report(measure(cases))


if __name__ == "__main__":
    sys.exit(main())
