"""Experiments, models and their endpoints. The slow tests run the real MLflow."""

import json
import os
from pathlib import Path

import pytest
from managing import Remote
from notebooks import PYTHON, cell_block, notebook, printed
from serving import API, until

TRAINING = Path(__file__).parents[1] / "clients/mlflow/training.py"
MLFLOW = "/mlflow/api/2.0/mlflow"
ARTIFACTS = "/mlflow/api/2.0/mlflow-artifacts/artifacts"


def refusal(remote, method, path, body=None, **options):
    response = remote.request(method, path, body, **options)
    return response.status_code, response.json()["error_code"]


def known(remote, **options):
    """The names of the experiments, and of the registered models."""
    experiments = remote.call("POST", f"{MLFLOW}/experiments/search", {"max_results": 9, "view_type": "ALL"}, **options)
    models = remote.call("GET", f"{MLFLOW}/registered-models/search", **options)
    return [
        sorted(it["name"] for it in found)
        for found in (experiments.get("experiments", []), models.get("registered_models", []))
    ]


@pytest.fixture(scope="module")
def trained(tenant):
    remote = Remote(tenant)
    variables = {
        "MLFLOW_TRACKING_URI": f"{API}{remote.path}/mlflow",
        "MLFLOW_TRACKING_TOKEN": tenant.token(),
        "MLFLOW_DISABLE_TELEMETRY": "true",
    }
    done = tenant.exec(os.environ["MLFLOW_PYTHON"], TRAINING, env=variables)
    assert done.returncode == 0, done.stderr
    remote.made = json.loads(done.stdout.splitlines()[-1])
    return remote


@pytest.mark.parametrize("sidecar", ["airflow", "mlflow"])
def test_a_sidecars_files_go_with_their_workspace(tenant, remote, sidecar):
    gone, kept = (tenant.workspace.data / "programs" / sidecar / it.id for it in (remote, Remote(tenant)))
    for folder in (gone, kept):
        (folder / "logs").mkdir(parents=True)
    tenant.call("DELETE", remote.path)
    assert not gone.exists() and kept.exists()


def test_requests_are_refused_before_they_reach_mlflow(remote):
    remote.grant("viewer", "Viewer")
    create = f"{MLFLOW}/experiments/create"
    assert remote.server.http.get(f"{API}{remote.path}{MLFLOW}/experiments/search").status_code == 401
    assert remote.refusal("GET", f"{MLFLOW}/experiments/search", user="outsider")[0] in (401, 403)
    assert refusal(remote, "POST", create, {"name": "a"}, user="viewer") == (403, "PERMISSION_DENIED")
    assert refusal(remote, "PUT", f"{ARTIFACTS}/a/search", user="viewer") == (403, "PERMISSION_DENIED")
    assert refusal(remote, "POST", f"{MLFLOW}/webhooks", {}) == (404, "ENDPOINT_NOT_FOUND")
    for body in ({"name": "a b"}, {"name": "a", "artifact_location": "/tmp"}, {}, []):
        assert refusal(remote, "POST", create, body) == (400, "INVALID_PARAMETER_VALUE")
    assert remote.ids() == {}


def test_a_notebook_is_told_where_to_track(workspace):
    cell = "import os\nfor it in 'TRACKING_URI', 'TRACKING_TOKEN', 'EXPERIMENT_NAME': print(os.environ['MLFLOW_' + it])"
    notebook(workspace, "My model", cell, kernel=PYTHON)
    address, token, name = printed(workspace.run("My model")).split()
    assert address.startswith(f"{API}/v1/workspaces/") and (token, name) == ("[REDACTED]", "My-model")


@pytest.mark.slow
def test_the_client_tracks_and_registers_and_items_appear(trained):
    ids, run = trained.ids(), trained.made["run"]
    assert sorted(ids) == ["forecast.MLExperiment", "revenue.MLModel"]
    shown = trained.call("GET", f"/mlExperiments/{ids['forecast.MLExperiment']}")
    assert shown["properties"]["mlFlowExperimentId"] == trained.made["experiment"]
    assert (
        trained.on_disk(shown["id"], f"Files/mlflow-artifacts/{run}/artifacts/notes/a b.txt").read_text() == "well done"
    )


@pytest.mark.slow
def test_workspaces_are_apart_and_only_artifacts_are_reached(trained, remote):
    experiment, run = trained.made["experiment"], trained.made["run"]
    note, missing = (
        f"{ARTIFACTS}/{experiment}/Files/mlflow-artifacts/{run}/artifacts/notes/a b.txt",
        (404, "RESOURCE_DOES_NOT_EXIST"),
    )
    trained.grant("viewer", "Viewer")
    assert known(trained, user="viewer") == [["forecast"], ["revenue"]]
    assert trained.request("GET", note, user="viewer").text == "well done"
    assert known(remote) == [[], []]
    lakehouse, own = remote.item("LH", "Lakehouse"), remote.item("own", "MLExperiment")
    remote.upload(lakehouse, "Files/mlflow-artifacts/a", "private")
    for path in (
        note,
        f"{MLFLOW}/runs/get?run_id={run}",
        f"{MLFLOW}/experiments/get?experiment_id={experiment}",
        f"{ARTIFACTS}/{lakehouse}/Files/mlflow-artifacts/a",
        f"{ARTIFACTS}/{own}/Files/mlflow-artifacts/..%2F..%2F..%2F{lakehouse}/Files/mlflow-artifacts/a",
        ARTIFACTS,
    ):
        assert refusal(remote, "GET", path) == missing, path


@pytest.mark.slow
def test_items_and_mlflow_follow_each_other(remote):
    experiment, model = remote.item("a", "MLExperiment"), remote.item("m", "MLModel")
    assert known(remote) == [["a"], ["m"]]
    assert refusal(remote, "POST", f"{MLFLOW}/experiments/create", {"name": "a"}) == (400, "RESOURCE_ALREADY_EXISTS")
    assert refusal(remote, "POST", f"{MLFLOW}/experiments/create", {"name": "x", "tags": [{"key": "?"}]})[0] == 400
    run = remote.call("POST", f"{MLFLOW}/runs/create", {"experiment_id": experiment})["run"]["info"]
    remote.call("POST", f"{MLFLOW}/experiments/update", {"experiment_id": experiment, "new_name": "b"})
    remote.call("PATCH", f"/items/{model}", {"displayName": "n"})
    assert known(remote) == [["b"], ["n"]]
    renamed = remote.call("POST", f"{MLFLOW}/registered-models/rename", {"name": "n", "new_name": "o"})
    assert renamed["registered_model"]["name"] == "o"
    assert remote.ids() == {"b.MLExperiment": experiment, "o.MLModel": model}
    large, path = os.urandom(30 << 20), f"{ARTIFACTS}{run['artifact_uri'].partition(':')[2]}/large"
    remote.call("PUT", path, data=large)
    assert remote.request("GET", path).content == large
    remote.call("DELETE", f"/items/{experiment}")
    remote.call("DELETE", f"{MLFLOW}/registered-models/delete", {"name": "o"})
    assert (known(remote), remote.ids()) == ([[], []], {})
    assert refusal(remote, "GET", f"{MLFLOW}/runs/get?run_id={run['run_id']}")[0] == 404
    database = remote.server.workspace.data / "programs/mlflow" / remote.id / "mlflow.db"
    assert database.exists()
    remote.server.call("DELETE", remote.path)
    assert known(Remote(remote.server)) == [[], []] and not database.parent.exists()


@pytest.mark.slow
def test_an_active_version_scores_even_after_a_restart(trained):
    endpoint, rows = f"/mlmodels/{trained.ids()['revenue.MLModel']}/endpoint", {"inputs": [[4, 3], [0.5, 1]]}
    expected = [[pytest.approx(38)], [pytest.approx(11)]]
    assert trained.refusal("POST", f"{endpoint}/score", rows) == (409, "Conflict")
    trained.call("POST", f"{endpoint}/versions/3/activate")
    assert trained.call("POST", f"{endpoint}/score", rows)["predictions"] == expected
    for inputs in ([[1]], [["a", "b"]], [[1, 1.5]], []):
        assert trained.refusal("POST", f"{endpoint}/score", {"inputs": inputs}) == (400, "BadInput")
    polled = trained.request("POST", f"{endpoint}/versions/2/activate").headers["Location"]
    assert until(lambda: trained.server.call("GET", polled).get("error"))["errorCode"] == "ModelFailed"
    trained.server.stop(), trained.server.start()
    assert trained.call("POST", f"{endpoint}/versions/3/score", rows)["predictions"] == expected
    versions = sorted(trained.call("GET", f"{endpoint}/versions")["value"], key=lambda it: it["versionName"])
    assert [it["status"] for it in versions] == ["Deactivated", "Failed", "Active"]
    assert [it["name"] for it in versions[2]["inputSignature"]] == ["price", "shops"]
    assert trained.refusal("POST", f"{endpoint}/versions/9/activate") == (404, "EntityNotFound")


@pytest.mark.slow
def test_a_notebook_logs_to_an_experiment_of_its_name(remote):
    cells = ["%pip install mlflow-skinny==3.19.0", "import mlflow\nmlflow.log_metric('loss', 0.5)"]
    source = "# Fabric notebook source\n\n" + "\n".join(map(cell_block, cells))
    item = remote.item("train", "Notebook", {"notebook-content.py": source})
    started = remote.request("POST", f"/items/{item}/jobs/instances?jobType=RunNotebook").headers["Location"]
    assert remote.ended(started.partition(remote.path)[2])["failureReason"] is None
    (run,) = remote.call("POST", f"{MLFLOW}/runs/search", {"experiment_ids": [remote.ids()["train.MLExperiment"]]})[
        "runs"
    ]
    assert run["data"]["metrics"][0]["value"] == 0.5
