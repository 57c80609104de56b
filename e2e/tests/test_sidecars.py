"""The life of a sidecar's ports and of its process."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import tds
from managing import LONG_WAIT
from serving import Server, children, is_running, until
from wire import Wire, token_login

PLUGINS = (Path(__file__).parents[2] / "plugins.toml").read_text()

# Answers each connection with the names in its environment, and then with what the host has told it.
TELLER = """
import json, os, socket
host = socket.socket(fileno=0)
while (received := socket.recv_fds(host, 4, 1))[0]:
    handover = host.recv(int.from_bytes(received[0], "little"), socket.MSG_WAITALL)
    host.send(b"\\0")
    with socket.socket(fileno=received[1][0]) as client:
        client.sendall(json.dumps(list(os.environ)).encode() + handover)
"""


@pytest.fixture(autouse=True)
def warehouse(workspace):
    workspace.item("WH", "Warehouse", {})


def answers(server, address, host="localhost"):
    with Wire(server, address, host) as wire:
        wire.log_in("WH", token_login(server.token("database")))
        return ("ROW", 1) in wire.run("select 1")


def plugins(workspace, text):
    (file := workspace.root.parent / "plugins.toml").write_text(text)
    return "--plugins", file


def test_the_process_starts_late_restarts_and_dies_with_the_host(workspace):
    with Server(workspace, workspace.root) as server:
        address = tds.address(server)
        assert children(server.process.pid) == []
        assert answers(server, address, "127.0.0.1")
        (first,) = children(server.process.pid)
        os.kill(first, signal.SIGKILL)
        assert answers(server, address)
        until(lambda: first not in children(server.process.pid))
        (second,) = children(server.process.pid)
        with Wire(server, address):
            server.kill()
            until(lambda: not is_running(second))


def test_an_address_outlives_a_restart_unless_it_is_taken(workspace):
    with Server(workspace, workspace.root) as server:
        address = tds.address(server)
        other = server.call("POST", "/v1/workspaces", {"displayName": "other"})["id"]
        server.call("POST", f"/v1/workspaces/{other}/warehouses", {"displayName": "Elsewhere"})
        assert tds.address(server, other) != address
        assert answers(server, address)
        server.kill()
        server.start()
        assert answers(server, address)
        server.stop()
        with socket.create_server(("127.0.0.1", int(address.split(",")[1]))):
            server.start()
            moved = tds.address(server)
            assert moved != address and answers(server, moved)
        server.stop()
        server.start()
        assert answers(server, moved)


def test_a_run_serves_stored_addresses_with_no_server(workspace):
    workspace.pipeline("p", [LONG_WAIT])
    with Server(workspace, workspace.root) as server:
        address, _ = tds.address(server), server.token("database")

    def is_answered():
        with suppress(ConnectionRefusedError):
            return answers(server, address)

    with subprocess.Popen(workspace.command("run", workspace.root, "p", "--real-time")) as run:
        try:
            until(is_answered)
        finally:
            run.terminate()


def test_without_the_grant_nothing_is_served(workspace):
    with Server(workspace, workspace.root, *plugins(workspace, PLUGINS.replace(', "sidecar"', ""))) as server:
        assert tds.address(server).endswith(".not-served-by-muslin.invalid")


def test_any_program_can_be_a_sidecar_and_it_is_told_no_secret(workspace, tmp_path):
    (tmp_path / "teller").mkdir()
    (tmp_path / "teller/teller.py").write_text(TELLER)
    command = [sys.executable, str(tmp_path / "teller/teller.py")]
    (tmp_path / "teller/plugin.toml").write_text(f'name = "teller"\n[[sidecars]]\nname = "tds"\ncommand = {command}')
    entry = '\n[plugins.teller]\npath = "teller"\ngrants = ["sidecar"]\nreplaces = ["tds"]'
    with Server(workspace, workspace.root, *plugins(workspace, PLUGINS + entry), env={"PRIVATE": "1"}) as server:
        with socket.create_connection(("localhost", int(tds.address(server).split(",")[1])), timeout=120) as client:
            told = client.makefile().read()
        assert '"PATH"' in told and server.ids()[0] in told and told.count("BEGIN PRIVATE KEY") == 1
        assert '"PRIVATE"' not in told and server.info["client_secret"] not in told
