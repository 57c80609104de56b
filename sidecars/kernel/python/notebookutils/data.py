"""T-SQL on a warehouse, a SQL database or a lakehouse's endpoint."""

import struct
from typing import Any

from muslin_kernel.errors import Unsupported
from muslin_kernel.libraries import odbc
from notebookutils._help import helper
from notebookutils.credentials import getToken
from notebookutils.runtime import getCurrentWorkspaceId

help = helper(__name__)
SQL_COPT_SS_ACCESS_TOKEN = 1256


class Connection:
    """One of the DB-API, which also has `query`."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def query(self, sql: str) -> Any:
        """A pandas frame of the rows, a list of frames if there are several results, or None if there is none."""
        import pandas

        frames = []
        with self._connection.cursor() as cursor:
            cursor.execute(sql)
            while True:
                if cursor.description:
                    columns = [column[0] for column in cursor.description]
                    frames.append(pandas.DataFrame(list(map(tuple, cursor.fetchall())), columns=columns))
                if not cursor.nextset():
                    return frames if len(frames) > 1 else next(iter(frames), None)


def connect_to_artifact(artifact: str, workspace: str = "", artifact_type: str = "", **options: Any) -> Connection:
    """Takes a name or an id. Each statement is committed by itself."""
    import mssql_python

    types = tuple(known for known in odbc.ADDRESSES if (artifact_type or known).lower() == known.lower())
    if not types:
        raise Unsupported(
            f"there is no connection to a `{artifact_type}`", f"the types are {', '.join(odbc.ADDRESSES)}"
        )
    item = odbc.database(artifact, workspace or getCurrentWorkspaceId(), types)
    token = getToken("sql").encode("utf-16-le")
    text = f"Server={odbc.address(item)};Database={odbc.braced(odbc.name_of(item))}"
    attributes: Any = {SQL_COPT_SS_ACCESS_TOKEN: struct.pack("<I", len(token)) + token}
    settings: dict[str, Any] = {"autocommit": True, **options}
    return Connection(mssql_python.connect(text, attrs_before=attributes, **settings))
