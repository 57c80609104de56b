"""Eventstreams: events over HTTP and from files, through operators, to databases and lakehouses."""

import base64
import hmac
import json
import shutil
import time
from urllib.parse import quote_plus

import pytest
from eventhouses import address, answer, kql_database, post, rows
from fabric import THIS_WORKSPACE
from serving import STAFFED, Server, until

HUBS = "https://eventhubs.azure.net"
SCHEMA = """
.create-merge table Raw (id: long, shop: string)
.create-or-alter table Raw ingestion json mapping 'm'
    '[{"column":"id","path":"$.id"},{"column":"shop","path":"$.at.shop"}]'
"""
ORDERS = [
    {"id": 1, "at": {"shop": "north"}, "total": 5, "lines": ["tea", "jam"]},
    {"id": 2, "at": {"shop": "north"}, "total": "12.5", "lines": []},
    {"id": 3, "at": {"shop": "s'ou\"th"}, "total": 30},
]


def node(name, kind, *inputs, **properties):
    return {"name": name, "type": kind, "inputNodes": [{"name": it} for it in inputs], "properties": properties}


def column(name, *path):
    return {"columnName": name, "columnPathSegments": [{"field": it} for it in path]}


def to_table(database, table, source, **more):
    where = {"workspaceId": THIS_WORKSPACE, "itemId": database, "tableName": table}
    return node(table, "Eventhouse", source, **{"dataIngestionMode": "ProcessedIngestion", **where, **more})


def totals(name, window, **durations):
    sums = [
        {"aggregateFunction": "Sum", "column": column("total"), "alias": "total"},
        {"aggregationFunction": "Count", "column": column("id"), "alias": "orders"},
    ]
    spans = {key: {"value": value, "unit": "Second"} for key, value in durations.items()}
    window = {"type": window, "properties": spans}
    return node(name, "GroupBy", "stream", aggregations=sums, groupBy=[column("at", "shop")], window=window)


def eventstream(workspace, destinations, operators=()):
    topology = {
        "sources": [node("orders", "CustomEndpoint")],
        "streams": [node("stream", "DefaultStream", "orders")],
        "operators": list(operators),
        "destinations": destinations,
    }
    workspace.item("ES", "Eventstream", {"eventstream.json": topology})


@pytest.fixture
def database(workspace):
    workspace.configure(STAFFED)
    workspace.write("ES.Eventstream/Files/orders.jsonl", "\n".join(map(json.dumps, ORDERS)))
    return kql_database(workspace, schema=SCHEMA)


class Stream:
    def __init__(self, server):
        self.server, self.path = server, "/v1/workspaces/{}/eventstreams/{}".format(*server.ids("ES.Eventstream"))
        source = server.call("GET", f"{self.path}/topology")["sources"][0]["id"]
        self.connection = server.call("GET", f"{self.path}/sources/{source}/connection")
        self.url = "https://{fullyQualifiedNamespace}/{eventHubName}/messages".format(**self.connection)

    def send(self, *events, **options):
        return post(self.server, self.url, list(events), audience=HUBS, **options).status_code

    def signature(self, lifetime):
        fields = dict(it.split("=", 1) for it in self.connection["accessKeys"]["primaryConnectionString"].split(";"))
        resource, expiry = quote_plus(self.url), int(time.time()) + lifetime
        signed = hmac.digest(fields["SharedAccessKey"].encode(), f"{resource}\n{expiry}".encode(), "sha256")
        text = quote_plus(base64.b64encode(signed))
        return f"SharedAccessSignature sr={resource}&sig={text}&se={expiry}&skn={fields['SharedAccessKeyName']}"


def test_a_replayed_file_passes_through_every_operator(workspace, lakehouse, database):
    large = {"column": column("total"), "operatorType": "GreaterThan", "value": {"dataType": "Float", "value": "10"}}
    fields = [
        {"type": "Rename", "alias": "order", "properties": {"column": column("id")}},
        {"type": "Cast", "alias": "sum", "properties": {"targetDataType": "Float", "column": column("total")}},
        {
            "type": "FunctionCall",
            "alias": "shop",
            "properties": {"functionName": "Upper", "arguments": [column("at", "shop")]},
        },
    ]
    operators = [
        node("large", "Filter", "stream", conditions=[large]),
        node("shaped", "ManageFields", "large", columns=fields),
        node("lines", "Expand", "stream", column=column("lines"), ignoreMissingOrEmpty=True),
        node("both", "Union", "lines", "large"),
        totals("minute", "Tumbling", duration=60),
        totals("hops", "Hopping", duration=60, hopSize=20),
        totals("slides", "Sliding", duration=60),
    ]
    lake = node(
        "lake", "Lakehouse", "shaped", workspaceId=THIS_WORKSPACE, itemId=lakehouse.logical_id, deltaTable="big"
    )
    tables = [to_table(database, name.title(), name) for name in ["both", "minute", "hops", "slides"]]
    eventstream(workspace, [lake, *tables], operators)
    run = workspace.run("ES")
    assert run.report["returnValue"] == {"orders": 3}, run.stderr
    assert lakehouse.query('select * from big order by "order"') == [
        {"order": 2, "sum": 12.5, "shop": "NORTH"},
        {"order": 3, "sum": 30, "shop": "S'OU\"TH"},
    ]
    assert rows(workspace, "Both | project id, lines = tostring(lines) | sort by id asc, lines asc") == [
        [1, "jam"],
        [1, "tea"],
        [2, "[]"],
        [3, ""],
    ]
    query = "Minute | project shop, total, orders, bin(Window_End_Time, 1m) == Window_End_Time | sort by shop asc"
    assert rows(workspace, query) == [["north", 17.5, 2, True], ["s'ou\"th", 30, 1, True]]
    assert rows(workspace, "union (Hops | count), (Slides | count)") == [[6], [2]]


def test_what_is_lacking_is_refused_by_name(workspace, database):
    eventstream(workspace, [to_table(database, "T", "sql")], [node("sql", "SQL", "stream", query="select 1")])
    assert "the operator `SQL` is not supported" in workspace.run("ES").message
    workspace.write("ES.Eventstream/Files/orders.csv", "id;total\n1;2\n")
    assert "must have commas" in workspace.run("ES").message
    workspace.write("ES.Eventstream/Files/orders.csv", "Orders,\nid,total\n1,2\n")
    assert "has no name" in workspace.run("ES").message


def test_events_arrive_over_http_with_a_token_or_a_signature(workspace, database):
    direct = to_table(database, "Raw", "stream", dataIngestionMode="DirectIngestion", mappingRuleName="m")
    eventstream(workspace, [direct, to_table(database, "Second", "second")], [totals("second", "Tumbling", duration=1)])
    with Server(workspace, workspace.root) as server:
        stream, url = Stream(server), address(server)
        assert (stream.send(ORDERS[0]), stream.send(ORDERS[1], user="viewer")) == (201, 403)
        batch = {"Content-Type": "application/vnd.microsoft.servicebus.json"}
        body = json.dumps([{"Body": json.dumps(it)} for it in ORDERS[1:]])

        def signed(lifetime, data=body):
            headers = {"Authorization": stream.signature(lifetime), **batch}
            return server.http.post(stream.url, data=data, headers=headers).status_code

        assert (signed(60), signed(-60), signed(60, '[{"Body": "{"}]')) == (201, 401, 400)
        assert answer(server, url, "Raw") == [[1, "north"], [2, "north"], [3, "s'ou\"th"]]
        until(
            lambda: (
                answer(server, url, "union isfuzzy=true Second, (print orders = 0) | summarize sum(orders)") == [[3]]
            )
        )


def test_no_accepted_event_is_lost_or_repeated(workspace, database):
    eventstream(workspace, [to_table(database, "Late", "stream", dataIngestionMode="DirectIngestion")])
    with Server(workspace, workspace.root) as server:
        stream, url = Stream(server), address(server)
        assert stream.send({"id": 1}) == 201
        (destination,) = server.call("GET", f"{stream.path}/topology")["destinations"]
        assert destination["status"] == "Failed" and "'Late'" in destination["error"]["errorMessage"]
        server.call("POST", f"{stream.path}/pause")
        answer(server, url, ".create table Late (id: long)")
        assert stream.send({"id": 2}, {"id": 3}) == 201
        server.kill()
        server.start()
        assert answer(server, url, "Late") == []
        server.call("POST", f"{stream.path}/resume", {"startType": "WhenLastStopped"})
        until(lambda: answer(server, url, "Late"))
        server.kill()
        server.start()
        assert stream.send({"id": 4}) == 201
        assert answer(server, url, "Late") == [[1], [2], [3], [4]]


def test_a_lakehouse_gets_no_event_twice_if_the_server_dies_just_after_its_commit(workspace, lakehouse, tmp_path):
    lake = node("lake", "Lakehouse", "stream", workspaceId=THIS_WORKSPACE, itemId=lakehouse.logical_id, deltaTable="t")
    eventstream(workspace, [lake])
    table, before = lakehouse.path("Tables/t"), tmp_path / "before"
    with Server(workspace, workspace.root) as server:
        stream = Stream(server)
        # The tenth commit makes a checkpoint, which must keep the mark.
        assert [stream.send({"id": it}) for it in range(10)] == [201] * 10
        server.call("POST", f"{stream.path}/pause")
        assert stream.send({"id": 10}) == 201
        server.stop()
        shutil.copytree(workspace.data, before)
        server.start()
        server.call("POST", f"{stream.path}/resume", {"startType": "WhenLastStopped"})
        until(lambda: list(table.glob("_delta_log/*10.checkpoint.parquet")))
        server.stop()
        # Everything but the table is as it was before that delivery.
        shutil.copytree(table, before / table.relative_to(workspace.data), dirs_exist_ok=True)
        shutil.rmtree(workspace.data)
        before.rename(workspace.data)
        server.start()
        server.call("POST", f"{stream.path}/resume", {"startType": "WhenLastStopped"})
        assert stream.send({"id": 11}) == 201
        assert [it["id"] for it in lakehouse.query("select id from t order by id")] == list(range(12))
