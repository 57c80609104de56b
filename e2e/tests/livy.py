"""Calls the Livy API of a lakehouse."""

from serving import until


class Livy:
    def __init__(self, server, name="LH"):
        self.server = server
        self.workspace_id, self.lakehouse_id = server.ids(f"{name}.Lakehouse")
        self.lakehouse = f"/v1/workspaces/{self.workspace_id}/lakehouses/{self.lakehouse_id}"
        self.root = f"{self.lakehouse}/livyapi/versions/2023-12-01"

    def request(self, method, path, body=None, **options):
        return self.server.request(method, f"{self.root}/{path}", body, **options)

    def call(self, method, path, body=None, **options):
        return self.server.call(method, f"{self.root}/{path}", body, **options)

    def create(self, collection, **body):
        """Returns its path."""
        response = self.request("POST", collection, body)
        assert response.status_code == 202, response.text
        return f"{collection}/{response.json()['id']}"

    def reaching(self, path, *states):
        return until(lambda: (shown := self.call("GET", path))["state"] in states and shown)

    def submit(self, session, code, kind="pyspark"):
        """Returns the statement's path."""
        return f"{session}/statements/{self.call('POST', f'{session}/statements', {'code': code, 'kind': kind})['id']}"

    def run(self, session, code, kind="pyspark"):
        return self.reaching(self.submit(session, code, kind), "available", "error")["output"]

    def text(self, session, code):
        output = self.run(session, code)
        assert output["status"] == "ok", output
        return output["data"]["text/plain"]

    def rows(self, session, query):
        output = self.run(session, query, "sql")
        assert output["status"] == "ok", output
        return output["data"]["application/json"]["data"]
