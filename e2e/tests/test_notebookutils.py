"""`notebookutils` beyond files, `sempy.fabric` and pyodbc. The cells hold the assertions."""

import pytest
from fabric import THIS_WORKSPACE, activity
from notebooks import PYTHON, notebook, printed
from serving import Server
from sql_items import SqlItem
from test_notebook_files import PRELUDE, check

CONNECTING = """
import struct, pyodbc, sqlalchemy, pandas
import sempy.fabric as fabric
token = notebookutils.credentials.getToken("pbi").encode("utf-16-le")
def connect(server, database, more=""):
    text = f"Driver={{ODBC Driver 18 for SQL Server}};Server={server};Database={{{database}}};{more}"
    return pyodbc.connect(text, attrs_before={1256: struct.pack("<I", len(token)) + token})
def properties(collection):
    listed = fabric.FabricRestClient().get(f"/v1/workspaces/{fabric.get_workspace_id()}/{collection}")
    return listed.json()["value"][0]["properties"]
"""


def test_secrets_variables_and_the_old_name(workspace, lakehouse):
    variables = [{"name": "size", "type": "Integer", "value": 3}, {"name": "name", "type": "String", "value": "n"}]
    workspace.item("VL", "VariableLibrary", {"variables.json": {"variables": variables}})
    workspace.configure('[vaults.shop]\nsecrets = { key = { env = "KEY" } }\n')
    cell = """
        import jwt, pickle, mssparkutils.fs
        from notebookutils.mssparkutils.credentials import getSecret, getToken, isValidToken, putSecret
        assert mssparkutils.fs is fs and notebookutils.mssparkutils.fs is fs
        print("got", getSecret("https://shop.vault.azure.net/", "key"))
        putSecret("shop", "other", "second-secret")
        assert getSecret("shop", "other") == "second-secret"
        with fails(Exception, "none"): getSecret("shop", "none")
        with fails(Exception, "no Key Vault"): getSecret("https://example.test/", "key")
        with fails(Exception, "no name"): getSecret("shop", "../../other/secrets/key")
        assert jwt.decode(getToken("keyvault"), options={"verify_signature": False})["aud"] == "https://vault.azure.net"
        assert all(isValidToken(getToken(each)) for each in ["pbi", "Storage", "kusto", "https://a.test/"])
        assert not isValidToken("text") and not isValidToken(jwt.encode({"exp": 1}, "k" * 32))
        with fails(Exception, "not a valid resource"): getToken("nothing")

        library = pickle.loads(pickle.dumps(notebookutils.variableLibrary.getLibrary("VL")))
        assert (library.size, library["name"], library.name, library.getVariable("size")) == (3, "n", "n", 3)
        assert notebookutils.variableLibrary.get("$(/**/VL/size)") == 3
        with fails(AttributeError, "no variable `Size`"): library.Size
        with fails(ValueError): notebookutils.variableLibrary.get("VL/size")

        assert (where["currentNotebookName"], where["defaultLakehouseName"]) == ("nb", "LH")
        assert where["userName"] == mssparkutils.env.getUserName() == "administrator"
        assert not (where["isForPipeline"] or where["isReferenceRun"] or where["isForInteractive"])
        with fails(Exception, "`notebookutils.udf.getFunctions` is not supported"): notebookutils.udf.getFunctions("f")
        notebookutils.fs.help("rm")
    """
    notebook(workspace, "nb", PRELUDE, cell, lakehouse=lakehouse, kernel=PYTHON)
    run = workspace.run("nb", env={"KEY": "first-secret"})
    assert run.status == "Succeeded", run.stderr
    assert printed(run).splitlines()[:2] == ["got [REDACTED]", "rm(dir: str, recurse: bool = False) -> bool"]
    assert "first-secret" not in run.stderr


def test_the_context_follows_pipelines_and_calls_and_a_session_can_stop(workspace):
    keys = "currentNotebookName", "rootNotebookName", "isReferenceRun", "isForPipeline"
    shown = f"where = notebookutils.runtime.context\nprint(*map(where.get, {keys}))"
    leaf = "assert len({where['currentRunId'], where['parentRunId'], where['rootRunId']}) == 3"
    notebook(workspace, "leaf", shown, leaf, kernel=PYTHON)
    notebook(workspace, "middle", shown, "_ = notebookutils.notebook.run('leaf')", kernel=PYTHON)
    cells = [
        "_ = notebookutils.notebook.run('middle')",
        shown,
        "from notebookutils.mssparkutils.handlers.notebookHandler import RunMultipleFailedException",
        "notebookutils.session.restartPython()",
        "assert 'where' not in globals()\nmssparkutils.session.stop()\n1 / 0",
        "1 / 0",
    ]
    top = notebook(workspace, "top", *cells, kernel=PYTHON)
    run = workspace.succeed(activity("Call", "TridentNotebook", notebookId=top, workspaceId=THIS_WORKSPACE))
    lines = [line.partition("] ")[2] for line in run.stderr.splitlines() if line.endswith(("True", "False"))]
    assert lines == ["middle top True True", "leaf top True True", "top None False True"]


def test_lakehouses_and_sempy(workspace, lakehouse):
    cell = """
        import sempy.fabric as fabric
        from sempy.fabric.exceptions import FabricHTTPException, ItemNotFoundException, WorkspaceNotFoundException
        from notebookutils import lakehouse
        assert (fabric.get_workspace_id(), fabric.get_lakehouse_id(), fabric.get_artifact_id()) == tuple(
            where[key] for key in ("currentWorkspaceId", "defaultLakehouseId", "currentNotebookId"))
        assert lakehouse.get().properties["abfsPath"] == root
        assert lakehouse.getWithProperties("LH")["properties"]["abfsPath"] == root
        fs.put(root + "/Files/a.csv", "a\\n1\\n")
        assert lakehouse.loadTable({"relativePath": "Files/a.csv", "pathType": "File", "mode": "Overwrite"}, "loaded")
        assert [table.name for table in lakehouse.listTables()] == ["loaded"]
        with fails(Exception, "none.csv"):
            lakehouse.loadTable({"relativePath": "Files/none.csv", "pathType": "File"}, "t")

        far = fabric.create_workspace("Far away")
        made = lakehouse.create("LH", "about", {"enableSchemas": True}, far)
        assert (made.workspaceId, made.description, made.properties["defaultSchema"]) == (far, "about", "dbo")
        fs.put("abfss://Far away@onelake.dfs.fabric.microsoft.com/LH.Lakehouse/Files/far.txt", "far")
        assert names(made.properties["abfsPath"] + "/Files") == ["far.txt"] and names(root + "/Files") == ["a.csv"]
        assert lakehouse.update("LH", "Renamed", workspaceId=far).description == "about"
        assert [each.displayName for each in lakehouse.list(far)] == ["Renamed"]
        with fails(Exception): lakehouse.delete("LH", far)
        with fails(Exception): lakehouse.delete("LH", made.id)
        assert lakehouse.delete("Renamed", far) and lakehouse.list(far) == []
        assert lakehouse.get("LH").id == fabric.get_lakehouse_id()

        assert fabric.resolve_workspace_id("Far away") == far
        assert fabric.resolve_workspace_name() == where["currentWorkspaceName"]
        assert fabric.list_workspaces().set_index("Id")["Name"][far] == "Far away"
        items = fabric.list_items()
        assert list(items.columns) == ["Id", "Display Name", "Description", "Type", "Workspace Id"]
        assert sorted(items["Type"]) == ["Lakehouse", "Notebook", "SQLEndpoint"]
        assert fabric.resolve_item_name(item_id=fabric.get_lakehouse_id()) == "LH"
        assert fabric.resolve_item_name(logical_id) == "LH"
        assert fabric.resolve_item_id("LH", type="Lakehouse") == fabric.get_lakehouse_id()
        with fails(ItemNotFoundException): fabric.resolve_item_id("none")
        with fails(WorkspaceNotFoundException): fabric.list_items(workspace="none")
        second = fabric.create_lakehouse("Second", workspace=far)
        new = fabric.create_notebook("new", default_lakehouse=second, workspace=far)
        client = fabric.FabricRestClient()
        fetched = client.post(f"v1/workspaces/{far}/notebooks/{new}/getDefinition", lro_wait=True)
        assert fetched.json()["definition"]["parts"]
        fabric.delete_item(new, far)
        assert fabric.list_items("Notebook", far).empty
        with fails(FabricHTTPException, "404"): client.get(f"/v1/workspaces/{far}/items/{new}")
        with fails(Exception, "`sempy.fabric.evaluate_dax` is not supported"): fabric.evaluate_dax("m", "EVALUATE {1}")
    """
    notebook(
        workspace, "nb", PRELUDE, f"logical_id = '{lakehouse.logical_id}'", cell, lakehouse=lakehouse, kernel=PYTHON
    )
    with Server(workspace, "--page-size", "1"):
        run = workspace.run("nb")
    assert run.status == "Succeeded", run.stderr


def test_odbc_reaches_sql_items_by_every_name(workspace, lakehouse):
    SqlItem(workspace, "DW", "Warehouse", t="CREATE TABLE dbo.t (a int)")
    SqlItem(workspace, "Shop", "SQLDatabase")
    cell = """
        address, shop = properties("warehouses")["connectionString"], properties("sqlDatabases")
        for server in (address, f"tcp:{address},1433", "x.datawarehouse.fabric.microsoft.com,1433"):
            connection = connect(server, "DW", "Encrypt=yes;TrustServerCertificate=no")
            assert connection.execute("SELECT DB_NAME()").fetchval() == "DW"
        for server in (shop["serverFqdn"], "x.database.fabric.microsoft.com"):
            assert connect(server, shop["databaseName"]).execute("SELECT DB_NAME()").fetchval().startswith("Shop")
        with fails(Exception, "no database `None`"): connect("x.datawarehouse.fabric.microsoft.com", "None")
        with fails(Exception, "access token"): connect(address, "DW", "Authentication=ActiveDirectoryMsi")
        with notebookutils.data.connect_to_artifact("DW") as warehouse:
            assert warehouse.query("INSERT t VALUES (7)") is None
            assert warehouse.query("SELECT a FROM t").to_dict("list") == {"a": [7]}
        assert notebookutils.data.connect_to_artifact("LH", artifact_type="Lakehouse").query("SELECT 1 AS a").a[0] == 1
    """
    check(workspace, CONNECTING, cell, lakehouse=lakehouse)


def test_odbc_signs_in_as_an_application_and_follows_a_hosts_alias(workspace, lakehouse):
    client = "6f1c0d0e-0000-4000-8000-000000000001"
    SqlItem(workspace, "DW", "Warehouse")
    workspace.configure(f"""
        [apps.loader]
        client_id = "{client}"
        client_secret = {{ env = "SECRET" }}
        [items."DW.Warehouse"]
        aliases = ["prod.datawarehouse.fabric.microsoft.com"]
        [[workspaces]]
        roles = {{ loader = "Viewer" }}
    """)
    cell = f"""
        import pyodbc
        login = "Authentication=ActiveDirectoryServicePrincipal;UID={client};PWD={{a;b}}"
        server = "prod.datawarehouse.fabric.microsoft.com"
        connection = pyodbc.connect(f"DRIVER={{pyodbc.drivers()[-1]}};{{login}}", server=server, database="Prod")
        print(*connection.execute("SELECT SUSER_SNAME(), DB_NAME()").fetchone())
    """
    notebook(workspace, "nb", cell, lakehouse=lakehouse, kernel=PYTHON)
    run = workspace.run("nb", env={"SECRET": "a;b"})
    assert printed(run) == "loader DW\n", run.stderr


def test_a_connection_string_keeps_every_value_and_missing_unixodbc_is_explained(workspace, lakehouse):
    cell = """
        import random
        from muslin_kernel.libraries.odbc import braced, parse
        chance = random.Random(1)
        for _ in range(2000):
            pairs = [(key, "".join(chance.choices("a{};= '", k=chance.randrange(6)))) for key in ("uid", "pwd", "app")]
            assert parse(";".join(f"{key}={braced(value)}" for key, value in pairs)) == pairs

        from unittest import mock
        with mock.patch("ctypes.CDLL", side_effect=OSError), fails(ImportError, "apt install libodbc2"):
            import pyodbc
    """
    check(workspace, cell, lakehouse=lakehouse)


@pytest.mark.parametrize("kind", ["SQLDatabase", "Warehouse"])
def test_sqlalchemy_reflects_and_pandas_replaces_a_table(workspace, lakehouse, kind):
    # SQLAlchemy's queries spell the columns of INFORMATION_SCHEMA in lower case.
    collation = "<DefaultCollation>Latin1_General_100_CI_AS_KS_WS_SC_UTF8</DefaultCollation>"
    project = f"<Project><PropertyGroup>{collation if kind == 'Warehouse' else ''}</PropertyGroup></Project>"
    SqlItem(workspace, "Shop", kind, **{"Shop.sqlproj": project})
    cell = """
        engine = sqlalchemy.create_engine("mssql+pyodbc://", creator=lambda: connect("x.fabric.microsoft.com", "Shop"))
        frame = pandas.DataFrame({"id": [1, 2], "name": ["é", None], "price": [1.5, 2.0]})
        for _ in range(2):
            frame.to_sql("Goods", engine, if_exists="replace", index=False, method="multi")
        assert pandas.read_sql_query("SELECT * FROM Goods ORDER BY id", engine).equals(frame)
        metadata = sqlalchemy.MetaData()
        metadata.reflect(engine)
        assert [column.name for column in metadata.tables["Goods"].columns] == list(frame)
    """
    check(workspace, CONNECTING, cell, lakehouse=lakehouse)
