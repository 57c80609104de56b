"""A run's processes: their limits, their surroundings and their end."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from notebooks import PYTHON, notebook, printed, prints, run_cells
from serving import until
from web import serving

# A daemon: its parent has gone, and it has a session of its own.
LEAVE_DAEMON = """
    import os, pathlib, subprocess
    daemon = subprocess.check_output("setsid sleep 600 >/dev/null 2>&1 & echo $!", shell=True, text=True)
    pathlib.Path({record!r} + ".new").write_text(f"{{os.getpid()}} {{daemon}}")
    os.rename({record!r} + ".new", {record!r})
"""


def have_gone(record):
    return not any(Path("/proc", pid).exists() for pid in record.read_text().split())


def test_output_of_python_and_of_subprocesses_keeps_its_order(workspace):
    cell = """
        import os, sys
        for n in range(20):
            print("python", n)
            os.system(f"echo shell {n}")
        count = sys.stderr.write("no end of line")
    """
    expected = [f"{who} {n}" for n in range(20) for who in ("python", "shell")]
    assert prints(workspace, cell, kernel=PYTHON) == [*expected, "no end of line"]


@pytest.mark.parametrize(
    ("ending", "setting", "code", "words"),
    [
        ("pass", "", None, None),
        ("os._exit(3)", "", "KernelCrashed", "exited with code 3"),
        ("import ctypes; ctypes.string_at(0)", "", "KernelCrashed", "signal 11"),
        ("import time; time.sleep(600)", "time_limit_seconds = 5", "TimeLimitExceeded", "more than 5 s"),
        ("import time; b = b'x' * (600 << 20); time.sleep(600)", "memory_limit_mb = 400", "MemoryLimitExceeded", "400"),
    ],
)
def test_however_a_run_ends_it_leaves_no_process(workspace, tmp_path, ending, setting, code, words):
    record = tmp_path / "pids"
    workspace.configure(f"[sidecars.kernel]\n{setting}")
    run = run_cells(workspace, LEAVE_DAEMON.format(record=str(record)), ending, kernel=PYTHON)
    assert run.status == ("Failed" if code else "Succeeded")
    if code:
        assert code in json.dumps(run.report["error"]) and words in run.message
    assert until(lambda: have_gone(record))


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_a_cancelled_or_killed_host_leaves_no_process(workspace, tmp_path, blow):
    record = tmp_path / "pids"
    notebook(workspace, "nb", LEAVE_DAEMON.format(record=str(record)), "while True: pass", kernel=PYTHON)
    with subprocess.Popen(workspace.command("run", workspace.root, "nb"), stderr=subprocess.DEVNULL) as host:
        until(record.exists)
        host.send_signal(blow)
    assert host.returncode != 0
    assert until(lambda: have_gone(record))


@pytest.mark.parametrize("setting", ["memory_mb = 5", 'time_limit_seconds = "5"', "memory_limit_mb = 0"])
def test_a_wrong_setting_is_named(workspace, setting):
    workspace.configure(f"[sidecars.kernel]\n{setting}")
    run = run_cells(workspace, "print('ran')", kernel=PYTHON)
    assert f"`{setting.split()[0]}` under [sidecars.kernel]" in run.message and printed(run) == ""


def test_a_file_that_is_left_open_keeps_its_lines(workspace, tmp_path):
    prints(workspace, f"log = open({str(tmp_path / 'log')!r}, 'w'); log.write('last words')", kernel=PYTHON)
    assert (tmp_path / "log").read_text() == "last words"


def test_the_environment_holds_none_of_the_users_credentials(workspace):
    own = dict.fromkeys(["AZURE_CLIENT_SECRET", "AWS_SECRET_ACCESS_KEY", "UV_INDEX_PRIVATE_PASSWORD"], "the-users-own")
    cell = "import os; print(dict(os.environ)); print(os.path.expanduser('~'))"
    notebook(workspace, "nb", cell, kernel=PYTHON)
    variables, home = printed(workspace.run("nb", env=own)).splitlines()
    assert "the-users-own" not in variables and "'AZURE_STORAGE_TOKEN': '[REDACTED]'" in variables
    assert home != str(Path.home())


@pytest.mark.parametrize(("allowed", "status"), [('["127.0.0.2"]', 404), ("[]", 403)])
def test_plain_http_reaches_only_allowed_hosts(workspace, allowed, status):
    workspace.configure(f"allowed_hosts = {allowed}")
    with serving("127.0.0.2") as server:
        cell = f"import requests; print(requests.get('{server.url}/a?b=c').status_code)"
        assert prints(workspace, cell, kernel=PYTHON) == [str(status)]
        assert server.targets("/a") == ([] if status == 403 else ["/a?b=c"])


def test_a_folder_without_cells_is_listed_and_does_not_run(workspace):
    workspace.item("Hollow", "Notebook", {})
    assert "warning" not in workspace.muslin("ls", workspace.root).stderr
    assert "`Hollow` has no cells" in workspace.run("Hollow").message
    assert "`Hollow` has no cells" in run_cells(workspace, "%run Hollow", kernel=PYTHON).message
