"""The metadata framework's load modes, steps and decisions."""

import json
from datetime import date

import polars as pl
import pytest
from deltalake import DeltaTable, write_deltalake
from medallions import Project, csv

ITEMS = """
[source]
files = "in/*.csv"
[load]
mode = "{mode}"
{load}
[contract]
keys = {keys}
[contract.columns]
id = "int64"
name = "string"
city = "string"
seen = "date"
"""
HEADER = "id,name,city,seen"
START, END = "1900-01-01T00:00:00Z", "9999-12-31T00:00:00Z"


@pytest.fixture
def project(workspace):
    return Project(workspace)


def items(project, mode, load="", keys='["id"]', rest=""):
    project.entity("bronze.items", ITEMS.format(mode=mode, load=load, keys=keys) + rest)


def arrive(project, number, *rows, flags=()):
    project.write(f"in/{number}.csv", csv(HEADER, *rows))
    return project.run(*flags)["bronze.items"]


def test_a_full_load_replaces_the_table_and_stamps_its_rows_and_its_commit(project):
    items(project, "full")
    arrive(project, 1, (1, "a", "x", "2026-01-01"), (2, "b", "x", "2026-01-01"))
    last = arrive(project, 1, (3, "c", "y", "2026-01-02"))
    assert project.rows("bronze.items", "id, _run_id, _loaded_at is null") == [(3, last["run_id"], False)]
    commit = next(DeltaTable(project.folder("bronze.items")).history())
    assert (commit["medallion.run_id"], commit["medallion.metadata_version"]) == (
        last["run_id"],
        last["metadata_version"],
    )


def test_only_new_and_changed_files_are_read_and_no_change_is_no_commit(project):
    items(project, "incremental")
    arrive(project, 1, (1, "a", "x", "2026-01-01"))
    second = arrive(project, 2, (1, "a2", "x", "2026-01-02"), (2, "b", "x", "2026-01-02"))
    assert "1 new file of 2" in second["steps"]
    assert "1 updated, 1 new" in second["steps"]
    assert "no new files" in project.run()["bronze.items"]["steps"]
    assert "nothing changed" in arrive(project, 2, (2, "b", "x", "2026-01-02"))["steps"]
    assert project.commits("bronze.items") == 2
    assert project.rows("bronze.items", "id, name") == [(1, "a2"), (2, "b")]
    assert project.rows("meta.meta.loaded_files", "path") == [("in/1.csv",), ("in/2.csv",)]


def test_rows_at_the_watermark_or_without_one_are_not_lost_and_older_ones_are_left(project):
    items(project, "incremental", 'watermark = "seen"')
    arrive(project, 1, (1, "a", "x", "2026-01-05"))
    rows = [(2, "tie", "x", "2026-01-05"), (3, "old", "x", "2026-01-04"), (4, "none", "x", None)]
    assert "leaves out 1 row" in arrive(project, 2, *rows)["steps"]
    assert project.rows("bronze.items", "name") == [("a",), ("none",), ("tie",)]
    assert project.rows("meta.meta.watermarks", "entity, watermark") == [("bronze.items", "2026-01-05")]


def test_without_keys_a_file_that_grows_adds_only_its_new_rows(project):
    items(project, "incremental", keys="[]")
    row = (1, "a", "x", "2026-01-01")
    arrive(project, 1, row, row)
    arrive(project, 1, row, row, row, (2, "b", None, None))
    arrive(project, 2, row)
    assert project.rows("bronze.items", "id") == [(1,)] * 4 + [(2,)]


def test_a_watermark_skips_old_files_unopened_and_a_merge_leaves_the_files_it_does_not_touch(project):
    source = project.root / "source"
    project.entity(
        "bronze.items",
        '[source]\ntable = "source"\n[load]\nmode = "incremental"\nwatermark = "seen"\n[contract]\nkeys = "id"',
    )

    def append(day, **columns):
        write_deltalake(source, pl.DataFrame(columns).with_columns(seen=date(2026, 1, day)), mode="append")
        project.run()

    append(1, id=[1, 2], name=["a", "b"])
    (oldest,), (first,) = source.glob("*.parquet"), DeltaTable(project.folder("bronze.items")).file_uris()
    append(2, id=[3, 4], name=["c", "d"])
    oldest.write_bytes(b"no longer Parquet")
    append(3, id=[4], name=["D"])
    assert project.rows("bronze.items", "name") == [("D",), ("a",), ("b",), ("c",)]
    assert first in DeltaTable(project.folder("bronze.items")).file_uris()


def test_a_large_load_is_checked_and_merged_as_a_small_one_is(project):
    rows = 300_000
    frame = pl.select(id=pl.int_range(rows)).with_columns(text=pl.col("id").hash().cast(pl.String).str.pad_end(70, "x"))
    (project.root / "in").mkdir()
    pl.concat([frame, frame[7]]).write_parquet(project.root / "in/1.parquet", row_group_size=50_000)
    checks = '[[check]]\ncolumn = "text"\nunique = true\non_fail = "quarantine"\n'
    project.entity(
        "bronze.big", '[source]\nfiles = "in/*"\n[load]\nmode = "incremental"\n[contract]\nkeys = "id"\n' + checks
    )
    assert project.run()["bronze.big"]["rows_quarantined"] == 2
    pl.DataFrame({"id": [5, 299_999], "text": ["new", "newer"]}).write_parquet(project.root / "in/2.parquet")
    project.run()
    changes = pl.col("id").replace_strict({5: "new", 299_999: "newer"}, default=pl.col("text"))
    expected = frame.filter(pl.col("id") != 7).with_columns(text=changes)
    assert pl.read_delta(str(project.folder("bronze.big"))).select("id", "text").sort("id").equals(expected)


def test_a_type_1_dimension_overwrites_and_keeps_its_keys_through_a_rebuild(project):
    items(project, "scd1")
    arrive(project, 1, (10, "a", "x", None), (20, "b", "x", None))
    arrive(project, 2, (20, "b", "y", None), (30, "c", "y", None))
    expected = [(-1, None, "Unknown"), (1, 10, "x"), (2, 20, "y"), (3, 30, "y")]
    assert project.rows("bronze.items", "items_key, id, city") == expected
    (project.root / "in/2.csv").unlink()
    arrive(project, 3, (40, "d", "z", None), flags=["--entity", "bronze.items", "--rebuild"])
    assert project.rows("bronze.items", "items_key, id") == [(-1, None), (1, 10), (2, 20), (4, 40)]


def test_a_type_2_dimension_versions_what_it_tracks_and_facts_take_the_version_of_their_day(project):
    items(project, "scd2", 'watermark = "seen"\ntrack = ["city"]')
    project.entity(
        "silver.sales",
        """
        [source]
        files = "sales.csv"
        [[lookup]]
        dimension = "bronze.items"
        on = "item"
        as_of = "day"
        """,
    )
    days = [(1, "2020-01-01"), (1, "2026-01-04"), (1, "2026-01-05"), (1, None), (9, "2026-01-05"), (None, None)]
    project.write("sales.csv", csv("sale,item,day", *[(sale, *it) for sale, it in enumerate(days)]))
    arrive(project, 1, (1, "a", "x", "2026-01-01"))
    arrive(project, 2, (1, "b", "y", "2026-01-05"))
    assert project.rows("bronze.items", "items_key, name, city, valid_from, valid_to, is_current") == [
        (-1, "Unknown", "Unknown", START, END, True),
        (1, "b", "x", START, "2026-01-05T00:00:00Z", False),
        (2, "b", "y", "2026-01-05T00:00:00Z", END, True),
    ]
    assert [key for _, key in project.rows("silver.sales", "sale, items_key")] == [1, 1, 2, 2, -1, -1]
    assert "nothing changed" in arrive(project, 3, (1, "b", "y", "2026-01-09"))["steps"]
    assert "nothing changed" in arrive(project, 4, (1, "b", "late", "2026-01-07"))["steps"]
    assert project.commits("bronze.items") == 2


def test_a_rebuild_keeps_the_history_that_the_source_no_longer_has(project):
    items(project, "scd2", 'effective = "seen"')
    arrive(project, 1, (1, "a", "x", "2026-01-01"))
    arrive(project, 1, (1, "a", "y", "2026-01-05"))
    items(project, "scd2", 'effective = "seen"', rest='[[clean]]\ncolumn = "city"\ncase = "upper"\n')
    project.run("--rebuild")
    assert project.rows("bronze.items", "items_key, city, is_current")[1:] == [(1, "x", False), (2, "Y", True)]


def test_changed_logic_stops_the_run_until_somebody_decides(project):
    derive = '[[derive]]\ncolumn = "label"\nexpr = "{}"\n'
    items(project, "incremental", rest=derive.format("name"))
    project.entity(
        "silver.copy",
        '[source]\nentity = "bronze.items"\n[load]\nmode = "incremental"\nwatermark = "seen"\n[contract]\nkeys = "id"',
    )
    arrive(project, 1, (1, "a", "x", "2026-01-01"))
    items(project, "incremental", "batch_by = 'seen'\n# A comment", rest=derive.format("name"))
    project.run()

    items(project, "incremental", rest=derive.format("upper(name)"))
    project.write("in/2.csv", csv(HEADER, (2, "b", "x", "2026-01-02")))
    assert "`--new-rows-only`" in project.refused("run")
    assert [it["status"] for it in project.json("run")["entities"]] == ["needs_decision", "skipped"]
    project.run("--new-rows-only")
    assert project.rows("silver.copy", "label") == [("B",), ("a",)]

    items(project, "incremental", rest=derive.format("name || '!'"))
    assert "since `bronze.items` was rebuilt" in project.run("--rebuild")["silver.copy"]["steps"]
    assert project.rows("silver.copy", "label") == [("a!",), ("b!",)]
    assert "rebuild" not in project.run()["silver.copy"]["steps"]


def test_a_new_type_for_new_rows_converts_the_old_ones_too(project):
    items(project, "incremental")
    arrive(project, 1, (1, "a", "x", "2026-01-01"))
    project.edit("bronze.items", 'seen = "date"', 'seen = "timestamp"')
    arrive(project, 2, (2, "b", "x", "2026-01-02 10:30"), flags=["--new-rows-only"])
    assert project.rows("bronze.items", "seen") == [("2026-01-01T00:00:00Z",), ("2026-01-02T10:30:00Z",)]
    assert ("retyped", "seen") in project.rows("meta.meta.schema_history", "change, column_name")


def test_a_type_1_dimension_migrates_to_type_2_with_its_keys(project):
    items(project, "scd1")
    arrive(project, 1, (7, "a", "x", "2026-01-01"))
    items(project, "scd2", 'effective = "seen"')
    assert "`--migrate`" in project.refused("run", "--new-rows-only")
    arrive(project, 2, (7, "a", "y", "2026-01-03"), flags=["--migrate"])
    versions = project.rows("bronze.items", "items_key, city, valid_from")
    assert versions[1:] == [(1, "x", START), (2, "y", "2026-01-03T00:00:00Z")]


@pytest.mark.parametrize(("drift", "outcome"), [("evolve", "kept"), ("ignore_new", "left"), ("strict", "refused")])
def test_drift_decides_what_becomes_of_a_new_column(project, drift, outcome):
    items(project, "incremental", keys=f'["id"]\ndrift = "{drift}"')
    arrive(project, 1, (1, "a", "x", None))
    project.write("in/2.csv", csv(HEADER + ",Zip Code", (2, "b", "x", None, "007")))
    if outcome == "refused":
        assert "`zip_code`, which the contract lacks" in project.refused("run")
    elif outcome == "left":
        assert "`zip_code` not in the contract" in project.run()["bronze.items"]["steps"]
        assert "zip_code" not in pl.read_delta(str(project.folder("bronze.items"))).columns
    else:
        project.run()
        assert project.rows("bronze.items", "id, zip_code") == [(1, None), (2, "007")]


def test_values_are_renamed_cleaned_deduplicated_and_derived_in_that_order(project):
    project.entity(
        "bronze.items",
        """
        [source]
        files = "in.json"
        rename = { Code = "id" }
        [contract]
        keys = "id"
        drift = "ignore_new"
        [contract.columns]
        id = "string"
        kind = "string"
        price = "decimal(8,2)"
        [[clean]]
        trim = true
        case = "upper"
        [[clean]]
        column = "kind"
        replace = { "IT'S" = "own" }
        null_if = ["N/A"]
        fill_null = "none"
        [[clean]]
        dedupe_keep = "oldest:rank"
        [[derive]]
        column = "price"
        expr = "PRICE / 3.0 + rank"
        """,
    )
    rows = [("a ", "late", 9, 2), ("A", " it's", 10, 1), ("b", "n/a", 3, 0)]
    project.write("in.json", json.dumps([dict(zip(["Code", "kind", "price", "rank"], it, strict=True)) for it in rows]))
    project.run()
    assert project.rows("bronze.items", "id, kind, price") == [("A", "own", 4.33), ("B", "none", 1.0)]
    assert "rank" not in pl.read_delta(str(project.folder("bronze.items"))).columns


def test_sources_share_a_key_table_and_a_row_without_a_business_key_is_unknown(project):
    project.write("metadata/keys/customer.toml", "")
    keys = '[[keys]]\ntable = "customer"\nbusiness_key = ["system", "code"]\n'
    for name, rows in {"a": [("crm", "B"), ("crm", "A"), ("crm", None)], "b": [("erp", "A"), ("crm", "B")]}.items():
        project.entity(f"bronze.{name}", f'[source]\nfiles = "{name}.csv"\n{keys}')
        project.write(f"{name}.csv", csv("system,code", *rows))
    project.run()
    assert project.rows("keys.sk.customer", "customer_sk, customer_bk") == [(1, "crm||A"), (2, "crm||B"), (3, "erp||A")]
    assert project.rows("bronze.a", "customer_sk, code") == [(-1, None), (1, "A"), (2, "B")]
    assert project.rows("bronze.b", "customer_sk") == [(2,), (3,)]

    project.write("b.csv", csv("system,code", ("crm|", "|A")))
    assert "cannot be told from others" in project.refused("run")
    table = project.folder("keys.sk.customer")
    write_deltalake(table, pl.read_delta(str(table)).filter(customer_sk=1), mode="append")
    assert "sk.customer has customer_sk = 1 twice" in project.refused("run", "--entity", "bronze.a")


def test_a_table_that_no_run_wrote_is_not_overwritten(project):
    items(project, "full")
    project.ok("sync")
    write_deltalake(project.folder("bronze.items"), pl.DataFrame({"mine": [1]}))
    project.write("in/1.csv", csv(HEADER, (1, "a", "x", None)))
    assert "no run wrote it" in project.refused("run")
    assert project.rows("bronze.items", "mine") == [(1,)]
    project.run("--rebuild")
    assert project.rows("bronze.items", "id") == [(1,)]


def test_one_entity_runs_alone_or_with_what_reads_it(workspace):
    project = Project(workspace, sample=True)
    assert "`bronze.orders` has not been loaded yet" in project.refused("run", "--entity", "silver.orders")
    project.run()
    assert list(project.run("--entity", "silver.orders")) == ["silver.orders"]
    names = list(project.run("--entity", "silver.customers", "--downstream"))
    assert names == ["silver.customers", "gold.dim_customer", "gold.fact_sales"]
    assert "did you mean `silver.orders`" in project.refused("run", "--entity", "silver.order", code=2)


def test_a_landing_zone_is_in_the_first_layers_files(project):
    project.entity("silver.items", '[source]\nlanding = "erp/**/*.jsonl"')
    project.ok("sync")
    folder = project.folder("bronze.any").parents[1] / "Files/landing/erp/2026/01"
    folder.mkdir(parents=True)
    (folder / "a.jsonl").write_text('{"id": 1, "tags": ["a"]}\n{"id": 2}\n')
    project.run()
    assert project.rows("silver.items", "id, tags") == [(1, '["a"]'), (2, None)]
