import pytest
from browsing import chromium
from copying import BLOB_BINDING, Blob
from fabric import Workspace
from managing import Remote, staffed_server
from oci import running_registry
from serving import STAFFED, Server
from sql_items import SqlItem, connection
from storing import Folder
from web import bind, serving


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture
def lakehouse(workspace):
    return workspace.lakehouse()


@pytest.fixture
def blob(workspace):
    return Blob(workspace)


@pytest.fixture
def server(workspace, lakehouse):
    """Serves the workspace, which has the lakehouse `LH` and a user for each role."""
    workspace.configure(STAFFED)
    with Server(workspace, workspace.root) as running:
        yield running


@pytest.fixture
def api(workspace):
    """A server that the connection `api` is bound to."""
    with serving() as server:
        bind(workspace, server.url)
        yield server


@pytest.fixture(scope="module")
def tenant(tmp_path_factory):
    """One server for a whole file of tests, with a user for each role."""
    with staffed_server(tmp_path_factory.mktemp("tenant")) as running:
        yield running


@pytest.fixture
def remote(tenant):
    """A new workspace of that server."""
    return Remote(tenant)


@pytest.fixture(scope="module")
def onelake(tmp_path_factory):
    """Like `server`, but shared by a module, and with the lakehouse `Other` too."""
    workspace = Workspace(tmp_path_factory.mktemp("onelake"))
    workspace.lakehouse()
    workspace.lakehouse("Other")
    workspace.configure(STAFFED)
    with Server(workspace, workspace.root) as running:
        yield running


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    """A workspace whose runs go to a server that a module shares, so that the kernel's libraries load once."""
    workspace = Workspace(tmp_path_factory.mktemp("warm"))
    workspace.configure('[vaults.shop]\nsecrets = { key = { env = "KEY" } }\n')
    with Server(workspace, workspace.root, env={"KEY": "<open&sesame>" * 6}) as running:
        workspace.server = running
        yield workspace


@pytest.fixture
def files(onelake):
    """A folder of the test's own under `Files`, which does not exist yet."""
    return Folder(onelake)


@pytest.fixture(params=["Warehouse", "SQLDatabase", "server"])
def database(request, workspace, blob, monkeypatch):
    """An empty database that speaks T-SQL. The server is another Muslin, which the connection reaches over TDS."""
    if request.param != "server":
        return SqlItem(workspace, "D", request.param)
    remote = request.getfixturevalue("remote")
    shown = remote.call("GET", f"/sqlDatabases/{remote.item('D', 'SQLDatabase')}")["properties"]
    url = f"sqlserver://{shown['serverFqdn'].replace(',', ':')}/{shown['databaseName']}"
    auth = '{ type = "bearer", token = { env = "SQL_TOKEN" } }'
    workspace.configure(f'{BLOB_BINDING}[connections.far]\nurl = "{url}"\nauth = {auth}\n')
    monkeypatch.setenv("SQL_TOKEN", remote.server.token("database"))
    monkeypatch.setenv("SSL_CERT_FILE", str(remote.server.workspace.data / "ca-bundle.pem"))
    return connection("far")


@pytest.fixture(scope="module")
def browser():
    with chromium() as it:
        yield it


@pytest.fixture
def registry(tmp_path):
    with running_registry(tmp_path / "registry") as address:
        yield address
