"""How a notebook's plain Python reaches files: mounts, `notebookutils.fs`, and `abfss://` in libraries.

The cells hold the assertions.
"""

from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest
from fabric import THIS_WORKSPACE
from notebooks import PYTHON, SPARK, notebook, printed, prints
from serving import STAFFED, Server

PRELUDE = """
import os, pathlib, shutil, subprocess
from contextlib import contextmanager
import notebookutils
from notebookutils import fs
where = notebookutils.runtime.context
root = f"abfss://{where['currentWorkspaceId']}@onelake.dfs.fabric.microsoft.com/{where['defaultLakehouseId']}"
named = f"abfss://{where['currentWorkspaceName']}@onelake.dfs.fabric.microsoft.com/LH.Lakehouse"

@contextmanager
def fails(kind, words=""):
    try:
        yield
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"no {kind}")

def names(path):
    return [entry.name for entry in fs.ls(path)]
"""
ROUTES = pytest.mark.parametrize("namespace", ["true", "false"])


def check(workspace, *cells, lakehouse, kernel=PYTHON):
    assert prints(workspace, PRELUDE, *cells, "print('end')", lakehouse=lakehouse, kernel=kernel)[-1] == "end"


@ROUTES
def test_mounts_lead_to_the_lake_and_their_files_outlive_the_run(workspace, namespace):
    workspace.configure(f"[sidecars.kernel]\nmount_namespace = {namespace}\n")
    lakehouse, other = workspace.lakehouse(), workspace.lakehouse("Other")
    lakehouse.seed("in.csv", "a\n1\n")
    other.seed("sub/theirs.txt", "theirs")
    cell = """
        import glob, polars
        assert sorted(os.listdir("/lakehouse/default")) == ["Files", "Tables"]
        built = os.path.join(os.sep, "lakehouse", "default", "Files")
        os.makedirs(built + "/x/y")
        pathlib.Path(built, "x/y/a.txt").write_text("a")
        shutil.copytree(built + "/x", built + "/z")
        shutil.rmtree(built + "/x")
        assert glob.glob(built + "/*/y/*.txt") == [built + "/z/y/a.txt"]
        assert polars.read_csv("/lakehouse/default/Files/in.csv").rows() == [(1,)]
        assert polars.read_csv("Files/in.csv").rows() == [(1,)]
        assert subprocess.check_output(["cat", "/lakehouse/default/Files/in.csv"]) == b"a\\n1\\n"
        assert names("/lakehouse/default/Files") == names("Files") == ["in.csv", "z"]
        open("Files/left open.txt", "w").write("kept")

        source = named.replace("LH.", "Other.")
        assert fs.mount(source, "/whole") and fs.mount(source + "/Files/sub", "part", {"fileCacheTimeout": 0})
        assert open(fs.getMountPath("/whole") + "/Files/sub/theirs.txt").read() == "theirs"
        assert fs.head(f"file://{fs.getMountPath('/part')}/theirs.txt") == "theirs"
        assert sorted(each.mountPoint for each in fs.mounts()) == ["/default", "/part", "/whole"]
        with fails(Exception, "cannot be mounted"): fs.mount(root, "/whole/Files/inner")
        with fails(FileNotFoundError): fs.mount(source + "/Files/none", "/none")
        with fails(Exception, "other than OneLake"): fs.mount("abfss://c@acme.dfs.core.windows.net", "/acme")
        assert fs.unmount("/part") and not os.path.exists(fs.getMountPath("/part"))
        with fails(Exception, "nothing is mounted"): fs.unmount("/part")

        fs.unmount("/default")
        with fails(OSError): os.makedirs("/lakehouse/default/Files/lost")
        fs.mount(root, "/default")
        assert os.path.isfile("/lakehouse/default/Files/in.csv")
    """
    check(workspace, cell, lakehouse=lakehouse)
    assert lakehouse.path("Files/z/y/a.txt").read_text() == "a"
    assert lakehouse.path("Files/left open.txt").read_text() == "kept"
    assert other.path("Files/sub/theirs.txt").read_text() == "theirs"


def test_runs_at_the_same_time_have_their_own_default(workspace, tmp_path):
    for name, peer in ("AB", "BA"):
        cell = f"""
            import os, time
            open({str(tmp_path / name)!r}, "w").close()
            while not os.path.exists({str(tmp_path / peer)!r}): time.sleep(0.01)
            print(open("/lakehouse/default/Files/name").read())
        """
        lakehouse = workspace.lakehouse(name)
        lakehouse.seed("name", name)
        notebook(workspace, f"on{name}", cell, lakehouse=lakehouse, kernel=PYTHON)
    with Server(workspace), ThreadPoolExecutor() as pool:
        assert [printed(run) for run in pool.map(workspace.run, ["onA", "onB"])] == ["A\n", "B\n"]


@ROUTES
def test_a_viewer_gets_no_way_into_a_lakehouse(workspace, lakehouse, namespace):
    workspace.configure(f"{STAFFED}[sidecars.kernel]\nmount_namespace = {namespace}\n")
    with Server(workspace, workspace.root) as server:
        far = server.call("POST", "/v1/workspaces", {"displayName": "Far"})["id"]
        item = server.call("POST", f"/v1/workspaces/{far}/lakehouses", {"displayName": "Theirs"})["id"]
        claims = jwt.decode(server.token(user="contributor"), options={"verify_signature": False})
        viewer = {"principal": {"id": claims["oid"], "type": "User"}, "role": "Viewer"}
        server.call("POST", f"/v1/workspaces/{far}/roleAssignments", viewer)
        cell = """
            assert where["defaultLakehouseName"] == "Theirs"
            with fails(OSError): os.makedirs("/lakehouse/default/Files/x")
            with fails(PermissionError): fs.put(root + "/Files/x", "x")
            with fails(PermissionError): fs.exists(root + "/Files/x")
            with fails(PermissionError): open(root + "/Files/x", "w")
            with fails(PermissionError): fs.mount(root, "/theirs")
        """
        notebook(workspace, "nb", PRELUDE, cell, lakehouse=lakehouse, kernel=PYTHON)
        file = workspace.root / "nb.Notebook/notebook-content.py"
        file.write_text(file.read_text().replace(lakehouse.logical_id, item).replace(THIS_WORKSPACE, far))
        run = workspace.run("nb", "--as", "contributor")
    assert run.status == "Succeeded", run.stderr
    assert "`Theirs` is not mounted" in run.stderr
    assert not list(workspace.data.glob(f"onelake/{far}/{item}/Files/*"))


def test_fs_in_a_spark_notebook(workspace):
    cell = """
        assert fs.put("Files/d/a b%20#.txt", "é1") and fs.head(named + "/Files/d/a b%20#.txt") == "é1"
        with fails(FileExistsError): fs.put("Files/d/a b%20#.txt", "other")
        assert fs.put("Files/d/a.txt", "") and fs.head("Files/d/a.txt") == ""
        assert fs.put("Files/d/a.txt", "ab", True)
        assert fs.append("Files/d/a.txt", "c") and fs.head("Files/d/a.txt") == "abc"
        assert fs.head("Files/d/a.txt", 2) == "ab"
        with fails(FileNotFoundError): fs.append("Files/d/new", "x")
        assert fs.append("Files/d/e/new", "x", True) and fs.mkdirs("Files/d/empty") and fs.mkdirs("Files")
        with fails(FileExistsError): fs.mkdirs("Files/d/a.txt")
        listed = [(f.path, f.size, f.isDir, f.isFile, f.modifyTime > 1e12) for f in fs.ls("Files/d/")[1:3]]
        assert listed == [(root + "/Files/d/a.txt", 3, False, True, True), (root + "/Files/d/e", 0, True, False, True)]
        assert fs.ls(named + "/Files/d/a.txt")[0].path == named + "/Files/d/a.txt"
        assert names(root) == ["Files", "Tables"] and "LH.Lakehouse" in names(named.removesuffix("LH.Lakehouse"))
        assert not fs.exists("Files/d/a.txt/x") and not fs.exists(named.replace("LH.", "None.") + "/Files")
        assert not fs.exists("abfss://Mistyped@onelake.dfs.fabric.microsoft.com/LH.Lakehouse/Files")
        for missing in (fs.ls, fs.head, fs.rm):
            with fails(FileNotFoundError, "java.io.FileNotFoundException"): missing("Files/none")

        from py4j.protocol import Py4JJavaError
        with fails(Py4JJavaError, "PathNotFound"): fs.ls("Files/none")
        with fails(IsADirectoryError): fs.cp("Files/d", "Files/c")
        with fails(OSError, "holds the other"): fs.cp("Files/d", named + "/Files/d/e", True)
        assert fs.cp("Files/d", "Files/c", True) and names("Files/c") == names("Files/d")
        assert fs.fastcp("Files/d/e", "Files/f/") and fs.cp("Files/d/a.txt", "Files/f")
        assert names("Files/f") == ["a.txt", "e"]
        local = "file:" + os.environ["TMPDIR"] + "/copy"
        assert fs.cp("Files/d", local, True) and fs.ls(local)[1].path == local + "/a.txt"
        with fails(FileExistsError): fs.put(local + "/a.txt", "other")
        assert fs.mv(local, "Files/back") and not fs.exists(local) and names("Files/back") == names("Files/d")

        with fails(FileNotFoundError): fs.mv("Files/c/a.txt", "Files/m/a.txt")
        assert fs.mv("Files/c/a b%20#.txt", "Files/m/a.txt", True)
        with fails(FileExistsError): fs.mv("Files/c/a.txt", "Files/m")
        assert fs.mv("Files/c/a.txt", "Files/m", True, True) and fs.head("Files/m/a.txt") == "abc"
        with fails(OSError, "holds the other"): fs.mv("Files/m/a.txt", "Files/m", True, True)
        with fails(OSError): fs.rm("Files/d")
        with fails(OSError): fs.rm("Files", True)
        with fails(OSError): fs.put("top.txt", "x")
        assert fs.rm("Files/d/empty") and fs.rm("Files/d", True) and names("Files") == ["back", "c", "f", "m"]
        with fails(Exception, "other than OneLake"): fs.ls("abfss://c@acme.dfs.core.windows.net/x")
        with fails(Exception, "only in a Python notebook"): fs.getProperties("Files/m")
    """
    check(workspace, cell, lakehouse=workspace.lakehouse(), kernel=SPARK)


def test_fs_in_a_python_notebook_is_local_but_tells_the_host_of_changes_in_a_mount(workspace):
    cell = """
        fs.put("mine/a.txt", "a")
        assert open("mine/a.txt").read() == "a" and fs.ls("mine")[0].path == os.path.abspath("mine/a.txt")
        fs.mv("mine/a.txt", "/lakehouse/default/Files/made/a.txt")
        assert fs.getProperties(root + "/Files/made/a.txt")["content-length"] == "1"
    """
    notebook(workspace, "nb", PRELUDE, cell, lakehouse=workspace.lakehouse(), kernel=PYTHON)
    with Server(workspace) as server:
        run = workspace.run("nb")
        assert run.status == "Succeeded", run.stderr
        assert "Files/made/a.txt" in server.request("GET", server.url + "/_muslin/events").text


def test_libraries_take_abfss_addresses(workspace):
    workspace.configure('[[workspaces]]\nname = "Sales team"\naliases = ["Sales prod"]\n')
    cell = """
        import deltalake, duckdb, fsspec, pandas, polars, pyarrow.dataset, pyarrow.parquet
        frame, rows = pandas.DataFrame({"a": [1, 2], "b": ["x", "y"]}), [(1, "x"), (2, "y")]
        bases = [root, named, named.replace("team", "prod"), "/lakehouse/default"]
        for number, folder in enumerate(f"{base}/Files" for base in bases):
            stem = f"{folder}/my {number}"
            frame.to_csv(stem + ".csv", index=False)
            frame.to_parquet(stem + ".parquet")
            frame.to_excel(stem + ".xlsx", index=False)
            for kind, read in dict(csv=pandas.read_csv, parquet=pandas.read_parquet, xlsx=pandas.read_excel).items():
                assert read(f"{stem}.{kind}").equals(frame)
            assert pandas.read_csv(f"Files/my {number}.csv").equals(frame)
            assert polars.read_csv(stem + ".csv").rows() == rows
            assert polars.scan_parquet(stem + ".parquet").collect().rows() == rows
            polars.from_pandas(frame).write_parquet(stem + ".polars")
            assert pyarrow.parquet.read_table(stem + ".polars").num_rows == 2
            assert pyarrow.dataset.dataset(stem + ".polars").count_rows() == 2
            assert duckdb.sql(f"select * from '{stem}.parquet'").fetchall() == rows
            assert duckdb.connect().sql(f"select * from read_csv('{stem}.csv')").fetchall() == rows
            with open(stem + ".csv", "a") as file: file.write("3,z\\n")
            assert open(stem + ".csv").read() == "a,b\\n1,x\\n2,y\\n3,z\\n"
            table = folder.replace("Files", f"Tables/t{number}")
            options = {"bearer_token": notebookutils.credentials.getToken("storage"), "use_fabric_endpoint": "true"}
            deltalake.write_deltalake(table, frame, storage_options=options)
            polars.from_pandas(frame).write_delta(table, mode="append")
            assert deltalake.DeltaTable(table).version() == 1 and polars.read_delta(table).height == 4
        assert deltalake.DeltaTable(root + "/Tables/T0").version() == 1 and not fs.exists(root + "/Files/MY 0.csv")
        frame.to_parquet(named + "/Files/parts", partition_cols=["b"])
        assert sorted(pandas.read_parquet(named + "/Files/parts").a) == [1, 2]
        lake = fsspec.filesystem("abfss", account_name="onelake", account_host="onelake.dfs.fabric.microsoft.com")
        assert lake.glob("Sales team/LH.Lakehouse/Files/*0.x*") == ["Sales team/LH.Lakehouse/Files/my 0.xlsx"]
        with fails(FileNotFoundError): pandas.read_csv(root + "/Files/none.csv")
        with open(named + "/Files/new/folder.bin", "wb") as file: file.write(b"1")
        assert fs.head(root + "/Files/new/folder.bin") == "1"
        with fails(PermissionError): open(root + "/top.txt", "w")

        foreign = "abfss://Sales@acme.dfs.core.windows.net/LH.Lakehouse/Files/a"
        for use in (polars.scan_parquet, deltalake.DeltaTable, pyarrow.parquet.read_table, lake.ls):
            with fails(Exception, "other than OneLake"): use(foreign)
        theirs, path = fsspec.core.url_to_fs(foreign, account_key="a2V5")
        assert (type(theirs).__name__, theirs.account_name) == ("AzureBlobFileSystem", "acme")
        assert path == "Sales/LH.Lakehouse/Files/a"
    """
    check(workspace, cell, lakehouse=workspace.lakehouse())
