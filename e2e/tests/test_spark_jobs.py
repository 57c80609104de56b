"""Spark job definitions, and their activity."""

import json

import pytest
from fabric import THIS_WORKSPACE, activity
from notebooks import item_of_files
from serving import Server, until

MAIN = """
import sys
from pyspark.sql import SparkSession
import sizes

if __name__ == "__main__":
    spark = SparkSession.builder.appName("count").getOrCreate()
    spark.range(sizes.ROWS).write.mode("append").saveAsTable("numbers")
    print("rows", spark.table("numbers").count(), sys.argv[1:], spark.conf.get("a.b", "unset"))
"""


def job(workspace, main=MAIN, **settings):
    settings = {"executableFile": "main.py", "additionalLibraryUris": ["sizes.py"], "language": "Python", **settings}
    parts = {"SparkJobDefinitionV1.json": json.dumps(settings), "Main/main.py": main, "Libs/sizes.py": "ROWS = 3"}
    return item_of_files(workspace, "Job", "SparkJobDefinition", parts)


def text(run):
    return run.report["activities"][-1]["output"]["text"]


def test_a_job_has_its_code_arguments_lakehouse_and_environment(workspace, lakehouse):
    environment = item_of_files(
        workspace, "Env", "Environment", {"Setting/Sparkcompute.yml": "spark_conf:\n  a.b: set\n"}
    )
    attached = {"defaultLakehouseArtifactId": lakehouse.logical_id, "environmentArtifactId": environment}
    job(workspace, commandLineArguments='a "b c" d\\e', **attached)
    run = workspace.run("Job")
    assert run.status == "Succeeded", run.stderr
    assert text(run) == "rows 3 ['a', 'b c', 'd\\\\e'] set\n"
    workspace.write("Job.SparkJobDefinition/Main/main.py", "print('edited')")
    assert text(workspace.run("Job")) == "edited\n"


def test_the_activity_overrides_the_definition_and_hides_a_secure_input(workspace, lakehouse):
    settings = {
        "sparkJobDefinitionId": job(workspace, commandLineArguments="unused"),
        "commandLineArguments": "--password a-long-secret",
        "defaultLakehouse": {"workspaceId": THIS_WORKSPACE, "artifactId": lakehouse.logical_id},
    }
    secure = {"policy": {"secureInput": True}}
    run = workspace.succeed(activity("Call", "FabricSparkJobDefinition", beside=secure, **settings))
    assert "rows 3 [" in run.stderr and "unused" not in run.stderr and "a-long-secret" not in run.stderr


def test_a_failed_job_is_tried_again_and_names_its_line(workspace):
    retries = {"retryCount": 1, "intervalBetweenRetriesInSeconds": 3600}
    job(workspace, "a = 0\n1 / a", retryPolicy={"policyType": "SimpleRetry", "policyProperties": retries})
    run = workspace.run("Job")
    assert [step["status"] for step in run.report["activities"]] == ["Failed", "Failed"]
    assert "ZeroDivisionError" in run.message and "main.py, line 2" in run.message


def test_a_request_names_another_file_in_onelake(workspace):
    job(workspace, "import sys; print('given', sys.argv[1:])", executableFile="absent.py")
    with Server(workspace, workspace.root) as server:
        place, item = server.ids("Job.SparkJobDefinition")
        path = f"/v1/workspaces/{place}/sparkJobDefinitions/{item}"

        def run(**data):
            started = server.request("POST", f"{path}/jobs/sparkjob/instances", {"executionData": data})
            return until(lambda: (shown := server.call("GET", started.headers["Location"]))["endTimeUtc"] and shown)

        assert "`absent.py` cannot be read" in run()["failureReason"]["message"]
        main = f"abfss://{place}@onelake.dfs.fabric.microsoft.com/{item}/Main/main.py"
        assert run(executableFile=main, commandLineArguments="x")["status"] == "Completed"
        assert {each["state"] for each in server.call("GET", f"{path}/livySessions")["value"]} == {
            "Failed",
            "Succeeded",
        }
    assert "given ['x']" in server.log.read_text()


@pytest.mark.parametrize(
    ("settings", "refusal"),
    [
        ({"language": "Scala/Java"}, "the language Scala/Java is not supported"),
        ({"additionalLibraryUris": ["a.jar"]}, "the jar `a.jar` is not supported"),
        ({"executableFile": None}, "names no `executableFile`"),
    ],
)
def test_what_cannot_run_is_refused(workspace, settings, refusal):
    job(workspace, **settings)
    assert refusal in workspace.run("Job").message
