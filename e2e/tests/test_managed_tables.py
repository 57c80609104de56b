"""Managed tables from outside: what Delta readers see, what concurrent sessions do, and what a kill leaves."""

import datetime
import random
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pyarrow as pa
import pytest
import tds
from deltalake import WriterProperties, write_deltalake
from fabric import Workspace
from lakehouses import RemoteLakehouse
from querying import Database, endpoint
from serving import Server, until
from test_delta_interop import delete_by_vector

READ = """
import datetime, decimal, sys, uuid
import polars, pytest
from deltalake import DeltaTable, write_deltalake
url = sys.argv[1]
table = DeltaTable(url)
assert (table.protocol().min_reader_version, table.protocol().reader_features) == (1, None)
rows = sorted(table.to_pyarrow_table(engine="datafusion").to_pylist(), key=lambda row: row["id"])
assert rows == polars.read_delta(url).sort("id").to_dicts()
"""

TYPES = """
instant = datetime.datetime(2024, 2, 29, 23, 2, 3, 456789, datetime.UTC)
assert rows[0] == {
    "id": 1, "tiny": 255, "unit price (€)": decimal.Decimal("-1.5000"), "text": "é数", "at": instant, "zoned": instant,
    "time": "01:02:03.456789", "guid": uuid.UUID("00112233-4455-6677-8899-aabbccddeeff").bytes_le,
}
assert set(rows[1].values()) == {2, None}
with pytest.raises(Exception, match="403|Forbidden"):
    write_deltalake(url, table.to_pyarrow_table(engine="datafusion"), mode="append")
"""

CHANGES = """
assert rows == [{"id": n, "renamed": n * 2, "added": None} for n in range(4, 70001)] + [
    {"id": 70001, "renamed": None, "added": "new"}
]
assert table.version() == 12 and len(DeltaTable(url, version=0).to_pyarrow_table(engine="datafusion")) == 70000
assert table.to_pyarrow_table(engine="datafusion", filters=[("renamed", "=", 10)])["id"].to_pylist() == [5]
"""

# Each round moves rows between tables, replaces a table and a view, and now and then writes a file.
ROUND = """
BEGIN TRANSACTION
INSERT rounds VALUES ({n})
INSERT ballast SELECT {n} FROM GENERATE_SERIES(1, {rows})
DELETE ballast WHERE n < {n} - 3
UPDATE latest SET n = {n}
SELECT {n} AS n INTO made_{n}
DROP TABLE made_{before}
EXEC ('CREATE OR ALTER VIEW shown AS SELECT {n} AS n')
COMMIT
"""


def url(database, table):
    return f"abfss://{database.remote.id}@onelake.dfs.fabric.microsoft.com/{database.id}/Tables/{table}"


def weight(n):
    return 40_000 if n % 5 == 0 else 3


def test_delta_readers_get_the_types_that_delta_lacks_and_cannot_write(remote):
    database = Database(remote, "SQLDatabase")
    database.rows("""
        CREATE TABLE t (
            id int PRIMARY KEY, tiny tinyint, [unit price (€)] money, text nvarchar(9), at datetime2,
            zoned datetimeoffset, time time, guid uniqueidentifier
        )
        INSERT t VALUES (
            1, 255, -1.5, N'é数', '2024-02-29 23:02:03.4567891', '2024-03-01 01:02:03.4567891 +02:00',
            '01:02:03.4567891', '00112233-4455-6677-8899-AABBCCDDEEFF'
        )
        INSERT t (id) VALUES (2)""")
    remote.server.python(READ + TYPES, url(database, "dbo/t"))


def test_delta_readers_follow_rows_and_columns_past_a_checkpoint(remote):
    warehouse = Database(remote)
    changes = [
        "SELECT value AS id, value * 2 AS twice, 0 + value AS dropped INTO t FROM GENERATE_SERIES(1, 70000)",
        *(f"INSERT t (id) VALUES (-{n})" for n in range(1, 8)),
        "DELETE t WHERE id < 4",
        "EXEC sp_rename 't.twice', 'renamed', 'COLUMN'",
        "ALTER TABLE t DROP COLUMN dropped",
        "ALTER TABLE t ADD added varchar(9)",
        "INSERT t VALUES (70001, NULL, 'new')",
    ]
    for change in changes:
        warehouse.rows(change)
        assert "dbo/t/_delta_log" in warehouse.listing()
    remote.server.python(READ + CHANGES, url(warehouse, "dbo/t"))


@pytest.mark.parametrize(
    ("kind", "odd"),
    [("Warehouse", ["T", "é" * 128, "_delta_log"]), ("SQLDatabase", ["..", "../../Files/x", "t/b", "a\\b"])],
)
def test_no_name_leads_out_of_the_tables_or_hides_another(remote, kind, odd):
    database = Database(remote, kind)
    database.rows(" ".join(f"SELECT {n} AS n INTO [{name}]" for n, name in enumerate(["t", "with space", *odd])))
    assert [database.published(f"dbo/{name}") for name in ["t", "with space"]] == [[(0,)], [(1,)]]
    assert all(path.startswith("dbo") for path in database.listing()) and database.listing("Files") == []


def test_a_foreign_table_is_read_as_its_latest_version_has_it(remote):
    lakehouse = RemoteLakehouse(remote)
    reader, folder = endpoint(remote, lakehouse), lakehouse.folder("t")
    at = datetime.datetime.fromisoformat("9999-12-31T01:02:03.456789")
    rows = pa.table({"list": [[1]] * 9, "n": pa.array(range(9), pa.int8()), "at": [at] * 9, "part": ["é"] * 9})
    options = {"writer_properties": WriterProperties(max_row_group_size=3), "mode": "overwrite"}
    write_deltalake(folder, rows, configuration={"delta.enableDeletionVectors": "true"}, **options)
    query = "SELECT SUM(n) AS s, MAX(part) AS p, MAX(DATEPART(mcs, at)) AS m FROM t"
    assert reader.rows(query) == [(36, "é", 456789)]
    delete_by_vector(folder, 0, 3, 4, 5)
    assert reader.rows(query) == [(24, "é", 456789)] and reader.rows("SELECT COUNT(*) FROM t") == [(5,)]
    write_deltalake(folder, rows[:2], partition_by=["part"], schema_mode="overwrite", **options)
    assert reader.rows(query) == [(1, "é", 456789)]


def test_sessions_that_write_at_once_lose_nothing(remote):
    database = Database(remote, "SQLDatabase")
    database.rows("CREATE TABLE total (n int) INSERT total VALUES (0) CREATE TABLE log (id int IDENTITY PRIMARY KEY)")

    def work(_):
        with tds.connect(remote.server, database.id, workspace_id=remote.id) as db:
            for _ in range(15):
                db.run("BEGIN TRANSACTION INSERT log DEFAULT VALUES UPDATE total SET n += 1 COMMIT")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert database.rows("SELECT n, (SELECT COUNT(DISTINCT id) FROM log) AS ids FROM total") == [(60, 60)]


def test_commands_that_share_a_data_directory_lose_nothing(workspace):
    workspace.item("DB", "SQLDatabase", {})
    with Server(workspace, workspace.root):
        workspace.muslin("query", "DB.SQLDatabase", "CREATE TABLE t (id int IDENTITY PRIMARY KEY)").check_returncode()
    inserts = "INSERT t DEFAULT VALUES " * 20
    with ThreadPoolExecutor(3) as pool:
        done = list(pool.map(lambda _: workspace.muslin("query", "DB.SQLDatabase", inserts), range(3)))
    assert [it.stderr for it in done if it.returncode] == []
    counted = workspace.muslin("query", "DB.SQLDatabase", "SELECT COUNT(DISTINCT id) AS n FROM t", "--json")
    assert "".join(counted.stdout.split()) == '[{"n":60}]'


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["Warehouse", "SQLDatabase"])
def test_a_kill_leaves_each_transaction_whole_or_absent(tmp_path, kind):
    workspace, chance, acknowledged = Workspace(tmp_path), random.Random(kind), [0]
    workspace.item("It", kind, {})

    def write(db):
        with db, pytest.raises(tds.SqlError):
            while n := acknowledged[0] + 1:
                db.run(ROUND.format(n=n, before=n - 1, rows=weight(n)))
                acknowledged[0] = n

    with Server(workspace, workspace.root) as server, ThreadPoolExecutor(1) as pool:
        workspace_id, item_id = server.ids(f"It.{kind}")
        loaded = SimpleNamespace(server=server, id=workspace_id)
        loaded.on_disk = lambda item, path: workspace.data / "onelake" / workspace_id / item / path
        database = Database(loaded, item=item_id)
        database.rows("SELECT 0 AS n INTO latest SELECT n INTO made_0 FROM latest")
        database.rows("CREATE TABLE rounds (n int) CREATE TABLE ballast (n int)")
        for _ in range(12):
            before, writer = acknowledged[0], pool.submit(write, tds.connect(server, item_id))
            until(lambda before=before, writer=writer: acknowledged[0] > before or writer.done())
            # Publishing is under way at some of the kills too.
            with ThreadPoolExecutor(1) as readers:
                readers.submit(database.listing)
                time.sleep(chance.uniform(0, 0.6))
                server.kill()
            writer.result()
            server.start()
            ((n,),) = database.rows("SELECT n FROM latest")
            assert before < acknowledged[0] <= n <= acknowledged[0] + 1
            acknowledged[0] = n
            assert database.rows("SELECT COUNT(*) AS c, MAX(n) AS m FROM rounds") == [(n, n)]
            assert database.rows("SELECT name FROM sys.tables WHERE name LIKE 'made%'") == [(f"made_{n}",)]
            assert database.rows("SELECT n FROM shown") == database.published(f"dbo/made_{n}") == [(n,)]
            expected = [(kept, weight(kept)) for kept in range(max(n - 3, 1), n + 1)]
            assert database.rows("SELECT n, COUNT(*) AS c FROM ballast GROUP BY n ORDER BY n") == expected
            assert len(database.published("dbo/ballast")) == sum(count for _, count in expected)
            assert {path.split("/")[1] for path in database.listing() if "made" in path} == {f"made_{n}"}
