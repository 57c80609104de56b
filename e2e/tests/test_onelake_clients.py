"""Real clients against OneLake, configured by `muslin exec` alone."""

import pytest
from fabric import Lakehouse

PRELUDE = """
import io, os, sys, time
import pytest
from azure.core import MatchConditions
from azure.core.exceptions import HttpResponseError, ResourceExistsError, ResourceModifiedError, ResourceNotFoundError
from azure.identity import DefaultAzureCredential
top = sys.argv[1]
names = ["a b", "100%", "a+b", "#1", "é 数据", "a&b=c;d"]
data = os.urandom(3_000_000)
small = dict(max_single_put_size=1 << 18, max_block_size=1 << 16)
small.update(max_single_get_size=1 << 18, max_chunk_get_size=1 << 19)
"""

DATA_LAKE = """
from azure.storage.filedatalake import ContentSettings, DataLakeServiceClient
service = DataLakeServiceClient("https://onelake.dfs.fabric.microsoft.com", DefaultAzureCredential(), **small)
assert [system.name for system in service.list_file_systems()] == ["workspace"]
system = service.get_file_system_client("workspace")
assert system.exists() and not service.get_file_system_client("missing").exists()
folder = system.create_directory(top, metadata={"kind": "raw"})
assert folder.get_directory_properties().metadata == {"kind": "raw", "hdi_isfolder": "true"}
for name in names:
    folder.get_file_client(name).upload_data(name.encode(), overwrite=True)
    assert folder.get_file_client(name).download_file().readall() == name.encode()
paths = list(system.get_paths(top, max_results=2))
assert [(p.name, p.content_length) for p in paths] == [(f"{top}/{n}", len(n.encode())) for n in sorted(names)]
assert abs(paths[0].creation_time.timestamp() - time.time()) < 600 and not paths[0].is_directory

file = folder.get_file_client("large")
settings = dict(metadata={"a": "b"}, content_settings=ContentSettings(content_type="text/csv"))
file.upload_data(data, overwrite=True, chunk_size=1 << 18, max_concurrency=4, validate_content=True, **settings)
file.append_data(b"end", len(data), flush=True)
assert file.download_file(max_concurrency=3, validate_content=True).readall() == data + b"end"
assert file.download_file(5, 10).readall() == data[5:15]
properties = file.get_file_properties()
assert (properties.metadata, properties.content_settings.content_type) == ({"a": "b"}, "text/csv")
file.set_metadata({"c": "d"})
with pytest.raises(ResourceModifiedError):
    file.delete_file(etag=properties.etag, match_condition=MatchConditions.IfNotModified)
lease = file.acquire_lease(lease_duration=15)
with pytest.raises(HttpResponseError, match="LeaseIdMissing"):
    file.append_data(b"x", len(data) + 3)
file.append_data(b"x", len(data) + 3, lease=lease)
file.flush_data(len(data) + 4, lease=lease, lease_action="release")
file = file.rename_file(f"workspace/{top}/re named")
assert file.get_access_control()["owner"] == "$superuser" and file.get_file_properties().metadata == {"c": "d"}
assert folder.create_file("empty") and folder.get_file_client("empty").download_file().readall() == b""
folder = folder.rename_directory(f"workspace/{top}-moved")
folder.delete_directory()
assert not folder.exists()
with pytest.raises(ResourceNotFoundError):
    list(system.get_paths(top))
"""

BLOBS = """
from azure.storage.blob import BlobServiceClient
service = BlobServiceClient(sys.argv[2], DefaultAzureCredential(), **small)
container = service.get_container_client("workspace")
assert container.get_container_properties().name == "workspace"
for name in names:
    container.upload_blob(f"{top}/{name}", name.encode(), metadata={"n": "1"})
    assert container.download_blob(f"{top}/{name}").readall() == name.encode()
with pytest.raises(ResourceExistsError):
    container.upload_blob(f"{top}/a b", b"again")
listed = container.list_blobs(f"{top}/", include=["metadata"], results_per_page=2)
assert [(blob.name, blob.metadata) for blob in listed] == [(f"{top}/{name}", {"n": "1"}) for name in sorted(names)]

blob = container.get_blob_client(f"{top}/deep/large")
for concurrency in (1, 4):
    blob.upload_blob(io.BytesIO(data), overwrite=True, max_concurrency=concurrency, validate_content=True)
    assert blob.download_blob(max_concurrency=3).readall() == data
assert sum(block.size for block in blob.get_block_list()[0]) == len(data)
assert f"{top}/deep/" in [entry.name for entry in container.walk_blobs(f"{top}/")]
assert f"{top}/deep/large" in list(container.list_blob_names(name_starts_with=top))
copy = container.get_blob_client(f"{top}/copy")
copy.start_copy_from_url(blob.url)
assert copy.get_blob_properties().copy.status == "success" and copy.download_blob().readall() == data
with blob.acquire_lease() as lease:
    with pytest.raises(HttpResponseError, match="LeaseIdMissing"):
        blob.delete_blob()
    blob.set_blob_metadata({"a": "b"}, lease=lease)
    assert blob.get_blob_properties().lease.state == "leased"
log = container.get_blob_client(f"{top}/log")
for line in (b"one", b"two"):
    log.upload_blob(line, blob_type="AppendBlob")
assert log.download_blob().readall() == b"onetwo"

doomed = [f"{top}/{name}" for name in [*names, "missing"]]
assert [part.status_code for part in container.delete_blobs(*doomed, raise_on_any_failure=False)] == [202] * 6 + [404]
assert [blob.name[len(top) :] for blob in container.list_blobs(f"{top}/")] == ["/copy", "/deep", "/deep/large", "/log"]
"""

DELTA = """
import os, sys
import polars, pyarrow
from deltalake import DeltaTable, write_deltalake
url = sys.argv[1]
write_deltalake(url, pyarrow.table({"n": [0], "part": ["a b%"]}), partition_by=["part"])
polars.DataFrame({"n": [1], "part": ["é"]}).write_delta(url, mode="overwrite")
write_deltalake(url, pyarrow.table({"n": [2], "part": ["a b%"]}), mode="append")
table = DeltaTable(url)
table.create_checkpoint()
assert len(table.vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)) == 1
polars.DataFrame({"n": [3], "part": ["é"]}).write_delta(url, mode="append")
read = DeltaTable(url).to_pyarrow_table(engine="datafusion")
assert sorted(polars.read_delta(url)["n"]) == sorted(read["n"].to_pylist()) == [1, 2, 3]
parquet = url.replace("/Tables/", "/Files/") + ".parquet"
polars.DataFrame({"n": [4]}).write_parquet(parquet)
assert polars.read_parquet(parquet)["n"].to_list() == [4]
"""

RACE = """
import sys
from concurrent.futures import ThreadPoolExecutor
import pyarrow
from deltalake import CommitProperties, DeltaTable, write_deltalake
url, patient = sys.argv[1], CommitProperties(max_commit_retries=1000)
write_deltalake(url, pyarrow.table({"n": [0]}))
def write(writer):
    for turn in range(3):
        write_deltalake(url, pyarrow.table({"n": [1 + writer * 3 + turn]}), mode="append", commit_properties=patient)
with ThreadPoolExecutor(16) as pool:
    list(pool.map(write, range(16)))
assert DeltaTable(url).version() == 48
"""


def table_url(name, workspace="workspace", item="LH.Lakehouse"):
    return f"abfss://{workspace}@onelake.dfs.fabric.microsoft.com/{item}/Tables/{name}"


def numbers(server, table):
    return [row["n"] for row in Lakehouse(server.workspace, "LH", None).query(f"SELECT n FROM {table} ORDER BY n")]


def test_the_data_lake_sdk(files):
    files.server.python(PRELUDE + DATA_LAKE, files.path)


@pytest.mark.parametrize("address", ["https://onelake.blob.fabric.microsoft.com", "https://localhost:PORT/onelake"])
def test_the_blob_sdk(files, address):
    files.server.python(PRELUDE + BLOBS, files.path, address.replace("PORT", files.server.url.rsplit(":")[-1]))


@pytest.mark.parametrize("by", ["name", "id"])
def test_deltalake_and_polars_write_read_and_vacuum_a_table(onelake, by):
    onelake.python(DELTA, table_url(f"by_{by}", *(onelake.ids("LH.Lakehouse") if by == "id" else [])))
    assert numbers(onelake, f"by_{by}") == [1, 2, 3]


@pytest.mark.slow
def test_sixteen_racing_writers_lose_no_commit(onelake):
    onelake.python(RACE, table_url("raced"))
    assert numbers(onelake, "raced") == list(range(49))


def test_fab_copies_a_file_up_across_and_down(files, tmp_path):
    remote, local = f"workspace.Workspace/{files.path}", tmp_path / "a.csv"
    local.write_text("a,b\n")
    copies = [
        (local, f"{remote}/a.csv"),
        (f"{remote}/a.csv", f"{remote}/b.csv"),
        (f"{remote}/b.csv", tmp_path / "b.csv"),
    ]
    for command in [("mkdir", remote), *(("cp", *pair, "-f") for pair in copies), ("rm", remote, "-f")]:
        done = files.server.exec("fab", *command)
        assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / "b.csv").read_text() == "a,b\n"
    assert files.dfs("HEAD").status_code == 404
