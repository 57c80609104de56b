"""`muslin query` and Flight SQL, on items that have sessions."""

import decimal
import json
import signal
import subprocess
import textwrap

import pytest
from managing import Remote
from querying import Database
from test_flight_sql import CLIENT

TYPED = """SELECT CAST(12345678901234567890.123456789 AS decimal(38, 9)) AS exact, CAST(0.1 AS real) AS real,
    CAST('2024-02-29 01:02:03.1234567' AS datetime2(7)) AS at, CAST('23:59:59.9999999' AS time(7)) AS time,
    CAST('0001-01-01' AS date) AS day, CAST('2024-01-01 01:00:00 +05:30' AS datetimeoffset) AS zoned,
    CAST('6F9619FF-8B86-D011-B42D-00C04FC964FF' AS uniqueidentifier) AS id, 0x01FF AS raw, CAST(1 AS bit) AS yes"""


@pytest.fixture(scope="module")
def warehouse(tenant):
    made = Database(Remote(tenant))
    made.rows("CREATE TABLE pets (id int, name varchar(20)) INSERT pets VALUES (1, 'Rex'), (2, NULL)")
    return made


def adbc(warehouse, script):
    opening = "connection = connect(database=sys.argv[1])\n"
    return warehouse.remote.server.python(CLIENT + opening + textwrap.dedent(script), warehouse.id)


def test_the_last_result_is_data_and_the_rest_is_commentary(warehouse):
    done = warehouse.run("-- A comment first\nSELECT 1 AS a PRINT 'halfway' SELECT id, name FROM pets ORDER BY id")
    assert done.stderr.splitlines() == ["(1 row affected)", "halfway", "(2 rows affected)"]
    assert [line for line in done.stdout.splitlines() if line[0] == "|"] == [
        "| id | name |",
        "| 1  | Rex  |",
        "| 2  | NULL |",
    ]
    assert warehouse.run("DECLARE @a int").stdout == "" and warehouse.objects("DECLARE @a int") == []


def test_every_value_keeps_its_digits(warehouse):
    assert json.loads(warehouse.run(TYPED, "--json").stdout, parse_float=decimal.Decimal) == [
        {
            "exact": decimal.Decimal("12345678901234567890.123456789"),
            "real": decimal.Decimal("0.1"),
            "at": "2024-02-29T01:02:03.1234567",
            "time": "23:59:59.9999999",
            "day": "0001-01-01",
            "zoned": "2024-01-01T01:00:00+05:30",
            "id": "6F9619FF-8B86-D011-B42D-00C04FC964FF",
            "raw": "Af8=",
            "yes": True,
        }
    ]
    table = warehouse.run(TYPED).stdout
    assert "| 2024-02-29 01:02:03.1234567 |" in table and "| 0x01FF |" in table


def test_no_column_is_lost_for_want_of_a_name(warehouse):
    assert warehouse.objects("SELECT 1, 2 AS a, 3 AS a") == [{"column1": 1, "a": 2, "a_2": 3}]


def test_a_script_stops_at_the_batch_that_fails_and_counts_lines_from_its_start(warehouse):
    script = "CREATE VIEW v AS SELECT 1 AS a\nGO\nSELECT a FROM v\n\nSELECT * FROM absent\ngo\nDROP VIEW v"
    assert "Msg 208, Level 16, State 1, Line 5: Invalid object name 'absent'." in warehouse.error(script)
    assert warehouse.rows("SELECT * FROM v") == [(1,)]


def test_a_transaction_that_is_left_open_is_rolled_back_with_a_warning(warehouse):
    assert "rolled back" in warehouse.run("BEGIN TRAN DELETE pets").stderr
    assert warehouse.rows("SELECT COUNT(*) FROM pets") == [(2,)]


def test_a_large_result_is_whole(warehouse):
    rows = warehouse.rows("SELECT value, REPLICATE('x', 200) FROM GENERATE_SERIES(1, 200000) ORDER BY 1")
    assert [row[0] for row in rows] == list(range(1, 200001))


@pytest.mark.parametrize("endless", ["WAITFOR DELAY '10:00:00'", "DECLARE @a int WHILE 1 = 1 SET @a = 1"])
def test_an_interrupted_query_stops_and_rolls_back(warehouse, endless):
    text = f"BEGIN TRAN DROP TABLE pets PRINT 'begun' {endless}"
    command = warehouse.remote.server.workspace.command("query", warehouse.id, text)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as query:
        assert query.stderr.readline() == "begun\n"
        query.send_signal(signal.SIGINT)
        assert query.wait(60) != 0
    assert warehouse.rows("UPDATE pets SET id = id SELECT COUNT(*) FROM pets") == [(2,)]


def test_deep_nesting_is_an_error_and_no_crash(warehouse):
    for text in [
        "SELECT " + "(" * 20000 + "1" + ")" * 20000,
        "SELECT " + "ABS(" * 5000 + "1" + ")" * 5000,
        "SELECT 1 FROM " + "(SELECT 1 AS a FROM " * 2000 + "pets" + ") AS t" * 2000,
        "IF 1 = 1 " * 5000 + "PRINT 1",
        "CREATE PROC again AS EXEC again\nGO\nEXEC again",
    ]:
        assert "error: Msg" in warehouse.error(text), text[:30]


def test_without_a_server_the_data_is_kept_between_commands(workspace):
    workspace.item("WH", "Warehouse", {})
    assert workspace.muslin("ls", workspace.root).returncode == 0
    assert workspace.muslin("query", "WH", "SELECT 7 AS a INTO t WAITFOR DELAY '10:00:00'").returncode == 0
    assert json.loads(workspace.muslin("query", "WH", "SELECT * FROM t", "--json").stdout) == [{"a": 7}]


def test_flight_runs_a_text_once_and_describes_it_without_running_it(warehouse):
    script = """
    cursor = connection.cursor()
    cursor.adbc_statement.set_sql_query("CREATE TABLE visits (id int) INSERT visits VALUES (1), (2)")
    assert cursor.adbc_statement.execute_update() == 2
    text = "INSERT visits VALUES (3) SELECT COUNT(*) AS n FROM visits"
    assert cursor.adbc_execute_schema(text).names == ["n"]
    assert rows(connection, text) == [(3,)]
    assert rows(connection, "SELECT 5 AS a INTO #t SELECT * FROM #t") == [(5,)]
    assert rows(connection, "DROP TABLE visits") == []
    assert "Msg 208" in refusal(rows, connection, "SELECT * FROM visits")
    """
    adbc(warehouse, script)


def test_flight_lists_tables_and_keeps_types(warehouse):
    script = f"""
    assert connection.adbc_get_table_schema("pets", db_schema_filter="dbo").names == ["id", "name"]
    ((exact, _, at, _, day, _, id, raw, yes),) = rows(connection, {TYPED!r})
    assert (exact, day) == (decimal.Decimal("12345678901234567890.123456789"), datetime.date(1, 1, 1))
    assert (at.microsecond, id[:8].upper(), raw, yes) == (123456, "6F9619FF", b"\\x01\\xff", True)
    """
    adbc(warehouse, script)
