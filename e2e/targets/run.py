"""Runs public repositories unedited. Usage: run.py BINARY REPOS, where REPOS holds checkouts named `owner+name`.

Each folder beside this file is a target: a `muslin.toml`, any stand-in data, and a `target.toml` with the runs and
their expected results. A target works on a private copy of its folder, in which `repository` leads to the checkout.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet
from deltalake import DeltaTable

HERE = Path(__file__).parent


def differences(binary: str, folder: Path, scratch: Path, run: dict[str, Any]) -> Iterator[str]:
    for path, rows in run.get("supply_parquet", {}).items():
        (scratch / path).parent.mkdir(parents=True, exist_ok=True)
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), scratch / path)
    for pattern, target in run.get("copy_files", {}).items():
        for file in scratch.glob(f"data/onelake/*/*/{pattern}"):
            shutil.copy(file, next(scratch.glob(f"data/onelake/*/*/{target}")))
    for path, update in run.get("update_tables", {}).items():
        DeltaTable(next(scratch.glob(f"data/onelake/*/*/{path}"))).update(update["set"], predicate=update["where"])
    command = [binary, "run", str(folder), run["item"], "--json", "--data-dir", str(scratch / "data")]
    if (scratch / "muslin.toml").exists():
        command += ["--config", str(scratch / "muslin.toml"), "--allow-folder", str(scratch)]
        command += ["--allow-folder", str(scratch / "repository")]
    command += [f"--param={name}={value}" for name, value in run.get("parameters", {}).items()]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not done.stdout:
        yield done.stderr
        return
    report = json.loads(done.stdout)
    message = (report["error"] or {}).get("message", "")
    for key, expected in run["report"].items():
        if report[key] != expected:
            yield f"{key} is {report[key]!r}, not {expected!r}. {message}"
    if run.get("message_has", "") not in message:
        yield f"the message is {message!r}"
    yield from (f"the log lacks {text!r}" for text in run.get("log_has", []) if text not in done.stderr)
    for path, expected in run.get("files", {}).items():
        files = list(scratch.glob(f"data/onelake/*/*/{path}"))
        found = [pyarrow.parquet.read_table(f).to_pylist() if f.suffix == ".parquet" else f.read_text() for f in files]
        if found != [expected]:
            yield f"{path} holds {found!r}"
    for path, expected in run.get("parquet", {}).items():
        files = list(scratch.glob(f"data/onelake/*/*/{path}"))
        counts = {"files": len(files), "rows": sum(pyarrow.parquet.read_metadata(file).num_rows for file in files)}
        if counts != expected:
            yield f"{path} has {counts!r}, not {expected!r}"
    for query in run.get("queries", []):
        command = [binary, "query", query["item"], query["sql"], "--json", "--data-dir", str(scratch / "data")]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        rows = done.stderr if done.returncode else [list(row.values()) for row in json.loads(done.stdout)]
        if rows != query["rows"]:
            yield f"{query['sql']} gives {rows!r}, not {query['rows']!r}"


def main() -> int:
    binary, repositories = sys.argv[1], Path(sys.argv[2])
    passed = failed = absent = 0
    for definition in sorted(HERE.glob("*/target.toml")):
        name, target = definition.parent.name, tomllib.loads(definition.read_text())
        checkout = repositories / target["repository"].replace("/", "+")
        folder = checkout / target["folder"]
        if not folder.is_dir():
            absent += 1
            print(f"not run  {name}: check out {target['repository']} at {target['commit']}, so that {folder} exists")
            continue
        with tempfile.TemporaryDirectory() as temporary:
            scratch = shutil.copytree(definition.parent, Path(temporary) / name)
            (scratch / "repository").symlink_to(checkout.resolve())
            faults = [fault for run in target["runs"] for fault in differences(binary, folder, scratch, run)]
        print(f"{'FAILED' if faults else 'passed':<9}{name}", *faults, sep="\n  ")
        passed, failed = passed + (not faults), failed + bool(faults)
    print(f"targets: {passed} passed, {failed} failed, {absent} skipped")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
