"""Livy's sessions, high-concurrency sessions and batches."""

import pytest
from fabric import Workspace
from livy import Livy
from notebooks import item_of_files
from serving import DFS, STAFFED, Server

UNKNOWN = "11111111-1111-1111-1111-111111111111"


@pytest.fixture(scope="module")
def livy(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("livy"))
    workspace.lakehouse()
    item_of_files(
        workspace, "Env", "Environment", {"Setting/Sparkcompute.yml": "spark_conf:\n  a.b: ours\n  a.c: ours\n"}
    )
    workspace.configure(STAFFED)
    with Server(workspace, workspace.root) as server:
        yield Livy(server)


@pytest.fixture(scope="module")
def session(livy):
    environment = livy.server.ids("Env.Environment")[1]
    return livy.create("sessions", name="mine", conf={"spark.fabric.environment.id": environment, "a.c": "asked"})


def test_statements_share_variables_tables_and_settings(livy, session):
    assert livy.text(session, "x = 20\nprint('a')\nx + 1") == "a\n21"
    assert livy.text(session, "spark.range(x).write.saveAsTable('t')") == ""
    assert livy.rows(session, "select count(*) from t") == [[20]]
    assert livy.text(session, "print(spark.conf.get('a.b'), spark.conf.get('a.c'))") == "ours asked"
    shown = livy.call("GET", session)
    assert (shown["name"], shown["state"], shown["livyInfo"]["currentState"]) == ("mine", "idle", "idle")
    assert livy.request("POST", f"{session}/reset-timeout").status_code == 204


def test_sql_has_livys_shapes(livy, session):
    values = "1.25, date'2024-01-02', timestamp'2024-01-02 03:04:05', array(1), map('k', null), double('NaN'), X'FF'"
    assert livy.rows(session, f"select {values}, 12345678901234567890.12") == [
        [1.25, "2024-01-02", "2024-01-02T03:04:05Z", [1], {"k": None}, "NaN", [-1], "12345678901234567890.12"]
    ]
    result = livy.run(session, "select id from range(1001)", "sql")["data"]["application/json"]
    assert (len(result["data"]), result["truncated"], result["schema"]["fields"][0]["type"]) == (1000, True, "long")


def test_a_failure_or_a_refusal_leaves_the_session_usable(livy, session):
    output = livy.run(session, "y = 1\ny / 0")
    assert (output["status"], output["ename"], output["evalue"]) == ("error", "ZeroDivisionError", "division by zero")
    assert "line 2" in "".join(output["traceback"])
    assert "absent" in livy.run(session, "select * from absent", "sql")["evalue"]
    scala = livy.request("POST", f"{session}/statements", {"code": "val a = 1", "kind": "spark"})
    assert scala.status_code == 501 and "Scala" in scala.text
    assert livy.request("POST", f"{session}/statements", {}).status_code == 400
    assert livy.request("GET", f"{session}/statements/999").status_code == 404
    assert livy.request("GET", f"sessions/{UNKNOWN}").status_code == 404
    assert livy.request("POST", "sessions", {"jars": ["a.jar"]}).status_code == 501
    assert livy.text(session, "y") == "1"


def test_cancelling_ends_a_running_statement_and_a_waiting_one(livy, session):
    running, waiting = livy.submit(session, "import time; time.sleep(600)"), livy.submit(session, "ran = True")
    livy.reaching(running, "running")
    assert livy.call("GET", session)["state"] == "busy"
    for statement in (waiting, running):
        assert livy.call("POST", f"{statement}/cancel") == {"msg": "canceled"}
        livy.reaching(statement, "cancelled")
    assert livy.text(session, "'ran' in dir()") == "False"


def test_a_session_hides_secrets_and_serves_only_its_owner(livy, session):
    assert livy.text(session, "token = notebookutils.credentials.getToken('pbi'); print(token)") == "[REDACTED]"
    assert livy.text(session, "spark.createDataFrame([(token,)]).show()").count("[REDACTED]...") == 1
    assert livy.run(session, "raise ValueError(token)")["evalue"] == "[REDACTED]"
    for user in ("contributor", "viewer"):
        assert livy.request("POST", f"{session}/statements", {"code": "1"}, user=user).status_code == 403


def test_a_session_that_has_ended_still_answers(livy):
    deleted, crashed = livy.create("sessions"), livy.create("sessions")
    idle = livy.create("sessions", conf={"spark.livy.session.idle.timeout": "1s"})
    assert livy.text(deleted, "6 * 7") == "42"
    livy.call("DELETE", deleted)
    livy.reaching(deleted, "killed")
    assert livy.call("GET", f"{deleted}/statements/0")["output"]["data"] == {"text/plain": "42"}
    assert livy.request("POST", f"{deleted}/statements", {"code": "1"}).status_code == 404
    assert livy.run(crashed, "import os; os._exit(3)")["ename"] == "KernelCrashed"
    assert "code 3" in livy.reaching(crashed, "dead")["errorInfo"][0]["message"]
    assert livy.reaching(idle, "dead")["result"] == "Succeeded"
    states = {f"sessions/{each['id']}": each["livyState"] for each in livy.call("GET", "sessions")["items"]}
    assert (states[deleted], states[crashed]) == ("killed", "dead")
    monitored = livy.server.call("GET", f"{livy.lakehouse}/livySessions/{deleted.partition('/')[2]}")
    assert (monitored["state"], monitored["jobType"]) == ("Cancelled", "SparkSession")


def test_repls_with_one_tag_share_a_session_until_it_is_full(livy):
    def acquire(**body):
        shown = livy.reaching(livy.create("highConcurrencySessions", **body), "Idle", "Failed")
        return shown["sessionId"], f"highConcurrencySessions/{shown['sessionId']}/repls/{shown['replId']}", shown["id"]

    sessions, repls, ids = zip(*(acquire(sessionTag="a") for _ in range(6)), strict=True)
    assert len(set(sessions[:5])) == 1 and sessions[5] != sessions[0] and len(set(ids)) == 6
    endless = livy.submit(repls[0], "import time\nx = 1\nwhile True: time.sleep(0.01)")
    livy.reaching(endless, "running")
    assert livy.run(repls[1], "x")["ename"] == "NameError"
    assert livy.rows(repls[2], "select 1") == [[1]]
    livy.call("POST", f"{endless}/cancel")
    livy.reaching(endless, "cancelled")
    assert livy.text(repls[0], "x") == "1"

    livy.call("DELETE", f"highConcurrencySessions/{ids[1]}")
    livy.reaching(f"highConcurrencySessions/{ids[1]}", "Killed")
    assert acquire(sessionTag="a")[0] == sessions[0]
    assert livy.request("POST", f"{repls[1]}/statements", {"code": "1"}).status_code == 404
    assert acquire(sessionTag="a", conf={"a.b": "other"})[0] not in sessions
    lost = livy.create("highConcurrencySessions", conf={"spark.fabric.environment.id": UNKNOWN})
    assert UNKNOWN in livy.reaching(lost, "Failed")["fabricSessionStateInfo"]["errorMessage"]


def test_a_batch_runs_a_file_from_onelake(livy):
    def upload(name, text):
        url = f"{DFS}/{livy.workspace_id}/{livy.lakehouse_id}/Files/{name}"
        livy.server.call("PUT", f"{url}?resource=file")
        livy.server.call("PATCH", f"{url}?action=append&position=0&flush=true", data=text.encode())
        return f"abfss://{livy.workspace_id}@onelake.dfs.fabric.microsoft.com/{livy.lakehouse_id}/Files/{name}"

    main = upload("main.py", "import sys, helper\nprint(helper.twice(sys.argv[1]))\nsys.exit(int(sys.argv[2]))")
    libraries = [upload("helper.py", "def twice(text): return text * 2")]
    good, bad = (livy.create("batches", file=main, args=["a b", code], pyFiles=libraries) for code in "03")
    shown = livy.reaching(good, "success", "dead")
    assert (shown["state"], shown["log"]) == ("success", ["a ba b"])
    assert "SystemExit: 3" in livy.reaching(bad, "dead")["fabricBatchStateInfo"]["errorMessage"]
    assert livy.call("GET", "batches?$top=1")["totalCountOfMatchedItems"] == 2
    assert [livy.request("POST", "batches", body).status_code for body in ({}, {"file": "a.jar"})] == [400, 501]
