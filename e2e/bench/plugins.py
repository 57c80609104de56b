"""Times what the sandbox costs, whole process. Usage: plugins.py BINARY, once e2e/plugins/numbers is built."""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from run import measure
from verdict import report
from workload import dataset, step, write_pipeline

ROOT = Path(__file__).parents[2]
NUMBERS = ROOT / "e2e/plugins/numbers"
CALLS, MOST_CALLS = 20_000, 100_000
ROWS = 5_000_000
UNUSED = 20
ROUNDS = 5


def loop(body: dict[str, Any], count: int = CALLS) -> list[dict[str, Any]]:
    items = {"value": f"@range(0, {count})", "type": "Expression"}
    return [step("Loop", "ForEach", None, items=items, isSequential=True, activities=[body])]


def load(is_arrow: bool) -> list[dict[str, Any]]:
    properties = {"count": ROWS, "arrow": is_arrow}
    source = {"type": "Numbers", "typeProperties": properties, "externalReferences": {"connection": "numbers"}}
    table = dataset("delta", "t")
    return [step("Copy", "Copy", None, source={"datasetSettings": source}, sink={"datasetSettings": table})]


class Bench:
    def __init__(self, scratch: Path) -> None:
        self.scratch, self.folder = scratch, scratch / "bench"
        assign = step("Assign", "SetVariable", None, variableName="v", value="x")
        call = step("Call", "Nothing", None)
        pipelines = {"Calls": loop(call), "Most": loop(call, MOST_CALLS), "Steps": loop(assign), "One": [assign]}
        for name, activities in {**pipelines, "Arrow": load(True), "Plain": load(False)}.items():
            write_pipeline(self.folder, name, activities, variables={"v": {"type": "String"}})
        bindings = '[items."Bench.Lakehouse"]\n[connections.numbers]\nurl = "http://127.0.0.1:1"\n'
        (self.folder / "muslin.toml").write_text(bindings)
        self.add("numbers.toml", NUMBERS)
        # An instance that may use the network is never used again.
        entries = (scratch / "numbers.toml").read_text()
        (scratch / "fresh.toml").write_text(entries.replace("grants = []", 'grants = ["http"]'))
        (scratch / "alone.toml").write_text('[plugins.pipeline]\ngrants = ["catalog", "clock", "jobs"]\n')
        # The same component each time, under other names of the same length.
        package = (NUMBERS / "plugin.wasm").read_bytes()
        for number in range(UNUSED):
            other = package
            for quoted in (b'"numbers"', b'"Numbers"', b'"Nothing"'):
                other = other.replace(quoted, b'"%s%03d"' % (quoted[1:5], number))
            (scratch / "other.wasm").write_bytes(other)
            self.add("crowded.toml", scratch / "other.wasm")

    def add(self, plugins: str, package: Path) -> None:
        command = [sys.argv[1], "plugin", "add", str(package), "--yes", "--plugins", str(self.scratch / plugins)]
        subprocess.run(command, check=True, capture_output=True)

    def medians(self, rounds: int, *runs: tuple[str, str]) -> list[float]:
        """Seconds for each pipeline with its plugins. They take turns, after a round that compiles the plugins."""
        data = self.scratch / "data"
        start = [sys.argv[1], "run", str(self.folder), "--data-dir", str(data)]
        commands = [[*start, item, "--plugins", str(self.scratch / plugins)] for item, plugins in runs]
        turns = [[measure(command, data).seconds for command in commands] for _ in range(rounds + 1)]
        return [statistics.median(seconds) for seconds in zip(*turns[1:], strict=True)]

    def rows_a_second(self, item: str) -> float:
        (seconds,) = self.medians(3, (item, "numbers.toml"))
        query = [sys.argv[1], "query", "Bench", "select sum(id) as ids from t", "--json"]
        found = json.loads(subprocess.check_output([*query, "--data-dir", self.scratch / "data"]))
        if found != [{"ids": ROWS * (ROWS - 1) // 2}]:
            sys.exit(f"{item} wrote {found}")
        return ROWS / seconds


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        loops = [("Calls", "numbers.toml"), ("Calls", "fresh.toml"), ("Steps", "numbers.toml")]
        *calls, steps = bench.medians(ROUNDS, *loops)
        each, each_of_most = calls[0] / CALLS * 1e6, bench.medians(3, ("Most", "numbers.toml"))[0] / MOST_CALLS * 1e6
        arrow, plain = bench.rows_a_second("Arrow"), bench.rows_a_second("Plain")
        alone, crowded = bench.medians(8 * ROUNDS, ("One", "alone.toml"), ("One", "crowded.toml"))
    again, fresh = ((seconds - steps) / CALLS * 1e6 for seconds in calls)
    start = (
        f"{crowded * 1000:.1f} ms for a run with every built-in plugin and {UNUSED} more, {alone * 1000:.1f} with one"
    )
    print(f"{plain:,.0f} rows a second from a connector to Delta, as plain values")
    return report(
        {
            f"{again:.0f} µs for a plugin call on an instance that is used again (target 200)": again <= 200,
            f"{fresh:.0f} µs for a plugin call on a new instance (target 200)": fresh <= 200,
            f"{each:.0f} µs for each activity of a loop of {CALLS:,} (target 500)": each <= 500,
            f"{each_of_most:.0f} µs for each of {MOST_CALLS:,} (target: 1.5 times that)": each_of_most <= 1.5 * each,
            f"{arrow:,.0f} rows a second from a connector to Delta, as Arrow (target 1,000,000)": arrow >= 1e6,
            f"{start} (target: within 2 ms)": crowded - alone <= 0.002,
        }
    )


if __name__ == "__main__":
    sys.exit(main())
