"""Git integration, against the machine's own `git`."""

import json
import os
import subprocess
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from fabric import THIS_WORKSPACE
from managing import NOBODY, Remote, platform, refusal, staffed_server
from promoting import assert_is_an_empty_copy, calling, furnish, project, query, redefine, settings, waiting
from serving import Server

OVERRIDE = {"options": {"allowOverrideItems": True}}
PARTS = "pipeline-content.json"


def git(folder, *arguments):
    command = ["git", "-C", folder, "-c", "user.name=Bo", "-c", "user.email=bo@example.com", *arguments]
    environment = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    return subprocess.check_output(command, text=True, env=environment).strip()


def provider(repository, **details):
    names = {"organizationName": "org", "projectName": "project", "repositoryName": repository}
    return {"gitProviderType": "AzureDevOps", **names, "branchName": "main", "directoryName": "/", **details}


class Linked(Remote):
    def __init__(self, server, repository=None):
        super().__init__(server)
        self.repository = repository or uuid.uuid4().hex

    def connect(self, strategy=None, **details):
        self.call("POST", "/git/connect", {"gitProviderDetails": provider(self.repository, **details)})
        return self.call("POST", "/git/initializeConnection", {"initializationStrategy": strategy} if strategy else {})

    def commit(self, **fields):
        self.call("POST", "/git/commitToGit", {"mode": "All", **fields})

    def updating(self, **fields):
        status = self.call("GET", "/git/status")
        body = {"workspaceHead": status["workspaceHead"], "remoteCommitHash": status["remoteCommitHash"], **fields}
        return "POST", "/git/updateFromGit", body

    def update(self, **fields):
        self.call(*self.updating(**OVERRIDE, **fields))

    def changes(self):
        found = self.call("GET", "/git/status")["changes"]
        states = ("workspaceChange", "remoteChange", "conflictType")
        return {it["itemMetadata"]["displayName"]: tuple(it.get(state) for state in states) for it in found}


class Clone:
    """A colleague's."""

    def __init__(self, linked, folder):
        origin = linked.server.workspace.data / "programs/git/remotes/dev.azure.com/org/project" / linked.repository
        self.folder = folder / "clone"
        git(folder, "clone", "--quiet", origin, self.folder)

    def read(self, path):
        git(self.folder, "pull", "--quiet")
        return json.loads((self.folder / path).read_text())

    def push(self, files):
        """None removes a path."""
        for path, content in files.items():
            if content is None:
                git(self.folder, "rm", "--quiet", "-r", path)
                continue
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(content if isinstance(content, str) else json.dumps(content))
        git(self.folder, "add", "--all")
        git(self.folder, "commit", "--quiet", "--message", "edit")
        git(self.folder, "push", "--quiet")


def folder_of(name, kind, parts):
    return {f"{name}.{kind}/{path}": it for path, it in {".platform": platform(name, kind), **parts}.items()}


def eventhouse_with(schema, **properties):
    """The eventhouse `H` with its database `K`."""
    parent = {"parentEventhouseItemId": platform("H", "Eventhouse")["config"]["logicalId"]}
    parts = {"DatabaseProperties.json": {"databaseType": "ReadWrite", **parent, **properties}}
    house = folder_of("H", "Eventhouse", {"EventhouseProperties.json": {}})
    return house | folder_of("K", "KQLDatabase", parts | {"DatabaseSchema.kql": schema})


@pytest.fixture
def linked(tenant):
    """Has committed the pipeline `Child`, and `Parent`, which calls it."""
    linked = Linked(tenant)
    linked.child = linked.item("Child", "DataPipeline", waiting(1))
    linked.parent = linked.item("Parent", "DataPipeline", calling(linked, linked.child))
    assert linked.connect()["requiredAction"] == "CommitToGit"
    linked.commit(comment='first\ndata 0\n"quoted" é')
    return linked


@pytest.fixture
def clone(linked, tmp_path):
    return Clone(linked, tmp_path)


def test_git_sees_our_commit_with_logical_ids(linked, clone):
    assert git(clone.folder, "log", "--format=%an: %B") == 'administrator: first\ndata 0\n"quoted" é'
    git(clone.folder, "fsck", "--strict")
    assert linked.call("GET", "/git/connection")["gitSyncDetails"]["head"] == git(clone.folder, "rev-parse", "HEAD")
    call = clone.read(f"Parent.DataPipeline/{PARTS}")["properties"]["activities"][0]["typeProperties"]
    logical_id = clone.read("Child.DataPipeline/.platform")["config"]["logicalId"]
    assert call == {"pipelineId": logical_id, "workspaceId": THIS_WORKSPACE}
    assert linked.changes() == {}
    assert linked.refusal("POST", "/git/commitToGit", {"mode": "All"}) == (400, "NoChangesToCommit")


def test_we_see_gits_commit(linked, clone):
    added = {f"jobs/{path}": it for path, it in folder_of("New", "DataPipeline", waiting(3)).items()}
    edited = {f"Child.DataPipeline/{PARTS}": waiting(2)[PARTS], "Parent.DataPipeline": None, "README.md": "ours"}
    clone.push(added | edited)
    remote_changes = {"New": "Added", "Child": "Modified", "Parent": "Deleted"}
    assert linked.changes() == {name: (None, change, "None") for name, change in remote_changes.items()}
    assert linked.refusal(*linked.updating()) == (400, "OverrideItemsNotAllowed")
    linked.update()
    assert linked.ids().keys() == {"Child.DataPipeline", "New.DataPipeline"}
    assert linked.ids()["Child.DataPipeline"] == linked.child and settings(linked, "Child")["waitTimeInSeconds"] == 2
    assert [it["displayName"] for it in linked.call("GET", "/folders")["value"]] == ["jobs"]
    assert linked.changes() == {}
    linked.call("DELETE", f"/items/{linked.child}")
    linked.commit()
    git(clone.folder, "pull", "--quiet")
    assert git(clone.folder, "ls-tree", "--name-only", "HEAD").split() == ["README.md", "jobs"]


def test_layout_is_no_change_and_the_same_change_is_no_conflict(linked, clone):
    clone.push({f"Child.DataPipeline/{PARTS}": json.dumps(waiting(1)[PARTS], indent=4, sort_keys=True)})
    assert linked.changes() == {}
    clone.push({f"Child.DataPipeline/{PARTS}": waiting(2)[PARTS]})
    redefine(linked, linked.child, waiting(2))
    assert linked.changes() == {"Child": ("Modified", "Modified", "SameChanges")}
    linked.update()
    assert linked.changes() == {}


@pytest.mark.parametrize(
    ("policy", "seconds", "left"),
    [("PreferRemote", 2, {}), ("PreferWorkspace", 3, {"Child": ("Modified", None, "None")})],
)
def test_a_conflict_needs_a_policy(linked, clone, policy, seconds, left):
    clone.push({f"Child.DataPipeline/{PARTS}": waiting(2)[PARTS]})
    redefine(linked, linked.child, waiting(3))
    assert linked.changes() == {"Child": ("Modified", "Modified", "Conflict")}
    assert linked.refusal("POST", "/git/commitToGit", {"mode": "All"}) == (400, "WorkspaceHeadMismatch")
    assert linked.refusal(*linked.updating(**OVERRIDE)) == (400, "MissingWorkspaceConflictResolution")
    linked.update(conflictResolution={"conflictResolutionType": "Workspace", "conflictResolutionPolicy": policy})
    assert (settings(linked, "Child")["waitTimeInSeconds"], linked.changes()) == (seconds, left)


def test_a_selective_commit_leaves_the_rest(linked):
    chosen, _ = linked.pipeline("Chosen"), linked.pipeline("Left")
    stale = {"mode": "All", "workspaceHead": "0" * 40}
    assert linked.refusal("POST", "/git/commitToGit", stale) == (400, "WorkspaceHeadMismatch")
    linked.commit(mode="Selective", items=[{"objectId": chosen}])
    assert linked.changes() == {"Left": ("Added", None, "None")}


def test_logical_ids_survive_renames_on_either_side(linked, clone):
    other = Linked(linked.server, linked.repository)
    assert other.connect()["requiredAction"] == "UpdateFromGit"
    other.update()
    copy, before = other.ids()["Child.DataPipeline"], clone.read("Child.DataPipeline/.platform")
    linked.call("PATCH", f"/items/{linked.child}", {"displayName": "Renamed"})
    linked.pipeline("Child")
    linked.commit()
    after = clone.read("Child.DataPipeline/.platform")
    assert (after["metadata"]["displayName"], after["config"]) == ("Renamed", before["config"])
    other.update()
    assert (
        len(other.ids()) == 3 and other.ids()["Renamed.DataPipeline"] == settings(other, "Parent")["pipelineId"] == copy
    )
    after["metadata"]["displayName"] = "Again"
    clone.push(
        {"Child.DataPipeline": None, "x.DataPipeline/.platform": after, f"x.DataPipeline/{PARTS}": waiting(1)[PARTS]}
    )
    linked.update()
    assert linked.ids()["Again.DataPipeline"] == linked.child and linked.changes() == {}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (folder_of("no good", "Lakehouse", {}), "no good"),
        (folder_of("Z", "Nonsense", {}), "Nonsense"),
        (folder_of("parent", "DataPipeline", waiting(1)), "already in use"),
        ({"Child.DataPipeline": None}, "which `Parent` uses"),
        (eventhouse_with(".create table T (a: long)\n\n.alter table Absent policy update @'[]'"), "Absent"),
        (eventhouse_with("", oneLakeStandardStoragePeriod="soon"), "must be in days"),
        (eventhouse_with("") | {"K.KQLDatabase/DatabaseProperties.json": "{"}, "DatabaseProperties.json"),
        (folder_of("W", "Warehouse", project("a nonsense")), "t.sql"),
    ],
)
def test_a_failed_update_changes_nothing(linked, clone, files, words):
    database = linked.item("DB", "SQLDatabase", project("a int"))
    linked.item("House", "Eventhouse")
    query(linked, "House.KQLDatabase", ".set E <| print a = 1")
    linked.commit()
    assert clone.read("DB.SQLDatabase/.platform")["config"]["logicalId"] == database
    widened = {"DB.SQLDatabase/t.sql": project("a int, b int")["t.sql"]}
    widened["House.KQLDatabase/DatabaseSchema.kql"] = ".create-merge table E (a: long, b: long)"
    clone.push(folder_of("Fine", "DataPipeline", waiting(1)) | widened | files)
    query(linked, "DB.SQLDatabase", "INSERT t VALUES (1)")
    before = linked.ids(), linked.call("GET", "/git/status")
    refused = linked.request(*linked.updating(**OVERRIDE))
    assert refused.status_code in (400, 409) and words in refused.json()["message"]
    assert (linked.ids(), linked.call("GET", "/git/status")) == before
    assert query(linked, "DB.SQLDatabase", "SELECT * FROM t") == [[1]]
    assert query(linked, "House.KQLDatabase", "E") == [[1]]


@pytest.mark.parametrize(
    "files",
    [
        eventhouse_with("", databaseType="Shortcut"),
        eventhouse_with(".create table T (a: long)\n\n.create-or-alter continuous-export C to table X <| T"),
        eventhouse_with(".set T <| database('Later').T"),
    ],
)
def test_a_database_that_cannot_run_here_arrives_and_holds_up_nothing(linked, clone, files):
    clone.push(files)
    linked.update()
    assert linked.changes() == {}
    assert linked.server.workspace.muslin("query", linked.ids()["K.KQLDatabase"], "print 1").returncode == 1
    clone.push(eventhouse_with(".create table T (a: long)"))
    linked.update()
    assert query(linked, "K.KQLDatabase", "T | count") == [[0]]


def test_a_database_that_arrives_with_its_eventhouse_is_deleted_with_it(linked, clone):
    before = linked.ids()
    clone.push(eventhouse_with(".create table T (a: long)"))
    linked.update()
    assert query(linked, "K.KQLDatabase", "T | count") == [[0]]
    linked.call("DELETE", f"/items/{linked.ids()['H.Eventhouse']}")
    assert linked.ids() == before


def test_an_item_that_cannot_be_exported_stops_only_its_own_commit(workspace):
    workspace.pipeline("P", [])
    workspace.item("K", "KQLDatabase", {"DatabaseProperties.json": "{"})
    with Server(workspace, workspace.root) as server:
        path, details = f"/v1/workspaces/{server.ids()[0]}", {"gitProviderDetails": provider("repository")}
        server.call("POST", f"{path}/git/connect", details)
        server.call("POST", f"{path}/git/initializeConnection", {})
        changed = [it["itemMetadata"] for it in server.call("GET", f"{path}/git/status")["changes"]]
        ids = {it["displayName"]: it["itemIdentifier"] for it in changed}
        assert ids.keys() == {"K", "P"}
        refused = server.request("POST", f"{path}/git/commitToGit", {"mode": "All"})
        assert refused.status_code == 400 and "`K.KQLDatabase` cannot be exported" in refused.json()["message"]
        server.call("POST", f"{path}/git/commitToGit", {"mode": "Selective", "items": [ids["P"]]})
        assert len(server.call("GET", f"{path}/git/status")["changes"]) == 1


def test_items_survive_a_commit_and_an_update_without_their_data(tenant):
    source = Linked(tenant)
    furnish(source)
    source.connect(directoryName="/fabric/dev")
    source.commit()
    target = Linked(tenant, source.repository)
    target.connect(directoryName="fabric/dev")
    target.update()
    assert_is_an_empty_copy(source, target)
    assert source.changes() == target.changes() == {}
    query(source, "WH.Warehouse", "ALTER TABLE sales ADD note varchar(9)")
    assert source.changes() == {"WH": ("Modified", None, "None")}
    source.commit()
    target.update()
    assert query(target, "WH.Warehouse", "SELECT * FROM sales") == [[7, None]]


def test_disconnecting_keeps_the_items_and_connecting_again_pairs_them(linked, clone):
    assert linked.refusal("POST", "/git/connect", {}) == (409, "WorkspaceAlreadyConnectedToGit")
    linked.call("POST", "/git/disconnect")
    assert linked.call("GET", "/git/connection")["gitConnectionState"] == "NotConnected"
    assert linked.refusal("GET", "/git/status") == (400, "WorkspaceNotConnectedToGit")
    assert linked.connect()["requiredAction"] == "None"
    linked.call("POST", "/git/disconnect")
    redefine(linked, linked.child, waiting(9))
    linked.call("POST", "/git/connect", {"gitProviderDetails": provider(linked.repository)})
    assert linked.refusal("POST", "/git/initializeConnection", {}) == (400, "MissingInitializationPolicy")
    linked.call("POST", "/git/initializeConnection", {"initializationStrategy": "PreferWorkspace"})
    linked.commit()
    assert clone.read(f"Child.DataPipeline/{PARTS}") == waiting(9)[PARTS]


def test_roles(linked):
    linked.grant("viewer", "Viewer")
    linked.grant("member", "Member")
    assert linked.refusal("GET", "/git/status", user="viewer")[0] == 403
    assert linked.refusal("POST", "/git/commitToGit", {"mode": "All"}, user="viewer")[0] == 403
    assert linked.refusal("POST", "/git/disconnect", user="member")[0] == 403
    assert linked.call("GET", "/git/myGitCredentials", user="member") == {"source": "None"}
    linked.call("PATCH", "/git/myGitCredentials", {"source": "Automatic"}, user="member")
    assert linked.call("GET", "/git/status", user="member")["changes"] == []
    assert refusal(linked.server.request("GET", "/v1/admin/workspaces/discoverGitConnections", user="member"))[0] == 403


@pytest.mark.parametrize(
    "details", [{"repositoryName": ".."}, {"branchName": "a..b"}, {"directoryName": "a/../b"}, {"projectName": "a/b"}]
)
def test_a_name_that_no_path_can_hold_is_refused(remote, details):
    assert remote.refusal("POST", "/git/connect", {"gitProviderDetails": provider("r", **details)})[0] == 400


def test_a_branch_has_one_base(linked):
    branch, stranger = Linked(linked.server, linked.repository), Linked(linked.server)
    branch.connect(branchName="feature")
    stranger.connect()
    relation = {"relatedWorkspaceId": linked.id, "relationType": "Base"}
    assert stranger.refusal("POST", "/git/workspaceRelations", relation)[1] == "WorkspaceRelationRootDirectoryMismatch"
    branch.call("POST", "/git/workspaceRelations", relation)
    assert branch.refusal("POST", "/git/workspaceRelations", relation) == (409, "WorkspaceRelationAlreadyExists")
    (seen,) = linked.call("GET", "/git/workspaceRelations")["value"]
    assert (seen["relatedWorkspaceId"], seen["relationType"]) == (branch.id, "Branch")
    branch.call("DELETE", "")
    assert linked.call("GET", "/git/workspaceRelations")["value"] == []


class SmartHttp(BaseHTTPRequestHandler):
    """Git's own CGI program, for whoever has the token."""

    def do_GET(self):
        if self.headers["Authorization"] != "Bearer sesame":
            return self.send_error(403)
        path, _, query = self.path.partition("?")
        variables = {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command, "REMOTE_USER": "bo"}
        variables |= {"GIT_PROJECT_ROOT": str(self.server.root), "GIT_HTTP_EXPORT_ALL": "1", "PATH": os.environ["PATH"]}
        variables["CONTENT_TYPE"] = self.headers.get("Content-Type", "")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.wfile.write(
            b"HTTP/1.0 200 OK\r\n" + subprocess.check_output(["git", "http-backend"], input=body, env=variables)
        )

    do_POST = do_GET


@pytest.fixture
def git_server(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), SmartHttp) as server:
        server.root = tmp_path
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_bindings_lead_to_a_folder_and_to_a_server(tmp_path, git_server, monkeypatch):
    repository = tmp_path / "shop.git"
    git(tmp_path, "init", "--quiet", "--bare", "--initial-branch=main", repository)
    monkeypatch.setenv("GIT_TOKEN", "sesame")
    bindings = f"""
        [connections]
        "dev.azure.com/org/project/shop".folder = "{repository}"
        "dev.azure.com/org/project/closed".url = "{git_server}/shop.git"
        {NOBODY} = {{ url = "{git_server}/shop.git", auth = {{ type = "bearer", token = {{ env = "GIT_TOKEN" }} }} }}
    """
    with staffed_server(tmp_path, "--allow-folder", repository, configuration=bindings) as server:
        by_name, by_id = Linked(server, "shop"), Linked(server)
        by_name.pipeline("P")
        by_name.connect()
        by_name.commit()
        for details, code in [
            (provider("shop", branchName="x"), "ResourceNotFound"),
            (provider("closed"), "RequestFailed"),
        ]:
            assert by_id.refusal("POST", "/git/connect", {"gitProviderDetails": details}) == (400, f"GitProvider{code}")
        github = {
            "gitProviderDetails": {
                "gitProviderType": "GitHub",
                "ownerName": "o",
                "repositoryName": "r",
                "branchName": "main",
            }
        }
        assert by_id.refusal("POST", "/git/connect", github)[0] == 400
        credentials = {"source": "ConfiguredConnection", "connectionId": NOBODY}
        by_id.call("POST", "/git/connect", {**github, "myGitCredentials": credentials})
        by_id.call("POST", "/git/initializeConnection", {})
        server.stop()
        server.start()
        by_id.update()
        by_id.pipeline("Q")
        by_id.commit()
        assert git(repository, "ls-tree", "--name-only", "main").split() == ["P.DataPipeline", "Q.DataPipeline"]
        by_id.grant("member", "Member")
        assert by_id.refusal("GET", "/git/status", user="member") == (400, "GitCredentialsNotConfigured")
