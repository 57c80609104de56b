"""The benchmark's data and its Fabric folder. Usage: workload.py FILE FIRST STEP ROWS, which writes the data."""

import json
import sys
from pathlib import Path
from typing import Any

from peers import FORMATS

COLUMNS = {
    "order_id": "Int64",
    "ordered_at": "DateTime",
    "customer": "String",
    "city": "String",
    "quantity": "Int32",
    "price": "Double",
    "paid": "Boolean",
}
CITIES = ["Oslo", "Lyon", "Köln", "Perth", "Austin, TX", "Pune", "São Paulo", "Leeds"]


def write_orders(file: str, first: int, stride: int, rows: int) -> None:
    """The same rows every time, in the format of the file's extension. One city needs quotes, and two are not ASCII."""
    import duckdb

    query = """
        SELECT ($first + i * $stride)::BIGINT AS order_id,
            TIMESTAMP '2024-01-01' + to_seconds(hash(i, 1) % 63000000) AS ordered_at,
            'c' || hash(i, 2) % 200000 AS customer,
            $cities[1 + (hash(i, 3) % 8)::INT] AS city,
            (1 + hash(i, 4) % 20)::INT AS quantity,
            (hash(i, 5) % 100000) / 100 AS price,
            hash(i, 6) % 5 > 0 AS paid
        FROM range($rows) AS numbers(i)"""
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.execute(
        f"COPY ({query}) TO $file", {"first": first, "stride": stride, "rows": rows, "cities": CITIES, "file": file}
    )


def step(name: str, kind: str, after: str | None, **settings: Any) -> dict[str, Any]:
    edges = [{"activity": after, "dependencyConditions": ["Succeeded"]}] if after else []
    return {"name": name, "type": kind, "dependsOn": edges, "typeProperties": settings}


def dataset(kind: str, name: Any) -> dict[str, Any]:
    """The table `name`, or that file of the folder `data/orders`."""
    if kind in ("delta", "upsert"):
        store = {"type": "Lakehouse", "typeProperties": {"artifactId": "Bench", "rootFolder": "Tables"}}
        return {"type": "LakehouseTable", "typeProperties": {"table": name}, "linkedService": {"properties": store}}
    location = {"type": "AzureBlobStorageLocation", "container": "orders", "fileName": name}
    settings = {"firstRowAsHeader": True, "escapeChar": '"'} if kind == "csv" else {}
    return {
        "type": {"csv": "DelimitedText", "json": "Json", "parquet": "Parquet"}[kind],
        "typeProperties": {"location": location, **settings},
        "externalReferences": {"connection": "data"},
    }


def copy(kind: str, sink: str) -> dict[str, Any]:
    """From the file or table that the parameter `file` names, to `copied`."""

    def column(side: str, name: str) -> dict[str, str]:
        return {"type": COLUMNS[name], **({"path": f"$.{name}"} if side == "json" else {"name": name})}

    mappings = [{"source": column(kind, name), "sink": column(sink, name)} for name in COLUMNS]
    name = {"value": "@pipeline().parameters.file", "type": "Expression"}
    action = {"tableActionOption": "Upsert", "keyColumns": ["order_id"]} if sink == "upsert" else {}
    return step(
        "Copy",
        "Copy",
        None,
        source={"datasetSettings": dataset(kind, name)},
        sink={"datasetSettings": dataset(sink, "copied"), **action},
        translator={"type": "TabularTranslator", "mappings": mappings, "typeConversion": True},
    )


def write_pipeline(folder: Path, name: str, activities: list[dict[str, Any]], **declarations: Any) -> None:
    (folder / f"{name}.DataPipeline").mkdir(parents=True)
    content = {"properties": {"activities": activities, **declarations}}
    (folder / f"{name}.DataPipeline/pipeline-content.json").write_text(json.dumps(content))


def write_folder(folder: Path) -> None:
    """`csv to delta` and the like make one copy. `Small` does so and then reads a row back into a variable."""
    table = dataset("delta", "copied")
    lookup = step("Lookup", "Lookup", "Copy", source={"type": "LakehouseTableSource"}, datasetSettings=table)
    city = {"value": "@activity('Lookup').output.firstRow.city", "type": "Expression"}
    keep = step("Keep", "SetVariable", "Lookup", variableName="city", value=city)
    declarations = {"parameters": {"file": {"type": "string"}}, "variables": {"city": {"type": "String"}}}
    pairs = {f"{kind} to {sink}": [copy(kind, sink)] for kind in FORMATS for sink in [*FORMATS, "upsert"]}
    for name, activities in {**pairs, "Small": [copy("csv", "delta"), lookup, keep]}.items():
        write_pipeline(folder, name, activities, **declarations)
    (folder / "data/orders").mkdir(parents=True)
    (folder / "muslin.toml").write_text('[items."Bench.Lakehouse"]\n[connections.data]\nfolder = "data"\n')


if __name__ == "__main__":
    write_orders(sys.argv[1], *map(int, sys.argv[2:]))
