"""Warehouses, SQL databases and endpoints: their properties, their tables in OneLake, and who may use them."""

import datetime
import decimal
import time

import pyarrow as pa
import pytest
from deltalake import write_deltalake
from lakehouses import RemoteLakehouse
from querying import Database, endpoint
from serving import DFS
from storing import BLOCK_BLOB

CASELESS = "Latin1_General_100_CI_AS_KS_WS_SC_UTF8"
PETS = "CREATE TABLE pets (id int NOT NULL, name varchar(20)) INSERT pets VALUES (1, 'Rex'), (2, NULL)"
ROWS = [(1, "Rex"), (2, None)]


@pytest.fixture
def warehouse(remote):
    made = Database(remote)
    made.rows(PETS)
    return made


@pytest.fixture
def lakehouse(remote):
    made = RemoteLakehouse(remote, creationPayload={"enableSchemas": True})
    write_deltalake(made.folder("sales/owners"), pa.table({"pet": [1], "owner": ["Ann"]}))
    return made


def test_a_warehouse_has_the_collation_that_it_was_created_with(remote, warehouse):
    caseless = Database(remote, creationPayload={"collationType": CASELESS})
    assert remote.call("GET", f"/warehouses/{caseless.id}")["properties"]["collationType"] == CASELESS
    assert caseless.rows(f"{PETS} SELECT ID FROM PETS WHERE name = 'REX'") == [(1,)]
    assert warehouse.rows("SELECT id FROM pets WHERE name = 'REX'") == []
    assert "Msg 208" in warehouse.error("SELECT id FROM PETS")


def test_a_renamed_warehouse_keeps_its_tables_and_its_collation(remote):
    made = Database(remote, creationPayload={"collationType": CASELESS})
    made.rows(PETS)
    remote.call("PATCH", f"/warehouses/{made.id}", {"displayName": "Renamed"})
    assert made.rows("SELECT DB_NAME(), COUNT(*) FROM Renamed.dbo.PETS") == [("Renamed", 2)]


def test_a_database_shows_its_name_and_its_server(remote, warehouse):
    database = Database(remote, "SQLDatabase", creationPayload={"creationMode": "New", "backupRetentionDays": 9})
    shown = remote.call("GET", f"/sqlDatabases/{database.id}")["properties"]
    assert (shown["databaseName"], shown["backupRetentionDays"]) == (f"{database.name}-{database.id}", 9)
    assert shown["serverFqdn"] == remote.call("GET", f"/warehouses/{warehouse.id}/connectionString")["connectionString"]
    assert shown["serverFqdn"] in shown["connectionString"] and shown["databaseName"] in shown["connectionString"]
    assert database.rows("SELECT DB_NAME() WHERE 'a' = 'A'") == [(shown["databaseName"],)]
    unknown = {"displayName": "x", "creationPayload": {"creationMode": "New", "collation": "Klingon"}}
    assert remote.refusal("POST", "/sqlDatabases", unknown)[0] == 501


def test_tables_are_published_as_they_change(warehouse):
    assert warehouse.published("dbo/pets") == ROWS
    warehouse.rows("DELETE pets WHERE id = 2 BEGIN TRAN INSERT pets VALUES (3, 'never') ROLLBACK")
    assert warehouse.published("dbo/pets") == [(1, "Rex")]
    warehouse.rows("EXEC sp_rename 'dbo.pets', 'animals'")
    assert warehouse.published("dbo/animals") == [(1, "Rex")]
    warehouse.rows("DROP TABLE animals")
    assert [path for path in warehouse.listing() if "/" in path] == []


def test_a_delta_reader_gets_each_type_through_onelake(remote, warehouse):
    warehouse.rows("""
        CREATE TABLE t (d decimal(9, 2), day date, at datetime2(6), yes bit, raw varbinary(2))
        INSERT t VALUES (1.5, '2024-02-29', '2024-02-29 01:02:03.456789', 1, 0x01FF)""")
    ((d, day, at, yes, raw),) = warehouse.published("dbo/t")
    assert (d, day, yes, raw) == (decimal.Decimal("1.50"), datetime.date(2024, 2, 29), True, b"\x01\xff")
    assert at.isoformat().startswith("2024-02-29T01:02:03.456789")
    warehouse.rows("INSERT pets VALUES (3, 'Tom')")
    script = """
import sys
from azure.identity import DefaultAzureCredential
from deltalake import DeltaTable
token = DefaultAzureCredential().get_token("https://storage.azure.com/.default").token
table = DeltaTable(sys.argv[1], storage_options={"bearer_token": token, "use_fabric_endpoint": "true"})
print(table.to_pyarrow_table(engine="datafusion").num_rows)"""
    url = f"abfss://{remote.id}@onelake.dfs.fabric.microsoft.com/{warehouse.id}/Tables/dbo/pets"
    assert remote.server.python(script, url).strip() == "3"


def test_nobody_writes_under_the_published_tables(remote, warehouse):
    log = f"{warehouse.tables}/dbo/pets/_delta_log/{0:020}.json"
    source = {"x-ms-rename-source": log.removeprefix(DFS)}
    for method, url, options in [
        ("PUT", f"{warehouse.tables}/dbo/new.txt", {"data": b"x", "headers": BLOCK_BLOB}),
        ("PUT", f"{warehouse.tables}/new?resource=directory", {}),
        ("PATCH", f"{log}?action=append&position=0", {"data": b"x"}),
        ("PUT", f"{DFS}/{remote.id}/{warehouse.id}/Files/moved", {"headers": source}),
        ("DELETE", f"{warehouse.tables}/dbo?recursive=true", {}),
    ]:
        refused = remote.server.request(method, url, **options)
        assert refused.status_code == 403 and "read-only" in refused.text, (method, url)
    assert warehouse.published("dbo/pets") == ROWS


def test_a_database_is_mirrored_and_a_warehouse_reads_the_mirror(remote, warehouse):
    database = Database(remote, "SQLDatabase")
    database.rows("CREATE TABLE toys (pet int PRIMARY KEY, toy nvarchar(9)) INSERT toys VALUES (1, N'bøld')")
    mirror = endpoint(remote, database)
    assert database.published("dbo/toys") == mirror.rows("SELECT * FROM toys") == [(1, "bøld")]
    joined = f"SELECT name, toy FROM pets JOIN [{database.name}].dbo.toys ON pet = id"
    assert warehouse.rows(joined) == [("Rex", "bøld")]
    for session, name in [(mirror, "toys"), (warehouse, f"[{database.name}].dbo.toys")]:
        session.error(f"DELETE {name}")
    (report,) = remote.call("POST", f"/sqlEndpoints/{mirror.id}/refreshMetadata")["value"]
    assert (report["tableName"], report["status"]) == ("dbo.toys", "Success")
    assert database.rows("SELECT COUNT(*) FROM toys") == [(1,)]


def test_an_endpoint_reads_its_lakehouse_afresh_and_keeps_views(remote, lakehouse):
    sql = endpoint(remote, lakehouse)
    sql.rows("CREATE VIEW named AS SELECT TOP 5 UPPER(owner) AS owner FROM sales.owners ORDER BY pet")
    write_deltalake(lakehouse.folder("sales/owners"), pa.table({"pet": [2], "owner": ["Bo"]}), mode="append")
    assert sql.rows("SELECT * FROM named ORDER BY 1") == [("ANN",), ("BO",)]
    assert sql.rows("SELECT TABLE_NAME FROM INFORMATION_SCHEMA.TABLES ORDER BY 1") == [("named",), ("owners",)]
    for change in ["DELETE sales.owners", "CREATE TABLE t (a int)", "DROP TABLE sales.owners"]:
        sql.error(change)
    assert len(lakehouse.rows("sales/owners")) == 2


def test_a_refresh_takes_a_choice_of_tables(remote, lakehouse):
    write_deltalake(lakehouse.folder("dbo/other"), pa.table({"id": [1]}))
    body = {"tables": [{"schema": "sales", "tableNames": ["owners", "absent"]}]}
    report = remote.call("POST", f"/sqlEndpoints/{endpoint(remote, lakehouse).id}/refreshMetadata", body)["value"]
    assert [(it["tableName"], it["status"]) for it in report] == [
        ("sales.owners", "Success"),
        ("sales.absent", "Failure"),
    ]


def test_three_part_names_reach_the_workspace_and_no_further(remote, warehouse, lakehouse):
    other = Database(remote)
    owners = f"{lakehouse.name}.sales.owners"
    other.rows(f"CREATE TABLE t AS SELECT name, owner FROM {warehouse.name}.dbo.pets JOIN {owners} ON pet = id")
    assert endpoint(remote, lakehouse).rows(f"SELECT * FROM {other.name}.dbo.t") == [("Rex", "Ann")]
    elsewhere = Database(type(remote)(remote.server))
    assert "Msg 208" in elsewhere.error(f"SELECT * FROM {warehouse.name}.dbo.pets")


def test_a_viewer_reads_across_items_and_changes_nothing(remote, warehouse, lakehouse):
    lakehouse.put({"a.csv": "1\n"})
    for user, role in [("viewer", "Viewer"), ("contributor", "Contributor")]:
        remote.grant(user, role)
    joined = f"SELECT owner FROM pets JOIN {lakehouse.name}.sales.owners ON pet = id"
    assert warehouse.rows(joined, user="viewer") == [("Ann",)]
    for change in ["INSERT pets VALUES (3, 'x')", "DROP TABLE pets", "CREATE TABLE t (a int)"]:
        assert "ermission" in warehouse.error(change, user="viewer")
    file = f"SELECT * FROM OPENROWSET(BULK '{DFS}/{remote.id}/{lakehouse.id}/Files/a.csv') AS f"
    for session in warehouse, endpoint(remote, lakehouse):
        assert "Contributor" in session.error(file, user="viewer")
    assert "no role" in warehouse.error("SELECT 1", user="outsider")
    assert warehouse.rows("INSERT pets VALUES (3, 'x') SELECT COUNT(*) FROM pets", user="contributor") == [(3,)]


def test_a_query_travels_in_time(warehouse):
    time.sleep(0.01)
    ((then,),) = warehouse.rows("SELECT CONVERT(varchar(23), SYSUTCDATETIME(), 126)")
    warehouse.rows("DELETE pets")
    assert warehouse.rows(f"SELECT * FROM pets ORDER BY id OPTION (FOR TIMESTAMP AS OF '{then}')") == ROWS
    assert warehouse.rows(f"CREATE TABLE old AS CLONE OF pets AT '{then}' SELECT COUNT(*) FROM old") == [(2,)]


def test_deleting_an_item_or_its_workspace_removes_its_rows(remote):
    def files():
        return {path for path in remote.server.workspace.data.rglob("*.parquet") if "staging" not in path.parts}

    before = files()
    for delete in [lambda it: remote.call("DELETE", f"/items/{it.id}"), lambda _: remote.call("DELETE", "")]:
        made = Database(remote)
        made.rows("SELECT value, NEWID() AS id INTO big FROM GENERATE_SERIES(1, 100000)")
        assert len(made.published("dbo/big")) == 100000 and files() - before
        delete(made)
        assert files() - before == set()


def test_what_was_acknowledged_survives_a_kill(warehouse):
    server = warehouse.remote.server
    server.kill()
    server.start()
    assert warehouse.rows("SELECT * FROM pets ORDER BY id") == warehouse.published("dbo/pets") == ROWS
