"""mssql-python against a server that has the warehouse WH, the SQL database DB and the lakehouse LH.

e2e/tests/test_tds_clients.py runs this folder once with each driver.
"""

import os
import struct
import uuid
from contextlib import ExitStack

import mssql_python
import pytest


def pytest_configure():
    mssql_python.pooling(enabled=False)


@pytest.fixture
def connect():
    with ExitStack() as opened:

        def connect(database, user="administrator", autocommit=True, **keywords):
            keywords = {"Server": os.environ["SQL_SERVER"], "Database": database, "Encrypt": "yes", **keywords}
            token = os.environ[f"TOKEN_{user.upper()}"].encode("utf-16-le") if user else None
            connection = mssql_python.connect(
                ";".join(f"{key}={value}" for key, value in keywords.items()),
                autocommit=autocommit,
                attrs_before=token and {1256: struct.pack("<I", len(token)) + token},
            )
            opened.callback(connection.close)
            return connection

        yield connect


@pytest.fixture
def warehouse(connect):
    return connect("WH")


@pytest.fixture
def database(connect):
    return connect("DB")


@pytest.fixture
def name():
    """For a table or a procedure of the test's own."""
    return f"t{uuid.uuid4().hex}"
