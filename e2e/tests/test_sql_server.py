"""Connecting to a SQL Server. Another Muslin plays it, and the activities' own tests cover what it is asked."""

import socket
import threading

from copying import failure
from sql_items import connection, values

BEARER = '{ type = "bearer", token = { env = "GOOD" } }'


def test_a_connection_needs_trust_credentials_and_a_server_that_speaks_tds(workspace, remote):
    shown = remote.call("GET", f"/sqlDatabases/{remote.item('D', 'SQLDatabase')}")["properties"]
    server = f"sqlserver://{shown['serverFqdn'].replace(',', ':')}"
    url = f"{server}/{shown['databaseName']}"
    trusting = f"{url}?trustServerCertificate=true"
    with socket.create_server(("127.0.0.1", 0)) as other:

        def answer():
            with other.accept()[0] as client:
                client.recv(4096)
                client.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

        threading.Thread(target=answer, daemon=True).start()
        bindings = {
            "trusting": (trusting, BEARER),
            "unnamed": (f"{server}?trustServerCertificate=true", BEARER),
            "wary": (url, BEARER),
            "forged": (trusting, BEARER.replace("GOOD", "BAD")),
            "password": (trusting, '{ type = "basic", username = "sa", password = { env = "BAD" } }'),
            "keyed": (f"{url}?certificate=/etc/key", BEARER),
            "other": (f"sqlserver://127.0.0.1:{other.getsockname()[1]}", BEARER),
        }
        tables = [f'[connections.{name}]\nurl = "{url}"\nauth = {auth}\n' for name, (url, auth) in bindings.items()]
        workspace.configure("".join(tables))
        query = "SELECT DB_NAME() AS name, REPLICATE(CAST('ab' AS varchar(max)), 50000) AS long"
        named = {"database": shown["databaseName"]}
        workspace.pipeline("p", [connection(name).script(name, query, **named) for name in bindings])
        run = workspace.run("p", env={"GOOD": remote.server.token("database"), "BAD": "n0t-the-secret"})
    assert values(run, "trusting") == values(run, "unnamed") == [[shown["databaseName"], "ab" * 50000]]
    assert "certificate" in failure(run, "wary")
    assert "Msg 18456" in failure(run, "forged") and "Msg 18456" in failure(run, "password")
    assert "`certificate` is not allowed" in failure(run, "keyed")
    assert "cannot connect" in failure(run, "other")
    assert "n0t-the-secret" not in run.stderr
