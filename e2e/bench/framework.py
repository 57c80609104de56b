"""Times the metadata framework's full load and type 2 merge beside Polars with deltalake. Usage: framework.py BINARY.

Each side is a whole process. This one imports nothing large, because a child's peak memory starts from its parent's.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from run import Sample, measure, summarise
from verdict import report

PEERS = [sys.executable, str(Path(__file__).with_name("framework_peers.py"))]
ROWS = int(os.environ.get("FRAMEWORK_ROWS", "60000000"))
MEMBERS, CHANGES = 5_000_000, 2_000

ORDERS = """name = "raw.orders"
[source]
table = "orders"
rename = { cust_id = "customer_id" }
[[clean]]
column = "status"
trim = true
case = "lower"
[[derive]]
column = "net_amount"
expr = "amount - coalesce(discount, 0)"
[[check]]
column = "order_id"
not_null = true
unique = true
[[check]]
expr = "status <> 'returned' or amount < 0"
on_fail = "quarantine"
"""

CUSTOMERS = """name = "raw.dim_customer"
[source]
files = "customers/*.parquet"
[load]
mode = "scd2"
effective = "modified_at"
[contract]
keys = "customer_id"
"""


def project(folder: Path, entity: str) -> Path:
    (folder / "metadata/entities").mkdir(parents=True)
    (folder / "layers.toml").write_text('[[layer]]\nname = "raw"\n[[layer]]\nname = "curated"\n')
    (folder / "metadata/entities/entity.toml").write_text(entity)
    return folder


def peer(*words: object) -> list[str]:
    return [*PEERS, *map(str, words)]


def load(binary: str, folder: Path, data: Path) -> list[str]:
    return [binary, "medallion", "run", str(folder), "--data-dir", str(data)]


def totals(kind: str, table: Path) -> bytes:
    return subprocess.check_output(peer(f"{kind}_totals", table))


def show(name: str, ours: list[Sample], theirs: list[Sample]) -> tuple[float, float]:
    """Returns how many times as fast Muslin is, and its peak memory."""
    own, other = summarise(ours), summarise(theirs)
    sides = [f"{side} {it.seconds:.2f} s, {it.peak_mb:.0f} MB" for side, it in [("Muslin", own), ("peer", other)]]
    print(f"{name}: {'; '.join(sides)}; {other.seconds / own.seconds:.2f}x", flush=True)
    return other.seconds / own.seconds, own.peak_mb


def full_load(binary: str, scratch: Path) -> dict[str, bool]:
    folder, data, theirs = project(scratch / "full", ORDERS), scratch / "data", scratch / "peer"
    subprocess.run(peer("write_orders", folder / "orders", ROWS), check=True)
    rounds = [
        (measure(load(binary, folder, data), data), measure(peer("full_load", folder / "orders", theirs), theirs))
        for _ in range(3)
    ]
    ratio, peak = show(f"full load of {ROWS:,} rows", *map(list, zip(*rounds, strict=True)))
    is_same = totals("order", next(data.glob("onelake/*/*/Tables/orders"))) == totals("order", theirs)
    for done in (folder, data, theirs):
        shutil.rmtree(done)
    return {
        "the full loads agree": is_same,
        "a full load takes under 1 GB": peak < 1000,
        "a full load is 1.5x Polars with deltalake": ratio >= 1.5,
    }


def merges(binary: str, scratch: Path) -> dict[str, bool]:
    """Each side merges into the table that it wrote itself."""
    folder, targets = project(scratch / "merge", CUSTOMERS), {}
    first, changes = folder / "customers/0.parquet", folder / "customers/1.parquet"
    data, theirs, absent = scratch / "data", scratch / "peer", scratch / "absent"
    subprocess.run(peer("write_customers", first, MEMBERS), check=True)
    show(
        "first load of the dimension",
        [measure(load(binary, folder, data), data)],
        [measure(peer("first_load", first, theirs), theirs)],
    )
    for spread in ("adjacent", "scattered"):
        subprocess.run(peer("write_changes", changes, MEMBERS, CHANGES, spread), check=True)
        rounds, copies = [], [scratch / "data-copy", scratch / "peer-copy"]
        for _ in range(5):
            for original, copy in zip((data, theirs), copies, strict=True):
                shutil.rmtree(copy, ignore_errors=True)
                shutil.copytree(original, copy)
            rounds.append(
                (measure(load(binary, folder, copies[0]), absent), measure(peer("merge", changes, copies[1]), absent))
            )
        ratio, _ = show(f"{CHANGES:,} {spread} changes to {MEMBERS:,} members", *map(list, zip(*rounds, strict=True)))
        ours = next(copies[0].glob("onelake/*/*/Tables/dim_customer"))
        targets[f"the merges of {spread} changes agree"] = totals("customer", ours) == totals("customer", copies[1])
        targets[f"a merge of {spread} changes is 2x deltalake's"] = ratio >= 2
    return targets


def main(binary: str) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        return report(full_load(binary, Path(scratch)) | merges(binary, Path(scratch)))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
