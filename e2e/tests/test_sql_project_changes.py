"""A project that has changed keeps the data, or is refused and changes nothing."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest
import tds
from serving import Server
from sql_items import CASE_INSENSITIVE, SqlItem, sqlproj

NAMES = "SELECT name FROM sys.objects WHERE type IN ('U', 'V', 'P', 'TR') ORDER BY name"
KINDS = ["Warehouse", "SQLDatabase"]


@pytest.mark.parametrize("kind", KINDS)
def test_columns_are_added_widened_and_reordered(workspace, kind):
    item = SqlItem(workspace, "D", kind, t="CREATE TABLE t (a int, b varchar(2), unused date)")
    item.write(v="CREATE VIEW v AS SELECT * FROM t")
    item.rows("INSERT t VALUES (1, 'x', NULL)")
    item.write(t="CREATE TABLE t (a int, b varchar(2), unused date, c bit)")
    assert item.rows("SELECT * FROM v") == [[1, "x", None, None]]
    item.rows("ALTER TABLE t ADD by_hand varchar(5)\nGO\nUPDATE t SET by_hand = 'mine'")
    item.write(t="CREATE TABLE t (b varchar(20) NOT NULL, d int, a bigint, c int)")
    item.rows("INSERT t (a, b) VALUES (5000000000, 'longer')")
    assert item.rows("SELECT * FROM v ORDER BY a") == [
        ["x", None, 1, None, "mine"],
        ["longer", None, 5000000000, None, None],
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_a_change_that_would_lose_data_is_named_and_changes_nothing(workspace, kind):
    table = "CREATE TABLE t (a bigint, b varchar(9), c decimal(9, 2))"
    item = SqlItem(workspace, "D", kind, t=table)
    item.rows("INSERT t VALUES (1, 'abcdef', 1.25), (NULL, NULL, NULL)")
    refusals = {
        table.replace("a bigint, ", ""): "t.sql, line 1: dropping the column [a] of [dbo].[t] would lose data",
        table.replace("(9),", "(3),"): "changing the column [b] of [dbo].[t] from varchar(9) to varchar(3)",
        table.replace("9, 2", "12, 1"): "changing the column [c]",
        table.replace("bigint", "bigint NOT NULL"): "the column [a] of [dbo].[t] holds nulls",
        table.replace("a bigint", "a bigint, n int NOT NULL"): "its new column [n] cannot be NOT NULL",
        None: "dropping the table [dbo].[t] would lose data",
    }
    for text, message in refusals.items():
        item.write(t=text, new="CREATE TABLE added (a int)")
        assert message in item.fault()
    collation = sqlproj(f"<DefaultCollation>{CASE_INSENSITIVE}</DefaultCollation>")
    item.write(t=table, new=None, **{"D.sqlproj": collation})
    assert "the collation cannot change from" in item.fault()
    item.write(**{"D.sqlproj": None})
    assert item.rows(NAMES) == [["t"]]
    assert item.rows("SELECT * FROM t WHERE a = 1") == [[1, "abcdef", 1.25]]


def test_only_what_the_project_changed_is_touched(workspace):
    files = {name: f"CREATE TABLE s.{name} (a int)" for name in ("altered", "dropped", "empty")}
    item = SqlItem(workspace, "D", "Warehouse", s="CREATE SCHEMA s", **files)
    item.write(old="CREATE VIEW old AS SELECT 1 AS a", p="CREATE PROC p AS SELECT 1 AS a")
    item.rows("DROP TABLE s.dropped; ALTER TABLE s.altered ADD b int; CREATE TABLE mine (a int)")
    assert item.rows(NAMES) == [["altered"], ["empty"], ["mine"], ["old"], ["p"]]
    item.write(old=None, empty=None, p="CREATE PROC p AS SELECT COUNT(b) AS n FROM s.altered")
    item.write(dropped="-- Only its layout is new.\ncreate table [s].[dropped] (\n  [a] INT\n);")
    assert item.rows(NAMES) == [["altered"], ["mine"], ["p"]]
    assert item.rows("EXEC p") == [[0]]


def test_constraints_and_indexes_follow_the_project(workspace):
    parent = "CREATE TABLE parent (id int CONSTRAINT k PRIMARY KEY, n int DEFAULT 1 CHECK (n < 5), INDEX i (n))"
    item = SqlItem(workspace, "D", "SQLDatabase", parent=parent, child="CREATE TABLE child (id int REFERENCES parent)")
    item.rows("INSERT parent (id) VALUES (1); INSERT child VALUES (1)")
    item.write(parent=parent.replace("n < 5", "n > 5"))
    assert "parent.sql, line 1: Msg 547" in item.fault()
    changed = parent.replace("DEFAULT 1", "DEFAULT 7").replace("< 5", "< 9").replace("INDEX i", "INDEX j UNIQUE")
    item.write(parent=changed.replace(" k ", " renamed "))
    assert item.rows("INSERT parent (id) VALUES (2); SELECT n FROM parent ORDER BY id") == [[1], [7]]
    assert item.rows("SELECT name FROM sys.indexes WHERE object_id = OBJECT_ID('parent') ORDER BY 1") == [
        ["j"],
        ["renamed"],
    ]
    assert "FOREIGN KEY" in item.fault("INSERT child VALUES (3)")


def test_a_rebuilt_table_keeps_what_hangs_on_it(workspace):
    table = "CREATE TABLE t (id int IDENTITY(10, 10) PRIMARY KEY, {} n int CHECK (n > 0))"
    item = SqlItem(workspace, "D", "SQLDatabase", t=table.format(""))
    item.write(bound="CREATE VIEW bound WITH SCHEMABINDING AS SELECT id FROM dbo.t")
    item.rows("""
        INSERT t (n) VALUES (1), (2); DELETE t WHERE n = 2;
        CREATE TABLE mine (id int REFERENCES t); CREATE UNIQUE INDEX by_hand ON t (n);
        CREATE ROLE r; GRANT SELECT ON t TO r; GRANT SELECT ON bound TO r
        GO
        CREATE TRIGGER copied ON t AFTER INSERT AS INSERT mine SELECT id FROM inserted""")
    item.write(t=table.format("state nvarchar(9) NOT NULL DEFAULT N'new',"))
    assert item.rows("INSERT t (n) VALUES (3); SELECT * FROM t ORDER BY id") == [[10, "new", 1], [30, "new", 3]]
    assert item.rows("SELECT id FROM bound WHERE id IN (SELECT id FROM mine)") == [[30]]
    granted = "SELECT OBJECT_NAME(major_id) AS name FROM sys.database_permissions WHERE class = 1 AND major_id > 0"
    assert sorted(item.rows(granted)) == [["bound"], ["t"]]
    for sql, message in {
        "t (n) VALUES (1)": "by_hand",
        "t (n) VALUES (0)": "CHECK",
        "mine VALUES (7)": "FOREIGN KEY",
    }.items():
        assert message in item.fault(f"INSERT {sql}")


def test_types_sequences_functions_and_grants_change(workspace):
    item = SqlItem(
        workspace,
        "D",
        "SQLDatabase",
        rows="CREATE TYPE rows AS TABLE (a int)",
        p="CREATE PROC p @rows dbo.rows READONLY AS SELECT * FROM @rows",
        ids="CREATE SEQUENCE ids AS int START WITH 1",
        f="CREATE FUNCTION most () RETURNS int AS BEGIN RETURN 5 END",
        t="CREATE TABLE t (n int DEFAULT NEXT VALUE FOR ids CHECK (n <= dbo.most()))",
        r="CREATE ROLE r\nGO\nGRANT SELECT ON t TO r",
    )
    item.rows("INSERT t DEFAULT VALUES")
    item.write(
        rows="CREATE TYPE rows AS TABLE (a int, b int)", ids="CREATE SEQUENCE ids AS int START WITH 1 INCREMENT BY 10"
    )
    item.write(f="CREATE FUNCTION most () RETURNS int AS BEGIN RETURN 50 END", r="CREATE ROLE r")
    assert item.rows(
        "INSERT t DEFAULT VALUES; DECLARE @r dbo.rows; INSERT @r SELECT MIN(n), MAX(n) FROM t; EXEC p @r"
    ) == [[1, 11]]
    assert item.rows("SELECT * FROM sys.database_permissions WHERE major_id = OBJECT_ID('t')") == []


def test_a_pre_deployment_script_can_move_the_data(workspace):
    item = SqlItem(workspace, "D", "Warehouse", t="CREATE TABLE t (old int)")
    item.rows("INSERT t VALUES (1)")
    item.write(t="CREATE TABLE t (new int)", before="EXEC sp_rename 'dbo.t.old', 'new', 'COLUMN'")
    item.write(**{"D.sqlproj": sqlproj(items='<PreDeploy Include="before.sql" />')})
    assert item.rows("SELECT new FROM t") == [[1]]


@pytest.mark.parametrize("table", ["CREATE TABLE t (b int, a bigint)", None])
def test_rows_committed_while_a_project_waits_are_kept(workspace, table):
    item = SqlItem(workspace, "D", "Warehouse", t="CREATE TABLE t (a int)", v="CREATE VIEW v AS SELECT 1 AS n")
    with Server(workspace, workspace.root) as server, ThreadPoolExecutor() as pool, tds.connect(server, "D") as writer:
        writer.run("BEGIN TRAN INSERT t VALUES (1)")
        item.write(t=table, v="CREATE VIEW v AS SELECT 2 AS n")
        applied = pool.submit(item.attempt, "SELECT n FROM v")
        wait([applied], timeout=2)
        writer.run("COMMIT")
        assert ("would lose data" in applied.result().stderr) == (table is None)
        assert writer.run("SELECT a FROM t") == [(1,)]
