"""Real drivers over TDS. Their own tests are in e2e/clients, and run under `muslin exec`."""

import sys
from pathlib import Path

import pytest
import tds
from serving import STAFFED, Server

CLIENTS = Path(__file__).parents[1] / "clients"


@pytest.fixture
def run_client(workspace, lakehouse):
    workspace.item("WH", "Warehouse", {})
    workspace.item("DB", "SQLDatabase", {})
    workspace.configure(STAFFED)
    with Server(workspace, workspace.root) as server:
        users = ["administrator", "contributor", "viewer", "outsider"]
        given = {f"TOKEN_{user.upper()}": server.token("database", user) for user in users}

        def run(folder, *command, **variables):
            environment = {**given, **variables, "SQL_SERVER": tds.address(server)}
            done = server.exec(*command, cwd=CLIENTS / folder, env=environment)
            assert done.returncode == 0, done.stdout + done.stderr + server.log.read_text()

        yield run


@pytest.mark.parametrize("driver", [tds.RUST, pytest.param(tds.ODBC, marks=pytest.mark.slow)])
def test_mssql_python(run_client, driver):
    pytest_there = [sys.executable, "-m", "pytest", "--quiet", "--tb=short", "-p", "no:cacheprovider"]
    run_client("python", *pytest_there, MSSQL_PYTHON_NATIVE_PROVIDER=driver)


@pytest.mark.slow
def test_go_mssqldb(run_client):
    run_client("go", "go", "test", "-count=1", "-vet=off", GOPROXY="off")


@pytest.mark.parametrize("driver", [tds.RUST, pytest.param(tds.ODBC, marks=pytest.mark.slow)])
def test_a_dropped_connection_rolls_back_and_frees_its_locks(workspace, driver):
    workspace.item("DB", "SQLDatabase", {})
    with Server(workspace, workspace.root) as server, tds.connect(server, "DB", driver=driver) as other:
        other.run("create table t (k int primary key, n int) insert t values (1, 0)")
        dropped = tds.connect(server, "DB", autocommit=False, driver=driver)
        dropped.run("update t set n = 10 insert t values (2, 0)")
        dropped.kill()
        assert other.run("update t set n += 1 select * from t") == [(1, 1)]
