"""The sample's story, promotion, and what a project publishes."""

import json
import subprocess

import polars as pl
import pytest
from deltalake import write_deltalake
from fabric import activity
from medallions import Project, csv
from serving import STAFFED, Server, until

FACTS = "order_id, customer_key, net_amount"
SALES = [(101, 1, 120.5), (102, 2, 900.0), (103, 3, 40.25), (104, 1, -20.0), (106, -1, 300.0)]


@pytest.fixture
def project(workspace):
    return Project(workspace, sample=True)


def test_the_sample_loads_and_is_promoted_changed_promoted_and_rolled_back(project):
    reports = project.run()
    assert project.rows("gold.fact_sales", FACTS) == SALES
    assert project.rows("gold.dim_customer", "customer_key, name, is_current")[1:3] == [
        (1, "Harbour Cafe", True),
        (2, "Hilltop Hotel", True),
    ]
    failures = [(it["check_name"], it["on_fail"], it["rows_failed"]) for r in reports.values() for it in r["checks"]]
    assert [it for it in failures if it[2]] == [
        ("returns_are_negative", "quarantine", 1),
        ("customer_exists", "warn", 1),
    ]
    assert project.rows("meta.quarantine.silver_orders", "order_id") == [(105,)]

    assert "nothing has been promoted to test" in project.refused("run", "--env", "test")
    first = project.json("promote")["release"]
    assert project.query("keys", "select count(*) from sk.customer", "test") == [(0,)]
    project.run("--env", "test")
    assert project.rows("gold.fact_sales", FACTS, "test") == SALES

    project.edit("silver.orders", "amount - coalesce(discount, 0)", "amount")
    project.edit("silver.orders", 'status = "string"', '# Why\nstatus   = "string"\ndiscount = "float64"')
    project.edit("gold.fact_sales", '"warn"', '"quarantine"')
    assert "did not succeed on version" in project.refused("promote")
    assert project.run("--env", "test")["silver.orders"]["metadata_version"] == first["metadata_version"]
    project.run("--rebuild")
    assert (
        project.json("diff")
        == project.json("promote")["changes"]
        == [
            "silver.orders: column discount added (float64)",
            "silver.orders: derive net_amount changed expr from amount - coalesce(discount, 0) to amount",
            "gold.fact_sales: check customer_exists changed on_fail from warn to quarantine",
        ]
    )
    assert "its logic has changed" in project.refused("run", "--env", "test")
    project.run("--env", "test", "--rebuild")
    assert (102, 2, 980.0) in project.rows("gold.fact_sales", FACTS, "test")

    back = project.json("rollback")
    assert back["release"]["metadata_version"] == first["metadata_version"]
    assert json.loads(back["release"]["record"])["rollback"]["to"] == first["release_id"]
    assert "silver.orders: column discount removed" in back["changes"]
    assert (102, 2, 980.0) in project.rows("gold.fact_sales", FACTS, "test")
    project.run("--env", "test", "--rebuild")
    assert project.rows("gold.fact_sales", FACTS, "test") == SALES
    assert (102, 2, 980.0) in project.rows("gold.fact_sales", FACTS)
    assert [it["kind"] for it in project.json("history")["test"]["releases"]] == ["promote", "promote", "rollback"]
    assert "no earlier release" in project.refused("rollback")

    assert project.json("promote", "prod")["release"]["metadata_version"] == first["metadata_version"]


def test_kept_files_that_were_altered_are_refused(project):
    project.run()
    project.ok("promote")
    (kept,) = [
        it for it in project.workspace.data.glob("onelake/*/*/Tables/meta/release_files") if list(it.glob("*.parquet"))
    ]
    altered = pl.read_delta(str(kept)).with_columns(pl.col("content").str.replace("amount < 0", "true"))
    write_deltalake(kept, altered, mode="overwrite")
    assert "silver.orders.toml` does not match its hash" in project.refused("run", "--env", "test")


def test_an_environment_can_ask_for_a_pushed_commit(project, tmp_path):
    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return subprocess.run(
            ["git", "-C", project.root, *identity, *words], check=True, capture_output=True, text=True
        ).stdout

    project.edit("environments.toml", "[test]", "[test]\nrequire_commit = true")
    project.run()
    assert "in no Git commit" in project.refused("promote")
    git("init", "--bare", tmp_path / "remote")
    git("init", "-b", "main")
    git("add", "layers.toml")
    git("commit", "-m", "Start")
    assert "uncommitted changes" in project.refused("promote")
    git("remote", "add", "origin", tmp_path / "remote")
    git("push", "-u", "origin", "main")
    git("add", ".")
    git("commit", "-m", "More")
    assert "is not pushed" in project.refused("promote")
    git("push")
    assert project.json("promote")["release"]["git_commit"] == git("rev-parse", "HEAD").strip()


def test_promoting_takes_a_role_in_the_target_and_may_take_a_second_person(project):
    stages = (
        '[[workspaces]]\nname = "workspace-{}"\nfolders = []\nroles = {{ member = "Member", contributor = "{}" }}\n'
    )
    project.workspace.configure(STAFFED + stages.format("test", "Contributor") + stages.format("prod", "Viewer"))
    project.edit("environments.toml", "separate_promoter = false", "separate_promoter = true")
    project.run()
    project.ok("promote", "--as", "member")
    project.run("--env", "test")
    assert "have somebody else promote it" in project.refused("promote", "prod", "--as", "member")
    assert "Viewer" in project.refused("promote", "prod", "--as", "contributor")
    project.ok("promote", "prod")


def test_layers_and_keys_may_have_workspaces_of_their_own_and_each_environment_its_own_files(workspace):
    project = Project(workspace)
    project.edit("layers.toml", '"bronze"', '"bronze"\nworkspace = "ingest"')
    project.write("environments.toml", '[test]\nkeys_workspace = "Keys"\nworkspaces = { ingest = "workspace-in" }\n')
    project.entity("bronze.items", '[source]\nfiles = "{env}.csv"')
    for env in ("dev", "test"):
        project.write(f"{env}.csv", csv("name", (env,)))
    project.run()
    project.ok("promote")
    project.run("--env", "test")
    assert (project.rows("bronze.items", "name"), project.rows("bronze.items", "name", "in")) == (
        [("dev",)],
        [("test",)],
    )
    listed = {
        it["name"]: [i["name"] for i in it["items"]] for it in json.loads(workspace.muslin("ls", "--json").stdout)
    }
    assert set(listed["Keys"]) == {"LH_Keys"}
    project.write("environments.toml", '[dev]\nworkspace = "workspace-in"\n')
    assert "serves test of the project" in project.refused("run")


def test_source_systems_reach_a_pipeline_as_the_variables_of_its_environment(project):
    project.run()
    project.ok("sync")
    project.ok("promote")
    assert project.rows("keys.config.source_connection", "code, environment, server_host")[0] == (
        "CRM",
        "dev",
        "crm-dev.example.com",
    )
    library = {"host": {"type": "String", "variableName": "CRM_server_host", "libraryName": "VL_Sources"}}
    value = {"value": "@pipeline().libraryVariables.host", "type": "Expression"}
    read = activity("read", "SetVariable", variableName="v", value=value)
    run = project.workspace.succeed(read, libraryVariables=library, variables={"v": {"type": "String"}})
    assert run.variables["v"] == "crm-dev.example.com"
    project.ok("validate")
    exported = project.root.with_name("exported")
    assert project.workspace.muslin("export", "workspace-test", exported).returncode == 0
    assert "crm-test.example.com" in (exported / "VL_Sources.VariableLibrary/variables.json").read_text()


def test_the_generated_model_answers_dax_and_keeps_its_tags(project):
    def definition():
        folder = project.root.with_name("exported")
        assert project.workspace.muslin("export", "workspace", folder, "--force").returncode == 0
        return {it.name: it.read_text() for it in (folder / "SM_Gold.SemanticModel").rglob("*") if it.is_file()}

    project.run()
    project.ok("model")
    by_city = 'EVALUATE SUMMARIZECOLUMNS(dim_customer[city], "n", [fact_sales rows], "v", SUM(fact_sales[net_amount]))'
    assert sorted(project.query("SM_Gold", by_city)) == [
        ("Leeds", 3, 140.75),
        ("Unknown", 1, 300.0),
        ("York", 1, 900.0),
    ]
    before = definition()
    project.ok("model")
    assert definition() == before
    project.workspace.item("Mine", "SemanticModel", {})
    assert "was not generated" in project.refused("model", "--name", "Mine")


def test_a_column_is_followed_back_to_the_files_and_on_to_the_fact(project):
    traced = {it["column"]: (it["label"], it["from"]) for it in project.json("lineage", "silver.orders.net_amount")}
    assert traced == {
        "bronze.orders.amount": ("inferred", ["landing/orders/*.csv:amount"]),
        "bronze.orders.discount": ("inferred", ["landing/orders/*.csv:discount"]),
        "silver.orders.net_amount": ("declared", ["bronze.orders.amount", "bronze.orders.discount"]),
        "gold.fact_sales.net_amount": ("inferred", ["silver.orders.net_amount"]),
    }
    said = project.ok("lineage")
    assert "silver.orders.customer_id <- bronze.orders.cust_id (rename, declared)" in said
    assert "gold.fact_sales.customer_key <- gold.dim_customer.customer_key, silver.orders.customer_id, " in said


def test_observed_lineage_has_each_table_s_own_sources_and_no_bookkeeping(project):
    project.run()
    edges = json.loads(project.workspace.muslin("lineage", "--json").stdout)
    pairs = {(it["source"]["path"], it["target"]["path"]) for it in edges}
    assert {source for source, target in pairs if target == "Tables/fact_sales"} == {
        "Tables/orders",
        "Tables/dim_customer",
    }
    assert not [it for it in pairs if "meta" in str(it) or "pending" in str(it)]


def test_existing_tables_are_adopted(workspace):
    project, old = Project(workspace), workspace.lakehouse("Old")
    frame = pl.DataFrame({"Id": [1], "unit price": [2.5], "tags": [["a"]]})
    write_deltalake(old.path("Tables/Stock"), frame)
    assert "adopted 1 table" in project.ok("adopt", "Old")
    assert "adopted 0 tables" in project.ok("adopt", "Old")
    project.run()
    assert project.query("bronze", 'select "Id", "unit price", tags from stock') == [(1, 2.5, ["a"])]


def test_a_pipeline_and_a_schedule_start_a_project_in_their_folder(workspace):
    inner = workspace.root / "shop"
    assert workspace.muslin("medallion", "init", inner).returncode == 0
    start = activity("load", "RunMedallionProject", project="shop", parameters={"entity": "bronze.orders"})
    workspace.succeed(start)
    assert workspace.muslin("query", "LH_Bronze", "select count(*) from orders").stdout.count("| 7") == 1
    with Server(workspace, workspace.root) as server:
        own, item = server.ids("shop.MedallionProject")
        window = {
            "startDateTime": "2020-01-01T00:00:00",
            "endDateTime": "2099-01-01T00:00:00",
            "localTimeZoneId": "UTC",
        }
        schedule = {"enabled": True, "configuration": {"type": "Cron", "interval": 60, **window}}
        server.call("POST", f"/v1/workspaces/{own}/items/{item}/jobs/Run/schedules", schedule)
        assert workspace.muslin("clock", "--advance", "1h").returncode == 0
        overview = f"/_muslin/workspaces/{own}/medallionProjects/{item}"
        until(lambda: server.call("GET", overview)["entities"][-1]["last_run"])
    assert "no new files" in workspace.muslin("medallion", "run", inner).stdout
