"""Builds warehouses and SQL databases in a Git folder, and the activities that use them."""

import json

from copying import copy, lookup, side
from fabric import THIS_WORKSPACE, activity

CASE_INSENSITIVE = "Latin1_General_100_CI_AS_KS_WS_SC_UTF8"


def sqlproj(properties="", items=""):
    groups = f"<PropertyGroup>{properties}</PropertyGroup><ItemGroup>{items}</ItemGroup>"
    return f'<Project DefaultTargets="Build"><Sdk Name="Microsoft.Build.Sql" Version="2.0.0" />{groups}</Project>'


class Activities:
    """`store` holds the keys that name a database, and `dataset_type` is the type of its datasets."""

    def __init__(self, store, dataset_type):
        self.store, self.dataset_type = store, dataset_type

    def table(self, name=None, **properties):
        return {"type": self.dataset_type, "typeProperties": {"table": name, **properties}, **self.store}

    def script(self, name, *blocks, after=None, **settings):
        scripts = [block if isinstance(block, dict) else {"type": "Query", "text": block} for block in blocks]
        return activity(name, "Script", after and {after: "Completed"}, self.store, scripts=scripts, **settings)

    def procedure(self, name, procedure, after=None, **arguments):
        settings = {"storedProcedureName": procedure, "storedProcedureParameters": typed(arguments)}
        return activity(name, "SqlServerStoredProcedure", after and {after: "Completed"}, self.store, **settings)

    def ask(self, name, query=None, after=None, **source):
        """A Lookup of all the rows."""
        return lookup(name, self.table(), after, {"sqlReaderQuery": query, **source}, firstRowOnly=False)

    def load(self, name, blob, text, table, after=None, schema=None, translator=None, **sink):
        """A Copy of CSV text."""
        blob.put({f"in/{name}.csv": text})
        target = side(self.table(table, schema=schema), **sink)
        return copy(name, blob.csv("in", f"{name}.csv"), target, after, translator=translator)


def typed(arguments):
    """Each is a type and a value."""
    return {name: {"type": kind, "value": value} for name, (kind, value) in arguments.items()}


def connection(name, dataset_type="AzureSqlTable"):
    return Activities({"externalReferences": {"connection": name}}, dataset_type)


def service(kind, reference, **properties):
    where = {"workspaceId": THIS_WORKSPACE, "artifactId": reference, **properties}
    return Activities(
        {"linkedService": {"name": "s", "properties": {"type": kind, "typeProperties": where}}}, kind + "Table"
    )


class SqlItem(Activities):
    def __init__(self, workspace, name, kind, **files):
        self.workspace, self.name = workspace, f"{name}.{kind}"
        named = service("DataWarehouse" if kind == "Warehouse" else "FabricSqlDatabase", workspace.item(name, kind, {}))
        super().__init__(named.store, named.dataset_type)
        self.write(**files)

    def write(self, **files):
        """Each name gets `.sql`, unless it has a dot. None removes the file."""
        for name, text in files.items():
            path = self.workspace.write(f"{self.name}/{name if '.' in name else name + '.sql'}", text or "")
            if text is None:
                path.unlink()

    def attempt(self, sql):
        """Loads the folder as it is now, and then queries."""
        assert self.workspace.muslin("ls", self.workspace.root).returncode == 0
        return self.workspace.muslin("query", self.name, sql, "--json")

    def rows(self, sql):
        done = self.attempt(sql)
        assert done.returncode == 0, done.stderr
        return [list(row.values()) for row in json.loads(done.stdout or "[]")]

    def fault(self, sql="SELECT 1"):
        done = self.attempt(sql)
        assert done.returncode != 0, done.stdout
        return done.stderr


def values(run, name):
    """The rows of a Lookup, or of a Script's first result, as lists."""
    assert run[name]["status"] == "Succeeded", run[name]["error"]
    output = run[name]["output"]
    return [list(row.values()) for row in (output["value"] if "value" in output else output["resultSets"][0]["rows"])]
