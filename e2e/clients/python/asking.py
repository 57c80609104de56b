import os

import mssql_python
import pytest

IS_RUST = os.environ["MSSQL_PYTHON_NATIVE_PROVIDER"] == "mssql-odbc"


def results(connection, sql, *parameters):
    with connection.cursor() as cursor:
        cursor.execute(sql, *parameters)
        found = []
        while True:
            if cursor.description:
                found.append([tuple(row) for row in cursor.fetchall()])
            if not cursor.nextset():
                return found


def rows(connection, sql, *parameters):
    """Those of the last result, if there is one."""
    return (results(connection, sql, *parameters) or [None])[-1]


def value(connection, sql, *parameters):
    ((found,),) = rows(connection, sql, *parameters)
    return found


def fails(words, kind=mssql_python.Error):
    return pytest.raises(kind, match=words)
