"""Items that speak T-SQL, made through Fabric's API and used through `muslin query`."""

import json
import uuid

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder
from serving import DFS


class Database:
    """A new item of a `managing.Remote`, or the one with this id."""

    def __init__(self, remote, kind="Warehouse", item=None, **fields):
        self.remote, self.name = remote, f"D{uuid.uuid4().hex}"
        self.id = item or remote.item(self.name, kind, **fields)
        self.tables = f"{DFS}/{remote.id}/{self.id}/Tables"

    def run(self, text, *flags, user="administrator"):
        return self.remote.server.workspace.muslin("query", self.id, text, *flags, "--as", user)

    def objects(self, text, **options):
        done = self.run(text, "--json", **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def rows(self, text, **options):
        return [tuple(row.values()) for row in self.objects(text, **options)]

    def error(self, text, **options):
        done = self.run(text, **options)
        assert (done.returncode, done.stdout) == (1, ""), done.stderr
        return done.stderr

    def listing(self, folder="Tables", user="administrator"):
        """The paths under a folder, as OneLake shows them."""
        query = {"resource": "filesystem", "recursive": "true", "directory": f"{self.id}/{folder}"}
        paths = self.remote.server.call("GET", f"{DFS}/{self.remote.id}", params=query, user=user)["paths"]
        return [path["name"].removeprefix(f"{self.id}/{folder}/") for path in paths]

    def published(self, table):
        """The rows that a Delta reader finds, once OneLake has been asked for them."""
        self.listing()
        found = DeltaTable(self.remote.on_disk(self.id, f"Tables/{table}"))
        rows = pa.table(QueryBuilder().register("t", found).execute("select * from t").read_all()).to_pylist()
        return sorted((tuple(row.values()) for row in rows), key=repr)


def endpoint(remote, parent):
    """That of a lakehouse or a SQL database."""
    return Database(remote, item=remote.ids()[f"{parent.name}.SQLEndpoint"])
