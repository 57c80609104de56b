import os

from asking import IS_RUST, fails, rows, value

SECRET = {"UID": os.environ["AZURE_CLIENT_ID"], "PWD": os.environ["AZURE_CLIENT_SECRET"]}


def test_each_way_of_signing_in_works(connect):
    ways = [SECRET, {"Authentication": "ActiveDirectoryDefault"}]
    # The ODBC driver fetches this token itself, and trusts only the system's certificates.
    if IS_RUST:
        ways.append({"Authentication": "ActiveDirectoryServicePrincipal", **SECRET})
    for way in ways:
        assert value(connect("WH", user=None, **way), "select db_name()") == "WH"


def test_each_way_of_connecting_is_encrypted_and_trusted(connect):
    by_address = os.environ["SQL_SERVER"].replace("localhost", "tcp:127.0.0.1")
    for way in [
        {"Encrypt": "strict"},
        {"Encrypt": "no"},
        {"Server": by_address, "HostNameInCertificate": "localhost"},
        {"PacketSize": 512},
    ]:
        assert value(connect("WH", **way), "select replicate('a', 5000)") == "a" * 5000


def test_a_failed_login_says_why(connect):
    with fails("Login failed"):
        connect("WH", user=None, **{**SECRET, "PWD": "wrong"})
    with fails("has no role"):
        connect("WH", user="outsider")
    with fails('Cannot open database "missing"'):
        connect("missing")


def test_a_viewer_reads_and_a_contributor_writes(connect, name):
    for item in ["WH", "DB"]:
        rows(connect(item, user="contributor"), f"create table {name} (n int) insert {name} values (1)")
        viewer = connect(item, user="viewer")
        assert value(viewer, f"select n from {name}") == 1
        for change in [f"insert {name} values (2)", f"drop table {name}", "create table mine (n int)"]:
            with fails("permission"):
                rows(viewer, change)


def test_a_lakehouse_is_reached_by_its_name_and_is_read_only(connect):
    lakehouse = connect("LH")
    assert value(lakehouse, "select db_name()") == "LH"
    with fails("."):
        rows(lakehouse, "create table mine (n int)")
