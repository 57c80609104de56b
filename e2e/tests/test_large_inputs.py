"""Inputs large enough that a Copy which held them whole would show it."""

import json
import subprocess
import sys

import duckdb
import pytest
from copying import copy
from serving import Server

PEAK_MB = """
import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
assert status == 0
print(usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10))
"""


@pytest.mark.slow
def test_one_huge_row_group_becomes_text_without_being_held_whole(workspace, blob):
    rows, source = 1_000_000, blob.root / "a.parquet"
    query = f"select i, repeat('x', 1000) as text from range({rows}) numbers(i)"
    duckdb.execute(f"copy ({query}) to '{source}' (row_group_size {rows})")
    workspace.pipeline("p", [copy("export", blob.dataset("Parquet", "", "a.parquet"), blob.csv("out", "a.csv"))])
    # Measured from a small process, because a child's peak starts from its parent's.
    peak = subprocess.check_output([sys.executable, "-c", PEAK_MB, *workspace.command("run", workspace.root, "p")])
    output = blob.root / "out/a.csv"
    totals = duckdb.execute(f"select count(*), sum(i), min(length(text)) from '{output}'").fetchone()
    output.unlink()
    assert totals == (rows, sum(range(rows)), 1000)
    assert int(peak) < 700


@pytest.mark.slow
def test_at_the_memory_limit_a_query_spills_or_fails_and_the_server_lives(workspace, lakehouse):
    workspace.item("WH", "Warehouse", {})
    distinct = "select count(*) as n from (select distinct value * 3 as it from generate_series(1, {})) as t"
    with Server(workspace, workspace.root, env={"MUSLIN_MEMORY_LIMIT": "64MB"}):
        assert lakehouse.query(distinct.format(3_000_000)) == [{"n": 3_000_000}]
        assert "needs more memory" in workspace.muslin("query", "WH", distinct.format(3_000_000)).stderr
        assert json.loads(workspace.muslin("query", "WH", distinct.format(10), "--json").stdout) == [{"n": 10}]
    unreadable = workspace.muslin("ls", env={"MUSLIN_MEMORY_LIMIT": "plenty"})
    assert (unreadable.returncode, "such as 4GB" in unreadable.stderr) == (2, True)
