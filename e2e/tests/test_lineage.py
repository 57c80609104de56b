"""Lineage as it is observed, OpenLineage, and the stream of events."""

import json
import socket

import pytest
from copying import copy
from eventhouses import kql_database
from fabric import activity
from linking import define, onelake
from notebooks import notebook
from serving import STAFFED, Server
from sql_items import SqlItem
from storing import Folder, ok
from test_semantic_model import TOTAL, WAREHOUSE, direct_lake, model


def edges(workspace, *subject):
    done = workspace.muslin("lineage", *subject)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines())


def query(workspace, item, text):
    done = workspace.muslin("query", item, text)
    assert done.returncode == 0, done.stderr


def load(lakehouse, name="load", file="a.csv", table="raw"):
    lakehouse.seed("a.csv", "n\n1\n")
    return copy(name, lakehouse.files("DelimitedText", None, file, firstRowAsHeader=True), lakehouse.table(table))


def test_a_copy_has_an_edge_only_once_it_has_succeeded(workspace, lakehouse):
    other = workspace.lakehouse("Other")
    define(other, {"Tables/seen": onelake(lakehouse.logical_id, "Tables/raw")})
    workspace.run_activities(load(lakehouse), load(lakehouse, "broken", "absent.csv", "never"))
    assert edges(workspace) == edges(workspace, "Other/Tables/seen")
    assert edges(workspace) == {
        "LH.Lakehouse/Files/a.csv -> LH.Lakehouse/Tables/raw  (p, load)",
        "LH.Lakehouse/Tables/raw -> Other.Lakehouse/Tables/seen  (shortcut)",
    }
    assert "no data has been seen" in workspace.muslin("lineage", "LH/Tables/never").stderr


def test_tsql_is_followed_through_views_and_temporary_tables_to_a_model(workspace, lakehouse):
    SqlItem(workspace, "WH", "Warehouse")
    model(workspace, direct_lake(WAREHOUSE))
    workspace.succeed(load(lakehouse))
    query(workspace, "WH", "create view v as select n from LH.dbo.raw")
    query(workspace, "WH", "select n into #t from v; select n as shop, 1.5 as amount into sales from #t")
    query(workspace, "WH", "begin tran; select * into undone from sales; rollback")
    query(workspace, "WH", "if 1 = 0 select * into skipped from sales")
    query(workspace, "M", TOTAL)
    assert {edge.partition("  (")[0] for edge in edges(workspace, "M")} == {
        "LH.Lakehouse/Files/a.csv -> LH.Lakehouse/Tables/raw",
        "LH.Lakehouse/Tables/raw -> WH.Warehouse/Tables/dbo/sales",
        "WH.Warehouse/Tables/dbo/sales -> M.SemanticModel",
    }
    assert len(edges(workspace)) == 3


def test_kql_commands_and_update_policies_have_edges(workspace):
    policy = json.dumps([{"IsEnabled": True, "Source": "A", "Query": "A"}])
    tables = "".join(f".create table {name} (n: long)\n\n" for name in "AB")
    kql_database(workspace, schema=f"{tables}.alter table B policy update @'{policy}'")
    assert workspace.muslin("ls", workspace.root).returncode == 0
    query(workspace, "DB", ".append A <| print n = 1")
    query(workspace, "DB", ".set C <| B")
    assert {edge.partition("  (")[0] for edge in edges(workspace)} == {
        f"DB.KQLDatabase/Tables/{source} -> DB.KQLDatabase/Tables/{target}" for source, target in ("AB", "BC")
    }


def test_a_notebook_has_edges_from_what_it_had_read(workspace, lakehouse):
    workspace.succeed(load(lakehouse))
    lakehouse.seed("b.csv", "n\n2\n")
    cell = """
        spark.table("raw").write.saveAsTable("clean")
        spark.read.csv("Files/b.csv").collect()
        open("/lakehouse/default/Files/out.txt", "w").close()
    """
    notebook(workspace, "nb", cell, lakehouse=lakehouse)
    assert workspace.run("nb").status == "Succeeded"
    pairs = [("Tables/raw", "Tables/clean"), ("Tables/raw", "Files/out.txt"), ("Files/b.csv", "Files/out.txt")]
    assert {edge for edge in edges(workspace) if "(nb" in edge} == {
        f"LH.Lakehouse/{source} -> LH.Lakehouse/{target}  (nb)" for source, target in pairs
    }


def test_open_lineage_events_go_to_their_connection(workspace, lakehouse, api):
    api.on("/api/v1/lineage", {})
    workspace.configure(f'[connections.openlineage]\nurl = "{api.url}/api/v1/lineage"\n')
    workspace.succeed(load(lakehouse))
    (event,) = [json.loads(call.body) for call in api.calls]
    assert (event["eventType"], event["job"]["name"]) == ("COMPLETE", "p.load")
    assert [it["name"].split("/", 2)[2] for it in event["inputs"] + event["outputs"]] == ["Files/a.csv", "Tables/raw"]


def stream(server, user="administrator", headers=None, **query):
    url = f"{server.url}/_muslin/events/stream"
    return ok(server.request("GET", url, user=user, headers=headers, params=query, stream=True))


def until_job_ends(response):
    events = []
    for line in response.iter_lines(chunk_size=None):
        events += [json.loads(line[6:])] if line.startswith(b"data: ") else []
        if events and (events[-1]["kind"], events[-1].get("status")) == ("job", "Succeeded"):
            return events
    raise AssertionError(events)


def test_the_stream_tells_each_kind_replays_and_hides_what_roles_hide(workspace, lakehouse):
    workspace.pipeline("p", [load(lakehouse), activity("wait", "Wait", {"load": "Succeeded"}, waitTimeInSeconds=0)])
    workspace.configure(STAFFED)
    with Server(workspace, workspace.root) as server, stream(server) as live:
        assert workspace.run("p").status == "Succeeded"
        events = until_job_ends(live)
        assert {event["kind"] for event in events} == {"file", "table", "job", "activity", "lineage"}
        with stream(server, headers={"Last-Event-ID": str(events[1]["id"])}) as replay:
            assert until_job_ends(replay) == events[2:]
        with stream(server, "viewer", after=0) as limited:
            assert {event["kind"] for event in until_job_ends(limited)} == {"job", "activity"}
        every = f"{server.url}/_muslin/events?kinds=file,table,job,activity,lineage"
        assert server.call("GET", every, user="outsider")["value"] == []
        lineage = f"/v1/workspaces/{server.ids()[0]}/lineage"
        assert [len(server.call("GET", lineage, user=user)["value"]) for user in ("viewer", "contributor")] == [0, 1]


@pytest.mark.slow
def test_a_reader_that_has_stalled_holds_up_no_writer_and_misses_nothing(server):
    files, names = Folder(server, "LH.Lakehouse/Files/" + "/".join(["長" * 80] * 12)), list(map(str, range(2000)))
    with stream(server, kinds="file") as stalled:
        stalled.raw.connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
        for name in names:
            ok(files.put(name))
        created = (line for line in stalled.iter_lines(chunk_size=None) if b"FileCreated" in line)
        lines = [next(created) for _ in names]
    assert [json.loads(line[6:])["path"].rpartition("/")[2] for line in lines] == names
    # Linux lets a sender's buffer grow to 4 MiB, and the server has a smaller one of its own.
    assert sum(map(len, lines)) > 5 * 2**20
