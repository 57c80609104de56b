"""What becomes of a session that is open while its server, its item or its principal changes."""

import pytest
import tds
from managing import principal
from querying import Database
from serving import Server


@pytest.fixture
def warehouse(remote):
    made = Database(remote)
    made.rows("SELECT 1 AS a INTO t")
    return made


def connect(warehouse, user="administrator"):
    return tds.connect(warehouse.remote.server, warehouse.name, user, warehouse.remote.id)


def test_a_session_loses_its_access_with_its_principal(remote, warehouse):
    remote.grant("member", "Member")
    assignment = f"/roleAssignments/{principal(remote.server, 'member')['id']}"
    with connect(warehouse, "member") as session:
        session.run("INSERT t VALUES (2)")
        remote.call("PATCH", assignment, {"role": "Viewer"})
        assert "ermission" in session.error("INSERT t VALUES (3)")
        assert session.value("SELECT COUNT(*) FROM t") == 2
        remote.call("DELETE", assignment)
        assert "no role" in session.error("SELECT COUNT(*) FROM t")


def test_a_session_brings_no_deleted_item_back(remote, warehouse):
    with connect(warehouse) as session:
        session.run("BEGIN TRAN CREATE TABLE u (a int) INSERT u VALUES (1)")
        remote.call("DELETE", f"/items/{warehouse.id}")
        session.error("COMMIT")
        assert warehouse.id in session.error("SELECT * FROM t")


def test_sessions_hold_up_no_shutdown_and_are_in_no_history(workspace):
    item = workspace.item("WH", "Warehouse", {})
    with Server(workspace, workspace.root) as server, tds.connect(server, item) as session:
        session.run("SELECT 1 AS a INTO t BEGIN TRAN DELETE t")
        jobs = "/v1/workspaces/{}/items/{}/jobs/instances".format(*server.ids("WH.Warehouse"))
        assert server.call("GET", jobs)["value"] == []
        assert server.stop() == 0
    assert workspace.muslin("query", "WH", "SELECT * FROM t", "--json").stdout == '[{"a":1}]\n'


def test_the_deepest_text_runs_in_the_deepest_procedure(warehouse):
    value = "ABS(" * 55 + "a" + ")" * 55 + " + a" * 300
    query = "(SELECT a FROM " * 25 + "t" + ") AS t" * 25
    body = "BEGIN " * 25 + f"IF @n > 1 BEGIN SET @n -= 1 EXEC p @n END ELSE SELECT {value} FROM {query}" + " END" * 25
    assert warehouse.rows(f"CREATE PROC p @n int AS {body}\nGO\nEXEC p 32") == [(301,)]
