"""The author's tools, used as docs/writing-plugins.md says. The slow tests need cargo, componentize-py and jco."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from copying import copy, failure, lookup
from fabric import BINARY, activity

ROOT = Path(__file__).parents[2]
TUTORIAL = ROOT / "docs/writing-plugins.md"
AUTHORED = Path(__file__).with_name("authored")
TOOLS = {"rust": "cargo", "python": "componentize-py", "javascript": "jco"}
SCRIPTS = {"python": "plugin.py", "javascript": "plugin.js"}


class Author:
    """Works in a scratch directory that is inside somebody's Cargo workspace, with a plugins.toml of its own."""

    def __init__(self, root, target):
        self.root, self.plugins = root, root / "config/plugins.toml"
        self.environment = {**os.environ, "CARGO_TARGET_DIR": str(target)}
        self.plugins.parent.mkdir()
        (root / "Cargo.toml").write_text("[workspace]\n")

    def plugin(self, *arguments, code=0, **variables):
        command = [BINARY, "plugin", *map(str, arguments), "--plugins", self.plugins]
        environment = {**self.environment, **variables}
        done = subprocess.run(command, cwd=self.root, env=environment, capture_output=True, text=True, timeout=900)
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def new(self, name, kind="activity", language="rust"):
        self.plugin("new", name, "--kind", kind, "--language", language)
        return self.root / name

    def build(self, name, language):
        assert shutil.which(TOOLS[language]), f"put {TOOLS[language]} on the PATH"
        assert self.plugin("build", name).stdout == f"{name}/plugin.wasm\n"

    def ship(self, name, kind, language, registry):
        """From nothing to an installed plugin whose project is gone."""
        project = self.new(name, kind, language)
        self.build(name, language)
        report = self.plugin("test", name).stdout
        assert report.endswith(" passed, 0 failed\n") and "skipped" not in report
        self.plugin("publish", f"{registry}/{language}/{name}:1", name)
        shutil.rmtree(project)
        self.plugin("add", f"{registry}/{language}/{name}:1", "--yes")

    def run(self, workspace, *activities):
        workspace.pipeline("p", list(activities))
        return workspace.run("p", "--plugins", self.plugins)


@pytest.fixture
def author(tmp_path, tmp_path_factory):
    (tmp_path / "author").mkdir()
    return Author(tmp_path / "author", tmp_path_factory.getbasetemp() / "authors-target")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def snippets():
    """Each block of code in the tutorial, after the link to the file that it is from."""
    found = re.findall(r"\]\((\.\./[^)]+)\):\n\n```\w+\n(.*?)```", TUTORIAL.read_text(), re.DOTALL)
    return [((TUTORIAL.parent / link).resolve(), code) for link, code in found]


def snippet(name):
    """The activity in one of the tutorial's JSON files."""
    return json.loads((AUTHORED / name).read_text())


def test_the_tutorial_shows_only_code_that_the_tests_run():
    assert len(snippets()) == len(re.findall(r"```(rust|python|js|json|toml)\n", TUTORIAL.read_text())) > 8
    for path, code in snippets():
        assert code in path.read_text(), path


def test_a_new_project_has_its_own_name_and_the_whole_sdk(author):
    project = author.new("word-count")
    assert 'activities = ["WordCount"]' in (project / "plugin.toml").read_text()
    assert "workspace" not in (project / "sdk/rust/Cargo.toml").read_text()
    assert "/plugin.wasm" in (project / ".gitignore").read_text()
    for path in [*ROOT.glob("wit/*.wit"), *ROOT.glob("sdk/rust/src/**/*.rs")]:
        assert (project / path.relative_to(ROOT)).read_text() == path.read_text()


def test_a_name_that_the_rust_template_needs_is_refused(author):
    assert "struct `Result`" in author.plugin("new", "result", code=2).stderr
    assert not (author.root / "result").exists()
    author.new("result", language="python")


def test_bad_usage_is_refused_before_anything_is_written(author):
    project = author.new("taken", language="python")
    for arguments, message in [
        (["new", "taken"], "exists already"),
        (["new", "Not_A_Name"], "small letters, digits and hyphens"),
        (["new", "list", "--kind", "item-type", "--language", "python"], "--language rust"),
        (["build", "nowhere"], "muslin plugin new"),
        (["test", "taken"], "muslin plugin build"),
    ]:
        assert message in author.plugin(*arguments, code=2).stderr
    edit(project / "plugin.toml", 'type = "object"', 'type = "thing"')
    assert "[settings.Taken]" in author.plugin("build", "taken", code=2).stderr
    assert [path.name for path in author.root.iterdir() if (path / "sdk").exists()] == ["taken"]


@pytest.mark.parametrize(("language", "missing"), [("rust", "rustc"), ("python", "python3"), ("javascript", "npm")])
def test_a_missing_toolchain_is_named(author, language, missing):
    author.new("lonely", language=language)
    assert f"`{missing}` is not on the PATH" in author.plugin("build", "lonely", code=1, PATH=str(author.root)).stderr


@pytest.mark.slow
@pytest.mark.parametrize("language", TOOLS)
def test_an_activity_goes_from_new_to_a_pipeline(author, registry, workspace, language):
    author.ship("word-count", "activity", language, registry)
    run = author.run(
        workspace,
        snippet("activity.json"),
        activity("long", "WordCount", text="a b", maxWords=1),
        activity("bad", "WordCount", text=7),
    )
    assert run["Count"]["output"] == {"words": 6, "distinct": 4}
    assert "[word-count] counting 6 words" in run.stderr
    assert run["long"]["error"]["errorCode"] == "TooManyWords"
    assert "`text`" in failure(run, "bad")


@pytest.mark.slow
@pytest.mark.parametrize("language", TOOLS)
def test_a_connector_goes_from_new_to_copy_and_lookup(author, registry, workspace, lakehouse, language):
    author.ship("calendar", "connector", language, registry)

    def calendar(**properties):
        return {"type": "Calendar", "typeProperties": properties}

    run = author.run(
        workspace,
        snippet("lookup.json"),
        lookup("first", calendar(days=1_000_000)),
        lookup("none", calendar(days=0), firstRowOnly=False),
        copy("many", calendar(days=30_000), lakehouse.table("days")),
        copy("few", calendar(days=2), lakehouse.table("few")),
        copy("back", lakehouse.table("few"), calendar(), after="few"),
        lookup("connected", {**calendar(), "externalReferences": {"connection": "any"}}),
    )
    assert run["Days"]["output"]["value"][2] == {"date": "2024-03-02", "weekday": 6, "weekend": True}
    assert run["first"]["output"]["firstRow"]["date"] == "2025-01-01"
    assert run["none"]["output"]["count"] == 0
    assert (run["many"]["output"]["rowsCopied"], run["back"]["output"]["rowsCopied"]) == (30_000, 2)
    assert re.search(r"\[calendar\] .*2025-01-02", run.stderr)
    assert "takes no connection" in failure(run, "connected")
    assert lakehouse.query("select count(*) as n from days where weekend") == [{"n": 8572}]


@pytest.mark.slow
def test_an_item_type_goes_from_new_to_a_run(author, registry, workspace):
    author.ship("checklist", "item-type", "rust", registry)
    workspace.item("ready", "Checklist", {"checklist.json": [{"title": "Load", "done": True}]})
    workspace.item("late", "Checklist", {"checklist.json": [{"title": "Load"}]})
    assert workspace.run("ready", "--plugins", author.plugins).status == "Succeeded"
    assert "still open: Load" in workspace.run("late", "--plugins", author.plugins).message


@pytest.mark.slow
def test_each_fault_of_a_plugin_reaches_its_author(author):
    project = author.new("faulty")
    edit(project / "src/lib.rs", "let words:", 'assert!(self.max_words.is_some(), "no most");\n        let words:')
    edit(project / "plugin.toml", "[settings.Faulty]", '[[item_types]]\nname = "Absent"\n\n[settings.Faulty]')
    case = '[[case]]\ntype = "Faulty"\nsettings = { text = "a", maxWords = 5 }\n'
    (project / "cases.toml").write_text(f'{case}output = {{ words = 2 }}\n{case}error = "long"\n')
    author.build("faulty", "rust")
    report = author.plugin("test", "faulty", code=1).stdout
    assert re.search(r"FAILED +Faulty: bad settings fail cleanly.*src/lib.rs:\d+.*no most", report, re.DOTALL)
    assert re.search(r"FAILED +its exports match its manifest\n.*item-type", report)
    assert re.search(r"FAILED +Absent: it has a valid schema", report)
    assert "`output.words` is 1, and 2 was expected" in report and "an error was expected" in report

    (project / "cases.toml").write_text(f"{case}rows = []\n")
    assert "`rows` does not apply" in author.plugin("test", "faulty", code=2).stderr
    edit(project / "plugin.toml", "0.1.0", "0.2.0")
    assert "has changed since it was built" in author.plugin("test", "faulty", code=2).stderr
    edit(project / "src/lib.rs", "let words:", "let wrods:")
    assert "src/lib.rs" in author.plugin("build", "faulty", code=1).stderr
    assert not (project / "plugin.wasm").exists()


@pytest.mark.slow
@pytest.mark.parametrize("language", SCRIPTS)
def test_a_script_has_http_time_and_tracebacks(author, workspace, lakehouse, api, language):
    project, script = author.new("probe", language=language), SCRIPTS[language]
    for name in ["plugin.toml", "cases.toml", script]:
        shutil.copy(AUTHORED / name, project)
    edit(project / "cases.toml", "http://127.0.0.1:8000", api.url)
    api.on("/tickets", lambda call: [{"id": int(call.query["page"])}] if int(call.query["page"]) < 3 else [])
    api.on("/import", lambda call: {"imported": len(json.loads(call.body))})
    author.build("probe", language)
    assert "0 failed" in author.plugin("test", "probe", TOKEN="sesame").stdout
    assert {call.headers["Authorization"] for call in api.seen("/tickets")} == {"Bearer sesame"}

    (project / "bad.toml").write_text('[[case]]\ntype = "Probe"\nsettings = { do = "list" }\n')
    assert "not a JSON object" in author.plugin("test", "probe", "--cases", "probe/bad.toml", code=1).stdout

    author.plugin("add", "./probe", "--yes")
    connected = {"externalReferences": {"connection": "api"}}
    tickets = {"type": "Tickets", "typeProperties": {"location": "Leeds"}, **connected}
    run = author.run(
        workspace,
        copy("in", tickets, lakehouse.table("tickets")),
        copy("out", lakehouse.table("tickets"), tickets, after="in"),
        activity("fail", "Probe", beside=connected, do="fail"),
        activity("crash", "Probe", do="crash"),
    )
    assert (run["out"]["output"]["rowsCopied"], run["out"]["output"]["imported"]) == (2, 2)
    assert "HTTP 404" in failure(run, "fail")
    line, message = len((project / script).read_text().rstrip("}\n").splitlines()), failure(run, "crash")
    assert "plugin `probe`" in message and "on purpose" in message
    assert re.search(rf'{script}(", line |:){line}\b', message), message
    assert "[probe] about to crash: \N{SNOWMAN}" in run.stderr
