"""Eventhouses in Git folders, and Kusto's REST API."""

import json

KUSTO = "https://kusto.kusto.windows.net"


def kql_database(workspace, name="DB", schema=""):
    """In the eventhouse `House`. Returns its logical id."""
    house = workspace.item("House", "Eventhouse", {"EventhouseProperties.json": {}})
    workspace.write(f"{name}.KQLDatabase/DatabaseSchema.kql", schema)
    properties = {"databaseType": "ReadWrite", "parentEventhouseItemId": house}
    return workspace.item(name, "KQLDatabase", {"DatabaseProperties.json": properties})


def rows(workspace, text, item="DB"):
    """Through `muslin query`."""
    done = workspace.muslin("query", item, text, "--json")
    assert done.returncode == 0, done.stderr
    return [list(row.values()) for row in json.loads(done.stdout)]


def address(server, name="House.Eventhouse"):
    workspace, item = server.ids(name)
    return server.call("GET", f"/v1/workspaces/{workspace}/eventhouses/{item}")["properties"]["queryServiceUri"]


def post(server, url, body=None, user="administrator", audience=KUSTO, headers=None, **options):
    headers = {"Authorization": f"Bearer {server.token(audience, user)}", **(headers or {})}
    return server.http.post(url, json=body, headers=headers, **options)


def ask(server, url, text, database="DB", properties=None, **options):
    path = "mgmt" if text.startswith(".") else "query"
    return post(server, f"{url}/v1/rest/{path}", {"db": database, "csl": text, "properties": properties}, **options)


def answer(server, url, text, **options):
    response = ask(server, url, text, **options)
    assert response.ok, response.text
    return response.json()["Tables"][0]["Rows"]
