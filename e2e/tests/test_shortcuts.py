"""Shortcuts within OneLake, through every reader, and data access roles."""

import json

import pyarrow as pa
import pytest
from copying import copy, failure, lookup
from deltalake import DeltaTable, write_deltalake
from fabric import activity
from linking import define, onelake, shortcut
from managing import Remote, principal
from notebooks import prints
from querying import Database
from serving import definition
from storing import Folder, ok

ROWS = pa.table({"n": [1, 2]})


class Lake:
    """A new lakehouse of a `managing.Remote`."""

    def __init__(self, remote, name):
        self.remote, self.name, self.id = remote, name, remote.item(name, "Lakehouse")
        self.top = Folder(remote.server, self.id, remote.id)

    def at(self, path):
        return onelake(self.id, path, self.remote.id)

    def link(self, place, target, query="", **options):
        return self.remote.request("POST", f"/items/{self.id}/shortcuts{query}", shortcut(place, target), **options)

    def links(self):
        return [it["name"] for it in self.remote.call("GET", f"/items/{self.id}/shortcuts")["value"]]

    def sql(self):
        return Database(self.remote, item=self.remote.ids()[f"{self.name}.SQLEndpoint"])


@pytest.fixture
def far(tenant):
    """In a workspace of its own."""
    lake = Lake(Remote(tenant), "Far")
    for name in ("Files/in/a.csv", "Files/in/deep/b.csv", "Files/private/c.csv"):
        ok(lake.top.put(name, b"n\n1\n"))
    write_deltalake(lake.remote.on_disk(lake.id, "Tables/t"), ROWS)
    return lake


@pytest.fixture
def near(remote, far):
    lake = Lake(remote, "Near")
    ok(lake.link("Files/links/in", far.at("Files/in")))
    ok(lake.link("Tables/linked", far.at("Tables/t")))
    return lake


def test_dfs_and_blob_read_list_and_write_through_a_shortcut(near, far):
    assert near.top.read("Files/links/in/deep/b.csv") == b"n\n1\n"
    assert sorted(near.top.paths("Files/links/in")) == [
        f"Files/links/in/{it}" for it in ("a.csv", "deep", "deep/b.csv")
    ]
    assert "Files/links/in/deep/b.csv" in near.top.paths("Files")
    assert "Files/links/in/deep/b.csv" in near.top.blobs("Files/")
    ok(near.top.put("Files/links/in/blob.txt", b"one"))
    ok(near.top.create("Files/links/in/dfs.txt"))
    ok(near.top.append("Files/links/in/dfs.txt", 0, b"two"))
    ok(near.top.flush("Files/links/in/dfs.txt", 3))
    ok(near.top.rename("Files/links/in/dfs.txt", "Files/links/in/moved.txt"))
    ok(near.top.dfs("DELETE", "Files/links/in/a.csv"))
    assert [far.top.read(f"Files/in/{name}.txt") for name in ("blob", "moved")] == [b"one", b"two"]
    assert far.top.blob("GET", "Files/in/a.csv").status_code == 404


def test_tsql_and_kql_read_a_table_through_a_shortcut_and_follow_it(near, far, remote):
    remote.item("House", "Eventhouse")
    database = Database(remote, item=remote.ids()["House.KQLDatabase"])
    body = {"name": "sales", "enableQueryAcceleration": False, "target": far.at("Tables/t")}
    remote.call("POST", f"/kqlDatabases/{database.id}/shortcuts", body)
    for total in (3, 6):
        assert near.sql().rows("select sum(n) from linked") == [(total,)]
        assert database.rows("external_table('sales') | summarize sum(n)") == [(total,)]
        write_deltalake(far.remote.on_disk(far.id, "Tables/t"), ROWS, mode="append")


@pytest.mark.parametrize(
    ("kind", "table", "fill", "add"),
    [
        ("Warehouse", "dbo/w", "create table w (n int); insert w values (1)", "insert w values (2)"),
        ("Eventhouse", "w", ".set w <| print n = 1", ".append w <| print n = 2"),
    ],
)
def test_a_shortcut_to_a_managed_table_is_current_and_read_only(near, remote, kind, table, fill, add):
    owner = remote.item("Owner", kind)
    source = Database(remote, item=remote.ids().get("Owner.KQLDatabase", owner))
    assert source.run(fill).returncode == 0
    ok(near.link("Tables/w", onelake(source.id, f"Tables/{table}", remote.id)))
    assert near.sql().rows("select sum(n) from w") == [(1,)]
    assert source.run(add).returncode == 0
    assert near.sql().rows("select sum(n) from w") == [(3,)]
    assert near.top.put("Tables/w/x.parquet").status_code == 403


@pytest.mark.parametrize("way", ["api", "dfs", "parent", "item"])
def test_deleting_a_shortcut_leaves_its_target(near, far, remote, way):
    before = sorted(far.top.paths("Files"))
    if way in ("dfs", "parent"):
        ok(near.top.dfs("DELETE", "Files/links/in" if way == "dfs" else "Files/links", recursive="true"))
    else:
        remote.call("DELETE", f"/items/{near.id}" + "/shortcuts/Files/links/in" * (way == "api"))
    assert sorted(far.top.paths("Files")) == before
    assert near.top.blob("GET", "Files/links/in/a.csv").status_code == 404
    assert way == "item" or near.links() == ["linked"]


def test_loops_and_bad_targets_are_refused_and_change_nothing(near, far):
    for lake, place, target in [
        (far, "Files/in/back", near.at("Files/links")),
        (near, "Files/links/own", near.at("Files/links")),
        (near, "Files/absent", far.at("Files/absent")),
        (near, "Files/file", far.at("Files/in/a.csv")),
        (near, "Files/links/in/inner", far.at("Files/private")),
    ]:
        assert lake.link(place, target).status_code == 400, place
    assert near.link("Files/out", far.at("Files/../../..")).status_code == 403
    assert near.link("Files/../out", far.at("Files/in")).status_code == 403
    assert (sorted(near.links()), far.links()) == (["in", "linked"], [])


def test_a_shortcut_is_part_of_the_definition_and_outlives_a_restart(near, far, remote):
    remote.server.stop()
    remote.server.start()
    defined = json.loads(remote.parts(near.id)["shortcuts.metadata.json"])
    assert defined == [shortcut("Files/links/in", far.at("Files/in")), shortcut("Tables/linked", far.at("Tables/t"))]
    assert near.top.read("Files/links/in/a.csv") == b"n\n1\n"


def test_a_definition_whose_shortcuts_cannot_be_read_is_refused(near, remote):
    body = {"definition": definition({"shortcuts.metadata.json": "[{},]"})}
    assert "shortcuts.metadata.json" in remote.request("POST", f"/items/{near.id}/updateDefinition", body).text
    assert near.links() == ["in", "linked"]


def test_a_taken_place_follows_the_conflict_policy(near, far):
    other = far.at("Files/private")
    assert near.link("Files/links/IN", other).status_code == 409
    assert near.link("Files/links/in", other, "?shortcutConflictPolicy=GenerateUniqueName").json()["name"] == "in_1"
    assert near.link("Files/links/in", other, "?shortcutConflictPolicy=CreateOrOverwrite").status_code == 200
    assert list(near.top.paths("Files/links/in")) == ["Files/links/in/c.csv"]


def test_the_reader_needs_a_role_at_the_target(near, far, remote):
    remote.grant("contributor", "Contributor")
    assert near.sql().rows("select count(*) from linked") == [(2,)]
    assert Database(remote, item=near.id).rows("select count(*) from linked") == [(2,)]
    assert Database(remote, item=near.id).error("select * from linked", user="contributor")
    assert near.top.blob("GET", "Files/links/in/a.csv", user="contributor").status_code == 403
    listing = {"resource": "filesystem", "recursive": "true", "directory": f"{near.id}/Files"}
    assert "a.csv" not in Folder(remote.server, "", remote.id).dfs("GET", user="contributor", **listing).text
    assert near.sql().error("select * from linked", user="contributor")
    assert near.link("Files/mine", far.at("Files/private"), user="contributor").status_code == 403
    far.remote.grant("contributor", "Contributor")
    ok(near.top.blob("GET", "Files/links/in/a.csv", user="contributor"))
    assert near.sql().rows("select count(*) from linked", user="contributor") == [(2,)]


def test_a_data_access_role_shows_a_viewer_its_folders_only(near, far, remote, tenant):
    far.remote.grant("viewer", "Viewer")
    remote.grant("viewer", "Contributor")

    def status(lake, path):
        return lake.top.blob("GET", path, user="viewer").status_code

    assert status(far, "Files/in/a.csv") == 403
    scopes = {"Path": "/Files/in", "Action": "Read"}
    permission = [{"attributeName": name, "attributeValueIncludedIn": [value]} for name, value in scopes.items()]
    members = {"microsoftEntraMembers": [{"objectId": principal(tenant, "viewer")["id"]}]}
    role = {"name": "Inbox", "decisionRules": [{"effect": "Permit", "permission": permission}], "members": members}
    far.remote.call("PUT", f"/items/{far.id}/dataAccessRoles", {"value": [role]})
    assert [status(far, "Files/in/a.csv"), status(near, "Files/links/in/a.csv")] == [200, 200]
    assert [status(far, "Files/private/c.csv"), status(far, "Files/PRIVATE/c.csv")] == [403, 403]
    listing = {"resource": "filesystem", "recursive": "true", "directory": f"{far.id}/Files"}
    seen = ok(Folder(tenant, "", far.remote.id).dfs("GET", user="viewer", **listing)).text
    assert "a.csv" in seen and "private" not in seen
    assert far.top.put("Files/in/new.csv", user="viewer").status_code == 403
    assert near.top.put("Files/links/in/new.csv", user="viewer").status_code == 403


@pytest.fixture
def source(workspace, lakehouse):
    """`LH` has shortcuts to it in Git, and one that leads nowhere."""
    source = workspace.lakehouse("Source")
    source.seed("in/a.csv", "n\n1\n")
    write_deltalake(source.path("Tables/t"), ROWS)
    targets = {"Files/links/in": "Files/in", "Tables/linked": "Tables/t"}
    targets = {place: onelake(source.logical_id, path) for place, path in targets.items()}
    define(lakehouse, {**targets, "Tables/lost": onelake("11111111-2222-3333-4444-555555555555", "Tables/t")})
    return source


def test_pipelines_use_the_shortcuts_of_a_git_folder(workspace, lakehouse, source):
    csv = lakehouse.files("DelimitedText", "links/in", "a.csv", firstRowAsHeader=True)
    everything = lakehouse.files("Binary", "links")
    run = workspace.run_activities(
        lookup("table", lakehouse.table("linked")),
        lookup("lost", lakehouse.table("lost")),
        copy("file", csv, lakehouse.table("own")),
        activity("delete", "Delete", {"file": "Succeeded"}, datasetSettings=everything, recursive=True),
    )
    assert run["table"]["output"]["firstRow"] == {"n": 1}
    assert "the shortcut" in failure(run, "lost") and "aliases" in run.stderr
    assert lakehouse.query("select n from own") == [{"n": "1"}]
    assert run["delete"]["output"]["filesDeleted"] == 0 and source.path("Files/in/a.csv").exists()


@pytest.mark.parametrize("namespace", ["true", "false"])
def test_a_notebook_uses_shortcuts_through_spark_and_local_paths(workspace, lakehouse, source, namespace):
    workspace.configure(f"[sidecars.kernel]\nmount_namespace = {namespace}\n")
    cell = """
        import contextlib, os, shutil, pyarrow.csv
        print(spark.table("linked").count(), spark.read.csv("Files/links/in", header=True).count())
        spark.table("linked").write.mode("append").saveAsTable("linked")
        print(os.listdir("/lakehouse/default/Files/links/in"))
        print(pyarrow.csv.read_csv("/lakehouse/default/Files/links/in/a.csv").num_rows)
        with open("/lakehouse/default/Files/links/in/b.txt", "w") as file:
            file.write("b")
        with contextlib.suppress(OSError):
            os.rename("/lakehouse/default/Files/links/in", "/lakehouse/default/Files/taken")
        shutil.rmtree("/lakehouse/default/Files/links")
    """
    later = """
        os.makedirs("/lakehouse/default/Files/links/in")
        open("/lakehouse/default/Files/links/in/b.txt", "w").close()
        spark.sql("DROP TABLE linked")
    """
    assert prints(workspace, cell, later, lakehouse=lakehouse)[:3] == ["2 1", "['a.csv']", "1"]
    assert DeltaTable(source.path("Tables/t")).count() == 4
    assert source.path("Files/in/b.txt").read_text() == "b"


@pytest.mark.parametrize("namespace", ["true", "false"])
@pytest.mark.parametrize("folder", ["links", "links/in"])
def test_a_shell_that_removes_a_shortcut_leaves_its_target(workspace, lakehouse, source, namespace, folder):
    workspace.configure(f"[sidecars.kernel]\nmount_namespace = {namespace}\n")
    cells = f"!rm -r /lakehouse/default/Files/{folder} || true", "print('ran')"
    assert prints(workspace, *cells, lakehouse=lakehouse)[-1] == "ran"
    assert source.path("Files/in/a.csv").exists()


def test_spark_asks_where_a_shortcut_leads_once_for_all_its_files(workspace, lakehouse, source):
    for n in range(5):
        source.seed(f"in/{n}.csv", b"n\n1\n")
    cell = """
        from unittest.mock import patch
        from muslin_kernel import shortcuts
        with patch.object(shortcuts, "target", wraps=shortcuts.target) as asked:
            print(spark.read.csv("Files/links/in", header=True).count(), asked.call_count)
    """
    assert prints(workspace, cell, lakehouse=lakehouse) == ["6 1"]


def test_a_loop_in_a_git_folder_is_refused_when_it_is_used(workspace, lakehouse):
    other = workspace.lakehouse("Other")
    define(lakehouse, {"Tables/t": onelake(other.logical_id, "Tables/t")})
    define(other, {"Tables/t": onelake(lakehouse.logical_id, "Tables/t")})
    assert "leads back to itself" in failure(workspace.run_activities(lookup("read", lakehouse.table("t"))), "read")
