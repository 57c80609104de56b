"""Copy and GetMetadata, from and to each kind of database that speaks T-SQL."""

from copying import copy, failure, side, translator
from fabric import activity
from sql_items import SqlItem, typed, values

GUID = "0f8fad5b-d9cb-469f-a165-70867728950e"
COLUMNS = "SELECT DATA_TYPE, CHARACTER_MAXIMUM_LENGTH FROM INFORMATION_SCHEMA.COLUMNS ORDER BY ORDINAL_POSITION"


def test_every_type_goes_in_and_out(workspace, blob, database):
    table = """CREATE TABLE [odd ]]name] (b bit, s smallint, n bigint, d decimal(20, 2), r real, f float,
        [t x] varchar(9), y varbinary(9), day date, t time(6), w datetime2(6), g uniqueidentifier)"""
    header = "b,s,n,d,r,f,t x,y,day,t,w,g\n"
    row = f"True,-3,5000000000,-1.25,0.5,1E+20,é,AQI=,0001-01-02,10:11:12.5,1969-12-31 23:59:59.1234560,{GUID}\n"
    empty = "," * 11 + "\n"
    run = workspace.succeed(
        database.script("Make", table),
        database.load("In", blob, header + row + empty, "odd ]name", "Make"),
        copy("Twice", database.table("odd ]name"), side(database.table("made"), tableOption="autoCreate"), "In"),
        copy(
            "Out",
            side(database.table(), sqlReaderQuery="SELECT * FROM made ORDER BY b DESC"),
            blob.csv("out", "a.csv"),
            "Twice",
        ),
    )
    assert [run[name]["output"]["rowsCopied"] for name in ("In", "Twice", "Out")] == [2, 2, 2]
    assert blob.text("out/a.csv").replace('"', "").replace("\r", "") == header + row + empty


def test_a_table_is_created_with_fabrics_types_or_the_mappings(workspace, blob):
    sized = {"name": "b", "type": "String", "physicalType": "varchar", "length": "20"}
    mappings = translator(("a", "a"), ("b", sized), ("c", {"name": "c", "type": "DateTime"}))
    items = {kind: SqlItem(workspace, kind[0], kind) for kind in ("Warehouse", "SQLDatabase")}
    settings = {"schema": "new", "tableOption": "autoCreate", "translator": mappings}
    text = "a,b,c\n日本,x,2024-01-02\n"
    workspace.succeed(
        *[it.load(f"{kind}{n}", blob, text, "t", **settings) for kind, it in items.items() for n in range(4)]
    )
    assert items["Warehouse"].rows(COLUMNS) == [["varchar", 8000], ["varchar", 20], ["datetime2", None]]
    assert items["SQLDatabase"].rows(COLUMNS) == [["nvarchar", -1], ["varchar", 20], ["datetime2", None]]
    assert [item.rows("SELECT a FROM new.t") for item in items.values()] == 2 * [4 * [["日本"]]]


def test_upserts_scripts_and_failures_are_atomic(workspace, blob, database):
    upsert = {"writeBehavior": "upsert", "upsertSettings": {"keys": ["id"]}}
    clear = {"preCopyScript": "DELETE t"}
    run = workspace.run_activities(
        database.script(
            "Make", "CREATE TABLE t (id int NOT NULL, a varchar(3), kept int); INSERT t VALUES (1, 'old', 7)"
        ),
        database.load("Upsert", blob, "id,a\n1,new\n2,two\n", "t", "Make", **upsert),
        database.load("Twice", blob, "id,a\n3,x\n3,y\n", "t", "Upsert", **upsert, **clear),
        database.load("Long", blob, "id,a\n3,too long\n", "t", "Twice", **clear),
        database.load("Word", blob, "id,a\nthree,x\n", "t", "Long", **clear),
        database.load("Script", blob, "id\n3\n", "t", "Word", preCopyScript="DELETE t; SELECT 1 / 0"),
        database.load("Keyless", blob, "id\n3\n", "t", "Script", writeBehavior="upsert"),
        database.load("Absent", blob, "id\n3\n", "absent"),
        database.ask("After", "SELECT * FROM t ORDER BY id", "Keyless"),
        copy("Itself", database.table("t"), side(database.table("t"), **clear), "After"),
        database.ask("Last", "SELECT * FROM t ORDER BY id", "Itself"),
    )
    assert run["Upsert"]["output"]["rowsCopied"] == run["Itself"]["output"]["rowsCopied"] == 2
    assert values(run, "After") == values(run, "Last") == [[1, "new", 7], [2, "two", None]]
    faults = {"Twice": "duplicate keys", "Long": "truncated", "Word": "three", "Script": "`preCopyScript`: Msg 8134"}
    for name, message in (faults | {"Keyless": "no primary key", "Absent": "does not exist"}).items():
        assert message in failure(run, name)


def test_identities_keys_defaults_and_a_procedure_as_the_sink(workspace, blob):
    database = SqlItem(
        workspace,
        "DB",
        "SQLDatabase",
        t="CREATE TABLE t (id int IDENTITY PRIMARY KEY, a nvarchar(9), b int DEFAULT 4)",
        rows="CREATE TYPE rows AS TABLE (a nvarchar(9))",
        p="CREATE PROC p @new rows READONLY, @b int AS INSERT t SELECT UPPER(a), @b FROM @new",
    )
    procedure = {
        "sqlWriterStoredProcedureName": "[dbo].[p]",
        "sqlWriterTableType": "rows",
        "storedProcedureTableTypeParameterName": "new",
        "storedProcedureParameters": typed({"b": ("Int32", 6)}),
    }
    workspace.succeed(
        database.load("Given", blob, "id,a\n10,x\n", "t"),
        database.load("Counted", blob, "a\ny\n", "t", "Given"),
        database.load("ByKey", blob, "id,a\n10,z\n20,w\n", "t", "Counted", writeBehavior="upsert"),
        database.load("Procedure", blob, "a\nq\n", None, "ByKey", **procedure),
    )
    assert database.rows("SELECT * FROM t ORDER BY id") == [[10, "z", 4], [11, "y", 4], [20, "w", 4], [21, "Q", 6]]


def test_copy_command_settings(workspace, blob):
    warehouse = SqlItem(workspace, "WH", "Warehouse", t="CREATE TABLE t (id bigint IDENTITY, a int, b varchar(9))")
    defaults = [{"columnName": "a", "defaultValue": "0"}, {"columnName": "b", "defaultValue": "it's"}]
    run = workspace.run_activities(
        warehouse.load("Defaults", blob, 'a\n5\n""\n', "t", copyCommandSettings={"defaultValues": defaults}),
        warehouse.load("Options", blob, "a\n6\n", "t", copyCommandSettings={"additionalOptions": {"MAXERRORS": "9"}}),
    )
    assert "`MAXERRORS`" in failure(run, "Options")
    assert warehouse.rows("SELECT a, b FROM t ORDER BY a") == [[0, "it's"], [5, "it's"]]


def test_sources_and_metadata(workspace, blob, database):
    def metadata(name, table):
        fields = ["exists", "structure"]
        return activity(
            name, "GetMetadata", {"Make": "Succeeded"}, datasetSettings=database.table(table), fieldList=fields
        )

    def export(name, **source):
        return copy(name, side(database.table("t"), **source), blob.csv("out", f"{name}.csv"), "Make")

    table = "SELECT value AS n INTO t FROM GENERATE_SERIES(1, 20000)"
    ranges = {"partitionOption": "DynamicRange", "partitionSettings": {"partitionLowerBound": "5"}}
    run = workspace.run_activities(
        database.script("Make", table, "CREATE PROC p AS PRINT 'first'; SELECT n FROM t WHERE n < 4; SELECT 'ignored'"),
        metadata("There", "t"),
        metadata("Absent", "u"),
        export("Table", isolationLevel="Snapshot"),
        export("Ranges", sqlReaderQuery="SELECT * FROM t WHERE ?DfDynamicRangePartitionCondition", **ranges),
        export("Procedure", sqlReaderStoredProcedureName="p"),
        export("Silent", sqlReaderQuery="PRINT 1"),
        export("Late", sqlReaderQuery="SELECT * FROM t; SELECT 1 / 0"),
    )
    assert run["There"]["output"] == {"exists": True, "structure": [{"name": "n", "type": "Int32"}]}
    assert run["Absent"]["output"] == {"exists": False}
    assert [run[name]["output"]["rowsCopied"] for name in ("Table", "Ranges", "Procedure")] == [20000, 20000, 3]
    assert "returned no result" in failure(run, "Silent")
    assert "Msg 8134" in failure(run, "Late") and "Late.csv" not in blob.names("out")


def test_copies_and_procedures_side_by_side_all_land(workspace, blob):
    database = SqlItem(
        workspace,
        "DB",
        "SQLDatabase",
        t="CREATE TABLE t (id int IDENTITY PRIMARY KEY, n int UNIQUE); CREATE TABLE total (id int PRIMARY KEY, n int)",
        counted="CREATE TRIGGER counted ON t AFTER INSERT AS UPDATE total SET n += (SELECT COUNT(*) FROM inserted)",
        p="CREATE PROC p @n int AS INSERT t VALUES (@n)",
    )
    database.rows("INSERT total VALUES (1, 0)")
    texts = ["n\n" + "".join(f"{part * 500 + n}\n" for n in range(500)) for part in range(6)]
    workspace.succeed(
        *[database.load(f"Copy{part}", blob, text, "t") for part, text in enumerate(texts)],
        *[database.procedure(f"Call{n}", "p", n=("Int32", -n)) for n in range(1, 7)],
    )
    assert database.rows("SELECT COUNT(*) AS loaded, (SELECT n FROM total) AS counted FROM t") == [[3006, 3006]]
