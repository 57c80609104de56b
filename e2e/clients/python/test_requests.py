import os
import threading
from contextlib import nullcontext
from datetime import date
from decimal import Decimal

import mssql_python
from asking import IS_RUST, fails, results, rows, value


def test_a_batch_gives_each_result_count_and_message(warehouse, name):
    cursor = warehouse.cursor()
    cursor.execute(f"create table {name} (n int)")
    assert cursor.execute(f"insert {name} values (1), (2), (3)").rowcount == 3
    assert cursor.execute(f"update {name} set n = 0 where n > ?", 1).rowcount == 2
    assert cursor.execute(f"delete {name} where n = 9").rowcount == 0
    assert cursor.execute(f"select * into {name}2 from {name}").rowcount == 3
    assert "hello" in cursor.execute("print 'hello'").messages[0][1]
    assert results(warehouse, "select 1; select 'a' where 1 = 0; select 2, 3") == [[(1,)], [], [(2, 3)]]


def test_a_prepared_statement_runs_many_times(warehouse, name):
    rows(warehouse, f"create table {name} (n int, t varchar(9), d date, m decimal(6, 2))")
    given = [(n, f"é{n}" if n % 3 else None, date(2024, 1, n), Decimal(n) / 4) for n in range(1, 21)]
    cursor = warehouse.cursor()
    cursor.executemany(f"insert {name} values (?, ?, ?, ?)", given)
    assert cursor.rowcount == 20
    assert [tuple(cursor.execute(f"select * from {name} where n = ?", n).fetchone()) for n in range(1, 21)] == given


def test_a_procedure_has_results_outputs_and_a_return_code(warehouse, name):
    rows(
        warehouse,
        f"create procedure {name} @a int, @b int = 2, @sum int output as select @a set @sum = @a + @b return 9",
    )
    sql = f"declare @sum int, @code int; exec @code = {name} ?, default, @sum output; select @sum, @code"
    assert results(warehouse, sql, 40) == [[(40,)], [(42, 9)]]
    cursor = warehouse.cursor()
    assert [cursor.execute(f"{{call {name} (?, ?, ?)}}", n, 2, 3).fetchval() for n in range(3)] == [0, 1, 2]


def test_errors_have_their_class_and_leave_the_connection_usable(database, name):
    rows(database, f"create table {name} (n int primary key, t varchar(2)); insert {name} values (1, 'a')")
    for sql, words, kind in [
        ("select from", "Incorrect syntax near", mssql_python.ProgrammingError),
        ("select * from missing", "Invalid object name 'missing'", mssql_python.ProgrammingError),
        (f"insert {name} values (1, 'b')", "Violation of PRIMARY KEY", mssql_python.IntegrityError),
        (f"insert {name} values (2, 'long')", "would be truncated", mssql_python.Error),
        (f"select n / 0 from {name}", "Divide by zero", mssql_python.DataError),
        ("select 1; throw 50001, N'our own é', 1", "our own é", mssql_python.Error),
    ]:
        with fails(words, kind):
            rows(database, sql)
        assert value(database, "select ?", 1) == 1


def test_a_timeout_or_a_cancel_stops_the_request_alone(warehouse):
    rows(warehouse, "create table #kept (n int)")
    cursor = warehouse.cursor()
    has_ended = threading.Event()

    def cancel():
        while not has_ended.wait(0.3):
            cursor.cancel()

    (canceller := threading.Thread(target=cancel)).start()
    try:
        with fails("(?i)cancel"):
            cursor.execute("waitfor delay '01:00'")
    finally:
        has_ended.set()
        canceller.join()
    warehouse.timeout = 1
    with fails("(?i)timeout"):
        rows(
            warehouse,
            "select sum(sin(a.value + b.value)) from generate_series(1, 1000000) a, generate_series(1, 1000000) b",
        )
    warehouse.timeout = 0
    assert value(warehouse, "select count(*) from #kept") == 0


def test_a_result_can_be_left_unread(warehouse):
    with warehouse.cursor() as cursor:
        assert cursor.execute("select value from generate_series(1, 100000)").fetchone()
    assert value(warehouse, "select 2") == 2


def test_a_pooled_connection_is_reset(connect):
    mssql_python.pooling(max_size=1)
    try:
        first = connect("WH")
        session = value(first, "create table #left (n int) set dateformat dmy select @@spid")
        first.close()
        second = connect("WH")
        assert rows(second, "select @@spid, object_id('tempdb..#left')") == [(session, None)]
        assert value(second, "select month('01/02/2024')") == 1
        second.close()
    finally:
        mssql_python.pooling(enabled=False)


def test_the_drivers_catalog_functions_answer(database, name):
    rows(database, f"create table {name} (k int primary key, t nvarchar(9))")
    cursor = database.cursor()
    assert [row.table_name for row in cursor.tables(table=name).fetchall()] == [name]
    assert [(row.column_name, row.type_name) for row in cursor.columns(table=name).fetchall()] == [
        ("k", "int"),
        ("t", "nvarchar"),
    ]
    assert [row.column_name for row in cursor.primaryKeys(name).fetchall()] == ["k"]
    assert "varchar" in [row[0] for row in cursor.getTypeInfo().fetchall()]


def test_rows_are_loaded_in_bulk(connect, name):
    given = [(n, f"é{n}" if n % 2 else None, Decimal(n) / 4, date(2024, 1, 1)) for n in range(5000)]
    for item in ["WH", "DB"]:
        connection = connect(item, user=None, UID=os.environ["AZURE_CLIENT_ID"], PWD=os.environ["AZURE_CLIENT_SECRET"])
        rows(connection, f"create table {name} (n int not null, t varchar(9), m decimal(9, 2), d date)")
        connection.cursor().bulkcopy(name, given, batch_size=2000)
        assert rows(connection, f"select * from {name} order by n") == given


def test_a_table_is_a_parameter_for_the_driver_that_has_them(database, name):
    rows(database, f"create type {name} as table (n int primary key, t nvarchar(max))")
    columns = [("n", mssql_python.SQL_INTEGER), ("t", mssql_python.SQL_WVARCHAR, 0)]
    given = [(1, "Ω" * 9000), (2, None)]
    with fails("not supported by the mssql-odbc") if IS_RUST else nullcontext():
        table = mssql_python.TableValuedParameter(name, columns, given)
        assert rows(database, "select * from ? order by n", table) == given
