"""Times copies beside their peers, whole process, in one run. Usage: run.py BINARY [FROM-TO]..., such as `csv-upsert`.

This process imports nothing large, because a child's peak memory starts from its parent's.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from peers import FORMATS, peers_for
from verdict import report
from workload import write_folder

HERE = Path(__file__).parent
ROWS = 3_000_000
ROUNDS = 11
FEWER_ROUNDS = 3
TARGETS = {"csv-delta": 2.5, "csv-upsert": 2.0}
TOTALS = """
import sys, json, polars as pl
rows = getattr(pl, "scan_" + sys.argv[1].replace("json", "ndjson"))(sys.argv[2])
second = pl.col("ordered_at").cast(pl.String).str.head(19).str.replace("T", " ").str.to_datetime("%Y-%m-%d %H:%M:%S")
totals = [pl.len(), pl.col("order_id", "quantity", "paid").sum(), pl.col("price").sum().round(0),
    pl.col("customer", "city").str.len_bytes().sum(), second.dt.epoch("s").sum()]
print(json.dumps(rows.select(totals).collect(engine="streaming").row(0)))
"""


@dataclass
class Sample:
    seconds: float
    peak_mb: float


def measure(
    command: list[str], output: Path, environment: dict[str, str] | None = None, start: Path | None = None
) -> Sample:
    """The output starts absent, or as a copy of `start`. No page is dirty, so no command pays for another's writes."""
    shutil.rmtree(output, ignore_errors=True)
    if start:
        shutil.copytree(start, output)
    os.sync()
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log, env={**os.environ, **(environment or {})})
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status != 0:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read().decode()}")
    return Sample(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)


def summarise(samples: list[Sample]) -> Sample:
    return Sample(statistics.median(s.seconds for s in samples), max(s.peak_mb for s in samples))


def totals(kind: str, output: Path) -> list[float]:
    row: list[float] = json.loads(subprocess.check_output([sys.executable, "-c", TOTALS, kind, output]))
    return row


class Bench:
    def __init__(self, binary: str, scratch: Path) -> None:
        self.binary, self.scratch, self.folder = binary, scratch, scratch / "bench"
        self.data, self.copied = scratch / "Muslin", self.folder / "data/orders/copied"
        write_folder(self.folder)
        # A data directory that holds the same table as the peers read.
        self.loaded, self.table = scratch / "loaded", scratch / "table"
        self.muslin("Small", self.orders("csv", 100))
        self.data.rename(self.loaded)
        self.peer("Polars", "csv", "delta", self.orders("csv", ROWS))
        (scratch / "Polars").rename(self.table)
        (tables,) = self.loaded.glob("onelake/*/*/Tables")
        shutil.rmtree(tables / "copied")
        shutil.copytree(self.table, tables / self.table.name)
        self.tables = tables.relative_to(self.loaded)

    def orders(self, kind: str, rows: int, first: int = 0, stride: int = 1) -> Path:
        file = self.folder / f"data/orders/{rows}.{kind}"
        if not file.exists():
            subprocess.run([sys.executable, HERE / "workload.py", file, *map(str, [first, stride, rows])], check=True)
        return file

    def muslin(self, item: str, source: Path, start: Path | None = None, **environment: str) -> Sample:
        self.copied.unlink(missing_ok=True)
        command = [self.binary, "run", str(self.folder), item, "--param", f"file={source.name}"]
        return measure([*command, "--data-dir", str(self.data)], self.data, environment, start)

    def peer(self, name: str, kind: str, sink: str, source: Path) -> Sample:
        output, start = self.scratch / name, self.table if sink == "upsert" else None
        command = [sys.executable, str(HERE / "peers.py"), name, kind, sink, str(source), str(output)]
        return measure(command, output, None, start)

    def written(self, name: str, sink: str) -> Path:
        if sink in ("delta", "upsert"):
            return self.data / self.tables / "copied" if name == "Muslin" else self.scratch / name
        return self.copied if name == "Muslin" else self.scratch / name / f"orders.{sink}"

    def compare(self, pair: str) -> float:
        """How many times as fast as the best peer. They take turns, so that a slow spell falls on every tool alike."""
        kind, sink = pair.split("-")
        source, start = (self.table, self.loaded) if kind == "delta" else (self.orders(kind, ROWS), None)
        if sink == "upsert":
            # Half of them change rows from all over the table, and half are new.
            source, start = self.orders(kind, ROWS // 10, stride=20), self.scratch / "filled"
            shutil.copytree(self.loaded, start)
            (start / self.tables / self.table.name).rename(start / self.tables / "copied")
        rounds = [
            {"Muslin": self.muslin(f"{kind} to {sink}", source, start)}
            | {name: self.peer(name, kind, sink, source) for name in peers_for(sink)}
            for _ in range(ROUNDS if pair == "csv-delta" else FEWER_ROUNDS)
        ]
        results = {name: summarise([turn[name] for turn in rounds]) for name in rounds[0]}
        found = {name: totals(sink.replace("upsert", "delta"), self.written(name, sink)) for name in results}
        for name, result in results.items():
            if found[name] != found["Muslin"]:
                sys.exit(f"{pair}: the totals differ: {found}")
            output = self.written(name, sink)
            size = sum(file.stat().st_size for file in (output.rglob("*.parquet") if output.is_dir() else [output]))
            figures = f"{result.seconds:5.2f} s  {result.peak_mb:5.0f} MB peak  {size / 1e6:4.0f} MB written"
            print(f"{pair:<16}{name:<18}{figures}", flush=True)
        ours = results.pop("Muslin")
        return min(result.seconds for result in results.values()) / ours.seconds

    def tenfold(self) -> Sample:
        sample = self.muslin("csv to delta", self.orders("csv", 10 * ROWS))
        if (rows := totals("delta", self.written("Muslin", "delta"))[0]) != 10 * ROWS:
            sys.exit(f"Muslin wrote {rows} rows")
        print(f"Ten times the rows: {sample.seconds:.2f} s, {sample.peak_mb:.0f} MB peak")
        return sample

    def small(self) -> Sample:
        csv = self.orders("csv", 100)
        warm = summarise([self.muslin("Small", csv) for _ in range(3 * ROUNDS)])
        cold = self.muslin("Small", csv, MUSLIN_CACHE_DIR=str(self.scratch / "cache"))
        print(f"Three activities, new data directory: {warm.seconds * 1000:.0f} ms", end=" ")
        print(f"({cold.seconds:.1f} s if the plugins have never been compiled)")
        return warm


def main(binary: str, *chosen: str) -> int:
    targets = {}
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(binary, Path(scratch))
        for pair in chosen or [*(f"{kind}-{sink}" for kind in FORMATS for sink in FORMATS), "csv-upsert"]:
            ratio, target = bench.compare(pair), TARGETS.get(pair, 1.0)
            targets[f"{pair}: {ratio:.2f}x the fastest peer (target {target}x)"] = ratio >= target
        if not chosen:
            peak, small = bench.tenfold().peak_mb, bench.small().seconds
            targets[f"{peak:.0f} MB peak at ten times the rows (target under 500)"] = peak < 500
            targets[f"{small * 1000:.0f} ms for a small run (target 100)"] = small <= 0.1
    return report(targets)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
