"""Deployment pipelines."""

import json
import uuid

import pytest
from fabric import activity
from managing import NOBODY, Remote, principal, refusal
from promoting import assert_is_an_empty_copy, calling, furnish, query, redefine, settings, waiting
from serving import Server


class Stages:
    """A pipeline with a stage for each workspace id. None leaves one empty."""

    def __init__(self, server, *workspaces):
        stages = [{"displayName": f"s{order}"} for order in range(len(workspaces))]
        made = server.call("POST", "/v1/deploymentPipelines", {"displayName": uuid.uuid4().hex, "stages": stages})
        self.server, self.path = server, f"/v1/deploymentPipelines/{made['id']}"
        self.ids = [it["id"] for it in made["stages"]]
        for stage, workspace in zip(self.ids, workspaces, strict=True):
            if workspace:
                server.call("POST", f"{self.path}/stages/{stage}/assignWorkspace", {"workspaceId": workspace})

    def order(self, source=0, target=1, only=(), **fields):
        items = [{"sourceItemId": it, "itemType": "DataPipeline"} for it in only]
        stages = {"sourceStageId": self.ids[source], "targetStageId": self.ids[target]}
        return "POST", f"{self.path}/deploy", {**stages, "items": items, **fields}

    def deploy(self, *arguments, **fields):
        """How each item differed."""
        steps = self.server.call(*self.order(*arguments, **fields))["executionPlan"]["steps"]
        return {it["sourceAndTarget"]["sourceItemDisplayName"]: it["preDeploymentDiffState"] for it in steps}

    def get(self, path):
        return self.server.call("GET", self.path + path)["value"]


@pytest.fixture
def target(tenant):
    return Remote(tenant)


def test_references_are_rebound_and_pairs_outlast_names(tenant, remote, target):
    child = remote.item("Child", "DataPipeline", waiting(0))
    remote.item("Parent", "DataPipeline", calling(remote, child))
    twin, own = target.item("Child", "DataPipeline", waiting(5)), target.pipeline("Own")
    stages = Stages(tenant, remote.id, target.id)
    assert stages.deploy() == {"Child": "Different", "Parent": "New"}
    assert settings(target, "Parent") == {"pipelineId": twin, "workspaceId": target.id}
    target.run(target.ids()["Parent.DataPipeline"])
    assert stages.deploy() == {"Child": "NoDifference", "Parent": "NoDifference"}
    remote.call("PATCH", f"/items/{child}", {"displayName": "Renamed"})
    stages.deploy()
    assert (target.ids()["Renamed.DataPipeline"], target.ids()["Own.DataPipeline"]) == (twin, own)
    listed = {it["itemId"]: it for it in stages.get(f"/stages/{stages.ids[1]}/items")}
    assert listed[twin]["sourceItemId"] == child and listed[twin]["lastDeploymentTime"]
    redefine(target, twin, waiting(2))
    assert stages.deploy(1, 0, only=[twin]) == {"Renamed": "Different"}
    assert settings(remote, "Renamed")["waitTimeInSeconds"] == 2


def test_items_survive_a_deployment_and_data_never_moves(tenant, remote, target):
    furnish(remote)
    stages = Stages(tenant, remote.id, target.id)
    stages.deploy()
    assert_is_an_empty_copy(remote, target)
    assert set(stages.deploy().values()) == {"NoDifference"}
    query(remote, "WH.Warehouse", "ALTER TABLE sales ADD note varchar(9)")
    query(remote, "House.KQLDatabase", ".create table More (s: string)")
    stages.deploy()
    assert query(target, "WH.Warehouse", "SELECT * FROM sales") == [[7, None]]
    assert query(target, "House.KQLDatabase", "More | count") == [[0]]


def test_a_failed_deployment_changes_nothing_and_is_recorded(tenant, remote, target):
    child = remote.item("Child", "DataPipeline", waiting(0))
    parent = remote.item("Parent", "DataPipeline", calling(remote, child))
    stages = Stages(tenant, remote.id, target.id)
    assert refusal(tenant.request(*stages.order(only=[parent]))) == (400, "MissingDependency")
    namesake = target.pipeline("Parent")
    assert refusal(tenant.request(*stages.order())) == (409, "ItemDisplayNameAlreadyInUse")
    assert target.ids() == {"Parent.DataPipeline": namesake}
    assert all("targetItemId" not in it for it in stages.get(f"/stages/{stages.ids[0]}/items"))
    assert [it["status"] for it in stages.get("/operations")] == ["Failed", "Failed"]


def test_a_schema_that_the_target_cannot_take_fails_the_deployment_and_changes_nothing(tenant, remote, target):
    remote.item("House", "Eventhouse")
    stages = Stages(tenant, remote.id, target.id)
    stages.deploy()
    query(remote, "House.KQLDatabase", ".create table A (n: long)\n\n.create table T (n: long)")
    query(target, "House.KQLDatabase", ".set T <| print n = 'one'")
    remote.pipeline("P")
    before = target.ids()
    refused = tenant.request(*stages.order())
    assert refused.status_code == 400 and "DatabaseSchema.kql" in refused.json()["message"]
    assert target.ids() == before and query(target, "House.KQLDatabase", "union withsource = s *") == [["T", "one"]]
    target.call("DELETE", f"/items/{before['House.Eventhouse']}")
    assert target.ids() == {}


def test_an_empty_stage_gets_a_workspace_unless_the_deployment_fails(tenant, remote):
    remote.pipeline("P")
    stages, details = Stages(tenant, remote.id, None, None), {"name": f"{remote.name} test"}
    assert refusal(tenant.request(*stages.order()))[0] == 400
    assert refusal(tenant.request(*stages.order(0, 2, createdWorkspaceDetails=details)))[0] == 400
    assert refusal(tenant.request(*stages.order(only=[NOBODY], createdWorkspaceDetails=details)))[1] == "ItemNotFound"
    assert stages.deploy(createdWorkspaceDetails=details) == {"P": "New"}
    made = stages.get("/stages")[1]
    assert made["workspaceName"] == details["name"]
    tenant.call("DELETE", f"/v1/workspaces/{made['workspaceId']}")
    assert "workspaceId" not in stages.get("/stages")[1]


def test_it_takes_a_role_in_the_pipeline_and_in_both_workspaces(tenant, remote, target):
    remote.pipeline("P")
    stages, user = Stages(tenant, remote.id, target.id, None), {"user": "member"}
    assert tenant.call("GET", "/v1/deploymentPipelines", **user)["value"] == []
    assert refusal(tenant.request("GET", stages.path, **user))[0] == 403
    tenant.call("POST", f"{stages.path}/roleAssignments", {"principal": principal(tenant, "member"), "role": "Admin"})
    assert refusal(tenant.request("GET", f"{stages.path}/stages/{stages.ids[0]}/items", **user))[0] == 403
    remote.grant("member", "Contributor")
    assert refusal(tenant.request(*stages.order(), **user))[0] == 403 and target.ids() == {}
    target.grant("member", "Contributor")
    assert tenant.call(*stages.order(), **user)["performedBy"]["id"] == principal(tenant, "member")["id"]
    assigning = "POST", f"{stages.path}/stages/{stages.ids[2]}/assignWorkspace", {"workspaceId": remote.id}
    assert refusal(tenant.request(*assigning, **user))[0] == 403
    assert refusal(tenant.request(*assigning)) == (400, "WorkspaceAlreadyAssigned")


def test_aliases_are_rebound(workspace):
    child, home = str(uuid.uuid4()), str(uuid.uuid4())
    workspace.pipeline("Child", [])
    workspace.pipeline("Parent", [activity("call", "InvokePipeline", pipelineId=child, workspaceId=home)])
    workspace.configure(f'[[workspaces]]\naliases = ["{home}"]\n[items."Child.DataPipeline"]\naliases = ["{child}"]\n')
    with Server(workspace, workspace.root) as server:
        source, target = server.ids()[0], Remote(server)
        Stages(server, source, target.id).deploy()
        assert settings(target, "Parent") == {
            "pipelineId": target.ids()["Child.DataPipeline"],
            "workspaceId": target.id,
        }
        assert workspace.muslin("export", source, out := workspace.data.with_name("out")).returncode == 0
    logical_id = json.loads((out / "Child.DataPipeline/.platform").read_text())["config"]["logicalId"]
    text = (out / "Parent.DataPipeline/pipeline-content.json").read_text()
    assert logical_id in text and home not in text
