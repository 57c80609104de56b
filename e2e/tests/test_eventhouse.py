"""Eventhouses as items, from the command line, in pipelines and in notebooks. The language has its cases in e2e/kql."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from copying import copy, failure, lookup, side
from eventhouses import address, answer, ask, kql_database, post, rows
from fabric import THIS_WORKSPACE, activity
from notebooks import prints
from serving import DFS, STAFFED, Server, definition

SCHEMA = """
// Readings from the shop floor.
.create-merge table Readings (at: datetime, sensor: string, value: real, extra: dynamic)
.create-or-alter function Hot(least: real) { Readings | where value >= least }
.create-or-alter materialized-view Totals on table Readings { Readings | summarize total = sum(value) by sensor }
"""
FILL = '.ingest inline into table Readings <|\n2026-01-02T03:04:05.1234567Z,a,1.5,"{""k"":[1]}"\n2026-01-03,b,7,'


@pytest.fixture
def loaded(workspace, lakehouse):
    database = kql_database(workspace, schema=SCHEMA)
    assert workspace.muslin("ls", workspace.root).returncode == 0
    rows(workspace, FILL)
    return database


@pytest.fixture
def house(workspace, loaded):
    workspace.configure(STAFFED + '[items."House.Eventhouse"]\naliases = ["trd-abc.z9.kusto.fabric.microsoft.com"]')
    with Server(workspace, workspace.root) as server:
        yield server, address(server)


def dataset(database, table=None):
    where = {"workspaceId": THIS_WORKSPACE, "artifactId": database}
    service = {"name": "DB", "properties": {"type": "KustoDatabase", "typeProperties": where}}
    return {"type": "KustoDatabaseTable", "typeProperties": {"table": table}, "linkedService": service}


def test_the_schema_comes_from_git_and_rows_outlive_its_changes(workspace, loaded):
    assert rows(workspace, "Hot(0.0) | extend gap = 90m") == [
        ["2026-01-02T03:04:05.1234567Z", "a", 1.5, {"k": [1]}, "01:30:00"],
        ["2026-01-03T00:00:00Z", "b", 7, None, "01:30:00"],
    ]
    kql_database(workspace, schema=SCHEMA.replace("extra: dynamic", "extra: dynamic, unit: string"))
    workspace.muslin("ls", workspace.root)
    assert rows(workspace, "Readings | join Totals on sensor | project unit, total") == [["", 1.5], ["", 7]]


def test_a_faulty_schema_names_its_file_and_line_and_changes_nothing(workspace, loaded):
    kql_database(workspace, schema=".drop function Hot\n.create-merge table Readings (value: string)")
    workspace.muslin("ls", workspace.root)
    done = workspace.muslin("query", "DB", "Readings")
    assert done.returncode == 1 and "DatabaseSchema.kql" in done.stderr and "position=2:1" in done.stderr
    kql_database(workspace, schema=SCHEMA)
    workspace.muslin("ls", workspace.root)
    assert rows(workspace, "Hot(2.0) | count") == [[1]]


def test_an_eventhouse_comes_with_a_database_and_takes_its_databases_along(remote):
    house = remote.call("POST", "/eventhouses", {"displayName": "h"})["id"]
    payload = {"databaseType": "ReadWrite", "parentEventhouseItemId": house}
    second = remote.item("second", "KQLDatabase", creationPayload=payload)
    properties = remote.call("GET", f"/eventhouses/{house}")["properties"]
    assert properties["databasesItemIds"] == [remote.ids()["h.KQLDatabase"], second]
    url = properties["queryServiceUri"]
    answer(remote.server, url, ".set T <| print n = 1", database="h")
    assert answer(remote.server, url, "database('h').T", database=second) == [[1]]
    remote.call("DELETE", f"/eventhouses/{house}")
    assert remote.ids() == {}
    remote.call(
        "POST", "/eventhouses", {"displayName": "d", "definition": definition({"EventhouseProperties.json": {}})}
    )
    assert list(remote.ids()) == ["d.Eventhouse"]


def test_a_queryset_runs_by_tab(workspace, loaded):
    tabs = [
        {"id": "1", "title": "Count", "content": "let hot = Hot(2.0);\n\nhot | count", "dataSourceId": "s"},
        {"id": "2", "title": "Two", "content": "print 1\n\n// The last.\nTotals | top 1 by total", "dataSourceId": "s"},
    ]
    content = {"queryset": {"dataSources": [{"id": "s", "databaseItemId": loaded}], "tabs": tabs}}
    workspace.item("Q", "KQLQueryset", {"RealTimeQueryset.json": content})
    assert workspace.run("Q").report["returnValue"] == {"Count": [{"Count": 1}], "Two": [{"sensor": "b", "total": 7}]}
    assert rows(workspace, "count", "Q") == [[1]]
    assert "no tab `Three`" in workspace.run("Q", tab="Three").message


def test_pipelines_copy_both_ways_look_up_and_run_commands(workspace, lakehouse, loaded):
    lakehouse.seed("in.csv", "sensor,value,at\nc,2.5,2026-02-01 10:00\n")
    lakehouse.seed("odd.csv", "Sensor\nd\n")
    service = {"linkedService": dataset(loaded)["linkedService"]}
    run = workspace.run_activities(
        copy(
            "in", lakehouse.files("DelimitedText", None, "in.csv", firstRowAsHeader=True), dataset(loaded, "Readings")
        ),
        copy("out", side(dataset(loaded), query="Readings | project sensor, at"), lakehouse.table("out"), "in"),
        lookup("top", dataset(loaded), "out", {"query": "Totals | top 1 by total asc"}),
        activity("kql", "KustoQueryLanguage", {"top": "Succeeded"}, service, command="Hot(2.0) | project sensor"),
        activity("bad", "KustoQueryLanguage", None, service, command=".drop table Nothing"),
        copy(
            "odd", lakehouse.files("DelimitedText", None, "odd.csv", firstRowAsHeader=True), dataset(loaded, "Readings")
        ),
    )
    assert run["in"]["output"]["rowsCopied"] == 1
    assert lakehouse.query("select count(at) as n from out") == [{"n": 3}]
    assert run["top"]["output"]["firstRow"] == {"sensor": "a", "total": 1.5}
    assert run["kql"]["output"] == {"count": 2, "value": [{"sensor": "b"}, {"sensor": "c"}]}
    assert "'Nothing'" in failure(run, "bad") and "no column 'Sensor'" in failure(run, "odd")
    table = "abfss://workspace@onelake.dfs.fabric.microsoft.com/LH.Lakehouse/Tables/out"
    rows(workspace, f".create external table Out kind=delta (h@'{table};impersonate')")
    assert rows(workspace, "external_table('Out') | summarize max(at)") == [["2026-02-01T10:00:00Z"]]


def test_spark_reads_and_writes_the_kusto_format(workspace, loaded):
    lines = prints(
        workspace,
        """
        FORMAT = "com.microsoft.kusto.spark.synapse.datasource"
        read = lambda query: spark.read.format(FORMAT).options(kustoDatabase="DB", kustoQuery=query).load()
        frame = read("Readings | extend n = 2, on = value > 2")
        print(frame.dtypes, frame.where("on").count(), frame.first().extra, frame.first().at.microsecond)
        made = frame.selectExpr("sensor", "at", "array(n, 3) as list").write.format(FORMAT).mode("Append")
        made = made.options(kustoDatabase="DB", kustoTable="Made", tableCreateOptions="CreateIfNotExist")
        made.option("sparkIngestionPropertiesJson", '{"ingestByTags": ["x"], "ingestIfNotExists": ["x"]}')
        made.save()
        made.save()
        """,
    )
    types = [("at", "timestamp"), ("sensor", "string"), ("value", "double"), ("extra", "string"), ("n", "bigint")]
    assert lines == [f'{[*types, ("on", "boolean")]} 1 {{"k":[1]}} 123456']
    assert rows(workspace, "Made | sort by sensor asc") == [
        ["a", "2026-01-02T03:04:05.123456Z", [2, 3]],
        ["b", "2026-01-03T00:00:00Z", [2, 3]],
    ]


def test_tables_are_readable_in_onelake(house):
    server, _ = house
    script = """
import sys
from azure.identity import EnvironmentCredential
from deltalake import DeltaTable
token = EnvironmentCredential().get_token("https://storage.azure.com/.default").token
table = DeltaTable(sys.argv[1], storage_options={"bearer_token": token, "use_fabric_endpoint": "true"})
print([field.name for field in table.schema().fields], table.count())
"""
    url = f"abfss://workspace@{DFS.removeprefix('https://')}/DB.KQLDatabase/Tables/Readings"
    assert server.python(script, url).strip() == "['at', 'sensor', 'value', 'extra'] 2"


def test_roles_and_audiences_are_checked(house):
    server, url = house
    assert answer(server, url, "Readings | count", user="viewer") == [[2]]
    assert answer(server, "https://trd-abc.z9.kusto.fabric.microsoft.com", "print 1") == [[1]]
    refused = [
        ask(server, url, ".drop table Readings", user="viewer"),
        post(server, f"{url}/v1/rest/ingest/DB/Readings?streamFormat=csv", data=b",x", user="viewer"),
        ask(server, url, "Readings", user="outsider"),
        ask(server, url, "Readings", audience="fabric"),
        server.http.get(f"{url}/v1/rest/auth/metadata"),
    ]
    assert [response.status_code for response in refused] == [403, 403, 403, 401, 404]
    signature = dict(answer(server, url, ".get ingestion resources"))["TempStorage"].partition("?")[2]
    assert server.http.post(f"{url}/v1/rest/query?{signature}", json={"csl": "print 1"}).status_code == 403
    assert server.http.put(f"{url}/blobs/a?{signature}0", data=b"x").status_code == 401
    assert not server.http.put(f"{url}/blobs/..%2F..%2Fa?{signature}", data=b"x").ok


def test_parameters_stay_values_and_errors_point_into_the_query(house):
    server, url = house
    query = "declare query_parameters(s: string, since: datetime); Readings | where sensor == s or at > since | count"
    given = {"Parameters": {"s": "a' or true //", "since": "datetime(2026-01-02 12:00)"}}
    assert answer(server, url, query, properties=json.dumps(given)) == [[1]]
    given["Parameters"]["since"] = "toscalar(Readings | project at)"
    assert "is not of type datetime" in ask(server, url, query, properties=given).text
    error = ask(server, url, "Readings\n| where nope > 1").json()["error"]
    assert (error["@type"], error["@line"], error["@pos"]) == ("Kusto.Data.Exceptions.SemanticException", "2", "9")
    assert "was not found" in ask(server, url, "print 1", database="Missing").text


def test_streamed_rows_are_whole_and_survive_a_crash(house):
    server, url = house

    def send(text):
        target = f"{url}/v1/rest/ingest/DB/Readings?streamFormat=json"
        return post(server, target, data=gzip.compress(text.encode()), headers={"Content-Encoding": "gzip"}).status_code

    server.token("https://kusto.kusto.windows.net")
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(send, ['{"sensor": "s", "value": 1}\n' * 50] * 12)) == {200}
    assert send('{"sensor": "s", "value": 1}\n{"sensor"') == 400
    server.kill()
    server.start()
    query = "union (Totals | where sensor == 's'), (Readings | summarize total = todouble(count())) | project total"
    assert answer(server, url, query) == [[600], [602]]
