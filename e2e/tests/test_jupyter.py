"""The kernel as Jupyter's own clients start it."""

import json
from pathlib import Path

import pytest
from fabric import Workspace
from jupyter_client.manager import start_new_kernel
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook
from notebooks import Parameters, notebook
from serving import PATIENCE, Server, until


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("jupyter"))
    workspace.lakehouse()
    workspace.lakehouse("Other")
    workspace.configure('[vaults.shop]\nsecrets = { key = { env = "KEY" } }\n')
    notebook(workspace, "shared", Parameters("n = 1"), "def twice():\n    return 2 * n")
    notebook(workspace, "child", "print('in child')\nnotebookutils.notebook.exit(spark.table('t').count())")
    with Server(workspace, workspace.root, env={"KEY": "open-sesame"}) as server:
        yield server


@pytest.fixture
def install(tmp_path, monkeypatch):
    def run(workspace, *options):
        done = workspace.muslin("kernel", "install", "--prefix", tmp_path, *options)
        assert done.returncode == 0, done.stderr

    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "share/jupyter"))
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(tmp_path / "runtime"))
    return run


def executed(*cells):
    document = new_notebook(cells=list(map(new_code_cell, cells)))
    NotebookClient(document, kernel_name="muslin", timeout=PATIENCE, allow_errors=True).execute()
    return [cell.outputs for cell in document.cells]


def text(outputs):
    return "".join(each.get("text") or each.get("evalue") or each.data["text/plain"] for each in outputs)


def test_a_notebook_runs_under_nbclient(served, install, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "the-user's-own")
    install(served.workspace, "--lakehouse", "Other")
    configured, wrote, sql, included, called, secret, failed, late, home, ended = executed(
        '%%configure\n{"defaultLakehouse": {"name": "LH"}}',
        "spark.range(3).write.saveAsTable('t')\nopen('/lakehouse/default/Files/a.txt', 'w').write('kept')",
        "%%sql\nSELECT '<b>' AS tag, sum(id) AS total FROM t",
        '%run shared {"n": 21}\ntwice()',
        "notebookutils.notebook.run('child')",
        "print(notebookutils.credentials.getSecret('shop', 'key'))",
        "def load():\n    return spark.sql('SELECT * FROM nowhere').collect()\nload()",
        "%%configure\n{}",
        "import os\nassert 'AWS_SECRET_ACCESS_KEY' not in os.environ\nprint(end=os.environ['HOME'])",
        "notebookutils.notebook.exit(1)\nprint('after')",
    )
    assert (configured, text(wrote), text(included), text(called)) == ([], "4", "42", "in child\n'3'")
    assert "<td>&lt;b&gt;</td><td>3</td>" in sql[0].data["text/html"]
    assert (text(secret), text(ended)) == ("[REDACTED]\n", "ExitValue: 1\n")
    assert "nowhere" in text(failed) and "load" in "".join(failed[0].traceback)
    assert "site-packages" not in "".join(failed[0].traceback)
    assert "restart the kernel" in text(late)
    until(lambda: not Path(text(home)).parent.exists())
    workspace_id, lakehouse_id = served.ids("LH.Lakehouse")
    address = f"https://onelake.dfs.fabric.microsoft.com/{workspace_id}/{lakehouse_id}/Files/a.txt"
    assert served.request("GET", address).text == "kept"


def test_an_interrupt_ends_the_cell_and_keeps_the_kernel(served, install):
    install(served.workspace, "--no-spark", "--workspace", served.ids()[0])
    manager, client = start_new_kernel(kernel_name="muslin", startup_timeout=PATIENCE)
    try:
        client.execute("import time\nkept = 'spark' not in globals()\nprint('began', flush=True)\ntime.sleep(600)")
        until(lambda: client.get_iopub_msg(timeout=PATIENCE)["msg_type"] == "stream")
        manager.interrupt_kernel()
        assert until(lambda: client.get_shell_msg(timeout=PATIENCE)["content"].get("ename")) == "KeyboardInterrupt"
        until(lambda: client.execute_interactive("assert kept", timeout=PATIENCE)["content"]["status"] == "ok")
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_without_a_server_each_cell_says_so(workspace, install, tmp_path):
    install(workspace)
    assert json.loads((tmp_path / "share/jupyter/kernels/muslin/kernel.json").read_text())["display_name"] == "Muslin"
    for outputs in executed("print(1)", "print(2)"):
        assert f"run `muslin up --data-dir {workspace.data}`" in text(outputs)


def test_an_unknown_workspace_is_named(served, install):
    install(served.workspace, "--workspace", "elsewhere")
    assert "no workspace `elsewhere`" in text(*executed("print(1)"))
