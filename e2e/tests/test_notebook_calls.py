"""Notebooks as others run them: other notebooks, pipelines and the REST API."""

import json
from pathlib import Path

import pytest
from fabric import activity, expression, set_variable
from notebooks import PYTHON, Parameters, notebook, printed, prints, run_cells
from serving import until

EXAMPLE = Path(__file__).parents[2] / "examples/bakery"
FAILS = """
import contextlib
book = notebookutils.notebook
@contextlib.contextmanager
def fails(expected):
    try: yield
    except Exception as error: assert expected in str(error), str(error)
    else: raise AssertionError(f"did not fail with {expected}")
"""


def python(workspace, name, *cells, **options):
    return notebook(workspace, name, *cells, kernel=PYTHON, **options)


def test_a_called_notebook_shares_spark_and_not_the_variables(warm):
    context = "[notebookutils.runtime.context[key] for key in ('currentNotebookName', 'rootNotebookName')]"
    made = "spark.range(n).createOrReplaceTempView('made')"
    notebook(warm, "child", Parameters("n = 1"), f"print(n, extra, 'mine' in globals(), {context})\n{made}")
    call = "mine = 1\nrepr(notebookutils.notebook.run('child', 60, {'n': 3, 'extra': True}))"
    run = run_cells(warm, call, "spark.table('made').count(), 'extra' in globals()")
    assert "3 True False ['child', 'nb']" in run.stderr and "nb > Cell 1 > child > Cell 2" in run.stderr
    assert printed(run).splitlines()[-1] == "(3, False)" and "\"''\"" in printed(run)


def test_a_traceback_crosses_called_notebooks(warm):
    python(warm, "child", "x = 1\nnotebookutils.udf.getFunctions('f')")
    run = run_cells(warm, "notebookutils.notebook.run('child')", kernel=PYTHON)
    assert run.report["error"]["errorCode"] == "Unsupported" and "hint: put the function" in run.stderr
    assert run.message.startswith(
        "the notebook `child` failed: `notebookutils.udf.getFunctions` is not supported\n\n"
        "  Traceback (most recent call last):\n    child, cell 1, line 2\n      notebookutils.udf.getFunctions('f')\n\n"
        "Traceback (most recent call last):\n  nb, cell 1, line 1\n"
    )


def test_calls_that_are_refused(warm):
    ours = warm.lakehouse()
    for name, lakehouse in {"same": ours, "other": warm.lakehouse("Other"), "none": None}.items():
        cell = "notebookutils.notebook.exit(notebookutils.runtime.context['defaultLakehouseName'])"
        python(warm, name, cell, lakehouse=lakehouse)
    python(warm, "endless", "notebookutils.notebook.run('endless')")
    python(warm, "stops", "notebookutils.session.stop()")
    notebook(warm, "scala", "%%spark\nval x = 1")
    cell = """
        print(book.run("same"), book.run("none"), book.run("other", arguments={"useRootDefaultLakehouse": True}))
        print(book.run("same", workspace=notebookutils.runtime.context["currentWorkspaceName"]))
        with fails("useRootDefaultLakehouse"): book.run("other")
        with fails("`absent`"): book.run("absent")
        with fails("elsewhere"): book.run("same", workspace="elsewhere")
        with fails("notebooks deep"): book.run("endless")
        with fails("stopped the session"): book.run("stops")
        with fails("Scala is not supported"): book.run("scala")
    """
    assert prints(warm, FAILS, cell, lakehouse=ours, kernel=PYTHON) == ["LH LH LH", "LH"]


def test_a_dag_runs_in_order_and_side_by_side(warm):
    python(warm, "act", "import builtins\nnotebookutils.notebook.exit(eval(code, vars(builtins.shared)))")
    python(warm, "quiet", "pass")
    cell = """
        import builtins, json, threading, types
        from notebookutils.common.exceptions import RunMultipleFailedException
        builtins.shared = shared = types.SimpleNamespace(meeting=threading.Barrier(2), tries=[0, 0, 1], log=[])
        def act(name, code, *after, **more):
            return {"name": name, "path": "act", "args": {"code": code}, "dependencies": list(after), **more}
        def values(activities, **more):
            return {name: it["exitVal"] for name, it in book.runMultiple({"activities": activities, **more}).items()}

        met = [act("sum", "@activity('a').exitValue() + @activity('b').exitValue()", "a", "b")]
        assert values(met + [act(name, "meeting.wait(60) + 1") for name in "ab"])["sum"] == "3"
        values([act(name, f"log.append({name!r})") for name in "cba"], concurrency=1)
        assert shared.log == list("cba")
        assert values([act("a", "1 // tries.pop(0)", retry=2)]) == {"a": "1"}
        assert book.runMultiple(["quiet"] * 2) == dict.fromkeys("01", {"exitVal": "", "exception": None})

        mixed = [act("bad", "1 / 0"), act("next", "1", "bad"), act("good", "2")]
        try: book.runMultiple(json.dumps({"activities": mixed}))
        except mssparkutils.handlers.notebookHandler.RunMultipleFailedException as error:
            assert isinstance(error, RunMultipleFailedException)
            assert error.result["good"] == {"exitVal": "2", "exception": None}
            assert "ZeroDivisionError" in str(error.result["bad"]["exception"])
            print(error.result["next"]["exception"])

        assert book.validateDAG({"activities": [act("a", "1")]}) is True
        for expected, activities in {
            "are named `a`": [act("a", "1"), act("a", "1")],
            "no activity": [act("a", "1", "b")],
            "circle": [act("a", "1", "b"), act("b", "1", "a")],
            "does not depend": [act("a", "1"), act("b", "@activity('a').exitValue()")],
            "no `path`": [{"name": "a"}],
            "`retry` must be": [act("a", "1", retry=-1)],
        }.items():
            with fails(expected): book.validateDAG({"activities": activities})
    """
    assert prints(warm, FAILS, cell, kernel=PYTHON) == ["it was not run, because `bad` did not succeed"]


def test_a_call_that_is_too_slow_is_stopped(warm):
    spin = "import builtins, time\ntry:\n    while True: time.sleep(0.01)\nexcept: builtins.stopped.release()"
    python(warm, "slow", spin, "print('went on')")
    python(warm, "blocked", "import time\ntime.sleep(600)")
    cell = """
        import builtins, threading
        builtins.stopped = threading.Semaphore(0)
        with fails("slow, cell 1 timed out after 0.3 s"): book.run("slow", 0.3)
        assert builtins.stopped.acquire(timeout=60)
        dag = {"activities": [{"name": "a", "path": "blocked", "retry": 9}], "timeoutInSeconds": 0.3}
        with fails("`runMultiple` timed out"): book.runMultiple(dag)
    """
    run = run_cells(warm, FAILS, cell, kernel=PYTHON)
    assert run.status == "Succeeded" and "went on" not in run.stderr
    assert "Failed     nb > Cell 2 > slow > Cell 1" in run.stderr and "Succeeded  nb > Cell 2 > a" not in run.stderr


def test_notebooks_are_managed_as_items(warm):
    warm.lakehouse()
    cell = """
        import json
        def content(code):
            return {"nbformat": 4, "metadata": {}, "cells": [{"cell_type": "code", "source": code, "metadata": {}}]}
        made = book.create("made", "about", content("word = 'first'"))
        %run made
        assert word == "first" and book.get("made").id == made.id and "made" in [it.displayName for it in book.list()]
        assert book.update("made", "renamed").description == "about"
        assert book.updateDefinition("renamed", json.dumps(content("book = 1")), "LH")
        book.updateDefinition(made.id, defaultLakehouse="LH")
        stored = json.loads(book.getDefinition("renamed"))
        assert stored["metadata"]["dependencies"]["lakehouse"]["default_lakehouse_name"] == "LH"
        assert "".join(stored["cells"][0]["source"]) == "book = 1"
        with fails("no notebook"): book.create("empty")
        with fails("11111111"): book.delete("renamed", "11111111-1111-1111-1111-111111111111")
        assert book.delete("renamed")
        with fails("`renamed`"): book.get("renamed")
    """
    assert prints(warm, FAILS, cell, kernel=PYTHON) == []


def notebook_activity(target, beside=None, **parameters):
    given = {name: {"value": value, "type": kind} for name, (value, kind) in parameters.items()}
    return activity("run", "TridentNotebook", beside=beside, notebookId=target, parameters=given)


def test_the_activity_passes_parameters_and_gets_the_exit_value(warm):
    cell = "notebookutils.notebook.exit([n, x, on, text, none, listed, notebookutils.runtime.context['isForPipeline']])"
    call = notebook_activity(
        python(warm, "target", Parameters("n = text = 0"), cell),
        n=(expression("@add(1, 2)"), "int"),
        x=("2", "float"),
        on=("False", "bool"),
        text=(expression("@add(1, 2)"), "string"),
        none=(None, "string"),
        listed=(expression("@createArray('a')"), "string"),
    )
    keep = set_variable("keep", "v", "@activity('run').output.result.exitValue", {"run": "Succeeded"})
    run = warm.succeed(call, keep, variables={"v": {"type": "String"}})
    assert run.variables["v"] == str([3, 2.0, False, "3", None, '["a"]', True])


def test_the_activity_fails_with_its_notebook(warm):
    failed = warm.run_activities(notebook_activity(python(warm, "target", "raise ValueError('no rows')")))["run"]
    error = failed["output"]["result"]["error"]
    assert (failed["status"], error["ename"], error["evalue"]) == ("Failed", "ValueError", "ValueError: no rows")
    assert "  target, cell 1, line 1" in error["traceback"]
    assert "`n` is no int" in warm.run_activities(notebook_activity("target", n=("x", "int"))).message


def test_the_activity_times_out(workspace):
    target = python(workspace, "target", "import time\ntime.sleep(600)")
    run = workspace.run_activities(notebook_activity(target, {"policy": {"timeout": "0.00:00:01"}}))
    assert run.status == "Failed" and run["run"]["run"]["status"] == "Cancelled"


def test_secrets_reach_the_other_side_and_neither_history(warm):
    cell = """
        print(given, len(given))
        notebookutils.notebook.exit(notebookutils.credentials.getSecret("shop", "key"))
    """
    call = notebook_activity(python(warm, "target", cell), given=(expression("@pipeline().parameters.key"), "string"))
    value = "activity('run').output.result.exitValue"
    keep = set_variable("keep", "v", f"@concat({value}, length({value}))", {"run": "Succeeded"})
    warm.pipeline("p", [call, keep], variables={"v": {"type": "String"}}, parameters={"key": {"type": "securestring"}})
    run = warm.run("p", key="hunter-two")
    assert "[REDACTED] 10" in run.stderr and run.variables["v"] == "**********78"
    assert not any(secret in run.stderr + json.dumps(run.report) for secret in ("hunter", "sesame"))


def start(server, name, body=None):
    workspace, item = server.ids(f"{name}.Notebook")
    response = server.request(
        "POST", f"/v1/workspaces/{workspace}/items/{item}/jobs/instances?jobType=RunNotebook", body
    )
    assert response.status_code == 202, response.text
    return response.headers["Location"]


def ended(server, job):
    return until(lambda: (instance := server.call("GET", job))["endTimeUtc"] and instance)


def test_a_run_on_demand_is_configured_and_shows_its_exit_value(warm):
    cell = "notebookutils.notebook.exit([n, notebookutils.runtime.context['defaultLakehouseName']])"
    warm.lakehouse("Other")
    python(warm, "target", Parameters("n = 0"), cell, lakehouse=warm.lakehouse())
    assert warm.run("target").report["returnValue"] == "[0, 'LH']"
    workspace, other = warm.server.ids("Other.Lakehouse")
    configuration = {"defaultLakehouse": {"name": "Other"}, "useStarterPool": True}
    compute = {"defaultLakehouse": {"referenceType": "ById", "itemId": other, "workspaceId": workspace}}
    for body in (
        {"executionData": {"parameters": {"n": {"value": "5", "type": "int"}}, "configuration": configuration}},
        {
            "executionData": {"computeConfiguration": compute},
            "parameters": [{"name": "n", "value": 5, "type": "Integer"}],
        },
    ):
        assert ended(warm.server, start(warm.server, "target", body))["exitValue"] == "[5, 'Other']"


def test_a_run_on_demand_is_cancelled(warm, tmp_path):
    began = tmp_path / "began"
    python(
        warm, "target", Parameters("pause = 0"), f"import time\nif pause: open({str(began)!r}, 'w')\ntime.sleep(pause)"
    )
    assert warm.run("target").status == "Succeeded"
    job = start(warm.server, "target", {"executionData": {"parameters": {"pause": {"value": 600, "type": "int"}}}})
    until(began.exists)
    warm.server.call("POST", f"{job}/cancel")
    assert ended(warm.server, job)["status"] == "Cancelled"


@pytest.mark.slow
def test_the_example_ranks_its_products(workspace):
    assert workspace.muslin("run", EXAMPLE, "Load Sales").returncode == 0
    done = workspace.muslin("run", EXAMPLE, "Rank Products", "--param", "top=2")
    assert done.stdout == '"Sourdough loaf"\n', done.stderr
    kept = workspace.muslin("query", "Bakery", "select product from best_sellers order by revenue desc").stdout
    assert [line.strip("| ") for line in kept.splitlines()[3:-1]] == ["Sourdough loaf", "Croissant"]
