"""Evaluates every measure of two public semantic models. Usage: models.py BINARY REPOS, as for run.py.

Neither comes with data, so its tables are generated from its columns, its relationships and the texts that its measures
look for. Some measures of amattas/retail-demo are compared with the SQL in `retail_measures.py`, which DuckDB runs.
"""

import json
import math
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import duckdb
import pyarrow
import requests
from deltalake import write_deltalake
from retail_measures import MEASURES, VIEWS

TODAY = datetime(2026, 6, 15)
DAYS, KEYS, FACTS = 800, 400, 6000
FUAM_HOST = "tda4ha7r35du5fvotnklauu6ui-dya4eb24455uhapdvemrbxqixy.datawarehouse.fabric.microsoft.com"
OPERATIONS = "capacity_metrics_by_item_by_operation_by_day"

Row = dict[str, Any]
Column = tuple[str, str]


@dataclass
class Target:
    folder: str
    # The ids by which the model names its lakehouse and that one's workspace.
    lakehouse: str
    workspace: str
    measures: int
    dimensions: list[str]
    # Some measures have a value only where a report has selected one of these.
    selections: list[str] = field(default_factory=list)
    # The measures that the model itself breaks, and what they must be refused for.
    faults: dict[str, str] = field(default_factory=dict)


RETAIL = Target(
    "amattas+retail-demo/fabric/powerbi/retail_model.SemanticModel",
    "fc9ed7b6-6723-4116-8bf1-278135865270",
    "5219ac70-71d4-4dfc-af32-5b8a6c29a471",
    172,
    ["dim_date[Year], dim_date[Month]", "dim_stores[ID]"],
)
FUAM = Target(
    "microsoft+fabric-toolbox/monitoring/fabric-unified-admin-monitoring/src/FUAM_Core_SM.SemanticModel",
    "36a993f3-cd7d-4653-9db0-12839b1e29aa",
    FUAM_HOST,
    270,
    ["'calendar'[Year], 'calendar'[Month]", "workspaces[WorkspaceId]"],
    [
        "size_units[Unit]",
        "size_units[Unit], semantic_models[SemanticModelId]",
        f"{OPERATIONS}[ItemKind], {OPERATIONS}[OperationName]",
        "calendar_timepoints[Date], 'calendar'[Date2Key]",
    ],
    {"Workspace Monitoring URL": "Cannot find the table or variable 'workspace_monitoring_reports'"},
)
TARGETS = {"retail": RETAIL, "fuam": FUAM}


class Model:
    def __init__(self, dataset: str) -> None:
        token = subprocess.check_output([sys.argv[1], "token"], text=True).strip()
        self.url, self.http = (
            f"https://api.powerbi.com/v1.0/myorg/datasets/{dataset}/executeQueries",
            requests.Session(),
        )
        self.http.headers["Authorization"] = f"Bearer {token}"

    def rows(self, text: str) -> list[Row]:
        body: dict[str, Any] = {
            "queries": [{"query": f"EVALUATE {text}"}],
            "serializerSettings": {"includeNulls": True},
        }
        reply = self.http.post(self.url, json=body).json()
        if error := reply.get("error") or reply["results"][0].get("error"):
            raise ValueError(error["pbi.error"]["details"][0]["detail"]["value"] if "pbi.error" in error else error)
        rows = reply["results"][0]["tables"][0]["rows"]
        return [{name.partition("[")[2][:-1]: cell for name, cell in row.items()} for row in rows]


class Generator:
    """The nth value of a key depends only on its type, so that both ends of every relationship match."""

    def __init__(self, model: Model) -> None:
        self.choose, links = random.Random(1), model.rows("INFO.VIEW.RELATIONSHIPS()")
        self.columns = [it for it in model.rows("INFO.VIEW.COLUMNS()") if it["Type"] == "Data"]
        self.formulas = "\n".join(it["Expression"] for it in model.rows("INFO.VIEW.MEASURES()"))
        ends = [
            (it[f"{end}Table"], it[f"{end}Column"], it[f"{end}Cardinality"]) for it in links for end in ("From", "To")
        ]
        self.keys = {end[:2] for end in ends if end[2] == "One"}
        self.targets = {(it["FromTable"], it["FromColumn"]): it["ToTable"] for it in links}

    def size(self, table: str) -> int:
        kinds = {it["DataType"] for it in self.columns if it["Table"] == table and (table, it["Name"]) in self.keys}
        return DAYS if "Date" in kinds else KEYS if kinds else FACTS

    def table(self, table: str) -> pyarrow.Table:
        columns = (it for it in self.columns if it["Table"] == table)
        return pyarrow.table({it["SourceColumn"]: self.values(table, it["Name"], it["DataType"]) for it in columns})

    def words(self, table: str, name: str) -> list[str]:
        """Those that the measures compare the column with."""
        compared = re.findall(rf"{table}'?\[{re.escape(name)}\]\s*\)?\s*(?:=|IN)\s*(\{{.*?\}}|\".*?\")", self.formulas)
        return sorted(set(re.findall('"(.*?)"', "".join(compared))))

    def values(self, table: str, name: str, kind: str) -> list[Any]:
        rows, choose, words = range(self.size(table)), self.choose, self.words(table, name)
        if (table, name) in self.keys:
            return [nth(kind, row) for row in rows]
        if (target := self.targets.get((table, name))) and not words:
            # Low keys are commoner, so that recent days and the first items have rows of every kind.
            return [nth(kind, int(self.size(target) * choose.random() ** 2)) for _ in rows]
        if len(rows) == DAYS and name in ("Year", "Month"):
            return [getattr(nth("Date", row), name.lower()) for row in rows]
        if len(rows) == DAYS and kind == "Date":
            return [nth(kind, row) for row in rows]
        draw: dict[str, Callable[[], object]] = {
            "Text": lambda: choose.choice([*words, "other"]) if words else f"{choose.randrange(20)}",
            "Integer": lambda: choose.randrange(2 if choose.random() < 0.3 else 5000),
            "Date": lambda: TODAY - timedelta(minutes=int(DAYS * 1440 * choose.random() ** 2)),
            "True/False": lambda: choose.random() < 0.3,
        }
        return [draw.get(kind, lambda: choose.randrange(10_000) / 100)() for _ in rows]


def nth(kind: str, number: int) -> Any:
    return {"Text": f"key-{number}", "Date": TODAY - timedelta(days=number)}.get(kind, number)


def fill(model: Model, definition: Path, lakehouse: Path) -> duckdb.DuckDBPyConnection:
    """DuckDB gets the same rows, under the model's names."""
    generator, duck = Generator(model), duckdb.connect()
    for file in sorted(definition.glob("tables/*.tmdl")):
        source = dict(re.findall(r"(entityName|schemaName): (.+)", file.read_text(encoding="utf-8")))
        if source:
            rows = generator.table(file.stem)
            write_deltalake(lakehouse / "Tables" / source.get("schemaName", "dbo") / source["entityName"], rows)
            names = {it["SourceColumn"]: it["Name"] for it in generator.columns if it["Table"] == file.stem}
            duck.register(file.stem, rows.rename_columns(names))
    return duck


def evaluate_all(model: Model, target: Target) -> dict[str, bool]:
    def has_value(name: str, columns: str) -> bool:
        cells = f'SUMMARIZECOLUMNS({columns}"v", [{name.replace("]", "]]")}])'
        return not model.rows(f"{{ISEMPTY({cells})}}")[0]["Value"]

    names, failures, blank = [it["Name"] for it in model.rows("INFO.VIEW.MEASURES()")], {}, []
    for name in names:
        try:
            found = [has_value(name, ""), *(has_value(name, f"{it}, ") for it in target.dimensions)]
            blank += [] if any(found) or any(has_value(name, f"{it}, ") for it in target.selections) else [name]
        except ValueError as error:
            failures[name] = str(error)
            print(f"{name}: {error}")
    are_own = failures.keys() == target.faults.keys() and all(target.faults[it] in failures[it] for it in failures)
    evaluated = f"{len(names) - len(failures)} of {len(names)} measures evaluate, alone and grouped"
    return {
        f"{evaluated}; the model breaks {len(target.faults)}": are_own and len(names) == target.measures,
        f"{len(blank)} are always BLANK {blank or ''}": not blank,
    }


def compare(model: Model, duck: duckdb.DuckDBPyConnection) -> dict[str, bool]:
    """Each month's value and the total, which is of no month."""
    duck.execute(VIEWS.format(today=TODAY))
    different = []
    for name, sql in MEASURES.items():
        months = 'ROLLUPADDISSUBTOTAL(ROLLUPGROUP(dim_date[Year], dim_date[Month]), "all")'
        ours = {(it["Year"], it["Month"]): it["v"] for it in model.rows(f'SUMMARIZECOLUMNS({months}, "v", [{name}])')}
        found = duck.execute(f"select year, month, ({sql})::double from periods").fetchall()
        theirs = {(year, month): value for year, month, value in found if value is not None}
        if not theirs or ours.keys() != theirs.keys() or not all(math.isclose(ours[it], theirs[it]) for it in ours):
            different.append(name)
    equal = len(MEASURES) - len(different)
    return {f"{equal} of {len(MEASURES)} equal their SQL in each month and in total {different or ''}": not different}


def check(target: Target, dataset: str, lakehouse: Path) -> int:
    model = Model(dataset)
    duck = fill(model, Path(sys.argv[2], target.folder, "definition"), lakehouse)
    results = evaluate_all(model, target) | (compare(model, duck) if target is RETAIL else {})
    for text, has_passed in results.items():
        print(f"{'passed' if has_passed else 'FAILED':<9}{Path(target.folder).stem}: {text}", flush=True)
    return 0 if all(results.values()) else 1


def serve(name: str, scratch: Path) -> int:
    target, data = TARGETS[name], scratch / "data"
    (scratch / "muslin.toml").write_text(f"""
        workspaces = [{{ name = "models", aliases = ["{target.workspace}"] }}]
        items."Source.Lakehouse" = {{ aliases = ["{target.lakehouse}"], settings = {{ schemas = true }} }}
    """)
    folder, options = Path(sys.argv[2], target.folder), ["--config", str(scratch / "muslin.toml")]
    environment = {**os.environ, "MUSLIN_DATA_DIR": str(data)}
    (workspace,) = json.loads(subprocess.check_output([sys.argv[1], "ls", folder, "--json", *options], env=environment))
    ids = {it["type"]: it["id"] for it in workspace["items"]}
    inner = [
        sys.executable,
        *sys.argv,
        name,
        ids["SemanticModel"],
        f"{data}/onelake/{workspace['id']}/{ids['Lakehouse']}",
    ]
    options += ["--folder", str(folder), "--now", f"{TODAY:%F}T12:00:00Z"]
    return subprocess.call([sys.argv[1], "exec", *options, "--", *inner], env=environment)


def main() -> int:
    if len(sys.argv) > 3:
        return check(TARGETS[sys.argv[3]], sys.argv[4], Path(sys.argv[5]))
    codes = []
    for name in TARGETS:
        with tempfile.TemporaryDirectory() as scratch:
            codes.append(serve(name, Path(scratch)))
    return max(codes)


if __name__ == "__main__":
    sys.exit(main())
