"""Starts the real server, and calls it as clients do: by Fabric's own host names, through its proxy."""

import base64
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import requests
from fabric import BINARY

API = "https://api.fabric.microsoft.com"
DFS = "https://onelake.dfs.fabric.microsoft.com"
BLOB = "https://onelake.blob.fabric.microsoft.com"
SIGN_IN = "https://login.microsoftonline.com"
ROLES = ["Viewer", "Contributor", "Member", "Admin"]
PATIENCE = 120

# A user for each role, named after it, and `outsider`, who has none.
USERS = "".join(f"[users.{name.lower()}]\n" for name in [*ROLES, "outsider"])
STAFFED = USERS + "[[workspaces]]\nroles = { " + ", ".join(f'{role.lower()} = "{role}"' for role in ROLES) + " }\n"


def until(condition):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return value


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True, check=False)
    return state.stdout.strip()[:1] not in ("", "Z")


def children(pid):
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True, check=False)
    return list(map(int, found.stdout.split()))


def definition(parts):
    """`parts` maps paths to bytes, text or JSON values."""

    def encoded(content):
        text = content if isinstance(content, bytes | str) else json.dumps(content)
        return base64.b64encode(text if isinstance(text, bytes) else text.encode()).decode()

    return {"parts": [{"path": p, "payload": encoded(c), "payloadType": "InlineBase64"} for p, c in parts.items()]}


class Server:
    """`muslin up` on the data directory of a `fabric.Workspace`."""

    def __init__(self, workspace, *arguments, env=None):
        self.workspace, self.arguments, self.tokens = workspace, arguments, {}
        self.log = workspace.data.with_name("server.log")
        self.env = {**os.environ, **(env or {})}
        self.start()

    def start(self):
        announcement = self.workspace.data / "server.json"
        announcement.unlink(missing_ok=True)
        with self.log.open("ab") as log:
            command = self.workspace.command("up", *self.arguments, "--port", "0")
            self.process = subprocess.Popen(command, stderr=log, env=self.env)
        until(lambda: announcement.exists() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        self.info = json.loads(announcement.read_text())
        self.url, self.http = self.info["url"], self.session()

    def session(self):
        """A new `requests` session that reaches this server and nothing else."""
        session = requests.Session()
        session.trust_env, session.verify, session.proxies = (
            False,
            self.info["ca_bundle"],
            {"https": self.info["proxy"]},
        )
        return session

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def token(self, audience="fabric", user="administrator"):
        if (audience, user) not in self.tokens:
            done = self.workspace.muslin("token", "--audience", audience, "--as", user)
            assert done.returncode == 0, done.stderr
            self.tokens[audience, user] = done.stdout.strip()
        return self.tokens[audience, user]

    def request(self, method, url, body=None, user="administrator", headers=None, **options):
        """A path is one of Fabric's API. The token suits the host. `body` is JSON, and `data=` sends bytes."""
        url = API + url if url.startswith("/") else url
        audience = (
            "storage" if "onelake" in url.split("?")[0] else "vault" if "vault" in url.split("/")[2] else "fabric"
        )
        headers = {"Authorization": f"Bearer {self.token(audience, user)}", **(headers or {})}
        return self.http.request(method, url, json=body, headers=headers, timeout=PATIENCE, **options)

    def call(self, method, url, body=None, **options):
        """A request that must succeed. Returns its JSON, after following any long-running operation."""
        response = self.request(method, url, body, **options)
        assert response.ok, f"{response.status_code} {response.text}"
        if response.status_code == 202 and "x-ms-operation-id" in response.headers:
            polled = response.headers["Location"]
            until(lambda: self.call("GET", polled, **options)["status"] not in ("NotStarted", "Running"))
            response = self.request("GET", polled, **options)
            assert response.json()["status"] == "Succeeded", response.text
            return self.call("GET", response.headers["Location"], **options) if "Location" in response.headers else None
        return response.json() if response.content else None

    def ids(self, name=None):
        """The id of the loaded workspace, and that of its item `name.Type`."""
        loaded = json.loads(self.workspace.muslin("ls", "--json").stdout)[0]
        return loaded["id"], next((i["id"] for i in loaded["items"] if f"{i['name']}.{i['type']}" == name), None)

    def exec(self, *command, user="administrator", **options):
        return execute(self.workspace, "--as", user, "--", *command, **options)

    def python(self, script, *arguments, **options):
        """Runs a client's script, configured by `muslin exec` alone. It must succeed. Returns what it printed."""
        done = self.exec(sys.executable, "-c", script, *arguments, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


def execute(workspace, *arguments, env=None, **options):
    """`muslin exec`, with the clients of this Python environment on the path."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [BINARY, "exec", "--data-dir", workspace.data, *arguments]
    environment = {**os.environ, "PATH": path, **(env or {})}
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=600, env=environment, check=False, **options
    )
