"""COPY INTO and OPENROWSET."""

import gzip
import uuid

import pytest
from lakehouses import RemoteLakehouse, parquet
from managing import Remote
from querying import Database, endpoint
from serving import DFS, Server

ROWS = [(1, "Rex"), (2, None)]
FILES = {
    "plain.csv": "1,Rex\r\n2,\r\n",
    "header.csv": "\ufeffid,name\n1,Rex\n2,\n",
    "odd.txt": "id||name~1||'Rex'~2||~",
    "wide.csv": "1,Rex\n2,\n".encode("utf-16"),
    "packed.csv.gz": gzip.compress(b"1,Rex\n2,\n"),
    "tabs.tsv": "1\tRex\n2\t\n",
    "quoted.csv": '1,"a ""b"",\nc"\n2,""\n',
    "ragged.csv": '1\n\n2,b,"ex\ntra",more\n3,c\n4',
    "blank.csv": '"",a\n  ,b\n',
    "bad.csv": "1,Rex\ntwo,Tom\n",
    "pets.parquet": parquet(id=[1, 2], name=["Rex", None]),
    "nested.parquet": parquet(id=[1], owner=[{"name": "Ann"}]),
    "pets.jsonl": '{"id": 1, "name": "Rex", "owner": {"name": "Ann"}}\n{"id": 2}\n',
    "tree/a.csv": "1,a\n",
    "tree/deep er/b.csv": "2,b\n",
    "tree/c.txt": "3,c\n",
    "tree/_hidden.csv": "4,d\n",
    "tree/.also/e.csv": "5,e\n",
}


@pytest.fixture(scope="module")
def lakehouse(tenant):
    made = RemoteLakehouse(Remote(tenant))
    made.put(FILES)
    made.url = f"{DFS}/{made.remote.id}/{made.id}/Files"
    return made


@pytest.fixture(scope="module")
def warehouse(lakehouse):
    return Database(lakehouse.remote)


def copying(url, options="", columns=""):
    table = f"t{uuid.uuid4().hex}"
    return f"""CREATE TABLE {table} (id int, name varchar(20))
        COPY INTO {table} {columns} FROM '{url}' {options and f"WITH ({options})"}
        SELECT * FROM {table} ORDER BY id"""


def opening(url, options="", schema=""):
    return f"SELECT * FROM OPENROWSET(BULK '{url}' {options and ','} {options}) {schema} AS f ORDER BY 1"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plain.csv", ""),
        ("plain.csv", "FILE_TYPE = 'CSV', ROWTERMINATOR = '0x0A', MAXERRORS = 0, PARSER_VERSION = '2.0'"),
        ("header.csv", "FIRSTROW = 2"),
        ("odd.txt", "FIELDTERMINATOR = '||', ROWTERMINATOR = '~', FIELDQUOTE = '0x27', FIRSTROW = 2"),
        ("wide.csv", "ENCODING = 'UTF16'"),
        ("packed.csv.gz", ""),
        ("tabs.tsv", r"FIELDTERMINATOR = '\t'"),
        ("pets.parquet", "FILE_TYPE = 'PARQUET'"),
        ("pets.jsonl", "FILE_TYPE = 'JSONL'"),
    ],
)
def test_copy_follows_its_options(warehouse, lakehouse, name, options):
    assert warehouse.rows(copying(f"{lakehouse.url}/{name}", options)) == ROWS


def test_quotes_hold_anything_and_tell_empty_from_null(warehouse, lakehouse):
    assert warehouse.rows(copying(f"{lakehouse.url}/quoted.csv")) == [(1, 'a "b",\nc'), (2, "")]
    assert set(warehouse.rows(copying(f"{lakehouse.url}/blank.csv"))) == {(None, "a"), (None, "b")}


def test_rows_may_have_more_fields_or_fewer_unless_the_count_must_match(warehouse, lakehouse):
    url = f"{lakehouse.url}/ragged.csv"
    assert warehouse.rows(copying(url)) == [(1, None), (2, "b"), (3, "c"), (4, None)]
    assert warehouse.rows(copying(url, columns="(id 1, name DEFAULT 'none' 4)"))[:2] == [(1, "none"), (2, "more")]
    assert "columns" in warehouse.error(copying(url, "MATCH_COLUMN_COUNT = 'ON'"))


def test_every_spelling_of_a_url_finds_the_file(warehouse, lakehouse):
    remote, host = lakehouse.remote, DFS.removeprefix("https://")
    for url in [
        f"abfss://{remote.id}@{host}/{lakehouse.id}/Files/tree/deep er/b.csv",
        f"abfss://{remote.name}@{host}/{lakehouse.name}.Lakehouse/Files/tree/deep%20er/b.csv",
        f"https://westus-{host.replace('dfs', 'blob')}/{remote.name}/{lakehouse.name}.lakehouse/Files/tree/deep er",
    ]:
        assert warehouse.rows(copying(url)) == [(2, "b")]
    assert endpoint(remote, lakehouse).rows(opening("/Files/plain.csv")) == ROWS


def test_wildcards_and_folders_pass_over_hidden_names(warehouse, lakehouse):
    for statement, path, names in [
        (copying, "tree", "abc"),
        (copying, "tree/*.csv", "ab"),
        (copying, "tree/_hidden.csv", "d"),
        (opening, "tree/", "ac"),
        (opening, "tree/*.csv", "a"),
        (opening, "t*e/*/*.csv", "b"),
        (opening, "tree/**", "abc"),
    ]:
        rows = warehouse.rows(statement(f"{lakehouse.url}/{path}", "FORMAT = 'CSV'" * (statement is opening)))
        assert "".join(name for _, name in rows) == names, path


def test_openrowset_infers_formats_names_and_types(warehouse, lakehouse):
    def first(name, *arguments):
        return warehouse.objects(opening(f"{lakehouse.url}/{name}", *arguments))[0]

    assert first("plain.csv") == first("tabs.tsv") == {"C1": 1, "C2": "Rex"}
    assert first("header.csv", "HEADER_ROW = TRUE") == first("pets.parquet") == {"id": 1, "name": "Rex"}
    assert first("header.csv", "HEADER_ROW = TRUE", "WITH (id varchar(3))") == {"id": "1"}
    assert first("plain.csv", "", "WITH (id int 1, pet char(4) 2)") == {"id": 1, "pet": "Rex "}
    assert "Ann" in first("pets.jsonl")["owner"] and "Ann" in first("nested.parquet")["owner"]
    for name in "pets.jsonl", "nested.parquet":
        assert first(name, "", "WITH (id int, who varchar(9) '$.owner.name')") == {"id": 1, "who": "Ann"}


def test_what_cannot_be_read_is_named_and_loads_nothing(warehouse, lakehouse):
    warehouse.rows("CREATE TABLE untouched (id int, name varchar(20))")
    for url, options, cause in [
        (f"{lakehouse.url}/bad.csv", "FILE_TYPE = 'CSV'", "column 'id' and the value 'two'"),
        (f"{lakehouse.url}/absent.csv", "FILE_TYPE = 'CSV'", "absent.csv"),
        (f"{lakehouse.url}/*.absent", "FILE_TYPE = 'CSV'", "no file matches"),
        (f"{lakehouse.url}/../Tables", "FILE_TYPE = 'CSV'", "cannot be opened"),
        (f"{lakehouse.url}/plain.csv", "FILE_TYPE = 'PARQUET'", "plain.csv"),
        (f"{lakehouse.url}/plain.csv", "FILE_TYPE = 'ORC'", "'ORC' is not valid"),
        (f"{lakehouse.url}/plain.csv", "MAXERRORS = 5", "MAXERRORS"),
        (f"{lakehouse.url}/plain.csv", "ERRORFILE = '/errors'", "ERRORFILE"),
        (f"{lakehouse.url}/plain.csv", "SPEED = 'fast'", "SPEED"),
        (f"{lakehouse.url}/pets.parquet", "FILE_TYPE = 'PARQUET', FIRSTROW = 2", "FIRSTROW"),
        (f"{lakehouse.url}/plain.csv?sig=secret", "FILE_TYPE = 'CSV'", "query"),
        ("a.csv", "FILE_TYPE = 'CSV'", "not a URL"),
    ]:
        error = warehouse.error(f"COPY INTO untouched FROM '{url}' WITH ({options})")
        assert cause in error and "secret" not in error
    assert warehouse.rows("SELECT * FROM untouched") == []


def test_a_storage_account_is_read_only_through_its_binding(workspace):
    workspace.item("WH", "Warehouse", {})
    workspace.write("account/box/in/a.csv", "1,Rex\n")
    workspace.configure('[connections."pets.blob.core.windows.net"]\nfolder = "account"')
    with Server(workspace, workspace.root):
        credential = "CREDENTIAL = (IDENTITY = 'Shared Access Signature', SECRET = 'unused')"
        for url in ["https://pets.blob.core.windows.net/box/in/*.csv", "abfss://box@pets.dfs.core.windows.net/in"]:
            done = workspace.muslin("query", "WH", copying(url, credential), "--json")
            assert done.stdout == '[{"id":1,"name":"Rex"}]\n', done.stderr
        done = workspace.muslin("query", "WH", copying("https://unbound.blob.core.invalid/box/a.csv"))
        assert '[connections."unbound.blob.core.invalid"]' in done.stderr
