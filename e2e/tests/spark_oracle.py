"""Notebooks of cases, and the answers that Apache Spark with Delta gave to them.

`spark_cases/AREA.py` is a notebook's cell. Each `case_*` function in it takes `spark`, and returns frames or plain
values. The default lakehouse is `LH`, which has schemas, and `Flat` has none. Sail must give the answer in
`AREA.json`, or refuse if the case's name ends in `_refused`.

Run this file to record answers: `spark_oracle.py sc://ADDRESS AREA [PART_OF_NAMES]`.
"""

import json
import sys
import tempfile
from pathlib import Path

from fabric import Workspace
from notebooks import notebook

CASES = Path(__file__).with_name("spark_cases")
AREAS = sorted(path.stem for path in CASES.glob("*.py") if path.stem != "runner")


def outcomes(workspace, area, only="", spark=""):
    lakehouse, target = workspace.lakehouse("LH", schemas=True), workspace.data.with_name("outcomes.json")
    workspace.lakehouse("Flat")
    workspace.configure(f"[sidecars.kernel]\nspark = {json.dumps(spark)}")
    cells = [(CASES / f"{name}.py").read_text() for name in (area, "runner")]
    notebook(workspace, "cases", *cells, f"run_cases(globals(), {only!r}, {str(target)!r})", lakehouse=lakehouse)
    done = workspace.muslin("run", workspace.root, "cases", timeout=900)
    assert done.returncode == 0, done.stderr
    return json.loads(target.read_text())


def answers(area):
    path = CASES / f"{area}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def answer(outcome):
    """Engines word their messages differently."""
    return {key: value for key, value in outcome.items() if key != "message"}


def differences(expected, found):
    names = expected.keys() | found.keys()
    unlike = sorted(name for name in names if expected.get(name) != answer(found.get(name, {})))
    return "".join(f"\n{name}\n  expected {expected.get(name)}\n  found    {found.get(name)}" for name in unlike)


def record(spark, area, only=""):
    with tempfile.TemporaryDirectory() as scratch:
        found = outcomes(Workspace(scratch), area, only, spark)
    print(differences({name: answers(area).get(name) for name in found}, found))
    recorded = (answers(area) if only else {}) | {name: answer(outcome) for name, outcome in found.items()}
    lines = [f"{json.dumps(name)}: {json.dumps(recorded[name], ensure_ascii=False)}" for name in sorted(recorded)]
    (CASES / f"{area}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    record(*sys.argv[1:])
