"""Job instances, and the operations that follow a job."""

import pytest
from fabric import activity, expression
from managing import LONG_WAIT, NOBODY, Remote, pipeline_parts, refusal
from serving import API, definition, until

FAIL = activity("stop", "Fail", message=expression("@concat(pipeline().parameters.text)"), errorCode="Told")
PARAMETERS = {"text": {"type": "string", "defaultValue": "default"}}


@pytest.mark.parametrize(
    "path",
    [
        "items/{}/jobs/instances?jobType=pipeline",
        "items/{}/jobs/DefaultJob/instances",
        "dataPipelines/{}/jobs/execute/instances",
    ],
)
def test_each_spelling_of_the_route_runs_the_job(remote, path):
    item = remote.pipeline("p")
    accepted = remote.request("POST", "/" + path.format(item))
    assert (accepted.status_code, accepted.headers["Retry-After"]) == (202, "1")
    instance = remote.ended(accepted.headers["Location"].removeprefix(API + remote.path))
    assert (
        instance.items()
        >= {"status": "Completed", "jobType": "Pipeline", "itemId": item, "failureReason": None}.items()
    )
    assert remote.call("GET", f"/dataPipelines/{item}/jobs/execute/instances") == {"value": [instance]}
    assert remote.call("GET", f"/dataPipelines/{item}/jobs/execute/instances/{instance['id']}") == instance


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({}, "default"),
        ({"executionData": {"parameters": {"text": "nested"}}}, "nested"),
        ({"parameters": [{"name": "text", "value": "listed", "type": "Text"}]}, "listed"),
        ({"ExecutionData": {"Parameters": {"text": "nested"}}}, "nested"),
        ({"Parameters": [{"Name": "text", "Value": "listed", "Type": "text"}]}, "listed"),
    ],
)
def test_parameters_reach_the_job_and_its_failure_is_shown(remote, body, expected):
    instance = remote.ended(remote.start(remote.pipeline("p", FAIL, parameters=PARAMETERS), body))
    assert instance["status"] == "Failed"
    assert expected in instance["failureReason"]["message"]


def test_a_job_that_cannot_run_is_refused_and_leaves_no_instance(remote):
    pipeline, lakehouse = remote.pipeline("p"), remote.item("n", "Lakehouse")
    for item, query in [(pipeline, "?jobType=RunNotebook"), (pipeline, ""), (lakehouse, "?jobType=RunNotebook")]:
        assert remote.refusal("POST", f"/items/{item}/jobs/instances{query}") == (400, "InvalidJobType")
    listed = {"name": "a", "value": "x", "type": "Text"}
    for body, status in [
        ({"executionData": 1}, 400),
        ({"executionData": {"parameters": []}}, 400),
        ({"parameters": [listed, {**listed, "name": "A"}]}, 400),
        ({"parameters": [{**listed, "type": "Integer"}]}, 400),
        ({"parameters": [{**listed, "type": "VariableReference"}]}, 501),
    ]:
        assert remote.refusal("POST", f"/items/{pipeline}/jobs/Pipeline/instances", body)[0] == status
    for item in (pipeline, lakehouse):
        assert remote.call("GET", f"/items/{item}/jobs/instances") == {"value": []}


def test_cancelling_stops_one_job_once(remote):
    item = remote.pipeline("p", LONG_WAIT)
    first, second = remote.start(item), remote.start(item)
    assert remote.request("POST", f"{first}/cancel").headers["Location"].endswith(first)
    assert remote.ended(first)["status"] == "Cancelled"
    assert remote.refusal("POST", f"{first}/cancel") == (400, "JobAlreadyCompleted")
    assert [job["status"] for job in remote.call("GET", f"/items/{item}/jobs/instances")["value"]] == [
        "InProgress",
        "Cancelled",
    ]
    assert remote.request("GET", second).headers["Retry-After"] == "1"


def test_a_job_is_found_only_under_its_own_item(remote):
    item, other = remote.pipeline("p", LONG_WAIT), remote.pipeline("q")
    job = remote.start(item)
    missing = (404, "JobInstanceNotFound")
    assert remote.refusal("POST", f"{job}/cancel".replace(item, other)) == missing
    assert remote.refusal("GET", f"/items/{item}/jobs/instances/{NOBODY}") == missing
    activity_runs = f"/datapipelines/pipelineruns/{job.rpartition('/')[2]}/queryactivityruns"
    assert Remote(remote.server).refusal("POST", activity_runs, {}) == missing
    remote.call("POST", activity_runs, {})


def test_deleting_an_item_stops_its_jobs(remote):
    child = remote.pipeline("child", LONG_WAIT)
    job = remote.start(
        remote.pipeline("parent", activity("call", "InvokePipeline", pipelineId=child, waitOnCompletion=True))
    )
    until(lambda: remote.call("GET", f"/items/{child}/jobs/instances")["value"])
    remote.call("DELETE", f"/items/{child}")
    assert remote.ended(job)["status"] != "Completed"


def test_a_run_uses_the_latest_definition(remote):
    item = remote.pipeline("p", FAIL, parameters=PARAMETERS)
    assert remote.ended(remote.start(item))["status"] == "Failed"
    remote.call("POST", f"/items/{item}/updateDefinition", {"definition": definition(pipeline_parts())})
    remote.run(item)


def test_an_operation_follows_its_job_to_success_or_failure(tenant, remote):
    item = remote.item("LH", "Lakehouse")
    for name, content in {"good.csv": "a\n1\n", "bad.parquet": "not Parquet"}.items():
        remote.upload(item, f"Files/{name}", content)
    load = f"/lakehouses/{item}/tables/MixedCase/load"
    assert remote.call("POST", load, {"relativePath": "Files/good.csv", "pathType": "File"}) is None
    assert [table["name"].lower() for table in remote.call("GET", f"/lakehouses/{item}/tables")["data"]] == [
        "mixedcase"
    ]

    body = {"relativePath": "Files/bad.parquet", "pathType": "File", "formatOptions": {"format": "Parquet"}}
    operation = remote.request("POST", load, body).headers["Location"]
    state = until(lambda: (state := tenant.call("GET", operation))["status"] != "Running" and state)
    assert state["status"] == "Failed" and state["error"]["errorCode"] and state["error"]["message"]
    assert refusal(tenant.request("GET", f"{operation}/result")) == (400, "OperationNotSucceeded")
    assert refusal(tenant.request("GET", operation, user="outsider")) == (403, "InsufficientPrivileges")
    assert refusal(tenant.request("GET", f"/v1/operations/{NOBODY}")) == (404, "OperationNotFound")
