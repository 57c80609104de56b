"""Times `muslin check`, `muslin test` and a fresh workspace, on copies of the examples. Usage: workflow.py BINARY."""

import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from pathlib import Path

from server import serve
from verdict import report

EXAMPLES = Path(__file__).parents[2] / "examples"
ITEMS, TESTS, RUNS, WORKSPACES = 200, 100, 5, 51
TEST = """run = "Load"
[items."Shop.Lakehouse"]
seeds = [{{ from = "{number}.csv", to = "Files/products.csv" }}]
[[expect.rows]]
item = "Shop"
table = "products"
rows = [{{ id = {number}, name = "Bagel" }}]
"""


def many_items(root: Path) -> int:
    """Copies of two examples, each with names and ids of its own."""
    copies = 0
    while len(list(root.rglob(".platform"))) < ITEMS:
        copies += 1
        for source in [*(EXAMPLES / "bakery").rglob("*"), *(EXAMPLES / "warehouse").rglob("*")]:
            relative = source.relative_to(EXAMPLES)
            if source.is_file() and len(relative.parts) > 2 and "." in relative.parts[1]:
                text = re.sub(
                    r"(?<![\w/])(Bakery|Settings|Library|Landing|Lending)\b", rf"\g<1>{copies}", source.read_text()
                )
                for old in set(re.findall(r"[0-9a-f]{8}-[0-9a-f-]{27}", text)) - {str(uuid.UUID(int=0))}:
                    text = text.replace(old, str(uuid.uuid5(uuid.UUID(old), str(copies))))
                target = root / str(copies) / relative
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_text(text)
    return len(list(root.rglob(".platform")))


def many_tests(root: Path) -> None:
    shutil.copytree(EXAMPLES / "trimmed", root, ignore=shutil.ignore_patterns("*.test.toml"))
    for number in range(TESTS):
        (root / f"tests/{number}.csv").write_text(f"id,name\n{number},Bagel\n")
        (root / f"tests/{number}.test.toml").write_text(TEST.format(number=number))


def seconds(*arguments: str | Path) -> float:
    def once() -> float:
        started = time.perf_counter()
        done = subprocess.run([sys.argv[1], *arguments], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(done.stdout + done.stderr)
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(RUNS))


def workspace_milliseconds(data_dir: Path) -> float:
    with serve(data_dir):
        info, times = json.loads((data_dir / "server.json").read_text()), []
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for number in range(WORKSPACES):
            headers, started = {"Authorization": f"Bearer {info['client_secret']}"}, time.perf_counter()
            direct.open(urllib.request.Request(f"{info['url']}/_muslin/copies/{number}", b"", headers)).close()
            times.append((time.perf_counter() - started) * 1000)
    return statistics.median(times)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        items = many_items(scratch / "items")
        many_tests(scratch / "tests")
        check, test = seconds("check", scratch / "items"), seconds("test", scratch / "tests")
        workspace = workspace_milliseconds(scratch / "data")
    print(f"check of {items} items: {check:.2f} s\n{TESTS} tests: {test:.2f} s\na fresh workspace: {workspace:.1f} ms")
    targets = {"check in 1 s": check <= 1, "tests in 5 s": test <= 5, "a fresh workspace in 20 ms": workspace <= 20}
    return report(targets)


if __name__ == "__main__":
    sys.exit(main())
