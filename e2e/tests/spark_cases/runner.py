"""The last cell of a notebook of cases: calls each `case_*` function, and writes down what came of it."""

import json
from pathlib import Path

from pyspark.sql import DataFrame


def plain(value):
    if isinstance(value, DataFrame):
        rows = sorted(json.dumps(row, default=repr, ensure_ascii=False) for row in value.collect())
        return {"schema": value.schema.simpleString(), "rows": rows}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return json.loads(json.dumps(value, default=repr))


def run_cases(namespace, only, target):
    outcomes = {}
    for name, case in list(namespace.items()):
        if name.startswith("case_") and only in name:
            try:
                outcomes[name.removeprefix("case_")] = {"gives": plain(case(namespace["spark"]))}
            except Exception as error:
                outcomes[name.removeprefix("case_")] = {"raises": type(error).__name__, "message": str(error)[:600]}
    Path(target).write_text(json.dumps(outcomes))
