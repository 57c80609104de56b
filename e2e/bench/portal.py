"""Times the portal's opening of a long run, a full folder and a large table. Usage: portal.py BINARY.

Each time is from a new page's first request to the first screen of content, in Chromium.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
from playwright.sync_api import Page, sync_playwright
from server import serve
from verdict import report
from workload import step

ACTIVITIES, FILES, ROWS = 10_000, 100_000, 10_000_000
ROUNDS = 5
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"


def muslin(data_dir: Path, *words: str) -> str:
    return subprocess.check_output([sys.argv[1], *words, "--data-dir", data_dir], text=True, stderr=subprocess.DEVNULL)


def long_run(folder: Path, data_dir: Path) -> str:
    """Returns the job's id."""
    body = [step(f"Step {it}", "Wait", None, waitTimeInSeconds=0) for it in range(4)]
    items = {"value": f"@range(0, {ACTIVITIES // len(body)})", "type": "Expression"}
    loop = step("Loop", "ForEach", None, items=items, activities=body)
    (item := folder / "Long.DataPipeline").mkdir(parents=True)
    (item / ".platform").write_text(json.dumps({"metadata": {"type": "DataPipeline", "displayName": "Long"}}))
    (item / "pipeline-content.json").write_text(json.dumps({"properties": {"activities": [loop]}}))
    return str(json.loads(muslin(data_dir, "run", str(folder), "Long", "--json"))["runId"])


def fill(lakehouse: Path) -> None:
    (folder := lakehouse / "Files/many").mkdir(parents=True)
    for number in range(FILES):
        (folder / f"file-{number:06}.csv").touch()
    numbers = pl.select(id=pl.int_range(ROWS))
    drawn = {f"n{it}": pl.col("id").hash(it) % 10**it / 10 for it in range(1, 9)}
    numbers.with_columns(name=pl.format("row-{}", "id"), **drawn).write_delta(lakehouse / "Tables/large")


def opening_time(page: Page, address: str, content: str) -> float:
    page.goto("about:blank")
    started = time.perf_counter()
    page.goto(address, wait_until="commit")
    page.wait_for_function("text => document.body?.innerText.includes(text)", arg=content)
    return time.perf_counter() - started


def main() -> int:
    targets = {}
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        data_dir = Path(scratch, "data")
        job = long_run(Path(scratch, "long"), data_dir)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[LOOPBACK_ONLY])
        with serve(data_dir), browser:
            items = [item for it in json.loads(muslin(data_dir, "ls", "--json")) for item in it["items"]]
            (store,) = [it for it in items if it["type"] == "Lakehouse"]
            fill(data_dir / "onelake" / store["workspaceId"] / store["id"])
            page, link = browser.new_page(), muslin(data_dir, "portal").strip()
            opening_time(page, link, "Lakehouse")
            home = link.split("#")[0]
            views = {
                f"a run of {ACTIVITIES:,} activities": (f"runs/{job}", "10,000"),
                "its timeline": (f"runs/{job}?view=Timeline", "Step 3"),
                f"a folder of {FILES:,} files": (f"data?item={store['id']}&path=Files/many", "file-000009.csv"),
                f"a table of {ROWS:,} rows": (f"data?item={store['id']}&path=Tables/large", "row-"),
            }
            for name, (view, content) in views.items():
                times = [opening_time(page, f"{home}#/{view}", content) for _ in range(ROUNDS)]
                print(f"{name:<32}first {times[0]:.2f} s, median {statistics.median(times):.2f} s")
                targets[f"{name} opens in under a second"] = max(times[0], statistics.median(times)) < 1
    return report(targets)


if __name__ == "__main__":
    sys.exit(main())
