"""The data of framework.py, and its work in Polars with deltalake. Usage: framework_peers.py FUNCTION ARGUMENT..."""

import sys
import uuid
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
from deltalake import DeltaTable, write_deltalake

START, END = datetime(1900, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)
TRACKED = ["name", "email", "city", "segment", "credit"]
NUMBER = pl.col("number")


def drawn(salt: int, bound: int) -> pl.Expr:
    return (NUMBER.hash(salt) % bound).cast(pl.Int64)


def one_of(salt: int, *values: str) -> pl.Expr:
    return pl.lit(pl.Series(values)).gather(drawn(salt, len(values)))


def audit() -> list[pl.Expr]:
    return [pl.lit(str(uuid.uuid4())).alias("_run_id"), pl.lit(datetime.now(UTC)).alias("_loaded_at")]


def write_orders(table: str, rows: str) -> None:
    for start in range(0, int(rows), 3_000_000):
        day, status = (
            (19_000 + NUMBER // 60_000).cast(pl.Date),
            one_of(1, "Open", "shipped ", "SHIPPED", "Paid", " Returned"),
        )
        is_refund = (status == " Returned") & (drawn(2, 10_000) > 0)
        orders = pl.select(number=pl.int_range(start, min(start + 3_000_000, int(rows)))).select(
            order_id=NUMBER * 7919 % 2_147_483_647,
            cust_id=drawn(3, 5_000_000),
            product_id=drawn(4, 50_000),
            store_id=drawn(5, 400).cast(pl.Int32),
            order_date=day,
            modified_at=day.cast(pl.Datetime("us", "UTC")) + pl.duration(seconds=drawn(6, 86_400)),
            quantity=drawn(7, 20).cast(pl.Int32),
            amount=(drawn(8, 100_000) + 1) / pl.when(is_refund).then(-100).otherwise(100),
            discount=pl.when(drawn(9, 4) == 0).then(drawn(10, 2_000) / 100),
            tax_rate=drawn(11, 4) * 0.05,
            status=status,
            channel=one_of(12, "web", "store", "phone", "partner"),
            currency=one_of(13, "EUR", "USD", "GBP"),
            city=pl.format("City {}", drawn(14, 2_000)),
            reference=pl.format("REF-{}", drawn(15, 10**10)),
            is_gift=drawn(16, 10) == 0,
        )
        write_deltalake(table, orders, mode="append")


def full_load(source: str, target: str) -> None:
    """Streams, which here is faster than reading everything, and checks the key in a pass of its own."""
    orders = pl.scan_delta(source).rename({"cust_id": "customer_id"})
    key = pl.col("order_id")
    if not orders.select((key.n_unique() == pl.len()) & (key.null_count() == 0)).collect(engine="streaming").item():
        sys.exit("the key is not unique")
    status, net = (
        pl.col("status").str.strip_chars().str.to_lowercase(),
        pl.col("amount") - pl.col("discount").fill_null(0),
    )
    orders = orders.with_columns(status, *audit(), net_amount=net)
    is_good = (pl.col("status") != "returned") | (pl.col("amount") < 0)
    orders.filter(is_good).sink_delta(target, mode="overwrite")
    orders.filter(~is_good).collect(engine="streaming").write_delta(f"{target}/_quarantine")


def order_totals(table: str) -> None:
    sums = pl.len(), pl.col("order_id", "customer_id").sum(), (pl.col("net_amount") * 100).round().cast(pl.Int64).sum()
    print(pl.scan_delta(table).select(*sums, pl.col("status").str.len_bytes().sum()).collect(engine="streaming").row(0))


def customers(numbers: pl.Series, day: int) -> pl.DataFrame:
    return numbers.to_frame("number").select(
        customer_id=NUMBER,
        name=pl.format("Customer {}", drawn(1, 10**9)),
        email=pl.format("c{}@example.com", NUMBER),
        city=pl.format("City {}-{}", drawn(2, 2_000), day),
        segment=one_of(3, "retail", "wholesale", "online"),
        credit=drawn(4, 100_000) / 10,
        modified_at=pl.lit(datetime(2026, 1, day, tzinfo=UTC)),
    )


def write_customers(file: str, members: str) -> None:
    Path(file).parent.mkdir()
    customers(pl.int_range(int(members), eager=True), 1).write_parquet(file)


def write_changes(file: str, members: str, count: str, spread: str) -> None:
    """Half are new members."""
    last, half = int(members), int(count) // 2
    changed = range(0, last, last // half) if spread == "scattered" else range(last // 2, last // 2 + half)
    customers(pl.Series([*changed, *range(last, last + half)]), 2).write_parquet(file)


def first_load(file: str, table: str) -> None:
    history = {"valid_from": pl.lit(START), "valid_to": pl.lit(END), "is_current": pl.lit(True)}
    pl.read_parquet(file).with_columns(*audit(), customer_key=pl.int_range(1, pl.len() + 1), **history).write_delta(
        table
    )


def merge(file: str, table: str) -> None:
    """Works out the versions in Polars, and writes them in one merge on the surrogate key."""
    arrived, stored = pl.read_parquet(file), pl.scan_delta(table)
    members = stored.filter(pl.col("customer_id").is_in(arrived["customer_id"].implode()), "is_current")
    current, last = pl.collect_all([members, stored.select(pl.col("customer_key").max())])
    fresh = arrived.join(current, on=["customer_id", *TRACKED], how="anti")
    ends = fresh.select("customer_id", valid_to="modified_at")
    closed = current.drop("valid_to").join(ends, on="customer_id").with_columns(is_current=False)
    start = pl.when(pl.col("customer_id").is_in(current["customer_id"].implode())).then("modified_at").otherwise(START)
    keys = pl.int_range(1, pl.len() + 1) + last.item()
    opened = fresh.with_columns(*audit(), customer_key=keys, valid_from=start, valid_to=END, is_current=True)
    changes = pl.concat([closed.select(current.columns), opened.select(current.columns)])
    merger = DeltaTable(table).merge(
        changes.to_arrow(), "t.customer_key = s.customer_key", "s", "t", streamed_exec=False
    )
    merger.when_matched_update_all().when_not_matched_insert_all().execute()


def customer_totals(table: str) -> None:
    members = pl.scan_delta(table).filter(pl.col("customer_key") > 0)
    sums = (
        pl.col("customer_key", "customer_id", "is_current").sum(),
        pl.col("valid_from", "valid_to").dt.epoch("s").sum(),
    )
    print(members.select(pl.len(), *sums, pl.col("city").str.len_bytes().sum()).collect().row(0))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
