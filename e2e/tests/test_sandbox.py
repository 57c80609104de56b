"""Each limit and each capability, against a plugin that oversteps it."""

import json

import pytest
from control import ok
from copying import copy
from fabric import activity
from oci import DEFAULT_PLUGINS, UNRULY
from serving import Server
from web import Reply, serving

pytestmark = pytest.mark.slow

CAPABILITIES = [
    *["callbacks", "catalog", "clock", "connectors", "databases", "engine"],
    *["folder", "http", "jobs", "lake", "managed", "secrets", "sidecar", "stores"],
]
TIGHT = "limits = { memory_mb = 32, cpu_seconds = 1, handles = 100, output_mb = 2, staging_mb = 8 }"


def trick(name, target="", connection=None, label=None):
    beside = connection and {"externalReferences": {"connection": connection}}
    return activity(label or name, "Misbehave", None, beside, trick=name, target=target)


def installed(workspace, grants=(), entry=""):
    plugins = workspace.root.parent / "plugins.toml"
    own = f'[plugins.unruly]\npath = "{UNRULY}"\nreplaces = ["Wait"]\ngrants = {json.dumps(grants)}\n{entry}'
    plugins.write_text(f"{DEFAULT_PLUGINS}\n{own}")
    return plugins


def run(workspace, *activities, grants=(), entry="", env=None):
    """The activities run side by side, with one of a built-in plugin that must be none the worse."""
    plugins = installed(workspace, grants, entry)
    bystander = activity("bystander", "Fail", message="as planned", errorCode="E1")
    workspace.pipeline("p", [*activities, bystander])
    done = workspace.run("p", "--plugins", plugins, env=env)
    assert done["bystander"]["error"]["message"] == "as planned"
    return done


def message(done, name):
    assert done[name]["status"] == "Failed", done[name]
    return done[name]["error"]["message"]


def test_each_limit_stops_its_own_call_and_is_named(workspace):
    keys = {
        "spin": "cpu_seconds = 1",
        "spin between sleeps": "cpu_seconds = 1",
        "allocate": "memory_mb = 32",
        "hold handles": "handles = 100",
        "hold timers": "handles = 100",
        "return much": "output_mb = 2",
        "stage": "staging_mb = 8",
    }
    done = run(workspace, *map(trick, keys), trick("nothing"), grants=["clock", "engine", "jobs"], entry=TIGHT)
    for name, key in keys.items():
        assert "plugin `unruly`" in message(done, name) and key in message(done, name), name
        assert "[plugins.unruly]" in done[name]["error"]["hint"]
    assert done["nothing"]["status"] == "Succeeded"


def test_the_default_limits_hold_with_none_written(workspace):
    done = run(workspace, trick("allocate"), trick("hold handles"), trick("return much"))
    assert "memory_mb = 512" in message(done, "allocate") and "handles = 100000" in message(done, "hold handles")
    assert done["return much"]["status"] == "Succeeded"


def test_panics_and_logs_reach_the_author_within_bounds(workspace):
    done = run(workspace, trick("panic"), trick("recurse"), trick("print much"))
    assert "plugin `unruly` stopped" in message(done, "recurse")
    assert all(text in message(done, "panic") for text in ["plugin `unruly`", "index out of bounds", "src/lib.rs:"])
    assert done["print much"]["status"] == "Succeeded"
    assert "[unruly] line 0 " in done.stderr and "the rest is dropped" in done.stderr and "line 2999" not in done.stderr


def test_nothing_is_allowed_that_is_not_granted(workspace, lakehouse):
    with serving() as api:
        tricks = [trick(name, api.url) for name in CAPABILITIES]
        done = run(
            workspace, *tricks, trick("call through wasi", api.url.removeprefix("http://")), trick("look around")
        )
    for name, capability in {**{name: name for name in CAPABILITIES}, "call through wasi": "http"}.items():
        assert f"plugin `unruly` is not granted the `{capability}` capability" in message(done, name)
    assert done["look around"]["output"]["result"] == {"variables": 0, "folders": 0, "tcp": False, "udp": False}
    assert api.calls == []


def test_other_items_jobs_need_the_grant_and_a_channel_needs_its_own_sidecar(workspace, lakehouse):
    names = ["jobs: runs-of", "jobs: stop", "jobs: start-job", "sidecar: channel"]
    tricks = [trick(name, label=name.partition(": ")[2]) for name in names]
    done = run(workspace, *tricks, grants=["catalog", "sidecar"])
    for name in ["runs-of", "stop", "start-job"]:
        assert "plugin `unruly` is not granted the `jobs` capability" in message(done, name)
    assert "declares no sidecar `kernel`" in message(done, "channel")


def test_a_plugin_calls_only_its_own_hosts_even_through_a_redirect(workspace):
    with serving() as listed, serving() as bound, serving() as other:
        for server in (listed, bound):
            server.on("/away", Reply(status=302, headers={"Location": other.url}))
            server.on("/here", Reply())
        workspace.configure(f'[connections.api]\nurl = "{bound.url}"')
        done = run(
            workspace,
            trick("http", f"{listed.url}/here", label="listed"),
            trick("http", "here", "api", label="given"),
            trick("http", f"{bound.url}/here", label="not given"),
            trick("http", other.url, label="direct"),
            trick("http", f"{listed.url}/away", label="redirected"),
            trick("http", "away", "api", label="redirected by the connection"),
            trick("call through wasi", other.url.removeprefix("http://")),
            grants=["http"],
            entry=f'allowed_hosts = ["{listed.url}"]',
        )
    assert [done[name]["output"]["result"] for name in ("listed", "given")] == [200, 200]
    for name in ["direct", "redirected", "redirected by the connection", "call through wasi"]:
        assert f"plugin `unruly` may not connect to `{other.url}`" in message(done, name)
    assert "may not connect" in message(done, "not given") and other.calls == []


def test_a_plugin_sees_only_the_secrets_of_the_connection_that_it_is_given(workspace):
    binding = '[connections.{0}]\nurl = "http://127.0.0.1:1"\nauth = {{ type = "bearer", token = {{ env = "{0}" }} }}\n'
    workspace.configure(binding.format("MINE") + binding.format("OTHER"))
    done = run(
        workspace,
        trick("secrets", connection="MINE", label="given"),
        trick("secrets", "OTHER", label="none"),
        trick("take another connection", "OTHER", "MINE"),
        trick("give itself a connection", "OTHER"),
        grants=["connectors", "jobs", "secrets"],
        env={"MINE": "my-secret", "OTHER": "other-secret"},
    )
    assert "my-secret" in done["given"]["output"]["result"] and "Anonymous" in done["none"]["output"]["result"]
    assert "which its settings do not name" in message(done, "take another connection")
    assert "may not give itself" in message(done, "give itself a connection")
    assert "other-secret" not in json.dumps(done.report) + done.stderr


def test_a_source_that_goes_wrong_leaves_the_sink_as_it_was(workspace, lakehouse):
    def load(name):
        source = {"type": "Unruly", "typeProperties": {"trick": name}, "externalReferences": {"connection": "api"}}
        return copy(name, source, lakehouse.table("t"))

    workspace.configure('[connections.api]\nurl = "http://127.0.0.1:1"')
    assert run(workspace, load("behave"))["behave"]["status"] == "Succeeded"
    before = sorted(lakehouse.path("Tables").rglob("*"))
    faults = ["malformed arrow", "malformed arrow, ignored", "malformed json", "trap", "spin"]
    done = run(workspace, *map(load, faults), entry=TIGHT)
    assert [name for name in faults if "unruly" not in message(done, name)] == []
    assert sorted(lakehouse.path("Tables").rglob("*")) == before
    assert lakehouse.query("select id from t order by id") == [{"id": 1}, {"id": 2}]


def test_managed_tables_are_changed_only_by_the_plugin_that_provides_them(workspace, lakehouse):
    workspace.item("WH", "Warehouse", {})
    refusals = {
        ("change a space", "WH"): "plugin `unruly` does not provide `WH.Warehouse`",
        ("open a parent", "LH"): "plugin `unruly` does not provide `LH.SQLEndpoint`",
        ("open a container", "WH"): "not granted the `stores` capability",
        ("send a malformed plan", "WH"): "a plan that is malformed",
        ("hold connections", "WH"): "handles = 100",
    }
    tricks = [trick(f"tables: {name}", target, label=name) for name, target in [*refusals, ("read a space", "WH")]]
    done = run(workspace, *tricks, grants=["catalog", "managed"], entry=TIGHT)
    for (name, _), refusal in refusals.items():
        assert refusal in message(done, name)
    assert done["read a space"]["status"] == "Succeeded"


def test_a_session_that_goes_wrong_ends_alone(workspace):
    workspace.item("U", "UnrulyItem", {})
    faults = {"trap": "stopped", "spin": "cpu_seconds = 1", "malformed event": "malformed"}
    with Server(workspace, workspace.root, "--plugins", installed(workspace, entry=TIGHT)):
        for name, cause in faults.items():
            done = workspace.muslin("query", "U", name)
            assert done.returncode == 1 and "plugin `unruly`" in done.stderr and cause in done.stderr
            assert workspace.muslin("query", "U", "behave").returncode == 0


def test_settings_are_checked_against_the_schema_and_a_built_in_can_be_replaced(workspace):
    done = run(workspace, activity("missing", "Misbehave"), activity("wrong", "Misbehave", trick=31337), ok("wait"))
    assert '"trick" is a required property' in message(done, "missing")
    assert "`trick`" in message(done, "wrong") and "31337" not in message(done, "wrong")
    assert done["wait"]["output"] == {"waitedBy": "unruly"}


@pytest.mark.parametrize(("between", "calls_seen"), [("nothing", 1), ("secrets", 0), ("panic", 0), ("print much", 0)])
def test_an_instance_is_used_again_only_if_it_is_like_new(workspace, between, calls_seen):
    first, second, third = trick("count calls", label="first"), trick(between), trick("count calls", label="third")
    for earlier, later in [(first, second), (second, third)]:
        later["dependsOn"] = [{"activity": earlier["name"], "dependencyConditions": ["Completed"]}]
    assert run(workspace, first, second, third, grants=["secrets"])["third"]["output"]["result"] == calls_seen
