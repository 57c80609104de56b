"""The Script and stored-procedure activities, and Lookup, on each kind of database that speaks T-SQL."""

from copying import BLOB_BINDING, failure, lookup
from fabric import activity
from sql_items import SqlItem, connection, service, typed, values

GUID = "0f8fad5b-d9cb-469f-a165-70867728950e"
HOSTILE = "it's ]; DROP TABLE t -- 日本\\\n"


def parameter(name, kind, value=None, direction="Input"):
    return {"name": name, "type": kind, "value": value, "direction": direction}


def test_a_script_merges_the_output_of_its_blocks(workspace, database):
    fill = {
        "type": "NonQuery",
        "text": "CREATE TABLE t (a int); INSERT t VALUES (1), (2); UPDATE t SET a += 1; SELECT 9",
    }
    parameters = [
        parameter("text", "String", HOSTILE),
        parameter("n", "Int32", "20", "InputOutput"),
        parameter("id", "Guid", direction="Output"),
    ]
    text = f"SELECT @text AS a; SELECT a FROM t WHERE a > 9; PRINT 'done'; SET @n += 1; SET @id = '{GUID}'"
    logs = {"logDestination": "ActivityOutput"}
    run = workspace.succeed(database.script("S", fill, {"text": text, "parameters": parameters}, logSettings=logs))
    assert run["S"]["output"] | {"executionDuration": 0} == {
        "resultSetCount": 2,
        "recordsAffected": 4,
        "resultSets": [{"rowCount": 1, "rows": [{"a": HOSTILE}]}, {"rowCount": 0, "rows": []}],
        "outputParameters": {"n": 21, "id": GUID},
        "outputLogs": "done\r\n",
        "outputLogsLocation": "",
        "outputTruncated": False,
        "executionDuration": 0,
    }


def test_values_are_written_as_fabric_writes_them(workspace, database):
    cases = {
        "CAST(1 AS bit)": True,
        "CAST(200 AS tinyint)": 200,
        "CAST(-9007199254740993 AS bigint)": -9007199254740993,
        "-12.50": -12.5,
        "$-1.25": -1.25,
        "CAST(0.1 AS real)": 0.1,
        "CAST('2024-02-29' AS date)": "2024-02-29T00:00:00Z",
        "CAST('1899-12-31 10:00:00.007' AS datetime)": "1899-12-31T10:00:00.007Z",
        "CAST('2024-02-29 10:00:00.123456' AS datetime2)": "2024-02-29T10:00:00.123456Z",
        "CAST('10:11:12.5' AS time(3))": "10:11:12.5",
        f"CAST('{GUID}' AS uniqueidentifier)": GUID,
        "0x0102": "AQI=",
        "CAST('é' AS varchar(max))": "é",
        "CAST(NULL AS int)": None,
    }
    query = "SELECT " + ", ".join(f"{value} AS c{index}" for index, value in enumerate(cases))
    run = workspace.succeed(database.script("Script", query), database.ask("Lookup", query))
    assert values(run, "Script") == values(run, "Lookup") == [list(cases.values())]


def test_a_procedure_takes_typed_parameters(workspace, database):
    table = (
        "CREATE TABLE t (s varchar(99), n bigint, d decimal(9, 3), b bit, g uniqueidentifier, w datetime2(6), z int)"
    )
    procedure = """CREATE PROC [a b] @s varchar(99), @n bigint, @d decimal(9, 3), @b bit, @g uniqueidentifier,
        @w datetime2, @z int = 5 AS INSERT t VALUES (@s, @n, @d, @b, @g, @w, @z); SELECT * FROM t"""
    arguments = {
        "s": ("String", {"a": "it's"}),
        "n": ("Int64", "5000000000"),
        "d": ("Decimal", 1.125),
        "b": ("Boolean", "False"),
        "g": ("Guid", GUID.replace("-", "")),
        "w": ("Datetime", "2024-01-02T03:04:05.5+01:00"),
        "z": ("Int32", None),
    }
    run = workspace.run_activities(
        database.script("Make", table, procedure),
        database.procedure("Call", "[dbo].[a b]", "Make", **arguments),
        database.ask(
            "Again", None, "Call", sqlReaderStoredProcedureName="dbo.[a b]", storedProcedureParameters=typed(arguments)
        ),
        database.procedure("Value", "p", n=("Int16", "70000")),
        database.procedure("Name", "p", **{"a = 1; DROP TABLE t --": ("Int32", 1)}),
        database.procedure("Absent", "p; DROP TABLE t"),
    )
    assert values(run, "Again") == 2 * [
        ['{"a":"it\'s"}', 5000000000, 1.125, False, GUID, "2024-01-02T02:04:05.5Z", None]
    ]
    assert "the parameter `n` is not a valid Int16" in failure(run, "Value")
    assert "not a valid name" in failure(run, "Name")
    assert "Msg 2812" in failure(run, "Absent") and run["Absent"]["error"]["errorCode"] == "2402"


def test_limits_errors_and_timeouts(workspace, database):
    many = "SELECT value FROM GENERATE_SERIES(1, 6000)"
    late = "CREATE PROC late AS SELECT value FROM GENERATE_SERIES(1, 9000); THROW 50001, 'after the rows', 1"
    run = workspace.run_activities(
        database.script("Many", many, many),
        database.ask("Lookup", many),
        database.script("Make", late),
        lookup("Late", database.table(), "Make", {"sqlReaderStoredProcedureName": "late"}),
        database.script("Fails", "SELECT 1", "SELECT 1;\nSELECT 1 / 0"),
        database.script("Slow", "WAITFOR DELAY '00:10:00'", scriptBlockExecutionTimeout="00:00:05", after="Late"),
        database.ask("Silent", "PRINT 1"),
        lookup("None", database.table(), source={"sqlReaderQuery": "SELECT 1 AS a WHERE 1 = 0"}),
    )
    output = run["Many"]["output"]
    assert [result["rowCount"] for result in output["resultSets"]] == [5000, 0] and output["outputTruncated"]
    assert run["Lookup"]["output"]["count"] == 5000 and run["None"]["output"] == {}
    assert "returned no result" in failure(run, "Silent")
    assert "after the rows" in failure(run, "Late")
    assert failure(run, "Fails").startswith("block 2: Msg 8134, Level 16, State 1, Line 2")
    assert "did not answer within 5 s" in failure(run, "Slow")


def test_a_script_can_log_to_a_store(workspace, blob):
    place = {"externalReferences": {"connection": "blob"}, "path": "box/logs"}
    logs = {"logDestination": "ExternalStore", "logLocationSettings": place}
    run = workspace.succeed(SqlItem(workspace, "WH", "Warehouse").script("S", "PRINT 'kept'", logSettings=logs))
    assert blob.text(run["S"]["output"]["outputLogsLocation"].removeprefix("box/")) == "kept\r\n"


def test_a_database_is_found_however_it_is_named(workspace, lakehouse):
    for name in ("One", "Two"):
        SqlItem(workspace, name, "SQLDatabase", v=f"CREATE VIEW v AS SELECT '{name}' AS name")
    workspace.write("far/One.Warehouse/v.sql", "CREATE VIEW v AS SELECT 'far' AS name")
    workspace.write("rows.csv", "name\nlake\n")
    workspace.configure(f"""{BLOB_BINDING}
        [[workspaces]]
        folders = ["One.SQLDatabase", "Two.SQLDatabase", "LH.Lakehouse", "p.DataPipeline"]
        [[workspaces]]
        name = "far"
        folders = ["far"]
        aliases = ["far.datawarehouse.fabric.microsoft.com"]
        [items."LH.Lakehouse"]
        seeds = [{{ from = "rows.csv", table = "Tables/v" }}]
        [connections.azure]
        item = "One.SQLDatabase"
        [connections.lost]
        item = "Three" """)
    rebound = service("FabricSqlDatabase", "Two")
    rebound.store["linkedService"]["properties"]["externalReferences"] = {"connection": "azure"}
    places = {
        "One": [
            service("DataWarehouse", f"One-{GUID}", endpoint="x.database.fabric.microsoft.com"),
            connection("azure"),
            connection("azure", "AzureSqlMITable"),
            connection("azure", "SqlServerTable"),
            rebound,
        ],
        "far": [service("DataWarehouse", "One", endpoint="far.datawarehouse.fabric.microsoft.com,1433")],
        "lake": [service("DataWarehouse", "LH"), service("Lakehouse", lakehouse.logical_id)],
    }
    cases = {f"{name} {index}": place for name, found in places.items() for index, place in enumerate(found)}
    run = workspace.run_activities(
        *[place.script(f"Script {name}", "SELECT * FROM v") for name, place in cases.items()],
        *[place.ask(f"Lookup {name}", "SELECT * FROM v") for name, place in cases.items()],
        connection("azure").script("Beside", "SELECT * FROM v", database="Two"),
        connection("azure").script("Foreign", "SELECT * FROM v", database="Production"),
        connection("lost").script("Lost", "SELECT 1"),
        connection("unbound").script("Unbound", "SELECT 1"),
        connection("blob").script("Folder", "SELECT 1"),
        activity("Nothing", "Script", scripts=[{"text": "SELECT 1"}]),
        service("DataWarehouse", GUID).script("Unknown", "SELECT 1"),
    )
    for name in cases:
        assert values(run, f"Script {name}") == values(run, f"Lookup {name}") == [[name.split()[0]]]
    assert (values(run, "Beside"), values(run, "Foreign")) == ([["Two"]], [["One"]])
    assert "no item is named `Three`" in failure(run, "Lost")
    assert "is not bound" in failure(run, "Unbound")
    assert "names no SQL item" in failure(run, "Folder") and "names no SQL item" in failure(run, "Nothing")
    assert f"no Warehouse has the id or name `{GUID}`" in failure(run, "Unknown")
