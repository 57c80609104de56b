from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest
from asking import rows, value

GUID = UUID("00112233-4455-6677-8899-aabbccddeeff")
INDIA = timezone(timedelta(hours=5, minutes=30))

# A type, a literal, and the value that it is.
STORED = [
    ("bit", "1", True),
    ("smallint", "-32768", -32768),
    ("int", "2147483647", 2147483647),
    ("bigint", "-9223372036854775807", -9223372036854775807),
    ("real", "0.5", 0.5),
    ("float", "-1.25e300", -1.25e300),
    ("decimal(5,2)", "-999.99", Decimal("-999.99")),
    ("numeric(38,10)", "9" * 28 + ".0000000001", Decimal("9" * 28 + ".0000000001")),
    ("date", "'1753-01-01'", date(1753, 1, 1)),
    ("time(0)", "'23:59:59'", time(23, 59, 59)),
    ("time(6)", "'01:02:03.000004'", time(1, 2, 3, 4)),
    ("datetime2(3)", "'1969-12-31 23:59:59.999'", datetime(1969, 12, 31, 23, 59, 59, 999000)),
    ("datetime2(6)", "'9999-12-31 23:59:59.999999'", datetime(9999, 12, 31, 23, 59, 59, 999999)),
    ("char(4)", "'ab'", "ab  "),
    ("varchar(20)", "N'café €'", "café €"),
    ("varchar(max)", "''", ""),
    ("varbinary(3)", "0x00FF", b"\0\xff"),
    ("varbinary(max)", "0x01", b"\1"),
    ("uniqueidentifier", f"'{GUID}'", GUID),
]
WIDER = [
    ("tinyint", "255", 255),
    ("money", "-922337203685477.5807", Decimal("-922337203685477.5807")),
    ("smallmoney", "1.5", Decimal("1.5")),
    ("datetime", "'1753-01-01 00:00:00.997'", datetime(1753, 1, 1, 0, 0, 0, 997000)),
    ("smalldatetime", "'2079-06-06 23:59'", datetime(2079, 6, 6, 23, 59)),
    ("datetimeoffset(3)", "'2024-01-01 01:02:03.004 +05:30'", datetime(2024, 1, 1, 1, 2, 3, 4000, INDIA)),
    ("nchar(3)", "N'Ω'", "Ω  "),
    ("nvarchar(9)", "N'日本😀'", "日本😀"),
    ("nvarchar(max)", "N'日本😀'", "日本😀"),
    ("binary(3)", "0x01", b"\1\0\0"),
]


@pytest.mark.parametrize(("item", "cases"), [("WH", STORED), ("DB", STORED + WIDER)])
def test_each_type_comes_back_from_a_literal_and_from_a_parameter(connect, name, item, cases):
    connection, (types, literals, values) = connect(item), zip(*cases, strict=True)
    rows(connection, f"create table {name} (k int, {', '.join(f'c{n} {kind}' for n, kind in enumerate(types))})")
    rows(connection, f"insert {name} values (0, {', '.join(literals)})")
    for key, parameters in [(1, values), (2, [None] * len(values))]:
        rows(connection, f"insert {name} values (?{', ?' * len(values)})", key, *parameters)
    assert rows(connection, f"select * from {name} order by k") == [
        (0, *values),
        (1, *values),
        (2, *[None] * len(values)),
    ]


def test_a_warehouse_computes_with_types_that_it_does_not_store(warehouse):
    casts = ", ".join(f"cast({literal} as {kind})" for kind, literal, _ in WIDER)
    assert rows(warehouse, f"select {casts}") == [tuple(expected for *_, expected in WIDER)]


def test_columns_are_described_as_they_were_declared(database, name):
    rows(database, f"create table {name} (a int not null, [b c] decimal(9, 3), Ω varchar(7), d nvarchar(5))")
    cursor = database.execute(f"select *, 1 from {name}")
    described = [(column[0], column[1], column[4], column[5], column[6]) for column in cursor.description]
    assert described == [
        ("a", int, 10, 0, False),
        ("b c", Decimal, 9, 3, True),
        ("Ω", str, 7, 0, True),
        ("d", str, 5, 0, True),
        ("", int, 10, 0, False),
    ]


def test_varchar_is_utf8_in_a_warehouse_and_a_code_page_in_a_database(warehouse, database):
    sql = "select cast(? as varchar(20))"
    assert value(warehouse, sql, "é日😀") == "é日😀"
    assert value(database, sql, "é日") == "é?"


def test_large_values_pass_both_ways(warehouse, name):
    text, blob = "aé😀" * 400_000, bytes(range(256)) * 20_000
    rows(warehouse, f"create table {name} (t varchar(max), b varbinary(max))")
    rows(warehouse, f"insert {name} values (?, ?)", text, blob)
    assert rows(warehouse, f"select * from {name}") == [(text, blob)]


def test_many_rows_stream_in_order(warehouse):
    found = rows(warehouse, "select value, cast(value as varchar(9)) from generate_series(1, 30000) order by 1")
    assert found == [(n, str(n)) for n in range(1, 30_001)]
