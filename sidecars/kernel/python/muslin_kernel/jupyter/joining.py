"""Begins a session on the running server, with the same surroundings as a job's."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import requests

from muslin_kernel import context, history, surroundings
from muslin_kernel.errors import KernelError
from muslin_kernel.host import Host, refusal


def join(data_dir: str, principal: str | None, workspace: str | None) -> None:
    """The process must have no second thread yet."""
    command = [
        os.environ["MUSLIN_BINARY"],
        "env",
        "--json",
        "--data-dir",
        data_dir,
        *(["--as", principal] if principal else []),
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        reason = done.stderr.removeprefix("error: ").partition("\n")[0]
        hint = f"run `muslin up --data-dir {data_dir}`, and restart the kernel"
        raise KernelError(f"the kernel cannot reach a Muslin server: {reason}", hint)
    variables = json.loads(done.stdout)
    chosen = choose(variables, workspace)
    grant = {
        "grant_type": "client_credentials",
        "client_id": variables["AZURE_CLIENT_ID"],
        "client_secret": variables["AZURE_CLIENT_SECRET"],
    }
    host = Host(ask(variables, f"/_muslin/workspaces/{chosen}/sidecars/kernel"), grant, history.hide)
    context.begin(context.Session(host, [], temporary_folder(), dict(os.environ)))
    surroundings.enter()


def ask(variables: dict[str, str], path: str, **query: str | None) -> Any:
    with requests.Session() as http:
        http.trust_env = False
        headers = {"Authorization": f"Bearer {variables['FAB_TOKEN']}"}
        response = http.get(variables["MUSLIN_URL"] + path, params=query, headers=headers)
    if not response.ok:
        raise refusal(response)
    return response.json()


def choose(variables: dict[str, str], wanted: str | None) -> str:
    pages = [ask(variables, "/v1/workspaces")]
    while token := pages[-1].get("continuationToken"):
        pages.append(ask(variables, "/v1/workspaces", continuationToken=token))
    names = {each["id"]: each["displayName"] for page in pages for each in page["value"]}
    fitting = [key for key, name in names.items() if not wanted or wanted.lower() in (key, name.lower())]
    if len(fitting) != 1:
        problem = f"the server has no workspace `{wanted}`" if wanted else f"the server has {len(names)} workspaces"
        raise KernelError(
            problem, f"run `muslin kernel install --workspace NAME`, with one of: {', '.join(names.values())}"
        )
    return str(fitting[0])


def temporary_folder() -> Path:
    """Another process deletes it, however this one ends. That one sees none of the mounts that will be in it."""
    folder, (waiting, held) = tempfile.mkdtemp(prefix="muslin-kernel-"), os.pipe()
    if (first := os.fork()) == 0:
        # Twice, because Jupyter kills the kernel's group and its children.
        os.setsid()
        if os.fork() == 0:
            for inherited in (0, 1, 2, held):
                os.close(inherited)
            os.read(waiting, 1)
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)
    os.waitpid(first, 0)
    os.close(waiting)
    return Path(folder)
