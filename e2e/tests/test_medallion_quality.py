"""Checks, quarantine, Python, promises and who may write."""

import pytest
from medallions import Project, csv
from serving import DFS, Server

ITEMS = """
owner = "team"
[source]
files = "in/*.csv"
[load]
mode = "incremental"
[contract]
keys = "id"
[contract.columns]
id = "int64"
amount = "int64"
"""
POSITIVE = '[[check]]\ncolumn = "amount"\nmin = 0\non_fail = "{}"\n'
WAITING = "meta.quarantine.bronze_items"


@pytest.fixture
def project(workspace):
    return Project(workspace)


def arrive(project, number, *rows):
    project.write(f"in/{number}.csv", csv("id,amount", *rows))


def test_each_kind_of_check_counts_the_rows_that_fail_it(project):
    checks = {
        'column = "amount"\nnot_null = true': 1,
        'column = "amount"\nmin = 1\nmax = 5': 2,
        'column = "code"\nallowed = ["a1", "b2"]': 1,
        'column = "code"\npattern = "[a-z][0-9]"': 1,
        'column = ["code", "amount"]\nunique = true': 0,
        'column = "code"\nunique = true': 2,
        'expr = "amount > id"': 2,
    }
    project.entity(
        "bronze.items",
        ITEMS + "".join(f'[[check]]\nname = "c{n}"\n{it}\non_fail = "warn"\n' for n, it in enumerate(checks)),
    )
    project.write("in/1.csv", csv("id,amount,code", (1, 0, "a1"), (2, 9, "a1"), (3, None, "b2x"), (4, 3, None)))
    project.run()
    assert [failed for _, failed in project.rows("meta.meta.dq_results", "check_name, rows_failed")] == list(
        checks.values()
    )
    assert len(project.rows("bronze.items", "id")) == 4


def test_a_check_that_stops_writes_nothing_and_its_files_are_read_again(project):
    project.entity("bronze.items", ITEMS + POSITIVE.format("stop"))
    arrive(project, 1, (1, 1))
    project.run()
    arrive(project, 2, (2, 2), (3, -3))
    assert "1 row failed `amount_range`, such as id = 3, amount = -3, so nothing was written" in project.refused("run")
    assert project.rows("bronze.items", "id") == [(1,)]
    assert project.rows("meta.meta.run_log", "status") == [("failed",), ("succeeded",)]
    project.edit("bronze.items", '"stop"', '"warn"')
    project.run()
    assert project.rows("bronze.items", "id") == [(1,), (2,), (3,)]


def test_a_value_is_unique_among_the_rows_of_earlier_runs_too(project):
    project.entity("bronze.items", ITEMS + '[[check]]\ncolumn = "amount"\nunique = true\non_fail = "quarantine"\n')
    arrive(project, 1, (1, 10), (2, 20))
    project.run()
    arrive(project, 2, (2, 20), (3, 10))
    project.run()
    assert project.rows(WAITING, "id, _failed_checks") == [(3, "amount_unique")]


def test_a_quarantined_row_waits_until_it_is_replayed_or_its_key_comes_again(project):
    project.entity("bronze.items", ITEMS + POSITIVE.format("quarantine"))
    arrive(project, 1, (1, -1), (2, -2), (3, -30), (4, 4))
    project.run()
    arrive(project, 2, (1, 1))
    project.run()
    assert project.rows(WAITING, "id, _failed_checks") == [(2, "amount_range"), (3, "amount_range")]
    project.edit("bronze.items", "min = 0", "min = -5")
    project.run("--replay", "--new-rows-only")
    assert project.rows("bronze.items", "id, amount") == [(1, 1), (2, -2), (4, 4)]
    assert project.rows(WAITING, "id") == [(3,)]


def test_a_replayed_fact_finds_the_member_that_has_come_since(workspace):
    project = Project(workspace, sample=True)
    project.edit("gold.fact_sales", '"warn"', '"quarantine"')
    project.run()
    project.write(
        "landing/customers/later.csv",
        csv("customer_id,name,city,segment,modified_at", (4, "n", "c", "s", "2026-02-01")),
    )
    project.run()
    assert project.run("--replay")["gold.fact_sales"]["rows_written"] == 1
    assert project.query("gold", "select customer_key from fact_sales where order_id = 106") == [(4,)]
    assert project.rows("meta.quarantine.gold_fact_sales", "order_id") == []


CODE = """
import polars as pl
from transforms.common import RATE

def build(df, ctx):
    return df.group_by("id").agg(pl.col("amount").sum())

def priced(df, ctx):
    return df.with_columns(price=pl.col("amount") * RATE + len(ctx.read("bronze.items")))

def labelled(df, ctx):
    return df.to_pandas().assign(label=f"{ctx.entity} in {ctx.environment}")

def is_odd(df, ctx):
    return df["id"] % 2 == 1
"""
TOTALS = """
owner = "team"
[source]
entity = "bronze.items"
[step]
custom = "transforms.sums:build"
[hooks]
after_clean = "transforms.sums:priced"
before_write = "transforms.sums:labelled"
reads = ["bronze.items"]
adds = ["price", "label"]
[[derive]]
column = "twice"
expr = "price * 2"
[[check]]
python = "transforms.sums:is_odd"
on_fail = "quarantine"
"""
TEST = "from transforms.sums import RATE, build, is_odd, labelled, priced\n\ndef test_rate():\n    assert RATE == 10\n"


@pytest.fixture
def coded(project):
    project.entity("bronze.items", '[source]\nfiles = "in/*.csv"')
    project.entity("silver.totals", TOTALS)
    for path, text in {
        "transforms/sums.py": CODE,
        "transforms/common.py": "RATE = 10\n",
        "tests/test_sums.py": TEST,
    }.items():
        project.write(path, text)
    arrive(project, 1, (1, 1), (1, 2), (2, 5))
    return project


def test_a_step_hooks_and_a_check_run_in_the_kernel(coded):
    coded.run()
    assert coded.rows("silver.totals", "id, amount, price, twice, label") == [(1, 3, 33, 66, "silver.totals in dev")]
    assert coded.rows("meta.quarantine.silver_totals", "id, _failed_checks") == [(2, "check_1_is_odd")]
    traced = {it["column"]: it["label"] for it in coded.json("lineage", "silver.totals")}
    assert (traced["silver.totals.price"], traced["silver.totals.twice"]) == ("opaque", "declared")


def test_faults_of_python_name_their_place(coded):
    coded.edit("silver.totals", 'reads = ["bronze.items"]', "")
    said = coded.refused("run")
    assert "reads `bronze.items`, which it has not declared" in said
    assert "transforms/sums.py, line 8, in priced" in said
    coded.edit("transforms/sums.py", 'price=pl.col("amount") * RATE + len(ctx.read("bronze.items"))', "stray=1")
    assert "added the column `stray`" in coded.refused("run")


def test_failing_tests_stop_a_promotion(coded):
    assert "1 test passed" in coded.ok("test")
    coded.edit("transforms/common.py", "10", "11")
    coded.run()
    said = coded.refused("promote")
    assert "test_sums.py::test_rate failed" in said
    assert "assert 11 == 10" in said


def test_many_rows_reach_python_and_come_back(project):
    project.write("transforms/same.py", "def same(df, ctx):\n    assert type(df).__name__ == 'Table'\n    return df\n")
    project.write("tests/test_same.py", "from transforms.same import same\n")
    project.entity(
        "bronze.items", ITEMS + '[hooks]\nafter_clean = "transforms.same:same"\n[python]\nframes = "arrow"\n'
    )
    project.write("in/1.csv", csv("id,amount,text", *[(n, n, "x" * 200) for n in range(50_000)]))
    project.run()
    assert project.query("bronze", "select count(*), sum(amount) from items") == [(50_000, sum(range(50_000)))]


def test_status_fails_for_a_table_that_is_late_or_under_its_objective(project):
    promises = '[freshness]\nwithin_hours = 26\nenvs = ["dev"]\n[objectives]\ncriticality = "high"\nenvs = ["dev"]\n'
    project.entity("bronze.items", ITEMS + POSITIVE.format("stop") + promises)
    assert "late: no run has succeeded" in project.refused("status")
    arrive(project, 1, (1, -1))
    with Server(project.workspace, project.root):
        project.refused("run")
        arrive(project, 1, (1, 1))
        for _ in range(3):
            project.run()
        assert "1 row in 1 file" in project.ok("status")
        project.run()
        assert "4 of the last 5 runs succeeded, and the objective is 95%" in project.refused("status")
        assert project.workspace.muslin("clock", "--advance", "27h").returncode == 0
        assert project.json("status")[0]["late"] == "no run has succeeded in the last 26 hours"


def test_small_files_are_advised_against_and_compacted(project):
    project.entity("bronze.items", ITEMS)
    project.edit("layers.toml", '"bronze"', '"bronze"\nretention_days = 0')
    for number in range(10):
        arrive(project, number, (number, 1))
        project.run()
    assert "its 10 files are small" in project.ok("status")
    assert "joined 10 files into 1; removed 10 old files" in project.ok("compact")
    assert "no new files" in project.run()["bronze.items"]["steps"]
    assert len(project.rows("bronze.items", "id")) == 10


def test_no_client_writes_a_managed_table_until_its_entity_is_gone(workspace):
    project = Project(workspace, sample=True)
    project.run()
    with Server(workspace, workspace.root) as server:
        tables = f"{DFS}/workspace/LH_Gold.Lakehouse/Tables"
        refusal = server.request("PUT", f"{tables}/FACT_SALES/_delta_log/00000000000000000001.json?resource=file")
        assert (refusal.status_code, "written only by the plugin `medallion`" in refusal.text) == (403, True)
        assert server.request("DELETE", f"{tables}/fact_sales?recursive=true").status_code == 403
        assert (
            server.request("DELETE", f"{DFS}/workspace/LH_Keys.Lakehouse/Tables/sk?recursive=true").status_code == 403
        )
        assert server.request("PUT", f"{tables}/scratch_mine/a?resource=file").status_code == 201
        assert len(project.rows("gold.fact_sales", "order_id")) == 5
        (project.root / "metadata/entities/gold.fact_sales.toml").unlink()
        project.run()
        assert server.request("DELETE", f"{tables}/fact_sales?recursive=true").status_code == 200
