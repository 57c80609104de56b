"""T-SQL notebooks, and `%%tsql` in Python."""

import json

import pytest
from notebooks import PYTHON, item_of_files, printed, prints, run_cells


def run_tsql(workspace, *cells, has_warehouse=True):
    warehouse = {"default_warehouse": workspace.item("WH", "Warehouse", {})} if has_warehouse else {}
    metadata = {"kernel_info": {"name": "sqldatawarehouse"}, "dependencies": {"warehouse": warehouse}}
    sections = [f"METADATA ********************\n\n-- META {json.dumps(metadata)}"]
    sections += [f"CELL ********************\n\n{cell}" for cell in cells]
    text = "-- Fabric notebook source\n" + "".join(f"\n-- {section}\n" for section in sections)
    item_of_files(workspace, "nb", "Notebook", {"notebook-content.sql": text})
    return workspace.run("nb")


def test_cells_run_in_order_and_keep_their_results(workspace):
    make = "create table t (n int, s varchar(9))\nGO\ncreate view v as select * from t\ngo\nprint 'made'"
    run = run_tsql(
        workspace, make, "-- Nothing yet.", "insert t values (1, 'a'), (2, null); select * from v order by n"
    )
    assert run.status == "Succeeded", run.stderr
    assert printed(run) == "made\nn | s\n1 | a\n2 | NULL\n(2 rows)\n"
    assert run.report["activities"][2]["output"]["displays"][0]["application/json"]["rows"] == [[1, "a"], [2, None]]


def test_each_cell_has_its_own_session_and_a_failure_names_it(workspace):
    run = run_tsql(workspace, "declare @a int = 1", "select @a", "print 'late'")
    assert "nb, cell 2" in run.message and "@a" in run.message and printed(run) == ""


@pytest.mark.parametrize(("has_warehouse", "refusal"), [(False, "has no warehouse"), (True, "cell 2: a T-SQL")])
def test_a_notebook_that_cannot_run_is_refused_at_once(workspace, has_warehouse, refusal):
    python = 'print(1)\n\n-- METADATA ********************\n\n-- META {"language": "python"}'
    run = run_tsql(workspace, "print 'early'", *[python] * has_warehouse, has_warehouse=has_warehouse)
    assert refusal in run.message and run.report["activities"] == []


def test_the_magic_binds_results_and_keeps_a_session(workspace):
    warehouse = {"default_warehouse": workspace.item("WH", "Warehouse", {})}
    lines = prints(
        workspace,
        "%%tsql\ncreate table t (n int); insert t values (1), (2), (3)",
        "count = 2",
        "%%tsql -artifact WH -type Warehouse -bind top -session\n"
        "select top ({count}) n into #few from t order by n; select * from #few",
        "total = %tsql select sum(n) as n from #few\nprint(len(top), total.n[0])",
        kernel=PYTHON,
        warehouse=warehouse,
    )
    assert lines[-1] == "2 3"
    assert "does not take `-where`" in run_cells(workspace, "%%tsql -where\nselect 1", kernel=PYTHON).message
