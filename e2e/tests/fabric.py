"""Builds Fabric Git folders, and runs the real binary on them."""

import json
import os
import subprocess
import uuid
from dataclasses import dataclass
from pathlib import Path

BINARY = os.environ["MUSLIN"]
THIS_WORKSPACE = "00000000-0000-0000-0000-000000000000"


def expression(text):
    return {"value": text, "type": "Expression"}


def activity(name, kind, after=None, beside=None, **settings):
    """`after` maps activity names to conditions ("Completed Skipped"); `beside` holds keys such as `policy`."""
    edges = [{"activity": a, "dependencyConditions": c.split()} for a, c in (after or {}).items()]
    return {"name": name, "type": kind, "dependsOn": edges, "typeProperties": settings, **(beside or {})}


def set_variable(name, variable, text, after=None):
    return activity(name, "SetVariable", after, variableName=variable, value=expression(text))


@dataclass
class Run:
    code: int
    report: dict
    stderr: str

    @property
    def status(self):
        return self.report["status"]

    @property
    def message(self):
        return self.report["error"]["message"]

    @property
    def variables(self):
        return self.report["variables"]

    def all(self, name):
        return [entry for entry in self.report["activities"] if entry["name"] == name]

    def __getitem__(self, name):
        (entry,) = self.all(name)
        return entry


class Lakehouse:
    def __init__(self, workspace, name, logical_id):
        self.workspace, self.name, self.logical_id = workspace, name, logical_id

    def store(self, root):
        where = {"workspaceId": THIS_WORKSPACE, "artifactId": self.logical_id, "rootFolder": root}
        return {"linkedService": {"name": self.name, "properties": {"type": "Lakehouse", "typeProperties": where}}}

    def files(self, kind, folder=None, name=None, **settings):
        """The `datasetSettings` of a file or folder under `Files`."""
        given = {key: value for key, value in {"folderPath": folder, "fileName": name}.items() if value is not None}
        location = {"type": "LakehouseLocation", **given}
        return {"type": kind, "typeProperties": {"location": location, **settings}, **self.store("Files")}

    def table(self, name, **settings):
        """The `datasetSettings` of a table."""
        return {"type": "LakehouseTable", "typeProperties": {"table": name, **settings}, **self.store("Tables")}

    def path(self, relative):
        """Where `Files/...` or `Tables/...` is on disk."""
        listing = json.loads(self.workspace.muslin("ls", self.workspace.root, "--json").stdout)
        (item,) = [i for w in listing for i in w["items"] if (i["name"], i["type"]) == (self.name, "Lakehouse")]
        return self.workspace.data / "onelake" / item["workspaceId"] / item["id"] / relative

    def seed(self, relative, content):
        """Puts a file in the Git folder, from where it seeds `Files/`."""
        return self.workspace.write(f"{self.name}.Lakehouse/Files/{relative}", content)

    def query(self, sql):
        done = self.workspace.muslin("query", f"{self.name}.Lakehouse", sql, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


class Workspace:
    def __init__(self, scratch):
        self.root = Path(scratch) / "workspace"
        self.data = Path(scratch) / "data"
        self.root.mkdir()

    def write(self, relative, content):
        path = self.root / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def configure(self, text):
        self.write("muslin.toml", text)

    def item(self, name, kind, parts, logical_id=None):
        """Writes `name.kind/` with JSON `parts`, and returns its logical id."""
        logical_id = logical_id or str(uuid.uuid5(uuid.NAMESPACE_OID, f"{name}.{kind}"))
        platform = {"metadata": {"type": kind, "displayName": name}, "config": {"logicalId": logical_id}}
        for path, content in {".platform": platform, **parts}.items():
            self.write(f"{name}.{kind}/{path}", json.dumps(content))
        return logical_id

    def pipeline(self, name, activities, **properties):
        content = {"properties": {"activities": activities, **properties}}
        return self.item(name, "DataPipeline", {"pipeline-content.json": content})

    def lakehouse(self, name="LH", schemas=False):
        metadata = {"defaultSchema": "dbo"} if schemas else {}
        return Lakehouse(self, name, self.item(name, "Lakehouse", {"lakehouse.metadata.json": metadata}))

    def command(self, subcommand, *arguments):
        return [BINARY, subcommand, *map(str, arguments), "--data-dir", str(self.data)]

    def muslin(self, *arguments, env=None, timeout=180):
        environment = {**os.environ, **(env or {})}
        command = self.command(*arguments)
        return subprocess.run(command, capture_output=True, text=True, timeout=timeout, env=environment, check=False)

    def run(self, name, *flags, env=None, **parameters):
        given = [word for key, value in parameters.items() for word in ("--param", f"{key}={value}")]
        done = self.muslin("run", self.root, name, "--json", *given, *flags, env=env)
        assert done.stdout, done.stderr
        return Run(done.returncode, json.loads(done.stdout), done.stderr)

    def run_activities(self, *activities, **properties):
        """Runs a pipeline of these activities, whatever becomes of it."""
        self.pipeline("p", list(activities), **properties)
        return self.run("p")

    def succeed(self, *activities, **properties):
        run = self.run_activities(*activities, **properties)
        assert run.status == "Succeeded", run.stderr
        return run
