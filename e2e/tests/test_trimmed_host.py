import json

from control import ok
from oci import ROOT
from serving import DFS, Server

EXAMPLE = ROOT / "examples/trimmed"
TRIMMED = ("--plugins", EXAMPLE / "plugins.toml")


def test_the_trimmed_example_copies_with_three_plugins(workspace):
    listed = json.loads(workspace.muslin("plugin", "list", "--json", *TRIMMED).stdout)
    assert [plugin["name"] for plugin in listed] == ["data-activities", "lakehouse", "pipeline"]
    done = workspace.muslin("run", EXAMPLE, "Load", *TRIMMED)
    assert done.returncode == 0, done.stderr
    rows = workspace.muslin("query", "Shop", "select name from products order by id", "--json", *TRIMMED).stdout
    assert json.loads(rows) == [{"name": "Rye loaf"}, {"name": "Bagel"}]


def test_a_missing_type_names_the_plugin_that_would_supply_it(workspace, tmp_path):
    plugins = tmp_path / "plugins.toml"
    plugins.write_text((EXAMPLE / "plugins.toml").read_text())
    workspace.pipeline("p", [ok("a")])
    error = workspace.run("p", "--plugins", plugins)["a"]["error"]
    assert "`control-activities`" in error["message"] and "muslin plugin add control-activities" in error["hint"]
    assert workspace.muslin("plugin", "add", "control-activities", "--yes", "--plugins", plugins).returncode == 0
    assert workspace.run("p", "--plugins", plugins).status == "Succeeded"


def test_with_no_plugins_the_host_still_serves_and_keeps_what_was_stored(server, workspace, tmp_path):
    here = f"/v1/workspaces/{server.ids()[0]}"
    made = server.call("POST", f"{here}/lakehouses", {"displayName": "Made"})
    before = server.call("GET", f"{here}/items")
    server.stop()
    (tmp_path / "empty.toml").write_text("")
    with Server(workspace, workspace.root, "--plugins", tmp_path / "empty.toml") as bare:
        assert bare.call("POST", "/v1/workspaces", {"displayName": "New"}, user="viewer")["displayName"] == "New"
        assert bare.call("GET", f"{here}/items") == before
        file = f"{DFS}/workspace/Made.Lakehouse/Files/a.txt"
        assert bare.request("PUT", file, data=b"kept", headers={"x-ms-blob-type": "BlockBlob"}).status_code == 201
        for path, body in [("items", {"type": "Lakehouse"}), ("lakehouses", {})]:
            refused = bare.request("POST", f"{here}/{path}", {"displayName": "More", **body})
            assert not refused.ok and "the built-in plugin `lakehouse` would" in refused.json()["message"]
    server.start()
    assert server.call("GET", f"{here}/lakehouses/{made['id']}")["properties"]["sqlEndpointProperties"]
    assert server.request("GET", file).content == b"kept"


def test_a_lakehouse_is_served_without_the_plugin_of_its_endpoint(workspace, lakehouse):
    with Server(workspace, workspace.root, *TRIMMED) as server:
        here = f"/v1/workspaces/{server.ids()[0]}"
        made = server.call("POST", f"{here}/lakehouses", {"displayName": "Made"})
        endpoint = server.call("GET", f"{here}/lakehouses/{made['id']}")["properties"]["sqlEndpointProperties"]
        assert endpoint["id"] in [item["id"] for item in server.call("GET", f"{here}/items")["value"]]
        assert "the built-in plugin `sql-items` would" in workspace.muslin("query", "Made.SQLEndpoint", "x").stderr
        server.call("DELETE", f"{here}/lakehouses/{made['id']}")
