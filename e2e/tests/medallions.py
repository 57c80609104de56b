"""Writes projects of the metadata framework, and runs the real binary on them."""

import json
from textwrap import dedent

LAYERS = "".join(f'[[layer]]\nname = "{name}"\n' for name in ["bronze", "silver", "gold"])


def csv(header, *rows):
    return "".join(",".join("" if v is None else str(v) for v in row) + "\n" for row in [header.split(","), *rows])


class Project:
    """The workspace's folder is the project's."""

    def __init__(self, workspace, sample=False):
        self.workspace, self.root = workspace, workspace.root
        if sample:
            self.ok("init")
        else:
            self.write("layers.toml", LAYERS)

    def write(self, path, content):
        return self.workspace.write(path, dedent(content).lstrip("\n") if isinstance(content, str) else content)

    def entity(self, name, text):
        self.write(f"metadata/entities/{name}.toml", f'name = "{name}"\n' + dedent(text).lstrip("\n"))

    def edit(self, name, old, new):
        path = self.root / (name if name.endswith((".toml", ".py")) else f"metadata/entities/{name}.toml")
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def command(self, verb, *arguments):
        return self.workspace.command("medallion", verb, self.root, *arguments)

    def muslin(self, verb, *arguments):
        return self.workspace.muslin("medallion", verb, self.root, *arguments)

    def ok(self, verb, *arguments):
        done = self.muslin(verb, *arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def refused(self, verb, *arguments, code=1):
        done = self.muslin(verb, *arguments)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    def json(self, verb, *arguments):
        return json.loads(self.muslin(verb, *arguments, "--json").stdout)

    def run(self, *arguments):
        """What became of each entity, by its name. All must succeed."""
        return {it["entity"]: it for it in json.loads(self.ok("run", "--json", *arguments))["entities"]}

    def query(self, item, text, env=None):
        name = item if "_" in item else f"LH_{item.title()}"
        done = self.workspace.muslin("query", f"workspace-{env}/{name}" if env else name, text, "--json")
        assert done.returncode == 0, done.stderr
        return [tuple(row.values()) for row in json.loads(done.stdout)]

    def rows(self, entity, columns, env=None):
        layer, table = entity.split(".", 1)
        order = ", ".join(str(place + 1) for place in range(columns.count(",") + 1))
        return self.query(layer, f"select {columns} from {table} order by {order}", env)

    def folder(self, entity):
        """Of its table in Dev."""
        layer, table = entity.split(".", 1)
        (own,) = [it for it in json.loads(self.workspace.muslin("ls", "--json").stdout) if it["name"] == "workspace"]
        (item,) = [it for it in own["items"] if (it["name"], it["type"]) == (f"LH_{layer.title()}", "Lakehouse")]
        return self.workspace.data / "onelake" / own["id"] / item["id"] / "Tables" / table.replace(".", "/")

    def commits(self, entity):
        return len(list((self.folder(entity) / "_delta_log").glob("*.json")))
