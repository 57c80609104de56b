"""The same notebooks on a real cluster. It is one test, so that parallel runs start one cluster."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from fabric import Workspace
from notebooks import notebook, printed
from spark_cluster import cluster
from spark_oracle import AREAS, answers, differences, outcomes

pytestmark = pytest.mark.slow

CELL = """
    from pyspark.sql.functions import udf
    spark.range(0, 8, 1, 8).select(udf(lambda n: n * 2, "long")("id").alias("n")).write.saveAsTable("doubled")
    print(spark.sql("select sum(n) from doubled").first()[0])
    print(spark.table("doubled").inputFiles()[0].split("@")[1].split("/")[0])
"""


def run_on(spark, scratch, env, settings=""):
    scratch.mkdir()
    workspace = Workspace(scratch)
    workspace.configure(f"[sidecars.kernel]\nspark = {json.dumps(spark.address)}\n{settings}")
    notebook(workspace, "nb", CELL, lakehouse=workspace.lakehouse())
    return workspace.run("nb", env=env)


class Refusing(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_error(403, "Reached elsewhere")


def check_the_address_of_onelake(spark, scratch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as elsewhere:
        Thread(target=elsewhere.serve_forever, daemon=True).start()
        setting = f'spark_reaches_muslin_at = "http://127.0.0.1:{elsewhere.server_port}"'
        run = run_on(spark, scratch / "elsewhere", spark.variables, setting)
        elsewhere.shutdown()
    assert "Reached elsewhere" in run.message
    run = run_on(spark, scratch / "miswritten", spark.variables, 'spark_reaches_muslin_at = "localhost"')
    assert "must be `http://HOST:PORT`" in run.message


def test_a_cluster_serves_many_hosts_and_gives_the_recorded_answers(tmp_path, monkeypatch):
    with cluster(tmp_path) as spark:
        assert "refuses a session" in run_on(spark, tmp_path / "stranger", {}).message

        run = run_on(spark, tmp_path / "owner", spark.variables)
        assert printed(run).splitlines() == ["56", "onelake.dfs.fabric.microsoft.com"], run.stderr
        assert [worker["completedTasks"] > 0 for worker in spark.workers()] == [True, True]
        # Every JSON web token starts so.
        shown = json.dumps([spark.get("environment"), spark.get("sql")]) + (tmp_path / "spark.log").read_text()
        assert "eyJ0" not in shown and "eyJh" not in shown

        check_the_address_of_onelake(spark, tmp_path)

        for name, value in spark.variables.items():
            monkeypatch.setenv(name, value)
        unlike = ""
        for area in AREAS:
            (tmp_path / area).mkdir()
            unlike += differences(answers(area), outcomes(Workspace(tmp_path / area), area, spark=spark.address))
        assert not unlike, unlike
