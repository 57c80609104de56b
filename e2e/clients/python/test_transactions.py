from concurrent.futures import ThreadPoolExecutor

import pytest
from asking import fails, rows, value


@pytest.mark.parametrize("item", ["WH", "DB"])
def test_the_driver_commits_and_rolls_back(connect, name, item):
    writer, reader = connect(item, autocommit=False), connect(item)
    rows(writer, f"create table {name} (n int)")
    writer.commit()
    rows(writer, f"insert {name} values (?)", 1)
    assert value(writer, f"select count(*) from {name}") == 1
    assert value(reader, f"select count(*) from {name}") == 0
    writer.rollback()
    rows(writer, f"insert {name} values (2)")
    writer.commit()
    rows(writer, f"insert {name} values (3)")
    writer.close()
    assert rows(reader, f"select n from {name}") == [(2,)]


def test_a_transaction_that_an_error_ended_is_followed_by_another(connect, name):
    writer = connect("DB", autocommit=False)
    rows(writer, f"create table {name} (n int)")
    writer.commit()
    with fails("Divide by zero"):
        rows(writer, f"set xact_abort on insert {name} values (1) select 1 / 0")
    rows(writer, f"insert {name} values (2)")
    writer.rollback()
    assert rows(writer, f"select n from {name}") == []


def test_the_second_writer_of_a_warehouses_table_conflicts(connect, warehouse, name):
    rows(warehouse, f"create table {name} (k int, n int) insert {name} values (1, 0), (2, 0)")
    first, second = connect("WH", autocommit=False), connect("WH", autocommit=False)
    rows(first, f"update {name} set n = 1 where k = 1")
    rows(second, f"update {name} set n = 1 where k = 2")
    first.commit()
    with fails("update conflict"):
        second.commit()
    rows(second, f"update {name} set n = 5 where k = 2")
    second.rollback()
    assert rows(second, f"select n from {name} order by k") == [(1,), (0,)]


def test_writers_of_different_rows_of_a_database_all_succeed(connect, database, name):
    rows(database, f"create table {name} (k int identity primary key, n int not null default 0)")
    rows(database, f"insert {name} (n) select 0 from generate_series(1, 6)")

    def work(key, connection):
        for _ in range(10):
            rows(connection, f"update {name} set n += 1 where k = ?", key)
            rows(connection, f"insert {name} default values")
            connection.commit()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(1, 7), [connect("DB", autocommit=False) for _ in range(6)]))
    assert rows(database, f"select count(distinct k), sum(n) from {name}") == [(66, 60)]
