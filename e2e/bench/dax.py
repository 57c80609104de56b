"""Times DAX over executeQueries beside the equivalent SQL in DuckDB. Usage: dax.py BINARY [ROWS].

Both engines get the same Parquet files: Muslin's are Delta tables of a lakehouse, under a Direct Lake model. A query's
time is the median of its runs after the first, for both.
"""

import base64
import math
import os
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
from deltalake import convert_to_deltalake
from server import Server, serve
from side_by_side import Work, compare
from sql import Muslin, median
from verdict import report

FILES = 4
STAR = Path(__file__).parent / "star"
TABLES = {
    "dates": """select day::date as day, year(day) as year, year(day) * 100 + month(day) as month
        from range(date '2023-01-01', date '2026-01-01', interval 1 day) as days(day)""",
    "products": """select n as id, 'product-' || n as name, 'category-' || n % 20 as category,
        (100 + hash(n) % 5000) / 100 as cost from range(2000) as numbers(n)""",
    "stores": "select n as id, 'region-' || n % 12 as region from range(500) as numbers(n)",
    "customers": "select n as id, 'segment-' || hash(n) % 5 as segment from range(200000) as numbers(n)",
}
SALES = """select date '2023-01-01' + (n * 1096 // {count})::int as day, (hash(n, 1) % 2000)::bigint as product,
    (hash(n, 2) % 500)::bigint as store, (hash(n, 3) % 200000)::bigint as customer,
    (1 + hash(n, 4) % 9)::bigint as units, (hash(n, 5) % 20000) / 100 as price
    from range({start}, {end}) as numbers(n)"""

DATES, PRODUCTS = "join dates using (day)", "join products p on p.id = product"
STORES, CUSTOMERS = "join stores s on s.id = store", "join customers c on c.id = customer"
MONTHS = f"(select year, month, sum(units * price) as revenue from sales {DATES} group by all)"
QUERIES = {
    "cards": (
        'ROW("revenue", [Revenue], "units", [Units Sold], "orders", [Orders])',
        "select sum(units * price), sum(units), count(*) from sales",
    ),
    "by month": (
        'SUMMARIZECOLUMNS(dates[month], "revenue", [Revenue], "mean", [Mean Order])',
        f"select month, sum(units * price), avg(units * price) from sales {DATES} group by all",
    ),
    "matrix": (
        'SUMMARIZECOLUMNS(products[category], stores[region], TREATAS({2025}, dates[year]), "revenue", [Revenue])',
        f"""select category, region, sum(units * price) from sales {DATES} {PRODUCTS} {STORES}
            where year = 2025 group by all""",
    ),
    "subtotals": (
        'SUMMARIZECOLUMNS(ROLLUPADDISSUBTOTAL(stores[region], "all", dates[year], "years"), "units", [Units Sold])',
        f"""select region, year, grouping(region) = 1, grouping(year) = 1, sum(units) from sales {DATES} {STORES}
            group by rollup (region, year)""",
    ),
    "margin": (
        'SUMMARIZECOLUMNS(products[category], "margin", [Margin])',
        f"select category, 1 - sum(units * cost) / sum(units * price) from sales {PRODUCTS} group by all",
    ),
    "share": (
        'SUMMARIZECOLUMNS(customers[segment], "share", [Share])',
        f"""select segment, sum(units * price) / sum(sum(units * price)) over () from sales {CUSTOMERS}
            group by segment""",
    ),
    "top ten": (
        'TOPN(10, SUMMARIZECOLUMNS(products[name], "revenue", [Revenue], "rank", [Rank]), [revenue])',
        f"""select name, sum(units * price) as revenue, rank() over (order by revenue desc) from sales {PRODUCTS}
            group by name order by revenue desc limit 10""",
    ),
    "distinct": (
        'SUMMARIZECOLUMNS(stores[region], "buyers", [Buyers])',
        f"select region, count(distinct customer) from sales {STORES} group by all",
    ),
    "to date": (
        'SUMMARIZECOLUMNS(dates[month], "ytd", [Revenue YTD])',
        f"select month, sum(revenue) over (partition by year order by month) from {MONTHS}",
    ),
    "growth": (
        'SUMMARIZECOLUMNS(dates[month], "growth", [Growth])',
        f"""select month, revenue / lag(revenue, 12) over (order by month) - 1 as it from {MONTHS}
            qualify it is not null""",
    ),
}


def generate(count: int) -> Path:
    folder = Path(os.environ.get("CACHE", Path.home() / ".cache/muslin"), f"star-{count}")
    if not (folder / "ready").exists():
        files = {f"{name}/0.parquet": rows for name, rows in TABLES.items()}
        for part in range(FILES):
            start, end = count * part // FILES, count * (part + 1) // FILES
            files[f"sales/{part}.parquet"] = SALES.format(count=count, start=start, end=end)
        for path, rows in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            duckdb.connect().sql(rows).write_parquet(str(folder / path))
        (folder / "ready").touch()
    return folder


class Model:
    def __init__(self, server: Server, folder: Path) -> None:
        muslin = Muslin(server)
        lakehouse, path = muslin.files.removesuffix("/Files"), f"/v1/workspaces/{muslin.workspace}/semanticModels"
        for name in [*TABLES, "sales"]:
            convert_to_deltalake(
                shutil.copytree(folder / name, server.data_dir / "onelake" / lakehouse / "Tables" / name)
            )
        text = (STAR / "model.tmdl").read_text().replace("WORKSPACE/LAKEHOUSE", lakehouse)
        part = {"path": "definition/model.tmdl", "payload": base64.b64encode(text.encode()).decode()}
        parts = [{**part, "payloadType": "InlineBase64"}]
        muslin.api.call("POST", path, {"displayName": "star", "definition": {"parts": parts}})
        while not (found := muslin.api.call("GET", path)["value"]):
            time.sleep(0.1)
        self.api, self.path = muslin.api, f"/v1.0/myorg/datasets/{found[0]['id']}/executeQueries"

    def ask(self, text: str) -> list[Any]:
        body = {"queries": [{"query": f"EVALUATE {text}"}], "serializerSettings": {"includeNulls": True}}
        return [
            tuple(row.values()) for row in self.api.call("POST", self.path, body)["results"][0]["tables"][0]["rows"]
        ]


def are_same(ours: list[Any], theirs: list[Any]) -> bool:
    a, b = ([cell for row in sorted(rows, key=lambda it: repr(it[:-1])) for cell in row] for rows in (ours, theirs))
    return len(a) == len(b) and all(
        x == y or isinstance(y, float) and math.isclose(x, y) for x, y in zip(a, b, strict=True)
    )


def queries(model: Model, folder: Path) -> dict[str, bool]:
    duck = duckdb.connect()
    for name in [*TABLES, "sales"]:
        duck.read_parquet(str(folder / name / "*.parquet")).create_view(name)

    def fetch(text: str) -> list[Any]:
        return duck.sql(text).fetchall()

    pairs: dict[str, tuple[Work, Work]] = {
        name: (partial(model.ask, dax), partial(fetch, sql)) for name, (dax, sql) in QUERIES.items()
    }
    wrong, total, mean = compare(pairs, are_same, lambda ours, theirs: ours / theirs)
    speed = f"they take {total:.2f} times its time in all, and {mean:.2f} by geometric mean (target 1)"
    return {
        f"{len(QUERIES) - len(wrong)} of {len(QUERIES)} queries have DuckDB's answers {wrong or ''}": not wrong,
        speed: max(total, mean) <= 1,
    }


def main() -> int:
    large, small = generate(int(sys.argv[2]) if sys.argv[2:] else 10_000_000), generate(5_000)
    with tempfile.TemporaryDirectory() as scratch:
        with serve(Path(scratch, "small")) as server:
            quick = median(partial(Model(server, small).ask, QUERIES["by month"][0]), 200)
        with serve(Path(scratch, "large")) as server:
            results = queries(Model(server, large), large)
            print(f"the server took at most {server.megabytes('VmHWM'):.0f} MB")
    return report(results | {f"a query by month on 5,000 rows takes {quick:.1f} ms (target 10)": quick <= 10})


if __name__ == "__main__":
    sys.exit(main())
