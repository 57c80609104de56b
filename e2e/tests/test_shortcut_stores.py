"""Shortcuts to real stores: SeaweedFS and Azurite."""

import hashlib
import json
import random

import pyarrow as pa
import pytest
from azure.storage.blob import ContainerClient
from buckets import ACCOUNT, ACCOUNT_KEY, KEY_ID, SECRET, azurite, bind, seaweedfs, tree
from deltalake import write_deltalake
from eventhouses import kql_database, rows
from fabric import THIS_WORKSPACE
from linking import define, shortcut
from notebooks import PYTHON, printed, prints, run_cells
from serving import Server
from storing import Folder, ok

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    write_deltalake(folder / "t", pa.table({"n": [1, 2]}))
    return {"in/a b.csv": b"n\n1\n", "in/deep/b.csv": b"n\n2\n", **tree(folder)}


@pytest.fixture(scope="module")
def s3(tmp_path_factory, objects):
    with seaweedfs(tmp_path_factory.mktemp("s3")) as client:
        client.call("PUT", "box")
        for key, content in objects.items():
            client.call("PUT", f"box/{key}", content)
        yield client


@pytest.fixture(scope="module")
def azure(tmp_path_factory, objects):
    with azurite(tmp_path_factory.mktemp("azurite")) as url:
        client = ContainerClient(
            url, "box", {"account_name": ACCOUNT, "account_key": ACCOUNT_KEY}, use_env_settings=False
        )
        client.create_container()
        for key, content in objects.items():
            client.upload_blob(key, content)
        yield url, client


TARGETS = {
    "amazonS3": lambda path: {"location": "https://box.s3.us-west-2.amazonaws.com", "subpath": f"/{path}"},
    "s3Compatible": lambda path: {"location": "https://s3.example.com", "bucket": "box", "subpath": f"/{path}"},
    "adlsGen2": lambda path: {"location": "https://any.dfs.core.windows.net", "subpath": f"/box/{path}"},
    "azureBlobStorage": lambda path: {"location": "https://any.blob.core.windows.net", "subpath": f"/box/{path}"},
    "googleCloudStorage": lambda path: {"location": "https://box.storage.googleapis.com", "subpath": f"/{path}"},
    "dataverse": lambda path: {
        "environmentDomain": "https://a.example.com",
        "deltaLakeFolder": "box",
        "tableName": path,
    },
}


def target(kind, path):
    return {kind: {"connectionId": "store", **TARGETS[kind](path)}}


def link(workspace, lakehouse, s3, azure, kind):
    """Makes the shortcuts `Files/in` and `Tables/t`, and returns the variables that their connection needs."""
    if kind in ("amazonS3", "s3Compatible", "googleCloudStorage"):
        keys = f'type = "access-key", access_key_id = "{KEY_ID}", secret_access_key = {{ env = "SECRET" }}'
        url, auth, secret = s3.url, keys, SECRET
    else:
        url, auth, secret = azure[0], 'type = "account-key", key = { env = "SECRET" }', ACCOUNT_KEY
    bind(workspace, url, auth)
    define(lakehouse, {"Files/in": target(kind, "in"), "Tables/t": target(kind, "t")})
    return {"SECRET": secret}


@pytest.mark.parametrize("kind", TARGETS)
def test_every_reader_reaches_a_store_and_only_adls_is_written(workspace, lakehouse, s3, azure, kind):
    with Server(workspace, workspace.root, env=link(workspace, lakehouse, s3, azure, kind)) as server:
        files = Folder(server, "LH.Lakehouse/Files")
        assert sorted(files.paths()) == ["in", "in/a b.csv", "in/deep", "in/deep/b.csv"]
        assert "in/deep/b.csv" in files.blobs()
        assert files.read("in/a b.csv") == b"n\n1\n"
        assert files.dfs("GET", "in/a b.csv", headers={"Range": "bytes=2-2"}).content == b"1"
        assert files.blob("GET", "in/absent").status_code == 404
        assert lakehouse.query("select sum(n) as n from t") == [{"n": 3}]
        assert "3" in workspace.muslin("query", "LH.SQLEndpoint", "select sum(n) from t").stdout
        cell = """
            import pandas
            print(spark.table("t").count(), spark.read.option("recursiveFileLookup", True).csv("Files/in").count())
            print(len(pandas.read_csv("/lakehouse/default/Files/in/deep/b.csv")))
            try:
                open("/lakehouse/default/Files/in/lost.txt", "w")
            except PermissionError:
                print("refused")
        """
        assert prints(workspace, cell, lakehouse=lakehouse) == ["2 4", "1", "refused"]
        if kind == "adlsGen2":
            ok(files.put("in/new.txt", b"new"))
            assert azure[1].download_blob("in/new.txt").readall() == b"new"
            ok(files.dfs("DELETE", "in/new.txt"))
        else:
            assert {files.put("in/new.txt").status_code, files.dfs("DELETE", "in/a b.csv").status_code} == {403}
        ok(files.dfs("DELETE", "in", recursive="true"))
    assert len(s3.contents("box", "in")) == len(list(azure[1].list_blob_names(name_starts_with="in/"))) == 2


MODEL = """
table T
\tcolumn N
\t\tdataType: int64
\t\tsourceColumn: n
\tpartition p = entity
\t\tmode: directLake
\t\tsource
\t\t\tentityName: t
\t\t\texpressionSource: Source

expression Source = {}
"""


@pytest.mark.parametrize("kind", ["amazonS3", "adlsGen2"])
def test_kql_and_direct_lake_read_a_store_and_follow_it(workspace, lakehouse, s3, azure, kind, tmp_path_factory):
    env, folder = link(workspace, lakehouse, s3, azure, kind), tmp_path_factory.mktemp("growing")
    define(lakehouse, {"Tables/t": target(kind, "growing")})
    kql_database(workspace)
    address = f"onelake.dfs.fabric.microsoft.com/{THIS_WORKSPACE}/{lakehouse.logical_id}"
    sources = {"OnSql": 'Sql.Database("any", "LH")', "OnLake": f'AzureStorage.DataLake("https://{address}")'}
    for name, source in sources.items():
        workspace.item(name, "SemanticModel", {})
        workspace.write(f"{name}.SemanticModel/definition/model.tmdl", MODEL.format(source))

    def append():
        before = tree(folder)
        write_deltalake(folder, pa.table({"n": [1, 2]}), mode="append")
        for key, content in tree(folder).items() - before.items():
            if kind == "amazonS3":
                s3.call("PUT", f"box/growing/{key}", content)
            else:
                azure[1].upload_blob(f"growing/{key}", content)

    def totals():
        models = [rows(workspace, "EVALUATE {SUM(T[N])}", item=name) for name in sources]
        return [*models, *(rows(workspace, f"external_table('{name}') | summarize sum(n)") for name in ("own", "lake"))]

    append()
    with Server(workspace, workspace.root, env=env) as server:
        space, database = server.ids("DB.KQLDatabase")
        body = {"name": "own", "enableQueryAcceleration": False, "target": target(kind, "growing")}
        server.call("POST", f"/v1/workspaces/{space}/kqlDatabases/{database}/shortcuts", body)
        table = f"abfss://{space}@onelake.dfs.fabric.microsoft.com/LH.Lakehouse/Tables/t"
        rows(workspace, f".create external table lake kind=delta (h@'{table}')")
        assert totals() == [[[3]]] * 4
        append()
        assert totals() == [[[6]]] * 4


# No literal names a shortcut.
TOP = """
    import os, subprocess
    from pathlib import Path
    top = "/lakehouse/default"
    files, table = top + "/Files/" + "in", top + "/Tables/" + "t"
"""
NATIVE_READERS = {
    "polars": """
        import polars
        print(polars.scan_csv(files + "/**/*.csv").collect()["n"].sum())
    """,
    "duckdb": """
        import duckdb, pandas
        def total():
            frame = pandas.DataFrame({"m": [1]})
            return duckdb.connect().execute(f"select sum(n * m) from '{files}/**/*.csv', frame").fetchone()[0]
        print(total())
    """,
    "pyarrow": """
        import pyarrow.dataset
        print(sum(pyarrow.dataset.dataset(files, format="csv").to_table()["n"].to_pylist()))
    """,
    "deltalake": """
        from deltalake import DeltaTable
        print(sum(DeltaTable(Path(table)).to_pyarrow_table(engine="datafusion")["n"].to_pylist()))
    """,
    "shell": "!find {files} -type f -print0 | xargs -0 cat | grep -v n | paste -sd+ | xargs -I% bash -c 'echo $((%))'",
}


@pytest.mark.parametrize(("kind", "namespace"), [("amazonS3", "true"), ("adlsGen2", "false")])
@pytest.mark.parametrize("reader", NATIVE_READERS)
def test_a_native_library_reads_a_computed_path_into_a_store(workspace, lakehouse, s3, azure, kind, namespace, reader):
    env = link(workspace, lakehouse, s3, azure, kind)
    use_namespace(workspace, namespace)
    with Server(workspace, workspace.root, env=env):
        assert prints(workspace, TOP, NATIVE_READERS[reader], lakehouse=lakehouse, kernel=PYTHON) == ["3"]


@pytest.mark.parametrize("namespace", ["true", "false"])
def test_a_shortcut_that_a_cell_makes_is_read_by_a_relative_path(workspace, lakehouse, s3, azure, namespace):
    env = link(workspace, lakehouse, s3, azure, "amazonS3")
    use_namespace(workspace, namespace)
    make = f"""
        from muslin_kernel.context import session
        own = session().default_lakehouse
        body = {shortcut("Files/new", target("amazonS3", "in/deep"))}
        _ = session().host.request("POST", f"/v1/workspaces/{{own.workspace_id}}/items/{{own.id}}/shortcuts", json=body)
    """
    read = """
        import duckdb
        print(duckdb.sql("select n, 'Files/new' from read_csv('Files/new/*.csv')").fetchall())
        !ls Files/new
    """
    with Server(workspace, workspace.root, env=env):
        assert prints(workspace, make, read, lakehouse=lakehouse, kernel=PYTHON) == ["[(2, 'Files/new')]", "b.csv"]


def test_a_namespace_without_fuse_copies_a_store_for_native_libraries(workspace, lakehouse, s3, azure):
    forbid = """
        from unittest.mock import patch
        from muslin_kernel import mounting
        with patch.object(mounting.namespace, "cover_with_fuse", return_value=None):
            mounting.mount_default()
    """
    mounts = "print('muslin /lakehouse' in Path('/proc/mounts').read_text())"
    cells = TOP, forbid, NATIVE_READERS["shell"], NATIVE_READERS["deltalake"], mounts
    with Server(workspace, workspace.root, env=link(workspace, lakehouse, s3, azure, "amazonS3")):
        assert prints(workspace, *cells, lakehouse=lakehouse, kernel=PYTHON) == ["3", "3", "False"]


def use_namespace(workspace, namespace):
    with (workspace.root / "muslin.toml").open("a") as file:
        file.write(f"[sidecars.kernel]\nmount_namespace = {namespace}\n")


@pytest.mark.parametrize("namespace", ["true", "false"])
def test_a_store_is_not_downloaded_unless_it_is_used_and_is_not_written(workspace, lakehouse, s3, azure, namespace):
    env = link(workspace, lakehouse, s3, azure, "amazonS3")
    use_namespace(workspace, namespace)
    cell = """
        import polars
        def downloaded():
            return sum(path.is_file() for path in Path.home().parent.glob("shortcuts/**/*"))
        subprocess.run(["ls", "-l", top + "/Files"], check=True, capture_output=True)
        print(downloaded())
        print(polars.scan_csv(files + "/deep/b.csv").collect().item(), downloaded() in (1, 2))
        try:
            polars.LazyFrame({"n": [1]}).sink_parquet(files + "/lost.parquet")
        except OSError:
            print("refused")
    """
    with Server(workspace, workspace.root, env=env):
        assert prints(workspace, TOP, cell, lakehouse=lakehouse, kernel=PYTHON) == ["0", "2 True", "refused"]


@pytest.mark.parametrize("namespace", ["true", "false"])
def test_a_program_that_is_given_a_broken_shortcut_fails_with_the_cause(workspace, lakehouse, namespace):
    workspace.configure(f"[sidecars.kernel]\nmount_namespace = {namespace}\n")
    define(lakehouse, {"Files/in": target("amazonS3", "in")})
    cells = TOP, "print('began')", "subprocess.run(['ls', files], check=True)"
    run = run_cells(workspace, *cells, lakehouse=lakehouse, kernel=PYTHON)
    assert run.status == "Failed" and printed(run).startswith("began")
    assert "connection `store`" in json.dumps(run.report)


def test_a_mounted_store_is_found_from_above_and_gives_only_the_files_that_are_opened(workspace, lakehouse, s3, azure):
    env, large = link(workspace, lakehouse, s3, azure, "amazonS3"), random.randbytes((1 << 20) + 5)
    # More names than one page of a listing holds.
    names = [f"{n} é{'x' * 200}" for n in range(200)]
    for name, content in {"large": large, **dict.fromkeys(names, b"")}.items():
        s3.call("PUT", f"box/wide/{name}", content)
    define(lakehouse, {"Files/in": target("amazonS3", "wide")})
    cell = """
        %%sh
        cd Files
        find . -type f | sort -u | wc -l
        sha256sum */large
        find ~/../shortcuts -type f | wc -l
    """
    with Server(workspace, workspace.root, env=env):
        lines = prints(workspace, cell, lakehouse=lakehouse, kernel=PYTHON)
    assert lines == ["201", f"{hashlib.sha256(large).hexdigest()}  in/large", "1"]
