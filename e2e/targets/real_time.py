"""Checks KQL against two public repositories. Usage: real_time.py BINARY REPOS, as for run.py.

amattas/retail-demo is deployed by its own functions, and then given generated events. The scripts and the dashboards'
queries of microsoft/fabric-toolbox are only parsed.
"""

import gzip
import importlib
import io
import json
import math
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from azure.identity import ClientSecretCredential
from azure.kusto.data import DataFormat, KustoClient, KustoConnectionStringBuilder
from azure.kusto.data.exceptions import KustoApiError

DATABASE = "retail"
NOW = datetime.now(UTC)
HOURS = 120
SPIKE_HOURS_AGO = 30
# By column, the values that the repository's queries look for.
WORDS = {"status": ["PENDING", "APPROVED", "APPROVED"], "decision_type": ["APPROVED", "REJECTED"]}


class Deployment:
    def __init__(self, workspace: str, database: str) -> None:
        names = "TENANT_ID", "CLIENT_ID", "CLIENT_SECRET"
        tenant, client, secret = (os.environ[f"AZURE_{name}"] for name in names)
        self.ids, self.credential = (workspace, database), ClientSecretCredential(tenant, client, secret)
        self.scripts = importlib.import_module("deploy.scripts.apply_kql")
        self.url, _ = self.scripts.resolve_kql_database(workspace, database, self.credential)
        self.client = KustoClient(KustoConnectionStringBuilder.with_azure_token_credential(self.url, self.credential))

    def rows(self, text: str) -> list[dict[str, Any]]:
        return [row.to_dict() for row in self.client.execute(DATABASE, text).primary_results[0]]

    def deploy(self) -> dict[str, bool]:
        script = self.scripts.build_database_script(self.scripts.collect_kql_scripts())
        results = self.scripts.execute_database_script(self.url, DATABASE, script, self.credential).primary_results[0]
        completed = sum(row["Result"] == "Completed" for row in results)
        again = self.scripts.apply_to_database(
            script=script, workspace_id=self.ids[0], kql_database_id=self.ids[1], credential=self.credential
        )
        return {f"{completed} of {len(results)} commands completed, and {again} ran again": completed == again == 135}

    def fill(self) -> None:
        """Each table gets its events in several ingestions, out of order."""
        choose = random.Random(1)
        for table in [row["TableName"] for row in self.rows(".show tables")]:
            columns = {row["ColumnName"]: row["ColumnType"] for row in self.rows(f"{table} | getschema")}
            lines = [json.dumps(it) for it in events(columns, choose)]
            choose.shuffle(lines)
            for start in range(0, len(lines), 1500):
                body = io.BytesIO(gzip.compress("\n".join(lines[start : start + 1500]).encode()))
                self.client.execute_streaming_ingest(DATABASE, table, body, None, DataFormat.JSON)

    def views(self) -> dict[str, bool]:
        def cells(text: str) -> list[Any]:
            columns = self.rows(f"{text}\n| getschema")
            keys = ", ".join(it["ColumnName"] for it in columns if it["ColumnType"] not in ("real", "dynamic"))
            return [cell for row in self.rows(f"{text}\n| sort by {keys}") for cell in row.values()]

        def are_equal(ours: list[Any], theirs: list[Any]) -> bool:
            pairs = zip(ours, theirs, strict=True)
            is_close = (a == b or isinstance(a, float) and math.isclose(a, b) for a, b in pairs)
            return len(ours) == len(theirs) > 0 and all(is_close)

        views = self.rows(".show materialized-views")
        equal = sum(are_equal(cells(view["Name"]), cells(view["Query"])) for view in views)
        return {f"{equal} of {len(views)} materialized views have rows, and equal their queries": equal == 8}

    def queries(self, folder: Path) -> dict[str, bool]:
        counts = [len(self.rows(path.read_text(encoding="utf-8"))) for path in sorted(folder.glob("*.kql"))]
        return {f"{len(counts)} queries ran, and {sum(map(bool, counts))} gave rows": len(counts) == 12}

    def detectors(self) -> dict[str, bool]:
        names = [row["Name"] for row in self.rows(".show functions") if re.match("fn_detect_(?!all)", row["Name"])]
        tops = [self.rows(f"{name}() | top 1 by anomaly_score | project entity_id, time_window") for name in names]
        found = sum(
            top[0]["time_window"] == hour(SPIKE_HOURS_AGO) and "2" in top[0]["entity_id"] for top in tops if top
        )
        return {f"{found} of {len(names)} detectors rank the planted spike first": found == len(names) == 5}


def hour(ago: int) -> datetime:
    return NOW.replace(minute=0, second=0, microsecond=0) - timedelta(hours=ago)


def events(columns: dict[str, str], choose: random.Random) -> Iterator[dict[str, Any]]:
    """A dozen an hour in each of three stores, with a daily wave. Store 2 has one hour of far more, and larger."""
    for ago, store in ((ago, store) for ago in range(HOURS) for store in (1, 2, 3)):
        is_spike = (ago, store) == (SPIKE_HOURS_AGO, 2)
        for _ in range(90 if is_spike else round(12 + 3 * math.sin(ago * math.pi / 12)) + choose.randrange(2)):
            start, size = hour(ago), 20 if is_spike else 1
            values = {
                "datetime": (start + min(NOW - start, timedelta(hours=1)) * choose.random()).isoformat(),
                "long": choose.randint(1, 3) * size,
                "int": choose.randint(1, 3) * size,
                "real": round(choose.uniform(20, 30) * size, 2),
                "bool": choose.random() < 0.5,
            }
            event = {name: values.get(kind, choose.choice(WORDS.get(name, "abcdef"))) for name, kind in columns.items()}
            declined = {"status": "DECLINED"} if choose.random() < (0.9 if is_spike else 0.1) else {}
            yield event | declined | {"store_id": store, "product_id": 7}


def texts_in(toolbox: Path) -> Iterator[tuple[Path, str]]:
    def queries(value: Any) -> Iterator[str]:
        if isinstance(value, dict):
            yield from (it["text"] for it in value.get("queries", []) if isinstance(it, dict) and "text" in it)
            yield from (it for key, it in value.items() if key == "query" and isinstance(it, str))
        for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else []:
            yield from queries(inner)

    for path in sorted(toolbox.rglob("*.kql")):
        yield path, path.read_text(encoding="utf-8-sig")
    for path in sorted(toolbox.rglob("*[Dd]ashboard*.json")):
        yield from ((path, it) for it in queries(json.loads(path.read_text(encoding="utf-8-sig"))) if it.strip())


def parsed(deployment: Deployment, toolbox: Path) -> dict[str, bool]:
    """A text is parsed whole before anything runs, so an error of any other kind comes after its parse."""
    texts, failures = list(texts_in(toolbox)), 0
    for path, text in texts:
        is_script = re.match(r"(\s|//.*)*\.", text)
        try:
            deployment.rows(f".execute database script with (ThrowOnErrors = true) <|\n{text}" if is_script else text)
        except KustoApiError as error:
            if re.search("^Syntax error|support the (command|operator)", error.get_api_error().message or ""):
                failures += 1
                print(f"{path.relative_to(toolbox)}: {error.get_api_error().message}")
    return {f"{len(texts) - failures} of {len(texts)} scripts and queries parse": failures <= len(texts) * 0.02 > 0}


def check(repositories: Path, workspace: str, database: str) -> int:
    retail = repositories / "amattas+retail-demo"
    sys.path.insert(0, str(retail))
    deployment = Deployment(workspace, database)
    results = deployment.deploy()
    deployment.fill()
    results |= deployment.views() | deployment.queries(retail / "fabric/querysets") | deployment.detectors()
    results |= parsed(deployment, repositories / "microsoft+fabric-toolbox")
    for text, has_passed in results.items():
        print(f"{'passed' if has_passed else 'FAILED':<9}{text}")
    return 0 if all(results.values()) else 1


def main() -> int:
    if len(sys.argv) > 3:
        return check(Path(sys.argv[2]), *sys.argv[3:])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "muslin.toml").write_text(f'[items."{DATABASE}.KQLDatabase"]\n')
        data = ["--data-dir", f"{folder}/.muslin"]
        (workspace,) = json.loads(subprocess.check_output([sys.argv[1], "ls", folder, "--json", *data]))
        inner = [sys.executable, *sys.argv, workspace["id"], workspace["items"][0]["id"]]
        return subprocess.call([sys.argv[1], "exec", *data, "--", *inner])


if __name__ == "__main__":
    sys.exit(main())
