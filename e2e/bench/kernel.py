"""Times notebooks, and one beside Apache Spark. Usage: kernel.py BINARY. Exits 1 if a target is missed."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import duckdb
from verdict import report

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "tests"))
os.environ["MUSLIN"] = sys.argv[1]

from fabric import Workspace  # noqa: E402
from notebooks import notebook  # noqa: E402
from serving import Server  # noqa: E402
from spark_cluster import NEEDED, installation  # noqa: E402

ROWS = 5_000_000
SMALL_ROUNDS, LARGE_ROUNDS = 7, 3
CODE = (HERE / "medallion.py").read_text()
# One order in five has a second revision, and some rows lack a customer or a quantity.
FILES = {
    "orders.csv": f"""
        select i % {ROWS * 5 // 6} as order_id, i // {ROWS * 5 // 6} as revision,
          nullif(hash(i) % 50000, 0) as customer_id,
          timestamp '2024-01-01' + to_seconds((hash(i, 1) % 31536000)::int) as ordered_at,
          ['Paid', ' paid', 'SHIPPED', 'returned '][i % 4 + 1] as status, hash(i, 2) % 20 as quantity,
          (hash(i, 3) % 50000 / 100)::decimal(10, 2) as price
        from range({ROWS}) as rows(i)""",
    "customers.csv": "select i as customer_id, 'region ' || i % 12 as region from range(50000) as rows(i)",
}


def timed(command: list[Any], **options: Any) -> tuple[float, str]:
    """The seconds that a whole process took, and what it printed."""
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - started, done.stdout + done.stderr


def first_results(scratch: Path) -> tuple[float, float]:
    """From `muslin run` alone, and from its second time on under `muslin up`."""
    workspace = Workspace(tempfile.mkdtemp(dir=scratch))
    notebook(workspace, "first", "assert spark.range(10).count() == 10", lakehouse=workspace.lakehouse())

    def median() -> float:
        command = workspace.command("run", workspace.root, "first")
        return statistics.median([timed(command)[0] for _ in range(SMALL_ROUNDS + 1)][1:])

    alone = median()
    with Server(workspace, workspace.root):
        return alone, median()


def on_muslin(scratch: Path) -> tuple[float, str]:
    workspace = Workspace(tempfile.mkdtemp(dir=scratch))
    lakehouse = workspace.lakehouse()
    notebook(workspace, "refine", CODE, "refine(spark, 'Files', 'Tables')", lakehouse=lakehouse)
    files = lakehouse.path("Files")
    files.mkdir(parents=True, exist_ok=True)
    for name in FILES:
        (files / name).hardlink_to(scratch / name)
    return timed(workspace.command("run", workspace.root, "refine"))


def on_apache_spark(scratch: Path) -> tuple[float, str]:
    home, jars, environment = installation()
    tables, cores = Path(tempfile.mkdtemp(dir=scratch)), os.cpu_count() or 1
    settings = {name: NEEDED[name] for name in ("spark.sql.extensions", "spark.sql.catalog.spark_catalog")} | {
        "spark.driver.extraClassPath": jars,
        "spark.driver.memory": "8g",
        "spark.ui.enabled": "false",
        "spark.sql.ansi.enabled": "false",
        "spark.sql.shuffle.partitions": 2 * cores,
        "spark.databricks.delta.snapshotPartitions": 1,
    }
    start = "from pyspark.sql import SparkSession\nspark = SparkSession.builder.getOrCreate()"
    (tables / "job.py").write_text(f"{CODE}\n{start}\nrefine(spark, {str(scratch)!r}, {str(tables)!r})")
    words = [word for name, value in settings.items() for word in ("--conf", f"{name}={value}")]
    return timed([home / "bin/spark-submit", "--master", "local[*]", *words, "job.py"], env=environment, cwd=tables)


def main(scratch: Path) -> int:
    alone, served = first_results(scratch)
    print(f"first Spark result: {alone:.2f} s from `muslin run`, {served:.2f} s under `muslin up`")
    for name, query in FILES.items():
        duckdb.execute(f"copy ({query}) to ? (format csv)", [str(scratch / name)])
    rounds = [(on_muslin(scratch), on_apache_spark(scratch)) for _ in range(LARGE_ROUNDS)]
    golds = {re.findall(r"GOLD ([1-9]\d* \w+)", text)[0] for both in rounds for _, text in both}
    assert len(golds) == 1, golds
    ours, theirs = (statistics.median(seconds for seconds, _ in runs) for runs in zip(*rounds, strict=True))
    print(f"bronze to gold, {ROWS:,} rows: Muslin {ours:.1f} s, Apache Spark {theirs:.1f} s")
    return report(
        {
            "the first Spark result in 5 s or less from `muslin run`": alone <= 5,
            "in 0.5 s or less under `muslin up`, from the second run on": served <= 0.5,
            "bronze to gold at least 4 times as fast as Apache Spark": theirs >= 4 * ours,
        }
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
