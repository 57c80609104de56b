"""TDS token by token: logins, the ends of statements, resets, attention and malformed input."""

import socket
import struct

import pytest
import tds
from fabric import Workspace
from serving import STAFFED, Server
from wire import (
    ATTENTION,
    BATCH,
    CALLS,
    HEADERS,
    TOKEN,
    TRANSACTION,
    Wire,
    call,
    integer,
    packet,
    text,
    token_login,
    utf16,
)

MORE, FAILED, COUNTED, ATTENDED, MORE_CALLS = 1, 2, 0x10, 0x20, 0x80
FEDERATED = b"\2\2\0\0\0\5\1"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("tds"))
    workspace.item("WH", "Warehouse", {})
    workspace.configure(STAFFED)
    with Server(workspace, workspace.root) as server:
        server.sql = tds.address(server)
        yield server


@pytest.fixture
def wire(served):
    with Wire(served, served.sql) as opened:
        assert ("LOGINACK",) in opened.log_in("WH", token_login(served.token("database")))
        yield opened


def errors(tokens):
    return [token[1] for token in tokens if token[0] == "ERROR"]


def rows(tokens):
    return [token[1:] for token in tokens if token[0] == "ROW"]


def test_a_login_is_acknowledged_with_its_features_and_without_mars(served):
    with Wire(served, served.sql) as wire:
        assert wire.prelogin[-1] == 0
        tokens = wire.log_in("wh", token_login(served.token("database")) + b"\x0a\0\0\0\0", packet_size=512)
        assert {("ENVCHANGE", 1), ("ENVCHANGE", 4), ("ENVCHANGE", 7), ("LOGINACK",)} < set(tokens)
        assert tokens[-3:] == [("FEATURE", 2, b""), ("FEATURE", 10, b"\1"), ("DONE", 0, 0)]
        assert len(rows(wire.run("select value from generate_series(1, 1000)"))) == 1000
        assert set(wire.sizes[:-1]) == {512}


def test_no_login_succeeds_unchecked(served):
    client_id, good = served.info["client_id"], token_login(served.token("database"))
    for numbers, database, login in [
        ([18456], "WH", {}),
        ([18456], "WH", {"user": client_id, "password": "wrong"}),
        ([18456], "WH", {"features": token_login("not a token")}),
        ([18456], "WH", {"features": token_login(served.token("storage"))}),
        ([18456], "WH", {"features": token_login(served.token("database", "outsider"))}),
        ([4060, 18456], "missing", {"features": good}),
    ]:
        with Wire(served, served.sql) as wire:
            tokens = wire.log_in(database, **login)
            assert errors(tokens) == numbers and ("LOGINACK",) not in tokens and not wire.message()


def test_a_password_is_a_client_secret(served):
    with Wire(served, served.sql) as wire:
        user = f"{served.info['client_id']}@{served.info['tenant_id']}"
        assert ("LOGINACK",) in wire.log_in("WH", user=user, password=served.info["client_secret"])


@pytest.mark.parametrize("audience", ["database", "storage"])
def test_a_federated_login_waits_for_its_token(served, audience):
    with Wire(served, served.sql) as wire:
        ((_, where),) = wire.log_in("WH", FEDERATED)
        assert where == f"https://login.microsoftonline.com/{served.info['tenant_id']}https://database.windows.net/"
        token = utf16(served.token(audience))
        tokens = wire.ask(TOKEN, struct.pack("<II", len(token) + 4, len(token)) + token)
        assert (("LOGINACK",) in tokens) == (audience == "database")


def test_statements_end_as_on_sql_server(wire):
    wire.run("create table ends (n int)")
    wire.run("create procedure two as\ninsert ends values (1), (2)\nprint 'between'\nreturn 7")
    assert wire.run("") == [("DONE", 0, 0)]
    assert wire.run("exec two; select count(*) as n from ends") == [
        ("DONEINPROC", MORE | COUNTED, 2),
        ("INFO", 0, "two", 3),
        ("RETURNSTATUS", 7),
        ("DONEPROC", MORE, 0),
        ("COLUMNS", "n"),
        ("ROW", 2),
        ("DONE", COUNTED, 1),
    ]
    assert wire.run("\nselect * from missing") == [("ERROR", 208, "", 2), ("DONE", FAILED, 0)]
    assert wire.run("set nocount on select 1 as n") == [("COLUMNS", "n"), ("ROW", 1), ("DONE", 0, 0)]


def test_one_request_holds_several_calls_with_defaults_and_outputs(wire):
    wire.run("create procedure plus @a int = 40, @sum int output as set @sum = @a + 2")
    calls = [call("plus", integer(0, flags=2), integer(0, "@sum", flags=1)), call("missing"), call("plus", integer(1))]
    tokens = wire.ask(CALLS, HEADERS + b"\xff".join(calls))
    assert [token[:2] if token[0] == "ERROR" else token for token in tokens if token[0] != "DONEINPROC"] == [
        ("RETURNSTATUS", 0),
        ("RETURNVALUE", 1, "@sum", 42),
        ("DONEPROC", MORE | MORE_CALLS, 0),
        ("ERROR", 2812),
        ("DONEPROC", MORE | MORE_CALLS | FAILED, 0),
        ("ERROR", 201),
        ("DONEPROC", FAILED, 0),
    ]


def test_a_prepared_statement_lasts_until_it_is_unprepared(wire):
    prepare = call("sp_prepare", integer(0, flags=1), text("@n int"), text("select @n * 2"))
    (handle,) = [token[3] for token in wire.ask(CALLS, HEADERS + prepare) if token[0] == "RETURNVALUE"]
    execute = HEADERS + call("sp_execute", integer(handle), integer(21))
    assert rows(wire.ask(CALLS, execute)) == [(42,)]
    wire.ask(CALLS, HEADERS + call("sp_unprepare", integer(handle)))
    assert errors(wire.ask(CALLS, execute)) == [8179]


def test_the_transaction_manager_reports_each_change(wire):
    done = ("DONE", 0, 0)
    assert wire.ask(TRANSACTION, HEADERS + b"\5\0\0\0") == [("ENVCHANGE", 8), done]
    assert wire.ask(TRANSACTION, HEADERS + b"\7\0\0\1\0\0") == [("ENVCHANGE", 9), ("ENVCHANGE", 8), done]
    assert wire.ask(TRANSACTION, HEADERS + b"\x08\0\0\0") == [("ENVCHANGE", 10), done]
    assert errors(wire.ask(TRANSACTION, HEADERS + b"\7\0\0\0")) == [3902]
    assert errors(wire.ask(TRANSACTION, HEADERS + b"\6\0")) == [15868]


def test_a_reset_rolls_back_and_drops_temporary_tables(wire):
    wire.run("create table #kept (n int) begin transaction")
    tokens = wire.run("select @@trancount, object_id('tempdb..#kept')", status=8)
    assert {("ENVCHANGE", 10), ("ENVCHANGE", 18)} < set(tokens) and rows(tokens) == [(0, None)]


def test_attention_is_acknowledged_whenever_it_comes(wire):
    for endless in ["waitfor delay '01:00'", "while 1 = 1 select 1", "declare @n int while 1 = 1 set @n = 1"]:
        wire.send(BATCH, HEADERS + utf16(endless))
        assert wire.ask(ATTENTION)[-1] == ("DONE", ATTENDED, 0)
    assert wire.ask(ATTENTION) == [("DONE", ATTENDED, 0)]
    assert wire.run("select 1", status=2) == [("DONE", FAILED, 0)]
    assert rows(wire.run("select 1")) == [(1,)]


def test_malformed_input_closes_its_own_connection_alone(served, wire):
    for bad in [
        packet(99, b""),
        struct.pack(">BBHI", BATCH, 1, 4, 0),
        packet(BATCH, HEADERS + b"odd"),
        packet(BATCH, b"\xff\xff\xff\x7f"),
        packet(CALLS, HEADERS + call("p", integer(1))[:-2]),
        packet(BATCH, HEADERS, status=0) + packet(CALLS, b""),
    ]:
        with Wire(served, served.sql) as other:
            other.log_in("WH", token_login(served.token("database")))
            other.socket.sendall(bad)
            assert errors(other.tokens()) == [4002] and not other.message()
    with socket.create_connection(("localhost", int(served.sql.split(",")[1])), timeout=120) as plain:
        plain.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert plain.recv(1) == b""
    assert rows(wire.run("select 1")) == [(1,)]
